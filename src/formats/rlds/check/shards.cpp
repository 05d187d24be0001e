#include <algorithm>
#include <span>

#include "base/parallel.h"
#include "base/text.h"
#include "formats/rlds/check/examine.h"

namespace robospool::rlds {
namespace {

/// What the headers of one shard tell.
struct ShardScan {
  /// Reading the episodes of a shard that cannot be opened will report it.
  bool is_present = false;
  int64_t bytes = 0;
  std::vector<ShardPiece> pieces;

  int64_t records() const {
    return std::ranges::count_if(pieces, [](const ShardPiece& one) { return one.record.has_value(); });
  }
  bool is_damaged() const {
    return std::ranges::any_of(pieces, [](const ShardPiece& one) { return one.damage.has_value(); });
  }
};

ShardScan scan_shard(const Shard& shard) {
  const auto file = unless_damaged([&] { return File(shard.path, /*may_be_empty=*/shard.episodes == 0); });
  return file ? ShardScan{true, file->size(), find_pieces(*file)} : ShardScan();
}

void report_lossless(Findings& findings, Place place, std::string message) {
  findings.add({.code = "tfrecord-damaged",
                .severity = Severity::Error,
                .message = std::move(message),
                .place = std::move(place),
                .remedy = Remedy::Lossless});
}

/// Shares the episodes that have no record among the damaged pieces, so that later ones keep their numbers.
void place_lost_episodes(std::vector<ShardPiece>& pieces, int64_t lost) {
  ShardPiece* last = nullptr;
  for (ShardPiece& piece : pieces) {
    if (piece.record) continue;
    piece.episodes = std::clamp<int64_t>(lost--, 0, 1);
    last = &piece;
  }
  if (last != nullptr && lost > 0) last->episodes += lost;
}

/// Corrects the shard's count of episodes, and gives it a Salvage, where its headers contradict dataset_info.json.
/// `is_split_whole` says that a shard with too few records was miscounted, and not cut at the end of one.
void reconcile(Shard& shard, ShardScan scan, bool is_split_whole, Findings& findings) {
  const int64_t lost = shard.episodes - scan.records();
  if (!scan.is_present || (lost == 0 && !scan.is_damaged())) return;
  const Error miscount = miscounted(shard, scan.records());
  if (lost < 0 || (lost > 0 && is_split_whole)) {
    report_lossless(findings, miscount.place(), miscount.cause());
  } else if (lost > 0 && std::ssize(scan.pieces) == scan.records()) {
    scan.pieces.push_back({.damage = miscount});
  }
  place_lost_episodes(scan.pieces, lost);
  for (const ShardPiece& piece : scan.pieces) {
    if (!piece.damage || (!piece.record && piece.episodes > 0)) continue;
    report_lossless(findings, piece.damage->place(),
                    piece.damage->cause() +
                        (piece.record ? ", but the rest of it is whole" : ", but every listed episode lies elsewhere"));
  }
  shard.salvage = std::make_shared<const Salvage>(std::move(scan.pieces));
  shard.episodes = shard.salvage->episodes();
}

/// Whether a split's shards are sound, and hold all of its episodes or all of its bytes.
bool is_whole(const Split& split, std::optional<int64_t> stated_bytes, std::span<const ShardScan> scans) {
  int64_t records = 0;
  int64_t bytes = 0;
  for (const ShardScan& scan : scans) {
    if (scan.is_damaged()) return false;
    records += scan.records();
    bytes += scan.bytes - kFramingBytes * scan.records();
  }
  return records >= split.episodes || bytes == stated_bytes;
}

}  // namespace

void examine_shards(Metadata& metadata, const Examination& examination) {
  std::vector<Shard>& shards = metadata.shards;
  std::vector<ShardScan> scans(shards.size());
  parallel_for(std::ssize(shards), examination.reading.resources.threads,
               [&](int64_t i) { scans[i] = scan_shard(shards[i]); });
  size_t next = 0;
  int64_t episodes = 0;
  for (size_t position = 0; position < metadata.info.splits.size(); ++position) {
    Split& split = metadata.info.splits[position];
    const bool is_split_whole =
        is_whole(split, metadata.payload_bytes[position], std::span(scans).subspan(next, split.shard_episodes.size()));
    split.episodes = 0;
    for (int64_t& length : split.shard_episodes) {
      Shard& shard = shards[next];
      reconcile(shard, std::move(scans[next++]), is_split_whole, examination.findings());
      shard.first_episode = episodes;
      length = shard.episodes;
      episodes += length;
      *split.episodes += length;
    }
  }
}

}  // namespace robospool::rlds
