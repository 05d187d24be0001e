#pragma once

#include <vector>

#include "jobs/write/plan.h"
#include "jobs/write/work_folder.h"
#include "jobs/write/write_job.h"

/// The end of a job: the receipts are gathered, the writer stages what is global, and one journal makes that
/// the destination's dataset.
namespace robospool {

/// Throws if somebody has written a dataset to the destination, or changed the one to append to, since the plan was
/// made.
void require_destination_as_planned(const Plan& plan, const Path& destination);

/// Shards take runs of neighbouring parts, so that each reads its own files of the source.
std::vector<Part> share_of(const std::vector<Part>& parts, const Shard& shard);

/// What these parts hold. Throws, naming the shards to run again, unless all are written.
WriteSummary summarise_parts(const Plan& plan, const std::vector<Part>& parts, WorkFolder& folder);

/// Publishes the dataset. Needs WorkFolder::lock_all().
WriteSummary finish_parts(const Plan& plan, const Writer& writer, WorkFolder& folder, const Resources& resources,
                          const Provenance& provenance = {});

/// Completes a job that was killed while its files were being moved into place.
WriteSummary resume_publishing(WorkFolder& folder);

}  // namespace robospool
