#include "formats/lerobot/format.h"

#include "base/text.h"
#include "formats/lerobot/check/examine.h"
#include "formats/lerobot/dataset.h"
#include "formats/lerobot/description.h"
#include "formats/lerobot/options.h"
#include "formats/lerobot/own_files.h"
#include "formats/lerobot/split_folders.h"
#include "formats/lerobot/write/statistics_file.h"
#include "formats/lerobot/write/targets.h"

namespace robospool::lerobot {
namespace {

/// Beyond this many episodes with files of their own, adding up their sizes takes too long for a description.
constexpr int64_t kEpisodesMeasured = 5'000;

bool is_root(const Path& folder) {
  return (folder / "meta/info.json").is_file() || (folder / kSplitListName).is_file() || is_version_1(folder);
}

std::optional<Path> recognise(const Path& path) {
  if (path.is_folder() && is_root(path)) return path;
  for (const Path& meta : {path, path.parent()}) {
    if (meta.name() == "meta" && is_root(meta.parent())) return meta.parent();
  }
  return path.name() == kSplitListName ? std::optional(path.parent()) : std::nullopt;
}

DatasetPtr open_one(const Path& root, const ReadOptions& options) {
  Layout layout = read_layout(root, *options.findings);
  if (layout.episodes.empty() && layout.data_files.size() > 0) {
    throw Error(ErrorKind::Missing, "there are data files, but no episode table")
        .at({.file = layout.records->path().str()})
        .classify("episode-metadata-missing")
        .advise("'robospool repair' rebuilds it from the data.");
  }
  refuse_bare_metadata(layout);
  compare_totals(layout, *options.findings);
  return open_layout(std::move(layout), options);
}

DatasetPtr open(const Path& root, const ReadOptions& options) {
  const std::vector<std::string> names = split_folders(root);
  if (names.empty()) return open_one(root, options);
  std::vector<DatasetPtr> parts;
  parts.reserve(names.size());
  for (const std::string& name : names) parts.push_back(open_one(root / name, options));
  return join_splits(root, names, std::move(parts));
}

/// From info.json alone.
DatasetInfo as_declared(const Path& root, Findings& findings) {
  const Info info = read_info(root, findings);
  DatasetInfo described = description_of(root, info, declared_fields(info), {});
  described.splits =
      info.total_episodes ? splits_of(info, *info.total_episodes, findings) : std::vector<Split>{{"train"}};
  if (described.splits.size() == 1) described.splits.front().steps = info.total_frames;
  return described;
}

std::optional<int64_t> stored_bytes(const DatasetInfo& info) {
  if (info.target != "lerobot" && info.episodes() > kEpisodesMeasured) return std::nullopt;
  int64_t bytes = 0;
  for (const char* folder : {"data", "videos"}) {
    for (const Entry& entry : (info.root / folder).list(2)) bytes += entry.size;
  }
  return bytes;
}

DatasetInfo describe_one(const Path& root, const ReadOptions& options) {
  if (!root.is_local() || !(root / "data").is_folder() || is_version_1(root))
    return as_declared(root, *options.findings);
  DatasetInfo info;
  try {
    info = open_one(root, options)->info();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Interrupted) throw;
    info = as_declared(root, *options.findings);
    options.findings->add(error);
  }
  info.bytes = stored_bytes(info);
  return info;
}

DatasetInfo describe(const Path& root, const ReadOptions& options) {
  const std::vector<std::string> names = split_folders(root);
  if (names.empty()) return describe_one(root, options);
  std::vector<DatasetInfo> parts;
  parts.reserve(names.size());
  for (const std::string& name : names) parts.push_back(describe_one(root / name, options));
  return join_splits(root, names, parts);
}

std::vector<FormatOption> repair_options() {
  constexpr auto kRepair = FormatOption::Use::Repair;
  return {{kRepair, kTrimToVideo, "", "End an episode where its shortest video does"},
          {kRepair, kCloseGaps, "", "Keep episodes that lost rows in the middle"},
          {kRepair, kTasksFrom, "SIDE", "rows or episodes, where their tasks differ", {"rows", "episodes"}},
          {kRepair, kLayoutChoice, "VERSION", "v2.1 or v3.0, where a folder holds both", {"v2.1", "v3.0"}}};
}

}  // namespace

Format format() {
  return {.name = "lerobot",
          .recognise = recognise,
          .describe = describe,
          .open = open,
          .targets = targets(),
          .examine = examine,
          .files = own_files,
          .update_statistics = write::update_statistics,
          .options = repair_options(),
          .is_default = true,
          .policy_features = {"action", "observation.state"},
          .made_up_features = {"timestamp", "frame_index", "episode_index", "index", "task_index"}};
}

}  // namespace robospool::lerobot
