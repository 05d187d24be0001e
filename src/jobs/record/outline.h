#pragma once

#include <set>
#include <string>
#include <vector>

#include "jobs/record/recorder.h"

namespace robospool {

/// What a recording writes for each episode.
struct Outline {
  /// Of one episode in one split, without the features that the format makes up.
  DatasetInfo info;
  std::vector<CameraPlan> cameras;
  /// The episode fields that only earlier episodes declared. A new one may go without them.
  std::set<std::string> optional_fields;
};

/// `existing` is the dataset to add to, and `saved` describes the episodes of an unfinished recording. Either may be
/// null. Throws for whatever would make saving or closing fail later: options that disagree with them, features that
/// the target cannot hold, settings that an encoder refuses.
Outline make_outline(const RecordOptions& options, const DatasetPtr& existing, const DatasetInfo* saved);

}  // namespace robospool
