#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "loader/picture_options.h"
#include "model/dataset.h"

namespace robospool {

class RelativeRule;

/// (value - centre) / spread, with one entry for each position on a feature's last axis. It gives Float32.
struct Scaling {
  std::vector<double> centre;
  std::vector<double> spread;
  /// The result is clipped to between -limit and limit, which may be infinite.
  std::vector<double> limit;

  double operator()(double value, size_t dimension) const {
    return std::clamp((value - centre[dimension]) / spread[dimension], -limit[dimension], limit[dimension]);
  }
};

/// Where samples may begin: at the steps that all of these allow. Their windows may reach beyond them.
struct StartRules {
  /// Each has a list for every episode.
  std::vector<std::vector<std::vector<StepRange>>> ranges;
  /// Boolean features, of either scope.
  std::vector<std::string> flags;
  /// From an episode's first motion to the end of its last.
  bool needs_motion = false;
  /// Where no window is padded.
  bool needs_whole_windows = false;
  /// A feature of either scope, in proportion to which steps are drawn.
  std::string weights;

  bool empty() const {
    return ranges.empty() && flags.empty() && !needs_motion && !needs_whole_windows && weights.empty();
  }
};

/// A dataset to draw from.
struct Source {
  DatasetPtr dataset;
  /// By feature name. A feature is made relative, and then scaled.
  std::map<std::string, Scaling> scalings;
  std::map<std::string, std::shared_ptr<const RelativeRule>> relative;
  StartRules starts;
};

/// An entry of the batch that holds one of several features, drawn for each sample from those that its source has.
struct CandidateSet {
  std::string key;
  std::vector<std::string> candidates;
};

/// A later step of the sample's episode. The batch gains "goal.<name>" for each of `features`, and "goal.frame_index".
struct GoalOptions {
  std::vector<std::string> features;
  /// It is drawn uniformly from this many steps ahead to the last step, which also stands for those beyond it.
  int64_t min_offset = 0;
  bool is_last = false;
};

/// What a batch holds. "task" is always there.
struct BatchOptions {
  /// Of either scope. The default is every step feature that is not a candidate.
  std::optional<std::vector<std::string>> features;
  /// Offsets from the sample's step, by feature. The feature gains an axis, on which an episode's first and last steps
  /// stand for those beyond them, and "<name>_is_pad" marks where they do.
  std::map<std::string, std::vector<int64_t>> windows;
  /// By feature, the width to which zeros fill a vector. "<name>_mask" is false for them.
  std::map<std::string, int64_t> pad_to;
  /// The other options take a key as they take a feature. "<key>_choice" is the position of the candidate drawn.
  std::vector<CandidateSet> choose;
  std::optional<GoalOptions> goal;
  PictureOptions pictures;
  /// Adds "episode_index" and "frame_index", the sample's own numbers, in place of any features of those names.
  bool positions = true;
  /// Adds "dataset_index", and a "<name>_mask" for each camera and vector that is false where a source lacks it.
  bool is_mixture = false;
  /// Whether a mixture passes over the names of vectors' elements.
  bool matches_by_position = false;
  /// Whether a damaged sample is left out rather than thrown.
  bool skip_damage = false;
};

/// Throws Usage if it is empty or outreaches any episode.
void check_window(const std::string& name, const std::vector<int64_t>& offsets);

}  // namespace robospool
