#pragma once

#include "jobs/write/write_options.h"

/// Adding episodes to a dataset. The job is the usual one; these make the new episodes fit what is there.
namespace robospool {

/// The absolute folder that a job writes to. To append, as to read, it is enough to name one that plainly leads to the
/// dataset.
Path find_destination(const WriteOptions& options);

/// The dataset in a destination, without a warning of the recording that may be waiting there. Throws unless episodes
/// can be added to it in `target`, which may be empty.
DatasetPtr open_for_append(const LocalPath& folder, const std::string& target, const Resources& resources,
                           std::shared_ptr<Findings> findings);

/// `source` as WriteSpec::existing asks for it. Throws Usage, with every difference, if it cannot join `existing`.
/// Recorded episodes have nowhere else to go, so they are never refused for what their numbers suggest.
DatasetPtr fit_for_append(const DatasetPtr& source, const Dataset& existing, bool is_recorded, Findings& findings);

}  // namespace robospool
