#pragma once

#include <span>

#include "formats/log/series.h"

/// Poses from TF, as x, y, z and a quaternion x, y, z, w.
namespace robospool::logs {

inline constexpr int64_t kPoseWidth = 7;

/// The Series::field of the pose of `frames[1]` in `frames[0]`.
std::string pose_field(const std::vector<std::string>& frames);

/// The edges of one tree of frames, from its topic and the static one.
class TransformTree {
 public:
  void add(const Value& message, int64_t log_time, bool uses_stamps, bool is_static);

  /// The edges from `frames[0]` to `frames[1]`, in the order of arrival, with their numbers added to `numbers`.
  Series chain(const std::string& topic, const std::vector<std::string>& frames, Numbers& numbers) const;

 private:
  struct Edge {
    std::string parent;
    bool changes_parent = false;
    bool is_static = false;
    std::vector<int64_t> times;
    std::vector<double> poses;
  };

  /// The frame, its parent, and so on.
  std::vector<std::string> ancestry(std::string_view frame) const;

  /// By child.
  std::map<std::string, Edge, std::less<>> edges_;
};

/// Moves each of `poses` along the edge in the same row.
void follow_edges(std::span<double> poses, std::span<const double> edges, bool is_inverse);

}  // namespace robospool::logs
