#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "base/hash.h"
#include "jobs/check/signals.h"
#include "model/dataset.h"
#include "model/finding.h"

namespace robospool {

/// Episodes that repeat another, or are far longer or shorter than the rest.
class EpisodeCheck {
 public:
  EpisodeCheck(const Dataset& dataset, Findings& findings);

  /// From any thread, in any order. Columns may be empty.
  void add(int64_t number, const Episode& episode);
  /// Returns the episodes that repeat another.
  std::set<int64_t> conclude();

 private:
  struct Summary {
    std::optional<int64_t> length;
    /// Of its states, actions, instruction and videos, if it has any of the first two.
    std::optional<Digest> content;
    /// Of the instruction that it begins with, unless that is empty.
    std::optional<Digest> task;
  };

  /// Of two from each camera. They are costly to read, and are needed only for episodes that are otherwise alike.
  std::optional<Digest> digest_of_stills(int64_t number) const;
  std::set<int64_t> report_repeats() const;
  void report_lengths() const;

  const Dataset& dataset_;
  Findings& findings_;
  const std::vector<SignalTraits> signals_ = signal_traits_of(dataset_.schema());
  std::vector<Summary> summaries_;
};

}  // namespace robospool
