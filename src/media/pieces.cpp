#include "media/pieces.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/limits.h"
#include "media/ffmpeg.h"
#include "media/key_packet.h"
#include "media/packet_source.h"
#include "media/spool.h"

namespace robospool {
namespace {

/// Enough that opening an encoder costs about a hundredth of its work. A piece has up to twice as many.
constexpr int64_t kPieceFrames = 256;
/// A piece of a video is decoded from the key frame before it. This many groups keep that a small share of its work.
constexpr int64_t kSourceGroupsInPiece = 4;

/// The most packets from one key frame to the next, among those that the clip needs.
int64_t longest_source_group(const Clip& clip) {
  const Video& video = *clip.video();
  const int64_t start = video.packet_of(clip.source_frame(0));
  const int64_t end = video.packet_of(clip.source_frame(clip.size() - 1));
  int64_t last_key = std::max(start, end);
  while (last_key > 0 && !video.packets()[last_key].is_key) --last_key;
  // Where key frames refresh the picture only gradually, decoding starts at the very first.
  if (key_kind(video, view_of(video.read_packet(last_key))) == KeyKind::Gradual) return std::max(start, end) + 1;
  int64_t longest = 0;
  int64_t length = 0;
  for (int64_t i = std::max(start, end); i >= 0 && (i >= std::min(start, end) || length > 0); --i) {
    longest = std::max(longest, ++length);
    if (video.packets()[i].is_key) length = 0;
  }
  return longest;
}

/// Pieces of about one length, each of whole groups of pictures.
std::vector<ClipPiece> cut_into_pieces(const Clip& clip, const EncoderSettings& settings) {
  const int64_t group = is_video(settings.coding) ? std::max(settings.gop, 1) : 1;
  int64_t shortest = std::max(kPieceFrames, group);
  if (clip.video() && clip.size() >= 2 * shortest) {
    shortest = std::max(shortest, kSourceGroupsInPiece * longest_source_group(clip));
  }
  const int64_t count = std::max<int64_t>(clip.size() / shortest, 1);
  const int64_t groups = clip.size() / group;
  std::vector<ClipPiece> pieces;
  for (int64_t i = 1, first = 0; i <= count; ++i) {
    const int64_t end = i == count ? clip.size() : groups * i / count * group;
    pieces.push_back({first, end - first});
    first = end;
  }
  return pieces;
}

}  // namespace

PiecewiseRecoder::PiecewiseRecoder(Clip clip, EncoderSettings settings, bool counts_pixels, LocalPath scratch)
    : clip_(std::move(clip)),
      settings_(std::move(settings)),
      counts_pixels_(counts_pixels),
      pieces_(cut_into_pieces(clip_, settings_)),
      spool_(std::make_shared<Spool>(std::move(scratch))),
      packets_(pieces_.size() > 1 ? clip_.size() : 0) {}

std::optional<Clip> PiecewiseRecoder::code(size_t piece) {
  PixelHistogram seen;
  Clip coded = recode_piece(clip_, pieces_[piece], settings_, counts_pixels_ ? &seen : nullptr);
  if (pieces_.size() == 1) {
    pixels_ = std::move(seen);
    return coded;
  }
  if (coded.video()) {
    keep_packets(pieces_[piece], *coded.video());
  } else {
    keep_stills(pieces_[piece], coded);
  }
  const std::scoped_lock lock(mutex_);
  pixels_.merge(seen);
  if (++pieces_done_ < pieces_.size()) return std::nullopt;
  return join(coded).found_at(clip_.place());
}

void PiecewiseRecoder::keep_packets(const ClipPiece& piece, const Video& video) {
  for (int64_t i = 0; i < piece.count; ++i) {
    Video::Packet& packet = packets_[piece.first + i] = video.packets()[i];
    packet.pts += piece.first;  // An encoder's tick is one frame.
    packet.dts += piece.first;
  }
  const Video::Packet& last = video.packets().back();
  const Bytes content = allocate_bytes(last.offset + last.size);
  video.read_into(0, content->size(), content->mutable_data());
  const int64_t start = spool_->append(view_of(content));
  for (int64_t i = 0; i < piece.count; ++i) packets_[piece.first + i].offset += start;

  const std::scoped_lock lock(mutex_);
  if (!parameters_) parameters_ = std::make_shared<const CodecParameters>(video.parameters());
  if (parameters_->matches(video.parameters())) return;
  throw Error(ErrorKind::Unsupported, "this {} encoder gives the pieces of one video different headers",
              to_string(settings_.coding))
      .advise("Choose another --codec or --preset.");
}

void PiecewiseRecoder::keep_stills(const ClipPiece& piece, const Clip& coded) {
  for (int64_t i = 0; i < piece.count; ++i) {
    const Bytes still = coded.still(i);
    const int64_t size = limits::check(still->size(), std::numeric_limits<int32_t>::max(), "a picture's size");
    packets_[piece.first + i] = {.offset = spool_->append(view_of(still)), .size = static_cast<int32_t>(size)};
  }
}

Clip PiecewiseRecoder::join(const Clip& any_piece) {
  const auto source = std::make_shared<const PacketSource>(spool_);
  if (!any_piece.video()) {
    return Clip::of_stills(any_piece.coding(), any_piece.stored_shape(), clip_.size(),
                           [source, stills = std::move(packets_)](int64_t frame) {
                             return source->read(stills[frame].offset, stills[frame].size);
                           });
  }
  std::vector<int64_t> frames(clip_.size());
  std::iota(frames.begin(), frames.end(), 0);
  auto video = std::make_shared<const Video>(parameters_, std::move(packets_), source, any_piece.video()->sound());
  return Clip::of_video(std::move(video), any_piece.stored_shape(), std::move(frames), any_piece.depth_scale());
}

}  // namespace robospool
