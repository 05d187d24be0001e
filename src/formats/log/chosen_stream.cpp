#include "formats/log/chosen_stream.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.h"
#include "formats/log/meaning.h"
#include "formats/log/transforms.h"
#include "model/customary_names.h"

namespace robospool::logs {
namespace {

using streams::Kind;
using streams::Policy;

std::string field_of(const StreamRequest& request) {
  return request.frames.empty() ? request.field : pose_field(request.frames);
}

bool is_command(const Series& series, const Topic& topic) {
  // A teleoperation device also publishes buttons and the like, of which only its joints are what the robot is told.
  const bool is_leader = series.content == Series::Content::Joints && has_word(series.topic, {"teleop", "gello"});
  return is_leader || topic.type.ends_with("/JointTrajectory") ||
         has_word(series.topic, {"leader", "master", "cmd", "cmds", "command", "commands", "commanded", "target",
                                 "targets", "action", "actions", "goal", "setpoint", "setpoints"});
}

Kind usual_kind(const Series& series, const Topic& topic) {
  constexpr int64_t kFewestRegular = 10;
  if (series.content == Series::Content::Pictures) return Kind::Camera;
  if (series.content == Series::Content::Pose) return Kind::Sensor;
  if (series.content == Series::Content::Text) return Kind::Latched;
  if (is_command(series, topic)) return Kind::Command;
  if (series.content == Series::Content::Joints) return Kind::Sensor;
  return !series.is_boolean && topic.messages >= kFewestRegular && topic.rate >= 1 ? Kind::Sensor : Kind::Latched;
}

Feature camera_feature(const Series& series) {
  const PictureShape& shape = series.form.shape;
  const bool is_wide = shape.channels == 1 && shape.dtype != DType::UInt8;
  const bool is_label = is_named_as_label_picture(series.topic);
  const bool is_depth = is_wide && !is_label && (!series.form.depth_unit.empty() || has_word(series.topic, {"depth"}));
  return {.dtype = shape.dtype,
          .shape = {shape.height, shape.width, shape.channels},
          .camera = Camera{.coding = series.form.coding,
                           .is_depth = is_depth,
                           .depth_unit = is_depth ? series.form.depth_unit : "",
                           .is_exact = is_label || (is_wide && !is_depth),
                           .is_recut = is_video(series.form.coding)}};
}

void require_fit_policy(const ChosenStream& stream) {
  using enum Series::Content;
  const Policy policy = stream.request.policy;
  const bool has_numbers = stream.content == Numbers || stream.content == Joints;
  if (policy == Policy::Linear && ((!has_numbers && stream.content != Pose) || stream.feature.dtype == DType::Bool ||
                                   stream.request.kind != Kind::Sensor)) {
    throw Error(ErrorKind::Usage, "only a sensor's numbers can be aligned by \"linear\"")
        .advise("Pictures, commands, flags and text take \"hold\" or \"nearest\".");
  }
  if (policy == Policy::All && !has_numbers) {
    throw Error(ErrorKind::Usage, "pictures, text and poses from TF cannot be aligned by \"all\"");
  }
}

/// Those that at least half of the recordings with this series have, in the order of their first mention.
std::vector<std::string> usual_joints(const Series& series, std::span<const RecordingIndex> recordings,
                                      Findings& findings) {
  std::vector<std::string> names;
  std::map<std::string, int> counts;
  int total = 0;
  for (const RecordingIndex& recording : recordings) {
    const Series* own = recording.find(series.topic, series.field);
    if (own == nullptr || own->tracks.empty()) continue;
    ++total;
    for (const std::string& name : own->names) {
      if (counts[name]++ == 0) names.push_back(name);
    }
  }
  const auto rare = std::ranges::stable_partition(names, [&](const auto& name) { return 2 * counts[name] >= total; });
  if (!rare.empty()) {
    findings.warn(kTopicLeftOut, {.feature = source_of(series.topic, series.field)},
                  "joints that most recordings lack are left out: {}", fmt::join(rare, ", "));
  }
  names.erase(rare.begin(), rare.end());
  return names;
}

}  // namespace

std::string source_of(const std::string& topic, const std::string& field) {
  return field.empty() ? topic : fmt::format("{}:{}", topic, field);
}

bool is_gripper_alone(const ChosenStream& stream) {
  // A topic of joints says more by their names: /arm_and_gripper/command has both.
  const std::vector<std::string>& names = stream.request.elements;
  if (stream.content != Series::Content::Joints) {
    constexpr size_t kMostNumbers = 4;  // A width, a speed, a force and the like.
    return names.size() <= kMostNumbers && is_named_as_gripper(stream.request.topic);
  }
  return std::ranges::all_of(names, is_named_as_gripper) ||
         (names.size() <= 2 && is_named_as_gripper(stream.request.topic));
}

ChosenStream resolve_stream(StreamRequest request, std::span<const RecordingIndex> recordings, Findings& findings) {
  const std::string field = field_of(request);
  const auto has_it = [&](const RecordingIndex& one) { return one.find(request.topic, field) != nullptr; };
  const auto first = std::ranges::find_if(recordings, has_it);
  const RecordingIndex& recording = first != recordings.end() ? *first : recordings.front();
  const Series& series = require_series(recording, request.topic, field);
  const Topic& topic = recording.topics.at(request.topic);
  ChosenStream stream{.content = series.content};
  if (!request.kind || series.content == Series::Content::Pictures) {
    request.kind = request.name == kMainAction ? Kind::Command : usual_kind(series, topic);
  }
  if (series.content == Series::Content::Pictures || series.content == Series::Content::Text) {
    if (!request.elements.empty()) throw Error(ErrorKind::Usage, "pictures and text have no `elements`");
    stream.feature = series.content == Series::Content::Text ? Feature{.dtype = DType::String} : camera_feature(series);
  } else {
    if (request.elements.empty()) {
      const bool has_joints = series.content == Series::Content::Joints;
      request.elements = has_joints ? usual_joints(series, recordings, findings) : series.names;
    }
    if (request.elements.empty()) throw Error(ErrorKind::Unsupported, "{} has no numbers", request.topic);
    Feature& feature = stream.feature;
    feature.dtype = series.is_boolean ? DType::Bool : DType::Float64;
    if (!series.is_boolean) feature.shape = {std::ssize(request.elements)};
    if (request.policy == Policy::All) feature.shape.insert(feature.shape.begin(), -1);
    if (request.policy != Policy::All && !series.is_boolean) feature.element_names = request.elements;
  }
  stream.feature.name = request.name;
  stream.feature.stored_name = source_of(request.topic, field);
  stream.request = std::move(request);
  if (!stream.feature.element_names.is_null()) declare_roles(stream, topic.type);
  require_fit_policy(stream);
  return stream;
}

const Series& require_series(const RecordingIndex& recording, const std::string& topic, const std::string& field) {
  const Place place{.file = recording.recording.path.str()};
  const auto found = recording.topics.find(topic);
  if (found == recording.topics.end() || found->second.messages == 0) {
    throw Error(ErrorKind::Missing, "there is no message on {}", topic)
        .at(place)
        .classify("topic-missing")
        .advise(fmt::format("`robospool inspect` lists the topics. To do without this one: {} {}", kSkipTopics,
                            shell_quoted(topic)));
  }
  const Series* series = recording.find(topic, field);
  const std::string& problem = series == nullptr || series->problem.empty() ? found->second.problem : series->problem;
  if (!problem.empty()) {
    throw Error(ErrorKind::Unsupported, "{} cannot be read: {}", source_of(topic, field), problem).at(place);
  }
  if (series != nullptr) return *series;
  std::vector<std::string> fields;
  for (const Series& one : recording.series) {
    if (one.topic == topic) fields.push_back(fmt::format("\"{}\"", one.field));
  }
  throw Error(ErrorKind::Missing, "{} has nothing under the `field` \"{}\"; it has {}", topic, field,
              fmt::join(fields, ", "))
      .at(place)
      .classify("topic-missing");
}

std::vector<const Track*> tracks_of(const ChosenStream& stream, const RecordingIndex& recording) {
  const Series& series = require_series(recording, stream.request.topic, field_of(stream.request));
  const Place place{.file = recording.recording.path.str(), .feature = stream.feature.name};
  const auto is_same_camera = [&] {
    return series.form.shape == stream.feature.picture_shape() && series.form.coding == stream.feature.camera->coding;
  };
  if (series.content != stream.content || (stream.feature.camera && !is_same_camera())) {
    throw Error(ErrorKind::Corrupt, "{} has another type, size or coding than in the first recording", series.topic)
        .at(place)
        .classify("topic-missing")
        .advise(fmt::format("Convert the recordings apart, or give {} {}", kSkipTopics, shell_quoted(series.topic)));
  }
  std::vector<const Track*> tracks;
  for (const std::string& name : stream.request.elements) {
    const size_t found = std::ranges::find(series.names, name) - series.names.begin();
    if (found == series.names.size()) {
      throw Error(ErrorKind::Missing, "{} has no '{}'; it has {}", stream.feature.stored_name, name,
                  shortened(fmt::to_string(fmt::join(series.names, ", ")), 1000))
          .at(place)
          .classify("topic-missing")
          .advise(fmt::format("List those to take as its `elements`: {}.", kSeeDraft));
    }
    if (series.content == Series::Content::Joints) tracks.push_back(&series.tracks[found]);
  }
  if (series.content == Series::Content::Joints) return tracks;
  for (const Track& track : series.tracks) tracks.push_back(&track);
  return tracks;
}

std::vector<streams::Stream> timelines_of(const ChosenStream& stream, const RecordingIndex& recording) {
  std::vector<streams::Stream> timelines;
  for (const Track* track : tracks_of(stream, recording)) {
    const auto is_same = [&](const streams::Stream& one) { return one.times.data() == track->times->data(); };
    if (std::ranges::any_of(timelines, is_same)) continue;
    timelines.push_back(
        {stream.feature.name, *track->times, track->is_static ? Kind::Latched : stream.request.kind.value()});
  }
  if (stream.request.policy == Policy::All && timelines.size() > 1) {
    throw Error(ErrorKind::Usage, "its joints come in different messages, so \"all\" cannot put them in rows")
        .at({.file = recording.recording.path.str(), .feature = stream.feature.name})
        .advise("Make a stream of each group of joints, with `elements`.");
  }
  return timelines;
}

std::vector<streams::Stream> main_timelines(std::span<const ChosenStream> chosen, const RecordingIndex& recording) {
  std::vector<streams::Stream> timelines;
  for (const ChosenStream& stream : chosen) {
    if (stream.is_main) std::ranges::copy(timelines_of(stream, recording), std::back_inserter(timelines));
  }
  return timelines;
}

}  // namespace robospool::logs
