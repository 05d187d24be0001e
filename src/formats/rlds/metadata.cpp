#include "formats/rlds/metadata.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/rlds/feature_tree.h"
#include "formats/rlds/known_datasets.h"
#include "formats/rlds/version_folder.h"
#include "model/carried_files.h"
#include "model/published_name.h"
#include "model/side_file.h"

namespace robospool::rlds {
namespace {

/// The fields that are carried to a new dataset. Every release of TFDS knows them; it refuses a file with any other.
constexpr std::array kLastingFields = {"name",           "version",          "citation",     "moduleName",
                                       "releaseNotes",   "configName",       "location",     "configDescription",
                                       "supervisedKeys", "disableShuffling", "downloadSize", "redistributionInfo"};
constexpr std::string_view kInfoFields =
    "name description version releaseNotes configName configDescription configTags features citation sizeInBytes "
    "downloadSize location downloadChecksums schema splits supervisedKeys redistributionInfo moduleName "
    "disableShuffling fileFormat alternativeFileFormats dataSourceAccesses isBlocked nondeterministicOrder";
constexpr std::string_view kSplitFields = "name numShards shardLengths numBytes statistics filepathTemplate";
constexpr int64_t kMostSplitBytes = int64_t{1} << 56;
constexpr int64_t kSmallDatasetBytes = 256'000'000;

/// Hugging Face has a dataset_info.json too, with its splits in an object.
bool is_tfds_info(const Path& file) {
  try {
    const Json info = read_json(file);
    return member(info, "splits").is_array() || info.contains("fileFormat") || info.contains("moduleName");
  } catch (const Error& error) {
    if (is_outage(error)) throw;
    return false;
  }
}

bool is_dataset_folder(const Path& folder) {
  const bool has_info = (folder / kInfoFile).is_file();
  if (!(folder / kFeaturesFile).is_file()) return has_info && is_tfds_info(folder / kInfoFile);
  // Other people have files of this name too.
  const auto is_shard = [](const Entry& entry) { return entry.path.name().find(".tfrecord") != std::string::npos; };
  return has_info || std::ranges::any_of(folder.list(), is_shard) ||
         read_text(folder / kFeaturesFile).find("tensorflow_datasets") != std::string::npos;
}

/// Records the first reason why the episodes cannot be read.
void block(Metadata& metadata, const Error& obstacle) {
  if (!metadata.obstacle) metadata.obstacle = obstacle;
}

Error missing(const Path& file) {
  return Error(ErrorKind::Missing, "the file is missing").at({.file = file.str()}).classify("file-missing");
}

std::string file_format_of(const Json& info) {
  const Json& others = as_array(member(info, "alternativeFileFormats"), "alternativeFileFormats");
  const bool has_tfrecord = std::find(others.begin(), others.end(), Json(kTfrecord)) != others.end();
  const std::string stated = text_member(info, "fileFormat");
  return has_tfrecord || stated.empty() ? std::string(kTfrecord) : stated;
}

void add_shards(Metadata& metadata, const ShardNaming& naming, std::optional<int64_t> bytes) {
  const Split& split = metadata.info.splits.back();
  if (naming.count > 1 && naming.name(0) == naming.name(1)) {
    throw Error(ErrorKind::Corrupt, "the template '{}' gives every shard the same name", naming.pattern);
  }
  for (int64_t i = 0; i < naming.count; ++i) {
    Shard shard{.path = metadata.folder / naming.name(i), .split = metadata.info.splits.size() - 1};
    if (!metadata.shards.empty()) {
      shard.first_episode = metadata.shards.back().first_episode + metadata.shards.back().episodes;
    }
    shard.episodes = split.shard_episodes[i];
    limits::check(shard.first_episode + shard.episodes, limits::kEpisodes, "the number of episodes");
    if (bytes) shard.episode_bytes = *bytes / std::max<int64_t>(1, *split.episodes);
    metadata.shards.push_back(std::move(shard));
  }
}

void add_split(Metadata& metadata, Json stored, const std::string& file_format) {
  drop_unknown_keys(stored, kSplitFields, metadata.flaws[kInfoFile]);
  DatasetInfo& info = metadata.info;
  Split split{.name = as_text(member(stored, "name"), "a split's name"), .episodes = 0};
  if (std::ranges::count(info.splits, split.name, &Split::name) > 0) {
    throw Error(ErrorKind::Corrupt, "the split '{}' is listed twice", split.name);
  }
  for (const Json& length : as_array(member(stored, "shardLengths"), "shardLengths")) {
    const int64_t episodes = limits::check(as_integer(length, "shardLengths"), limits::kEpisodes, "a shard's length");
    split.shard_episodes.push_back(episodes);
    *split.episodes += episodes;
  }
  split.shards = std::ssize(split.shard_episodes);
  std::optional<int64_t> bytes = integer_member(stored, "numBytes");
  metadata.payload_bytes.push_back(bytes);
  if (split.shards == 0 && (bytes > 0 || integer_member(stored, "numShards") > 0)) {
    block(metadata, Error(ErrorKind::Corrupt, "the split '{}' has no shardLengths", split.name)
                        .at({.file = (metadata.folder / kInfoFile).str()})
                        .advise("Count the shards with robospool repair."));
    split = {.name = split.name};
  }
  if (bytes) bytes = limits::check(*bytes, kMostSplitBytes, "numBytes") + kFramingBytes * split.episodes.value_or(0);
  if (!bytes && split.episodes != 0) info.bytes.reset();
  if (bytes && info.bytes) info.bytes = limits::check(*info.bytes + *bytes, kMostSplitBytes, "numBytes");

  info.splits.push_back(std::move(split));
  add_shards(metadata, naming_of(stored, info.name, file_format), bytes);
}

Credits credits_of(const Json& info) {
  const Json& urls = as_array(member(member(info, "location"), "urls"), "urls");
  return {.license = text_member(member(info, "redistributionInfo"), "license"),
          .citation = text_member(info, "citation"),
          .homepage = urls.empty() ? "" : as_text(urls[0], "a URL")};
}

void add_info(Metadata& metadata, Json stored, Json& declaration) {
  Flaws& flaws = metadata.flaws[kInfoFile];
  drop_unknown_keys(stored, kInfoFields, flaws);
  DatasetInfo& info = metadata.info;
  info.name = text_member(stored, "name");
  info.version = text_member(stored, "version");
  info.description = text_member(stored, "description");
  info.credits = credits_of(stored);
  if (info.name.empty()) flaws.emplace_back("a dataset without a name");
  if (!is_valid_version(info.version)) flaws.push_back(fmt::format("the version '{}'", info.version));
  for (const char* field : kLastingFields) {
    if (stored.contains(field)) declaration["info"][field] = stored[field];
  }
  const std::string file_format = file_format_of(stored);
  if (file_format != kTfrecord) {
    block(metadata, Error(ErrorKind::Unsupported, "its shards are {} files, and only TFRecord can be read",
                          file_format == "array_record" ? "ArrayRecord (array_record)" : file_format)
                        .advise("TFDS can rewrite them: tfds convert_format --out_file_format tfrecord"));
  }
  info.bytes = 0;
  for (const Json& split : as_array(member(stored, "splits"), "splits")) {
    add_split(metadata, with_camel_case_keys(split), file_format);
  }
}

Json read_labels(const Path& file) {
  Json names = Json::array();
  const std::string text = read_text(file);
  for (const std::string_view line : split(text, '\n')) {
    if (!trimmed(line).empty()) names.push_back(trimmed(line));
  }
  return names;
}

void add_features(Metadata& metadata, const Json& stored, Json& declaration, Findings& findings) {
  Json tree = modernised(stored, metadata.flaws[kFeaturesFile]);
  metadata.leaves = leaves_of(tree);
  if (!has_steps(tree)) {
    metadata.obstacle = Error(ErrorKind::Unsupported,
                              "this is a TFDS dataset, but not one of RLDS episodes: it has no sequence named 'steps'");
  }
  metadata.episode_length = integer_member(steps_sequence(tree), "length").value_or(-1);
  declaration["features"] = std::move(tree);
  for (Leaf& leaf : metadata.leaves) {
    if (leaf.labels_file.empty() || !(metadata.folder / leaf.labels_file).is_file()) continue;
    if (!may_carry(metadata.folder / leaf.labels_file, metadata.folder, findings)) continue;
    Json names = read_labels(metadata.folder / leaf.labels_file);
    if (std::ssize(names) == leaf.label_count && std::set(names.begin(), names.end()).size() == names.size()) {
      leaf.class_names = names.get<std::vector<std::string>>();
      if (leaf.is_class_label()) metadata.info.label_tables[leaf.key] = leaf.class_names;
      declaration["labels"][leaf.key] = std::move(names);
    } else {
      metadata.flaws[kFeaturesFile].push_back(
          fmt::format("{} classes whose names in {} differ in number or repeat", leaf.label_count, leaf.labels_file));
    }
  }
}

/// The shard keeps its split and its stated length, if dataset_info.json lists it.
void narrow_to_shard(Metadata& metadata, const Path& path) {
  const File file(path);
  const auto listed = std::ranges::find(metadata.shards, path, &Shard::path);
  Split split{.name = "train", .shards = 1};
  if (listed != metadata.shards.end()) {
    split.name = metadata.info.splits[listed->split].name;
    split.episodes = listed->episodes;
  } else {
    const RecordList list = list_records(file);
    if (list.damage) throw Error(*list.damage);
    split.episodes = std::ssize(list.records);
  }
  split.shard_episodes = {*split.episodes};
  metadata.shards = {{.path = path, .episodes = *split.episodes}};
  metadata.info.splits = {std::move(split)};
  metadata.payload_bytes = {std::nullopt};
  metadata.info.bytes = file.size();
}

/// A uint8 Tensor in the shape of a picture is read as a camera, unless we wrote it and know that it was none.
void mark_plain_tensors(Metadata& metadata) {
  const Json& features = member(metadata.info.side_file, "features");
  for (Leaf& leaf : metadata.leaves) {
    if (!leaf.is_camera()) continue;
    leaf.may_be_camera = std::ranges::none_of(features, [&](const Json& feature) {
      return member(feature, "stored_name") == Json(leaf.key) && !feature.contains("camera");
    });
  }
}

void mark_task_copy(Metadata& metadata, Json& declaration) {
  const auto copy = std::ranges::find(metadata.leaves, kInstructionKey, &Leaf::key);
  if (copy == metadata.leaves.end() || member(metadata.info.side_file, kTaskCopyKey) != true) return;
  if (copy->dtype != DType::String) return;
  copy->is_task_copy = true;
  declaration[kTaskCopyKey] = true;
  std::ranges::rotate(copy, copy + 1, metadata.leaves.end());
}

/// The name in dataset_info.json tells which dataset this is, and so its rate, unless we made it up or were given it.
void identify_by_name(DatasetInfo& info, Json& declaration) {
  if (info.name.empty() || member(info.side_file, kMadeUpNameKey) == Json(info.name)) return;
  declaration[kPublishedNameKey] = info.name;
  info.fps = control_rate_of(info.name);
  info.fps_is_inferred = info.fps.has_value();
}

}  // namespace

bool is_valid_version(std::string_view version) {
  const std::vector<std::string_view> numbers = split(version, '.');
  return numbers.size() == 3 && std::ranges::all_of(numbers, [](std::string_view text) {
           return parse_integer(text) >= 0 && std::to_string(*parse_integer(text)) == text;
         });
}

std::string ShardNaming::name(int64_t shard) const {
  const size_t width = std::max<size_t>(5, std::to_string(count).size());
  std::string name = replaced(pattern_with_fixed_count(), "{SHARD_INDEX}", fmt::format("{:0{}}", shard, width));
  for (const auto& [variable, value] :
       {std::pair{"{FILEFORMAT}", &file_format}, std::pair{"{SPLIT}", &split}, std::pair{"{DATASET}", &dataset}}) {
    limits::check(std::ssize(name), 4096, "the length of a shard's name");
    limits::check(std::ssize(*value), 255, "the length of a name");
    name = replaced(name, variable, *value);
  }
  return name;
}

std::string ShardNaming::pattern_with_fixed_count() const {
  const std::string spelled_out = replaced(pattern, "{SHARD_X_OF_Y}", "{SHARD_INDEX}-of-{NUM_SHARDS}");
  return replaced(spelled_out, "{NUM_SHARDS}", fmt::format("{:05}", count));
}

ShardNaming naming_of(const Json& split, const std::string& dataset, const std::string& file_format) {
  const std::string pattern = text_member(split, "filepathTemplate");
  return {pattern.empty() ? std::string(kUsualTemplate) : pattern, dataset, text_member(split, "name"), file_format,
          std::ssize(as_array(member(split, "shardLengths"), "shardLengths"))};
}

bool is_shard_name(std::string_view name) { return name.find(".tfrecord") != std::string_view::npos; }

bool is_trainers_statistics(std::string_view name) {
  return name.starts_with("dataset_statistics") && name.ends_with(".json");
}

std::optional<int64_t> local_bytes(const std::vector<Shard>& shards) {
  int64_t bytes = 0;
  for (const Shard& shard : shards) {
    const Entry entry = shard.path.is_local() ? shard.path.stat() : Entry();
    if (entry.type != Entry::Type::File) return {};
    bytes += entry.size;
  }
  return bytes;
}

bool is_small_and_local(const std::vector<Shard>& shards) {
  int64_t bytes = 0;
  return std::ranges::all_of(shards, [&](const Shard& shard) {
    return shard.path.is_local() && (bytes += shard.path.stat().size) < kSmallDatasetBytes;
  });
}

Error miscounted(const Shard& shard, int64_t records) {
  return damaged({ErrorKind::Corrupt, "the shard holds {}, but dataset_info.json says {}", counted(records, "record"),
                  shard.episodes})
      .at({.file = shard.path.str()});
}

std::optional<Path> recognise(const Path& path) {
  const Entry entry = path.stat();
  if (entry.type == Entry::Type::Folder) return is_dataset_folder(path) ? std::optional(home_of(path)) : std::nullopt;
  if (entry.type == Entry::Type::Absent) return {};
  const std::string name = path.name();
  if (is_shard_name(name)) return path;
  if ((name == kInfoFile || name == kFeaturesFile) && is_dataset_folder(path.parent())) return home_of(path.parent());
  return {};
}

Metadata read_metadata(const Path& root, Findings& findings, Json stored_info) {
  const bool is_lone_shard = root.is_file();
  const Path folder = is_lone_shard ? root.parent() : root;
  Metadata metadata{.info = {.format = std::string(kFormatName), .target = std::string(kFormatName), .root = root},
                    .folder = folder};
  Json& declaration = metadata.info.declarations[std::string(kFormatName)] = Json::object();

  const Path info_file = folder / kInfoFile;
  if (!stored_info.is_null() || info_file.is_file()) {
    within({.file = info_file.str()}, [&] {
      stored_info = with_camel_case_keys(stored_info.is_null() ? read_json(info_file) : stored_info);
      add_info(metadata, stored_info, declaration);
    });
  } else if (!is_lone_shard) {
    block(metadata, missing(info_file).advise("Fetch it, or make it anew from the shards with robospool repair."));
  }

  if (const Path file = folder / kFeaturesFile; file.is_file()) {
    within({.file = file.str()}, [&] { add_features(metadata, read_json(file), declaration, findings); });
  } else if (stored_info.contains("features")) {
    within({.file = info_file.str()}, [&] { add_features(metadata, stored_info["features"], declaration, findings); });
  } else {
    block(metadata, missing(file).advise("The records cannot be read without it. Fetch it with the shards."));
  }

  if (const Path file = folder / kFreeMetadataFile; file.is_file() && may_carry(file, folder, findings)) {
    declaration["metadata"] = read_text(file);
  }
  if (is_lone_shard) narrow_to_shard(metadata, root);
  if (metadata.obstacle) metadata.obstacle->at({.file = root.str()});
  metadata.info.side_file = read_side_file(folder);
  identify_by_name(metadata.info, declaration);
  mark_plain_tensors(metadata);
  mark_task_copy(metadata, declaration);
  return metadata;
}

std::vector<Path> files(const Path& root) {
  Findings ignored;
  const Metadata metadata = read_metadata(root, ignored);
  std::vector<Path> paths = files_of_side_file(kFormatName, root, root);
  const std::string version_folder = find_version_folder(root, metadata.info.name, metadata.info.version);
  for (const std::string& name : tfds_files(metadata.leaves)) {
    paths.push_back(root / name);
    if (!version_folder.empty()) paths.push_back(root / version_folder / name);
  }
  for (const Shard& shard : metadata.shards) paths.push_back(shard.path);

  const Credits& credits = metadata.info.credits;
  for (const auto& [name, text] :
       {std::pair{"LICENSE", credits.license}, std::pair{"CITATION.bib", credits.citation}}) {
    const Path file = root / name;
    if (!text.empty() && file.is_file() && trimmed(read_text(file)) == trimmed(text)) paths.push_back(file);
  }
  return paths;
}

}  // namespace robospool::rlds
