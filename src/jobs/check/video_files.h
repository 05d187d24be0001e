#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "model/dataset.h"
#include "model/finding.h"

namespace robospool {

/// Properties that differ between one camera's video files. Some take a frame's decoding to learn, so unless it is
/// `thorough`, it learns those of a few episodes only.
class VideoFileCheck {
 public:
  VideoFileCheck(const Dataset& dataset, bool thorough, Findings& findings);

  /// From any thread, in any order. Columns may be empty.
  void add(int64_t number, const Episode& episode);
  void conclude() const;

 private:
  /// The file of each episode, by a value in words.
  using Values = std::map<std::string, std::map<int64_t, std::string>>;
  enum class Property { Codec, PixelFormat, Colours, Orientation, Sound };
  using Description = std::map<Property, std::string>;

  Description decoded_description(const Clip& clip);

  const Schema& schema_;
  const int64_t episodes_;
  const int64_t stride_;
  Findings& findings_;
  std::mutex mutex_;
  /// By file.
  std::map<std::string, Description> decoded_;
  /// By the camera's position.
  std::map<std::pair<size_t, Property>, Values> seen_;
};

}  // namespace robospool
