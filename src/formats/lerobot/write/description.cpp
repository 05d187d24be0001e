#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "formats/lerobot/companions/companions.h"
#include "formats/lerobot/groot_target.h"
#include "formats/lerobot/own_files.h"
#include "formats/lerobot/write/split_files.h"
#include "media/video.h"

namespace robospool::lerobot::write {
namespace {

std::string_view version_name(Version version) { return version == Version::V30 ? "v3.0" : "v2.1"; }

/// What the source's info.json said of the feature.
Json declared_entry(const Feature& feature) {
  const Declaration* declaration = feature.declaration(kFormat);
  return declaration != nullptr && declaration->detail.is_object() ? declaration->detail : Json::object();
}

/// The declared "info" of a camera, less what described another coding. Early datasets call it "video_info".
Json declared_camera_info(const Feature& feature) {
  const Declaration* declaration = feature.declaration(kFormat);
  const Json entry = declared_entry(feature);
  Json info = Json::object();
  for (const char* spelling : {"video_info", "info"}) {
    const Json& declared = member(entry, spelling);
    if (!declared.is_object()) continue;
    for (const auto& [key, value] : declared.items()) {
      const bool is_about_coding = key.starts_with("video.") || key.starts_with("audio.") || key == "has_audio";
      if (!is_about_coding || declaration->coding == feature.camera.value().coding) info[key] = value;
    }
  }
  return info;
}

/// By the first file that has any. What was declared of other sound goes.
void describe_sound(const VideoFiles& video, Json& info) {
  std::optional<SoundFormat> sound;
  for (auto file = video.files.begin(); file != video.files.end() && !sound; ++file) {
    if (file->has_sound) sound = Video::open(Path::parse(file->source.string()))->sound_format();
  }
  info["has_audio"] = sound.has_value();
  if (!sound || member(info, "audio.codec") != sound->codec) {
    for (auto entry = info.begin(); entry != info.end();) {
      entry = entry.key().starts_with("audio.") ? info.erase(entry) : std::next(entry);
    }
  }
  if (!sound) return;
  info["audio.channels"] = sound->channels;
  info["audio.codec"] = sound->codec;
  info["audio.sample_rate"] = sound->sample_rate;
}

void describe_video(const SplitOutput& output, size_t slot, Json& info) {
  const CameraRecord& camera = output.assembly.cameras.at(slot);
  const auto video = Video::open(Path::parse(output.files.videos.at(slot).files.front().source.string()));
  info["video.height"] = video->height();
  info["video.width"] = video->width();
  if (video->coding() != Coding::OtherVideo) info["video.codec"] = to_string(video->coding());
  info["video.pix_fmt"] = video->pixel_format();
  info["video.fps"] = plain_number(output.layout.fps);
  info["video.channels"] = camera.shape.channels;
  describe_sound(output.files.videos.at(slot), info);
  if (const auto& scale = camera.depth_scale) {
    info["video.depth_min"] = scale->min;
    info["video.depth_max"] = scale->max;
    info["video.shift"] = scale->shift;
    info["video.use_log"] = scale->logarithmic;
  }
}

Json camera_entry(const SplitOutput& output, size_t position) {
  const Slot& slot = output.layout.steps[position];
  const Feature& feature = slot.feature();
  const Camera& camera = feature.camera.value();
  const PictureShape& shape = output.assembly.cameras.at(position).shape;
  // To any other reader, such a file is a picture with four channels.
  const bool is_float_png = feature.dtype == DType::Float32 && camera.coding == Coding::Png;

  Json entry = declared_entry(feature);
  entry["dtype"] = slot.is_video() ? "video" : "image";
  entry["shape"] = {shape.height, shape.width, is_float_png ? 4 : shape.channels};
  entry["names"] = {"height", "width", "channels"};
  entry.erase("video_info");
  entry.erase("info");

  Json info = declared_camera_info(feature);
  for (const char* key : {"is_depth_map", "video.is_depth_map", "depth_unit"}) info.erase(key);
  if (slot.is_video()) describe_video(output, position, info);
  const bool is_depth = camera.is_depth && !is_float_png;
  if (slot.is_video() || is_depth) {
    info[slot.is_video() && output.layout.version == Version::V21 ? "video.is_depth_map" : "is_depth_map"] = is_depth;
  }
  if (is_depth && !camera.depth_unit.empty()) info["depth_unit"] = camera.depth_unit;
  if (!info.empty()) entry["info"] = info;
  return entry;
}

Json column_entry(const Slot& slot) {
  const Feature& feature = slot.feature();
  const bool is_json = slot.is_packed_as_json();
  Json entry = declared_entry(feature);
  entry["dtype"] = is_json ? "string" : feature.dtype == DType::Other ? "language" : to_string(feature.dtype);
  entry["shape"] = is_json || feature.shape.empty() ? Shape{1} : feature.shape;
  if (!slot.is_pixel_array() || !entry.contains("names")) entry["names"] = is_json ? Json() : feature.element_names;
  return entry;
}

Json features_json(const SplitOutput& output) {
  Json features = Json::object();
  for (size_t i = 0; i < output.layout.steps.size(); ++i) {
    const Slot& slot = output.layout.steps[i];
    if (slot.is_redundant || slot.stored_in != StoredIn::Column) continue;
    Json entry = slot.feature().camera && !slot.is_pixel_array() ? camera_entry(output, i) : column_entry(slot);
    if (entry.contains("fps")) entry["fps"] = plain_number(output.layout.fps);
    features[slot.key()] = std::move(entry);
  }
  return features;
}

int64_t total_episodes(const SplitOutput& output) { return output.split.episodes.back().number + 1; }

int64_t total_steps(const SplitOutput& output) {
  return output.split.episodes.back().first_index + output.split.episodes.back().length;
}

/// Only the totals change, so that what we do not know of stays.
Json updated_info(const SplitOutput& output) {
  const Info& stored = output.existing->layout.info;
  const int64_t episodes = total_episodes(output);
  Json info = read_json(stored.file);
  info["total_episodes"] = episodes;
  info["total_frames"] = total_steps(output);
  info["total_tasks"] = output.assembly.tasks.size();
  if (info.contains("total_videos")) info["total_videos"] = episodes * std::ssize(output.files.videos);
  if (info.contains("total_chunks") && !stored.is_v3()) info["total_chunks"] = (episodes - 1) / stored.chunks_size + 1;

  Findings ignored;
  const int64_t earlier = std::ssize(output.existing->layout.episodes);
  const std::vector<Split> splits = splits_of(stored, earlier, ignored);
  if (splits.size() == stored.splits.size() || earlier == 0) {
    info["splits"][splits.back().name] = fmt::format("{}:{}", earlier - splits.back().episodes.value(), episodes);
  }
  // lerobot describes a video when it saves the first.
  for (const auto& [slot, video] : output.files.videos) {
    if (earlier == 0) info["features"][output.layout.steps[slot].key()] = camera_entry(output, slot);
  }
  return info;
}

/// The existing side file with the new fields and tasks. Null if there is none, and none is needed.
Json updated_side_file(const SplitOutput& output, const std::vector<Companion>& companions) {
  const ExistingFolder& existing = *output.existing;
  const DatasetInfo& info = output.layout.spec.info;
  std::vector<Placement> added;
  for (const Slot& slot : output.layout.fields) {
    if (slot.has_column() && !slot.is_json_list && !existing.has_episode_column(slot.key()))
      added.push_back(slot.placement);
  }
  if (existing.side_file.is_null() && added.empty() && companions.empty()) return {};
  Json side;
  if (existing.side_file.is_null()) {
    std::vector<Placement> stored;
    for (const Feature& feature : output.layout.spec.existing->schema().features) {
      if (feature.declaration(kTableDeclaration) != nullptr || is_list_of_labels(feature, feature.stored_name))
        continue;
      stored.push_back({feature, feature.stored_name});
      stored.back().feature.ranges.clear();
    }
    side = make_side_file({.name = info.name, .schema = {.task = info.schema.task}}, stored);
  } else {
    side = read_json(existing.layout.root / "meta" / kSideFileName);
  }
  const Json addition =
      make_side_file({.credits = info.credits, .label_tables = info.label_tables, .companions = companions}, added);
  for (const char* key : {"features", "attachments"}) {
    for (const Json& entry : member(addition, key)) side[key].push_back(entry);
  }
  for (const char* key : {"label_tables", "license", "citation", "homepage"}) {
    if (addition.contains(key)) side[key] = addition[key];
  }
  if (side.contains("tasks")) side["tasks"] = output.assembly.tasks;
  // A digest that no longer fits says that the tasks were reworded, and must go on saying so.
  if (member(side, "task_table") == digest_of_tasks(existing.layout.tasks.texts)) {
    side["task_table"] = digest_of_tasks(output.assembly.tasks);
  }
  return side;
}

}  // namespace

void write_info(const SplitOutput& output) {
  if (output.existing != nullptr) return write_file(output.root / kInfoFile, dump_json(updated_info(output), 4));
  const OutputLayout& layout = output.layout;
  const int64_t episodes = std::ssize(output.split.episodes);
  const std::string& robot = layout.spec.info.robot_type;
  Json info = {{"codebase_version", version_name(layout.version)},
               {"robot_type", robot.empty() ? Json() : Json(robot)},
               {"total_episodes", episodes},
               {"total_frames", output.split.steps},
               {"total_tasks", output.assembly.tasks.size()},
               {"chunks_size", layout.chunks_size}};
  if (layout.version == Version::V30) {
    info["data_files_size_in_mb"] = plain_number(static_cast<double>(layout.data_file_bytes) / kMiB);
    info["video_files_size_in_mb"] = plain_number(static_cast<double>(layout.video_file_bytes) / kMiB);
  } else {
    info["total_videos"] = episodes * std::ssize(output.files.videos);
    info["total_chunks"] = (episodes - 1) / layout.chunks_size + 1;
  }
  info["fps"] = plain_number(layout.fps);
  info["splits"][output.split.name] = fmt::format("0:{}", episodes);
  info["data_path"] = output.files.data_template;
  info["video_path"] = output.files.videos.empty() ? Json() : Json(output.files.video_template);
  info["features"] = features_json(output);

  constexpr std::array kAboutOtherLayouts = {"total_videos", "total_chunks", "data_files_size_in_mb",
                                             "video_files_size_in_mb", "storage_format"};
  for (const auto& [key, value] : as_object(layout.declared, "the declaration for LeRobot").items()) {
    if (!info.contains(key) && std::ranges::count(kAboutOtherLayouts, key) == 0) info[key] = value;
  }
  write_file(output.root / kInfoFile, dump_json(info, 4));
}

void write_dataset_card(const SplitOutput& output) {
  const OutputLayout& layout = output.layout;
  const std::string version =
      output.existing != nullptr ? output.existing->layout.info.version : std::string(version_name(layout.version));
  const std::string summary =
      card_summary(fmt::format("LeRobot {}", version), total_episodes(output), total_steps(output), layout.fps);
  if (output.existing == nullptr) {
    return write_card(layout.spec.info, layout.spec.documents, output.root,
                      {.header = "task_categories:\n- robotics\ntags:\n- LeRobot\n"
                                 "configs:\n- config_name: default\n  data_files: data/*/*.parquet\n",
                       .summary = summary});
  }
  const Path path = output.existing->layout.root / kCardName;
  if (!path.is_file() || path.is_link()) return;
  const std::string card = read_text(path);
  const std::string updated = with_summary(card, summary);
  if (updated != card) write_file(output.root / kCardName, updated);
}

void write_side_file(const SplitOutput& output, const std::vector<Companion>& companions) {
  Json side;
  if (output.existing != nullptr) {
    side = updated_side_file(output, companions);
  } else {
    DatasetInfo info = output.layout.spec.info;
    info.tasks = output.assembly.tasks;
    info.companions = companions;
    // What the companions say is read from them, so that editing them by hand takes effect.
    std::erase_if(info.declarations, [](const auto& entry) { return is_companion_declaration(entry.first); });
    std::vector<Placement> placements = output.layout.placements();
    for (Placement& placement : placements) placement.feature.ranges.clear();
    side = make_side_file(info, placements);
    side["task_table"] = digest_of_tasks(info.tasks);
  }
  if (side.is_null()) return;
  if (output.layout.is_for_groot) side[kWrittenForKey] = kGrootTarget;
  // The statistics of v2.1 are absolute, so they cannot tell how to make them relative again in v3.0.
  const auto& declarations = output.layout.spec.info.declarations;
  const auto relative = declarations.find(kRelativeDeclaration);
  if (relative != declarations.end() && output.layout.version == Version::V21) {
    side["declarations"][kRelativeDeclaration] = relative->second;
  }
  write_file(output.root / "meta" / kSideFileName, dump_json(side, 2));
}

}  // namespace robospool::lerobot::write
