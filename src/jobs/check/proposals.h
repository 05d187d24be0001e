#pragma once

#include <vector>

#include "jobs/check/scan.h"
#include "jobs/listing.h"

namespace robospool {

/// An edit list with the drops, cuts and tasks that would mend these findings, and their codes in the column
/// `findings`. It leaves no split empty, since a fault in all of one's episodes is not theirs alone.
Listing propose_edits(const DatasetPtr& dataset, const std::vector<Finding>& findings, const ScanResult& scanned);

}  // namespace robospool
