#include "formats/zarr/jpeg_xl.h"

#include <map>
#include <memory>

#include <jxl/decode.h>

#include "base/error.h"
#include "base/interrupt.h"

namespace robospool::zarr {
namespace {

Error damaged_picture(std::string_view why) {
  return {ErrorKind::Corrupt, "a chunk is damaged: its JPEG XL picture {}", why};
}

JxlPixelFormat format_for(const JxlBasicInfo& info, DType dtype, Shape shape) {
  static const std::map<DType, JxlDataType> kTypes = {{DType::UInt8, JXL_TYPE_UINT8},
                                                      {DType::UInt16, JXL_TYPE_UINT16},
                                                      {DType::Float16, JXL_TYPE_FLOAT16},
                                                      {DType::Float32, JXL_TYPE_FLOAT}};
  const uint32_t alphas = info.alpha_bits > 0 ? 1 : 0;
  // libjxl would stretch narrower samples over the whole range of the type.
  if (!kTypes.contains(dtype) || info.bits_per_sample != 8 * byte_width(dtype) || info.num_extra_channels > alphas) {
    throw Error(ErrorKind::Unsupported, "its JPEG XL pictures have extra planes, or samples that are not {}",
                to_string(dtype))
        .advise("Leave it out with --drop.");
  }
  const uint32_t channels = info.num_color_channels + alphas;
  Shape own = {info.ysize, info.xsize, channels};
  std::erase(own, 1);
  std::erase(shape, 1);
  if (shape.size() == own.size() + 1) shape.erase(shape.begin());
  if (shape != own)
    throw damaged_picture(fmt::format("is {}x{}x{}, unlike the array", info.ysize, info.xsize, channels));
  return {channels, kTypes.at(dtype), JXL_NATIVE_ENDIAN, 0};
}

}  // namespace

Bytes decode_jpeg_xl(const Bytes& coded, DType dtype, const Shape& shape) {
  const std::unique_ptr<JxlDecoder, void (*)(JxlDecoder*)> owner(JxlDecoderCreate(nullptr), JxlDecoderDestroy);
  JxlDecoder* decoder = owner.get();
  if (decoder == nullptr) throw std::bad_alloc();
  JxlDecoderSubscribeEvents(decoder, JXL_DEC_BASIC_INFO | JXL_DEC_FULL_IMAGE);
  JxlDecoderSetInput(decoder, coded->data(), coded->size());
  Bytes out = allocate_bytes(value_count(shape) * byte_width(dtype));
  JxlPixelFormat format{};
  int64_t frame_size = 0;
  int64_t filled = 0;
  for (;;) {
    check_interrupt();
    const JxlDecoderStatus status = JxlDecoderProcessInput(decoder);
    if (status == JXL_DEC_BASIC_INFO) {
      JxlBasicInfo info;
      JxlDecoderGetBasicInfo(decoder, &info);
      format = format_for(info, dtype, shape);
      frame_size = int64_t{info.xsize} * info.ysize * format.num_channels * byte_width(dtype);
    } else if (status == JXL_DEC_NEED_IMAGE_OUT_BUFFER) {
      if (frame_size > out->size() - filled ||
          JxlDecoderSetImageOutBuffer(decoder, &format, out->mutable_data() + filled, frame_size) != JXL_DEC_SUCCESS) {
        throw damaged_picture("has more frames than the chunk has rows");
      }
    } else if (status == JXL_DEC_FULL_IMAGE) {
      filled += frame_size;
    } else if (status == JXL_DEC_SUCCESS) {
      if (filled != out->size()) throw damaged_picture("has fewer frames than the chunk has rows");
      return out;
    } else {
      throw damaged_picture(status == JXL_DEC_NEED_MORE_INPUT ? "is cut short" : "cannot be decoded");
    }
  }
}

}  // namespace robospool::zarr
