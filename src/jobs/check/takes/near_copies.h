#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "jobs/check/motion_check.h"

namespace robospool::takes {

/// Episodes that hold the steps of another, although they were trimmed, rounded or coded again.
///
/// Each step is projected on three directions. Three steps, rounded to a coarse grid, are hashed, and an episode keeps
/// its smallest hashes as landmarks, most of which a trim or a little noise leaves in place. An episode is compared
/// only with a few that share landmarks: first by one projection, which is kept, and then by reading both.
class NearCopies {
 public:
  /// The sample sets the grid.
  NearCopies(const Dataset& dataset, std::span<const Motion* const> sample);

  /// From any thread, in any order.
  void add(int64_t number, const Motion& motion);
  /// Passes over the `repeats`, which are known to be exact copies. Returns the original of each near copy.
  std::map<int64_t, int64_t> conclude(const std::set<int64_t>& repeats, int threads, Findings& findings) const;

 private:
  static constexpr size_t kDirections = 3;
  using Projection = std::array<double, kDirections>;

  struct Landmark {
    uint64_t hash;
    int32_t episode;
    int32_t step;

    auto operator<=>(const Landmark&) const = default;
  };
  struct Sketch {
    std::vector<Landmark> landmarks;
    /// The first projection of each step, modulo 2^16.
    std::vector<uint16_t> trace;
  };
  /// Step t of an episode is step t + shift of `other`.
  struct Match {
    int64_t other;
    int64_t shift;
  };

  std::vector<Projection> project(const Motion& motion) const;
  std::vector<Match> matches_of(int64_t number, std::span<const Landmark> index) const;
  std::optional<int64_t> fitting_shift(int64_t number, Match match) const;

  const Dataset& dataset_;
  /// By feature and dimension. The sample's projections range over about 1.
  std::map<std::pair<size_t, size_t>, Projection> weights_;
  std::vector<Sketch> sketches_;
};

}  // namespace robospool::takes
