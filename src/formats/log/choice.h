#pragma once

#include <span>

#include "formats/log/series.h"
#include "formats/log/settings.h"

/// Decides which topics become which features.
namespace robospool::logs {

/// A feature, and where it comes from. The request's `kind` and `elements` are filled in.
struct ChosenStream {
  StreamRequest request;
  Feature feature;
  Series::Content content = Series::Content::Numbers;
  /// A camera, the joints' positions, a command or what a recipe names. Only these set the rate, or may cut an episode
  /// short by much.
  bool is_main = true;
  /// Whether it may be the robot's state, or its action.
  bool may_be_state = false;
  bool may_be_action = false;
};

struct Choice {
  std::vector<ChosenStream> streams;
  /// Empty if no topic holds the instruction.
  std::string task_topic;
};

/// The recipe's streams, or else the defaults, of which it warns. There is at least one.
Choice choose_streams(std::span<const RecordingIndex> recordings, const Settings& settings, Findings& findings);

/// The series of a topic, or an Error that tells why the recording has none.
const Series& require_series(const RecordingIndex& recording, const std::string& topic, const std::string& field);

/// The tracks that a stream is made of, in the order of its elements. Throws if the recording lacks any, or has them in
/// another form.
std::vector<const Track*> tracks_of(const ChosenStream& stream, const RecordingIndex& recording);

/// Their times, for the aligner.
std::vector<streams::Stream> timelines_of(const ChosenStream& stream, const RecordingIndex& recording);

}  // namespace robospool::logs
