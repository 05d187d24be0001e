#include "formats/log/indexing.h"

#include <algorithm>
#include <numeric>

#include "formats/log/topic_reader.h"
#include "formats/log/transforms.h"

namespace robospool::logs {
namespace {

constexpr int64_t kLatestTime = int64_t{1} << 62;

bool ends_in_any(std::string_view text, std::initializer_list<std::string_view> ends) {
  return std::ranges::any_of(ends, [&](std::string_view end) { return text.ends_with(end); });
}

/// Topics that tell of the system, and not of the robot.
bool is_housekeeping(std::string_view topic, std::string_view type) {
  return ends_in_any(topic, {"/rosout", "/rosout_agg", "/parameter_events", "/diagnostics", "/diagnostics_agg",
                             "/clock", "/events/write_split", "/robot_description", "/parameter_descriptions",
                             "/parameter_updates", "/transition_event"}) ||
         ends_in_any(type, {"/TFMessage", "/tfMessage", "/CameraInfo", ".CameraCalibration", ".FrameTransform",
                            ".FrameTransforms", ".Log"});
}

template <typename T>
void reorder(std::vector<T>& values, const std::vector<size_t>& order) {
  const size_t width = values.size() / order.size();
  std::vector<T> sorted;
  sorted.reserve(values.size());
  for (const size_t from : order) {
    for (size_t i = 0; i < width; ++i) sorted.push_back(std::move(values[from * width + i]));
  }
  values = std::move(sorted);
}

void sort_by_time(Track& track, Numbers& numbers) {
  if (std::ranges::is_sorted(*track.times)) return;
  track.times = std::make_shared<std::vector<int64_t>>(*track.times);  // Other tracks may share them.
  std::vector<int64_t>& times = *track.times;
  std::vector<size_t> order(times.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return times[i]; });
  reorder(times, order);
  std::vector<double> values = numbers.read(track.slot);
  reorder(values, order);
  numbers.replace(track.slot, values);
  reorder(track.frames, order);
  reorder(track.frame_numbers, order);
  reorder(track.texts, order);
}

void take_out_spoilt_frames(Track& track, Coding coding) {
  std::vector<int64_t>& times = *track.times;
  const std::vector<bool> spoilt = frames_after_loss(coding, track.frame_numbers, times);
  size_t kept = 0;
  for (size_t i = 0; i < spoilt.size(); ++i) {
    if (spoilt[i]) {
      track.spoilt_times.push_back(times[i]);
    } else {
      times[kept] = times[i];
      track.frames[kept++] = track.frames[i];
    }
  }
  times.resize(kept);
  track.frames.resize(kept);
  track.frame_numbers = {};
}

class Indexer {
 public:
  Indexer(const Recording& recording, const Settings& settings) : settings_(settings) {
    scan_.index.recording = recording;
    scan_.index.contents = recording.scan([&](const Channel& channel, const Message& one) { visit(channel, one); });
    for (Channel& channel : scan_.index.contents.channels) {
      state_of(channel);
      channel.definition = std::string();
    }
    for (auto& [name, state] : states_) finish_topic(name, state);
    for (const StreamRequest& stream : settings.streams) {
      if (stream.frames.empty()) continue;
      add_series(trees_[stream.topic].chain(stream.topic, stream.frames, scan_.numbers));
    }
  }

  IndexedRecording take() { return std::move(scan_); }

 private:
  struct TopicState {
    Topic topic;
    std::vector<int64_t> arrivals;
    /// Of the messages that have a stamp.
    std::vector<int64_t> stamps;
    std::vector<int64_t> stamp_arrivals;
    std::optional<TopicReader> reader;
    TransformTree* tree = nullptr;
    bool is_static = false;
  };

  struct ChannelState {
    TopicState* topic = nullptr;
    std::optional<Decoder> decoder;
    /// For the pictures to be read again, from other threads.
    std::shared_ptr<const Decoder> kept;
  };

  TopicState& state_of(const Channel& channel) {
    const std::string name = absolute_topic(channel.topic);
    const auto [entry, is_new] = states_.try_emplace(name);
    TopicState& state = entry->second;
    if (!is_new) return state;
    state.topic.type = channel.type;
    std::vector<std::string> fields;
    const bool is_default = settings_.streams.empty() && !settings_.skips(name) && !is_housekeeping(name, channel.type);
    if (is_default || name == settings_.task_topic || name == settings_.marker_topic) fields.emplace_back();
    for (const StreamRequest& stream : settings_.streams) {
      if (stream.frames.empty()) {
        if (stream.topic == name && std::ranges::count(fields, stream.field) == 0) fields.push_back(stream.field);
      } else if (name == stream.topic || name == stream.topic + "_static") {
        state.tree = &trees_[stream.topic];
        state.is_static = name != stream.topic;
      }
    }
    if (!fields.empty()) state.reader.emplace(name, std::move(fields), scan_.numbers);
    return state;
  }

  void visit(const Channel& channel, const Message& message) {
    if (message.log_time < 0 || message.log_time >= kLatestTime) {
      throw Error(ErrorKind::Corrupt, "a message of {} has the impossible time {}", channel.topic, message.log_time);
    }
    ChannelState& own = channels_[channel.index];
    if (own.topic == nullptr) own.topic = &state_of(channel);
    TopicState& state = *own.topic;
    state.arrivals.push_back(message.log_time);
    if ((!state.reader && state.tree == nullptr) || !state.topic.problem.empty()) return;
    try {
      if (!own.decoder) {
        own.kept = std::make_shared<const Decoder>(own.decoder.emplace(channel, settings_.library, message.payload));
      }
      add(state, own.decoder->decode(message.payload), message, own.kept);
    } catch (const Error& error) {
      if (!is_about_the_data(error)) throw;
      if (error.kind() == ErrorKind::Unsupported) {
        state.topic.problem = error.cause();
      } else if (state.topic.damaged++ == 0) {
        state.topic.damage = error.cause();
      }
    }
  }

  void add(TopicState& state, const Value& value, const Message& message,
           const std::shared_ptr<const Decoder>& decoder) const {
    const bool are_transforms = state.tree != nullptr && holds_transforms(value.type());
    std::optional<int64_t> stamp = stamp_of(value);
    if (are_transforms && !state.is_static && value[0].size() > 0) stamp = stamp_of(value[0][0]);
    // To a trajectory's controller, 0 means now.
    if (stamp == 0 && value.type().name.ends_with("/JointTrajectory")) stamp.reset();
    const bool is_usable = stamp && *stamp > 0 && *stamp < kLatestTime;
    if (settings_.uses_stamps && stamp && !is_usable) {
      throw Error(ErrorKind::Unsupported, "a message has the stamp {}, so the header's clock cannot be used", *stamp);
    }
    if (is_usable) {
      state.stamps.push_back(*stamp);
      state.stamp_arrivals.push_back(message.log_time);
    }
    if (are_transforms) state.tree->add(value, message.log_time, settings_.uses_stamps, state.is_static);
    if (!state.reader) return;
    state.reader->add(value, settings_.uses_stamps && stamp ? *stamp : message.log_time, message.locator, decoder);
  }

  void finish_topic(const std::string& name, TopicState& state) {
    Topic& topic = state.topic;
    std::ranges::sort(state.arrivals);
    topic.messages = std::ssize(state.arrivals);
    topic.is_read = state.reader.has_value();
    topic.rate = streams::rate_of(state.arrivals);
    for (size_t i = 1; i < state.arrivals.size(); ++i) {
      const double gap = 1e-9 * static_cast<double>(state.arrivals[i] - state.arrivals[i - 1]);
      topic.longest_gap = std::max(topic.longest_gap, gap);
    }
    if (!state.stamps.empty()) topic.skew = streams::clock_skew(state.stamps, state.stamp_arrivals);
    if (topic.damaged > 0 && topic.damaged == topic.messages) topic.problem = topic.damage;
    if (state.reader && topic.problem.empty()) {
      const size_t before = scan_.index.series.size();
      for (Series& series : state.reader->take_series()) add_series(std::move(series));
      if (topic.messages > 0 && scan_.index.series.size() == before) {
        topic.problem = "it has no joint's value, or no key frame";
      }
    }
    scan_.index.topics[name] = topic;
  }

  void add_series(Series series) {
    if (!series.problem.empty()) series.tracks.clear();
    if (series.problem.empty() && series.tracks.empty()) return;
    for (Track& track : series.tracks) {
      sort_by_time(track, scan_.numbers);
      if (!track.frame_numbers.empty()) take_out_spoilt_frames(track, series.form.coding);
      const auto same = std::ranges::find_if(
          distinct_times_, [&](const auto& one) { return one == track.times || *one == *track.times; });
      track.times = same != distinct_times_.end() ? *same : distinct_times_.emplace_back(track.times);
    }
    scan_.index.series.push_back(std::move(series));
  }

  const Settings& settings_;
  IndexedRecording scan_;
  std::map<std::string, TopicState> states_;
  std::map<int, ChannelState> channels_;
  std::map<std::string, TransformTree> trees_;
  std::vector<std::shared_ptr<std::vector<int64_t>>> distinct_times_;
};

}  // namespace

IndexedRecording index_recording(const Recording& recording, const Settings& settings) {
  return within({.file = recording.path.str()}, [&] { return Indexer(recording, settings).take(); });
}

}  // namespace robospool::logs
