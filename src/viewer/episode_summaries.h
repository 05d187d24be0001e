#pragma once

#include <condition_variable>
#include <mutex>
#include <span>
#include <thread>
#include <unordered_map>

#include "model/dataset.h"
#include "statistics/statistics.h"

namespace robospool::viewer {

/// Learns each episode's length and tasks, and the range of each plotted feature, in the background. It decodes no
/// picture, and goes in an order that makes what it has read so far an even sample. Safe to use from many threads.
class EpisodeSummaries {
 public:
  /// With a `sample`, it pauses after that many episodes until read_all(). Preferred episodes are read all the same.
  EpisodeSummaries(DatasetPtr dataset, std::optional<int64_t> sample);

  void read_all();
  /// These come next, in place of any that were preferred before.
  void prefer(std::span<const int64_t> positions);

  /// {"episodes", "tasks", "ranges", "state"}. The first two only ever grow, so the page asks for what it lacks.
  Json report(size_t episodes_known, size_t tasks_known) const;

 private:
  struct Summary {
    int64_t position;
    std::optional<int64_t> length;
    std::vector<size_t> tasks;
    std::string fault;
  };

  /// The episode to read in this turn. It may lie past the end, since the last run of neighbours may be short.
  int64_t position_at(int64_t turn) const;
  bool has_work() const;
  std::optional<int64_t> take_next(const std::stop_token& stop);
  void run(const std::stop_token& stop);
  void visit(int64_t position);

  const DatasetPtr dataset_;
  const std::vector<size_t> plotted_;
  const int64_t run_length_;
  const int64_t runs_;
  const int64_t stride_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  int64_t turns_;
  int64_t turn_ = 0;
  std::vector<int64_t> preferred_;
  std::vector<bool> is_taken_;
  bool is_visiting_ = false;
  std::vector<Summary> summaries_;
  std::vector<std::string> tasks_;
  std::unordered_map<std::string, size_t> task_numbers_;
  std::vector<Statistics> ranges_;

  std::jthread worker_;
};

}  // namespace robospool::viewer
