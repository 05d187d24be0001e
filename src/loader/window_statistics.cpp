#include "loader/window_statistics.h"

#include <algorithm>
#include <numeric>

#include "base/interrupt.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "loader/relative.h"
#include "loader/start_rules.h"
#include "model/columns.h"

namespace robospool {
namespace {

constexpr int64_t kMostQuantileMemory = int64_t{256} << 20;
constexpr int64_t kEpisodesAtOnce = 64;
constexpr int64_t kValuesAtOnce = 1 << 16;

struct Trajectory {
  std::vector<double> values;
  std::vector<double> states;
};

/// Empty if it is damaged and that is skipped.
Trajectory read_trajectory(const Dataset& dataset, const RelativeRule& rule, int64_t number, int64_t length,
                           bool skips_damage) try {
  const Episode episode =
      dataset.read(number, request_for(dataset.schema(), {rule.feature(), rule.state_feature()}, Access::Sparse));
  Trajectory read{numbers_as_doubles(episode.columns[rule.feature()].values),
                  numbers_as_doubles(episode.columns[rule.state_feature()].values)};
  if (std::ssize(read.values) == length * rule.width() && std::ssize(read.states) == length * rule.state_width()) {
    return read;
  }
  throw Error(ErrorKind::Corrupt, "its values or its states are not one for each of its {} steps", length);
} catch (Error& error) {
  error.at({.file = dataset.info().root.str(), .episode = number});
  if (!skips_damage || !is_about_the_data(error)) throw;
  return {};
}

void add_windows(StatisticsAccumulator& accumulator, const RelativeRule& rule, const Trajectory& trajectory,
                 const std::vector<int64_t>& starts, const std::vector<int64_t>& offsets) {
  const int64_t width = rule.width();
  const int64_t last = std::ssize(trajectory.values) / width - 1;
  std::vector<double> rows;
  for (const int64_t start : starts) {
    for (const int64_t offset : offsets) {
      const double* row = &trajectory.values[std::clamp<int64_t>(start + offset, 0, last) * width];
      rows.insert(rows.end(), row, row + width);
    }
    rule.apply(&trajectory.states[start * rule.state_width()], &rows[rows.size() - offsets.size() * width],
               std::ssize(offsets));
    if (std::ssize(rows) < kValuesAtOnce && start != starts.back()) continue;
    check_interrupt();
    accumulator.add(shaped(number_column(rows, DType::Float32), {width}, std::ssize(rows) / width));
    rows.clear();
  }
}

}  // namespace

Statistics measure_windows(const Source& source, const std::string& name, const BatchOptions& options,
                           const Resources& resources) {
  const Dataset& dataset = *source.dataset;
  const RelativeRule& rule = *source.relative.at(name);
  std::vector<int64_t> offsets{0};
  for (const auto& [windowed, window] : options.windows) {
    check_window(windowed, window);
    if (dataset.schema().find(windowed) == rule.feature()) offsets = window;
  }
  EpisodeLengths lengths = index_dataset(dataset, resources.threads);
  if (!lengths.damage.empty() && !options.skip_damage) throw Error(lengths.damage.front());
  const std::optional<StartTable> table = find_starts(source, options, lengths, resources.threads);
  const auto starts_of = [&](int64_t episode) {
    if (table) return table->steps_of(episode);
    std::vector<int64_t> steps(lengths.steps[episode]);
    std::iota(steps.begin(), steps.end(), 0);
    return steps;
  };

  StatisticsAccumulator accumulator(rule.width(), std::min(resources.memory, kMostQuantileMemory));
  do {
    Progress progress("Measuring windows", dataset.size());
    for (int64_t first = 0; first < dataset.size(); first += kEpisodesAtOnce) {
      std::vector<Trajectory> read(std::min(kEpisodesAtOnce, dataset.size() - first));
      parallel_for(std::ssize(read), resources.threads, [&](int64_t i) {
        if (starts_of(first + i).empty()) return;
        read[i] = read_trajectory(dataset, rule, first + i, lengths.steps[first + i], options.skip_damage);
      });
      for (int64_t i = 0; i < std::ssize(read); ++i) {
        if (!read[i].values.empty()) add_windows(accumulator, rule, read[i], starts_of(first + i), offsets);
        progress.advance();
      }
    }
  } while (accumulator.next_pass());
  return accumulator.result();
}

}  // namespace robospool
