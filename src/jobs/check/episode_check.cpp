#include "jobs/check/episode_check.h"

#include <algorithm>
#include <cmath>

#include "base/interrupt.h"
#include "base/text.h"
#include "jobs/check/picture_check.h"
#include "model/columns.h"
#include "model/feature_roles.h"

namespace robospool {
namespace {

constexpr int64_t kEpisodesToJudge = 8;
/// An outlier is this many times longer or shorter than the median, and as many spreads away from the quartiles.
constexpr double kOutlierRatio = 3;
/// A task with this many episodes has a usual length of its own.
constexpr size_t kEpisodesOfATask = 3;

}  // namespace

EpisodeCheck::EpisodeCheck(const Dataset& dataset, Findings& findings)
    : dataset_(dataset), findings_(findings), summaries_(dataset.size()) {}

/// The same motion under another instruction or in another scene is no repeat.
void EpisodeCheck::add(int64_t number, const Episode& episode) {
  const Schema& schema = dataset_.schema();
  Summary& summary = summaries_[number];
  summary.length = episode.length;
  Hasher hasher;
  bool has_signals = false;
  for (size_t i = 0; i < episode.columns.size(); ++i) {
    const Column& column = episode.columns[i];
    if (column.clip.video()) hasher.add(packet_sizes_of(column.clip));
    if (!column.values) continue;
    if (i == schema.task_position()) {
      const std::vector<std::string_view> tasks = texts_of(column.values);
      for (const std::string_view task : tasks) hasher.add(task);
      if (!tasks.empty() && !tasks.front().empty()) summary.task = digest_of(tasks.front());
    } else if (signals_[i].is_signal) {
      hasher.add(view_of(numbers_as_bytes(column.values)));
      has_signals = true;
    }
  }
  if (has_signals && episode.length > 0) summary.content = hasher.digest();
}

std::optional<Digest> EpisodeCheck::digest_of_stills(int64_t number) const {
  std::vector<size_t> cameras;
  for (size_t i = 0; i < dataset_.schema().features.size(); ++i) {
    const std::optional<Camera>& camera = dataset_.schema().features[i].camera;
    if (camera && !(camera->coding && is_video(*camera->coding))) cameras.push_back(i);
  }
  if (cameras.empty()) return Digest();
  try {
    const Episode episode = dataset_.read(number, request_for(dataset_.schema(), cameras, Access::Sparse));
    Hasher hasher;
    for (const size_t i : cameras) {
      const Clip& clip = episode.columns[i].clip;
      if (!clip.video()) hasher.add(view_of(clip.still(clip.size() / 2))).add(view_of(clip.still(clip.size() - 1)));
    }
    return hasher.digest();
  } catch (const Error& error) {
    if (!is_damage(error)) throw;
    return std::nullopt;
  }
}

std::set<int64_t> EpisodeCheck::report_repeats() const {
  std::set<int64_t> repeats;
  std::map<Digest, std::vector<int64_t>> alike;
  for (int64_t number = 0; number < std::ssize(summaries_); ++number) {
    if (const auto& content = summaries_[number].content) alike[*content].push_back(number);
  }
  for (const auto& [content, numbers] : alike) {
    if (numbers.size() == 1) continue;
    std::map<Digest, int64_t> originals;
    for (const int64_t number : numbers) {
      check_interrupt();
      const std::optional<Digest> stills = digest_of_stills(number);
      if (!stills) continue;
      const auto [original, is_new] = originals.emplace(*stills, number);
      if (is_new) continue;
      findings_.warn("episode-repeated", {.episode = number}, "it repeats episode {}", original->second);
      repeats.insert(number);
    }
  }
  return repeats;
}

void EpisodeCheck::report_lengths() const {
  std::vector<double> lengths;
  std::map<Digest, std::vector<double>> by_task;
  for (const Summary& summary : summaries_) {
    if (summary.length > 0) lengths.push_back(static_cast<double>(*summary.length));
    if (summary.length > 0 && summary.task) by_task[*summary.task].push_back(lengths.back());
  }
  if (std::ssize(lengths) < kEpisodesToJudge) return;
  std::ranges::sort(lengths);
  for (auto& [task, own] : by_task) std::ranges::sort(own);
  const auto suits_its_task = [&](const Summary& summary) {
    if (!summary.task || by_task[*summary.task].size() < kEpisodesOfATask) return false;
    const std::vector<double>& own = by_task[*summary.task];
    const double ratio = static_cast<double>(summary.length.value()) / own[own.size() / 2];
    return ratio <= kOutlierRatio && ratio >= 1 / kOutlierRatio;
  };
  const auto quartile = [&](size_t which) { return lengths[(lengths.size() - 1) * which / 4]; };
  const double reach = std::pow(quartile(3) / quartile(1), kOutlierRatio);
  const double shortest = std::min(quartile(2) / kOutlierRatio, quartile(1) / reach);
  const double longest = std::max(quartile(2) * kOutlierRatio, quartile(3) * reach);
  for (int64_t number = 0; number < std::ssize(summaries_); ++number) {
    const std::optional<int64_t> length = summaries_[number].length;
    if (!length || (*length >= shortest && *length <= longest) || suits_its_task(summaries_[number])) continue;
    findings_.warn("episode-length-outlier", {.episode = number}, "it has {}, where the median is {}",
                   counted(*length, "step"), quartile(2));
  }
}

std::set<int64_t> EpisodeCheck::conclude() {
  report_lengths();
  return report_repeats();
}

}  // namespace robospool
