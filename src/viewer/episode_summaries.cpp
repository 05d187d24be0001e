#include "viewer/episode_summaries.h"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "base/text.h"
#include "model/columns.h"
#include "viewer/display.h"
#include "viewer/shown_episode.h"

namespace robospool::viewer {
namespace {

/// Neighbours share a shard's index or a row group, so a large dataset is read in runs of them.
constexpr int64_t kFewestRuns = 256;
constexpr int64_t kLongestRun = 32;

constexpr size_t kEpisodesInReport = 20'000;
constexpr size_t kTasksOfEpisode = 32;
constexpr size_t kTaskLength = 500;

/// Multiples of it, modulo `count`, reach every position once and leave no wide gap on the way.
int64_t golden_stride(int64_t count) {
  auto stride = static_cast<int64_t>(count / std::numbers::phi);
  while (count > 0 && std::gcd(stride, count) != 1) ++stride;
  return stride;
}

std::vector<std::string> distinct_tasks(const Schema& schema, const Episode& episode) {
  const auto feature = schema.task_position();
  if (!feature) return {};
  std::vector<std::string_view> texts = texts_of(episode.columns[*feature].values);
  texts.erase(std::unique(texts.begin(), texts.end()), texts.end());
  std::vector<std::string> tasks;
  for (const std::string_view text : texts) {
    if (tasks.size() == kTasksOfEpisode) break;
    std::string task = shortened(text, kTaskLength);
    if (!task.empty() && std::ranges::count(tasks, task) == 0) tasks.push_back(std::move(task));
  }
  return tasks;
}

/// With a dimension for each element, where statistics_of() would have one for each position on the last axis.
Statistics element_statistics(const Feature& feature, const ArrayPtr& column) {
  return statistics_of(column, value_count(feature.shape));
}

}  // namespace

EpisodeSummaries::EpisodeSummaries(DatasetPtr dataset, std::optional<int64_t> sample)
    : dataset_(std::move(dataset)),
      plotted_(features_shown_as(dataset_->schema(), Display::Plot)),
      run_length_(std::clamp<int64_t>(sample.value_or(dataset_->size()) / kFewestRuns, 1, kLongestRun)),
      runs_((dataset_->size() + run_length_ - 1) / run_length_),
      stride_(golden_stride(runs_)),
      turns_(std::min(sample.value_or(INT64_MAX), runs_ * run_length_)),
      is_taken_(dataset_->size()),
      ranges_(plotted_.size()),
      worker_([this](const std::stop_token& stop) { run(stop); }) {}

void EpisodeSummaries::read_all() {
  const std::lock_guard lock(mutex_);
  turns_ = runs_ * run_length_;
  changed_.notify_one();
}

void EpisodeSummaries::prefer(std::span<const int64_t> positions) {
  const std::lock_guard lock(mutex_);
  preferred_.assign(positions.rbegin(), positions.rend());
  changed_.notify_one();
}

int64_t EpisodeSummaries::position_at(int64_t turn) const {
  return turn / run_length_ * stride_ % runs_ * run_length_ + turn % run_length_;
}

bool EpisodeSummaries::has_work() const { return !preferred_.empty() || turn_ < turns_; }

std::optional<int64_t> EpisodeSummaries::take_next(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  is_visiting_ = false;
  while (changed_.wait(lock, stop, [&] { return has_work(); }) && !stop.stop_requested()) {
    if (preferred_.empty()) preferred_.push_back(position_at(turn_++));
    const int64_t position = preferred_.back();
    preferred_.pop_back();
    if (position >= std::ssize(is_taken_) || is_taken_[position]) continue;
    is_taken_[position] = is_visiting_ = true;
    return position;
  }
  return {};
}

void EpisodeSummaries::run(const std::stop_token& stop) {
  while (const std::optional<int64_t> position = take_next(stop)) {
    try {
      visit(*position);
    } catch (const std::exception& failure) {
      const auto* error = dynamic_cast<const Error*>(&failure);
      const std::lock_guard lock(mutex_);
      summaries_.push_back({.position = *position, .fault = error ? error->cause() : failure.what()});
    }
  }
}

void EpisodeSummaries::visit(int64_t position) {
  const Schema& schema = dataset_->schema();
  std::vector<size_t> wanted = plotted_;
  if (const auto task = schema.task_position()) wanted.push_back(*task);
  const Episode episode = dataset_->read(position, request_for(schema, wanted, access_for_glance(*dataset_, position)));
  const std::vector<std::string> tasks = distinct_tasks(schema, episode);
  std::vector<Statistics> ranges;
  ranges.reserve(plotted_.size());
  for (const size_t i : plotted_) ranges.push_back(element_statistics(schema.features[i], episode.columns[i].values));

  const std::lock_guard lock(mutex_);
  Summary& summary = summaries_.emplace_back(Summary{position, episode.length});
  for (const std::string& task : tasks) {
    const auto [entry, is_new] = task_numbers_.try_emplace(task, tasks_.size());
    if (is_new) tasks_.push_back(task);
    summary.tasks.push_back(entry->second);
  }
  for (size_t i = 0; i < ranges.size(); ++i) pool(ranges_[i], ranges[i]);
}

Json EpisodeSummaries::report(size_t episodes_known, size_t tasks_known) const {
  const std::lock_guard lock(mutex_);
  const size_t end = std::min(summaries_.size(), episodes_known + kEpisodesInReport);
  Json episodes = Json::array();
  size_t tasks_end = tasks_known;
  for (size_t i = episodes_known; i < end; ++i) {
    const Summary& summary = summaries_[i];
    episodes.push_back({summary.position, or_null(summary.length), summary.tasks, summary.fault});
    for (const size_t task : summary.tasks) tasks_end = std::max(tasks_end, task + 1);
  }
  Json tasks = Json::array();
  for (size_t i = tasks_known; i < tasks_end; ++i) tasks.push_back(tasks_[i]);
  Json ranges = Json::object();
  for (size_t i = 0; i < plotted_.size(); ++i) ranges[std::to_string(plotted_[i])] = to_json(ranges_[i]);

  const bool is_whole = std::ssize(summaries_) == dataset_->size();
  const bool is_busy = end < summaries_.size() || (!is_whole && (is_visiting_ || has_work()));
  return {{"episodes", std::move(episodes)},
          {"tasks", std::move(tasks)},
          {"ranges", std::move(ranges)},
          {"state", is_busy    ? "running"
                    : is_whole ? "done"
                               : "resting"}};
}

}  // namespace robospool::viewer
