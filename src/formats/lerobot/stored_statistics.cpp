#include "formats/lerobot/stored_statistics.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace robospool::lerobot {
namespace {

// Stored statistics are often sums in float32, and their quantiles come from a histogram of 5,000 bins.
constexpr double kShareOfRange = 2e-3;
constexpr double kShareOfValue = 1e-4;
constexpr double kShareOfVariance = 0.05;
constexpr double kShareOfSpread = 0.2;
constexpr double kFloatRounding = 0x1p-22;

bool flatten(const Json& nested, std::vector<double>& out) {
  if (nested.is_array()) return std::ranges::all_of(nested, [&](const Json& item) { return flatten(item, out); });
  if (nested.is_boolean()) out.push_back(nested.get<bool>() ? 1 : 0);
  if (nested.is_number()) out.push_back(nested.get<double>());
  if (nested.is_null()) out.push_back(NAN);
  return nested.is_primitive() && !nested.is_string();
}

}  // namespace

std::vector<double> flat_numbers(const Json& nested) {
  std::vector<double> numbers;
  if (nested.is_null() || !flatten(nested, numbers)) return {};
  return numbers;
}

Statistics parse_statistics(const Json& stored) {
  const auto numbers = [&](std::string_view name) { return flat_numbers(member(stored, name)); };
  Statistics statistics{numbers("min"), numbers("max"), numbers("mean"), numbers("std")};
  for (size_t i = 0; i < kQuantileNames.size(); ++i) statistics.quantiles[i] = numbers(kQuantileNames[i]);
  const std::vector<double> count = numbers("count");
  if (!count.empty() && count[0] >= 0 && count[0] < 0x1p62) statistics.count = std::llround(count[0]);
  return statistics;
}

Statistics moments_of(const std::vector<double>& values, int64_t dimensions) {
  Statistics result{.count = std::ssize(values) / dimensions};
  for (int64_t dimension = 0; dimension < dimensions; ++dimension) {
    const double first = values[dimension];
    double min = first, max = first, sum = 0, squares = 0;
    for (size_t i = dimension; i < values.size(); i += dimensions) {
      min = std::min(min, values[i]);
      max = std::max(max, values[i]);
      sum += values[i] - first;
      squares += (values[i] - first) * (values[i] - first);
    }
    const double shift = sum / result.count;
    result.not_finite += std::isfinite(squares) ? 0 : 1;
    result.min.push_back(min);
    result.max.push_back(max);
    result.mean.push_back(first + shift);
    result.std.push_back(std::sqrt(std::max(0.0, squares / result.count - shift * shift)));
  }
  return result;
}

double slack_of(const Statistics& some, size_t i) {
  return kShareOfRange * (some.max[i] - some.min[i]) +
         kFloatRounding * std::max(std::abs(some.min[i]), std::abs(some.max[i])) + 1e-6;
}

std::string difference_between(const Statistics& stored, const Statistics& measured, std::span<const std::string> names,
                               std::span<const double> spreads) {
  const size_t size = measured.mean.size();
  if (stored.mean.empty()) return "there are no statistics of it";
  if (stored.mean.size() != size || stored.min.size() != size || stored.max.size() != size ||
      stored.std.size() != size) {
    return fmt::format("its statistics do not each have {} values", size);
  }
  const auto tell = [&](std::string_view name, auto list, size_t i) {
    return fmt::format("the stored {} of {} is {:.6g}, but the data gives {:.6g}", name,
                       names.size() == size ? fmt::format("'{}'", names[i]) : fmt::format("dimension {}", i),
                       (stored.*list)[i], (measured.*list)[i]);
  };
  for (size_t i = 0; i < size; ++i) {
    const double mean = std::abs(measured.mean[i]);
    // Nothing is learned from a constant, however it is normalised.
    const bool is_constant = measured.max[i] - measured.min[i] <= 4 * kFloatRounding * mean;
    const double spread = is_constant ? HUGE_VAL : std::fmax(measured.std[i], spreads.size() == size ? spreads[i] : 0);
    for (const auto& [name, list] :
         {std::pair{"mean", &Statistics::mean}, {"min", &Statistics::min}, {"max", &Statistics::max}}) {
      const double slack = slack_of(measured, i) + std::min(kShareOfValue * mean, kShareOfSpread * spread);
      if (!(std::abs((stored.*list)[i] - (measured.*list)[i]) <= slack)) return tell(name, list, i);
    }
    // Some divide by one less than the count.
    const double variance = measured.std[i] * measured.std[i];
    const double slack = (kShareOfVariance + 2.0 / measured.count) * variance +
                         std::min(kShareOfValue * mean * mean, kShareOfSpread * spread * spread) + 1e-10;
    if (!(std::abs(stored.std[i] * stored.std[i] - variance) <= slack)) return tell("std", &Statistics::std, i);
  }
  return {};
}

bool has_collapsed_deviation(const Statistics& pixels) {
  for (size_t i = 0; i < std::min({pixels.min.size(), pixels.max.size(), pixels.std.size()}); ++i) {
    if (pixels.max[i] - pixels.min[i] > 0.25 && pixels.std[i] < 0.01 * (pixels.max[i] - pixels.min[i])) return true;
  }
  return false;
}

std::shared_ptr<const Statistics> camera_statistics(const Json& stored, const Feature& camera, int64_t length) {
  constexpr double kSlack = 1e-4;
  Statistics statistics = parse_statistics(stored);
  const auto is_whole = [&](const std::vector<double>& values) {
    return std::ssize(values) == camera.shape.back() && std::ranges::all_of(values, [&](double value) {
             return std::isfinite(value) && (camera.camera->is_depth || (value >= -kSlack && value <= 1 + kSlack));
           });
  };
  const bool is_complete =
      is_whole(statistics.min) && is_whole(statistics.max) && is_whole(statistics.mean) && is_whole(statistics.std);
  if (!is_complete || statistics.count == 0 || has_collapsed_deviation(statistics)) return nullptr;
  for (size_t i = 0; i < statistics.mean.size(); ++i) {
    if (statistics.mean[i] < statistics.min[i] - kSlack || statistics.mean[i] > statistics.max[i] + kSlack)
      return nullptr;
  }
  if (!std::ranges::all_of(statistics.quantiles, is_whole)) statistics.quantiles = {};
  statistics.count = std::min(statistics.count, length);  // lerobot's streaming encoder counts pixels.
  return std::make_shared<const Statistics>(std::move(statistics));
}

}  // namespace robospool::lerobot
