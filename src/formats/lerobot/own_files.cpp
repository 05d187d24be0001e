#include "formats/lerobot/own_files.h"

#include <algorithm>

#include "base/text.h"
#include "formats/lerobot/layout.h"
#include "formats/lerobot/split_folders.h"
#include "model/side_file.h"

namespace robospool::lerobot {
namespace {

constexpr std::string_view kOldStatisticsPrefix = "robospool-old-stats-";

bool is_old_statistics(std::string_view name) {
  if (!name.starts_with(kOldStatisticsPrefix) || !name.ends_with(".json")) return false;
  return parse_integer(name.substr(kOldStatisticsPrefix.size(), name.rfind('.') - kOldStatisticsPrefix.size()))
      .has_value();
}

void add_files_of_one(const Path& root, std::vector<Path>& files) {
  Findings ignored;
  const Info info = read_info(root, ignored);
  for (const std::string_view name : {kInfoFile, kStatisticsFile, kEmptyEpisodesFile}) files.push_back(root / name);
  if (info.is_v3()) {
    files.push_back(root / kTaskTableFile);
    std::ranges::move(list_files(root / kEpisodesFolder, ".parquet"), std::back_inserter(files));
  } else {
    for (const std::string_view name : {kTaskLinesFile, kEpisodeLinesFile, kEpisodeStatisticsFile}) {
      files.push_back(root / name);
    }
  }
  for (Entry& entry : (root / "meta").list()) {
    if (is_old_statistics(entry.path.name())) files.push_back(std::move(entry.path));
  }
  std::ranges::move(files_of_side_file("lerobot", root, root / "meta"), std::back_inserter(files));
  std::ranges::move(files_of_episodes(root, info), std::back_inserter(files));
}

}  // namespace

std::string name_for_old_statistics(const Path& root) {
  for (int number = 1;; ++number) {
    std::string name = fmt::format("meta/{}{}.json", kOldStatisticsPrefix, number);
    if ((root / name).stat().type == Entry::Type::Absent && !(root / name).is_link()) return name;
  }
}

std::vector<Path> own_files(const Path& root) {
  std::vector<Path> files;
  const std::vector<std::string> splits = split_folders(root);
  if (splits.empty()) {
    add_files_of_one(root, files);
    return files;
  }
  files.push_back(root / kSplitListName);
  for (const std::string& name : splits) {
    if ((root / name / kInfoFile).is_file()) add_files_of_one(root / name, files);
  }
  return files;
}

}  // namespace robospool::lerobot
