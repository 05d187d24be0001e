#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "statistics/statistics.h"

namespace robospool {

using Quantiles = std::array<double, kQuantiles.size()>;

/// Of finite values, of which there must be some. It reorders them.
Quantiles quantiles_of(std::span<double> values);

/// Where a quantile lies among `count` sorted values: `fraction` of the way from rank `lower` to rank `upper`.
struct QuantileRank {
  QuantileRank(double quantile, int64_t count);
  double between(double lower_value, double upper_value) const;

  int64_t lower;
  int64_t upper;
  double fraction;
};

/// Finds the exact quantiles of finite values that do not fit in memory, by going over them again and again.
/// Each wanted rank lies in a bracket. A pass counts a bracket's values into bins, and the bin with the rank is the
/// next bracket. The search ends when that has one distinct value, or few enough to keep.
class QuantileSearch {
 public:
  QuantileSearch(int64_t count, double min, double max, int64_t memory);

  bool is_done() const { return brackets_.empty(); }
  void add(std::span<const double> values);
  void end_pass();
  /// Once it is done.
  Quantiles result() const;

 private:
  /// Some values, and the least and greatest of their keys: integers that sort as the values do.
  struct Bin {
    int64_t count = 0;
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
  };
  struct Bracket {
    Bin extent;
    int64_t first_rank;
    /// A pass fills `bins`, each 2^shift keys wide, or if there are none, `kept`.
    int shift = 0;
    std::vector<Bin> bins;
    std::vector<double> kept;
  };
  struct Wanted {
    int64_t rank;
    double value = 0;

    bool lies_in(int64_t first_rank, int64_t count) const { return rank >= first_rank && rank < first_rank + count; }
  };

  void narrow_to(const Bin& extent, int64_t first_rank);
  void settle(Bracket& bracket);
  void share_memory();
  void fill_sieve();

  int64_t count_;
  int64_t memory_;
  /// The lower and upper rank of each quantile.
  std::vector<Wanted> wanted_;
  std::vector<Bracket> brackets_;
  /// The whole range in cells of 2^sieve_shift_ keys, each true if a bracket reaches into it. One look here passes over
  /// most values, however many brackets there are.
  std::vector<uint8_t> sieve_;
  uint64_t least_key_;
  int sieve_shift_ = 0;
};

}  // namespace robospool
