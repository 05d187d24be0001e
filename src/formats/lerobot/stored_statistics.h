#pragma once

#include <memory>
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
/// In words, or empty if their moments agree within that.
std::string difference_between(const Statistics& stored, const Statistics& measured);

/// Whether a channel's deviation is too small for its range, as where pixels were squared in 8 bits.
bool has_collapsed_deviation(const Statistics& pixels);

/// A camera's stored statistics for one episode, or null unless they are complete and plausible.
std::shared_ptr<const Statistics> camera_statistics(const Json& stored, const Feature& camera, int64_t length);

}  // namespace robospool::lerobot
