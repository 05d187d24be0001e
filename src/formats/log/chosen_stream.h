#pragma once

#include <span>

#include "formats/log/series.h"
#include "formats/log/settings.h"

/// One feature of a log, and its messages in each recording.
namespace robospool::logs {

inline constexpr const char* kTopicLeftOut = "topic-left-out";
inline constexpr const char* kSeeDraft = "`robospool inspect --draft-recipe` writes a recipe to edit";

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

/// "/joint_states:position", which is the feature's stored name.
std::string source_of(const std::string& topic, const std::string& field);

/// Whether it is of a gripper, without an arm.
bool is_gripper_alone(const ChosenStream& stream);

/// Fills in what the request leaves open, from the first recording and the joints of all.
ChosenStream resolve_stream(StreamRequest request, std::span<const RecordingIndex> recordings, Findings& findings);

/// The series of a topic, or an Error that tells why the recording has none.
const Series& require_series(const RecordingIndex& recording, const std::string& topic, const std::string& field);

/// The tracks that a stream is made of, in the order of its elements. Throws if the recording lacks any, or has them in
/// another form.
std::vector<const Track*> tracks_of(const ChosenStream& stream, const RecordingIndex& recording);

/// Their times, for the aligner.
std::vector<streams::Stream> timelines_of(const ChosenStream& stream, const RecordingIndex& recording);
/// The same for all the streams that are `is_main`.
std::vector<streams::Stream> main_timelines(std::span<const ChosenStream> chosen, const RecordingIndex& recording);

}  // namespace robospool::logs
