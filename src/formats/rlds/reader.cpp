#include "formats/rlds/reader.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "formats/rlds/decode.h"
#include "formats/rlds/known_datasets.h"
#include "formats/rlds/record.h"
#include "formats/rlds/undeclared_keys.h"
#include "media/still.h"

namespace robospool::rlds {
namespace {

constexpr int64_t kSniffedEpisodes = 16;

Clip read_clip(const std::shared_ptr<const Record>& record, size_t position, const Feature& feature, Place place) {
  const KeyTable& keys = record->shards->keys();
  const RecordMap::Region& region = record->region(position);
  const int64_t steps = record->steps();
  require_kind(region.kind, region.size == 0, keys.leaves()[position].list_kind());
  if (record->frame_count(position) != steps) {
    throw wrong_count(region.kind, "picture", record->frame_count(position), steps);
  }
  auto frame = [record, position, place](int64_t step) {
    try {
      return record->frame(position, step);
    } catch (Error& error) {
      error.at(place).at({.step = step});
      throw;
    }
  };
  return Clip::of_stills(*feature.camera->coding, feature.picture_shape(), steps, std::move(frame))
      .found_at(std::move(place));
}

class RldsDataset : public Dataset {
 public:
  RldsDataset(DatasetInfo info, std::shared_ptr<const ShardSet> shards, bool ignores_undeclared_keys)
      : shards_(std::move(shards)), ignores_undeclared_keys_(ignores_undeclared_keys) {
    info_ = std::move(info);
  }

  Episode read(int64_t episode, const ReadRequest& request) const override {
    const std::string& file = shards_->shards()[shards_->shard_of(episode)].path.str();
    const Feature* current = nullptr;
    try {
      const auto record = std::make_shared<const Record>(Record::load(shards_, episode, request));
      if (record->payload && !ignores_undeclared_keys_) require_known_keys(*record);
      Episode result{record->steps(), std::vector<Column>(schema().features.size())};
      for (size_t i = 0; i < result.columns.size(); ++i) {
        if (!request.wants(i)) continue;
        current = &schema().features[i];
        if (current->camera) {
          result.columns[i].clip =
              read_clip(record, i, *current, {.file = file, .episode = episode, .feature = current->name});
        } else {
          result.columns[i].values = record->column(i);
        }
      }
      return result;
    } catch (Error& error) {
      // The record was sound when it was indexed. If it no longer is, that is the cause to report.
      if (request.access == Access::Sparse && error.kind() == ErrorKind::Corrupt) {
        within({.episode = episode}, [&] { shards_->require_intact(episode); });
      }
      error.at({.file = file, .episode = episode, .feature = current ? current->name : ""});
      throw;
    }
  }

  Extent extent(int64_t episode) const override {
    const Shard& shard = shards_->shards()[shards_->shard_of(episode)];
    return {.bytes = shard.episode_bytes ? *shard.episode_bytes : shard.path.stat().size / shard.episodes};
  }

  int64_t length(int64_t episode) const override { return shards_->map_record(episode).map.steps(); }

 private:
  const std::shared_ptr<const ShardSet> shards_;
  const bool ignores_undeclared_keys_;
};

/// Sets each camera's coding from its first picture in this shard. Returns false if the shard has none.
bool sniff_shard(const std::shared_ptr<const ShardSet>& shards, size_t shard, std::vector<Leaf>& leaves) {
  ReadRequest pictures;
  for (const Leaf& leaf : leaves) pictures.features.push_back(leaf.storage == Storage::Picture);
  if (std::ranges::count(pictures.features, true) == 0) return true;
  const auto file = shards->file(shard);
  for (int64_t i = 0, offset = 0; i < kSniffedEpisodes && offset < file->size(); ++i) {
    const RecordSpan span = record_at(*file, offset);
    offset = span.end();
    Payload payload(*file, span);
    const Record record{shards, shard, {span, RecordMap::scan(payload, shards->keys(), pictures)}};
    if (record.steps() == 0) continue;
    for (size_t leaf = 0; leaf < leaves.size(); ++leaf) {
      if (!pictures.wants(leaf) || record.frame_count(leaf) == 0) continue;
      leaves[leaf].coding = read_still_header(view_of(record.frame(leaf, 0))).coding;
    }
    return true;
  }
  return false;
}

/// TFDS stores ready-made picture files unchecked, so `encodingFormat` may be wrong, and it is often absent.
void sniff_codings(const std::shared_ptr<const ShardSet>& shards, std::vector<Leaf>& leaves) {
  int64_t tries_left = kSniffedEpisodes;
  for (size_t shard = 0; shard < shards->shards().size() && tries_left > 0; ++shard) {
    const Path& path = shards->shards()[shard].path;
    if (!path.is_file()) continue;
    --tries_left;
    try {
      if (sniff_shard(shards, shard, leaves)) return;
    } catch (const Error& error) {
      // Reading the episode will report it, if it is ever wanted.
      if (is_outage(error)) throw;
    }
  }
}

Schema schema_of(const Metadata& metadata) {
  Schema schema;
  for (const Leaf& leaf : metadata.leaves) {
    if (!leaf.is_task_copy) schema.features.push_back(feature_of(leaf));
  }
  schema.task = guess_task_feature(schema.features);
  // A dataset that we wrote may have been edited, and has its roles in the side file.
  if (metadata.info.side_file.is_null()) declare_known_roles(metadata.info.name, schema);
  return schema;
}

bool is_fully_indexed(const ShardSet& shards) {
  for (size_t shard = 0; shard < shards.shards().size(); ++shard) {
    if (!shards.is_indexed(shard)) return false;
  }
  return true;
}

void count_steps(const ShardSet& shards, DatasetInfo& info, const ReadOptions& options) {
  std::vector<int64_t> steps(shards.shards().size());
  try {
    parallel_for(std::ssize(steps), options.resources.threads, [&](int64_t i) {
      const Shard& shard = shards.shards()[i];
      for (int64_t j = 0; j < shard.episodes; ++j) steps[i] += shards.map_record(shard.first_episode + j).map.steps();
    });
  } catch (const Error& error) {
    if (error.code().empty()) throw;
    return options.findings->warn(error.code(), error.place(), "the steps cannot be counted: {}", error.cause());
  }
  for (Split& split : info.splits) split.steps = 0;
  for (size_t i = 0; i < steps.size(); ++i) *info.splits[shards.shards()[i].split].steps += steps[i];
}

}  // namespace

std::shared_ptr<const ShardSet> shards_of(const Metadata& metadata, const ReadOptions& options) {
  return within({.file = metadata.info.root.str()}, [&] {
    return std::make_shared<const ShardSet>(metadata.shards, KeyTable(metadata.leaves), options.index);
  });
}

DatasetInfo describe(const Path& root, const ReadOptions& options) {
  Metadata metadata = read_metadata(root, *options.findings);
  DatasetInfo& info = metadata.info;
  if (!metadata.obstacle) {
    if (root.is_local()) add_undeclared_leaves(metadata, options);
    const auto shards = shards_of(metadata, options);
    if (root.is_local()) sniff_codings(shards, metadata.leaves);
    const std::optional<int64_t> bytes = local_bytes(shards->shards());
    if (bytes) info.bytes = bytes;
    if ((bytes && is_small_and_local(shards->shards())) || is_fully_indexed(*shards))
      count_steps(*shards, info, options);
  } else if (metadata.obstacle->kind() == ErrorKind::Unsupported) {
    options.findings->warn("format-unsupported", metadata.obstacle->place(), "{}", metadata.obstacle->cause());
  }
  info.schema = schema_of(metadata);
  return std::move(info);
}

DatasetPtr open(const Path& root, const ReadOptions& options) {
  Metadata metadata = read_metadata(root, *options.findings);
  if (!metadata.obstacle) add_undeclared_leaves(metadata, options);
  return dataset_of(std::move(metadata), options);
}

DatasetPtr dataset_of(Metadata metadata, const ReadOptions& options) {
  if (metadata.obstacle) throw Error(*metadata.obstacle);
  auto shards = shards_of(metadata, options);
  sniff_codings(shards, metadata.leaves);
  for (Leaf& leaf : metadata.leaves) {
    if (leaf.storage == Storage::Picture && !leaf.coding) leaf.coding = Coding::Png;  // As TFDS writes by default.
  }
  metadata.info.schema = schema_of(metadata);
  return std::make_shared<const RldsDataset>(std::move(metadata.info), std::move(shards),
                                             options.format.text(kUndeclaredKeysFlag) == "ignore");
}

}  // namespace robospool::rlds
