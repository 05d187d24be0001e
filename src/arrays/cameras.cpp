#include "arrays/cameras.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/text.h"
#include "media/pixels.h"
#include "media/recode.h"
#include "media/still.h"
#include "media/video.h"
#include "model/columns.h"
#include "model/customary_names.h"
#include "model/schema.h"

namespace robospool::arrays {
namespace {

constexpr int64_t kSmallestFile = 32;
constexpr std::array kCameraWords = {"image", "img",    "rgb",  "bgr",   "cam",   "pixels",   "video",   "frame",
                                     "color", "colour", "view", "wrist", "front", "overhead", "picture", "photo"};

/// Colours that are named so may be any floats from 0 to 1. Others could be normals or probabilities.
constexpr std::array kColourWords = {"image", "img", "rgb", "bgr", "pixels", "color", "colour"};
/// The last two are Isaac's.
constexpr std::array kDepthWords = {"depth", "distance_to_image_plane", "distance_to_camera"};
/// In steps of a sample: what float arithmetic adds to a whole number.
constexpr double kFloatNoise = 0.01;

bool has_word(std::string_view path, std::span<const char* const> words) {
  const std::string name = lower_case(path);
  return std::ranges::any_of(words, [&](const char* word) { return name.find(word) != std::string::npos; });
}

bool is_named_as_camera(std::string_view path) {
  return has_word(path, kCameraWords) && !has_word(path, std::array{"taxel"});
}

/// Null if a value lies outside the range, or further than `tolerance` from a sample.
template <typename Sample, typename Number>
Bytes to_samples(std::span<const Number> values, int scale, double tolerance) {
  Bytes pixels = allocate_bytes(std::ssize(values) * sizeof(Sample));
  auto* out = reinterpret_cast<Sample*>(pixels->mutable_data());
  bool fits = true;
  for (const Number value : values) {
    if constexpr (std::is_floating_point_v<Sample>) {
      *out++ = static_cast<Sample>(value);
    } else {
      const double scaled = static_cast<double>(value) * scale;
      const double raised = scaled + 0.5;
      *out = raised >= 0 && raised < std::numeric_limits<Sample>::max() + 1.0 ? static_cast<Sample>(raised) : 0;
      fits &= std::abs(*out++ - scaled) <= tolerance;
    }
  }
  return fits ? pixels : nullptr;
}

template <typename Sample>
Bytes to_samples(DType dtype, const Bytes& stored, int scale, double tolerance) {
  if (dtype == DType::Float32) return to_samples<Sample>(stored->span_as<float>(), scale, tolerance);
  if (dtype == DType::Int16) return to_samples<Sample>(stored->span_as<int16_t>(), scale, tolerance);
  const std::vector<double> values = numbers_as_doubles(numbers_from_bytes(dtype, stored));
  return to_samples<Sample>(std::span(values), scale, tolerance);
}

/// Null if the numbers do not fit the form.
Bytes samples_of(const CameraForm& form, DType dtype, const Bytes& stored) {
  const double tolerance = form.may_round ? 0.5 : form.scale > 1 ? kFloatNoise : 0;
  if (form.shape.dtype == DType::Float32) return to_samples<float>(dtype, stored, form.scale, tolerance);
  if (form.shape.dtype == DType::UInt16) return to_samples<uint16_t>(dtype, stored, form.scale, tolerance);
  return to_samples<uint8_t>(dtype, stored, form.scale, tolerance);
}

Bytes interleaved(const Bytes& planes, const PictureShape& shape) {
  if (shape.channels == 1) return planes;
  Bytes pixels = allocate_bytes(planes->size());
  const int64_t count = int64_t{shape.height} * shape.width;
  const uint8_t* from = planes->data();
  uint8_t* to = pixels->mutable_data();
  // Only colours have several channels, and their samples are bytes.
  for (int channel = 0; channel < shape.channels; ++channel) {
    for (int64_t i = 0; i < count; ++i) to[i * shape.channels + channel] = *from++;
  }
  return pixels;
}

/// The first, middle and last frames of an array.
class SampledFrames {
 public:
  SampledFrames(const Locator& locator, const Array& array, const FileSet& files) : dtype_(array.dtype) {
    for (const int64_t row : {int64_t{0}, array.rows() / 2, array.rows() - 1}) {
      frames_.push_back(files.rows(locator, array, row, 1, /*is_random_access=*/true));
      for (const double value : numbers_as_doubles(numbers_from_bytes(dtype_, frames_.back()))) {
        largest_ = std::max(largest_, value);
        has_fractions_ |= value != std::floor(value);
      }
    }
  }

  bool fit(const CameraForm& form) const {
    return std::ranges::all_of(frames_, [&](const Bytes& frame) { return samples_of(form, dtype_, frame) != nullptr; });
  }
  double largest() const { return largest_; }
  bool has_fractions() const { return has_fractions_; }

 private:
  const DType dtype_;
  std::vector<Bytes> frames_;
  double largest_ = 0;
  bool has_fractions_ = false;
};

/// Completes the form of colours that are not stored as bytes. False if they are not colours after all.
bool learn_colours(CameraForm& form, const SampledFrames& frames, DType dtype, std::string_view path) {
  const bool is_unit = is_float(dtype) && frames.largest() < 1.002;
  form.scale = is_unit ? 255 : 1;
  const bool is_exact = frames.fit(form);
  if (!form.is_declared) {
    if (!is_unit) return is_exact;
    // Masks and blank frames hold only 0 and 1.
    if (!frames.has_fractions() || !is_named_as_camera(path) || is_named_as_label_picture(path)) return false;
    const bool says_colour = form.shape.channels >= 3 && has_word(split(path, '/').back(), kColourWords);
    if (!is_exact && !says_colour) return false;
  }
  form.may_round = form.is_declared || !is_exact;
  form.is_rounded = !is_exact;
  return frames.fit(form);
}

/// The array's shape as a picture's, if it can be one.
std::optional<CameraForm> pixel_form(const Array& array, std::string_view path, bool says_depth, bool is_declared) {
  Shape shape = array.row_shape();
  if ((says_depth || is_declared) && shape.size() == 2) shape.push_back(1);
  if (shape.size() != 3 || !is_number(array.dtype)) return std::nullopt;
  const auto is_picture = [&](const Shape& one) {
    return is_declared ? one[2] == 1 || one[2] == 3 || one[2] == 4 : looks_like_picture(DType::UInt8, one);
  };
  const bool is_channels_first = !is_picture(shape);
  if (is_channels_first) {
    shape = {shape[1], shape[2], shape[0]};
    if (!is_picture(shape) || !(is_declared || says_depth || is_named_as_camera(path))) return std::nullopt;
  }
  check_picture_size(shape[0], shape[1]);
  return CameraForm{
      .kind = CameraForm::Kind::Pixels,
      .coding = Coding::Raw,
      .shape = {static_cast<int>(shape[0]), static_cast<int>(shape[1]), static_cast<int>(shape[2]), array.dtype},
      .is_depth = says_depth && shape[2] == 1,
      .is_channels_first = is_channels_first,
      .is_declared = is_declared};
}

bool may_hold_stills(const Array& array) {
  if (!is_number(array.dtype)) return array.shape.size() == 1;
  return array.dtype == DType::UInt8 && array.shape.size() == 2 && array.shape[1] >= kSmallestFile;
}

bool may_hold_video(const Array& array) {
  return array.dtype == DType::UInt8 && array.shape.size() == 1 && array.rows() >= kSmallestFile;
}

Bytes still_at(const Locator& locator, const Array& array, const FileSet& files, int64_t row) {
  const Bytes padded =
      is_number(array.dtype) ? files.rows(locator, array, row, 1) : bytes_of(array.read_texts(row, 1).front());
  // Neither a JPEG nor a PNG file ends in a zero.
  return arrow::SliceBuffer(padded, 0, static_cast<int64_t>(view_of(padded).find_last_not_of('\0') + 1));
}

std::shared_ptr<const Video> video_in(const Array& array) { return Video::from_bytes(array.read(0, array.rows())); }

std::optional<CameraForm> form_of(const Locator& locator, const Array& array, const FileSet& files,
                                  std::string_view path, Declared declared) {
  const bool is_declared = declared != Declared::Nothing;
  if (may_hold_video(array) && view_of(array.read(4, 4)) == "ftyp") {
    const auto video = video_in(array);
    return CameraForm{CameraForm::Kind::Video, video->coding(), {video->height(), video->width()}};
  }
  const bool says_depth = is_declared ? declared == Declared::Depth : has_word(path, kDepthWords);
  if (may_hold_stills(array)) {
    const Bytes still = still_at(locator, array, files, 0);
    if (!view_of(still).starts_with("\xFF\xD8\xFF") && !view_of(still).starts_with("\x89PNG")) return std::nullopt;
    const StillHeader header = read_still_header(view_of(still));
    return CameraForm{CameraForm::Kind::Stills, header.coding, header.shape, says_depth && header.shape.channels == 1};
  }
  std::optional<CameraForm> form = pixel_form(array, path, says_depth, is_declared);
  if (!form || array.dtype == DType::UInt8 || (form->is_depth && is_sample_type(array.dtype))) return form;
  form->kind = CameraForm::Kind::Numbers;
  const bool holds_labels = form->shape.channels == 1 && is_named_as_label_picture(path);
  if ((form->is_depth || holds_labels) && (array.dtype == DType::Int16 || is_declared)) {
    form->shape.dtype = is_float(array.dtype) && form->is_depth ? DType::Float32 : DType::UInt16;
    return SampledFrames(locator, array, files).fit(*form) ? form : std::nullopt;
  }
  if (!is_declared && array.dtype != DType::Float32 && array.dtype != DType::Float64) return std::nullopt;
  form->shape.dtype = DType::UInt8;
  const SampledFrames frames(locator, array, files);
  // Distances below a metre are not colours from 0 to 1.
  if (form->is_depth && frames.has_fractions()) return std::nullopt;
  form->is_depth = false;
  return learn_colours(*form, frames, array.dtype, path) ? form : std::nullopt;
}

bool has_form(const Array& array, const CameraForm& form) {
  if (form.kind == CameraForm::Kind::Video) return may_hold_video(array);
  if (form.kind == CameraForm::Kind::Stills) return may_hold_stills(array);
  Shape shape = array.row_shape();
  if (shape.size() == 2) shape.push_back(1);
  if (form.is_channels_first && shape.size() == 3) shape = {shape[1], shape[2], shape[0]};
  const bool has_dtype = form.kind == CameraForm::Kind::Pixels
                             ? array.dtype == form.shape.dtype
                             : is_number(array.dtype) && (form.scale == 1 || is_float(array.dtype));
  return has_dtype && shape == Shape{form.shape.height, form.shape.width, form.shape.channels};
}

Bytes frame_at(const CameraForm& form, const Locator& locator, const FileSet& files, int64_t row,
               bool is_random_access) {
  const ArrayHandle array = files.array(locator);
  if (!array || row >= array->rows() || !has_form(*array, form)) {
    throw Error(ErrorKind::Io, "the file changed while it was read");
  }
  if (form.kind == CameraForm::Kind::Stills) return still_at(locator, *array, files, row);
  Bytes pixels = files.rows(locator, *array, row, 1, is_random_access);
  if (form.kind == CameraForm::Kind::Numbers) pixels = samples_of(form, array->dtype, pixels);
  if (pixels) return form.is_channels_first ? interleaved(pixels, form.shape) : pixels;
  const char* expected = form.shape.dtype == DType::UInt16 ? "whole numbers from 0 to 65,535"
                         : form.scale > 1 ? (form.may_round ? "from 0 to 1" : "255ths from 0 to 1")
                                          : (form.may_round ? "from 0 to 255" : "whole numbers from 0 to 255");
  throw Error(ErrorKind::Corrupt, "this picture's values are not {}, as its camera's first are", expected)
      .advise("To keep the array as numbers, list it under `numbers` in a recipe's [source].");
}

}  // namespace

std::optional<CameraForm> find_camera(const Locator& locator, const Array& array, const FileSet& files,
                                      std::string_view path, Declared declared) {
  std::optional<CameraForm> form;
  try {
    form = form_of(locator, array, files, path, declared);
  } catch (const Error& error) {
    // An unknown codec is told when the feature is read, so that it can be dropped.
    if (error.kind() != ErrorKind::Unsupported || declared != Declared::Nothing) throw;
  }
  if (declared == Declared::Camera && !form) {
    throw Error(ErrorKind::Usage,
                "the recipe lists it under `cameras`, but {} {} is not pictures of 1, 3 or 4 channels "
                "with values from 0 to 1 or to 255",
                to_string(array.dtype), to_string(array.shape));
  }
  if (declared == Declared::Depth && !(form && form->is_depth)) {
    throw Error(ErrorKind::Usage,
                "the recipe lists it under `depth`, but {} {} is not pictures of one channel, "
                "with floats or whole numbers from 0 to 65,535",
                to_string(array.dtype), to_string(array.shape));
  }
  return form;
}

bool must_stay_exact(const CameraForm& form, std::string_view path) {
  if (is_named_as_label_picture(path)) return true;
  return form.coding == Coding::Raw && !form.is_depth && !form.is_declared && !is_named_as_camera(path);
}

int64_t count_frames(const CameraForm& form, const Array& array) {
  return form.kind == CameraForm::Kind::Video && may_hold_video(array) ? video_in(array)->frame_count() : array.rows();
}

Clip clip_of(const CameraForm& form, const Locator& locator, const Array& array,
             const std::shared_ptr<const FileSet>& files, bool is_random_access) {
  if (!has_form(array, form)) {
    throw Error(ErrorKind::Corrupt, "it is {} {} here, unlike the camera's first pictures, which are {}",
                to_string(array.dtype), to_string(array.shape), describe(form.shape))
        .classify("feature-shape-mismatch");
  }
  if (form.kind != CameraForm::Kind::Video) {
    return Clip::of_stills(form.coding, form.shape, array.rows(), [=](int64_t row) {
      return within({.file = files->paths()[locator.file].str()},
                    [&] { return frame_at(form, locator, *files, row, is_random_access); });
    });
  }
  const auto video = video_in(array);
  std::vector<int64_t> frames(video->frame_count());
  std::iota(frames.begin(), frames.end(), 0);
  return Clip::of_video(video, form.shape, std::move(frames));
}

ArrayPtr picture_file(const Clip& frame) {
  const bool is_file = (frame.coding() == Coding::Jpeg || frame.coding() == Coding::Png) && !frame.is_edited();
  const Coding lossless = frame.shape().dtype == DType::Float32 ? Coding::Tiff : Coding::Png;
  const Bytes file = (is_file ? frame : recode(frame, {.coding = lossless})).still(0);
  const std::string_view bytes = view_of(file);
  return text_column(std::span(&bytes, 1), DType::Binary);
}

}  // namespace robospool::arrays
