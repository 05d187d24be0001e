#include "jobs/check/scan.h"

#include <algorithm>
#include <mutex>

#include "base/progress.h"
#include "jobs/check/advice.h"
#include "jobs/check/episode_check.h"
#include "jobs/check/label_check.h"
#include "jobs/check/motion_check.h"
#include "jobs/check/picture_check.h"
#include "jobs/check/value_check.h"
#include "jobs/check/video_files.h"
#include "model/sweep.h"

namespace robospool {
namespace {

/// As much of an episode as can be read. The columns of damaged features are left empty.
std::optional<Episode> read_around_damage(const Dataset& dataset, int64_t number, Access access,
                                          std::vector<Error>& damage) {
  const Schema& schema = dataset.schema();
  ReadRequest request{std::vector(schema.features.size(), true), access};
  for (;;) {
    try {
      return dataset.read(number, request);
    } catch (const Error& error) {
      if (!is_about_the_data(error)) throw;
      Place place = error.place();
      place.episode = number;
      const auto feature = schema.find(place.feature);
      // A fault that is met again is not that feature's alone.
      const bool harms_all = !feature || !request.features[*feature];
      if (harms_all) {
        place.feature.clear();
        damage.clear();
      }
      damage.push_back(Error(error.kind(), "{}", error.cause()).at(place).classify(error.code()));
      if (harms_all) return std::nullopt;
      request.features[*feature] = false;
    }
  }
}

}  // namespace

ScanResult scan_episodes(const Dataset& dataset, Depth depth, const Resources& resources, Findings& findings) {
  const std::vector<SignalTraits> signals = signal_traits_of(dataset.schema());
  ValueCheck values(dataset.info(), findings);
  LabelCheck labels(dataset.info(), findings);
  VideoFileCheck videos(dataset, depth == Depth::Pictures, findings);
  MotionCheck motions(dataset.info(), findings);
  EpisodeCheck episodes(dataset, findings);
  TakeCheck takes(dataset, depth == Depth::Pictures, findings);

  ScanResult result;
  std::mutex mutex;
  Progress progress("Checking", dataset.size());
  const int threads = depth == Depth::Columns ? resources.threads : threads_for_whole_episodes(dataset, resources);
  const auto visit = [&](int64_t number) {
    std::vector<Error> damage;
    const Access access = depth == Depth::Columns ? Access::Sparse : Access::Whole;
    const std::optional<Episode> episode = read_around_damage(dataset, number, access, damage);
    if (episode) {
      const Motion motion(dataset.schema(), signals, *episode);
      values.add(number, *episode);
      labels.add(number, *episode);
      videos.add(number, *episode);
      motions.add(number, motion);
      episodes.add(number, *episode);
      std::ranges::move(takes.add(number, *episode, motion), std::back_inserter(damage));
    }
    for (const Error& error : damage) findings.add(blocking_finding(error));
    progress.advance(1, episode ? episode->length : 0);
    const std::lock_guard lock(mutex);
    if (episode) result.steps += episode->length;
    if (!damage.empty()) result.damage[number] = std::move(damage);
  };
  const std::vector<int64_t> sample = takes.sample();
  sweep(dataset, std::ssize(sample), threads, [&](int64_t i) { visit(sample[i]); });
  takes.learn();
  sweep(dataset, dataset.size(), threads, [&](int64_t number) {
    if (!std::ranges::binary_search(sample, number)) visit(number);
  });
  labels.conclude();
  videos.conclude();
  values.conclude();
  result.remedies = takes.conclude(episodes.conclude(), threads);
  motions.conclude(result.remedies.cuts);
  check_channel_order(dataset.info(), findings);
  return result;
}

}  // namespace robospool
