#include "formats/hf/write/appended_card.h"

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "formats/hf/dataset_card.h"
#include "formats/hf/hub_layout.h"

namespace robospool::hf {
namespace {

using FileNames = std::vector<std::string>;

/// The patterns of a configuration's `data_files`, with or without splits, that are for `split` or, if that is empty,
/// for any.
FileNames patterns_of(const Json& data_files, const std::string& split) {
  FileNames patterns;
  for (const Json& entry : as_list(data_files)) {
    if (!split.empty() && text_member(entry, "split", "train") != split) continue;
    for (const Json& path : as_list(entry.is_object() ? member(entry, "path") : entry)) {
      patterns.push_back(as_text(path, "a path"));
    }
  }
  return patterns;
}

FileNames chosen_by(const FileNames& patterns, const FileNames& files) {
  FileNames chosen;
  for (const std::string& pattern : patterns) {
    std::ranges::copy_if(files, std::back_inserter(chosen),
                         [&](const std::string& file) { return matches_pattern(pattern, file); });
  }
  return chosen;
}

std::string pattern_for_only(const std::string& file) {
  return replaced(replaced(replaced(file, "[", "[[]"), "*", "[*]"), "?", "[?]");
}

/// Patterns that choose `wanted` from `files`, in order: the card's own if they do, else as few as it takes.
FileNames patterns_for(const FileNames& wanted, const FileNames& files, FileNames own, const std::string& split) {
  if (chosen_by(own, files) == wanted) return own;
  own.push_back(fmt::format("data/{}-*", split));
  if (chosen_by(own, files) == wanted) return own;
  FileNames each;
  std::ranges::transform(wanted, std::back_inserter(each), pattern_for_only);
  return each;
}

Json& item_of(Json& one_or_list, size_t position) {
  return one_or_list.is_array() ? one_or_list[position] : one_or_list;
}

void add_to_count(Json& counts, const char* key, int64_t more) {
  const auto count = parse_integer(scalar_text(member(counts, key)));
  // Sizes that the library estimated have a fraction.
  const auto estimate = parse_number(scalar_text(member(counts, key)));
  if (estimate) counts[key] = count ? Json(*count + more) : plain_number(*estimate + static_cast<double>(more));
}

void add_counts(Json& info, const AddedShards& added) {
  if (member(info, "splits").empty()) return;
  Json& splits = info["splits"] = as_list(info["splits"]);
  const auto own =
      std::ranges::find_if(splits, [&](auto& one) { return scalar_text(member(one, "name")) == added.split; });
  if (own == splits.end()) {
    splits.push_back({{"name", yaml_scalar(added.split)}, {"num_bytes", added.bytes}, {"num_examples", added.rows}});
  } else {
    add_to_count(*own, "num_bytes", added.bytes);
    add_to_count(*own, "num_examples", added.rows);
  }
  for (const char* total : {"download_size", "dataset_size"}) add_to_count(info, total, added.bytes);
}

}  // namespace

AppendedCard::AppendedCard(const Path& root) : root_(root), base_(root) {
  if ((root / kCardFile).is_file()) text_ = read_text(root / kCardFile);
  const DatasetCard card = parse_card(text_);
  configs_ = as_list(card.configs);
  if (!configs_.empty()) config_ = default_config(configs_);
  const Json config = configs_.empty() ? Json() : configs_[config_];
  base_ = root / text_member(config, "data_dir");
  info_ = info_of_config(as_list(card.dataset_info), text_member(config, "config_name", "default"));
  const Path other =
      root / (info_ || (root / ".huggingface.yaml").is_file() ? ".huggingface.yaml" : "dataset_infos.json");
  if (other.is_file()) {
    throw Error(ErrorKind::Unsupported,
                "datasets takes the dataset's files or their sizes from here, not from the card")
        .at({.file = other.str()})
        .advise("Move what it says into README.md, or merge the datasets into a new one.");
  }
}

void AppendedCard::require_outside_other_configs(const Path& file) const {
  for (size_t i = 0; i < configs_.size(); ++i) {
    const std::string base = (root_ / text_member(configs_[i], "data_dir")).str() + "/";
    if (i == config_ || !file.str().starts_with(base)) continue;
    const FileNames patterns = patterns_of(member(configs_[i], "data_files"), "");
    if (!patterns.empty() && chosen_by(patterns, {file.str().substr(base.size())}).empty()) continue;
    throw Error(ErrorKind::Unsupported, "configuration '{}' would get the new files too",
                text_member(configs_[i], "config_name"))
        .at({.file = (root_ / kCardFile).str()})
        .advise("Narrow its data_files, or merge the datasets into a new one.");
  }
}

std::string AppendedCard::text(const Layout& layout, const std::vector<AddedShards>& added) const {
  FileNames files;
  for (const Entry& file : hub_data_files(base_)) files.push_back(file.path.relative_to(base_));
  std::vector<std::pair<std::string, FileNames>> wanted;
  for (const SplitFiles& split : layout.splits) {
    FileNames& names = wanted.emplace_back(split.name, FileNames()).second;
    for (const ShardFile& shard : split.shards) names.push_back(shard.entry.path.relative_to(base_));
  }
  for (const AddedShards& shards : added) {
    auto split = std::ranges::find(wanted, shards.split, &std::pair<std::string, FileNames>::first);
    if (split == wanted.end()) split = wanted.insert(split, {shards.split, {}});
    for (const Path& file : shards.files) {
      require_outside_other_configs(file);
      split->second.push_back(files.emplace_back(file.relative_to(base_)));
    }
  }
  std::ranges::sort(files);

  const Json old_data_files = configs_.empty() ? Json() : member(configs_[config_], "data_files");
  Json data_files;
  bool has_new_patterns = false;
  for (const auto& [split, names] : wanted) {
    const FileNames own = patterns_of(old_data_files, split);
    const FileNames patterns = patterns_for(names, files, own, split);
    has_new_patterns |= patterns != own;
    Json paths;
    for (const std::string& pattern : patterns) paths.push_back(yaml_scalar(pattern));
    data_files.push_back({{"split", yaml_scalar(split)}, {"path", paths.size() == 1 ? paths[0] : paths}});
  }

  Json entries = layout_entries(text_);
  if (configs_.empty()) entries["configs"] = Json::array({Json::object({{"config_name", "default"}})});
  if (has_new_patterns) item_of(entries["configs"], config_)["data_files"] = data_files;
  if (info_) {
    for (const AddedShards& shards : added) add_counts(item_of(entries["dataset_info"], *info_), shards);
  }
  return with_entries(text_, entries);
}

}  // namespace robospool::hf
