#include "viewer/camera_feed.h"

#include <algorithm>
#include <numeric>

#include "media/key_packet.h"
#include "media/pixels.h"
#include "media/still.h"
#include "media/stream_description.h"

namespace robospool::viewer {
namespace {

/// A seek fetches and decodes from the key frame before. Past this many packets, it is quicker done here.
constexpr int64_t kLongestGroup = 1000;
/// Pictures stored without loss are sent without loss, up to this size.
constexpr int64_t kLosslessPixels = 256 * 256;

/// Whether a browser shows this file as we decode it. It would obey an Exif orientation, which datasets' readers do
/// not.
bool shows_as_stored(std::string_view file, const PictureShape& declared) {
  const auto [coding, own] = read_still_header(file);
  const auto fits = [](int stated, int actual) { return stated < 0 || stated == actual; };
  return coding != Coding::Tiff && fits(declared.height, own.height) && fits(declared.width, own.width) &&
         (own.channels == 1 || own.channels == 3) && fits(declared.channels, own.channels) &&
         file.substr(0, 64).find("Exif") == std::string_view::npos;
}

/// The packets that a clip's frames need: from the key packet before the first to the last.
std::pair<int64_t, int64_t> packet_span(const Clip& clip) {
  const Video& video = *clip.video();
  int64_t first = std::ssize(video.packets());
  int64_t end = 0;
  for (int64_t step = 0; step < clip.size(); ++step) {
    const int64_t packet = video.packet_of(clip.source_frame(step));
    first = std::min(first, packet);
    end = std::max(end, packet + 1);
  }
  while (first > 0 && !video.packets()[first].is_key) --first;
  return {first, end};
}

}  // namespace

bool CameraFeed::has_showable_stills() const {
  return (clip_.coding() == Coding::Jpeg || clip_.coding() == Coding::Png) && painter_.is_plain() && !clip_.is_edited();
}

Json CameraFeed::describe() {
  Json result = {{"coding", to_string(clip_.coding())}, {"is_stored", has_showable_stills()}};
  if (clip_.size() == 0) return result;
  try {
    if (painter_.uses_colour_map()) {
      const std::lock_guard lock(mutex_);
      result["range"] = {painter_.range().low, painter_.range().high};
    }
    if (clip_.video() && painter_.is_plain() && !clip_.is_edited()) result["track"] = describe_track();
  } catch (const Error& error) {
    // Then each step is painted here, and those that are damaged say so.
    if (error.kind() == ErrorKind::Interrupted) throw;
  }
  return result;
}

/// Packets are counted from the first that is needed. "ranks" are their places in display order, which the page gives
/// its decoder as timestamps; that way B-frames, edit lists and uneven times need no thought there.
Json CameraFeed::describe_track() const {
  const Video& video = *clip_.video();
  const PictureShape& declared = clip_.stored_shape();
  if (declared.is_fixed() && (declared.height != video.height() || declared.width != video.width())) return {};
  const auto [first, end] = packet_span(clip_);
  const std::span packets = std::span(video.packets()).subspan(first, end - first);

  std::vector<int64_t> keys = {0};
  for (int64_t i = 1; i < std::ssize(packets); ++i) {
    if (packets[i].is_key) keys.push_back(i);
    if (i - keys.back() > kLongestGroup) return {};
  }
  const auto stream = describe_stream(clip_.video(), std::max<int64_t>(packets.front().frame, 0));
  if (!stream) return {};

  std::vector<int64_t> shown(packets.size());
  std::iota(shown.begin(), shown.end(), 0);
  std::ranges::stable_sort(shown, {}, [&](int64_t i) { return packets[i].pts; });
  std::vector<int64_t> ranks(packets.size());
  for (int64_t rank = 0; rank < std::ssize(shown); ++rank) ranks[shown[rank]] = rank;
  std::vector<int64_t> steps(clip_.size());
  for (int64_t step = 0; step < clip_.size(); ++step) steps[step] = video.packet_of(clip_.source_frame(step)) - first;

  return {{"codec", stream->codec},
          {"configuration", std::vector<uint8_t>(stream->configuration.begin(), stream->configuration.end())},
          {"is_bt709", stream->is_bt709},
          {"is_full_range", stream->is_full_range},
          {"height", video.height()},
          {"width", video.width()},
          {"keys", keys},
          {"ranks", ranks},
          {"packet_of_step", steps}};
}

Bytes CameraFeed::still(int64_t step, bool recodes) {
  if (!recodes && has_showable_stills()) {
    Bytes stored = clip_.still(step);
    if (within_frame(clip_, step, [&] { return shows_as_stored(view_of(stored), clip_.shape()); })) return stored;
  }
  std::unique_lock lock(mutex_);
  const Raster picture = painter_.paint(step);
  lock.unlock();
  const bool is_small = int64_t{picture.height()} * picture.width() <= kLosslessPixels;
  return picture.encode(is_small && !is_lossy(clip_.coding()) ? Coding::Png : Coding::Jpeg);
}

Bundle CameraFeed::stills(int64_t first, int64_t count, bool recodes) {
  Bundle bundle;
  for (int64_t step = first; step < std::min(first + count, clip_.size()); ++step) {
    try {
      bundle.add(Bundle::Kind::Data, view_of(still(step, recodes)));
    } catch (const Error& error) {
      bundle.add(Bundle::Kind::Fault, fault_text(error));
    }
  }
  return bundle;
}

Bundle CameraFeed::packets(int64_t first, int64_t count) const {
  if (!clip_.video()) throw Error(ErrorKind::Usage, "this camera is not video");
  const Video& video = *clip_.video();
  const auto [start, end] = packet_span(clip_);
  Bundle bundle;
  for (int64_t i = start + first; i < std::min(start + first + count, end); ++i) {
    const Bytes packet = video.read_packet(i);
    const bool is_start = video.packets()[i].is_key && key_kind(video, view_of(packet)) == KeyKind::Closed;
    bundle.add(is_start ? Bundle::Kind::Start : Bundle::Kind::Data, view_of(packet));
  }
  return bundle;
}

}  // namespace robospool::viewer
