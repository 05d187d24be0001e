#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "base/resources.h"
#include "jobs/picture_likeness.h"
#include "model/dataset.h"

namespace robospool {

struct DiffOptions {
  static constexpr double kDefaultPsnr = 25;

  /// The least that each pair of 8-bit pictures must reach. Below the default, it loosens the bound on each block in
  /// step. Without it, labels and pictures that are stored without loss on both sides must be equal, as all other
  /// values must.
  std::optional<double> min_psnr;
  bool exact = false;
};

OptionTable options_of(DiffOptions& diff);

/// An episode, by its position in its split.
struct EpisodePlace {
  std::string split;
  int64_t episode = 0;

  bool operator==(const EpisodePlace&) const = default;
};

struct Difference {
  enum class Kind {
    Dataset,  // The rate, or a feature's presence or type.
    Removed,  // An episode that only A has.
    Added,    // An episode that only B has.
    Moved,
    Changed,
  };

  std::string message;
  Kind kind = Kind::Dataset;
  std::optional<EpisodePlace> in_left;
  std::optional<EpisodePlace> in_right;
  std::optional<int64_t> step;
  std::string feature;

  /// In A, unless only B has it. Not for Kind::Dataset.
  const EpisodePlace& place() const { return in_left ? *in_left : in_right.value(); }
};

/// "dataset", "removed", "added", "moved" or "changed".
std::string_view to_string(Difference::Kind kind);

struct DiffReport {
  /// What was compared.
  int64_t episodes = 0;
  int64_t steps = 0;
  int64_t features = 0;
  std::vector<CameraLikeness> cameras;
  std::vector<Difference> differences;
};

/// Compares rates, splits, features, tasks and every value. Features that a format made up for itself do not count.
/// Episodes are matched by their content, so that one deletion is one difference.
DiffReport diff(const Dataset& left, const Dataset& right, const DiffOptions& options, const Resources& resources);

std::string to_string(const Difference& difference);
Json to_json(const DiffReport& report);

}  // namespace robospool
