#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/json.h"
#include "model/schema.h"
#include "statistics/statistics.h"

namespace robospool::lerobot {

/// The numbers in lists nested to any depth, in order. Null counts as NaN, and anything else spoils the whole.
std::vector<double> flat_numbers(const Json& nested);

/// From {"min": ..., "max": ...}. What is absent or malformed is left empty.
Statistics parse_statistics(const Json& stored);

/// Of at least one row of `dimensions` values. It leaves out the quantiles, which would take a sort.
Statistics moments_of(const std::vector<double>& values, int64_t dimensions);

/// How far a stored value of dimension `i` may be off through rounding alone.
double slack_of(const Statistics& some, size_t i);
/// In words, or empty if their moments agree. Sums in float32 lose more the larger the mean is, which is forgiven only
/// while it is small beside the values' deviation. For one episode, `spreads` may give the dataset's to go by instead.
std::string difference_between(const Statistics& stored, const Statistics& measured,
                               std::span<const std::string> names = {}, std::span<const double> spreads = {});

/// Whether a channel's deviation is too small for its range, as where pixels were squared in 8 bits.
bool has_collapsed_deviation(const Statistics& pixels);

/// A camera's stored statistics for one episode, or null unless they are complete and plausible.
std::shared_ptr<const Statistics> camera_statistics(const Json& stored, const Feature& camera, int64_t length);

}  // namespace robospool::lerobot
