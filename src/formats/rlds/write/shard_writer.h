#pragma once

#include "formats/rlds/metadata.h"
#include "formats/rlds/write/layout.h"
#include "model/writer.h"

/// What writing a new dataset and appending share. Each part of a job is one shard, which gets its name at the end.
namespace robospool::rlds {

/// `layout` and `findings` must outlive it.
std::unique_ptr<PartWriter> make_shard_writer(const Layout& layout, Findings& findings, const LocalPath& folder);

/// With an underscore for each character that is not a letter, a digit or one of `others`.
std::string word_of(std::string text, std::string_view others = {});

/// For each split of the spec, a name that TFDS allows. Those of `existing` are taken as they are.
std::vector<std::string> split_names(const WriteSpec& spec, const std::vector<Split>& existing = {});

int64_t count_parts(std::span<const Receipt> receipts, size_t split);

struct StagedShards {
  /// As `shardLengths` has them.
  Json lengths = Json::array();
  int64_t payload_bytes = 0;
};

/// Adds the moves that make a split's parts the last shards of `naming`.
StagedShards stage_shards(std::span<const Receipt> receipts, size_t split, const ShardNaming& naming,
                          const LocalPath& staging, StagedDataset& staged);

/// The tree, with its declared number of steps only if every episode of `receipts` has it.
Json with_true_length(Json tree, std::span<const Receipt> receipts);

/// It leaves out what the source declared as RLDS, since the files beside it say that.
Json side_file_of(DatasetInfo info, const Layout& layout);

}  // namespace robospool::rlds
