#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/json.h"
#include "model/schema.h"

namespace robospool {

/// Makes a feature's values relative to a state, and back. A masked element loses the state's. A pose P becomes
/// inverse(S) P for the state's pose S, so that its translation is in the frame of S. Immutable.
class RelativeRule {
 public:
  /// `how` has "to", and "mask" or "pose" or both, as docs/training.md describes. Throws Usage.
  RelativeRule(const Schema& schema, const std::string& name, const Json& how);

  /// Positions in the schema.
  size_t feature() const { return feature_; }
  size_t state_feature() const { return state_feature_; }
  /// The numbers in one step of each.
  int64_t width() const { return width_; }
  int64_t state_width() const { return state_width_; }

  /// `how`, as it was given.
  const Json& given() const { return given_; }
  /// What it does, in a form that is equal for all the ways to say that: "to" is the state's position in the schema,
  /// "differences" pairs of elements, and "poses" each [start, rotation, state_start, state_rotation].
  Json meaning() const;
  /// The state's element that this one meets, or for part of a pose, the one as far into the state's pose. None if it
  /// is left as it is.
  std::optional<int64_t> counterpart(int64_t element) const;

  /// Changes `count` rows in place, all against one state.
  void apply(const double* state, double* rows, int64_t count) const;
  void undo(const double* state, double* rows, int64_t count) const;

 private:
  /// Three elements of position, and then those of the rotation.
  struct Pose {
    int64_t first;
    Rotation rotation;
    int64_t state_first;
    Rotation state_rotation;
  };

  void add_mask(const Json& mask, const Feature& feature, const Feature& state);
  void add_pose(const Json& pose, const Feature& feature, const Feature& state);
  void check_elements(const Feature& feature) const;

  Json given_;
  size_t feature_;
  size_t state_feature_ = 0;
  int64_t width_ = 0;
  int64_t state_width_ = 0;
  /// Each masked element, with the state's that it meets.
  std::vector<std::pair<int64_t, int64_t>> differences_;
  std::vector<Pose> poses_;
};

}  // namespace robospool
