#include "viewer/overview.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "viewer/display.h"
#include "viewer/painter.h"

namespace robospool::viewer {
namespace {

Json describe_feature(const Feature& feature) {
  const Display display = display_of(feature);
  Json result = {{"name", feature.name},
                 {"stored_name", feature.stored_name},
                 {"dtype", to_string(feature.dtype)},
                 {"shape", feature.shape},
                 {"kind", feature.kind()},
                 {"display", to_string(display)}};
  if (display == Display::Plot) result["labels"] = element_labels(feature);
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

/// Marks belong to numbers, which mean the same episodes under any filter, but not in another split or another edition.
std::string identity_of(const Source& source, const DatasetInfo& info) {
  Hasher hasher;
  hasher.add(info.root.str()).add(source.view.split).add(dump_json(source.reading.format.to_json()));
  return hasher.add(info.root.is_local() ? info.root.stat().modified_ns : 0).digest().hex();
}

}  // namespace

std::string name_of(const DatasetInfo& info) { return info.name.empty() ? info.root.name() : info.name; }

Json describe_overview(const Source& source, const DatasetView& view) {
  const DatasetInfo& info = view.dataset->info();
  Json splits = Json::array();
  for (const Split& split : info.splits) splits.push_back({{"name", split.name}, {"episodes", split.episodes.value()}});
  Json features = Json::array();
  for (const Feature& feature : info.schema.features) features.push_back(describe_feature(feature));
  const DropCommand command = drop_command(source, info, view.numbers);
  return {{"name", name_of(info)},
          {"path", source.path.str()},
          {"view_options", option_words(source)},
          {"identity", identity_of(source, info)},
          {"format", info.format + " " + info.version},
          {"robot_type", info.robot_type},
          {"fps", or_null(info.fps)},
          {"fps_is_inferred", info.fps_is_inferred},
          {"size", info.bytes ? format_bytes(*info.bytes) : ""},
          {"splits", std::move(splits)},
          {"features", std::move(features)},
          {"plots", features_shown_as(info.schema, Display::Plot)},
          {"colour_map", kColourMap},
          {"drop_command", {{"words", command.words}, {"already_dropped", command.already_dropped}}},
          {"numbers", view.numbers},
          {"lengths", stated_lengths(*view.dataset)}};
}

Json describe_findings(std::span<const Finding> findings, const DatasetView& view) {
  const std::string folder = view.dataset->info().root.str() + "/";
  Json result = Json::array();
  for (const Finding& finding : findings) {
    std::vector<int64_t> positions;
    std::optional<int64_t> example;  // The episode that the message tells of.
    for (int64_t i = 0; i < std::ssize(view.stored_numbers); ++i) {
      if (std::ranges::binary_search(finding.episodes, view.stored_numbers[i])) positions.push_back(i);
      if (finding.place.episode == view.stored_numbers[i]) example = i;
    }
    if (positions.empty() && !finding.episodes.empty()) continue;
    result.push_back({{"code", finding.code},
                      {"severity", finding.severity == Severity::Error ? "error" : "warning"},
                      {"message", finding.message},
                      {"file", replaced(finding.place.file, folder, "")},
                      {"feature", finding.place.feature},
                      {"repair", finding.repair},
                      {"example", or_null(example)},
                      {"episodes", positions}});
  }
  return result;
}

}  // namespace robospool::viewer
