#pragma once

#include "base/lru_cache.h"
#include "viewer/apply_command.h"
#include "viewer/background.h"
#include "viewer/envelopes.h"
#include "viewer/episode_summaries.h"
#include "viewer/http_server.h"
#include "viewer/marks.h"
#include "viewer/shown_episode.h"
#include "views/dataset_view.h"

namespace robospool::viewer {

/// The page, and all that it asks about one dataset. Requests name episodes and features by position, never a file.
/// Safe to use from many threads.
class Site {
 public:
  /// Starts summarising and checking the episodes. Of a dataset that is not on this machine, it fetches only a sample
  /// unasked.
  Site(Source source, DatasetView view, Marks& marks);

  Reply answer(const Request& request);

 private:
  Reply answer_api(std::string_view route, const Request& request);
  Reply summaries(const Request& request);
  Reply findings(const Request& request);
  Reply scores(const Request& request);
  Reply thumbnail(const Request& request);
  int64_t position_in(const Request& request) const;
  std::vector<int64_t> positions_in(const Request& request, std::string_view name) const;
  size_t feature_in(const Request& request) const;
  std::shared_ptr<const ShownEpisode> episode_in(const Request& request);

  const Source source_;
  const DatasetView view_;
  Marks& marks_;
  const std::string overview_;
  /// The replies that take reading and never change, by route.
  LruCache<std::string, Reply> settled_{2};
  LruCache<int64_t, ShownEpisode> episodes_{4};
  /// By episode and feature, for a thumbnail that follows the pointer.
  LruCache<std::pair<int64_t, size_t>, Clip> clips_{4};
  Envelopes envelopes_;
  EpisodeSummaries summaries_;
  RunningCheck check_;
  RunningScores scores_;
};

}  // namespace robospool::viewer
