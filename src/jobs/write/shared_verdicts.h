#pragma once

#include <memory>
#include <string>
#include <vector>

#include "jobs/write/sources.h"
#include "jobs/write/work_folder.h"
#include "jobs/write/write_job.h"
#include "views/dataset_view.h"

namespace robospool {

/// Keeps what a job's filters drop beside its plan, so that of all its shards only the first reads every episode for
/// them. Verdicts go by a digest of all that they follow from, so those of other files or options are never found. If
/// the job has no plan when this ends, nothing is left of them.
class SharedVerdicts {
 public:
  /// `provenance` is called at the first filter, when the sources are open. No file is touched before.
  SharedVerdicts(std::function<Provenance()> provenance, const WriteOptions& options);
  SharedVerdicts(const SharedVerdicts&) = delete;
  ~SharedVerdicts();

  /// A VerdictKeeper. Shards that start together wait for the one that came first.
  std::vector<bool> get(std::string_view filter, const std::vector<int64_t>& episodes, const FilterRun& run);

 private:
  const std::function<Provenance()> provenance_;
  const WriteOptions& options_;
  std::unique_ptr<WorkFolder> folder_;
};

}  // namespace robospool
