#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/path.h"
#include "model/episode.h"
#include "model/schema.h"

namespace robospool {

/// Counts are empty where the metadata does not tell them. An opened Dataset always knows its episodes.
struct Split {
  std::string name;
  std::optional<int64_t> episodes;
  std::optional<int64_t> steps;
  std::optional<int64_t> shards;
  /// The episodes in each shard, where shards hold whole episodes. It gives `train[1shard]` its meaning.
  std::vector<int64_t> shard_episodes;
};

/// A file that travels with a dataset although we do not read it, such as GR00T's meta/modality.json.
struct Companion {
  /// The format in which it belongs, and its place there below the dataset's folder. Other formats carry it aside.
  std::string format;
  std::string name;
  Path source;
};

/// The terms and sources that a dataset's metadata states, as plain text. They travel to every format.
struct Credits {
  std::string license;
  std::string citation;
  std::string homepage;
};

struct DatasetInfo {
  /// A Format's name, such as "rlds".
  std::string format;
  /// The format's version or layout: "v3.0", "1.0.0", "save_to_disk".
  std::string version;
  /// The --to that writes this format and version.
  std::string target;
  /// The folder or lone file that was read.
  Path root;

  std::string name;
  std::string description;
  Credits credits;
  std::string robot_type;
  std::optional<double> fps;
  /// Whether the rate was looked up or measured rather than stated, so that the user may know better.
  bool fps_is_inferred = false;
  /// The size of its data files.
  std::optional<int64_t> bytes;
  Schema schema;
  std::vector<Split> splits;
  /// The source's task table, where it has one: entry i is task i.
  std::vector<std::string> tasks;
  /// Whether tasks that no episode uses are still worth writing. Choosing episodes clears it.
  bool keep_unused_tasks = true;
  /// Other texts that features refer to by number, by the table's name, such as "subtasks". Entry i is number i.
  std::map<std::string, std::vector<std::string>, std::less<>> label_tables;
  std::vector<Companion> companions;
  /// By format name: what that format said of the whole dataset and the model has no place for.
  std::map<std::string, Json, std::less<>> declarations;
  /// The content of robospool.json, as a reader found it. Null once it has been applied.
  Json side_file;

  /// Sums over the splits, if each is known.
  std::optional<int64_t> episodes() const;
  std::optional<int64_t> steps() const;
  /// The texts that the feature's numbers stand for: `tasks` or one of `label_tables`. Null if there are none.
  const std::vector<std::string>* table_of(const Feature& feature) const;
  /// The first episode of each shard, and then their number. Without shards of whole episodes, each stands alone.
  std::vector<int64_t> shard_starts() const;
};

enum class Access {
  /// Every step will be used: bytes are read ahead, and checksums verified.
  Whole,
  /// A few steps may be used, or no pictures: as little as possible is read, so a checksum over more is not verified.
  Sparse,
};

struct ReadRequest {
  /// One flag for each feature, or empty for all. The others are skipped, not parsed, and their files need not exist.
  std::vector<bool> features;
  Access access = Access::Whole;

  bool wants(size_t feature) const { return features.empty() || features[feature]; }
};

/// What is known of an episode without reading it. It depends on the dataset alone, never on a cache.
struct Extent {
  std::optional<int64_t> steps;
  /// An estimate of its stored size.
  int64_t bytes = 0;
};

/// Episodes, numbered from 0 through the splits in their order. Safe to use from many threads, and after fork().
class Dataset {
 public:
  virtual ~Dataset() = default;

  const DatasetInfo& info() const { return info_; }
  const Schema& schema() const { return info_.schema; }
  int64_t size() const { return info_.episodes().value_or(0); }

  virtual Episode read(int64_t episode, const ReadRequest& request) const = 0;
  /// What read() gives, cut to those of `steps` that the episode has. No value is changed. This reads the whole
  /// episode, so a reader that can fetch less overrides it, as does a view that can pass it on.
  virtual Episode read_span(int64_t episode, const StepRange& steps, const ReadRequest& request) const;
  virtual Extent extent(int64_t episode) const = 0;
  /// The exact number of steps. It may have to index the episode's file first.
  virtual int64_t length(int64_t episode) const { return extent(episode).steps.value(); }

 protected:
  DatasetInfo info_;
};

using DatasetPtr = std::shared_ptr<const Dataset>;

/// The same episodes under another description, whose features must match the source's in number and type.
DatasetPtr with_info(DatasetPtr source, DatasetInfo info);

/// Asks for these features only.
ReadRequest request_for(const Schema& schema, const std::vector<size_t>& features, Access access);

}  // namespace robospool
