#include "jobs/check/picture_check.h"

#include <array>
#include <cstring>

#include "media/video.h"
#include "model/channel_order.h"

namespace robospool {
namespace {

struct SwappedCamera {
  std::string_view dataset;
  std::string_view camera;
};

/// The Open X-Embodiment cameras that were published as BGR.
constexpr auto kSwappedCameras = std::to_array<SwappedCamera>({
    {"berkeley_autolab_ur5", "observation.images.hand_image"},
    {"berkeley_fanuc_manipulation", "observation.images.image"},
    {"berkeley_fanuc_manipulation", "observation.images.wrist_image"},
    {"stanford_hydra_dataset_converted_externally_to_rlds", "observation.images.image"},
    {"stanford_hydra_dataset_converted_externally_to_rlds", "observation.images.wrist_image"},
    {"utaustin_mutex", "observation.images.image"},
    {"utaustin_mutex", "observation.images.wrist_image"},
});

}  // namespace

std::string packet_sizes_of(const Clip& video) {
  const std::vector<Video::Packet>& packets = video.video()->packets();
  std::string sizes(video.size() * sizeof(int32_t), '\0');
  for (int64_t i = 0; i < video.size(); ++i) {
    const int32_t size = packets[video.video()->packet_of(video.source_frame(i))].size;
    std::memcpy(&sizes[i * sizeof size], &size, sizeof size);
  }
  return sizes;
}

void check_channel_order(const DatasetInfo& info, Findings& findings) {
  for (const auto& [dataset, camera] : kSwappedCameras) {
    const auto position = dataset == info.name ? info.schema.find(camera) : std::nullopt;
    if (!position || info.schema.features[*position].declaration(kChannelsSwapped) != nullptr) continue;
    findings.warn("channel-order-swapped", {.feature = std::string(camera)},
                  "{} was published with red and blue exchanged here; `robospool view` shows whether this copy is",
                  dataset);
  }
}

}  // namespace robospool
