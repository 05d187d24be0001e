#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/lerobot/write/part_record.h"

namespace robospool::lerobot::write {

struct ExistingFolder;

struct NumberedPart {
  const Receipt* receipt;
  PartRecord record;
  /// The place in the task table of each of the record's tasks.
  std::vector<int64_t> task_numbers;
};

struct NumberedEpisode {
  /// A position in Assembly::parts, and one among that part's episodes.
  size_t part;
  int64_t row;
  int64_t length;
  /// Its position in the split, counting episodes without steps.
  int64_t position;
  /// Its `episode_index`, and its first step's `index`.
  int64_t number = 0;
  int64_t first_index = 0;
};

struct NumberedSplit {
  std::string name;
  std::vector<NumberedEpisode> episodes;
  /// Those without steps have no number: lerobot would look for them on the Hub.
  std::vector<NumberedEpisode> empty_episodes;
  int64_t steps = 0;
  /// Where an episode is in `episodes`.
  size_t place_of(const NumberedEpisode& episode) const { return episode.number - episodes.front().number; }
};

/// The parts put together: all that depends on more than one of them. The splits share one task table and one set of
/// columns, so that a policy trained on one runs on another. `receipts` must outlive it.
struct Assembly {
  /// When appending, the parts are of one split. Its episodes, rows and tasks are numbered on from those of `existing`,
  /// unless that is null.
  Assembly(OutputLayout first_layout, std::span<const Receipt> receipts, const ExistingFolder* existing = nullptr);

  const EpisodeRecord& record_of(const NumberedEpisode& episode) const {
    return parts[episode.part].record.episodes.at(episode.row);
  }

  /// With each slot's packing and redundancy settled.
  OutputLayout layout;
  std::vector<NumberedPart> parts;
  std::vector<NumberedSplit> splits;
  std::vector<std::string> tasks;
  /// The place in `tasks` of each entry of the source's table that is kept.
  std::vector<int64_t> source_task_numbers;
  /// By step slot, over all parts. They have no file starts.
  std::map<size_t, CameraRecord> cameras;
};

/// Reads episodes back from the parts. For one thread, and fastest in order.
class PartReader {
 public:
  using Visit = std::function<void(const std::vector<ArrayPtr>&)>;

  struct Summary {
    /// Packed, one row each.
    std::vector<ArrayPtr> fields;
    /// For each of the source's step slots.
    std::vector<Statistics> statistics;
  };

  /// Unless it `reads_pictures`, each camera's column is one of nulls.
  explicit PartReader(const Assembly& assembly, bool reads_pictures = false)
      : assembly_(assembly), reads_pictures_(reads_pictures) {}

  /// Calls `visit` for each batch, with a column for each step slot: numbered, but not yet packed.
  void read_steps(const NumberedEpisode& episode, const Visit& visit);
  Summary read_summary(const NumberedEpisode& episode);

 private:
  void move_to(size_t part);

  const Assembly& assembly_;
  const bool reads_pictures_;
  std::optional<size_t> part_;
  std::optional<BatchFileReader> steps_file_;
  std::optional<BatchFileReader> episodes_file_;
};

}  // namespace robospool::lerobot::write
