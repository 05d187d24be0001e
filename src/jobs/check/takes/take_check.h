#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "jobs/check/finding_span.h"
#include "jobs/check/motion_check.h"

namespace robospool {

/// What would mend the episodes that need not be dropped.
struct TakeRemedies {
  /// For an episode that holds several takes, the first step of each but the first.
  std::map<int64_t, std::vector<int64_t>> cuts;
  /// The instruction that was meant.
  std::map<int64_t, std::string> tasks;
  /// For a near copy, the episode whose steps it has.
  std::map<int64_t, int64_t> originals;
  /// Where in each episode a fault lies, in order.
  std::vector<FindingSpan> spans;
};

/// Judges each episode as a demonstration, against itself and against the others. docs/bad-takes.md has the rules.
///
/// Add the episodes of sample(), call learn(), add the rest, and conclude().
class TakeCheck {
 public:
  /// Unless it `decodes`, it judges cameras by the sizes of their video packets alone.
  TakeCheck(const Dataset& dataset, bool decodes, Findings& findings);
  ~TakeCheck();

  /// The episodes that show what is usual, in order.
  std::vector<int64_t> sample() const;
  /// From any thread, in any order. Columns may be empty. Returns an error for each camera that cannot be decoded.
  std::vector<Error> add(int64_t number, const Episode& episode, const Motion& motion);
  void learn();
  /// `repeats` are the episodes that are known to be exact copies.
  TakeRemedies conclude(const std::set<int64_t>& repeats, int threads);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace robospool
