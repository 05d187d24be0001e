#include "jobs/check/takes/series.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace robospool::takes {

double quantile_of(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  const auto at = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

double spread_of(std::vector<double> values) {
  constexpr double kMadToDeviation = 1.4826;
  const double median = median_of(values);
  for (double& value : values) value = std::abs(value - median);
  return kMadToDeviation * median_of(std::move(values));
}

double mean_of(Series values) {
  return values.empty() ? 0 : std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double range_of(Series values) {
  if (values.empty()) return 0;
  const auto [min, max] = std::ranges::minmax(values);
  return max - min;
}

/// From step to step, white noise changes by twice its variance, and any motion by far less than its own.
bool is_flat(Series values) {
  if (range_of(values) == 0) return true;
  const double mean = mean_of(values);
  double variance = 0, change = 0;
  for (size_t i = 1; i < values.size(); ++i) {
    variance += (values[i] - mean) * (values[i] - mean);
    change += (values[i] - values[i - 1]) * (values[i] - values[i - 1]);
  }
  return change >= variance;
}

double correlation_at(Series lead, Series follow, int64_t lag) {
  constexpr int64_t kStepsToUse = 200;
  const int64_t first = std::max<int64_t>(0, -lag);
  const int64_t end = std::min<int64_t>(std::ssize(lead), std::ssize(follow) - lag);
  if (end - first < 3) return 0;
  const int64_t stride = std::max<int64_t>(1, std::ssize(lead) / kStepsToUse);
  double count = 0, x = 0, y = 0, xx = 0, yy = 0, xy = 0;
  for (int64_t t = first; t < end; t += stride) {
    const double a = lead[t] - lead[first];
    const double b = follow[t + lag] - follow[first + lag];
    count += 1;
    x += a;
    y += b;
    xx += a * a;
    yy += b * b;
    xy += a * b;
  }
  const double product = (xx - x * x / count) * (yy - y * y / count);
  return product > 0 && std::isfinite(product) ? (xy - x * y / count) / std::sqrt(product) : 0;
}

std::vector<int64_t> evenly_chosen(int64_t count, int64_t most) {
  std::vector<int64_t> chosen(std::min(count, most));
  for (int64_t i = 0; i < std::ssize(chosen); ++i) chosen[i] = (2 * i + 1) * count / (2 * std::ssize(chosen));
  return chosen;
}

}  // namespace robospool::takes
