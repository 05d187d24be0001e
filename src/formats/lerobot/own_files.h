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
/// GR00T's.
inline constexpr std::string_view kRelativeStatisticsFile = "meta/relative_stats.json";
/// Ours: the episodes without steps, which lerobot cannot list.
inline constexpr std::string_view kEmptyEpisodesFile = "meta/robospool-empty-episodes.parquet";

/// Whether a file below meta/ is one of these, in either version, or another of ours.
bool is_own_metadata(const std::string& name);

/// The first free name below `root` for a copy of a file of statistics that is about to be replaced.
std::string name_for_old_statistics(const Path& root, std::string_view file = kStatisticsFile);

/// Whether it is a copy that `repair` made of statistics as they were. It is meant to be stale.
inline bool is_kept_for_the_record(std::string_view name) { return name.find(".before-repair.") != name.npos; }

/// Format::files.
std::vector<Path> own_files(const Path& root);

}  // namespace robospool::lerobot
