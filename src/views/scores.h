#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/resources.h"
#include "model/dataset.h"

/// Plain numbers by which episodes can be sorted and chosen. docs/listing.md defines each. They come from states and
/// actions alone, each element measured against its usual range in the dataset.
namespace robospool {

/// A score is empty where the dataset or the episode lacks what it needs.
struct Scores {
  /// The share of the steps at which the robot rests.
  std::optional<double> idle_share;
  /// From 0, for motion that reverses at every step, to 1, for a steady one.
  std::optional<double> smoothness;
  /// How far the state stays from what the action commanded.
  std::optional<double> tracking_error;
  /// How far its path lies from that of the most similar other episode, and that episode's position.
  std::optional<double> nearest_distance;
  std::optional<int64_t> nearest_episode;
};

struct ScoreColumn {
  std::string_view name;
  std::optional<double> Scores::* value;
};

/// As `list` and --where name them.
inline constexpr auto kScoreColumns =
    std::to_array<ScoreColumn>({{"score.idle_share", &Scores::idle_share},
                                {"score.smoothness", &Scores::smoothness},
                                {"score.tracking_error", &Scores::tracking_error},
                                {"score.nearest_distance", &Scores::nearest_distance}});

/// One for each episode, whatever the number of threads. It reads the numbers of each episode, and of a few twice.
/// An episode that is damaged has no scores, unless `stops_at_damage` makes that an Error.
std::vector<Scores> score_episodes(const DatasetPtr& dataset, const Resources& resources, bool stops_at_damage = false);

/// For an expression that names a score: the source with the scores as episode fields. These `episodes` are scored,
/// against each other. For any other expression, the source itself.
DatasetPtr with_scores_for(std::string_view expression, DatasetPtr source, std::span<const int64_t> episodes,
                           const Resources& resources);

}  // namespace robospool
