#pragma once

#include <optional>
#include <vector>

#include "formats/rlds/tfrecord.h"

/// Finds the records of a damaged shard, for `check` and `repair`. The episodes after the damage keep their numbers.
namespace robospool::rlds {

/// A part of a shard: one record, or a run of bytes in which none can be found.
struct ShardPiece {
  std::optional<RecordSpan> record;
  /// Why there is no record, or else what is wrong with the header of one that is whole.
  std::optional<Error> damage;
  /// A piece without a record keeps the places of the episodes that were lost in it.
  int64_t episodes = 1;
};

/// The whole shard, in order. Past damage it searches for the next sound header. Only payloads beside damage are read.
std::vector<ShardPiece> find_pieces(const File& file);

/// Where the episodes lie in a shard that is not as dataset_info.json says.
class Salvage {
 public:
  explicit Salvage(std::vector<ShardPiece> pieces);

  int64_t episodes() const { return ends_.empty() ? 0 : ends_.back(); }
  /// Throws for an episode that was lost.
  RecordSpan record(int64_t position) const;

 private:
  std::vector<ShardPiece> pieces_;
  /// The episodes up to the end of each piece.
  std::vector<int64_t> ends_;
};

}  // namespace robospool::rlds
