#include "media/whole_file.h"

#include <cmath>

#include "base/clone_file.h"
#include "media/ffmpeg.h"
#include "media/mp4_table.h"
#include "media/packet_source.h"

namespace robospool {
namespace {

/// A smaller file is copied in less time than it takes to read its table again.
constexpr int64_t kSmallestClonedBytes = int64_t{1} << 20;
/// A fifth of what lerobot allows.
constexpr double kClonedTimeTolerance = 2e-5;

}  // namespace

bool may_be_cloned(const Video& video) {
  const std::string& name = video.file_name();
  return name.starts_with('/') && name.ends_with(".mp4") && !video.has_sound() && !video.packets().empty() &&
         video.packets().back().offset + video.packets().back().size >= kSmallestClonedBytes;
}

std::shared_ptr<const Video> marked_as_kept_whole(const Video& video, double fps) try {
  if (video.frame_count() != std::ssize(video.packets())) return nullptr;
  for (int64_t frame = 0; frame < video.frame_count(); ++frame) {
    if (std::abs(video.time_of(frame) - static_cast<double>(frame) / fps) > kClonedTimeTolerance) return nullptr;
  }
  const File file(Path::parse(video.file_name()));
  if (read_mp4_table(file).packets.size() != video.packets().size()) return nullptr;
  auto parameters = std::make_shared<CodecParameters>(video.parameters());
  parameters->is_kept_whole = true;
  return std::make_shared<const Video>(std::move(parameters), video.packets(),
                                       std::make_shared<const PacketSource>(file));
} catch (const Error& error) {
  if (!is_damage(error)) throw;
  return nullptr;  // The video was salvaged from a file that is cut short.
}

bool is_kept_whole(const Video& video) { return video.parameters().is_kept_whole; }

int64_t packet_bytes_of(const Video& video) {
  int64_t bytes = 0;
  for (const Video::Packet& packet : video.packets()) bytes += packet.size;
  return bytes;
}

void clone_video(const Video& video, const LocalPath& to) { clone_file(File(Path::parse(video.file_name())), to); }

}  // namespace robospool
