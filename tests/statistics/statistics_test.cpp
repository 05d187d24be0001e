#include "statistics/statistics.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include <gmock/gmock.h>

#include "model/columns.h"

namespace robospool {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::IsNan;

struct Measured {
  Statistics statistics;
  int passes = 0;
};

Measured measure(const std::vector<double>& values, int64_t memory) {
  StatisticsAccumulator accumulator(1, memory);
  int passes = 0;
  for (bool again = true; again; again = accumulator.next_pass(), ++passes) {
    for (size_t first = 0; first < values.size(); first += 700) {
      accumulator.add(number_column(std::span(values).subspan(first, std::min<size_t>(700, values.size() - first))));
    }
  }
  return {accumulator.result(), passes};
}

void expect_quantiles_of_sorted(const Statistics& statistics, std::vector<double> values) {
  std::ranges::sort(values);
  for (size_t i = 0; i < kQuantiles.size(); ++i) {
    const double position = kQuantiles[i] * static_cast<double>(values.size() - 1);
    const double lower = values[static_cast<size_t>(position)];
    const double upper = values[static_cast<size_t>(std::ceil(position))];
    EXPECT_NEAR(statistics.quantiles[i][0], std::lerp(lower, upper, position - std::floor(position)),
                1e-15 * std::max(std::abs(lower), std::abs(upper)));
  }
}

TEST(Statistics, MeasuresEachPositionOfTheLastAxis) {
  const std::vector<double> values = {4, 10, 2, 10, 3, 10, 1, 10};
  const Statistics statistics = statistics_of(shaped(number_column(values, DType::Int32), {2, 2}, 2), 2);
  EXPECT_EQ(statistics.count, 2);
  EXPECT_THAT(statistics.min, ElementsAre(1, 10));
  EXPECT_THAT(statistics.max, ElementsAre(4, 10));
  EXPECT_THAT(statistics.mean, ElementsAre(2.5, 10));
  EXPECT_THAT(statistics.std, ElementsAre(std::sqrt(1.25), 0));
  EXPECT_THAT(statistics.quantiles[1], ElementsAre(DoubleNear(1.3, 1e-15), 10));
}

TEST(Statistics, LeavesOutWhatIsNotFinite) {
  const std::vector<double> values = {1, NAN, INFINITY, NAN, 3, -INFINITY};
  const Statistics statistics = statistics_of(shaped(number_column(values), {2}, 3), 2);
  EXPECT_EQ(statistics.not_finite, 4);
  EXPECT_THAT(statistics.mean, ElementsAre(2, IsNan()));
  EXPECT_THAT(statistics.quantiles[2], ElementsAre(2, IsNan()));
}

TEST(Statistics, DoesNotCancelFarFromZero) {
  std::vector<double> values(10'000);
  for (size_t i = 0; i < values.size(); ++i) values[i] = 1e9 + static_cast<double>(i % 2);
  EXPECT_NEAR(measure(values, 1 << 20).statistics.std[0], 0.5, 1e-9);
}

TEST(Statistics, QuantilesAreExactInAnyMemory) {
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal;
  const std::vector<std::function<double()>> sources = {
      [&] { return normal(random); },
      [&] { return std::round(normal(random)); },
      [&] { return random() % 10 != 0 ? 1.0 : 1 + 1e-9 * normal(random); },
      [&] { return std::ldexp(normal(random), static_cast<int>(random() % 600) - 300); },
  };
  for (const auto& source : sources) {
    for (const size_t count : {1, 2, 3, 11, 101, 20'000}) {
      std::vector<double> values(count);
      std::ranges::generate(values, source);
      for (const int64_t memory : {0, 4'000, 1 << 20}) {
        expect_quantiles_of_sorted(measure(values, memory).statistics, values);
      }
    }
  }
}

TEST(Statistics, TakesFewPasses) {
  std::mt19937_64 random(2);
  std::vector<double> values(200'000);
  std::ranges::generate(values, [&] { return std::normal_distribution<double>()(random); });
  EXPECT_EQ(measure(values, 8 << 20).passes, 1);
  EXPECT_LE(measure(values, 200'000).passes, 4);
  std::ranges::generate(values, [&] { return static_cast<double>(random() % 2); });
  EXPECT_EQ(measure(values, 200'000).passes, 2);
}

TEST(Statistics, PoolingEqualsMeasuringTogether) {
  Statistics total;
  pool(total, statistics_of(number_column(std::vector<double>{1, 2, 3}), 1));
  pool(total, statistics_of(number_column(std::vector<double>{10}), 1));
  EXPECT_EQ(total.count, 4);
  EXPECT_THAT(total.mean, ElementsAre(4));
  EXPECT_THAT(total.std, ElementsAre(DoubleNear(std::sqrt(12.5), 1e-14)));
  EXPECT_FALSE(to_json(total).contains("q50"));
}

TEST(Statistics, ScalesPixels) {
  const Statistics statistics = statistics_of(PixelHistogram{{{{0, 3}, {255, 1}}}, 2}, 255);
  EXPECT_EQ(statistics.count, 2);
  EXPECT_THAT(statistics.mean, ElementsAre(0.25));
  EXPECT_THAT(statistics.quantiles[3], ElementsAre(DoubleNear(0.7, 1e-15)));
}

}  // namespace
}  // namespace robospool
