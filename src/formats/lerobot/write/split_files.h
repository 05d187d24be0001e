#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "formats/lerobot/companions/relative_actions.h"
#include "formats/lerobot/write/assembly.h"
#include "formats/lerobot/write/existing.h"
#include "formats/lerobot/write/file_plan.h"

/// The files of one split, which is a LeRobot dataset of its own. These functions can run at the same time.
namespace robospool::lerobot::write {

struct SplitOutput {
  const Assembly& assembly;
  const OutputLayout& layout;
  const NumberedSplit& split;
  /// The folder that it continues, or null. Only what changes in that is written then.
  const ExistingFolder* existing;
  FilePlan files;
  LocalPath root;
};

/// By step slot.
using SlotStatistics = std::map<size_t, Statistics>;

void write_data_file(const SplitOutput& output, const DataFilePlan& file);

/// The episode table, or the two episode lists of v2.1. Returns the cameras' statistics, pooled.
SlotStatistics write_episodes(const SplitOutput& output, int threads);
void write_empty_episodes(const SplitOutput& output);
void write_tasks(const SplitOutput& output);

/// Exact statistics of these slots of numbers, over the whole split, existing episodes included.
SlotStatistics measure_slots(const SplitOutput& output, std::span<const size_t> slots, int64_t memory);
/// Each episode's action and state, existing episodes included. Empty unless both are columns of numbers.
ForEachEpisode episodes_of(const SplitOutput& output, const ActionColumns& columns);
/// Adds quantiles to the cameras whose every episode was sampled.
void add_camera_quantiles(const SplitOutput& output, SlotStatistics& cameras);
/// {key: {"min", ...}}, in the shapes that lerobot expects.
Json statistics_json(const OutputLayout& layout, const SlotStatistics& statistics);

/// meta/stats.json, from the statistics of the numbers and those of the new episodes' cameras.
void write_statistics(const SplitOutput& output, SlotStatistics statistics);

void write_info(const SplitOutput& output);
void write_dataset_card(const SplitOutput& output);
/// `companions` are the files that were newly written beside the data.
void write_side_file(const SplitOutput& output, const std::vector<Companion>& companions);

}  // namespace robospool::lerobot::write
