#include "formats/hf/layout.h"

#include <algorithm>
#include <array>
#include <regex>

#include "base/error.h"
#include "formats/hf/hub_layout.h"
#include "model/side_file.h"

namespace robospool::hf {
namespace {

/// TFDS has a file of the same name, whose keys are in camel case and whose splits are a list.
bool has_our_info(const Path& folder) {
  if (!(folder / kInfoFile).is_file()) return false;
  try {
    const Json info = read_json(folder / kInfoFile);
    return member(info, "features").is_object() && !member(info, "splits").is_array();
  } catch (const Error& error) {
    if (is_outage(error)) throw;
    return !arrow_files_in(folder).empty();
  }
}

bool is_saved_split(const Path& folder) {
  return (folder / kStateFile).is_file() && ((folder / kInfoFile).is_file() || !arrow_files_in(folder).empty());
}

/// Folders with the names of splits, each saved by itself, as early LeRobot did.
std::vector<std::string> saved_splits_in(const Path& folder) {
  std::vector<std::string> names;
  for (const char* name : {"train", "validation", "valid", "val", "dev", "test", "eval"}) {
    if (is_saved_split(folder / name) || has_our_info(folder / name)) names.emplace_back(name);
  }
  return names;
}

bool is_dataset_folder(const Path& folder) {
  return (folder / kDictFile).is_file() || is_saved_split(folder) || has_our_info(folder) ||
         !saved_splits_in(folder).empty() || is_hub_folder(folder);
}

/// Damage to a file of metadata that the other files make up for.
void pass_over(const Error& error, std::string_view instead, Findings& findings) {
  if (is_outage(error)) throw Error(error);
  findings.error("hf-metadata-broken", error.place(), "{}; {}", error.cause(), instead);
}

Json read_info(const Path& folder, Findings& findings) try {
  return (folder / kInfoFile).is_file() ? read_json(folder / kInfoFile) : Json();
} catch (const Error& error) {
  if (!is_damage(error) || arrow_files_in(folder).empty()) throw;
  pass_over(error, "the shards' own description of their columns is used", findings);
  return nullptr;
}

std::vector<ShardFile> listed_shards(const Path& folder) {
  const Json state = read_json(folder / kStateFile);
  return within({.file = (folder / kStateFile).str()}, [&] {
    if (!member(state, "_indices_data_files").empty()) {
      throw Error(ErrorKind::Unsupported, "its rows are a selection that was never applied")
          .advise("Load it with datasets and save it again.");
    }
    if (!member(state, "_data_files").is_array()) throw Error(ErrorKind::Corrupt, "it has no list of '_data_files'");
    std::vector<ShardFile> shards;
    for (const Json& file : member(state, "_data_files")) {
      shards.push_back({.entry = (folder / as_text(member(file, "filename"), "filename")).stat(), .is_listed = true});
    }
    return shards;
  });
}

/// The counts in its dataset_info.json are inherited from whatever it was made from, and are not used.
SplitFiles saved_split(const Path& folder, std::string name, Findings& findings) {
  SplitFiles split{std::move(name)};
  if (folder.is_folder()) split.folder = folder;
  if ((folder / kEpisodeTableFile).is_file()) split.episode_table = folder / kEpisodeTableFile;
  try {
    split.shards = listed_shards(folder);
  } catch (const Error& error) {
    if (!is_damage(error)) throw;
    const std::vector<Entry> files = with_absent_shards(arrow_files_in(folder));
    // Shards from two savings would be taken for one dataset.
    if (series_in(files).size() > 1 || (files.empty() && error.kind() != ErrorKind::Missing)) throw;
    for (const Entry& file : files) split.shards.push_back({file});
    if (files.empty()) {
      split.shards.push_back({{folder / kStateFile}});
    } else {
      pass_over(error, "the Arrow files beside it are read in the order of their names", findings);
    }
  }
  return split;
}

Layout saved_dict(const Path& root, const std::vector<std::string>& names, Findings& findings) {
  Layout layout{"save_to_disk", root};
  for (const std::string& name : names) layout.splits.push_back(saved_split(root / name, name, findings));
  layout.info = read_info(root / names.front(), findings);
  return layout;
}

std::vector<std::string> listed_splits(const Path& root, Findings& findings) try {
  const Json dict = read_json(root / kDictFile);
  return within({.file = (root / kDictFile).str()}, [&] {
    std::vector<std::string> names;
    for (const Json& name : as_array(member(dict, "splits"), "splits"))
      names.push_back(as_text(name, "a split's name"));
    if (names.empty()) throw Error(ErrorKind::Corrupt, "it lists no splits");
    return names;
  });
} catch (const Error& error) {
  std::vector<std::string> names = saved_folders_in(root);
  if (!is_damage(error) || names.empty()) throw;
  pass_over(error, "each saved folder beside it is read as a split", findings);
  return names;
}

/// Whether a folder above some rows is their dataset's, from which they name their pictures, and not just any folder.
bool is_home_of_rows(const Path& folder) {
  return std::ranges::any_of(std::array<std::string_view, 5>{kDictFile, kCardFile, "meta", "meta_data", "videos"},
                             [&](std::string_view name) { return (folder / name).stat().type != Entry::Type::Absent; });
}

Layout saved_alone(const Path& root, Findings& findings) {
  const bool is_one_of_several = (root.parent() / kDictFile).is_file() || split_named_in(root.name()) == root.name();
  Layout layout{"save_to_disk", is_one_of_several && is_home_of_rows(root.parent()) ? root.parent() : root};
  layout.splits.push_back(saved_split(root, is_one_of_several ? root.name() : "train", findings));
  layout.info = read_info(root, findings);
  return layout;
}

/// Shards are NAME-SPLIT.arrow or NAME-SPLIT-00000-of-00427.arrow. NAME differs between versions, so it is taken from
/// the files that are there.
SplitFiles cached_split(const Path& root, const Json& info, const std::string& name, const std::vector<Entry>& files) {
  const Json& declared = member(member(info, "splits"), name);
  SplitFiles split{name, {}, integer_member(declared, "num_examples"), integer_member(declared, "num_bytes")};
  std::vector<std::optional<int64_t>> lengths;
  for (const Json& length : as_array(member(declared, "shard_lengths"), "shard_lengths")) {
    lengths.emplace_back(as_integer(length, "a shard's length"));
  }
  if (lengths.empty()) lengths.push_back(split.rows);

  const auto ending = [&](size_t shard, bool is_numbered) {
    return is_numbered ? fmt::format("-{}-{:05}-of-{:05}.arrow", name, shard, lengths.size()) : "-" + name + ".arrow";
  };
  const auto ends_so = [&](const std::string& end) {
    return std::ranges::find_if(files, [&](const Entry& file) { return file.path.key().ends_with(end); });
  };
  const bool is_numbered = lengths.size() > 1 || ends_so(ending(0, true)) != files.end();
  const auto first = ends_so(ending(0, is_numbered));
  const bool has_other_names =
      first == files.end() && files.size() == lengths.size() && member(info, "splits").size() == 1;
  std::string stem = text_member(info, "dataset_name", text_member(info, "builder_name"));
  if (first != files.end()) stem = first->path.name().substr(0, first->path.name().rfind(ending(0, is_numbered)));
  for (size_t shard = 0; shard < lengths.size(); ++shard) {
    split.shards.push_back({has_other_names ? files[shard] : (root / (stem + ending(shard, is_numbered))).stat(),
                            lengths[shard], !has_other_names});
  }
  return split;
}

Layout builder_cache(const Path& root, Json info) {
  Layout layout{"builder_cache", root, {}, std::move(info)};
  const std::vector<Entry> files = arrow_files_in(root);
  within({.file = (root / kInfoFile).str()}, [&] {
    for (const auto& split : as_object(member(layout.info, "splits"), "splits").items()) {
      layout.splits.push_back(cached_split(root, layout.info, split.key(), files));
    }
  });
  return layout;
}

Layout lone_shard(const Path& file) {
  Layout layout{is_parquet(file) ? "parquet" : "arrow", file.parent()};
  const bool may_be_inside = file.parent().name() == "data" || !split_named_in(file.parent().name()).empty();
  if (may_be_inside && is_home_of_rows(file.parent().parent())) layout.media_root = file.parent().parent();
  const std::string split = split_named_in(file.name());
  layout.splits.push_back({split.empty() ? "train" : split, {{file.stat()}}});
  return layout;
}

Layout folder_layout(const Path& root, Findings& findings) {
  if ((root / kDictFile).is_file()) return saved_dict(root, listed_splits(root, findings), findings);
  if (is_saved_split(root)) return saved_alone(root, findings);
  if (auto names = saved_splits_in(root); !names.empty()) {
    for (const std::string& name : saved_folders_in(root)) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
    return saved_dict(root, names, findings);
  }
  if (is_hub_folder(root) && arrow_files_in(root).empty()) return hub_layout(root, findings);
  Json info = read_json(root / kInfoFile);
  return member(info, "splits").empty() ? saved_alone(root, findings) : builder_cache(root, std::move(info));
}

}  // namespace

std::string hub_episode_table(std::string_view split) { return fmt::format("robospool/{}.episodes", split); }

std::vector<Entry> arrow_files_in(const Path& folder) {
  std::vector<Entry> files = folder.list();
  std::erase_if(files, [](const Entry& file) {
    const std::string name = file.path.name();
    return !name.ends_with(".arrow") || name.starts_with("cache-");
  });
  // Numbers sort by value even if they are not padded.
  std::ranges::stable_sort(files, {}, [](const Entry& file) { return file.path.key().size(); });
  return files;
}

std::vector<std::string> saved_folders_in(const Path& root) {
  std::vector<std::string> names;
  for (const Entry& entry : root.list()) {
    if (entry.type == Entry::Type::Folder && is_saved_split(entry.path)) names.push_back(entry.path.name());
  }
  std::ranges::stable_partition(names, [](const std::string& name) { return name == "train"; });
  return names;
}

bool is_parquet(const Path& file) { return file.key().ends_with(".parquet"); }

std::string split_named_in(std::string_view name) {
  static const std::regex word(
      "(?:^|[-._ 0-9/])(?:(train|training)|(validation|valid|dev|val)|(test|testing|eval|evaluation))(?:$|[-._ 0-9/])");
  std::match_results<std::string_view::const_iterator> found;
  if (!std::regex_search(name.begin(), name.end(), found, word)) return "";
  if (found[1].matched) return "train";
  return found[2].matched ? "validation" : "test";
}

std::optional<Path> recognise(const Path& path) {
  if (path.is_folder()) return is_dataset_folder(path) ? std::optional(path) : std::nullopt;
  const std::string name = path.name();
  if (!path.is_file()) return std::nullopt;
  if (is_parquet(path) || name.ends_with(".arrow")) return path;
  const bool is_metadata = name == kDictFile || name == kInfoFile || name == kStateFile || name == kCardFile;
  return is_metadata && is_dataset_folder(path.parent()) ? std::optional(path.parent()) : std::nullopt;
}

Layout find_layout(const Path& root, Findings& findings) {
  if (root.is_file()) return lone_shard(root);
  Layout layout = folder_layout(root, findings);
  layout.side_file = read_side_file(root);
  return layout;
}

std::vector<Path> accounted_files(const Path& root) {
  if (root.is_file()) return {};
  Findings ignored;
  const Layout layout = folder_layout(root, ignored);
  std::vector<Path> files = files_of_side_file(kFormat, root, root);
  if (layout.version == "builder_cache") files.push_back(root / kInfoFile);
  if ((root / kDictFile).is_file()) files.push_back(root / kDictFile);
  for (const SplitFiles& split : layout.splits) {
    for (const ShardFile& shard : split.shards) {
      if (shard.is_listed) files.push_back(shard.entry.path);
    }
    if (split.episode_table) files.push_back(*split.episode_table);
    if (!split.folder) continue;
    files.insert(files.end(), {*split.folder / kStateFile, *split.folder / kInfoFile});
    if (*split.folder != root)
      std::ranges::copy(files_of_side_file(kFormat, *split.folder, *split.folder), std::back_inserter(files));
  }
  return files;
}

}  // namespace robospool::hf
