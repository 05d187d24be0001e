#include "jobs/stats.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <numbers>

#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "jobs/stats_spool.h"
#include "model/sweep.h"

namespace robospool {
namespace {

/// The most that the search for quantiles uses. More would only spare a few passes over the temporary file.
constexpr int64_t kMostMemory = int64_t{256} << 20;

using Measured = std::map<size_t, Statistics>;

bool has_statistics(const Feature& feature) {
  return feature.scope == Scope::Step &&
         (feature.camera || (feature.is_dense_numbers() && value_count(feature.shape) > 0));
}

void fill(NumberSpool& spool, const Dataset& dataset, const std::vector<size_t>& features, bool skips_damage,
          int threads) {
  const ReadRequest request = request_for(dataset.schema(), features, Access::Sparse);
  Progress progress("Reading", dataset.size());
  sweep(dataset, dataset.size(), threads, [&](int64_t number) {
    try {
      spool.store(number, dataset.read(number, request));
    } catch (Error& error) {
      error.at({.episode = number});
      if (!skips_damage || !is_about_the_data(error)) throw;
    }
    progress.advance(1, spool.length(number));
  });
}

Measured measure_numbers(const NumberSpool& spool, const Schema& schema, const std::vector<size_t>& features,
                         const Resources& resources) {
  const int64_t at_once = std::clamp<int64_t>(std::ssize(features), 1, resources.threads);
  const int64_t memory = std::min(resources.memory, kMostMemory) / at_once;
  Measured measured;
  for (const size_t position : features) measured[position];
  Progress progress("Measuring", std::ssize(features), "feature");
  parallel_for(std::ssize(features), resources.threads, [&](int64_t i) {
    StatisticsAccumulator accumulator(dimensions_of(schema.features[features[i]].shape), memory);
    do {
      spool.replay(i, [&](const ArrayPtr& values) { accumulator.add(values); });
    } while (accumulator.next_pass());
    measured.at(features[i]) = accumulator.result();
    progress.advance();
  });
  return measured;
}

struct Sample {
  int64_t episode;
  std::vector<int64_t> steps;
};

/// One step from each of `count` equal stretches of the dataset. Its place there moves on by the golden ratio, so that
/// episodes of one length are not all seen at the same moment.
std::vector<Sample> spread_samples(const NumberSpool& spool, int64_t steps, int64_t count) {
  count = std::min(count, steps);
  const auto start_of = [&](int64_t stretch) { return static_cast<int64_t>(__int128{stretch} * steps / count); };
  std::vector<Sample> samples;
  int64_t episode = 0;
  int64_t steps_before = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double place = std::fmod(0.5 + static_cast<double>(i) * std::numbers::phi, 1);
    const int64_t step = start_of(i) + static_cast<int64_t>(place * static_cast<double>(start_of(i + 1) - start_of(i)));
    while (step >= steps_before + spool.length(episode)) steps_before += spool.length(episode++);
    if (samples.empty() || samples.back().episode != episode) samples.push_back({episode});
    samples.back().steps.push_back(step - steps_before);
  }
  return samples;
}

Measured measure_cameras(const Dataset& dataset, const std::vector<size_t>& cameras, const std::vector<Sample>& samples,
                         int threads) {
  const ReadRequest request = request_for(dataset.schema(), cameras, Access::Sparse);
  std::mutex mutex;
  std::map<size_t, PixelHistogram> seen;
  Progress progress("Sampling pictures", std::ssize(samples));
  parallel_for(std::ssize(samples), threads, [&](int64_t i) {
    const Sample& sample = samples[i];
    within({.episode = sample.episode}, [&] {
      const Episode episode = dataset.read(sample.episode, request);
      for (const size_t camera : cameras) {
        const Clip clip = episode.columns[camera].clip.take(sample.steps);
        const PixelHistogram pixels = sample_pixels(clip, clip.size());
        const std::lock_guard lock(mutex);
        seen[camera].merge(pixels);
      }
    });
    progress.advance();
  });
  Measured measured;
  for (const auto& [camera, pixels] : seen) {
    measured[camera] = statistics_of(pixels, dataset.schema().features[camera].dtype == DType::UInt8 ? 255 : 1);
  }
  return measured;
}

}  // namespace

const FeatureStatistics* DatasetStatistics::find(std::string_view name) const {
  const auto found = std::ranges::find_if(features, [&](const auto& entry) { return entry.feature.name == name; });
  return found == features.end() ? nullptr : &*found;
}

OptionTable options_of(StatsOptions& stats) {
  return {{"--frames", "N", &stats.frames,
           fmt::format("Frames to sample from each camera; 0 for none (default: {})", StatsOptions().frames)}};
}

std::vector<size_t> features_to_measure(const Schema& schema, const StatsOptions& options) {
  std::vector<bool> is_named(schema.features.size(), options.features.empty());
  for (const std::string& name : options.features) {
    const size_t position = schema.require(name);
    is_named[position] = true;
    if (has_statistics(schema.features[position])) continue;
    throw Error(ErrorKind::Usage, "it has no statistics: only cameras and steps' numbers of a fixed shape do")
        .at({.feature = name});
  }
  std::vector<size_t> chosen;
  for (size_t i = 0; i < schema.features.size(); ++i) {
    if (is_named[i] && has_statistics(schema.features[i])) chosen.push_back(i);
  }
  return chosen;
}

DatasetStatistics measure_dataset(const Dataset& dataset, const StatsOptions& options, const Resources& resources,
                                  const std::map<size_t, OwnMeasure>& own) {
  if (options.frames < 0) throw Error(ErrorKind::Usage, "--frames cannot be {}", options.frames);
  const Schema& schema = dataset.schema();
  std::vector<size_t> numbers;
  std::vector<size_t> cameras;
  for (const size_t i : features_to_measure(schema, options)) {
    if (!own.contains(i)) (schema.features[i].camera ? cameras : numbers).push_back(i);
  }
  // Those measured step by step come first, so that their places in the spool are those in `numbers`.
  std::vector<size_t> spooled = numbers;
  for (const auto& [position, measure] : own) {
    for (const size_t i : {position, measure.also_reads.value_or(position)}) {
      if (std::ranges::count(spooled, i) == 0) spooled.push_back(i);
    }
  }

  NumberSpool spool(schema, spooled, dataset.size());
  fill(spool, dataset, spooled, options.skips_damage, resources.threads);
  DatasetStatistics result;
  for (int64_t episode = 0; episode < dataset.size(); ++episode) {
    result.episodes += spool.length(episode) > 0 ? 1 : 0;
    result.steps += spool.length(episode);
  }
  if (result.steps == 0) throw Error(ErrorKind::Usage, "there is no step to measure");

  Measured measured = measure_numbers(spool, schema, numbers, resources);
  for (const auto& [position, measure] : own) measured[position] = measure.run(spool);
  const auto samples = spread_samples(spool, result.steps, cameras.empty() ? 0 : options.frames);
  measured.merge(measure_cameras(dataset, cameras, samples, resources.threads));
  for (auto& [i, statistics] : measured) result.features.push_back({schema.features[i], std::move(statistics)});
  return result;
}

void report_left_out(const DatasetStatistics& statistics, Findings& findings) {
  for (const auto& [feature, measured, relative] : statistics.features) {
    if (measured.not_finite == 0) continue;
    findings.warn("not-finite", {.feature = feature.name}, "its statistics leave out {} (null, NaN or infinite)",
                  counted(measured.not_finite, "value"));
  }
}

Json to_json(const DatasetStatistics& statistics) {
  Json features = Json::object();
  for (const auto& [feature, measured, relative] : statistics.features) {
    Json& entry = features[feature.name] = to_json(measured);
    entry["not_finite"] = measured.not_finite;
    if (!relative.is_null()) entry["relative"] = relative;
  }
  return {{"schema", 1}, {"episodes", statistics.episodes}, {"steps", statistics.steps}, {"features", features}};
}

}  // namespace robospool
