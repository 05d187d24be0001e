#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "jobs/write/write_options.h"
#include "model/dataset.h"
#include "model/documents.h"
#include "model/finding.h"

/// The one way in which any dataset is written: plan, parts, receipts, finish.
namespace robospool {

class Journal;
struct Plan;

/// Where a dataset came from.
struct Provenance {
  /// They are never written to, and a job does not resume once they have changed.
  std::vector<Path> sources;
  /// Whatever else shaped the dataset, by flag.
  Json options = Json::object();
  /// Cards and licences that belong to it, beyond those beside the sources.
  Documents documents;
  /// Set where the episodes are those of the recording in the destination. It adds the moves that take them out of it,
  /// so that a kill leaves each episode in exactly one place. Such a job never resumes, as the recording may have
  /// grown.
  std::function<void(Journal&)> consume;
};

struct WriteSummary {
  struct CameraOutcome {
    std::string name;
    Coding coding;
    /// The episodes that were coded anew. The others were copied.
    int64_t recoded = 0;
    bool is_lossy = false;
    /// Frames that were cut off, but stay in the files because the kept ones are decoded from them.
    int64_t lead_in_frames = 0;
  };

  std::string target;
  int64_t episodes = 0;
  int64_t steps = 0;
  /// Those that earlier runs had written.
  int64_t resumed_episodes = 0;
  /// False after a shard's run, whose counts are of its own share.
  bool is_whole = false;
  std::vector<CameraOutcome> cameras;
  /// After only_plans: the parts of the plan, or 0 if nothing is left but to finish.
  int64_t parts_to_share = 0;
  /// What the dataset that was added to held before. Its metadata may not tell the steps.
  int64_t earlier_episodes = 0;
  std::optional<int64_t> earlier_steps = 0;
  /// The size of the whole dataset, where that is dear to find out afterwards.
  std::optional<int64_t> bytes;
};

/// Writes `dataset`, going on from where an earlier run of the same job stopped. Until it returns, the destination is
/// what it was before, to any reader.
WriteSummary write_dataset(DatasetPtr dataset, const Provenance& provenance, const WriteOptions& options);

/// What write_dataset() would do. It throws whatever that would before reading an episode, and touches no file.
Plan plan_job(DatasetPtr dataset, const Provenance& provenance, const WriteOptions& options);
/// The same for the destination alone, for a job that has much to read before it knows what it will write.
void approve_job(const DatasetInfo& info, const Provenance& provenance, const WriteOptions& options);

/// Joins the parts that shards have written. It needs no access to the source's data.
WriteSummary finish_job(const LocalPath& destination, const Resources& resources, std::shared_ptr<Findings> findings);

/// `dataset` without the features that only other formats needed.
DatasetPtr bound_for(DatasetPtr dataset, const Target& target);

}  // namespace robospool
