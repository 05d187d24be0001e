#include "formats/lerobot/fields.h"

#include <algorithm>

#include <arrow/type.h>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "media/still.h"
#include "model/columns.h"
#include "model/conform.h"
#include "model/customary_names.h"
#include "model/side_file.h"
#include "model/value_json.h"
#include "table/picture_column.h"

namespace robospool::lerobot {
namespace {

Shape declared_shape(const Json& entry) {
  const Json& sizes = member(entry, "shape");
  Shape shape;
  for (const Json& size : sizes.is_number() ? Json::array({sizes}) : as_array(sizes, "shape")) {
    shape.push_back(size.is_null() ? -1 : std::max<int64_t>(as_integer(size, "shape"), -1));
  }
  limits::check(std::ssize(shape), limits::kNesting, "the number of axes");
  if (is_fixed(shape)) value_count(shape);
  return shape;
}

Shape channels_last(Shape shape, const Json& names) {
  if (shape.size() == 2) shape.push_back(1);
  if (shape.size() != 3) return {-1, -1, 3};
  const auto could_be_channels = [](int64_t size) { return size >= 1 && size <= 4; };
  const bool named_first = names.is_array() && !names.empty() && (names[0] == "channel" || names[0] == "channels");
  if (could_be_channels(shape[0]) && (named_first || !could_be_channels(shape[2]))) {
    std::ranges::rotate(shape, shape.begin() + 1);
  }
  if (!could_be_channels(shape[2])) shape[2] = 3;
  for (const int axis : {0, 1}) {
    if (shape[axis] <= 0 || shape[axis] > limits::kPictureSide) shape[axis] = -1;
  }
  return shape;
}

DepthScale depth_scale_of(const Json& settings) {
  DepthScale scale;
  scale.min = number_member(settings, "video.depth_min").value_or(scale.min);
  scale.max = number_member(settings, "video.depth_max").value_or(scale.max);
  scale.shift = number_member(settings, "video.shift").value_or(scale.shift);
  if (!member(settings, "video.use_log").is_null()) scale.logarithmic = flag_member(settings, "video.use_log");
  if (!(scale.min < scale.max) || (scale.logarithmic && !(scale.min + scale.shift > 0))) {
    throw Error(ErrorKind::Corrupt, "depths from {} to {} m with a shift of {} make no scale", scale.min, scale.max,
                scale.shift);
  }
  return scale;
}

void declare_camera(Field& field, const Json& entry) {
  const Json settings = camera_settings(entry);
  const bool is_video = field.storage == Storage::Video;
  Feature& feature = field.feature;
  Camera& camera = feature.camera.emplace();
  feature.dtype = DType::UInt8;
  feature.shape = channels_last(declared_shape(entry), member(entry, "names"));
  camera.is_exact = is_named_as_label_picture(field.key);
  if (is_video) camera.coding = parse_coding(text_member(settings, "video.codec"));
  if (is_video) camera.pixel_format = text_member(settings, "video.pix_fmt");

  // Older writers flagged colour renderings of depth too. Those hold no distances, and are read as the pictures they
  // are.
  const bool holds_distances =
      is_video ? text_member(settings, "video.pix_fmt", "gray12le").starts_with("gray12") : feature.shape[2] == 1;
  camera.is_depth =
      holds_distances && (flag_member(settings, "is_depth_map") || flag_member(settings, "video.is_depth_map"));
  if (is_video) feature.shape[2] = camera.is_depth ? 1 : 3;
  if (!camera.is_depth) return;
  camera.depth_unit = text_member(settings, "depth_unit", is_video ? "mm" : "");
  feature.dtype = camera.depth_unit == "m" ? DType::Float32 : DType::UInt16;
  if (is_video) camera.depth_scale = depth_scale_of(settings);
}

/// What follows from a column's name, dtype and shape.
void classify_column(Field& field) {
  Feature& feature = field.feature;
  feature.refers_to_tasks = (field.key == "task_index" || field.key.starts_with("annotation.")) &&
                            is_integer(feature.dtype) && feature.shape.empty();
  const bool is_picture = !field.is_plain_tensor && looks_like_picture(feature.dtype, feature.shape);
  field.storage = is_picture ? Storage::Pixels : Storage::Column;
  feature.camera = is_picture ? std::optional(Camera{.coding = Coding::Raw, .is_exact = true}) : std::nullopt;
}

Field declared_field(const std::string& key, const Json& entry, bool is_plain_tensor = false) {
  Field field{.feature = {.name = key, .stored_name = key}, .key = key, .is_plain_tensor = is_plain_tensor};
  Feature& feature = field.feature;
  const std::string dtype = text_member(as_object(entry, "the feature"), "dtype");
  if (dtype == "video" || dtype == "image") {
    field.storage = dtype == "video" ? Storage::Video : Storage::Pictures;
    declare_camera(field, entry);
  } else {
    if (!parse_dtype(dtype) && camera_settings(entry).contains("video.codec")) {
      throw Error(ErrorKind::Corrupt, "it is described as a video, but its dtype is '{}'", shortened(dtype, 60))
          .advise(R"(Set it to "video".)");
    }
    feature.dtype = parse_dtype(dtype).value_or(DType::Other);
    if (feature.dtype == DType::Other) feature.other_type = arrow::null();
    if (const Shape shape = declared_shape(entry); shape != Shape{1} && !feature.other_type) feature.shape = shape;
    classify_column(field);
    feature.is_optional = dtype == "language";  // These columns come only with annotating.
    if (!feature.camera) feature.element_names = member(entry, "names");
  }
  feature.declarations["lerobot"] = {key, feature.camera ? feature.camera->coding : std::nullopt, entry};
  return field;
}

bool was_written_as_tensor(const Info& info, const std::string& key) try {
  return std::ranges::any_of(member(read_side_file(info.file.parent()), "features"), [&](const Json& entry) {
    return member(entry, "stored_name") == key && !entry.contains("camera");
  });
} catch (const Error& error) {
  if (!is_about_the_data(error)) throw;  // Describing the dataset reports it.
  return false;
}

void set_coding(Feature& camera, Coding coding) {
  camera.camera->coding = coding;
  const auto declared = camera.declarations.find("lerobot");
  if (declared != camera.declarations.end()) declared->second.coding = coding;
}

void set_picture_size(Field& field, int height, int width, const Path& file, Findings& findings) {
  Shape& shape = field.feature.shape;
  if (is_fixed(shape) && (shape[0] != height || shape[1] != width)) {
    findings.error("feature-shape-mismatch", {.file = file.str(), .feature = field.key},
                   "the pictures are {}x{}, not {}x{} as declared", height, width, shape[0], shape[1]);
  }
  shape[0] = height;
  shape[1] = width;
}

void fit_pictures(Field& field, const ArrayPtr& sample, const Path& file, const Path& root, Findings& findings) {
  Feature& feature = field.feature;
  const StillHeader header = read_still_header(view_of(picture_files(sample, root).at(0)));
  set_coding(feature, header.coding);
  if (is_fixed(feature.shape)) set_picture_size(field, header.shape.height, header.shape.width, file, findings);
  // A grey picture of a colour camera says nothing of the others.
  if (header.shape.dtype != DType::UInt8 || header.shape.channels > feature.shape[2]) {
    feature.shape[2] = header.shape.channels;
  }
  feature.dtype = header.shape.dtype;
}

bool fits(const ArrayPtr& sample, DType dtype, const Shape& shape) {
  try {
    conform(sample, column_type(dtype, shape));
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// The stored shape, with the first row's sizes if all the rows have them.
Shape observed_shape(const ArrayPtr& sample, const TypeDescription& stored) {
  Shape shape;
  const Json first = value_to_json(sample, 0);
  for (const Json* level = &first; level->is_array() && !level->empty(); level = &level->front()) {
    shape.push_back(std::ssize(*level));
  }
  if (shape == Shape{1}) shape.clear();
  return fits(sample, stored.dtype, shape) ? shape : stored.shape;
}

void take_stored_type(Field& field, const TypePtr& type) {
  const Feature stored = feature_of_type(field.key, type);
  field.feature.dtype = stored.dtype;
  field.feature.shape = stored.shape;
  field.feature.other_type = stored.other_type;
}

void fit_column(Field& field, const ParquetFile& table, int column, int64_t sample_rows, Findings& findings) {
  Feature& feature = field.feature;
  const TypePtr& type = table.schema()->field(column)->type();
  const TypeDescription stored = describe_type(type);
  const Place place{.file = table.path().str(), .feature = field.key};
  if (feature.dtype == DType::Other) {
    if (feature.other_type->id() == arrow::Type::NA) take_stored_type(field, type);
    return;
  }
  if ((stored.dtype == feature.dtype && stored.shape == feature.shape) || table.row_count() == 0) return;

  const ArrayPtr sample = table.read(column, 0, std::min(table.row_count(), feature.camera ? 1 : sample_rows));
  if (stored.dtype == DType::Other) {
    if (fits(sample, feature.dtype, feature.shape)) return;
    findings.error("column-type-drift", place, "it is declared as {} but stored as {}", to_string(feature.dtype),
                   shortened(type->ToString(), 100));
    return take_stored_type(field, type);
  }
  if (!fits(sample, stored.dtype, feature.shape)) {
    const Shape shape = observed_shape(sample, stored);
    findings.error("feature-shape-mismatch", place, "it is declared with the shape {} but stored with {}",
                   to_string(feature.shape), to_string(shape));
    feature.shape = shape;
  } else if (stored.shape.size() != feature.shape.size()) {
    findings.error("column-type-drift", place, "its values are nested in {} where its shape calls for {}",
                   counted(std::ssize(stored.shape), "list"), feature.shape.size());
  }
  if (stored.dtype == feature.dtype) return;
  const bool is_wider =
      is_float(stored.dtype) && is_float(feature.dtype) && byte_width(stored.dtype) > byte_width(feature.dtype);
  const bool keeps_stored = is_wider || !fits(sample, feature.dtype, feature.shape);
  // `datasets` rounds to a narrower float, but refuses a value that an integer cannot hold.
  findings.add({"column-type-drift",
                keeps_stored && is_number(feature.dtype) && !is_float(feature.dtype) && feature.dtype != DType::Bool
                    ? Severity::Error
                    : Severity::Warning,
                fmt::format("it is declared as {} but stored as {}, and is read as {}", to_string(feature.dtype),
                            to_string(stored.dtype), to_string(keeps_stored ? stored.dtype : feature.dtype)),
                place});
  if (keeps_stored) feature.dtype = stored.dtype;
}

Field undeclared_field(const arrow::Field& column) {
  Field field{feature_of_type(column.name(), column.type()), column.name()};
  field.feature.stored_name = field.key;
  classify_column(field);
  return field;
}

}  // namespace

bool is_built_in(std::string_view key) {
  return key == "timestamp" || key == "frame_index" || key == "episode_index" || key == "index" || key == "task_index";
}

Json camera_settings(const Json& entry) {
  Json settings = Json::object();
  for (const char* key : {"video_info", "info"}) {
    if (member(entry, key).is_object()) settings.update(member(entry, key));
  }
  return settings;
}

std::vector<Field> declared_fields(const Info& info) {
  std::vector<Field> fields;
  for (const auto& item : info.features.items()) {
    within({.file = info.file.str(), .feature = item.key()}, [&] {
      Field& field = fields.emplace_back(declared_field(item.key(), item.value()));
      if (field.storage == Storage::Pixels && was_written_as_tensor(info, field.key)) {
        field = declared_field(item.key(), item.value(), /*is_plain_tensor=*/true);
      }
    });
  }
  return fields;
}

void fit_to_data(std::vector<Field>& fields, const ParquetFile& table, const Path& root, int64_t sample_rows,
                 Findings& findings) {
  for (int column = 0; column < table.schema()->num_fields(); ++column) {
    const std::string& name = table.schema()->field(column)->name();
    const auto field = std::ranges::find(fields, name, &Field::key);
    try {
      if (field == fields.end()) {
        fields.push_back(undeclared_field(*table.schema()->field(column)));
        findings.error("column-type-drift", {.file = table.path().str(), .feature = name},
                       "info.json does not declare this column, which is kept as it is stored");
      } else if (field->storage == Storage::Pictures) {
        if (table.row_count() > 0) fit_pictures(*field, table.read(column, 0, 1), table.path(), root, findings);
      } else if (field->storage != Storage::Video) {
        fit_column(*field, table, column, sample_rows, findings);
        classify_column(*field);
      }
    } catch (const Error& error) {
      // A damaged column fails when it is read, so that the others can still be had.
      if (is_outage(error)) throw;
    }
  }
}

void fit_to_video(Field& field, const Video& video, const Path& file, Findings& findings) {
  const std::optional<Coding> declared = field.feature.camera->coding;
  if (declared && declared != video.coding()) {
    findings.warn("feature-metadata-differs", {.file = file.str(), .feature = field.key},
                  "the video is {}, not {} as declared", to_string(video.coding()), to_string(*declared));
  }
  set_coding(field.feature, video.coding());
  set_picture_size(field, video.height(), video.width(), file, findings);
}

}  // namespace robospool::lerobot
