#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"
#include "media/coding.h"
#include "media/transform.h"

namespace robospool {

class Video;

/// One camera's pictures for one episode, still compressed: a handle to stills, mapped pixels or video packets, the
/// frames chosen from them, and transforms to apply on decoding. Nothing here decodes. Immutable, and safe to share.
class Clip {
 public:
  /// Returns the stored bytes of a frame. It is called from any thread, for as long as a Clip refers to it.
  using FrameBytes = std::function<Bytes(int64_t frame)>;

  Clip() = default;

  /// Each frame is a picture file or, under Coding::Raw, bare pixels. `coding` is what the camera mostly has: decoding
  /// goes by each file's own signature, and converts to the channels and depth in `shape`. A Float32 shape over a PNG
  /// means that the four bytes of each RGBA pixel are one little-endian float, as in RLDS.
  static Clip of_stills(Coding coding, const PictureShape& shape, int64_t count, FrameBytes bytes);
  static Clip of_stills(Coding coding, const PictureShape& shape, std::vector<Bytes> frames);
  /// `frames` are positions in the video's display order. With a depth scale, `shape` has one channel.
  static Clip of_video(std::shared_ptr<const Video> video, const PictureShape& shape, std::vector<int64_t> frames,
                       std::optional<DepthScale> depth = {});

  int64_t size() const { return size_; }
  Coding coding() const { return coding_; }
  /// Of the decoded pictures, after any transform.
  PictureShape shape() const;
  const PictureShape& stored_shape() const { return stored_shape_; }

  /// The frames at these positions, which may repeat.
  Clip take(std::span<const int64_t> positions) const;
  /// Frames first..first+count-1.
  Clip slice(int64_t first, int64_t count) const;
  /// With one more transform, after those that it has. Transforms that change nothing, or undo each other, are left
  /// out, so that the bytes can still be copied.
  Clip transformed(const Transform& transform) const;
  Clip resized(int height, int width) const { return transformed(Resize{{height, width}}); }
  Clip without_sound() const;
  /// The same pictures from another video, which holds them at `frames`.
  Clip moved_to(std::shared_ptr<const Video> video, std::vector<int64_t> frames) const;
  /// The same bytes under another declaration.
  Clip declared_as(const PictureShape& shape) const;
  /// Says where the bytes came from, for errors on decoding them.
  Clip found_at(Place place) const;

  /// Whether decoding gives other pixels than the stored ones, so that the bytes cannot be copied.
  bool is_edited() const { return swaps_channels_ || !transforms().empty(); }
  /// In order, but for SwapChannels, whose place among them makes no difference.
  std::span<const Transform> transforms() const { return transforms_; }
  bool swaps_channels() const { return swaps_channels_; }
  /// Whether its video has sound that has not been dropped.
  bool has_sound() const;
  const Place& place() const { return place_; }

  /// The position of frame `i` in the underlying stills or video.
  int64_t source_frame(int64_t i) const { return frames_ ? (*frames_)[first_ + i] : first_ + i; }
  /// The stored bytes of frame `i`. Not for video.
  Bytes still(int64_t i) const;
  /// Null unless the coding is video.
  const std::shared_ptr<const Video>& video() const { return video_; }
  const std::optional<DepthScale>& depth_scale() const { return depth_scale_; }

 private:
  void select(std::vector<int64_t> frames);

  Coding coding_ = Coding::Raw;
  PictureShape stored_shape_;
  std::shared_ptr<const FrameBytes> stills_;
  std::shared_ptr<const Video> video_;
  std::optional<DepthScale> depth_scale_;
  std::shared_ptr<const std::vector<int64_t>> frames_;  // Null for consecutive frames.
  int64_t first_ = 0;
  int64_t size_ = 0;
  std::vector<Transform> transforms_;
  bool swaps_channels_ = false;
  bool is_muted_ = false;
  Place place_;
};

/// The same pictures, with the video packets that they need read into memory in one go. Stills are left as they are,
/// and sound is left out.
Clip with_packets_held(const Clip& clip);

}  // namespace robospool
