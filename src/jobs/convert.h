#pragma once

#include <vector>

#include "jobs/write/write_job.h"
#include "views/dataset_view.h"

namespace robospool {

/// Converts, edits or merges: the sources seen through `view`, written anew.
WriteSummary convert(const std::vector<Path>& sources, const ViewOptions& view, const ReadOptions& reading,
                     const WriteOptions& writing);

/// The same for a view that is open already.
WriteSummary convert(const DatasetView& view, const ReadOptions& reading, const WriteOptions& writing);

/// The dataset that convert() would write, and where it came from.
struct Conversion {
  DatasetPtr dataset;
  Provenance provenance;
};

Conversion open_conversion(const std::vector<Path>& sources, const ViewOptions& view, const ReadOptions& reading,
                           const WriteOptions& writing);
Conversion open_conversion(const DatasetView& view, const ReadOptions& reading, const WriteOptions& writing);

}  // namespace robospool
