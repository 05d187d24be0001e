#include "formats/rlds/write/append.h"

#include <algorithm>

#include "base/text.h"
#include "formats/rlds/feature_tree.h"
#include "formats/rlds/metadata.h"
#include "formats/rlds/version_folder.h"
#include "formats/rlds/write/shard_writer.h"
#include "formats/rlds/write/writer.h"

namespace robospool::rlds {
namespace {

/// The member under whichever spelling the file uses, camelCase or snake_case. It is made if it is absent.
Json& field_of(Json& object, const std::string& camel_case_name) {
  for (const auto& item : object.items()) {
    if (camel_case(item.key()) == camel_case_name) return item.value();
  }
  return object[camel_case_name];
}

void require_only_tfrecord(const Json& info) {
  const Json& others = as_array(member(info, "alternativeFileFormats"), "alternativeFileFormats");
  if (text_member(info, "fileFormat", kTfrecord) == kTfrecord && others.empty()) return;
  throw Error(ErrorKind::Unsupported, "its shards also exist in another file format, which would lack the new episodes")
      .advise(
          "Set fileFormat to tfrecord and remove alternativeFileFormats, append, and run tfds convert_format again.");
}

/// Names for `added` more shards, under which the old ones keep theirs.
ShardNaming extended(const ShardNaming& old, int64_t added) {
  ShardNaming naming = old;
  naming.count += added;
  if (old.count == 0) return naming;
  naming.pattern = old.pattern_with_fixed_count();
  if (naming.name(0) != old.name(0) || naming.name(old.count) == old.name(0)) {
    throw Error(ErrorKind::Unsupported, "the template '{}' cannot name {} without renaming those that exist",
                old.pattern, counted(naming.count, "shard"))
        .advise("Append to a new split, or merge both datasets into a new one with robospool convert.");
  }
  return naming;
}

class RldsAppender : public Writer {
 public:
  explicit RldsAppender(const WriteSpec& spec)
      : spec_(spec), root_(spec.existing->info().root), info_(read_json(root_ / kInfoFile)) {
    const Json fields = with_camel_case_keys(info_);
    within({.file = (root_ / kInfoFile).str()}, [&] { require_only_tfrecord(fields); });
    tree_ = (root_ / kFeaturesFile).is_file() ? read_json(root_ / kFeaturesFile) : member(fields, "features");
    // A tree in an older form can only be edited in today's.
    if (Flaws mended; !has_steps(tree_)) tree_ = modernised(tree_, mended);
    layout_ = extend_layout(tree_, spec.existing->schema(), spec.info);
    choose_version_folder();

    const auto& old_splits = spec.existing->info().splits;
    splits_ = split_names(spec, old_splits);
    for (const Json& split : member(fields, "splits")) {
      const ShardNaming naming = naming_for(split);
      if (std::ranges::count(splits_, naming.split) > 0) extended(naming, 1);
    }
  }

  std::unique_ptr<PartWriter> begin_part(const Part& /*part*/, const LocalPath& folder) const override {
    return make_shard_writer(layout_, *spec_.findings, folder);
  }

  StagedDataset finish(std::span<const Receipt> receipts, const LocalPath& staging, const Resources&) const override {
    StagedDataset staged{.last_entry = std::string(kInfoFile)};
    const auto stage = [&](std::string_view name, const Json& content, int indent) {
      write_file(staging / name, dump_json(content, indent));
      if ((root_ / name).is_file()) staged.replaced.emplace_back(name);
    };
    Json info = info_;
    for (size_t split = 0; split < splits_.size(); ++split) extend_split(info, split, receipts, staging, staged);
    if (const Json tree = with_true_length(layout_.tree, receipts); tree != tree_) {
      if (info.contains("features")) info["features"] = tree;
      if ((root_ / kFeaturesFile).is_file()) stage(kFeaturesFile, tree, 4);
    }
    if (const Json side = changed_side_file(); !side.is_null()) stage(kSideFileName, side, 2);
    stage(kInfoFile, info, 2);
    if (!version_folder_.empty()) {
      for (std::string& name : stage_version_folder(staging, version_folder_, layout_.leaves, &root_)) {
        if (has_version_folder_ && (root_ / name).is_file()) staged.replaced.push_back(std::move(name));
      }
    }
    warn_of_trainers_statistics(root_);
    if (has_version_folder_) warn_of_trainers_statistics(root_ / version_folder_);
    return staged;
  }

 private:
  /// One that is there is kept true, and --name asks for one.
  void choose_version_folder() {
    const std::string name = text_member(info_, "name");
    const std::string version = text_member(info_, "version");
    const std::string given = spec_.format.text(kNameFlag);
    if (!given.empty() && given != name) {
      throw Error(ErrorKind::Usage, "the name is given as '{}', but the episodes already here have '{}'", given, name)
          .advise("Leave out --name.");
    }
    version_folder_ = find_version_folder(root_, name, version);
    has_version_folder_ = !version_folder_.empty();
    if (!has_version_folder_ && !given.empty() && is_valid_version(version)) {
      version_folder_ = version_folder_for(spec_.folder_name, name, version);
    }
  }

  ShardNaming naming_for(const Json& split) const {
    return naming_of(with_camel_case_keys(split), text_member(info_, "name"), std::string(kTfrecord));
  }

  Json& entry_of_split(Json& info, const std::string& name) const {
    for (Json& entry : info["splits"]) {
      if (text_member(entry, "name") == name) return entry;
    }
    info["splits"].push_back({{"name", name}});
    return info["splits"].back();
  }

  void extend_split(Json& info, size_t split, std::span<const Receipt> receipts, const LocalPath& staging,
                    StagedDataset& staged) const {
    const int64_t added = count_parts(receipts, split);
    if (added == 0) return;
    Json& entry = entry_of_split(info, splits_[split]);
    const ShardNaming old = naming_for(entry);
    const ShardNaming naming = extended(old, added);
    for (int64_t shard = old.count; shard < naming.count; ++shard) {
      const Path path = root_ / naming.name(shard);
      if (path.stat().type == Entry::Type::Absent && !path.is_link()) continue;
      throw Error(ErrorKind::Usage, "a new shard needs this name, but a file that {} does not list has it", kInfoFile)
          .at({.file = path.str()})
          .advise("Move that file away, and try again.");
    }
    const StagedShards shards = stage_shards(receipts, split, naming, staging, staged);
    field_of(entry, "filepathTemplate") = naming.pattern;
    for (const Json& length : shards.lengths) field_of(entry, "shardLengths").push_back(length);
    const Json fields = with_camel_case_keys(entry);
    if (fields.contains("numShards")) field_of(entry, "numShards") = std::to_string(naming.count);
    // A size that was not stated stays unknown.
    if (const int64_t bytes = integer_member(fields, "numBytes").value_or(0); bytes > 0 || old.count == 0) {
      field_of(entry, "numBytes") = std::to_string(bytes + shards.payload_bytes);
    }
  }

  /// The side file with the new fields and tables, or null if it need not change.
  Json changed_side_file() const {
    const Json fresh = side_file_of(spec_.info, layout_);
    const Schema& old_schema = spec_.existing->schema();
    Json new_fields = Json::array();
    for (size_t i = 0; i < spec_.info.schema.features.size(); ++i) {
      const Feature& feature = spec_.info.schema.features[i];
      if (!old_schema.find(feature.name, feature.scope)) new_fields.push_back(fresh["features"][i]);
    }
    if (!(root_ / kSideFileName).is_file()) {
      const DatasetInfo& old = spec_.existing->info();
      const bool tells_more =
          !new_fields.empty() || spec_.info.fps != old.fps || spec_.info.robot_type != old.robot_type;
      return tells_more ? fresh : Json();
    }
    const Json old = read_json(root_ / kSideFileName);
    Json side = old;
    for (const Json& field : new_fields) side["features"].push_back(field);
    for (const char* key : {"fps", "robot_type", "tasks", "label_tables"}) {
      if (fresh.contains(key)) side[key] = fresh[key];
    }
    return side == old ? Json() : side;
  }

  void warn_of_trainers_statistics(const Path& folder) const {
    for (const Entry& entry : folder.list()) {
      if (!is_trainers_statistics(entry.path.name())) continue;
      spec_.findings->warn("stats-stale", {.file = entry.path.str()},
                           "Octo or OpenVLA computed these without the new episodes; move the file away for new ones");
    }
  }

  const WriteSpec spec_;
  const Path root_;
  /// dataset_info.json and the feature tree, as they were.
  const Json info_;
  Json tree_;
  Layout layout_;
  std::vector<std::string> splits_;
  /// Empty if it neither has nor gets one.
  std::string version_folder_;
  bool has_version_folder_ = false;
};

}  // namespace

std::unique_ptr<Writer> make_appender(const WriteSpec& spec) { return std::make_unique<RldsAppender>(spec); }

}  // namespace robospool::rlds
