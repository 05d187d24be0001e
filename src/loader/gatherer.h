#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/buffer_pool.h"
#include "base/fork_safe_mutex.h"
#include "loader/batch.h"
#include "loader/batch_layout.h"
#include "loader/episode_cache.h"
#include "loader/picture_writer.h"

namespace robospool {

struct Sample {
  int64_t episode = 0;
  int64_t step = 0;
  size_t source = 0;
  /// Random bits, for all that sample_draws.h draws.
  uint64_t seed = 0;
  /// The whole episode, if it has been read already.
  std::shared_ptr<const EpisodeData> data;
};

/// Turns any list of steps into a batch, reading and decoding only what they need. Episodes, decoders and the memory
/// of released batches are kept for the next call. Safe to use from many threads, and after fork().
class Gatherer {
 public:
  /// `memory` bounds what is kept, apart from pictures: their cache has no size unless its options give one. Throws
  /// Usage for options that do not suit the sources.
  Gatherer(std::vector<Source> sources, const BatchOptions& options, int64_t memory, const CacheOptions& cache = {})
      : Gatherer(BatchLayout(std::move(sources), options), memory / 2, memory / 2, {cache, open_disk_cache(cache)}) {}
  Gatherer(BatchLayout layout, int64_t episode_memory, int64_t batch_memory, PictureCache::Storage pictures);

  /// The samples may repeat and come in any order. It works on up to `threads` threads, this one included, and none
  /// outlives the call.
  Batch gather(std::vector<Sample> samples, int threads = 1) const;

  const BatchLayout& layout() const { return layout_; }
  const EpisodeCache& episodes() const { return episodes_; }
  const PictureCache& pictures() const { return pictures_; }
  BufferPool& buffers() const { return *buffers_; }

  /// A PictureWriter for one thread, which goes back to the Gatherer with its decoders open.
  std::shared_ptr<PictureWriter> borrow_writer() const;

 private:
  const BatchLayout layout_;
  const EpisodeCache episodes_;
  const std::shared_ptr<BufferPool> buffers_;
  mutable PictureCache pictures_;
  mutable ForkSafeMutex mutex_;
  mutable std::vector<std::unique_ptr<PictureWriter>> idle_writers_;
};

}  // namespace robospool
