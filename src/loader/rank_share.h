#pragma once

#include <cstdint>
#include <optional>

namespace robospool {

/// count * numerator / denominator, rounded down.
inline int64_t share_of(int64_t count, int64_t numerator, int64_t denominator) {
  return static_cast<int64_t>(static_cast<__int128>(count) * numerator / denominator);
}

/// One rank's range of an epoch's positions, cut into batches. A place counts from the start of that range.
class RankShare {
 public:
  struct Range {
    int64_t first;
    int64_t count;
  };
  struct Options {
    /// Over all ranks. None if the epoch ends when its stream does.
    std::optional<int64_t> steps;
    int64_t rank = 0;
    int64_t ranks = 1;
    int64_t batch_size = 1;
    bool drop_last = false;
    /// The most steps that Shuffle::Block mixes at a time.
    int64_t buffer_steps = 0;
  };

  RankShare() = default;
  /// Throws Usage if there are fewer steps than ranks.
  explicit RankShare(const Options& options);

  int64_t first_position() const { return range_.first; }
  int64_t batch_size() const { return batch_size_; }
  /// The same for every rank. None if the epoch ends when its stream does.
  std::optional<int64_t> batch_count() const { return batch_count_; }
  /// A batch's places.
  Range batch(int64_t number) const;

  /// The batches among which Block mixes its blocks; otherwise 1.
  int64_t buffer_batches() const { return buffer_batches_; }
  /// The places of the buffer that holds this one.
  Range buffer_around(int64_t place) const;

 private:
  Range range_{0, INT64_MAX};
  int64_t batch_size_ = 1;
  std::optional<int64_t> batch_count_;
  int64_t buffer_batches_ = 1;
};

}  // namespace robospool
