#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "media/pixel_histogram.h"
#include "model/column_type.h"

namespace robospool {

inline constexpr std::array kQuantiles = {0.01, 0.10, 0.50, 0.90, 0.99};
inline constexpr std::array<std::string_view, 5> kQuantileNames = {"q01", "q10", "q50", "q90", "q99"};

/// One entry for each dimension: each position on a tensor's last axis, or each channel of a camera.
/// Values that are not finite are left out; a dimension with no others has NaN throughout.
struct Statistics {
  std::vector<double> min, max, mean;
  /// Of the population.
  std::vector<double> std;
  /// As NumPy's default: interpolated between the two nearest values. Each is empty if unknown.
  std::array<std::vector<double>, kQuantiles.size()> quantiles;
  /// Steps, or sampled frames.
  int64_t count = 0;
  /// The values left out, over all dimensions.
  int64_t not_finite = 0;
};

/// The number of dimensions that statistics of this shape have.
inline int64_t dimensions_of(const Shape& shape) { return shape.empty() ? 1 : shape.back(); }

/// Exact statistics of any amount of numbers in bounded memory. Feed it every row, and again in the same way for as
/// long as next_pass() says so: one pass if the values fit in `memory`, else about four. For one thread at a time.
class StatisticsAccumulator {
 public:
  StatisticsAccumulator(int64_t dimensions, int64_t memory);
  StatisticsAccumulator(StatisticsAccumulator&&) noexcept;
  ~StatisticsAccumulator();

  /// A column of dense numbers.
  void add(const ArrayPtr& column);
  bool next_pass();
  /// Once next_pass() has returned false.
  Statistics result() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Of one column of dense numbers.
Statistics statistics_of(const ArrayPtr& column, int64_t dimensions);
/// Of sampled pixels, each divided by `full_scale`.
Statistics statistics_of(const PixelHistogram& pixels, double full_scale);

/// Adds `part` to `total`, weighted by their counts. Quantiles cannot be combined, and are cleared.
void pool(Statistics& total, const Statistics& part);

/// {"min", "max", "mean", "std", "count", "q01", ...}, each a flat list.
Json to_json(const Statistics& statistics);

}  // namespace robospool
