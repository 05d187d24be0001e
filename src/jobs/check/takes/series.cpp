#include "jobs/check/takes/series.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "statistics/line_fit.h"

namespace robospool::takes {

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
  LineFit fit;
  for (int64_t t = first; t < end; t += stride) fit.add(lead[t] - lead[first], follow[t + lag] - follow[first + lag]);
  return fit.correlation();
}

std::vector<int64_t> evenly_chosen(int64_t count, int64_t most) {
  std::vector<int64_t> chosen(std::min(count, most));
  for (int64_t i = 0; i < std::ssize(chosen); ++i) chosen[i] = (2 * i + 1) * count / (2 * std::ssize(chosen));
  return chosen;
}

}  // namespace robospool::takes
