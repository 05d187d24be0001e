#include "jobs/record/outline.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "base/limits.h"
#include "formats/registry.h"
#include "jobs/record/take.h"
#include "media/pixels.h"

namespace robospool {
namespace {

/// What a format makes up for a dataset that lacks it, by the format's name.
constexpr auto kBookkeeping =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"lerobot", "timestamp"},
                                                                  {"lerobot", "frame_index"},
                                                                  {"lerobot", "episode_index"},
                                                                  {"lerobot", "index"},
                                                                  {"lerobot", "task_index"},
                                                                  {"rlds", "is_first"},
                                                                  {"rlds", "is_last"}});

/// Whether a recording leaves this feature of the earlier episodes to the format.
bool is_made_up(const Feature& feature, const DatasetInfo& info, const std::vector<Feature>& given) {
  if (feature.name == info.schema.task) return false;
  if (!feature.added_for.empty()) return true;
  const std::pair<std::string_view, std::string_view> key = {info.format, feature.name};
  return feature.scope == Scope::Step && std::ranges::count(kBookkeeping, key) > 0 &&
         !feature.stored_name.starts_with("source.") && std::ranges::count(given, feature.name, &Feature::name) == 0;
}

Error disagreement(std::string_view what, std::string_view given, std::string_view found) {
  return Error(ErrorKind::Usage, "{} is given as {}, but the episodes already here have {}", what, given, found);
}

DatasetInfo new_info(const RecordOptions& options) {
  if (options.features.empty()) throw Error(ErrorKind::Usage, "a new dataset needs its features");
  const Target& target = find_target(options.target.empty() ? "lerobot" : options.target);
  DatasetInfo info = {.format = target.format,
                      .target = target.name,
                      .robot_type = options.robot_type,
                      .fps = options.fps,
                      .schema = {options.features, guess_task_feature(options.features)},
                      .splits = {{options.split.empty() ? "train" : options.split}}};
  if (info.schema.task.empty()) {
    info.schema.task = info.schema.features.emplace_back(Feature{.name = "task", .dtype = DType::String}).name;
  }
  for (Feature& feature : info.schema.features) {
    // Footage, that is, which each format then stores as it stores video that is converted to it.
    if (feature.is_colour_camera() && !options.coding.lossless) feature.camera->coding = Coding::H264;
  }
  info.schema.require_unique_names();
  return info;
}

/// Each that is given must be there. One that is left out shows at the first step.
void require_same_features(const std::vector<Feature>& given, const Schema& schema) {
  const auto type_of = [](const Feature& feature) {
    const bool is_scalar = feature.shape.empty() || feature.shape == Shape{1};
    return fmt::format("{}{}", to_string(feature.dtype), is_scalar ? "" : " " + to_string(feature.shape));
  };
  for (const Feature& feature : given) {
    const auto position = schema.find(feature.name, feature.scope);
    const std::string found = position ? type_of(schema.features[*position]) : "no such feature";
    if (found != type_of(feature)) throw disagreement(fmt::format("'{}'", feature.name), type_of(feature), found);
  }
}

Split split_to_extend(const std::vector<Split>& splits, const std::string& asked) {
  if (asked.empty() && splits.size() == 1) return {splits.front().name};
  const std::string name = asked.empty() ? "train" : asked;
  if (std::ranges::count(splits, name, &Split::name) > 0) return {name};
  throw Error(ErrorKind::Usage, "the episodes already here have no split '{}' to add to", name);
}

DatasetInfo continued_info(const RecordOptions& options, DatasetInfo info) {
  if (!options.target.empty() && options.target != info.target) {
    throw disagreement("the format", options.target, info.target);
  }
  if (options.fps && info.fps && std::abs(*options.fps - *info.fps) > 1e-6 * *info.fps) {
    throw disagreement("the rate", fmt::to_string(*options.fps), fmt::to_string(*info.fps));
  }
  if (!options.robot_type.empty() && !info.robot_type.empty() && options.robot_type != info.robot_type) {
    throw disagreement("the robot", options.robot_type, info.robot_type);
  }
  require_same_features(options.features, info.schema);
  std::erase_if(info.schema.features, [&](const Feature& one) { return is_made_up(one, info, options.features); });
  info.splits = {split_to_extend(info.splits, options.split)};
  info.companions.clear();
  return info;
}

/// An encoder tells what it makes of its settings only when it is used.
void try_encoder(const PictureShape& shape, const EncoderSettings& settings) {
  check_picture_size(shape.height, shape.width);
  recode(Clip::of_stills(Coding::Raw, shape, {bytes_of(std::string(shape.byte_size(), '\0'))}), settings);
}

void require_same_coding(const Feature& camera, Coding chosen) {
  const std::optional<Coding>& coding = camera.camera->coding;
  if (coding && camera.camera->is_depth && is_video(*coding)) {
    throw Error(ErrorKind::Unsupported, "depth cannot be recorded as video, as the episodes already here have it")
        .advise(fmt::format("Convert the dataset first, with --codec {}=png.", camera.name));
  }
  if (coding && coding != chosen) {
    throw disagreement("its codec", to_string(chosen), to_string(*coding));
  }
}

}  // namespace

Outline make_outline(const RecordOptions& options, const DatasetInfo* earlier) {
  if (options.fps && !(*options.fps > 0 && *options.fps <= limits::kFps)) {
    throw Error(ErrorKind::Usage, "fps cannot be {}", *options.fps);
  }
  DatasetInfo info = earlier != nullptr ? continued_info(options, *earlier) : new_info(options);
  info.splits.front().episodes = 1;
  const Target& target = find_target(info.target);
  if (target.needs_fps && !info.fps) throw Error(ErrorKind::Usage, "{} needs a rate: give fps", target.name);
  std::ranges::for_each(info.schema.features, require_recordable);

  std::vector<CameraPlan> cameras = plan_cameras(info, target, options.coding);
  for (const CameraPlan& plan : cameras) {
    Feature& camera = info.schema.features[plan.feature];
    within({.feature = camera.name}, [&] {
      if (earlier != nullptr) require_same_coding(camera, plan.encoder.coding);
      try_encoder(camera.picture_shape(), plan.encoder);
    });
    camera.camera->coding = plan.encoder.coding;
  }
  target.make_writer({info, options.destination.filename(), 0, options.findings});
  return {std::move(info), std::move(cameras)};
}

}  // namespace robospool
