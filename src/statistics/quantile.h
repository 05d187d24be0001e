#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

/// Quantiles of values that fit in memory, for judging data. Unlike those of statistics.h, they are not interpolated.
namespace robospool {

/// The value at this share of the sorted values, rounded to the nearest. It is 0 if there are none.
inline double quantile_of(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  const auto at = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

/// Of two values in the middle, the larger.
inline double median_of(std::vector<double> values) { return quantile_of(std::move(values), 0.5); }

}  // namespace robospool
