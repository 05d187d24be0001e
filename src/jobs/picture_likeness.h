#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "media/clip.h"

namespace robospool {

/// The error in a block of 8 by 8 pixels. A missing object hardly moves a whole picture's PSNR, but shows here.
struct BlockError {
  /// As a share of the most that coding with loss is taken to cause, so that over 1 means other content.
  double share = 0;
  int top = 0;
  int left = 0;
};

/// How close two cameras' pictures are, in decibels of peak signal over noise in RGB.
struct CameraLikeness {
  std::string name;
  double squared_error = 0;
  int64_t values = 0;
  /// Minus infinity where pictures differ in size, or are not 8-bit and differ at all.
  double worst_psnr = std::numeric_limits<double>::infinity();
  int64_t worst_step = 0;
  BlockError worst_block;
  int64_t worst_block_step = 0;
  /// The first step whose pictures differ although both are stored without loss.
  std::optional<int64_t> lossless_change;

  bool is_identical() const { return worst_psnr == std::numeric_limits<double>::infinity(); }
  /// Over all pictures.
  double psnr() const;
  void merge(const CameraLikeness& other);
};

/// Of two clips of one length. Pictures whose stored bytes are the same are not decoded.
CameraLikeness compare_clips(const Clip& left, const Clip& right);

}  // namespace robospool
