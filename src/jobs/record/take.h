#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "jobs/record/camera_track.h"
#include "jobs/record/outline.h"
#include "jobs/record/value.h"
#include "model/episode.h"
#include "model/schema.h"
#include "model/segments.h"

namespace robospool {

/// Whether values of this feature can be given as a Value.
bool is_recordable(const Feature& feature);
/// Throws Unsupported if not.
void require_recordable(const Feature& feature);

/// An episode in progress, in memory. A call that throws Usage has changed nothing.
class Take {
 public:
  /// Both must outlive it.
  Take(const Outline& outline, BackgroundCoder& coder);

  int64_t length() const { return length_; }

  /// Before the first step: all of a camera's pictures, which the steps then leave out. Throws Usage unless they have
  /// the camera's shape.
  void set_clip(const std::string& camera, const Clip& clip);
  /// It needs every step feature but the task.
  void add_step(const Values& step);
  /// The steps so far, of which there must be one, with a value for every episode feature but the optional ones,
  /// whose columns may stay empty. A task among `fields` goes to the steps that had none.
  Episode episode(const Values& fields);
  /// Any of the episode features and the task, each as one row.
  Overrides given_fields(const Values& fields) const;

 private:
  /// The values of a feature that is no camera, end to end.
  struct Series {
    std::string bytes;
    /// Of each value, in bytes.
    std::vector<int64_t> sizes;
  };

  /// Checked, and in the schema's order. Null for those that were not given.
  std::vector<const Value*> arrange(const Values& values, Scope scope) const;
  /// The same, where only the task and optional fields may be left out.
  std::vector<const Value*> arrange_all(const Values& values, Scope scope) const;

  const Outline& outline_;
  const Schema& schema_;
  int64_t length_ = 0;
  std::map<size_t, Series> series_;
  std::map<size_t, CameraTrack> tracks_;
  std::map<size_t, Clip> clips_;
  std::vector<std::optional<std::string>> tasks_;
};

}  // namespace robospool
