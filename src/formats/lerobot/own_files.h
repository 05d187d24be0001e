#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/path.h"

/// The files that make up a dataset, as opposed to whatever else lies in its folder.
namespace robospool::lerobot {

inline constexpr std::string_view kInfoFile = "meta/info.json";
inline constexpr std::string_view kStatisticsFile = "meta/stats.json";
inline constexpr std::string_view kEpisodesFolder = "meta/episodes";
inline constexpr std::string_view kEpisodeLinesFile = "meta/episodes.jsonl";
inline constexpr std::string_view kEpisodeStatisticsFile = "meta/episodes_stats.jsonl";
inline constexpr std::string_view kTaskTableFile = "meta/tasks.parquet";
inline constexpr std::string_view kTaskLinesFile = "meta/tasks.jsonl";
/// Ours: the episodes without steps, which lerobot cannot list.
inline constexpr std::string_view kEmptyEpisodesFile = "meta/robospool-empty-episodes.parquet";

/// The first free name for a copy of meta/stats.json that is about to be replaced, below `root`.
std::string name_for_old_statistics(const Path& root);

/// Format::files.
std::vector<Path> own_files(const Path& root);

}  // namespace robospool::lerobot
