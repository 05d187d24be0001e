#pragma once

#include <cstdint>
#include <future>
#include <optional>
#include <span>
#include <vector>

#include "loader/step_order.h"

namespace robospool {

/// Where a buffer of a StepStream begins.
struct Bookmark {
  /// How often the stream has been through all its episodes.
  int64_t cycle = 0;
  /// The episodes before it in this cycle.
  int64_t episodes = 0;
  /// The steps before it in all cycles.
  int64_t steps = 0;
};

/// A dataset's steps as they come from reading it whole: shards in a shuffled order, each from front to back, a
/// bufferful of episodes at a time, and the steps of each buffer shuffled. The next buffer is read meanwhile.
/// For one thread at a time.
class StepStream {
 public:
  struct Options {
    size_t source = 0;
    uint64_t key = 0;
    /// Of the episodes' stored size, which is known before they are read.
    int64_t buffer_bytes = 0;
    /// The draws from each episode, or null if its length is unknown. With them, buffers can be passed over without
    /// being read.
    const std::vector<int64_t>* lengths = nullptr;
    /// It keeps to this one of `parts` equal shares of the episodes.
    int64_t part = 0;
    int64_t parts = 1;
    /// Whether it goes round again, in a new order.
    bool repeats = false;
    int threads = 1;
  };

  /// The Gatherer and the lengths must outlive it.
  StepStream(const Gatherer& gatherer, const Options& options, Bookmark start);

  /// The step at `position`, which must not lie before bookmark(); none past the end. An episode that is damaged and of
  /// unknown length has no steps, and is added to `lost`.
  std::optional<Sample> at(int64_t position, std::vector<Error>& lost);
  const Bookmark& bookmark() const { return start_; }

 private:
  using Episodes = std::vector<EpisodeCache::Pointer>;

  struct Buffer {
    std::span<const int64_t> numbers;
    StepRanges steps;
    /// Empty until one is needed.
    Episodes episodes;
  };

  void order_episodes();
  std::span<const int64_t> numbers_from(int64_t first) const;
  Episodes read(std::span<const int64_t> numbers) const;
  Episodes take_or_read(std::span<const int64_t> numbers);
  void open_buffer(std::vector<Error>& lost);
  bool leave_buffer();
  void read_ahead();

  const Gatherer& gatherer_;
  const Options options_;
  const Dataset& dataset_;
  Bookmark start_;
  std::vector<int64_t> order_;
  std::optional<Buffer> buffer_;
  /// The episodes of the buffer after this one. It is last, since its thread uses the rest.
  std::future<Episodes> ahead_;
};

}  // namespace robospool
