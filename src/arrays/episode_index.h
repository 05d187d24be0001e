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
};

/// Where a feature's values come from.
struct FeatureSource {
  enum class Kind {
    Steps,
    /// A whole array or attribute.
    Field,
    /// An array with a row for each episode of its group.
    FieldRows,
    EpisodeName,
    Task,
    /// Whether the episode is in the mask that Address::path names.
    Mask,
  };

  Kind kind;
  /// From the episode's group, or from the one that is `levels_up` above it.
  Address address;
  int levels_up = 0;
  std::optional<CameraForm> camera;

  Locator locate(const EpisodeLocation& episode) const;
};

struct EpisodeIndex {
  std::vector<EpisodeLocation> episodes;
  std::vector<Feature> features;
  /// One for each feature.
  std::vector<FeatureSource> sources;
  std::optional<double> fps;
};

EpisodeIndex index_episodes(const FileSet& files, const Convention& convention, Findings& findings);

}  // namespace robospool::arrays
