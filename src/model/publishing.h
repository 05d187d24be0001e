#pragma once

#include <string_view>

#include "model/writer.h"

/// What readers must know of a job's work folder.
namespace robospool {

/// In the work folder: the moves that publish the dataset, and what the plan is called once they are all made.
inline constexpr std::string_view kMovesFile = "moves.json";
inline constexpr std::string_view kDoneFile = "done.json";

/// At the top of a repository of the Hub, between the first and the last commit of a push.
inline constexpr std::string_view kUnfinishedPushName = ".robospool-push.json";

/// Whether the folder may hold some of a dataset's files and not others, as one split of several.
inline bool is_half_published(const Path& folder) {
  const Path work = folder / kWorkFolderName;
  return work.is_folder() && (work / kMovesFile).is_file() && !(work / kDoneFile).is_file();
}

}  // namespace robospool
