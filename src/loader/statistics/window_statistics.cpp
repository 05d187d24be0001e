#include "loader/statistics/window_statistics.h"

#include <algorithm>
#include <numeric>

#include "base/progress.h"
#include "jobs/stats_spool.h"
#include "loader/relative.h"
#include "loader/start_rules.h"
#include "statistics/windows.h"

namespace robospool {
namespace {

struct SampledFeature {
  size_t position;
  WindowRule rule;
  /// Null unless it is relative.
  const RelativeRule* relative = nullptr;
};

/// None if it is to be measured as stored.
std::optional<SampledFeature> sampled_feature(const Sampling& sampling, size_t position, const Pooling& pooling) {
  const Schema& schema = sampling.source.dataset->schema();
  const Feature& feature = schema.features[position];
  if (feature.camera) return std::nullopt;
  SampledFeature sampled{position, {.width = value_count(feature.shape)}};
  bool has_window = false;
  for (const auto& [name, offsets] : sampling.batch.windows) {
    check_window(name, offsets);
    if (schema.find(name) != position) continue;
    sampled.rule.offsets = offsets;
    has_window = true;
  }
  for (const auto& [name, rule] : sampling.source.relative) {
    if (rule->feature() != position) continue;
    sampled.relative = rule.get();
    sampled.rule.state_width = rule->state_width();
    sampled.rule.make_relative = std::bind_front(&RelativeRule::apply, rule.get());
    return sampled;
  }
  if (pooling.covers_stored && (has_window || !sampling.source.starts.empty())) return sampled;
  return std::nullopt;
}

std::optional<StartTable> table_of_starts(const Sampling& sampling, int threads) {
  if (sampling.source.starts.empty()) return std::nullopt;
  EpisodeLengths lengths = index_dataset(*sampling.source.dataset, threads);
  if (!lengths.damage.empty() && !sampling.batch.skip_damage) throw Error(lengths.damage.front());
  return find_starts(sampling.source, sampling.batch, lengths, threads);
}

Statistics measure_sampled(const Dataset& dataset, const SampledFeature& sampled, const NumberSpool& spool,
                           const std::optional<StartTable>& table, const Pooling& pooling, const Resources& resources) {
  const WindowRule& rule = sampled.rule;
  const int64_t before = pooling.needs_whole_windows ? std::max<int64_t>(0, -std::ranges::min(rule.offsets)) : 0;
  const int64_t after = pooling.needs_whole_windows ? std::max<int64_t>(0, std::ranges::max(rule.offsets)) : 0;
  const auto starts_of = [&](int64_t episode) {
    std::vector<int64_t> steps = table ? table->steps_of(episode) : std::vector<int64_t>(spool.length(episode));
    if (!table) std::iota(steps.begin(), steps.end(), 0);
    // An episode that was skipped as damaged has no length.
    std::erase_if(steps, [&](int64_t step) { return step < before || step + after >= spool.length(episode); });
    return steps;
  };
  const ForEachTrajectory episodes = [&](const auto& visit) {
    Progress progress("Measuring windows", dataset.size());
    for (int64_t episode = 0; episode < dataset.size(); ++episode, progress.advance()) {
      Trajectory trajectory{.starts = starts_of(episode)};
      if (trajectory.starts.empty()) continue;
      trajectory.values = spool.read(episode, sampled.position);
      if (sampled.relative != nullptr) trajectory.states = spool.read(episode, sampled.relative->state_feature());
      visit(std::move(trajectory));
    }
  };
  const Feature& feature = dataset.schema().features[sampled.position];
  const int64_t dimensions = pooling.keeps_positions ? rule.size() : dimensions_of(feature.shape);
  Statistics measured = measure_windows(rule, dimensions, episodes, resources);
  if (measured.count > 0) return measured;
  throw Error(ErrorKind::Usage, "no start has a whole window of {} steps, so there is nothing to measure",
              before + after + 1)
      .at({.file = dataset.info().root.str(), .feature = feature.name});
}

}  // namespace

DatasetStatistics measure_as_sampled(const Sampling& sampling, StatsOptions options, const Pooling& pooling,
                                     const Resources& resources) {
  const Dataset& dataset = *sampling.source.dataset;
  options.skips_damage = sampling.batch.skip_damage;
  std::vector<SampledFeature> features;
  for (const size_t position : features_to_measure(dataset.schema(), options)) {
    if (auto sampled = sampled_feature(sampling, position, pooling)) features.push_back(std::move(*sampled));
  }
  const std::optional<StartTable> table =
      features.empty() ? std::nullopt : table_of_starts(sampling, resources.threads);
  std::map<size_t, OwnMeasure> own;
  for (const SampledFeature& sampled : features) {
    OwnMeasure& measure = own[sampled.position];
    if (sampled.relative != nullptr) measure.also_reads = sampled.relative->state_feature();
    measure.run = [&](const NumberSpool& spool) {
      return measure_sampled(dataset, sampled, spool, table, pooling, resources);
    };
  }
  DatasetStatistics result = measure_dataset(dataset, options, resources, own);
  for (FeatureStatistics& one : result.features) {
    for (const auto& [name, rule] : sampling.source.relative) {
      if (dataset.schema().features[rule->feature()].name == one.feature.name) one.relative = rule->given();
    }
  }
  return result;
}

}  // namespace robospool
