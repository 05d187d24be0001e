#include "formats/log/pictures.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "base/text.h"
#include "media/frame_reader.h"
#include "media/pixels.h"
#include "media/still.h"

namespace robospool::logs {
namespace {

/// compressedDepth starts with a format number and the two floats of its quantisation.
constexpr size_t kDepthHeaderBytes = 12;
/// RVL then has its width and its height.
constexpr size_t kRvlHeaderBytes = 8;

struct RawEncoding {
  enum class Order { Plain, Reversed, Bayer, Yuv };

  std::string_view name;
  int pixel_bytes;
  int channels = 3;
  DType dtype = DType::UInt8;
  Order order = Order::Plain;
  /// The colours of a Bayer tile, or the samples of two YUV pixels.
  std::string_view pattern;
  std::string_view depth_unit;
};

const RawEncoding& raw_encoding(std::string_view name) {
  using enum RawEncoding::Order;
  constexpr DType kByte = DType::UInt8;
  static constexpr auto kEncodings = std::to_array<RawEncoding>({
      {"rgb8", 3},
      {"rgba8", 4},
      {"bgr8", 3, 3, kByte, Reversed},
      {"bgra8", 4, 3, kByte, Reversed},
      {"mono8", 1, 1},
      {"8UC1", 1, 1},
      {"mono16", 2, 1, DType::UInt16},
      {"16UC1", 2, 1, DType::UInt16, Plain, "", "mm"},
      {"32FC1", 4, 1, DType::Float32, Plain, "", "m"},
      {"bayer_rggb8", 1, 3, kByte, Bayer, "rggb"},
      {"bayer_bggr8", 1, 3, kByte, Bayer, "bggr"},
      {"bayer_gbrg8", 1, 3, kByte, Bayer, "gbrg"},
      {"bayer_grbg8", 1, 3, kByte, Bayer, "grbg"},
      {"yuv422", 2, 3, kByte, Yuv, "uyvy"},
      {"uyvy", 2, 3, kByte, Yuv, "uyvy"},
      {"yuv422_yuy2", 2, 3, kByte, Yuv, "yuyv"},
      {"yuyv", 2, 3, kByte, Yuv, "yuyv"},
  });
  const auto* const found = std::ranges::find(kEncodings, name, &RawEncoding::name);
  if (found != kEncodings.end()) return *found;
  throw Error(ErrorKind::Unsupported, "pictures of the encoding '{}' are not read", shortened(name, 40));
}

bool mentions(std::string_view text, std::string_view word) { return text.find(word) != std::string_view::npos; }
bool is_raw_picture(const Type& type) { return type.find("encoding") >= 0 && type.find("step") >= 0; }

template <typename T>
T stored_at(std::string_view bytes, size_t offset) {
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

struct RawPicture {
  explicit RawPicture(const Value& message)
      : encoding(raw_encoding(message.field("encoding").bytes())),
        data(message.field("data").bytes()),
        step(message.field("step").integer()) {
    const int64_t height = message.field("height").integer();
    const int64_t width = message.field("width").integer();
    if (height < 1 || width < 1) throw Error(ErrorKind::Corrupt, "the picture is empty");
    check_picture_size(height, width);
    shape = {static_cast<int>(height), static_cast<int>(width), encoding.channels, encoding.dtype};
    const int64_t row = (encoding.order == RawEncoding::Order::Yuv ? width + width % 2 : width) * encoding.pixel_bytes;
    if (step < row || step > std::ssize(data) || (height - 1) * step + row > std::ssize(data)) {
      throw Error(ErrorKind::Corrupt, "{} bytes do not hold a {}x{} picture of {} with rows {} bytes apart",
                  data.size(), height, width, encoding.name, step);
    }
    const int flag = message.type().find("is_bigendian");
    is_swapped = flag >= 0 && byte_width(shape.dtype) > 1 && message[flag].number() > 0;
  }

  const uint8_t* row(int y) const { return reinterpret_cast<const uint8_t*>(data.data()) + y * step; }

  const RawEncoding& encoding;
  std::string_view data;
  int64_t step;
  PictureShape shape;
  bool is_swapped = false;
};

/// Each missing colour is the mean of the neighbours that have it.
void demosaic_row(const RawPicture& raw, int y, uint8_t* out) {
  std::array<size_t, 4> tile{};
  for (size_t i = 0; i < tile.size(); ++i) tile[i] = std::string_view("rgb").find(raw.encoding.pattern[i]);
  for (int x = 0; x < raw.shape.width; ++x, out += 3) {
    std::array<int, 3> sum{};
    std::array<int, 3> count{};
    for (int v = std::max(y - 1, 0); v <= std::min(y + 1, raw.shape.height - 1); ++v) {
      for (int u = std::max(x - 1, 0); u <= std::min(x + 1, raw.shape.width - 1); ++u) {
        const size_t colour = tile[v % 2 * 2 + u % 2];
        sum[colour] += raw.row(v)[u];
        ++count[colour];
      }
    }
    for (size_t c = 0; c < 3; ++c) out[c] = static_cast<uint8_t>((sum[c] + count[c] / 2) / std::max(count[c], 1));
    out[tile[y % 2 * 2 + x % 2]] = raw.row(y)[x];
  }
}

/// BT.601 with the limited range, as cv_bridge takes it.
void yuv_row_to_rgb(const RawPicture& raw, int y, uint8_t* out) {
  const std::string_view pattern = raw.encoding.pattern;
  const size_t first_y = pattern.find('y');
  const size_t u_at = pattern.find('u');
  const auto level = [](int scaled) { return static_cast<uint8_t>(std::clamp((scaled + 128) >> 8, 0, 255)); };
  for (int64_t x = 0; x < raw.shape.width; ++x, out += 3) {
    const uint8_t* pair = raw.row(y) + x / 2 * 4;
    const int luma = 298 * (pair[first_y + x % 2 * 2] - 16);
    const int u = pair[u_at] - 128;
    const int v = pair[u_at + 2] - 128;
    out[0] = level(luma + 409 * v);
    out[1] = level(luma - 100 * u - 208 * v);
    out[2] = level(luma + 516 * u);
  }
}

Bytes plain_pixels(const RawPicture& raw) {
  using enum RawEncoding::Order;
  Bytes pixels = allocate_bytes(raw.shape.byte_size());
  const int64_t size = pixel_bytes(raw.shape);
  const bool reverses = raw.is_swapped || raw.encoding.order == Reversed;
  for (int y = 0; y < raw.shape.height; ++y) {
    uint8_t* out = pixels->mutable_data() + y * size * raw.shape.width;
    if (raw.encoding.order == Bayer) {
      demosaic_row(raw, y, out);
    } else if (raw.encoding.order == Yuv) {
      yuv_row_to_rgb(raw, y, out);
    } else if (!reverses && size == raw.encoding.pixel_bytes) {
      std::memcpy(out, raw.row(y), size * raw.shape.width);
    } else {
      const uint8_t* in = raw.row(y);
      for (int x = 0; x < raw.shape.width; ++x, in += raw.encoding.pixel_bytes, out += size) {
        for (int64_t i = 0; i < size; ++i) out[i] = in[reverses ? size - 1 - i : i];
      }
    }
  }
  return pixels;
}

/// Runs of zeros and of differences, as numbers of three bits to a nibble, in words of 32 bits.
Bytes decode_rvl(std::string_view code, const PictureShape& shape) {
  size_t nibbles = 0;
  const auto next = [&] {
    int64_t value = 0;
    for (int shift = 0; shift < 33 && nibbles / 8 * 4 + 4 <= code.size(); shift += 3) {
      const uint32_t nibble = stored_at<uint32_t>(code, nibbles / 8 * 4) >> (28 - nibbles % 8 * 4) & 15;
      ++nibbles;
      value |= int64_t{nibble & 7} << shift;
      if (nibble < 8) return value;
    }
    throw Error(ErrorKind::Corrupt, "the RVL picture is damaged or cut short");
  };
  Bytes pixels = allocate_bytes(shape.byte_size());
  auto* out = pixels->mutable_data_as<uint16_t>();
  const uint16_t* const end = out + int64_t{shape.height} * shape.width;
  uint16_t last = 0;
  while (out < end) {
    const int64_t zeros = next();
    const int64_t others = next();
    if (zeros + others > end - out) throw Error(ErrorKind::Corrupt, "the RVL picture has too many pixels");
    out = std::fill_n(out, zeros, 0);
    for (int64_t i = 0; i < others; ++i) {
      const int64_t folded = next();
      *out++ = last = static_cast<uint16_t>(last + ((folded >> 1) ^ -(folded & 1)));
    }
  }
  return pixels;
}

/// What follows compressedDepth's header: 16-bit codes, as PNG or RVL.
PictureForm form_of_depth_codes(std::string_view format, std::string_view data) {
  if (data.size() < kDepthHeaderBytes + kRvlHeaderBytes) throw Error(ErrorKind::Corrupt, "the picture is cut short");
  if (!mentions(format, "rvl")) {
    const StillHeader header = read_still_header(data.substr(kDepthHeaderBytes));
    if (header.shape.channels == 1 && header.shape.dtype == DType::UInt16) return {header.coding, header.shape, "mm"};
    throw Error(ErrorKind::Unsupported, "its depth is stored as {}", describe(header.shape));
  }
  const auto width = stored_at<uint32_t>(data, kDepthHeaderBytes);
  const auto height = stored_at<uint32_t>(data, kDepthHeaderBytes + 4);
  check_picture_size(height, width);
  return {Coding::Raw, {static_cast<int>(height), static_cast<int>(width), 1, DType::UInt16}, "mm"};
}

Bytes depth_frame(std::string_view format, const Bytes& data) {
  const std::string_view stored = view_of(data);
  const PictureForm form = form_of_depth_codes(format, stored);
  Bytes codes = slice_of(data, stored.substr(kDepthHeaderBytes));
  if (form.coding == Coding::Raw) codes = decode_rvl(view_of(codes).substr(kRvlHeaderBytes), form.shape);
  if (!mentions(format, "32FC1")) return codes;
  codes = FrameReader().read(Clip::of_stills(form.coding, form.shape, {codes}), 0);
  Bytes metres = allocate_bytes(codes->size() * 2);
  const auto scale = stored_at<float>(stored, 4);
  const auto offset = stored_at<float>(stored, 8);
  for (int64_t i = 0; i < codes->size() / 2; ++i) {
    const float code = codes->data_as<uint16_t>()[i];
    metres->mutable_data_as<float>()[i] = code > 0 ? scale / (code - offset) : std::numeric_limits<float>::quiet_NaN();
  }
  return metres;
}

std::string_view format_text(const Value& message) {
  return message.field(message.type().find("format") >= 0 ? "format" : "encoding").bytes();
}

}  // namespace

bool holds_picture(const Type& type) {
  const auto has = [&](std::string_view field) { return type.find(field) >= 0; };
  if (!has("data")) return false;
  const Type& data = *type.fields[type.find("data")].type;
  if (!data.is_numbers() || byte_width(data.element->dtype) != 1) return false;
  return has("format") || (has("encoding") && has("height") && has("width") && (has("step") || has("pts")));
}

PictureForm form_of_picture(const Value& message) {
  if (is_raw_picture(message.type())) {
    const RawPicture raw(message);
    return {Coding::Raw, raw.shape, std::string(raw.encoding.depth_unit)};
  }
  const std::string_view format = format_text(message);
  const std::string_view data = message.field("data").bytes();
  if (data.empty()) throw Error(ErrorKind::Corrupt, "the picture is empty");
  if (mentions(format, "compressedDepth")) {
    PictureForm codes = form_of_depth_codes(format, data);
    if (!mentions(format, "32FC1")) return codes;
    return {Coding::Raw, {codes.shape.height, codes.shape.width, 1, DType::Float32}, "m"};
  }
  using std::string_view_literals::operator""sv;
  const bool has_start_code = data.starts_with("\0\0\1"sv) || data.starts_with("\0\0\0\1"sv);
  if (has_start_code && (mentions(format, "265") || mentions(format, "hevc"))) return {Coding::Hevc};
  if (has_start_code && mentions(format, "264")) return {Coding::H264};
  if (mentions(format, "av1")) return {Coding::Av1};
  if (mentions(format, "vp9")) return {Coding::Vp9};
  if (has_start_code || mentions(format, "vp8")) {
    throw Error(ErrorKind::Unsupported, "video of the format '{}' is not read", shortened(format, 40));
  }
  const StillHeader header = read_still_header(data);
  if (format.starts_with("bayer") && header.shape.channels == 1) {
    throw Error(ErrorKind::Unsupported, "compressed Bayer mosaics are not read");
  }
  return {header.coding, header.shape, format.starts_with("16UC1") && header.shape.dtype == DType::UInt16 ? "mm" : ""};
}

Bytes frame_of_picture(const Value& message, const Bytes& payload) {
  if (is_raw_picture(message.type())) return plain_pixels(RawPicture(message));
  const Value data = message.field("data");
  const Bytes stored =
      data.offset_in(view_of(payload)) ? slice_of(payload, data.bytes()) : bytes_of(std::string(data.bytes()));
  const std::string_view format = format_text(message);
  return mentions(format, "compressedDepth") ? depth_frame(format, stored) : stored;
}

}  // namespace robospool::logs
