#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/format.h"

namespace robospool {

/// What a push did, or would do. Names are paths below the dataset's folder, in order.
struct PushReport {
  std::vector<std::string> uploaded;
  int64_t uploaded_bytes = 0;
  /// How many were there already, with the same content.
  int64_t unchanged = 0;
  /// The old dataset had them, and this one does not.
  std::vector<std::string> removed;
  /// They are in the bucket, but belong to neither dataset, and stay.
  std::vector<std::string> left;
  /// A card, a licence or the like that the old dataset's metadata did not list, and whose text gave way to ours.
  std::vector<std::string> replaced_documents;
};

/// The fields of robospool.Pushed.
Json to_json(const PushReport& report);

/// Makes the dataset at an s3:// or gs:// URL the same as the local one at `source`. The old one stays whole until all
/// is uploaded. After a failure, the same call goes on from the files that had arrived.
PushReport push_to_bucket(const Path& source, const std::string& url, bool is_dry_run, const ReadOptions& reading);

}  // namespace robospool
