#include "statistics/quantile_search.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/error.h"

namespace robospool {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;
constexpr int64_t kFewestBins = 8;
constexpr int64_t kMostBins = 1 << 16;

uint64_t key_of(double value) {
  const auto bits = std::bit_cast<uint64_t>(value + 0.0);  // The sum makes one value of the two zeros.
  // A negative value has all its bits turned, and another only the sign's. A branch here would be a coin toss.
  return bits ^ (static_cast<uint64_t>(static_cast<int64_t>(bits) >> 63) | kSignBit);
}

double value_of(uint64_t key) { return std::bit_cast<double>((key & kSignBit) != 0 ? key ^ kSignBit : ~key); }

/// Puts the values of these ascending ranks, which lie in first..end-1, where sorting would.
void select_ranks(std::span<double> values, int64_t first, int64_t end, std::span<const int64_t> ranks) {
  if (ranks.empty()) return;
  const size_t middle = ranks.size() / 2;
  const int64_t rank = ranks[middle];
  const auto at = [&](int64_t position) { return values.begin() + position; };
  if (rank == first) {
    std::iter_swap(at(rank), std::min_element(at(first), at(end)));
  } else if (rank == end - 1) {
    std::iter_swap(at(rank), std::max_element(at(first), at(end)));
  } else {
    std::nth_element(at(first), at(rank), at(end));
  }
  select_ranks(values, first, rank, ranks.first(middle));
  select_ranks(values, rank + 1, end, ranks.subspan(middle + 1));
}

}  // namespace

QuantileRank::QuantileRank(double quantile, int64_t count) {
  const double position = quantile * static_cast<double>(count - 1);
  lower = static_cast<int64_t>(position);
  upper = std::min(lower + 1, count - 1);
  fraction = position - static_cast<double>(lower);
}

double QuantileRank::between(double lower_value, double upper_value) const {
  const double gap = upper_value - lower_value;
  if (!std::isfinite(gap)) return std::lerp(lower_value, upper_value, fraction);
  // From the nearer end, which rounds as NumPy does.
  return fraction < 0.5 ? lower_value + gap * fraction : upper_value - gap * (1 - fraction);
}

Quantiles quantiles_of(std::span<double> values) {
  const int64_t count = std::ssize(values);
  if (!std::ranges::is_sorted(values)) {
    std::array<int64_t, 2 * kQuantiles.size()> ranks{};
    for (size_t i = 0; i < kQuantiles.size(); ++i) {
      const QuantileRank rank(kQuantiles[i], count);
      ranks[2 * i] = rank.lower;
      ranks[2 * i + 1] = rank.upper;
    }
    std::ranges::sort(ranks);
    select_ranks(values, 0, count, {ranks.begin(), std::unique(ranks.begin(), ranks.end())});
  }
  Quantiles result{};
  for (size_t i = 0; i < kQuantiles.size(); ++i) {
    const QuantileRank rank(kQuantiles[i], count);
    result[i] = rank.between(values[rank.lower], values[rank.upper]);
  }
  return result;
}

QuantileSearch::QuantileSearch(int64_t count, double min, double max, int64_t memory)
    : count_(count), memory_(memory), least_key_(key_of(min)) {
  const auto cells = static_cast<uint64_t>(std::clamp(memory / int64_t{sizeof(Bin)}, kFewestBins, kMostBins));
  const uint64_t width = key_of(max) - least_key_;
  while (width >> sieve_shift_ >= cells) ++sieve_shift_;
  sieve_.resize((width >> sieve_shift_) + 1);
  for (const double quantile : kQuantiles) {
    const QuantileRank rank(quantile, count);
    wanted_.push_back({rank.lower});
    wanted_.push_back({rank.upper});
  }
  narrow_to({count, key_of(min), key_of(max)}, 0);
  share_memory();
  fill_sieve();
}

void QuantileSearch::add(std::span<const double> values) {
  // Copies, which the compiler need not load again after each count.
  const std::span<const uint8_t> sieve = sieve_;
  const std::span<Bracket> brackets = brackets_;
  const uint64_t least_key = least_key_;
  const int sieve_shift = sieve_shift_;
  for (const double value : values) {
    const uint64_t key = key_of(value);
    const uint64_t cell = (key - least_key) >> sieve_shift;
    if (cell >= sieve.size() || sieve[cell] == 0) continue;
    for (Bracket& bracket : brackets) {
      const uint64_t distance = key - bracket.extent.low;
      if (distance > bracket.extent.high - bracket.extent.low) continue;
      if (bracket.bins.empty()) {
        bracket.kept.push_back(value);
      } else {
        Bin& bin = bracket.bins[distance >> bracket.shift];
        bin = {bin.count + 1, std::min(bin.low, key), std::max(bin.high, key)};
      }
      break;
    }
  }
}

void QuantileSearch::end_pass() {
  for (Bracket& bracket : std::exchange(brackets_, {})) settle(bracket);
  share_memory();
  fill_sieve();
}

Quantiles QuantileSearch::result() const {
  Quantiles result{};
  for (size_t i = 0; i < kQuantiles.size(); ++i) {
    result[i] = QuantileRank(kQuantiles[i], count_).between(wanted_[2 * i].value, wanted_[2 * i + 1].value);
  }
  return result;
}

void QuantileSearch::narrow_to(const Bin& extent, int64_t first_rank) {
  bool is_open = false;
  for (Wanted& wanted : wanted_) {
    if (!wanted.lies_in(first_rank, extent.count)) continue;
    // This is the answer if the bracket's values are all alike, and is replaced if not.
    wanted.value = value_of(extent.low);
    is_open = extent.low != extent.high;
  }
  if (is_open) brackets_.push_back({extent, first_rank});
}

void QuantileSearch::settle(Bracket& bracket) {
  int64_t seen = std::ssize(bracket.kept);
  for (const Bin& bin : bracket.bins) {
    if (bin.count > 0) narrow_to(bin, bracket.first_rank + seen);
    seen += bin.count;
  }
  if (seen != bracket.extent.count)
    throw Error(ErrorKind::Corrupt, "the values changed while they were being measured");
  for (Wanted& wanted : wanted_) {
    if (!wanted.lies_in(bracket.first_rank, std::ssize(bracket.kept))) continue;
    const auto place = bracket.kept.begin() + (wanted.rank - bracket.first_rank);
    std::ranges::nth_element(bracket.kept, place);
    wanted.value = *place;
  }
}

void QuantileSearch::share_memory() {
  for (Bracket& bracket : brackets_) {
    const int64_t share = std::max<int64_t>(memory_ / std::ssize(brackets_), kFewestBins * sizeof(Bin));
    if (bracket.extent.count <= share / int64_t{sizeof(double)}) {
      bracket.kept.reserve(bracket.extent.count);
      continue;
    }
    const auto bins = static_cast<uint64_t>(std::min(share / int64_t{sizeof(Bin)}, kMostBins));
    const uint64_t width = bracket.extent.high - bracket.extent.low;
    while (width >> bracket.shift >= bins) ++bracket.shift;
    bracket.bins.resize((width >> bracket.shift) + 1);
  }
}

void QuantileSearch::fill_sieve() {
  std::ranges::fill(sieve_, 0);
  const auto cell_of = [&](uint64_t key) { return sieve_.data() + ((key - least_key_) >> sieve_shift_); };
  for (const Bracket& bracket : brackets_) std::fill(cell_of(bracket.extent.low), cell_of(bracket.extent.high) + 1, 1);
}

}  // namespace robospool
