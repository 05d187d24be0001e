#pragma once

#include <optional>

#include "formats/log/series.h"

namespace robospool::logs {

/// A message's own time, from its header or its `timestamp`. Empty if it has none.
std::optional<int64_t> stamp_of(const Value& message);

/// Whether the type is TF's list of transforms.
bool holds_transforms(const Type& type);

/// Turns the messages of one topic into series.
class TopicReader {
 public:
  /// `fields` are the parts of the messages that are wanted; an empty one stands for the whole, or for each list that
  /// has a number for each joint. The numbers go to `numbers`, which must outlive it.
  TopicReader(std::string topic, std::vector<std::string> fields, Numbers& numbers)
      : topic_(std::move(topic)), fields_(std::move(fields)), numbers_(numbers) {}

  /// Throws Corrupt if the message is damaged, and Unsupported if nothing of the topic can be read.
  void add(const Value& message, int64_t time, const Locator& locator, const std::shared_ptr<const Decoder>& decoder);

  /// The tracks are in the order of arrival.
  std::vector<Series> take_series();

 private:
  size_t series_for(const std::string& field, Series::Content content);
  Track& track_for(Series& series, std::string_view name, size_t likely_place, int64_t width);
  void add_picture(const Value& message, int64_t time, const Locator& locator,
                   const std::shared_ptr<const Decoder>& decoder);
  void add_joint_lists(const Value& part, const Value& names, const std::string& path, int64_t time);
  void add_joints(Series& series, const Value& list, const Value& names, int64_t time);
  void add_joint_time(Track& track, int64_t time);
  void add_part(const Value& message, const std::string& field, int64_t time);

  const std::string topic_;
  const std::vector<std::string> fields_;
  Numbers& numbers_;
  std::vector<Series> series_;
  /// By series: the texts and the lengths of the lists in its first message, which say what its numbers mean.
  std::map<size_t, std::string> outlines_;
  /// The times that joints share for as long as they come together. Each has as many of them as it has values.
  std::shared_ptr<std::vector<int64_t>> joint_times_ = std::make_shared<std::vector<int64_t>>();
  /// Of the joints that the message at hand has named so far.
  std::vector<size_t> named_slots_;
  FrameNumberReader frame_numbers_;
};

}  // namespace robospool::logs
