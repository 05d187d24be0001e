#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/lru_cache.h"
#include "jobs/write/camera_plan.h"
#include "model/dataset.h"

namespace robospool {

/// Finds those video files of one camera that an edit keeps whole: a run of episodes within one split has all their
/// frames, in order. The answer depends on the dataset alone, so parts that share a file agree on it. Safe to use from
/// many threads.
class KeptFiles {
 public:
  KeptFiles(const Dataset& dataset, const CameraPlan& camera) : dataset_(dataset), camera_(camera) {}

  /// The clip of this episode, which is to be copied. It is marked if its file is kept whole: see media/whole_file.h.
  Clip marked(const Clip& clip, int64_t episode);

 private:
  /// Episodes whose clips follow each other in one file.
  struct Run {
    int64_t last_episode = 0;
    bool is_whole = false;
  };

  bool is_in_whole_run(const Clip& clip, int64_t episode);
  /// Goes from `episode` in `direction`, 1 or -1, to the last of its run. Returns whether that reaches the file's edge.
  bool follow_run(Clip clip, int64_t& episode, int direction) const;

  const Dataset& dataset_;
  const CameraPlan& camera_;
  std::mutex mutex_;
  /// By their first episodes.
  std::map<int64_t, Run> runs_;
  /// By the file's name. Null for one that cannot be cloned.
  LruCache<std::string, std::shared_ptr<const Video>> videos_{kVideosHeld};

  static constexpr int64_t kVideosHeld = 64;
};

}  // namespace robospool
