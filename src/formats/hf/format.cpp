#include "formats/hf/format.h"

#include "formats/hf/check/examine.h"
#include "formats/hf/layout.h"
#include "formats/hf/reader.h"
#include "formats/hf/write/writer.h"

namespace robospool::hf {
namespace {

SupportedCodings supported_codings(const Feature& camera) {
  // Floats packed into a PNG are kept on request, but `datasets` would show them as colours.
  if (camera.dtype == DType::Float32) return {{Coding::Tiff, Coding::Png}, {Coding::Tiff}, Coding::Tiff};
  SupportedCodings supported{{Coding::Png, Coding::Tiff}, {Coding::Png}, Coding::Png};
  if (camera.dtype == DType::UInt8) {
    supported.possible.push_back(Coding::Jpeg);
    supported.usual.push_back(Coding::Jpeg);
  }
  // Any other array would not be taken for a camera when it is read.
  if (is_fixed(camera.shape) && looks_like_picture(camera.dtype, camera.shape))
    supported.possible.push_back(Coding::Raw);
  if (camera.is_colour_camera() && is_video(camera.camera->coding.value_or(Coding::Raw)))
    supported.fallback = Coding::Jpeg;
  return supported;
}

}  // namespace

Format format() {
  const auto target = [](std::string_view name, decltype(Target::make_writer) make_writer) {
    return Target{.name = std::string(name),
                  .format = kFormat,
                  .supported_codings = supported_codings,
                  .make_writer = make_writer};
  };
  return {.name = kFormat,
          .recognise = recognise,
          .describe = describe,
          .open = open,
          .targets = {target(kDiskTarget, make_disk_writer), target(kHubTarget, make_hub_writer)},
          .examine = examine,
          .files = accounted_files,
          .options = {{FormatOption::Use::Reading, kEpisodeColumn, "NAME",
                       "The column that tells a flat table's episodes apart"}}};
}

}  // namespace robospool::hf
