#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "jobs/check/signals.h"
#include "model/dataset.h"
#include "model/finding.h"

namespace robospool {

/// Steps first..end-1.
struct Stretch {
  int64_t first = 0;
  int64_t end = 0;

  int64_t size() const { return end - first; }
};

/// How the robot moves in one episode, going by its states and actions.
class Motion {
 public:
  /// One dimension of one feature.
  struct Track {
    size_t feature;
    size_t dimension;
    std::vector<double> values;
    double min;
    double max;
    /// It jitters about one value, and so tells nothing of movement.
    bool is_noise;
    /// It is a delta or a velocity, which means motion for as long as it is not zero.
    bool is_change;
    Role role;
  };

  Motion(const Schema& schema, const std::vector<SignalTraits>& signals, const Episode& episode);

  int64_t length() const { return length_; }
  const std::vector<Track>& tracks() const { return tracks_; }
  /// Whether the robot plainly moves in this stretch.
  bool moves(Stretch stretch) const;
  /// The longest stretch in which it plainly does not.
  Stretch longest_rest() const;

 private:
  int64_t length_;
  std::vector<Track> tracks_;
};

/// Long idle stretches, and sudden jumps of the state.
class MotionCheck {
 public:
  MotionCheck(const DatasetInfo& info, Findings& findings) : info_(info), findings_(findings) {}

  /// From any thread, in any order.
  void add(int64_t number, const Motion& motion);
  /// Passes over the episodes that are to be `cut`, whose jumps lie between takes.
  void conclude(const std::map<int64_t, std::vector<int64_t>>& cut);

 private:
  struct Jump {
    int64_t episode;
    int64_t step;
    double from;
    double to;
  };
  /// One dimension over all episodes.
  struct History {
    double min;
    double max;
    int64_t episodes = 0;
    std::vector<Jump> jumps;
  };

  const DatasetInfo& info_;
  Findings& findings_;
  const std::vector<SignalTraits> signals_ = signal_traits_of(info_.schema);
  std::mutex mutex_;
  std::map<std::pair<size_t, size_t>, History> histories_;
};

/// An angle that passes from pi to -pi, or a quaternion that changes sign, has not moved.
bool is_wraparound(double from, double to);

/// So many seconds as steps, at a usual rate where the dataset states none.
double steps_in(double seconds, const DatasetInfo& info);

}  // namespace robospool
