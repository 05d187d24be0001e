#pragma once

#include <string>

#include "model/format.h"

namespace robospool {

struct SavedEpisodes {
  DatasetPtr dataset;
  /// The cards and licences that copied episodes brought.
  Documents documents;
};

/// The episodes that a recording in `destination` has saved, of which there must be one, as a dataset of one split.
/// An empty `target` or `split` is the first episode's. An episode's files are open only while it is being read.
SavedEpisodes open_saved_episodes(const Path& destination, std::string target, const std::string& split,
                                  const ReadOptions& options);

}  // namespace robospool
