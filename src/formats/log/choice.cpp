#include "formats/log/choice.h"

#include <algorithm>
#include <cctype>
#include <set>

#include <fmt/ranges.h>

#include "base/text.h"
#include "formats/log/meaning.h"
#include "formats/log/refusals.h"
#include "model/customary_names.h"

namespace robospool::logs {
namespace {

using streams::Kind;

/// "/left arm/joint_states" becomes "left_arm.joint_states", which expressions take as a name.
std::string plain_name(std::string_view topic, char separator) {
  std::string name;
  for (const std::string_view part : split(topic, '/')) {
    if (part.empty()) continue;
    if (!name.empty()) name += separator;
    for (const unsigned char c : part) name += std::isalnum(c) != 0 || c >= 128 ? static_cast<char>(c) : '_';
  }
  return name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ? "_" + name : name;
}

std::string short_camera_topic(std::string topic) {
  for (const std::string_view end : {"/compressed", "/compressedDepth", "/image_raw", "/image_rect_raw",
                                     "/image_rect_color", "/image_rect", "/image_color", "/image", "/color", "/rgb"}) {
    if (topic.ends_with(end) && topic.size() > end.size()) topic.resize(topic.size() - end.size());
  }
  return topic;
}

std::string default_task_topic(std::span<const RecordingIndex> recordings, const Settings& settings) {
  std::set<std::string> topics;
  for (const RecordingIndex& recording : recordings) {
    for (const Series& series : recording.series) {
      const std::vector<std::string> words = words_of(series.topic);
      const WordList last_words = {"task", "instruction", "prompt", "language", "description"};
      if (series.content == Series::Content::Text && series.topic != settings.marker_topic && !words.empty() &&
          std::ranges::count(last_words, words.back()) > 0 &&
          has_word(series.topic, {"task", "instruction", "prompt", "language"})) {
        topics.insert(series.topic);
      }
    }
  }
  return topics.size() == 1 ? *topics.begin() : "";
}

/// The same for "leader_elbow", "follower/elbow" and "elbow".
std::string joint_key(const std::string& name) {
  std::string key;
  for (const unsigned char c : name) {
    if (std::isalnum(c) != 0 || c >= 128) key += static_cast<char>(std::tolower(c));
  }
  for (const char* robot : {"leader", "follower", "master", "puppet", "slave", "gello"}) key = replaced(key, robot, "");
  return key;
}

/// The joint's place among these, or their number. Its very name goes before a like one.
int64_t place_of_joint(const std::vector<std::string>& joints, const std::string& name) {
  const auto same = std::ranges::find(joints, name);
  return (same != joints.end() ? same : std::ranges::find(joints, joint_key(name), joint_key)) - joints.begin();
}

/// From the last start to the first end of these timelines.
streams::Interval overlap_of(std::span<const streams::Stream> timelines) {
  streams::Interval overlap;
  for (const streams::Stream& one : timelines) {
    overlap.start = std::max(overlap.start, one.times.front());
    if (one.kind != Kind::Camera && one.kind != Kind::Sensor) continue;
    const double period = streams::kNanosecondsPerSecond / std::max(streams::rate_of(one.times).value_or(1e9), 1.0);
    overlap.end = std::min(overlap.end, one.times.back() + static_cast<int64_t>(period));
  }
  return overlap;
}

class DefaultChoice {
 public:
  DefaultChoice(std::span<const RecordingIndex> recordings, const Settings& settings, const std::string& task_topic,
                Findings& findings)
      : recordings_(recordings), findings_(findings) {
    std::set<std::string> seen;
    for (const RecordingIndex& recording : recordings) {
      for (const auto& [name, topic] : recording.topics) {
        if (topic.messages == 0 || settings.skips(name) || name == task_topic || name == settings.marker_topic)
          continue;
        if (!topic.problem.empty()) leave_out(name, topic.problem);
        if (!topic.is_read) housekeeping_.insert(name);
        for (const Series& series : recording.series) {
          if (series.topic == name && seen.insert(source_of(name, series.field)).second) consider(series, topic);
        }
      }
    }
    if (streams_.empty()) return;
    if (std::ranges::none_of(streams_, &ChosenStream::is_main)) {
      lead_with_the_busiest();
    }
    for (const RecordingIndex& recording : recordings) leave_out_unfit(recording);
    shorten_camera_names();
    order_joints_as_the_state();
    name_main(&ChosenStream::may_be_state, kMainState);
    name_main(&ChosenStream::may_be_action, kMainAction);
    if (housekeeping_.empty()) return;
    findings.warn(kTopicLeftOut, {}, "these topics are left out unless a recipe names them: {}",
                  shortened(fmt::to_string(fmt::join(housekeeping_, ", ")), 400));
  }

  std::vector<ChosenStream> take() { return std::move(streams_); }

 private:
  void leave_out(const std::string& source, const std::string& reason) {
    if (left_out_.insert(source).second) findings_.warn(kTopicLeftOut, {.feature = source}, "left out: {}", reason);
  }

  void consider(const Series& series, const Topic& topic) {
    const bool is_camera = series.content == Series::Content::Pictures;
    if (!series.problem.empty()) return leave_out(source_of(series.topic, series.field), series.problem);
    if (!is_camera && series.names.empty()) {
      housekeeping_.insert(series.topic);
      return;
    }
    const auto has_it = [&](const RecordingIndex& one) { return one.find(series.topic, series.field) != nullptr; };
    if (2 * std::ranges::count_if(recordings_, has_it) < std::ssize(recordings_)) {
      return leave_out(source_of(series.topic, series.field), "most recordings lack it");
    }
    const std::string name = is_camera ? "observation.images." + plain_name(series.topic, '_')
                                       : plain_name(series.topic + "/" + replaced(series.field, ".", "/"), '.');
    ChosenStream stream =
        resolve_stream({.name = name, .topic = series.topic, .field = series.field}, recordings_, findings_);
    const bool is_position = series.field == "position" || series.field == "positions";
    const bool is_commanded = stream.request.kind == Kind::Command;
    // A command may fill any one of its lists. Beside positions, the others are limits or a leader's measurements.
    const bool is_whole_command = std::ranges::none_of(recordings_, [&](const RecordingIndex& recording) {
      return recording.find(series.topic, "position") != nullptr ||
             recording.find(series.topic, "positions") != nullptr;
    });
    stream.may_be_state = series.content == Series::Content::Joints && is_position && !is_commanded;
    // ROS's actions are requests to a server, whose status and feedback nobody commands.
    stream.may_be_action = is_commanded && (is_position || is_whole_command) &&
                           !has_word(series.topic, {"status", "feedback", "result"}) &&
                           !topic.type.ends_with("ActionGoal");
    stream.is_main = is_camera || stream.may_be_state || stream.may_be_action;
    streams_.push_back(std::move(stream));
  }

  /// For logs without cameras, joints or commands. However few its messages, they set the rate if they have one.
  void lead_with_the_busiest() {
    const auto topic_of = [&](const ChosenStream& one) {
      const auto topic = recordings_.front().topics.find(one.request.topic);
      return topic != recordings_.front().topics.end() ? topic->second : Topic();
    };
    ChosenStream& leader =
        *std::ranges::max_element(streams_, {}, [&](const ChosenStream& one) { return topic_of(one).messages; });
    leader.is_main = true;
    if (leader.request.kind == Kind::Latched && topic_of(leader).rate) leader.request.kind = Kind::Sensor;
  }

  /// A stream of little weight must not cost the others their steps.
  void leave_out_unfit(const RecordingIndex& recording) {
    constexpr double kMostSecondsCut = 1;
    std::vector<streams::Stream> main;
    try {
      main = main_timelines(streams_, recording);
    } catch (const Error&) {
      return;  // Laying out its episodes meets the same fault, and reports it.
    }
    streams::Interval whole = overlap_of(main);
    int64_t last = whole.start;
    for (const streams::Stream& one : main) last = std::max(last, one.times.back());
    whole.end = std::clamp(whole.end, whole.start, last);
    std::erase_if(streams_, [&](const ChosenStream& stream) {
      if (stream.is_main) return false;
      try {
        const streams::Interval own = overlap_of(timelines_of(stream, recording));
        const int64_t shared = std::max<int64_t>(std::min(own.end, whole.end) - std::max(own.start, whole.start), 0);
        const double cut = static_cast<double>(whole.end - whole.start - shared) / streams::kNanosecondsPerSecond;
        if (cut <= kMostSecondsCut && (shared > 0 || whole.end == whole.start)) return false;
        leave_out(stream.feature.stored_name,
                  fmt::format("it would cut {:.3g} s from {}, by starting late or ending early", cut,
                              recording.recording.path.name()));
      } catch (const Error& error) {
        leave_out(stream.feature.stored_name, fmt::format("in {}, {}", recording.recording.path.name(), error.cause()));
      }
      return true;
    });
  }

  void rename(ChosenStream& stream, std::string_view name) { stream.request.name = stream.feature.name = name; }

  void shorten_camera_names() {
    const auto short_name = [](const ChosenStream& one) {
      return one.feature.camera ? "observation.images." + plain_name(short_camera_topic(one.request.topic), '_') : "";
    };
    for (ChosenStream& stream : streams_) {
      const std::string name = short_name(stream);
      if (!name.empty() && std::ranges::count(streams_, name, short_name) == 1) rename(stream, name);
    }
  }

  /// Policies and relative actions pair a command with the state by place, and two publishers seldom agree on an order.
  void order_joints_as_the_state() {
    for (ChosenStream& stream : streams_) {
      if (stream.content != Series::Content::Joints || stream.may_be_state) continue;
      std::vector<std::string>& names = stream.request.elements;
      const auto shared_with = [&](const ChosenStream& other) {
        const auto has = [&](const std::string& name) {
          return place_of_joint(other.request.elements, name) < std::ssize(other.request.elements);
        };
        return std::pair(other.may_be_state ? std::ranges::count_if(names, has) : 0,
                         other.request.topic == stream.request.topic);
      };
      const ChosenStream& state = *std::ranges::max_element(streams_, {}, shared_with);
      if (shared_with(state).first == 0) continue;
      const std::vector<std::string>& order = state.request.elements;
      std::ranges::stable_sort(names, {}, [&](const std::string& name) { return place_of_joint(order, name); });
      stream.feature.element_names = names;
    }
  }

  /// Whether the robot has an arm, and only a gripper was found for this feature. The arm's topic has some other name.
  bool lacks_the_arm(bool ChosenStream::* may_be) const {
    const auto is_arm = [](const ChosenStream& one) { return !is_gripper_alone(one); };
    return std::ranges::none_of(streams_, [&](const ChosenStream& one) { return one.*may_be && is_arm(one); }) &&
           std::ranges::any_of(streams_, [&](const ChosenStream& one) {
             return (one.may_be_state || one.may_be_action) && is_arm(one);
           });
  }

  void name_main(bool ChosenStream::* may_be, std::string_view name) {
    std::vector<std::string> sources;
    for (const ChosenStream& stream : streams_) {
      if (stream.*may_be) sources.push_back(stream.feature.stored_name);
    }
    const Place place{.feature = std::string(name)};
    if (sources.size() == 1 && lacks_the_arm(may_be)) {
      findings_.warn("topic-guessed", place,
                     "it is not made, since {} is of a gripper, and no topic is known to be the arm's; {}", sources[0],
                     kSeeDraft);
    } else if (sources.size() == 1) {
      rename(*std::ranges::find_if(streams_, may_be), name);
      findings_.warn("topic-guessed", place, "it is taken from {}; if that is wrong, {}", sources[0], kSeeDraft);
    } else if (!sources.empty()) {
      findings_.warn("topic-guessed", place, "it is not made, since it could be any or all of {}; {}",
                     fmt::join(sources, ", "), kSeeDraft);
    }
  }

  std::span<const RecordingIndex> recordings_;
  Findings& findings_;
  std::vector<ChosenStream> streams_;
  std::set<std::string> left_out_;
  std::set<std::string> housekeeping_;
};

}  // namespace

Choice choose_streams(std::span<const RecordingIndex> recordings, const Settings& settings, Findings& findings) {
  Choice choice{.task_topic = settings.task_topic};
  if (choice.task_topic.empty() && settings.streams.empty())
    choice.task_topic = default_task_topic(recordings, settings);
  for (const StreamRequest& request : settings.streams) {
    choice.streams.push_back(
        within({.feature = request.name}, [&] { return resolve_stream(request, recordings, findings); }));
  }
  if (settings.streams.empty())
    choice.streams = DefaultChoice(recordings, settings, choice.task_topic, findings).take();
  if (!choice.streams.empty()) return choice;
  throw nothing_to_read(recordings, settings);
}

}  // namespace robospool::logs
