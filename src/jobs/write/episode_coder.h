#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "jobs/write/camera_plan.h"
#include "jobs/write/kept_files.h"
#include "media/pieces.h"
#include "model/dataset.h"

namespace robospool {

/// Makes each camera of an episode ready for a writer to copy. Safe to use from many threads.
class EpisodeCoder {
 public:
  /// What is to be done to one camera of one episode.
  struct CameraWork {
    Column* column = nullptr;
    int64_t episode = 0;
    size_t camera = 0;
    /// Threads may do them at once. There are none for an empty episode.
    size_t piece_count = 0;
    bool is_recoded = false;
    /// Of a copy, its padding on both sides.
    int64_t lead_in_frames = 0;
    /// Null for a copy, and once the last piece is done.
    std::unique_ptr<PiecewiseRecoder> recoder;
  };

  /// `scratch` is a folder with room for the coded pictures of the episodes in flight.
  EpisodeCoder(const Dataset& dataset, std::vector<CameraPlan> cameras, const Target& target, LocalPath scratch);

  size_t camera_count() const { return cameras_.size(); }

  /// One for each camera. They refer to the episode's columns.
  std::vector<CameraWork> begin(Episode& episode, int64_t number) const;
  /// The column is ready once this has been called for each piece. It touches no other.
  void do_piece(CameraWork& work, size_t piece) const;

 private:
  void plan(CameraWork& work) const;
  Place place_of(const CameraWork& work) const;
  int64_t frames_to_sample(const Column& column, int64_t number) const;

  const Dataset& dataset_;
  const std::vector<CameraPlan> cameras_;
  const bool wants_pixel_statistics_;
  const LocalPath scratch_;
  /// For each camera, where the format stays the same.
  std::vector<std::unique_ptr<KeptFiles>> kept_files_;
};

}  // namespace robospool
