#include <algorithm>

#include "base/text.h"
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

void describe_video(const SplitOutput& output, size_t slot, Json& info) {
  const CameraRecord& camera = output.assembly.cameras.at(slot);
  const auto video = Video::open(Path::parse(output.files.videos.at(slot).files.front().string()));
  info["video.height"] = video->height();
  info["video.width"] = video->width();
  if (video->coding() != Coding::OtherVideo) info["video.codec"] = to_string(video->coding());
  info["video.pix_fmt"] = video->pixel_format();
  info["video.fps"] = plain_number(output.layout.fps);
  info["video.channels"] = camera.shape.channels;
  info["has_audio"] = false;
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
  entry["names"] = is_json ? Json() : feature.element_names;
  return entry;
}

Json features_json(const SplitOutput& output) {
  Json features = Json::object();
  for (size_t i = 0; i < output.layout.steps.size(); ++i) {
    const Slot& slot = output.layout.steps[i];
    if (slot.is_redundant) continue;
    Json entry = slot.feature().camera ? camera_entry(output, i) : column_entry(slot);
    if (entry.contains("fps")) entry["fps"] = plain_number(output.layout.fps);
    features[slot.key()] = std::move(entry);
  }
  return features;
}

}  // namespace

void write_info(const SplitOutput& output) {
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
    info["total_chunks"] = output.files.names.chunk_of(episodes - 1) + 1;
  }
  info["fps"] = plain_number(layout.fps);
  info["splits"][output.split.name] = fmt::format("0:{}", episodes);
  info["data_path"] = output.files.names.data_template();
  info["video_path"] = output.files.videos.empty() ? Json() : Json(output.files.names.video_template());
  info["features"] = features_json(output);

  constexpr std::array kAboutOtherLayouts = {"total_videos", "total_chunks", "data_files_size_in_mb",
                                             "video_files_size_in_mb", "storage_format"};
  for (const auto& [key, value] : as_object(layout.declared, "the declaration for LeRobot").items()) {
    if (!info.contains(key) && std::ranges::count(kAboutOtherLayouts, key) == 0) info[key] = value;
  }
  write_file(output.root / "meta/info.json", dump_json(info, 4));
}

void write_dataset_card(const SplitOutput& output) {
  const std::string title = fmt::format("LeRobot {}", version_name(output.layout.version));
  write_card(
      output.layout.spec.info, output.layout.spec.documents, output.root,
      {.header = "task_categories:\n- robotics\ntags:\n- LeRobot\n"
                 "configs:\n- config_name: default\n  data_files: data/*/*.parquet\n",
       .summary = card_summary(title, std::ssize(output.split.episodes), output.split.steps, output.layout.fps)});
}

}  // namespace robospool::lerobot::write
