#include "formats/lerobot/write/part_record.h"

#include <algorithm>
#include <utility>

#include "model/columns.h"
#include "table/hf_features.h"

namespace robospool::lerobot::write {
namespace {

constexpr int64_t kRecordVersion = 1;
constexpr std::string_view kPixelsFile = "pixels.json";

TypePtr type_in_part(const Slot& slot) {
  if (slot.is_video()) return nullptr;
  if (slot.is_pixel_array()) return column_type(slot.feature().dtype, slot.feature().shape);
  if (slot.feature().camera) return hf_type(hf_image_node());
  return slot.is_packed_in_parts ? column_type(DType::String) : slot.feature().type();
}

/// Calls `visit` with each list of a Statistics, which may be const.
void for_each_list(auto& statistics, const auto& visit) {
  for (auto* list : {&statistics.min, &statistics.max, &statistics.mean, &statistics.std}) visit(*list);
  for (auto& list : statistics.quantiles) visit(list);
}

Json camera_to_json(size_t slot, const CameraRecord& camera) {
  Json json = {{"slot", slot},
               {"shape", {camera.shape.height, camera.shape.width, camera.shape.channels}},
               {"file_starts", camera.file_starts},
               {"first_with_sound", or_null(camera.first_with_sound)},
               {"padded_starts", camera.padded_starts},
               {"has_quantiles", camera.has_quantiles},
               {"has_pixels", camera.has_pixels}};
  if (const auto& scale = camera.depth_scale)
    json["depth"] = {scale->min, scale->max, scale->shift, scale->logarithmic};
  return json;
}

CameraRecord camera_from_json(const Json& json) {
  const Json& shape = json.at("shape");
  CameraRecord camera{.shape = {shape.at(0), shape.at(1), shape.at(2)},
                      .file_starts = json.at("file_starts"),
                      .first_with_sound = integer_member(json, "first_with_sound"),
                      .has_quantiles = json.at("has_quantiles"),
                      .has_pixels = json.at("has_pixels")};
  if (json.contains("padded_starts")) json["padded_starts"].get_to(camera.padded_starts);
  if (const Json& scale = member(json, "depth"); !scale.is_null()) {
    camera.depth_scale = DepthScale{scale.at(0), scale.at(1), scale.at(2), scale.at(3)};
  }
  return camera;
}

}  // namespace

std::vector<TypePtr> types_in_steps_file(const OutputLayout& layout) {
  std::vector<TypePtr> types;
  for (const Slot& slot : layout.steps) {
    if (slot.source) types.push_back(type_in_part(slot));
  }
  types.push_back(column_type(DType::Int64));
  return types;
}

std::vector<TypePtr> types_in_episodes_file(const OutputLayout& layout) {
  std::vector<TypePtr> types;
  std::ranges::transform(layout.fields, std::back_inserter(types), type_in_part);
  types.push_back(column_type(DType::Float64, {-1}));
  return types;
}

std::string video_file_name(size_t slot, int64_t number) { return fmt::format("camera-{}-{}.mp4", slot, number); }

Json record_to_json(const PartRecord& record) {
  Json json = {{"version", kRecordVersion},
               {"tasks", record.tasks},
               {"referenced_tasks", record.referenced_tasks},
               {"to_pack", record.to_pack}};
  for (const EpisodeRecord& episode : record.episodes) {
    std::vector<int64_t> sizes = {episode.summary.bytes};
    for (const Batch& batch : episode.steps) sizes.push_back(batch.bytes);
    json["batch_sizes"].push_back(sizes);
  }
  for (const auto& [slot, camera] : record.cameras) json["cameras"].push_back(camera_to_json(slot, camera));
  return json;
}

PartRecord record_from_json(const Json& json) try {
  if (json.at("version") != kRecordVersion) {
    throw Error(ErrorKind::Unsupported, "another version of robospool wrote this part");
  }
  PartRecord record{
      .tasks = json.at("tasks"), .referenced_tasks = json.at("referenced_tasks"), .to_pack = json.at("to_pack")};
  int64_t summary_offset = 0;
  int64_t steps_offset = 0;
  for (const Json& sizes : member(json, "batch_sizes")) {
    EpisodeRecord& episode = record.episodes.emplace_back(EpisodeRecord{{summary_offset, sizes.at(0)}});
    summary_offset += episode.summary.bytes;
    for (size_t i = 1; i < sizes.size(); ++i) {
      episode.steps.push_back({steps_offset, sizes[i]});
      steps_offset += episode.steps.back().bytes;
    }
  }
  for (const Json& camera : member(json, "cameras")) record.cameras[camera.at("slot")] = camera_from_json(camera);
  return record;
} catch (const Json::exception& error) {
  throw Error(ErrorKind::Corrupt, "the part's receipt is damaged: {}", error.what());
}

void write_pixel_samples(const LocalPath& folder, const PixelSamples& samples) {
  Json json = Json::array();
  for (const auto& [slot, pixels] : samples) {
    json.push_back({{"slot", slot}, {"frames", pixels.frames}, {"channels", pixels.channels}});
  }
  write_file(folder / kPixelsFile, dump_json(json));
}

PixelSamples read_pixel_samples(const LocalPath& folder) try {
  PixelSamples samples;
  for (const Json& json : read_json(Path::parse((folder / kPixelsFile).string()))) {
    samples[json.at("slot")] = {json.at("channels"), json.at("frames")};
  }
  return samples;
} catch (const Json::exception& error) {
  throw Error(ErrorKind::Corrupt, "it is damaged: {}", error.what()).at({.file = folder / kPixelsFile});
}

ArrayPtr statistics_to_column(const std::vector<Statistics>& all) {
  std::vector<double> numbers;
  for (const Statistics& statistics : all) {
    numbers.push_back(static_cast<double>(statistics.count));
    for_each_list(statistics, [&](const std::vector<double>& list) {
      numbers.push_back(static_cast<double>(list.size()));
      numbers.insert(numbers.end(), list.begin(), list.end());
    });
  }
  return listed(number_column(numbers), std::array{std::ssize(numbers)});
}

std::vector<Statistics> statistics_from_column(const ArrayPtr& column) {
  const std::vector<double> numbers = numbers_as_doubles(column);
  std::span<const double> rest = numbers;
  const auto take = [&](double count) {
    if (!(count >= 0 && count <= static_cast<double>(rest.size()))) {
      throw Error(ErrorKind::Corrupt, "a part's statistics are damaged");
    }
    return std::exchange(rest, rest.subspan(static_cast<size_t>(count))).first(static_cast<size_t>(count));
  };
  std::vector<Statistics> all;
  while (!rest.empty()) {
    Statistics& statistics = all.emplace_back(Statistics{.count = static_cast<int64_t>(take(1)[0])});
    for_each_list(statistics, [&](std::vector<double>& list) {
      const std::span<const double> values = take(take(1)[0]);
      list.assign(values.begin(), values.end());
    });
  }
  return all;
}

Statistics camera_statistics(const Slot& slot, const PixelHistogram& pixels) {
  const bool is_scaled = slot.feature().dtype == DType::UInt8 && !slot.is_pixel_array();
  return with_dimensions(statistics_of(pixels, is_scaled ? 255 : 1), slot.dimensions());
}

Statistics with_dimensions(Statistics statistics, int64_t dimensions) {
  for_each_list(statistics, [&](std::vector<double>& list) {
    if (!list.empty()) list.resize(dimensions, double{list.back()});
  });
  return statistics;
}

void require_same_depth_scale(const Slot& slot, const std::optional<DepthScale>& first,
                              const std::optional<DepthScale>& other) {
  if (first == other) return;
  throw Error(ErrorKind::Unsupported, "its videos have different depth scales, and LeRobot has room for one")
      .at({.feature = slot.feature().name})
      .advise(fmt::format("Store it as pictures with --codec {}=png.", slot.feature().name));
}

}  // namespace robospool::lerobot::write
