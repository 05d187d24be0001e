#pragma once

#include "formats/log/choice.h"

/// Lays out the episodes of recordings, and their steps.
namespace robospool::logs {

struct EpisodeSteps {
  /// Its place among the recordings.
  size_t recording = 0;
  streams::Grid grid;
};

/// The rate that the user gave, else the median of the recordings' own.
double choose_rate(std::span<const RecordingIndex> recordings, const Choice& choice, const Settings& settings);

/// Adds at least one episode, with at least one step, and warns of the streams' faults. Throws if the recording lacks
/// a stream, or its streams do not overlap.
void add_episodes(const RecordingIndex& recording, size_t place, const std::vector<double>& markers,
                  const Choice& choice, const Settings& settings, double fps, std::vector<EpisodeSteps>& episodes,
                  Findings& findings);

}  // namespace robospool::logs
