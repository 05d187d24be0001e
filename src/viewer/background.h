#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <span>
#include <thread>

#include "jobs/check/finding_span.h"
#include "views/dataset_view.h"

/// Passes over the whole dataset that the page does not wait for. All are safe to use from many threads.
namespace robospool::viewer {

/// A function on a thread that gives way to the page, and is interrupted when this ends.
class BackgroundJob {
 public:
  /// Only the first call does anything. `work` must not throw.
  void start(std::function<void()> work);
  /// Once it is, all that `work` wrote may be read.
  bool is_done() const { return is_done_; }
  /// "resting", "running" or "done".
  std::string_view state() const;

 private:
  mutable std::mutex mutex_;
  std::atomic<bool> is_done_ = false;
  std::jthread worker_;
};

/// `check`, with what it has found so far.
class RunningCheck {
 public:
  RunningCheck(Path path, ReadOptions reading);

  void start();

  struct Report {
    std::vector<Finding> findings;
    std::string_view state;
    /// Empty until it is done.
    std::span<const FindingSpan> spans;
  };
  Report report() const;

 private:
  const Path path_;
  ReadOptions reading_;
  std::vector<Finding> outcome_;
  std::vector<FindingSpan> spans_;
  BackgroundJob job_;
};

/// The scores of `list`.
class RunningScores {
 public:
  RunningScores(DatasetView view, Resources resources);

  void start();
  /// {"state", "names", "fault"}
  Json report() const;
  /// For each episode its scores, and then the position of the nearest other if that is on view. NaN for none.
  /// Empty until it is done.
  std::span<const double> values() const;

 private:
  const DatasetView view_;
  Resources resources_;
  std::vector<double> values_;
  std::string fault_;
  BackgroundJob job_;
};

}  // namespace robospool::viewer
