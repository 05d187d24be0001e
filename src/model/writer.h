#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/output.h"
#include "base/resources.h"
#include "model/dataset.h"
#include "model/documents.h"
#include "model/finding.h"
#include "model/format_settings.h"

/// A dataset is written in parts, each into a scratch folder of its own, in any order and by any process. Then one
/// finish() adds what is global. The same episodes give the same files however the parts were shared out.
namespace robospool {

/// Holds a job's plan, parts and receipts inside its destination, until the dataset is whole.
inline constexpr std::string_view kWorkFolderName = ".robospool";
/// The code of the Error with which Writer::finish refuses a split that has no steps.
inline constexpr const char* kEmptySplit = "empty-split";

/// The code of the Error with which Target::make_writer refuses an action that is not known to be a target or a change.
/// The job then finds the roles from the data, and asks once more.
inline constexpr const char* kOpenAction = "open-action";

/// A run of episodes within one split. Parts are numbered in the order of their episodes.
struct Part {
  int64_t number = 0;
  /// A position in DatasetInfo::splits.
  size_t split = 0;
  int64_t first_episode = 0;
  int64_t episode_count = 0;
};

/// The record of a part that is whole and on disk.
struct Receipt {
  Part part;
  LocalPath folder;
  std::vector<int64_t> lengths;
  /// What PartWriter::close() returned.
  Json detail;
};

class PartWriter {
 public:
  virtual ~PartWriter() = default;

  /// The part's episodes come in order, from one thread at a time, with every feature. Each camera's clip is unedited
  /// and ready to copy: cleanly cut video if the schema's coding is video, bare pixels if raw, else picture files.
  virtual void add(const Episode& episode) = 0;
  /// Closes its files and returns what finish() needs to know, which should be small.
  virtual Json close() = 0;
};

/// What remains to be done to the staging folder that finish() wrote to.
struct StagedDataset {
  struct Move {
    LocalPath from;  // In a part's folder.
    LocalPath to;    // In the staging folder.
  };

  /// finish() leaves the parts untouched, so that it can run again; the job makes these moves.
  std::vector<Move> moves;
  /// The file or folder that makes it a dataset to the format's library, and so is published last, as a path below
  /// the staging folder.
  std::string last_entry;
  /// When appending: the existing files of metadata that staged files of the same path take the place of. Any other
  /// staged file must have a name that is free in the dataset.
  std::vector<std::string> replaced;
};

class Writer {
 public:
  virtual ~Writer() = default;

  /// Called from many threads. `folder` exists and is empty.
  virtual std::unique_ptr<PartWriter> begin_part(const Part& part, const LocalPath& folder) const = 0;
  /// Writes the rest of the dataset into `staging`, an empty folder that will become it. `receipts` has every part, in
  /// order. A split may have none. It does not read the source, but for companions.
  ///
  /// When appending, `staging` gets only the new files and the metadata that changes, at their paths below the existing
  /// dataset's root, and the job moves them in. finish() may read that dataset's numbers, but never its pictures.
  virtual StagedDataset finish(std::span<const Receipt> receipts, const LocalPath& staging,
                               const Resources& resources) const = 0;
};

struct WriteSpec {
  /// What is to be written. Each camera's coding is the one that its clips will arrive in. Features that were added for
  /// other formats are gone; those added for this one are the writer's to keep or make anew.
  DatasetInfo info;
  /// The last component of the destination.
  std::string folder_name;
  /// Where a file of rows or of video gives way to the next. 0 is the format's custom.
  int64_t file_bytes = 0;
  std::shared_ptr<Findings> findings;
  /// The card and the licence files of the sources. A format with a card of its own passes them to write_card().
  Documents documents;
  /// The dataset that the episodes are added to, as it reads from its root folder. Null for a new one.
  ///
  /// `info` is then this dataset's description, but for three things. Its splits are those that get episodes, old or
  /// new ones, and count the new episodes only. Features that the format makes up (Feature::added_for, row numbers)
  /// may be absent or count from zero, and are the writer's to continue. Episode features that only the new episodes
  /// have come last, and must read as null in the old ones. Its task table starts with the existing one.
  DatasetPtr existing;
  /// The values of the options that the format declares for writing.
  FormatSettings format;
};

/// How a format likes to store one camera.
struct SupportedCodings {
  /// All that it can hold for this camera.
  std::vector<Coding> possible;
  /// Those that are copied as they come, unless the user says otherwise.
  std::vector<Coding> usual;
  /// What anything else becomes. It is lossy only for a colour camera.
  Coding fallback;
  /// Whether an episode's video may start inside a group of pictures. The writer then gets such clips to copy, with the
  /// frames of padding_of() around them.
  bool starts_inside_group = false;
};

/// Something that --to can name.
struct Target {
  std::string name;
  std::string format;
  bool needs_fps = false;
  /// Whether Column::pixels should be filled in. It may stay null where Column::stored_statistics is set.
  bool wants_pixel_statistics = false;
  SupportedCodings (*supported_codings)(const Feature& camera);
  /// Throws Unsupported, naming the feature, for what the format cannot hold in any way. Touches no file.
  std::unique_ptr<Writer> (*make_writer)(const WriteSpec& spec);
};

/// For appending to a dataset whose files name the first `known` of the feature's classes, and are not rewritten.
/// Throws Unsupported if `info` has more.
void require_known_classes(const Feature& feature, size_t known, const DatasetInfo& info);

}  // namespace robospool
