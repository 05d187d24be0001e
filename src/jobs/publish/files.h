#pragma once

#include <map>
#include <set>
#include <string>

#include "model/dataset.h"
#include "model/finding.h"

namespace robospool {

inline constexpr int kDepthToPush = 16;

/// The files that a copy of a local dataset consists of.
struct FilesToPush {
  /// By their paths in the copy.
  std::map<std::string, Path> files;
  /// Those of them that the format's metadata does not list: cards, licences and what people put beside the metadata.
  std::set<std::string> unlisted;
};

/// Warns of what else lies in the folder, but for hidden files. Throws if a file of data is absent, was never
/// downloaded, is a link that leads out of the folder, or is not listed by the metadata.
FilesToPush files_to_push(const DatasetInfo& info, Findings& findings);

}  // namespace robospool
