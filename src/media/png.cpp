#include <cstring>

#include <png.h>

#include "media/pixels.h"
#include "media/still_codecs.h"

// libpng's error handler must not return. Ours throw: libpng holds nothing but what its destroy functions free.
namespace robospool {
namespace {

constexpr size_t kChunkBytes = 64 << 20;
constexpr int kColourTypeByChannels[] = {0, PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                         PNG_COLOR_TYPE_RGB_ALPHA};

[[noreturn]] void fail_reading(png_struct* /*png*/, const char* why) { throw damaged_still(Coding::Png, why); }

[[noreturn]] void fail_writing(png_struct* /*png*/, const char* why) {
  throw Error(ErrorKind::Unsupported, "the picture cannot be encoded as PNG: {}", why);
}

void ignore_warning(png_struct* /*png*/, const char* /*why*/) {}

class PngReader {
 public:
  explicit PngReader(std::string_view file) : rest_(file) {}
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngReader(const PngReader&) = delete;

  PictureShape read_header() {
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, &rest_, take);
    png_set_chunk_malloc_max(png_, kChunkBytes);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Ours are lower, and say more.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(png_, info_);
    const uint32_t height = png_get_image_height(png_, info_);
    const uint32_t width = png_get_image_width(png_, info_);
    check_picture_size(height, width);
    const int bits = png_get_bit_depth(png_, info_);
    if (png_get_color_type(png_, info_) == PNG_COLOR_TYPE_PALETTE) {
      png_set_palette_to_rgb(png_);
    } else if (bits < 8) {
      png_set_expand_gray_1_2_4_to_8(png_);
    }
    png_set_swap(png_);
    passes_ = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    return {static_cast<int>(height), static_cast<int>(width), png_get_channels(png_, info_),
            bits == 16 ? DType::UInt16 : DType::UInt8};
  }

  void read_pixels(const Canvas& canvas) {
    for (int pass = 0; pass < passes_; ++pass) {
      for (int y = 0; y < canvas.height; ++y) png_read_row(png_, row_of(canvas, y), nullptr);
    }
  }

 private:
  static void take(png_struct* png, png_byte* out, size_t count) {
    auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
    if (count > rest.size()) png_error(png, "it is cut short");
    std::memcpy(out, rest.data(), count);
    rest.remove_prefix(count);
  }

  std::string_view rest_;
  png_struct* png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, fail_reading, ignore_warning);
  png_info* info_ = png_create_info_struct(png_);
  int passes_ = 1;
};

struct PngWriter {
  ~PngWriter() { png_destroy_write_struct(&png, &info); }

  png_struct* png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, fail_writing, ignore_warning);
  png_info* info = png_create_info_struct(png);
};

void append_to_string(png_struct* png, png_byte* bytes, size_t count) {
  static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<const char*>(bytes), count);
}

}  // namespace

PictureShape png_shape(std::string_view file) { return PngReader(file).read_header(); }

void decode_png(std::string_view file, void* pixels) {
  PngReader reader(file);
  reader.read_pixels(packed_canvas(pixels, reader.read_header()));
}

Bytes encode_png(const void* pixels, const PictureShape& shape) {
  std::string file;
  const PngWriter writer;
  if (writer.info == nullptr) throw std::bad_alloc();
  png_set_write_fn(writer.png, &file, append_to_string, [](png_struct*) {});
  png_set_IHDR(writer.png, writer.info, shape.width, shape.height, shape.dtype == DType::UInt16 ? 16 : 8,
               kColourTypeByChannels[shape.dtype == DType::Float32 ? 4 : shape.channels], PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_set_compression_level(writer.png, 1);
  png_set_filter(writer.png, PNG_FILTER_TYPE_DEFAULT, PNG_FILTER_SUB);
  png_write_info(writer.png, writer.info);
  png_set_swap(writer.png);
  const Canvas canvas = packed_canvas(pixels, shape);
  for (int y = 0; y < shape.height; ++y) png_write_row(writer.png, row_of(canvas, y));
  png_write_end(writer.png, nullptr);
  file.shrink_to_fit();
  return bytes_of(std::move(file));
}

}  // namespace robospool
