#include "viewer/overview.h"

#include <algorithm>

#include "base/text.h"
#include "formats/registry.h"
#include "model/feature_roles.h"
#include "viewer/display.h"
#include "viewer/marks.h"
#include "viewer/painter.h"
#include "views/recipe/reading.h"
#include "views/steps/action_roles.h"

namespace robospool::viewer {
namespace {

Json element_roles(const Feature& feature) {
  Json roles = Json::array();
  for (const RoleRun& run : roles_of(feature)) {
    while (std::ssize(roles) < run.end) roles.push_back(to_string(run.role));
  }
  return roles;
}

Json named_parts(const Feature& feature) {
  const int64_t count = value_count(feature.shape);
  Json parts = Json::array();
  for (const NamedRange& range : feature.ranges) {
    const int64_t end = range.end == 0 ? count : range.end;
    if (range.first < 0 || range.first >= end || end > count) continue;
    parts.push_back({{"name", range.name}, {"first", range.first}, {"end", end}});
  }
  return parts;
}

Json describe_feature(const Feature& feature) {
  const Display display = display_of(feature);
  Json result = {{"name", feature.name},
                 {"stored_name", feature.stored_name},
                 {"dtype", to_string(feature.dtype)},
                 {"shape", feature.shape},
                 {"kind", feature.kind()},
                 {"display", to_string(display)}};
  if (display == Display::Plot) {
    result["labels"] = element_labels(feature);
    result["roles"] = element_roles(feature);
    result["parts"] = named_parts(feature);
    result["side"] = is_action(feature) ? "action" : has_role(feature, Role::State) ? "state" : "";
  }
  if (feature.camera) result["unit"] = feature.camera->depth_unit;
  if (feature.camera && feature.camera->coding) result["coding"] = to_string(*feature.camera->coding);
  return result;
}

/// Null unless the metadata has them. Else even an extent may cost a look at a file.
Json stated_lengths(const Dataset& dataset) {
  if (!dataset.info().steps()) return {};
  Json lengths = Json::array();
  for (int64_t i = 0; i < dataset.size(); ++i) lengths.push_back(or_null(dataset.extent(i).steps));
  return lengths;
}

}  // namespace

std::string name_of(const DatasetInfo& info) { return info.name.empty() ? info.root.name() : info.name; }

Json describe_overview(const Source& source, const DatasetView& view) {
  const DatasetInfo& info = view.dataset->info();
  Json splits = Json::array();
  for (const Split& split : info.splits) splits.push_back({{"name", split.name}, {"episodes", split.episodes.value()}});
  Json features = Json::array();
  for (const Feature& feature : info.schema.features) features.push_back(describe_feature(feature));
  return {{"name", name_of(info)},
          {"path", source.path.str()},
          {"view_options", option_words(source)},
          {"is_local", source.path.is_local()},
          {"has_stored_steps", option_that_moves_steps(source.view, info).empty()},
          {"format", info.format + " " + info.version},
          {"robot_type", info.robot_type},
          {"fps", or_null(info.fps)},
          {"fps_is_inferred", info.fps_is_inferred},
          {"size", info.bytes ? format_bytes(*info.bytes) : ""},
          {"splits", std::move(splits)},
          {"features", std::move(features)},
          {"plots", features_shown_as(info.schema, Display::Plot)},
          {"colour_map", kColourMap},
          {"numbers", view.numbers},
          {"lengths", stated_lengths(*view.dataset)}};
}

Json describe_evident_roles(const Dataset& dataset) {
  const Schema schema = with_evident_roles(dataset).schema;
  Json roles = Json::object();
  for (const size_t i : features_shown_as(schema, Display::Plot)) {
    roles[std::to_string(i)] = element_roles(schema.features[i]);
  }
  return roles;
}

Json describe_topics(const Source& source, const DatasetInfo& opened) {
  if (!opened.target.empty()) return Json::object();
  ReadOptions reading = with_layout_of(source.view.recipe, source.reading);
  reading.findings = std::make_shared<Findings>();
  DatasetInfo info = describe_dataset(source.path, reading);
  const Json& declared = info.declarations[info.format];
  Json topics = as_object(member(declared, "topics"), "topics");
  for (const auto& [name, timing] : as_object(member(declared, "timing"), "timing").items())
    topics[name].update(timing);
  return topics.is_null() ? Json::object() : topics;
}

Json describe_findings(std::span<const Finding> findings, std::span<const FindingSpan> spans, const DatasetView& view) {
  const std::string folder = view.dataset->info().root.str() + "/";
  Json result = Json::array();
  for (const Finding& finding : findings) {
    std::vector<int64_t> positions;
    std::optional<int64_t> example;  // The episode that the message tells of.
    for (int64_t i = 0; i < std::ssize(view.stored_numbers); ++i) {
      if (std::ranges::binary_search(finding.episodes, view.stored_numbers[i])) positions.push_back(i);
      if (finding.place.episode == view.stored_numbers[i]) example = i;
    }
    Json steps = Json::object();  // By position, the first and the end of each stretch.
    for (const int64_t i : positions) {
      const std::string key = std::to_string(i);
      for (const FindingSpan& span :
           std::ranges::equal_range(spans, view.stored_numbers[i], {}, &FindingSpan::episode)) {
        if (span.code == finding.code && span.feature == finding.place.feature)
          steps[key].push_back({span.first, span.end});
      }
      const std::optional<int64_t> step = finding.place.step;
      if (i == example && step && !steps.contains(key)) steps[key].push_back({*step, *step + 1});
    }
    if (positions.empty() && !finding.episodes.empty()) continue;
    result.push_back({{"code", finding.code},
                      {"severity", finding.severity == Severity::Error ? "error" : "warning"},
                      {"message", finding.message},
                      {"file", replaced(finding.place.file, folder, "")},
                      {"feature", finding.place.feature},
                      {"repair", finding.repair},
                      {"example", or_null(example)},
                      {"steps", std::move(steps)},
                      {"episodes", positions}});
  }
  return result;
}

}  // namespace robospool::viewer
