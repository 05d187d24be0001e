#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/disk_cache.h"
#include "loader/batch_layout.h"
#include "loader/cache/cache_options.h"
#include "loader/cache/memory_cache.h"

namespace robospool {

/// Null unless the options name a folder. While it lives, what the process reads from URLs is kept there too.
std::shared_ptr<DiskCache> open_disk_cache(const CacheOptions& options);

/// Keeps pictures as they are once decoded and resized, before anything is drawn for a sample. A picture's key is made
/// of what it is decoded from (a still's bytes, or a video and a frame) and all that is done to it. No view is part of
/// the key, so none can make it stale. Safe to use from many threads, and across fork().
class PictureCache {
 public:
  /// A frame of an episode's clip, in the field's shape.
  struct Picture {
    const Field& field;
    size_t source;
    int64_t episode;
    /// Its position in the source's schema.
    size_t feature;
    const Clip& clip;
    int64_t frame;
    bool is_planar;
    /// Whether it goes straight into a batch, from where the loader does not read it again.
    bool is_final;
  };
  /// Decodes the picture from this clip, which has the same frame at the same position.
  using Decode = std::function<void(const Clip&)>;

  struct Counts {
    /// In this process.
    int64_t hits = 0;
    int64_t misses = 0;
    /// Over all who share it.
    int64_t bytes = 0;
    int64_t limit = 0;
  };

  struct Storage {
    CacheOptions options;
    /// What open_disk_cache() gave for them.
    std::shared_ptr<DiskCache> disk;
    int64_t default_memory = 0;
  };

  PictureCache(const BatchLayout& layout, Storage storage);

  /// Fills `pixels` from the cache, or else calls `decode` to do so and keeps the result if there is room.
  void fill(const Picture& picture, uint8_t* pixels, const Decode& decode);
  Counts counts() const;

 private:
  DiskCache::Key key_of(const Picture& picture, const Digest& content) const;
  bool read(const DiskCache::Key& key, std::span<uint8_t> pixels, bool is_final);
  bool write(const DiskCache::Key& key, std::span<const uint8_t> pixels);
  Digest digest_of_bare_frame(const Picture& picture);
  void fill_still(const Picture& picture, std::span<uint8_t> pixels, const Decode& decode);

  const std::shared_ptr<DiskCache> disk_;
  const bool yields_memory_;
  std::optional<MemoryCache> memory_;
  /// From the place of a still or a bare video's frame in this loader's datasets to the digest of its bytes, so that a
  /// hit need not read them.
  std::optional<MemoryCache> digests_;
  /// By source, what sets its groups on disk apart.
  std::vector<Digest> sources_;
  /// The size of the sources that are behind URLs, whose own bytes save more time than pictures do.
  int64_t remote_bytes_ = 0;
  std::atomic<int64_t> hits_ = 0;
  std::atomic<int64_t> misses_ = 0;
};

}  // namespace robospool
