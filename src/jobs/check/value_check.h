#pragma once

#include <cstdint>
#include <limits>
#include <mutex>
#include <vector>

#include "jobs/check/signals.h"
#include "model/dataset.h"
#include "model/finding.h"

namespace robospool {

/// Values that are not finite, dimensions that never move, features that say nothing new, and missing instructions.
class ValueCheck {
 public:
  ValueCheck(const DatasetInfo& info, Findings& findings);

  /// From any thread, in any order. Columns may be empty.
  void add(int64_t number, const Episode& episode);
  void conclude();

 private:
  /// One dimension, with how many of its values lie where a still one would.
  struct Spread {
    double min = std::numeric_limits<double>::infinity();
    double max = -std::numeric_limits<double>::infinity();
    int64_t at_min = 0;
    int64_t at_max = 0;
    int64_t at_zero = 0;

    void merge(const Spread& other);
  };
  struct Tally {
    int64_t steps = 0;
    /// Equal for two features that have the same values in every episode.
    uint64_t fingerprint = 0;
    /// For a small signal.
    std::vector<Spread> dimensions;
  };

  Tally tally_numbers(size_t position, int64_t number, const ArrayPtr& column) const;
  void check_instruction(int64_t number, const Episode& episode) const;
  void report_still_dimensions(const Feature& feature, const Tally& tally) const;

  const DatasetInfo& info_;
  Findings& findings_;
  const std::vector<SignalTraits> signals_ = signal_traits_of(info_.schema);
  std::mutex mutex_;
  std::vector<Tally> tallies_;
};

}  // namespace robospool
