#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/rlds/leaf.h"
#include "formats/rlds/salvage.h"
#include "formats/rlds/tree_forms.h"
#include "model/dataset.h"
#include "model/finding.h"

namespace robospool::rlds {

inline constexpr std::string_view kInfoFile = "dataset_info.json";
inline constexpr std::string_view kFeaturesFile = "features.json";
inline constexpr std::string_view kFreeMetadataFile = "metadata.json";
inline constexpr std::string_view kTfrecord = "tfrecord";
inline constexpr std::string_view kUsualTemplate = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}";
/// In the side file: the name in dataset_info.json, if it is a folder's or --name's. It identifies nothing.
inline constexpr const char* kMadeUpNameKey = "made_up_name";
/// In the side file and the declaration: true if the leaf at kInstructionKey only repeats the task.
inline constexpr const char* kTaskCopyKey = "repeats_task";

struct Shard {
  Path path;
  size_t split = 0;
  int64_t first_episode = 0;
  int64_t episodes = 0;
  /// The mean over its split, if the metadata tells.
  std::optional<int64_t> episode_bytes;
  /// Set by examine(), if its headers do not lead to exactly that many episodes.
  std::shared_ptr<const Salvage> salvage;
};

/// What a dataset's JSON and label files say.
struct Metadata {
  /// Without a schema. Its declaration has "info" (the fields of dataset_info.json that do not depend on the shards),
  /// "features" (the tree), "labels" (by key) and "metadata" (the text of metadata.json).
  DatasetInfo info;
  Path folder;
  /// A copy of the task comes last, so that the others have the positions of their features.
  std::vector<Leaf> leaves;
  /// The number of steps that every episode is declared to have, or -1.
  int64_t episode_length = -1;
  /// Of all splits, in order.
  std::vector<Shard> shards;
  /// For each split, the size of its records less their framing, if that is stated.
  std::vector<std::optional<int64_t>> payload_bytes;
  /// Why the episodes cannot be read, although the dataset can be described.
  std::optional<Error> obstacle;
  /// What we read past and TFDS would not, by the name of the file.
  std::map<std::string_view, Flaws> flaws;
};

/// The dataset that `path` is or belongs to, as Format::recognise has it.
std::optional<Path> recognise(const Path& path);

/// `root` is a folder, or one shard in it. `stored_info`, unless it is null, stands in for dataset_info.json.
Metadata read_metadata(const Path& root, Findings& findings, Json stored_info = {});

/// As Format::files.
std::vector<Path> files(const Path& root);

/// Three numbers without leading zeros, as TFDS demands.
bool is_valid_version(std::string_view version);

struct ShardNaming {
  std::string pattern;
  std::string dataset;
  std::string split;
  std::string file_format;
  int64_t count = 0;

  std::string name(int64_t shard) const;
  /// A pattern that gives the same names, and goes on giving them when there are more shards.
  std::string pattern_with_fixed_count() const;
};

/// From a split's entry in dataset_info.json.
ShardNaming naming_of(const Json& split, const std::string& dataset, const std::string& file_format);
bool is_shard_name(std::string_view name);
/// Octo and OpenVLA keep the statistics that they normalise with beside the shards.
bool is_trainers_statistics(std::string_view name);

/// The size of the shards, if all are on this machine.
std::optional<int64_t> local_bytes(const std::vector<Shard>& shards);
/// Whether going through every record is quick enough to do unasked.
bool is_small_and_local(const std::vector<Shard>& shards);

/// The Error for a shard that has another number of records than it should.
Error miscounted(const Shard& shard, int64_t records);

}  // namespace robospool::rlds
