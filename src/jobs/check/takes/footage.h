#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "media/clip.h"

/// What the checks need to know of one camera's pictures in one episode.
namespace robospool::takes {

inline constexpr int kThumbnailSide = 32;

/// Between two thumbnails, in levels of 255.
struct Change {
  int most = 0;
  double mean = 0;
  /// How much brighter the second is.
  double shift = 0;
};

Change change_between(std::span<const uint8_t> before, std::span<const uint8_t> after);

/// What a colour camera shows over an episode, in 8 by 8 cells.
struct Look {
  static constexpr int kCells = 64;

  /// The mean red, green and blue of each.
  std::array<uint8_t, 3 * kCells> colours;
  /// How much the brightness of its pixels varies in time.
  std::array<uint8_t, kCells> unrest;
  /// The share of the picture in which something happens.
  float moving_share;
};

struct Footage {
  struct Packet {
    int32_t size;
    bool is_key;
  };
  struct Picture {
    /// From the one before.
    Change change;
    /// The widest range of any channel, and the mean of all.
    int contrast = 0;
    double brightness = 0;
  };

  /// For each step of a video.
  std::vector<Packet> packets;
  /// The most bytes that a packet takes to say that nothing has changed.
  int64_t empty_packet = 0;
  /// For each step, if they were decoded.
  std::vector<Picture> pictures;
  /// The bytes are levels of light, so that near ones look alike. Those of depth and of labels are not.
  bool has_levels = false;
  std::optional<Look> look;

  bool is_key(int64_t step) const { return !packets.empty() && packets[step].is_key; }
};

/// Throws for a picture that cannot be decoded.
Footage footage_of(const Clip& clip, bool has_levels, bool decodes);

}  // namespace robospool::takes
