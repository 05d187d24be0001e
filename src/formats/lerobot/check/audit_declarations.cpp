#include <algorithm>
#include <cmath>

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include "base/text.h"
#include "formats/lerobot/check/stages.h"

namespace robospool::lerobot {
namespace {

/// How many names there are in a list, or in an object of lists.
int64_t name_count(const Json& names) {
  if (!names.is_structured()) return names.is_null() ? 0 : 1;
  int64_t count = 0;
  for (const Json& item : names) count += item.is_array() ? std::ssize(item) : 1;
  return count;
}

void audit_element_names(const Field& field, const Place& place, Findings& findings) {
  const Feature& feature = field.feature;
  const int64_t names = name_count(feature.element_names);
  // One name may stand for the whole vector.
  if (names <= 1 || !feature.is_dense_numbers() || feature.shape.size() != 1 || names == feature.shape[0]) return;
  findings.add({.code = "feature-shape-mismatch",
                .message = fmt::format("it has {}, but {} names for them", counted(feature.shape[0], "value"), names),
                .place = place,
                .repair = "Correct its \"names\" in meta/info.json.",
                .remedy = Remedy::None});
}

/// Training moves the channels to the front only if the third name says that they are last.
void audit_axes(const Json& entry, const Place& place, Findings& findings) {
  const Json& names = member(entry, "names");
  const Json& shape = member(entry, "shape");
  if (!shape.is_array() || shape.size() != 3 || !names.is_array() || names.size() != 3) {
    return findings.error("feature-shape-mismatch", place,
                          "a camera needs three sizes and three names for its axes, or lerobot_train stops");
  }
  const bool is_moved = names[2] == "channel" || names[2] == "channels";
  const Json& channels = shape[is_moved ? 2 : 0];
  if (channels.is_number() && channels <= 4) return;
  findings.error("feature-shape-mismatch", place,
                 "with the axes {} and the shape {}, a policy takes it for {} channels",
                 shortened(dump_json(names), 60), shortened(dump_json(shape), 60), shortened(dump_json(channels), 20));
}

void audit_video_settings(const Field& field, const Json& entry, const Info& info, const Place& place,
                          Findings& findings) {
  const Json settings = camera_settings(entry);
  const auto compare = [&](const char* key, double actual) {
    const Json& stated = member(settings, key);
    if (!stated.is_number() || actual < 0 || std::abs(stated.get<double>() - actual) < 0.01) return;
    findings.warn("feature-metadata-differs", place, "{} is {}, but should be {}", key, dump_json(stated), actual);
  };
  compare("video.fps", info.fps);
  compare("video.height", field.feature.shape[0]);
  compare("video.width", field.feature.shape[1]);
  if (!info.is_v3()) return;
  const Json& codec = member(settings, "video.codec");
  const auto coding = codec.is_string() ? parse_coding(codec.get<std::string>()) : std::nullopt;
  if (coding && codec != to_string(*coding)) {
    findings.warn("feature-metadata-differs", place, "video.codec is {}, which lerobot knows only as \"{}\"",
                  dump_json(codec), to_string(*coding));
  }
  if (entry.contains("video_info")) {
    findings.warn("feature-metadata-differs", place, "its settings are under video_info, which lerobot now calls info");
  }
}

/// Where robospool falls back on custom, lerobot stops.
void audit_templates(const Layout& layout, Findings& findings) {
  const Info& info = layout.info;
  const Place place{.file = info.file.str()};
  const Json stated = read_json(info.file);
  const auto require = [&](const char* key) {
    const bool has_default = info.is_v3() && !stated.contains(key);
    if (member(stated, key).is_null() && !has_default)
      findings.error("episode-file-pointer-wrong", place, "there is no {}", key);
  };
  require("data_path");
  if (!layout.videos.empty()) require("video_path");
  if (!info.is_v3()) return require("chunks_size");
  if (layout.data_files.size() > 0 && layout.data_files.path(0).parent().parent() != layout.root / "data") {
    findings.error("episode-file-pointer-wrong", place,
                   "lerobot looks for the data as data/*/*.parquet, whatever data_path says");
  }
}

bool uses_list_type(const Json& node) {
  return node.is_structured() && (member(node, "_type") == "List" || std::ranges::any_of(node, uses_list_type));
}

}  // namespace

void audit_declarations(CheckState& state) {
  const Info& info = state.layout.info;
  audit_templates(state.layout, state.findings);
  for (const Field& field : state.layout.fields) {
    const Json& entry = member(info.features, field.key);
    const Place place{.file = info.file.str(), .feature = field.key};
    audit_element_names(field, place, state.findings);
    if (field.storage == Storage::Video || field.storage == Storage::Pictures) audit_axes(entry, place, state.findings);
    if (field.storage == Storage::Video) audit_video_settings(field, entry, info, place, state.findings);
    if (const Json& fps = member(entry, "fps"); fps.is_number() && std::abs(fps.get<double>() - info.fps) >= 0.01) {
      state.findings.warn("feature-metadata-differs", place, "its own fps is {}, and the dataset's {}", dump_json(fps),
                          info.fps);
    }
  }
}

void audit_annotations(const Layout& layout, const ParquetFile& table, Findings& findings) {
  const auto& metadata = table.schema()->metadata();
  Json features;
  try {
    if (metadata && metadata->Contains("huggingface")) {
      features = member(member(parse_json(*metadata->Get("huggingface")), "info"), "features");
    }
  } catch (const Error& error) {
    if (!is_damage(error)) throw;
  }
  // The loader of v3 takes types from info.json, and needs datasets 4 anyway.
  const bool is_v3 = layout.info.is_v3();
  for (const Field& field : layout.fields) {
    if (field.storage != Storage::Pictures || table.find_column(field.key) < 0) continue;
    if (member(member(features, field.key), "_type") == "Image") continue;
    findings.add({"hf-image-type-lost",
                  is_v3 ? Severity::Warning : Severity::Error,
                  "the file does not say that this column holds pictures",
                  {.file = table.path().str(), .feature = field.key}});
  }
  if (!is_v3 && uses_list_type(features)) {
    findings.warn("hf-feature-type-too-new", {.file = table.path().str()},
                  "its features use the type List of datasets 4, but the lerobot that reads {} has datasets 3",
                  layout.info.version);
  }
}

}  // namespace robospool::lerobot
