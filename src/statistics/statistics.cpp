#include "statistics/statistics.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/limits.h"
#include "model/columns.h"
#include "statistics/quantile_search.h"

namespace robospool {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr int64_t kChunkValues = 1 << 16;
/// The memory to allow for each value, since a growing vector may hold twice its size.
constexpr int64_t kBytesPerKeptValue = 2 * sizeof(double);
constexpr int64_t kOneColumnMemory = int64_t{64} << 20;

struct Moments {
  double count = 0;
  double min = kNaN;
  double max = kNaN;
  double mean = kNaN;
  /// The sum of squared distances from the mean.
  double squares = kNaN;

  void add(const Moments& other) {
    if (other.count == 0) return;
    if (count == 0) {
      *this = other;
      return;
    }
    const double gap = other.mean - mean;
    const double share = other.count / (count + other.count);
    min = std::min(min, other.min);
    max = std::max(max, other.max);
    mean += gap * share;
    squares += other.squares + gap * gap * count * share;
    count += other.count;
  }
};

/// In two passes, since a difference of sums of squares cancels.
Moments moments_of(std::span<const double> values) {
  if (values.empty()) return {};
  Moments moments{static_cast<double>(values.size()), values[0], values[0], values[0], 0};
  double sum = 0;
  for (const double value : values) {
    moments.min = std::min(moments.min, value);
    moments.max = std::max(moments.max, value);
    sum += value;
  }
  if (moments.min == moments.max) return moments;
  moments.mean = sum / moments.count;
  for (const double value : values) moments.squares += (value - moments.mean) * (value - moments.mean);
  return moments;
}

Moments moments_in(const Statistics& statistics, size_t dimension) {
  if (dimension >= statistics.mean.size() || std::isnan(statistics.mean[dimension])) return {};
  const auto count = static_cast<double>(statistics.count);
  const double deviation = statistics.std[dimension];
  return {count, statistics.min[dimension], statistics.max[dimension], statistics.mean[dimension],
          deviation * deviation * count};
}

void append_dimension(Statistics& statistics, const Moments& moments) {
  statistics.min.push_back(moments.min);
  statistics.max.push_back(moments.max);
  statistics.mean.push_back(moments.mean);
  statistics.std.push_back(std::sqrt(moments.squares / moments.count));
}

void append_dimension(Statistics& statistics, const Moments& moments, const Quantiles& quantiles) {
  append_dimension(statistics, moments);
  for (size_t i = 0; i < quantiles.size(); ++i) {
    statistics.quantiles[i].push_back(moments.count > 0 ? quantiles[i] : kNaN);
  }
}

double value_at_rank(const std::map<double, int64_t>& counts, int64_t rank) {
  for (const auto& [value, count] : counts) {
    rank -= count;
    if (rank < 0) return value;
  }
  return kNaN;
}

}  // namespace

struct StatisticsAccumulator::State {
  struct Dimension {
    Moments moments;
    std::vector<double> kept;
    std::optional<QuantileSearch> search;
    Quantiles quantiles{};

    bool is_searching() const { return search && !search->is_done(); }
  };

  std::vector<Dimension> dimensions;
  int64_t memory = 0;
  bool is_first_pass = true;
  int64_t rows = 0;
  int64_t values = 0;
  int64_t not_finite = 0;
  std::vector<double> finite;

  bool keeps_values() const { return values <= memory / kBytesPerKeptValue; }

  /// The finite values of one dimension, until the next call.
  std::span<const double> gather(std::span<const double> chunk, size_t dimension) {
    finite.resize(chunk.size() / dimensions.size());
    size_t count = 0;
    for (size_t i = dimension; i < chunk.size(); i += dimensions.size()) {
      finite[count] = chunk[i];
      count += std::isfinite(chunk[i]) ? 1 : 0;
    }
    return {finite.data(), count};
  }

  void measure(std::span<const double> chunk) {
    values += std::ssize(chunk);
    not_finite += std::ssize(chunk);
    for (size_t i = 0; i < dimensions.size(); ++i) {
      Dimension& dimension = dimensions[i];
      const std::span<const double> part = gather(chunk, i);
      not_finite -= std::ssize(part);
      dimension.moments.add(moments_of(part));
      if (keeps_values()) {
        dimension.kept.insert(dimension.kept.end(), part.begin(), part.end());
      } else {
        dimension.kept = std::vector<double>();
      }
    }
  }

  void search(std::span<const double> chunk) {
    for (size_t i = 0; i < dimensions.size(); ++i) {
      if (dimensions[i].is_searching()) dimensions[i].search->add(gather(chunk, i));
    }
  }

  void end_pass(Dimension& dimension) const {
    const Moments& moments = dimension.moments;
    if (moments.count == 0) return;
    if (keeps_values()) {
      if (is_first_pass) dimension.quantiles = quantiles_of(dimension.kept);
      dimension.kept = std::vector<double>();
      return;
    }
    if (dimension.search) {
      dimension.search->end_pass();
    } else {
      dimension.search.emplace(static_cast<int64_t>(moments.count), moments.min, moments.max,
                               memory / std::ssize(dimensions));
    }
    if (dimension.search->is_done()) dimension.quantiles = dimension.search->result();
  }
};

StatisticsAccumulator::StatisticsAccumulator(int64_t dimensions, int64_t memory) : state_(std::make_unique<State>()) {
  state_->dimensions.resize(
      limits::check(dimensions, limits::kMeasuredDimensions, "the number of dimensions to measure"));
  state_->memory = memory;
}

StatisticsAccumulator::StatisticsAccumulator(StatisticsAccumulator&&) noexcept = default;
StatisticsAccumulator::~StatisticsAccumulator() = default;

void StatisticsAccumulator::add(const ArrayPtr& column) {
  State& state = *state_;
  if (state.is_first_pass) state.rows += length_of(column);
  const int64_t dimensions = std::ssize(state.dimensions);
  const int64_t rows = length_of(column);
  if (dimensions == 0 || rows == 0) return;
  const int64_t row_values = length_of(leaf_values(column)) / rows;
  if (row_values % dimensions != 0) {
    throw Error(ErrorKind::Corrupt, "a step has {} values, which do not make rows of {}", row_values, dimensions);
  }
  const int64_t chunk_rows = std::max<int64_t>(1, kChunkValues / std::max<int64_t>(1, row_values));
  for (int64_t first = 0; first < rows; first += chunk_rows) {
    const std::vector<double> chunk =
        numbers_as_doubles(rows <= chunk_rows ? column : slice_rows(column, first, std::min(chunk_rows, rows - first)));
    state.is_first_pass ? state.measure(chunk) : state.search(chunk);
  }
}

bool StatisticsAccumulator::next_pass() {
  for (State::Dimension& dimension : state_->dimensions) state_->end_pass(dimension);
  state_->is_first_pass = false;
  return std::ranges::any_of(state_->dimensions, &State::Dimension::is_searching);
}

Statistics StatisticsAccumulator::result() const {
  Statistics result{.count = state_->rows, .not_finite = state_->not_finite};
  for (const State::Dimension& dimension : state_->dimensions) {
    append_dimension(result, dimension.moments, dimension.quantiles);
  }
  return result;
}

Statistics statistics_of(const ArrayPtr& column, int64_t dimensions) {
  StatisticsAccumulator accumulator(dimensions, kOneColumnMemory);
  accumulator.add(column);
  while (accumulator.next_pass()) accumulator.add(column);
  return accumulator.result();
}

Statistics statistics_of(const PixelHistogram& pixels, double full_scale) {
  Statistics result{.count = pixels.frames};
  for (const std::map<double, int64_t>& counts : pixels.channels) {
    Moments moments;
    for (const auto& [value, count] : counts) {
      const double scaled = value / full_scale;
      moments.add({static_cast<double>(count), scaled, scaled, scaled, 0});
    }
    Quantiles quantiles{};
    for (size_t i = 0; i < quantiles.size() && moments.count > 0; ++i) {
      const QuantileRank rank(kQuantiles[i], static_cast<int64_t>(moments.count));
      quantiles[i] = rank.between(value_at_rank(counts, rank.lower), value_at_rank(counts, rank.upper)) / full_scale;
    }
    append_dimension(result, moments, quantiles);
  }
  return result;
}

void pool(Statistics& total, const Statistics& part) {
  Statistics sum{.count = total.count + part.count, .not_finite = total.not_finite + part.not_finite};
  for (size_t i = 0; i < std::max(total.mean.size(), part.mean.size()); ++i) {
    Moments moments = moments_in(total, i);
    moments.add(moments_in(part, i));
    append_dimension(sum, moments);
  }
  total = std::move(sum);
}

Json to_json(const Statistics& statistics) {
  Json result = {{"min", statistics.min},
                 {"max", statistics.max},
                 {"mean", statistics.mean},
                 {"std", statistics.std},
                 {"count", Json::array({statistics.count})}};
  for (size_t i = 0; i < kQuantiles.size(); ++i) {
    if (!statistics.quantiles[i].empty()) result[kQuantileNames[i]] = statistics.quantiles[i];
  }
  return result;
}

}  // namespace robospool
