#include "arrays/cameras.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>

#include "media/pixels.h"
#include "media/still.h"
#include "media/video.h"
#include "model/customary_names.h"
#include "model/schema.h"

namespace robospool::arrays {
namespace {

constexpr int64_t kSmallestFile = 32;
constexpr std::array kCameraWords = {"image", "img",    "rgb",  "bgr",   "cam",   "pixels",   "video",   "frame",
                                     "color", "colour", "view", "wrist", "front", "overhead", "picture", "photo"};

template <typename Float>
Bytes narrowed(const Bytes& floats) {
  const auto values = floats->span_as<Float>();
  Bytes pixels = allocate_bytes(std::ssize(values));
  uint8_t* out = pixels->mutable_data();
  bool is_exact = true;
  for (const Float value : values) {
    *out = value >= 0 && value <= 255 ? static_cast<uint8_t>(value) : 0;
    is_exact &= *out++ == value;
  }
  return is_exact ? pixels : nullptr;
}

/// Null if that would change a value.
Bytes as_bytes(DType dtype, const Bytes& floats) {
  return dtype == DType::Float32 ? narrowed<float>(floats) : narrowed<double>(floats);
}

/// Masks and blank frames hold whole numbers too, but none above 1.
bool holds_float_pixels(const Locator& locator, const Array& array, const FileSet& files) {
  bool is_bright = false;
  for (const int64_t row : {int64_t{0}, array.rows() / 2, array.rows() - 1}) {
    const Bytes pixels = as_bytes(array.dtype, files.rows(locator, array, row, 1, /*is_random_access=*/true));
    if (!pixels) return false;
    is_bright |= std::ranges::max(pixels->span_as<uint8_t>()) > 1;
  }
  return is_bright;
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

std::optional<CameraForm> form_of(const Locator& locator, const Array& array, const FileSet& files) {
  if (may_hold_video(array) && view_of(array.read(4, 4)) == "ftyp") {
    const auto video = video_in(array);
    return CameraForm{CameraForm::Kind::Video, video->coding(), {video->height(), video->width()}};
  }
  const std::string& path = locator.address.path;
  const bool says_depth = path.find("depth") != std::string::npos;
  if (may_hold_stills(array)) {
    const Bytes still = still_at(locator, array, files, 0);
    if (!view_of(still).starts_with("\xFF\xD8\xFF") && !view_of(still).starts_with("\x89PNG")) return std::nullopt;
    const StillHeader header = read_still_header(view_of(still));
    return CameraForm{CameraForm::Kind::Stills, header.coding, header.shape, says_depth && header.shape.channels == 1};
  }
  Shape shape = array.row_shape();
  if (says_depth && shape.size() == 2) shape.push_back(1);
  if (!looks_like_picture(DType::UInt8, shape)) return std::nullopt;
  check_picture_size(shape[0], shape[1]);
  PictureShape picture{static_cast<int>(shape[0]), static_cast<int>(shape[1]), static_cast<int>(shape[2]), array.dtype};
  const bool is_depth = says_depth && picture.channels == 1;
  if (array.dtype == DType::UInt8 || (is_depth && (array.dtype == DType::UInt16 || array.dtype == DType::Float32))) {
    return CameraForm{CameraForm::Kind::Pixels, Coding::Raw, picture, is_depth};
  }
  const bool has_floats = array.dtype == DType::Float32 || array.dtype == DType::Float64;
  if (!has_floats || !holds_float_pixels(locator, array, files)) return std::nullopt;
  picture.dtype = DType::UInt8;
  return CameraForm{CameraForm::Kind::FloatPixels, Coding::Raw, picture};
}

bool has_form(const Array& array, const CameraForm& form) {
  if (form.kind == CameraForm::Kind::Video) return may_hold_video(array);
  if (form.kind == CameraForm::Kind::Stills) return may_hold_stills(array);
  Shape shape = array.row_shape();
  if (shape.size() == 2) shape.push_back(1);
  const bool has_dtype = form.kind == CameraForm::Kind::Pixels
                             ? array.dtype == form.shape.dtype
                             : array.dtype == DType::Float32 || array.dtype == DType::Float64;
  return has_dtype && shape == Shape{form.shape.height, form.shape.width, form.shape.channels};
}

Bytes frame_at(const CameraForm& form, const Locator& locator, const FileSet& files, int64_t row,
               bool is_random_access) {
  const ArrayHandle array = files.array(locator);
  if (!array || row >= array->rows() || !has_form(*array, form)) {
    throw Error(ErrorKind::Io, "the file changed while it was read");
  }
  if (form.kind == CameraForm::Kind::Stills) return still_at(locator, *array, files, row);
  Bytes stored = files.rows(locator, *array, row, 1, is_random_access);
  if (form.kind == CameraForm::Kind::Pixels) return stored;
  if (Bytes pixels = as_bytes(array->dtype, stored)) return pixels;
  throw Error(ErrorKind::Corrupt,
              "this picture's floats are not whole numbers from 0 to 255, as its camera's first are")
      .advise("To keep the array as numbers, list it under `numbers` in a recipe's [source].");
}

}  // namespace

std::optional<CameraForm> find_camera(const Locator& locator, const Array& array, const FileSet& files) {
  try {
    return form_of(locator, array, files);
  } catch (const Error& error) {
    // An unknown codec is told when the feature is read, so that it can be dropped.
    if (error.kind() != ErrorKind::Unsupported) throw;
    return std::nullopt;
  }
}

bool must_stay_exact(const CameraForm& form, std::string_view path) {
  if (is_named_as_label_picture(path)) return true;
  if (form.coding != Coding::Raw || form.is_depth) return false;
  std::string name(path);
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  const auto has = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  return has("taxel") || std::ranges::none_of(kCameraWords, has);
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

}  // namespace robospool::arrays
