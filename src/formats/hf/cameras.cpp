#include "formats/hf/cameras.h"

#include <algorithm>
#include <cmath>

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include "base/error.h"
#include "formats/hf/dense_rows.h"
#include "formats/hf/layout.h"
#include "media/still.h"
#include "media/video.h"
#include "model/columns.h"
#include "table/hf_features.h"
#include "table/picture_column.h"

namespace robospool::hf {
namespace {

constexpr double kTimeSlack = 1e-3;

Bytes picture_file(const RowTable& table, const ColumnPath& path, int64_t row, const Path& media_root) {
  return picture_files(table.cell(path, row, Checks::Full), media_root).front();
}

Bytes bare_pixels(const RowTable& table, const ColumnPath& path, int64_t row, const Shape& shape, Access access) {
  if (access == Access::Sparse) {
    if (Bytes pixels = table.numbers({path, DType::UInt8, shape}, row)) return pixels;
  }
  const auto dense = dense_rows(table.cell(path, row, Checks::Sizes));
  if (!dense || dense->shape != shape || dense->values->type_id() != arrow::Type::UINT8 ||
      dense->values->null_count() > 0) {
    // Offsets that lead nowhere are a fault of another name.
    table.cell(path, row, Checks::Full);
    throw Error(ErrorKind::Corrupt, "the frame is not {} pixels of uint8, as declared", to_string(shape))
        .classify("feature-shape-mismatch");
  }
  return numbers_as_bytes(dense->values);
}

struct VideoFrames {
  std::shared_ptr<const Video> video;
  std::vector<double> times;
};

VideoFrames find_video(const RowTable& table, const ColumnPath& path, RowRange rows, const Path& media_root) {
  const auto part = [&](const char* name, DType dtype) {
    StoredColumn column{path, CellType::Values, false, {.name = name, .dtype = dtype}};
    column.path.emplace_back(name);
    return column;
  };
  const StoredColumn files = part("path", DType::String);
  const StoredColumn times = part("timestamp", DType::Float64);
  const std::vector<ArrayPtr> values = table.values(std::array{&files, &times}, rows);
  const std::vector<std::string_view> names = texts_of(values[0]);
  if (std::ranges::count(names, names.front()) != rows.count) {
    throw Error(ErrorKind::Unsupported, "the frames of one episode are in several videos");
  }
  return {Video::open(media_root / names.front()), numbers_as_doubles(values[1])};
}

Clip video_clip(const VideoFrames& source) {
  const Video& video = *source.video;
  const int64_t count = video.frame_count();
  const double period = count > 1 ? (video.time_of(count - 1) - video.time_of(0)) / static_cast<double>(count - 1) : 0;
  std::vector<int64_t> frames;
  for (const double time : source.times) {
    const int64_t frame = count > 0 && std::isfinite(time) ? video.frame_nearest(time) : -1;
    if (frame < 0 || std::abs(video.time_of(frame) - time) > period / 2 + kTimeSlack) {
      throw Error(ErrorKind::Corrupt, "the video has no frame at {:.3f} s", time)
          .at({.step = frames.size()})
          .classify("video-frames-missing");
    }
    frames.push_back(frame);
  }
  return Clip::of_video(source.video, {video.height(), video.width()}, std::move(frames));
}

StillHeader header_at(const StoredColumn& column, const RowTable& table, int64_t row, const Path& media_root) {
  if (column.cell_type != CellType::VideoFrames) {
    return read_still_header(view_of(picture_file(table, column.path, row, media_root)));
  }
  const auto video = find_video(table, column.path, {row, 1}, media_root).video;
  return {video->coding(), {video->height(), video->width()}};
}

void declare(Feature& feature, std::span<const StillHeader> headers) {
  PictureShape shape = headers.front().shape;
  for (const StillHeader& header : headers) {
    if (header.shape.height != shape.height) shape.height = -1;
    if (header.shape.width != shape.width) shape.width = -1;
    if (header.shape.channels != shape.channels) shape.channels = -1;
    shape.dtype = std::max(shape.dtype, header.shape.dtype);
  }
  feature.dtype = shape.dtype;
  feature.shape = {shape.height, shape.width, shape.channels};
  feature.camera->is_depth = shape.channels == 1 && shape.dtype != DType::UInt8;
  feature.camera->coding = headers.front().coding;
  if (!is_video(headers.front().coding)) feature.declarations[kFormat].coding = headers.front().coding;
}

bool is_undeclared_file(const Feature& feature) {
  return member(feature.declaration(kFormat)->detail, "node") == hf_node(hf_type(hf_image_node()));
}

}  // namespace

void probe_pictures(StoredColumn& column, const RowTable& table, std::span<const int64_t> rows, const Path& media_root,
                    Findings& findings) {
  const bool is_undeclared = column.cell_type == CellType::Values && is_undeclared_file(column.feature);
  if (!is_undeclared && column.cell_type != CellType::Files && column.cell_type != CellType::VideoFrames) return;
  std::vector<StillHeader> headers;
  for (const int64_t row : rows) {
    try {
      headers.push_back(header_at(column, table, row, media_root));
    } catch (const Error& error) {
      // Reading the episode will report it, unless the camera is left out.
      if (is_outage(error)) throw;
    }
  }
  if (headers.empty()) return;
  if (is_undeclared) {
    make_camera(column, CellType::Files);
    findings.warn("hf-image-type-lost", {.feature = column.feature.name},
                  "it holds pictures but is not declared an Image; it is read as a camera");
  }
  declare(column.feature, headers);
}

Clip read_clip(const StoredColumn& column, const std::shared_ptr<const RowTable>& table, RowRange rows,
               const Path& media_root, Access access) {
  const Feature& feature = column.feature;
  if (rows.count == 0)
    return Clip::of_stills(feature.camera->coding.value_or(Coding::Png), feature.picture_shape(), {});
  if (column.cell_type == CellType::VideoFrames) return video_clip(find_video(*table, column.path, rows, media_root));

  const bool is_bare = column.cell_type == CellType::Pixels;
  const Coding coding =
      feature.camera->coding ? *feature.camera->coding : header_at(column, *table, rows.first, media_root).coding;
  const auto bytes = [=, path = column.path, name = feature.name, shape = feature.shape](int64_t frame) {
    const int64_t row = rows.first + frame;
    try {
      return is_bare ? bare_pixels(*table, path, row, shape, access) : picture_file(*table, path, row, media_root);
    } catch (const Error& error) {
      // The place is made anew, because what was read was one row, which called itself step 0.
      const std::string& file =
          error.place().file.empty() ? table->shard_with(row).file().path.str() : error.place().file;
      throw Error(error.kind(), "{}", error.cause())
          .at({.file = file, .step = frame, .feature = name})
          .advise(error.advice())
          .classify(error.code());
    }
  };
  return Clip::of_stills(coding, feature.picture_shape(), rows.count, bytes);
}

}  // namespace robospool::hf
