#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <vector>

#include "formats/lerobot/check/stages.h"
#include "statistics/statistics.h"

namespace robospool::lerobot {

/// Compares the stored statistics, of each episode and of the whole, with the data.
class StatisticsAudit {
 public:
  explicit StatisticsAudit(CheckState& state);

  /// From any thread, in any order.
  void add(int64_t episode, const EpisodeRows& rows);
  /// Stops the layout from handing on cameras' statistics that were found wrong.
  void conclude();

 private:
  /// How many values lie below a stored quantile, and how many up to it.
  struct Rank {
    int64_t below = 0;
    int64_t up_to = 0;
  };
  using Ranks = std::array<std::vector<Rank>, kQuantiles.size()>;

  struct Subject {
    const Field* field;
    std::vector<std::string> names;
    /// From meta/stats.json.
    Statistics stored;
    Statistics measured;
    Ranks ranks;
    /// For each dimension, how many values the stored q01 and q99 would normalise to beyond -3 to 3.
    std::vector<int64_t> far_out;
    int64_t episodes = 0;
  };

  void read_overall();
  void add_numbers(Subject& subject, int64_t episode, const EpisodeRows& rows);
  void compare_episode(const Subject& subject, int64_t episode, const std::vector<double>& values);
  void add_camera(const Field& field, int64_t episode);
  void judge_camera(const Field& field, const Statistics& stored, const Place& place, bool is_overall);
  void compare_overall(const Subject& subject);
  void judge_quantiles(const Subject& subject) const;
  void report_stale(const Place& place, bool is_overall, const std::string& message);
  Place place_of(const Field& field, int64_t episode) const;

  CheckState& state_;
  const Layout& layout_;
  const Path file_;
  /// Whether training takes its numbers from meta/stats.json, as it does but in v2.1.
  const bool trains_on_overall_;
  bool has_overall_ = false;
  bool has_per_episode_ = false;
  std::atomic<bool> doubts_cameras_ = false;
  std::mutex mutex_;
  std::vector<Subject> subjects_;
};

}  // namespace robospool::lerobot
