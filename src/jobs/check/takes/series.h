#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "statistics/quantile.h"

/// Arithmetic on one number's values over the steps of an episode, or over episodes.
namespace robospool::takes {

using Series = std::span<const double>;

/// An estimate of the standard deviation that outliers do not move. All of these give 0 for no values.
double spread_of(std::vector<double> values);
double mean_of(Series values);
double range_of(Series values);

/// Whether the values are constant, or only jitter about one value.
bool is_flat(Series values);

/// Pearson's correlation of `lead[t]` with `follow[t + lag]`, from a few hundred steps at most. 0 if either is
/// constant.
double correlation_at(Series lead, Series follow, int64_t lag);

/// Up to `most` of the numbers 0..count-1, evenly apart and in order.
std::vector<int64_t> evenly_chosen(int64_t count, int64_t most);

}  // namespace robospool::takes
