#include "formats/lerobot/own_files.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/text.h"
#include "formats/lerobot/layout.h"
#include "formats/lerobot/split_folders.h"
#include "model/side_file.h"

namespace robospool::lerobot {
namespace {

/// "meta/robospool-old-stats-3.json" for "meta/stats.json".
std::string old_statistics_name(std::string_view file, int64_t number) {
  const std::filesystem::path path = file;
  return fmt::format("meta/robospool-old-{}-{}{}", path.stem().string(), number, path.extension().string());
}

bool is_old_statistics(std::string_view name) {
  const std::string_view ending = name.substr(name.rfind('-') + 1);
  const std::optional<int64_t> number = parse_integer(ending.substr(0, ending.find('.')));
  return number &&
         std::ranges::any_of(std::array{kStatisticsFile, kEpisodeStatisticsFile, kRelativeStatisticsFile},
                             [&](std::string_view file) { return old_statistics_name(file, *number) == name; });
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
    if (is_old_statistics(entry.path.relative_to(root))) files.push_back(std::move(entry.path));
  }
  std::ranges::move(files_of_side_file("lerobot", root, root / "meta"), std::back_inserter(files));
  std::ranges::move(files_of_episodes(root, info), std::back_inserter(files));
}

}  // namespace

bool is_own_metadata(const std::string& name) {
  constexpr std::array kNames = {kInfoFile,      kStatisticsFile,   kTaskTableFile,
                                 kTaskLinesFile, kEpisodeLinesFile, kEpisodeStatisticsFile};
  return std::ranges::count(kNames, name) > 0 || name.starts_with("meta/episodes/") ||
         name.starts_with("meta/robospool");
}

std::string name_for_old_statistics(const Path& root, std::string_view file) {
  for (int number = 1;; ++number) {
    std::string name = old_statistics_name(file, number);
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
