#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "model/dataset.h"
#include "viewer/camera_feed.h"

namespace robospool::viewer {

/// As much of an episode as can be read: a feature that is damaged or absent has a fault in place of its column.
/// Safe to use from many threads.
class ShownEpisode {
 public:
  ShownEpisode(DatasetPtr dataset, int64_t position);

  int64_t length() const { return episode_.length; }
  /// Throws the feature's fault.
  const Column& column(size_t feature) const;
  CameraFeed& camera(size_t feature) const;

  struct TaskRun {
    int64_t first_step;
    std::string text;
  };
  /// An entry for each change of task.
  std::vector<TaskRun> tasks() const;

  /// {"length", "doubt", "tasks", "bands", "fields", "ranges", "faults"}. The last three go by feature position.
  Json describe() const;
  /// Some steps of a feature of dense numbers, as doubles. Steps past the end are left out.
  std::string numbers(size_t feature, int64_t first, int64_t count) const;
  /// Some steps of any feature but a camera, each written out and cut to a readable length.
  Json texts(size_t feature, int64_t first, int64_t count) const;

 private:
  void salvage(int64_t position, std::span<const size_t> features);
  ArrayPtr rows(size_t feature, int64_t first, int64_t count) const;

  DatasetPtr dataset_;
  Episode episode_;
  std::map<size_t, Error> faults_;
  /// What was wrong with the episode as a whole, such as its checksum, if each feature could be read all the same.
  std::string doubt_;
  std::map<size_t, std::unique_ptr<CameraFeed>> cameras_;
};

/// How best to read a few features of an episode.
Access access_for_glance(const Dataset& dataset, int64_t position);

}  // namespace robospool::viewer
