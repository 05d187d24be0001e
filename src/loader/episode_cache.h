#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "base/lru_cache.h"
#include "loader/batch.h"
#include "loader/batch_layout.h"

namespace robospool {

/// One field of one episode, ready to be copied from. The member for the field's kind is filled in.
struct FieldData {
  /// Whether one row serves for every step.
  bool is_constant = false;
  /// Already scaled, and of the field's dtype.
  Bytes numbers;
  /// For a relative field, the states. They and the numbers are then Float64, as stored.
  Bytes states;
  /// Whether the numbers may be part of a mapped file, which can be rewritten under them.
  bool is_mapped = false;
  /// Each text with the first step that has it.
  std::vector<std::pair<int64_t, SharedText>> texts;
  ArrayPtr others;
  Clip clip;

  const SharedText& text_at(int64_t row) const;
};

struct EpisodeData {
  int64_t length = 0;
  /// By Field::Origin::slot.
  std::vector<FieldData> fields;
  /// Why it could not be read. It then has nothing else.
  std::optional<Error> damage;
  int64_t memory_size = 0;
};

/// Reads episodes for one layout, and keeps those used last. Values and clips are kept apart: values are small and
/// slow to read again, while clips are cheap to make and hold on to their videos' tables.
/// Safe to use from many threads, and across fork().
class EpisodeCache {
 public:
  using Pointer = std::shared_ptr<const EpisodeData>;

  /// The layout must outlive it.
  EpisodeCache(const BatchLayout& layout, int64_t memory);

  /// Every field but the pictures.
  Pointer values(size_t source, int64_t episode) const;
  /// Pictures alone, none of them read yet: those of the candidate in this slot, or else of all the plain cameras.
  Pointer clips(size_t source, int64_t episode, std::optional<size_t> candidate) const;
  /// Both, read ahead and verified. It is not kept.
  Pointer whole(size_t source, int64_t episode) const;

 private:
  enum class Part { Values, Clips, Whole };
  using Seconds = std::chrono::duration<double>;

  /// With the time that reading took, or zero if it was at hand.
  std::pair<Pointer, Seconds> timed_values(size_t source, int64_t episode) const;
  Pointer read(size_t source, int64_t episode, Part part, std::optional<size_t> candidate = {}) const;

  const BatchLayout& layout_;
  const int64_t memory_;
  const bool holds_all_values_;
  mutable LruCache<std::pair<size_t, int64_t>, EpisodeData> values_;
  mutable LruCache<std::tuple<size_t, int64_t, std::optional<size_t>>, EpisodeData> clips_;
};

}  // namespace robospool
