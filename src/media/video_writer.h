#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/output.h"
#include "media/clip.h"

namespace robospool {

/// The frames that are not a clip's own, but must be copied with it for its own to decode.
struct Padding {
  /// The lead-in, from the key frame before the clip.
  int64_t before = 0;
  /// Later frames that its last B-frames refer to.
  int64_t after = 0;

  bool operator==(const Padding&) const = default;
};

/// Empty unless the clip is consecutive frames of a video, unedited, and within reach of a key frame to start from.
std::optional<Padding> padding_of(const Clip& clip);

/// Whether a clip's packets can be copied with no padding.
inline bool is_cleanly_cut(const Clip& clip) { return padding_of(clip) == Padding(); }

/// Writes clips back to back into an MP4 file by copying their packets, each with its padding, sound and rotation.
/// Frame n is shown at exactly n / fps, and the index comes first in the file. The same clips give the same bytes.
class VideoWriter {
 public:
  /// `first` must have a padding_of(), and frames. It is appended, and settles the file's codec parameters.
  VideoWriter(const LocalPath& path, double fps, const Clip& first);
  /// Without close(), leaves an unreadable file.
  ~VideoWriter();

  /// Whether a clip can follow in this file. Sound cannot be spliced between its packets, so a clip with sound follows
  /// only the one that it followed in its source.
  bool accepts(const Clip& clip) const;
  void append(const Clip& clip);
  void close();

  /// The position in the file of the last clip's first frame, after its lead-in.
  int64_t last_clip_start() const;
  /// With all padding.
  int64_t frame_count() const;
  int64_t byte_count() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace robospool
