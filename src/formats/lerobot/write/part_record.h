#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "formats/lerobot/write/batch_file.h"
#include "formats/lerobot/write/output_layout.h"
#include "statistics/statistics.h"

/// What a part leaves in its folder and its receipt. Step slots are named by their positions in OutputLayout::steps.
namespace robospool::lerobot::write {

/// Batches of steps: a column for each of the source's step slots, then each step's position in PartRecord::tasks.
inline constexpr std::string_view kStepsFile = "steps.batches";
/// A batch of one row for each episode: a column for each field, then the step slots' statistics as one list.
inline constexpr std::string_view kEpisodesFile = "episodes.batches";

std::vector<TypePtr> types_in_steps_file(const OutputLayout& layout);
std::vector<TypePtr> types_in_episodes_file(const OutputLayout& layout);
std::string video_file_name(size_t slot, int64_t number);

struct EpisodeRecord {
  Batch summary;
  std::vector<Batch> steps;
};

struct CameraRecord {
  /// Of the first frame.
  PictureShape shape;
  std::optional<DepthScale> depth_scale;
  /// The episode of the part with which each video file starts.
  std::vector<int64_t> file_starts;
  /// By episode of the part: its first frame in its file, where padding puts that later than the end of the episode
  /// before.
  std::map<int64_t, int64_t> padded_starts;
  /// The first episode of the part that starts a file with sound.
  std::optional<int64_t> first_with_sound;
  /// Whether every episode's statistics have them.
  bool has_quantiles = true;
  /// Whether the part's pixel sample covers every episode.
  bool has_pixels = true;
};

struct PartRecord {
  std::vector<EpisodeRecord> episodes;
  /// By first appearance.
  std::vector<std::string> tasks;
  /// The entries of the source's task table that columns refer to.
  std::set<int64_t> referenced_tasks;
  /// Positions in the schema of features with values that cannot stay plain.
  std::set<size_t> to_pack;
  /// By step slot. Empty if the part has no steps.
  std::map<size_t, CameraRecord> cameras;
};

Json record_to_json(const PartRecord& record);
PartRecord record_from_json(const Json& json);

/// By step slot. They are too large for a receipt.
using PixelSamples = std::map<size_t, PixelHistogram>;
void write_pixel_samples(const LocalPath& folder, const PixelSamples& samples);
PixelSamples read_pixel_samples(const LocalPath& folder);

/// A row of one list of numbers, and back.
ArrayPtr statistics_to_column(const std::vector<Statistics>& all);
std::vector<Statistics> statistics_from_column(const ArrayPtr& column);

/// A camera's statistics as LeRobot has them: in 0..1 for 8-bit pictures, else in the pixels' own unit.
Statistics camera_statistics(const Slot& slot, const PixelHistogram& pixels);
/// Repeats the last dimension, or drops some.
Statistics with_dimensions(Statistics statistics, int64_t dimensions);

/// Throws unless a camera's depth videos all have one scale, since info.json has room for one.
void require_same_depth_scale(const Slot& slot, const std::optional<DepthScale>& first,
                              const std::optional<DepthScale>& other);

}  // namespace robospool::lerobot::write
