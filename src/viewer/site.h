#pragma once

#include "base/lru_cache.h"
#include "viewer/drop_command.h"
#include "viewer/episode_summaries.h"
#include "viewer/http_server.h"
#include "viewer/running_check.h"
#include "viewer/shown_episode.h"
#include "views/dataset_view.h"

namespace robospool::viewer {

/// The page, and all that it asks about one dataset. Requests name episodes and features by position, never a file.
/// Safe to use from many threads.
class Site {
 public:
  /// Starts summarising and checking the episodes. Of a dataset that is not on this machine, it fetches only a sample
  /// unasked.
  Site(const Source& source, DatasetView view);

  Reply answer(const Request& request);

 private:
  Reply answer_api(std::string_view route, const Request& request);
  Reply summaries(const Request& request);
  Reply findings(const Request& request);
  Reply thumbnail(const Request& request);
  int64_t position_in(const Request& request) const;
  size_t feature_in(const Request& request) const;
  std::shared_ptr<const ShownEpisode> episode_in(const Request& request);

  const DatasetView view_;
  const std::string overview_;
  LruCache<int64_t, ShownEpisode> episodes_{4};
  /// By episode and feature, for a thumbnail that follows the pointer.
  LruCache<std::pair<int64_t, size_t>, Clip> clips_{4};
  EpisodeSummaries summaries_;
  RunningCheck check_;
};

}  // namespace robospool::viewer
