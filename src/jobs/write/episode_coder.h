#pragma once

#include <cstdint>
#include <vector>

#include "jobs/write/camera_plan.h"
#include "model/dataset.h"

namespace robospool {

/// Makes each camera of an episode ready for a writer to copy. Safe to use from many threads.
class EpisodeCoder {
 public:
  struct Outcome {
    bool is_recoded = false;
    /// Of a copy, its padding on both sides.
    int64_t lead_in_frames = 0;
  };

  EpisodeCoder(const Dataset& dataset, std::vector<CameraPlan> cameras, bool wants_pixel_statistics);

  size_t camera_count() const { return cameras_.size(); }

  /// Touches only that camera's column.
  Outcome prepare(Episode& episode, int64_t number, size_t camera) const;

 private:
  int64_t frames_to_sample(const Column& column, int64_t number) const;

  const Dataset& dataset_;
  const std::vector<CameraPlan> cameras_;
  const bool wants_pixel_statistics_;
};

}  // namespace robospool
