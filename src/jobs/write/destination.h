#pragma once

#include <string>
#include <vector>

#include "jobs/write/write_options.h"
#include "model/documents.h"

/// What a job may do to the folder that it writes to. It deletes or replaces only files that a dataset's own metadata
/// accounts for, and stops at anything else, by name.
namespace robospool {

/// The absolute form of a destination. Throws unless it is a folder, on a disk or in a bucket, or free to become one.
Path folder_or_bucket(const LocalPath& destination);

/// Throws unless `folder` is new, empty or an unfinished job's, or else a dataset that the options replace or add to.
/// `kept` are the documents that the new dataset will have.
void approve_destination(const Path& folder, const WriteOptions& options, const Documents& kept);

/// The Error for a job that would disturb these saved episodes.
Error unfinished_recording(const LocalPath& folder, int64_t episodes);
/// Throws if a Writer is at work in `path`, or has left episodes there.
void refuse_recording(const Path& path);

/// What the metadata of the dataset there lists. A format that we only read holds raw recordings, which nothing
/// replaces. `place` is the word for `root` in the advice.
std::vector<Path> replaceable_files(const Path& root, std::string_view place);

struct FolderContent {
  /// What the metadata of the dataset there accounts for, and any card or licence that says nothing beyond `kept`.
  std::vector<LocalPath> own;
  /// All else that is not hidden or a recording. A link to a folder is foreign, since what lies behind it may be
  /// shared.
  std::vector<LocalPath> foreign;
  /// Whether a local folder has anything whose name starts with a dot. It is never touched.
  bool has_hidden = false;
};

FolderContent sort_out(const Path& root, const Documents& kept);

/// Changes when the dataset in `folder` does. Empty if there is none.
std::string fingerprint_of_destination(const LocalPath& folder);

/// "a, b, c and 12 more"
std::string first_few(const std::vector<std::string>& names);

}  // namespace robospool
