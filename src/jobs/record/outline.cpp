#include "jobs/record/outline.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/limits.h"
#include "formats/registry.h"
#include "jobs/record/take.h"
#include "jobs/write/plan.h"
#include "media/pixels.h"
#include "model/customary_names.h"
#include "model/segments.h"

namespace robospool {
namespace {

/// Whether a recording leaves this feature of the earlier episodes to the format, or to be empty.
bool is_left_out(const Feature& feature, const DatasetInfo& info, const std::vector<Feature>& given) {
  if (feature.name == info.schema.task) return false;
  if (!feature.added_for.empty()) return true;
  if (std::ranges::count(given, feature.name, &Feature::name) > 0) return false;
  if (may_be_absent(feature) && (feature.scope == Scope::Step || !is_recordable(feature))) return true;
  return feature.scope == Scope::Step && !feature.stored_name.starts_with("source.") &&
         std::ranges::count(format_of(find_target(info.target)).made_up_features, feature.name) > 0;
}

Error disagreement(std::string_view what, std::string_view given, std::string_view found) {
  return Error(ErrorKind::Usage, "{} is given as {}, but the episodes already here have {}", what, given, found);
}

DatasetInfo new_info(const RecordOptions& options) {
  if (options.features.empty()) throw Error(ErrorKind::Usage, "a new dataset needs its features");
  const Target& target = options.target.empty() ? default_target() : find_target(options.target);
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
    if (!feature.camera) continue;
    feature.camera->is_exact |= is_named_as_label_picture(feature.name);
    // Each format then stores a colour camera as it stores video that is converted to it.
    const bool is_footage = feature.is_colour_camera() && !feature.camera->is_exact && !options.coding.lossless;
    if (is_footage && !feature.camera->coding) feature.camera->coding = Coding::H264;
  }
  info.schema.require_unique_names();
  return info;
}

/// Each that is given must be there, but for new episode fields, which are added. One that is left out shows at the
/// first step.
void take_in_features(const std::vector<Feature>& given, Schema& schema) {
  const auto type_of = [](const Feature& feature) {
    const bool is_scalar = feature.shape.empty() || feature.shape == Shape{1};
    return fmt::format("{}{}", to_string(feature.dtype), is_scalar ? "" : " " + to_string(feature.shape));
  };
  for (const Feature& feature : given) {
    const auto position = schema.find(feature.name, feature.scope);
    if (!position && feature.scope == Scope::Episode) {
      schema.features.push_back(feature);
      continue;
    }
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
  take_in_features(options.features, info.schema);
  info.schema.require_unique_names();
  const DatasetInfo whole = info;
  std::erase_if(info.schema.features, [&](const Feature& one) { return is_left_out(one, whole, options.features); });
  info.splits = {split_to_extend(info.splits, options.split)};
  info.companions.clear();
  return info;
}

/// The dataset to add to, with the split and the further fields of the episodes that wait to be added.
DatasetInfo earlier_info(const DatasetPtr& existing, const DatasetInfo* saved) {
  DatasetInfo info = existing ? existing->info() : *saved;
  if (!existing || saved == nullptr) return info;
  info.splits = saved->splits;
  info.credits = saved->credits;
  for (const Feature& feature : saved->schema.features) {
    if (feature.scope == Scope::Episode && !info.schema.find(feature.name, feature.scope))
      info.schema.features.push_back(feature);
  }
  return info;
}

/// A description without data, which lets an append be planned before there is an episode.
class NoEpisode final : public Dataset {
 public:
  explicit NoEpisode(DatasetInfo info) { info_ = std::move(info); }

  Episode read(int64_t /*episode*/, const ReadRequest& /*request*/) const override { return {}; }
  Extent extent(int64_t /*episode*/) const override { return {1}; }
};

/// An encoder tells what it makes of its settings only when it is used.
void try_encoder(const PictureShape& shape, const EncoderSettings& settings) {
  check_picture_size(shape.height, shape.width);
  recode(Clip::of_stills(Coding::Raw, shape, {bytes_of(std::string(shape.byte_size(), '\0'))}), settings);
}

void require_same_coding(const Feature& camera, Coding chosen) {
  const std::optional<Coding>& coding = camera.camera->coding;
  if (coding && coding != chosen) {
    throw disagreement("its codec", to_string(chosen), to_string(*coding));
  }
}

}  // namespace

Outline make_outline(const RecordOptions& options, const DatasetPtr& existing, const DatasetInfo* saved) {
  if (options.fps && !(*options.fps > 0 && *options.fps <= limits::kFps)) {
    throw Error(ErrorKind::Usage, "fps cannot be {}", *options.fps);
  }
  const bool continues = existing || saved != nullptr;
  DatasetInfo info = continues ? continued_info(options, earlier_info(existing, saved)) : new_info(options);
  // Depth is saved exactly, and becomes video on the existing dataset's scale when it is added.
  for (Feature& feature : info.schema.features) {
    if (feature.camera && feature.camera->is_depth && feature.camera->coding && is_video(*feature.camera->coding)) {
      feature.camera->coding = feature.dtype == DType::Float32 ? Coding::Tiff : Coding::Png;
      feature.declarations.clear();
    }
  }
  info.splits.front().episodes = 1;
  const Target& target = find_target(info.target);
  if (target.needs_fps && !info.fps) throw Error(ErrorKind::Usage, "{} needs a rate: give fps", target.name);
  std::ranges::for_each(info.schema.features, require_recordable);

  std::vector<CameraPlan> cameras = plan_cameras(info, target, options.coding, existing ? &info : nullptr);
  for (const CameraPlan& plan : cameras) {
    Feature& camera = info.schema.features[plan.feature];
    within({.feature = camera.name}, [&] {
      if (continues) require_same_coding(camera, plan.encoder.coding);
      try_encoder(camera.picture_shape(), plan.encoder);
    });
    camera.camera->coding = plan.encoder.coding;
  }
  target.make_writer({info, options.destination.filename(), 0, options.findings});
  if (existing) {
    plan_job(std::make_shared<NoEpisode>(info), {.consume = [](Journal&) {}},
             {.destination = options.destination, .append = true});
  }
  std::set<std::string> optional_fields;
  for (const Feature& feature : info.schema.features) {
    const bool is_declared = std::ranges::count(options.features, feature.name, &Feature::name) > 0;
    if (feature.scope == Scope::Episode && !is_declared) optional_fields.insert(feature.name);
  }
  return {std::move(info), std::move(cameras), std::move(optional_fields)};
}

}  // namespace robospool
