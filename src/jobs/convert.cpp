#include "jobs/convert.h"

#include <functional>

#include <fmt/ranges.h>

#include "formats/registry.h"
#include "jobs/read_options.h"
#include "jobs/write/shared_verdicts.h"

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

Provenance provenance_of(const std::vector<Path>& sources, const Json& view_conditions, const ReadOptions& reading) {
  Provenance provenance{.options = view_conditions};
  for (const Path& source : sources) provenance.sources.push_back(root_of_dataset(source));
  provenance.options.update(conditions_of(reading));
  return provenance;
}

Conversion conversion_of(const DatasetView& view, const ReadOptions& reading, const WriteOptions& writing) {
  if (!writing.target.empty()) {
    warn_of_missing_features(*view.dataset, format_of(find_target(writing.target)), *reading.findings);
  }
  return {view.dataset, provenance_of(view.paths, view.conditions, reading)};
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
  SharedVerdicts verdicts([&] { return provenance_of(sources, conditions_of(view), reading); }, writing);
  const DatasetView opened = make_view({sources.begin(), sources.end()}, view, reading, consumer_of(writing),
                                       std::bind_front(&SharedVerdicts::get, &verdicts));
  const Conversion conversion = conversion_of(opened, reading, writing);
  return write_dataset(conversion.dataset, conversion.provenance, writing);
}

}  // namespace robospool
