#include "formats/rlds/undeclared_keys.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/limits.h"
#include "base/parallel.h"
#include "formats/rlds/reader.h"
#include "model/value_json.h"

namespace robospool::rlds {
namespace {

constexpr int64_t kMostSampledRecords = 2000;
constexpr int64_t kMostTriedShards = 16;
constexpr int64_t kVaries = -1;

/// What the sampled records hold under one key.
struct KeyUsage {
  ListKind kind = ListKind::Absent;
  /// The number of values in each record, and in each of its steps.
  int64_t per_record = kVaries;
  int64_t per_step = kVaries;
  bool is_text = true;

  /// The order of merging does not matter. Lists of another kind than the one that wins are errors when they are read.
  void merge(const KeyUsage& other) {
    kind = std::min(kind, other.kind);
    if (per_record != other.per_record) per_record = kVaries;
    if (per_step != other.per_step) per_step = kVaries;
    is_text &= other.is_text;
  }
};

using KeyUsages = std::map<std::string, KeyUsage>;

KeyUsage usage_of(const List& list, int64_t steps) {
  KeyUsage usage{.kind = list.kind};
  if (list.kind == ListKind::Strings) {
    const std::vector<std::string_view> strings = strings_of(list);
    usage.per_record = std::ssize(strings);
    usage.is_text = std::ranges::all_of(strings, [](std::string_view one) { return escape_text(one) == one; });
  } else {
    usage.per_record = list.kind == ListKind::Floats ? std::ssize(floats_of(list)) : std::ssize(integers_of(list));
  }
  if (steps > 0 && usage.per_record % steps == 0) usage.per_step = usage.per_record / steps;
  return usage;
}

/// Nothing for a damaged record, which is reported when it is read.
KeyUsages sample_record(const File& file, const RecordSpan& span, const KeyTable& keys) try {
  Payload lazy(file, span);
  if (unknown_lists(lazy, keys).empty()) return {};
  // A flipped bit in a key's name must not become a feature, so the checksum is verified first.
  Payload payload(read_payload(file, span));
  const int64_t steps = RecordMap::scan(payload, keys).steps();
  KeyUsages usages;
  for (const auto& [key, region] : unknown_lists(payload, keys)) {
    usages[key] = usage_of({region.kind, payload.peek(region.offset, region.size)}, steps);
  }
  return usages;
} catch (const Error& error) {
  if (is_outage(error) || !is_about_the_data(error)) throw;
  return {};
}

/// The first `count` records of a shard, or as many of them as can be found.
std::vector<RecordSpan> leading_records(const ShardSet& shards, size_t shard, int64_t count) {
  std::vector<RecordSpan> spans;
  if (!shards.shards()[shard].path.is_file()) return spans;
  for (int64_t i = 0; i < count; ++i) {
    try {
      spans.push_back(shards.find_record(shards.shards()[shard].first_episode + i));
    } catch (const Error& error) {
      if (is_outage(error) || !is_about_the_data(error)) throw;
      if (!shards.shards()[shard].salvage) break;
    }
  }
  return spans;
}

KeyUsages sample_first_record(const ShardSet& shards) {
  for (int64_t shard = 0; shard < std::min(std::ssize(shards.shards()), kMostTriedShards); ++shard) {
    for (const RecordSpan& span : leading_records(shards, shard, 1)) {
      return sample_record(*shards.file(shard), span, shards.keys());
    }
  }
  return {};
}

KeyUsages sample_all_records(const ShardSet& shards, const Resources& resources) {
  KeyUsages all;
  std::mutex mutex;
  parallel_for(std::ssize(shards.shards()), resources.threads, [&](int64_t shard) {
    for (const RecordSpan& span : leading_records(shards, shard, shards.shards()[shard].episodes)) {
      const KeyUsages usages = sample_record(*shards.file(shard), span, shards.keys());
      const std::lock_guard lock(mutex);
      for (const auto& [key, usage] : usages) all.try_emplace(key, usage).first->second.merge(usage);
      limits::check(std::ssize(all), limits::kFeatures, "the number of features");
    }
  });
  return all;
}

/// A key under `steps` whose values divide evenly among the steps belongs to them. Any other belongs to the episode.
Leaf leaf_for(const std::string& key, const KeyUsage& usage) {
  Leaf leaf{.key = key, .scope = Scope::Episode, .is_optional = true, .is_declared = false};
  leaf.dtype = usage.kind == ListKind::Floats     ? DType::Float32
               : usage.kind == ListKind::Integers ? DType::Int64
               : usage.is_text                    ? DType::String
                                                  : DType::Binary;
  if (key.starts_with("steps/") && usage.per_step > 0) {
    leaf.scope = Scope::Step;
    if (usage.per_step > 1) leaf.shape = {usage.per_step};
  } else if (usage.per_record != 1) {
    leaf.shape = {-1};
  }
  return leaf;
}

}  // namespace

FormatOption undeclared_keys_option() {
  return {FormatOption::Use::Reading,
          kUndeclaredKeysFlag,
          "WAY",
          "RLDS keys that features.json lacks: scan every record for them, or ignore them",
          {"scan", "ignore"}};
}

void add_undeclared_leaves(Metadata& metadata, const ReadOptions& options, bool scans_all) {
  const std::string way = options.format.text(kUndeclaredKeysFlag);
  if (way == "ignore") return;
  const auto shards = shards_of(metadata, options);
  scans_all = scans_all || way == "scan" ||
              (metadata.info.episodes() <= kMostSampledRecords && is_small_and_local(shards->shards()));
  const KeyUsages usages = scans_all ? sample_all_records(*shards, options.resources) : sample_first_record(*shards);
  for (const auto& [key, usage] : usages) {
    metadata.leaves.insert(std::ranges::find_if(metadata.leaves, &Leaf::is_task_copy), leaf_for(key, usage));
  }
}

void require_known_keys(const Record& record) {
  Payload payload(record.payload);
  const auto unknown = unknown_lists(payload, record.shards->keys());
  if (unknown.empty()) return;
  throw Error(ErrorKind::Unsupported, "the record holds '{}', which features.json does not declare",
              unknown.begin()->first)
      .classify("feature-undeclared")
      .advise(fmt::format("Carry such keys with {0} scan, or leave them out with {0} ignore.", kUndeclaredKeysFlag));
}

}  // namespace robospool::rlds
