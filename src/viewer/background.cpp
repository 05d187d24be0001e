#include "viewer/background.h"

#include <algorithm>
#include <cmath>

#include <unistd.h>

#include "base/interrupt.h"
#include "jobs/check.h"
#include "views/scores.h"

namespace robospool::viewer {

void BackgroundJob::start(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  if (worker_.joinable()) return;
  worker_ = std::jthread([this, work = std::move(work)](const std::stop_token& stop) {
    // On Linux, this holds for this thread and those that it starts.
    [[maybe_unused]] const int niceness = nice(10);
    StopScope::Flag is_stopped = false;
    const std::stop_callback on_stop(stop, [&] { is_stopped = true; });
    const StopScope scope(&is_stopped);
    work();
    is_done_ = true;
  });
}

std::string_view BackgroundJob::state() const {
  const std::lock_guard lock(mutex_);
  return is_done_ ? "done" : worker_.joinable() ? "running" : "resting";
}

RunningCheck::RunningCheck(Path path, ReadOptions reading) : path_(std::move(path)), reading_(std::move(reading)) {
  reading_.findings = std::make_shared<Findings>();
  reading_.resources.threads = std::max(reading_.resources.threads / 2, 1);
}

void RunningCheck::start() {
  job_.start([this] {
    try {
      CheckReport report = check(path_, {}, reading_);
      outcome_ = std::move(report.findings);
      spans_ = std::move(report.spans);
    } catch (const std::exception& error) {
      outcome_ = reading_.findings->all();
      outcome_.push_back({"check-unfinished", Severity::Error, error.what()});
    }
  });
}

RunningCheck::Report RunningCheck::report() const {
  const std::string_view state = job_.state();
  return state == "done" ? Report{outcome_, state, spans_} : Report{reading_.findings->all(), state, {}};
}

RunningScores::RunningScores(DatasetView view, Resources resources) : view_(std::move(view)), resources_(resources) {
  resources_.threads = std::max(resources_.threads / 2, 1);
}

void RunningScores::start() {
  job_.start([this] {
    try {
      const Peers peers = peers_of(view_);
      const std::vector<Scores> all = score_episodes(peers.dataset, resources_);
      std::vector<double> on_view(all.size(), NAN);
      for (size_t i = 0; i < peers.positions.size(); ++i) on_view.at(peers.positions[i]) = static_cast<double>(i);
      for (const int64_t position : peers.positions) {
        const Scores& scores = all[position];
        for (const ScoreColumn& column : kScoreColumns) values_.push_back((scores.*column.value).value_or(NAN));
        values_.push_back(scores.nearest_episode ? on_view[*scores.nearest_episode] : NAN);
      }
    } catch (const std::exception& error) {
      fault_ = error.what();
    }
  });
}

Json RunningScores::report() const {
  Json names = Json::array();
  for (const ScoreColumn& column : kScoreColumns) names.push_back(column.name);
  return {{"state", job_.state()}, {"names", std::move(names)}, {"fault", job_.is_done() ? fault_ : ""}};
}

std::span<const double> RunningScores::values() const {
  if (!job_.is_done()) return {};
  return values_;
}

}  // namespace robospool::viewer
