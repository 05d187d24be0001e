#include "formats/hf/hub_layout.h"

#include <algorithm>
#include <map>
#include <regex>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/file.h"
#include "base/text.h"
#include "formats/hf/dataset_card.h"
#include "formats/hf/shard.h"

namespace robospool::hf {
namespace {

constexpr int kFolderDepth = 4;
constexpr size_t kMostAbsentShards = 100'000;

std::vector<Entry> parquet_files_in(const Path& folder, int depth) {
  std::vector<Entry> files = folder.list(depth);
  std::erase_if(files, [](const Entry& file) { return file.type == Entry::Type::Folder || !is_parquet(file.path); });
  return files;
}

DatasetCard card_in(const Path& folder) {
  const Path file = folder / kCardFile;
  return file.is_file() ? within({.file = file.str()}, [&] { return parse_card(read_text(file)); }) : DatasetCard();
}

std::string license_names(const Json& entry) {
  std::vector<std::string> names;
  for (const Json& name : as_list(entry)) {
    if (name.is_string()) names.push_back(name);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

/// As the library's globs: * stays within a folder, and ** crosses any number.
bool matches(std::span<const std::string_view> pattern, std::span<const std::string_view> path) {
  std::vector<bool> reached(path.size() + 1);
  reached[0] = true;
  for (const std::string_view part : pattern) {
    if (part == ".") continue;
    std::vector<bool> next(reached.size());
    for (size_t depth = 0; depth < next.size(); ++depth) {
      next[depth] = part == "**" ? reached[depth] || (depth > 0 && next[depth - 1])
                                 : depth > 0 && reached[depth - 1] &&
                                       matches_glob(std::string(part), std::string(path[depth - 1]));
    }
    reached = std::move(next);
  }
  return reached.back();
}

bool is_appended(const Entry& file) {
  const std::string name = file.path.name();
  return name.substr(0, name.rfind('.')).ends_with(kAppendedMark);
}

/// Whether it is named as push_to_hub or appending names a shard.
bool is_numbered(const ShardFile& shard) { return is_appended(shard.entry) || !series_in({shard.entry}).empty(); }

SplitFiles configured_split(const Path& base, std::string name, const Json& patterns, const std::vector<Entry>& files) {
  SplitFiles found{std::move(name)};
  for (const Json& entry : as_list(patterns)) {
    const std::string& pattern = as_text(entry, "a path");
    const size_t before = found.shards.size();
    for (const Entry& file : files) {
      if (matches_pattern(pattern, file.path.relative_to(base))) found.shards.push_back({file});
    }
    // Among numbered shards, a file without a number is somebody's addition that the pattern happens to match.
    const auto matched = std::span(found.shards).subspan(before);
    const bool has_numbers =
        std::ranges::any_of(matched, [](const ShardFile& one) { return !series_in({one.entry}).empty(); });
    for (ShardFile& shard : matched) shard.is_listed = !has_numbers || is_numbered(shard);
    if (matched.empty()) found.shards.push_back({{base / pattern}});
  }
  return found;
}

std::vector<SplitFiles> configured_splits(const Path& base, const Json& data_files, const std::vector<Entry>& files) {
  if (!data_files[0].is_object()) return {configured_split(base, "train", data_files, files)};
  std::vector<SplitFiles> splits;
  for (const Json& entry : data_files) {
    splits.push_back(configured_split(base, text_member(entry, "split", "train"), member(entry, "path"), files));
  }
  return splits;
}

/// Files named as push_to_hub names them, else by a split's name in the path, else all of them.
std::vector<SplitFiles> guessed_splits(const Path& base, const std::vector<Entry>& files, Findings& findings) {
  static const std::regex pushed(R"((?:data/)?([\w.]+)-\d{5}-of-\d{5}[^/]*)");
  std::map<std::string, SplitFiles> by_name;
  for (const Entry& file : files) {
    const std::string path = file.path.relative_to(base);
    std::smatch parts;
    by_name[std::regex_match(path, parts, pushed) ? parts.str(1) : split_named_in(path)].shards.push_back({file});
  }
  if (by_name.size() > 1 && by_name.contains("")) {
    findings.warn("file-orphan", {by_name[""].shards[0].entry.path.str()}, "it belongs to no split, and is not read");
    by_name.erase("");
  }
  std::vector<SplitFiles> splits;
  splits.reserve(by_name.size());
  for (auto& [name, found] : by_name) splits.push_back({name.empty() ? "train" : name, std::move(found.shards)});
  std::ranges::stable_sort(
      splits, {}, [](const SplitFiles& found) { return std::pair(found.name != "train", found.name != "validation"); });
  return splits;
}

void add_declared_counts(const Json& info, SplitFiles& split) {
  for (const Json& declared : as_list(member(info, "splits"))) {
    if (text_member(declared, "name") == split.name) split.rows = integer_member(declared, "num_examples");
  }
}

void check_declared_splits(const Json& info, const std::vector<SplitFiles>& splits, const Place& place,
                           Findings& findings) {
  std::vector<std::string> declared;
  std::vector<std::string> found;
  for (const Json& split : as_list(member(info, "splits"))) declared.push_back(text_member(split, "name"));
  std::ranges::transform(splits, std::back_inserter(found), &SplitFiles::name);
  if (declared.empty() || std::ranges::is_permutation(declared, found)) return;
  findings.error("info-totals-mismatch", place, "it counts the rows of {}, but the splits are {}",
                 fmt::join(declared, ", "), fmt::join(found, ", "));
}

std::optional<int64_t> rows_in(const std::map<int, Entry>& files) try {
  int64_t rows = 0;
  for (const auto& [number, file] : files) rows += open_parquet_shard(file)->row_count();
  return rows;
} catch (const Error& error) {
  if (!is_damage(error)) throw;
  return std::nullopt;
}

/// An upload in another number of shards leaves the last one's files in place, and the pattern matches both.
void drop_older_upload(SplitFiles& split, Findings& findings) {
  std::vector<Entry> files;
  std::ranges::transform(split.shards, std::back_inserter(files), &ShardFile::entry);
  const Series series = series_in(files);
  if (series.size() < 2 || series.begin()->first.first != series.rbegin()->first.first) return;
  std::vector<const std::map<int, Entry>*> fitting;
  int64_t total = 0;
  for (const auto& [name, shards] : series) {
    const auto rows = rows_in(shards);
    if (rows && rows == split.rows) fitting.push_back(&shards);
    total += rows.value_or(0);
  }
  if (total == split.rows && fitting.empty()) return;
  if (fitting.size() != 1) {
    findings.add(
        {.code = "file-orphan",
         .message = fmt::format("split '{}' has {} series of shards, which may hold the same rows; all are read",
                                split.name, series.size()),
         .place = {files.front().path.str()},
         .repair = "Remove the files of the older upload.",
         .remedy = Remedy::None});
    return;
  }
  std::erase_if(split.shards, [&](const ShardFile& shard) {
    return std::ranges::none_of(*fitting.front(),
                                [&](const auto& kept) { return kept.second.path == shard.entry.path; });
  });
  const auto other = std::ranges::find_if(series, [&](const auto& one) { return &one.second != fitting.front(); });
  findings.error("file-orphan", {other->second.begin()->second.path.str()},
                 "its series of shards is not the one that {} counts, and is left out; datasets reads both", kCardFile);
}

}  // namespace

Json as_list(const Json& value) { return value.is_array() || value.is_null() ? value : Json::array({value}); }

size_t default_config(const Json& configs) {
  if (configs.size() == 1) return 0;
  auto chosen = std::ranges::find_if(configs, [](const Json& config) { return member(config, "default") == "true"; });
  if (chosen == configs.end()) {
    chosen =
        std::ranges::find_if(configs, [](const Json& config) { return member(config, "config_name") == "default"; });
  }
  if (chosen == configs.end()) {
    throw Error(ErrorKind::Unsupported, "it has {} configurations, and none is the default", configs.size())
        .advise("Give the folder that holds one configuration's Parquet files.");
  }
  return chosen - configs.begin();
}

std::optional<size_t> info_of_config(const Json& infos, const std::string& name) {
  for (size_t i = 0; i < infos.size(); ++i) {
    if (infos.size() == 1 || text_member(infos[i], "config_name", "default") == name) return i;
  }
  return std::nullopt;
}

std::vector<Entry> hub_data_files(const Path& base) { return with_absent_shards(parquet_files_in(base, kFolderDepth)); }

bool matches_pattern(std::string_view pattern, std::string_view path) {
  return matches(split(pattern, '/'), split(path, '/'));
}

bool is_hub_folder(const Path& folder) {
  if ((folder / "meta/info.json").is_file()) return false;
  const bool has_card = (folder / kCardFile).is_file();
  for (const char* place : {".", "data", "train", "data/train"}) {
    for (const Entry& file : parquet_files_in(folder / place, 0)) {
      if (has_card || !split_named_in(file.path.relative_to(folder)).empty()) return true;
    }
  }
  if (!has_card) return false;
  const std::string text = read_text(folder / kCardFile);
  return text.starts_with("---") && (text.find("\nconfigs:") != text.npos || text.find("\ndataset_info:") != text.npos);
}

Layout hub_layout(const Path& root, Findings& findings) {
  const DatasetCard card = card_in(root);
  Layout layout{"hub_parquet", root};
  within({.file = (root / kCardFile).str()}, [&] {
    const Json configs = as_list(card.configs);
    const Json config = configs.empty() ? Json() : configs[default_config(configs)];
    if (configs.size() > 1) {
      findings.warn("hf-other-configs", {}, "of {} configurations, only '{}' is read", configs.size(),
                    text_member(config, "config_name"));
    }
    const Path base = root / text_member(config, "data_dir");
    const std::vector<Entry> files = hub_data_files(base);
    const Json data_files = as_list(member(config, "data_files"));
    layout.splits =
        data_files.empty() ? guessed_splits(base, files, findings) : configured_splits(base, data_files, files);
    if (layout.splits.empty()) layout.splits.push_back({"train", {{{base / "data/*.parquet"}}}});
    const Json infos = as_list(card.dataset_info);
    const auto position = info_of_config(infos, text_member(config, "config_name", "default"));
    const Json info = position ? infos[*position] : Json();
    for (SplitFiles& split : layout.splits) {
      add_declared_counts(info, split);
      drop_older_upload(split, findings);
      const Path table = root / hub_episode_table(split.name);
      if (table.is_file()) split.episode_table = table;
      // Cards from before `configs` only count a split's rows, and its shards are known by their names.
      if (!data_files.empty() || !(split.rows || split.episode_table)) continue;
      for (ShardFile& shard : split.shards) {
        shard.is_listed =
            is_numbered(shard) && shard.entry.path.relative_to(base).starts_with("data/" + split.name + "-");
      }
    }
    check_declared_splits(info, layout.splits, {(root / kCardFile).str()}, findings);
    // Each file describes its own columns; the card's word is only wanted where there is none to ask.
    layout.info = {{"card_features", member(info, "features")}, {"license", license_names(card.license)}};
    for (const char* key : {"description", "license", "citation", "homepage"}) {
      if (member(info, key).is_string() && !text_member(info, key).empty()) layout.info[key] = member(info, key);
    }
  });
  return layout;
}

Series series_in(const std::vector<Entry>& files) {
  static const std::regex numbered(R"((.*-)(\d{5})-of-(\d{5})[^/]*)");
  Series series;
  for (const Entry& file : files) {
    std::smatch parts;
    if (!is_appended(file) && std::regex_match(file.path.key(), parts, numbered))
      series[{parts[1], std::stoi(parts[3])}][std::stoi(parts[2])] = file;
  }
  return series;
}

std::vector<Entry> with_absent_shards(std::vector<Entry> files) {
  const size_t present = files.size();
  for (const auto& [name, shards] : series_in(files)) {
    const auto& [stem, count] = name;
    // Some writers count from 1.
    const int first = shards.contains(count) && !shards.contains(0) ? 1 : 0;
    const Path& example = shards.begin()->second.path;
    for (int number = first; number < first + count && files.size() < present + kMostAbsentShards; ++number) {
      if (shards.contains(number)) continue;
      files.push_back({example.parent() / fmt::format("{}{:05}-of-{:05}{}", stem.substr(stem.rfind('/') + 1), number,
                                                      count, is_parquet(example) ? ".parquet" : ".arrow")});
    }
  }
  if (files.size() > present) std::ranges::sort(files, {}, [](const Entry& file) { return file.path.key(); });
  return files;
}

}  // namespace robospool::hf
