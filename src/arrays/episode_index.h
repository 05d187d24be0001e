#pragma once

#include "arrays/cameras.h"
#include "arrays/container.h"
#include "model/finding.h"
#include "model/schema.h"

/// One pass over a dataset's files, which finds its episodes and the features that any of them has.
namespace robospool::arrays {

/// Where an episode lies.
struct EpisodeLocation {
  size_t file = 0;
  std::string group;
  int64_t first = 0;
  int64_t length = 0;
  /// The rows that each array of its group should have.
  int64_t group_rows = 0;
  /// Among the episodes of its group.
  int64_t position = 0;
  int64_t bytes = 0;
  std::string task;
  std::vector<std::string> masks;
  bool has_bgr_stills = false;
  /// Why it cannot be read. It then has no steps, and stands for all that its file or group held.
  std::shared_ptr<const Error> damage;
};

/// Where a feature's values come from.
struct FeatureSource {
  enum class Kind {
    Steps,
    /// A whole array or attribute.
    Field,
    /// An array with a row for each episode of its group.
    FieldRows,
    /// The row of an array that has only one.
    OnlyRow,
    /// The row after the last step: what was observed when the last action had been taken.
    FinalRow,
    EpisodeName,
    Task,
    /// Whether the episode is in the mask that Address::path names.
    Mask,
  };

  Kind kind;
  /// From the episode's group, or from the one that is `levels_up` above it.
  Address address;
  int levels_up = 0;
  /// An episode field with this holds a picture file.
  std::optional<CameraForm> camera;
  /// Of Steps: whether the array may have a FinalRow too.
  bool has_final_row = false;

  Locator locate(const EpisodeLocation& episode) const;
  /// Whether these are picture files that have red and blue in each other's place.
  bool is_bgr(const EpisodeLocation& episode) const;
};

struct EpisodeIndex {
  std::vector<EpisodeLocation> episodes;
  std::vector<Feature> features;
  /// One for each feature.
  std::vector<FeatureSource> sources;
  std::optional<double> fps;
};

/// A damaged file or group becomes an episode with `damage`. Throws if no episode is sound.
EpisodeIndex index_episodes(const FileSet& files, const Convention& convention, Findings& findings);

}  // namespace robospool::arrays
