#pragma once

#include <span>

#include "formats/log/chosen_stream.h"

/// Decides which topics become which features.
namespace robospool::logs {

struct Choice {
  std::vector<ChosenStream> streams;
  /// Empty if no topic holds the instruction.
  std::string task_topic;
};

/// The recipe's streams, or else the defaults, of which it warns. There is at least one.
Choice choose_streams(std::span<const RecordingIndex> recordings, const Settings& settings, Findings& findings);

}  // namespace robospool::logs
