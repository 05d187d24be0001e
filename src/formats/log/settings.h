#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/log/messages/library.h"
#include "model/format.h"
#include "streams/align.h"

namespace robospool::logs {

inline constexpr const char* kSkipTopics = "--skip-topics";

/// One feature to make of a topic: a recipe's [[source.stream]], or one of the defaults.
struct StreamRequest {
  std::string name;
  std::string topic;
  /// A part of the message, such as "position" or "pose.orientation". Empty for all of it.
  std::string field;
  /// The joints or numbers to take, in order. Empty for all.
  std::vector<std::string> elements;
  /// For a pose from TF: the frame that it is given in, and the frame whose pose it is.
  std::vector<std::string> frames;
  streams::Policy policy = streams::Policy::Hold;
  /// Empty to go by the topic.
  std::optional<streams::Kind> kind;
};

/// What the user has said of how to read a log, in options and under a recipe's [source].
struct Settings {
  std::optional<double> fps;
  bool uses_stamps = false;
  /// Empty for the defaults.
  std::vector<StreamRequest> streams;
  /// Globs of topics.
  std::vector<std::string> skipped;
  std::string task_topic;
  std::string marker_topic;
  std::optional<double> gap_seconds;
  MessageLibrary library;

  bool skips(const std::string& topic) const;
};

/// Throws Usage.
Settings read_settings(const ReadOptions& options);

/// With the leading slash that a ROS 1 bag may leave out.
std::string absolute_topic(std::string_view topic);

}  // namespace robospool::logs
