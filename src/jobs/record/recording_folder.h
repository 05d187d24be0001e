#pragma once

#include <cstdint>
#include <string>

#include "jobs/record/saved_episodes.h"
#include "jobs/write/file_lock.h"
#include "jobs/write/write_job.h"

namespace robospool {

/// Holds a recording's saved episodes inside its destination, each a whole dataset of the target's format, until they
/// are joined. The moves that publish the joined dataset also take them away, so that a kill at any moment leaves each
/// episode in exactly one of the two. Nothing else here removes one. Only one object can hold the folder at a time.
class RecordingFolder {
 public:
  struct Terms {
    /// Empty if the file of terms is lost. The episodes then tell.
    std::string target;
    std::string split;
    /// Whether the episodes are to follow those of a dataset in the destination. Otherwise they were to replace it.
    bool appends = true;
  };

  /// Makes it, and the destination, if need be.
  RecordingFolder(const LocalPath& destination, const Resources& resources, std::shared_ptr<Findings> findings);
  /// Takes the folder away again unless it holds an episode, or a file of somebody else's.
  ~RecordingFolder();
  RecordingFolder(const RecordingFolder&) = delete;

  int64_t episode_count() const { return episode_count_; }
  /// Whether publish() would replace a dataset.
  bool replaces_dataset() const;
  /// Throws if so, with the ways to go on.
  void refuse_to_replace() const;
  /// Before the first episode.
  void start(const Terms& terms);

  /// There must be one.
  SavedEpisodes open_episodes() const;

  /// Once it has returned, the episode is on the disk.
  void save(const DatasetInfo& info, const Episode& episode, const Documents& documents);
  /// Joins the episodes, of which there must be one, into the destination's dataset.
  WriteSummary publish();

 private:
  void remove_in(Journal& journal, const Documents& kept) const;

  const LocalPath destination_;
  const LocalPath folder_;
  const bool made_destination_;
  const Resources resources_;
  const std::shared_ptr<Findings> findings_;
  FileLock lock_;
  Terms terms_;
  int64_t episode_count_ = 0;
  int64_t next_number_ = 0;
};

struct FinishOptions {
  /// Where a recording's episodes go as a dataset of their own, if not into their destination, which is then left as
  /// it is.
  LocalPath elsewhere;
  /// Lets them replace the dataset that is there.
  bool overwrite = false;
  Resources resources;
  std::shared_ptr<Findings> findings = std::make_shared<Findings>();
};

/// Completes whatever was left unfinished in `destination`: a recording, or else a conversion's parts.
WriteSummary finish_folder(const LocalPath& destination, const FinishOptions& options);

}  // namespace robospool
