#include "jobs/convert.h"

#include <fmt/ranges.h>

#include "formats/registry.h"
#include "jobs/read_options.h"

namespace robospool {
namespace {

void warn_of_missing_features(const Dataset& dataset, const Format& format, Findings& findings) {
  if (dataset.info().format == format.name) return;
  std::vector<std::string_view> missing;
  for (const std::string& name : format.policy_features) {
    if (!dataset.schema().find(name, Scope::Step)) missing.push_back(name);
  }
  if (missing.empty()) return;
  findings.warn("policy-feature-missing", {},
                "there is no {}, which {}'s policies need; --rename or --recipe can supply it",
                fmt::join(missing, " and no "), format.name);
}

std::string_view consumer_of(const WriteOptions& writing) {
  return writing.target.empty() ? kOwnFormat : std::string_view(find_target(writing.target).format);
}

Conversion conversion_of(const DatasetView& view, const ReadOptions& reading, const WriteOptions& writing) {
  Conversion conversion{view.dataset, {.options = view.conditions}};
  if (!writing.target.empty()) {
    warn_of_missing_features(*conversion.dataset, format_of(find_target(writing.target)), *reading.findings);
  }
  for (const Path& source : view.paths) conversion.provenance.sources.push_back(root_of_dataset(source));
  conversion.provenance.options.update(conditions_of(reading));
  return conversion;
}

}  // namespace

Conversion open_conversion(const std::vector<Path>& sources, const ViewOptions& view, const ReadOptions& reading,
                           const WriteOptions& writing) {
  return conversion_of(make_view({sources.begin(), sources.end()}, view, reading, consumer_of(writing)), reading,
                       writing);
}

Conversion open_conversion(const DatasetView& view, const ReadOptions& reading, const WriteOptions& writing) {
  return conversion_of(bind_view(view, consumer_of(writing), reading), reading, writing);
}

WriteSummary convert(const DatasetView& view, const ReadOptions& reading, const WriteOptions& writing) {
  const Conversion conversion = open_conversion(view, reading, writing);
  return write_dataset(conversion.dataset, conversion.provenance, writing);
}

WriteSummary convert(const std::vector<Path>& sources, const ViewOptions& view, const ReadOptions& reading,
                     const WriteOptions& writing) {
  const Conversion conversion = open_conversion(sources, view, reading, writing);
  return write_dataset(conversion.dataset, conversion.provenance, writing);
}

}  // namespace robospool
