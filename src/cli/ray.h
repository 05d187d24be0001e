#pragma once

#include <string>
#include <vector>

#include "cli/shared_options.h"

namespace robospool::cli {

/// Plans and finishes a conversion here, and has the Python package write its parts as tasks of the Ray cluster at
/// `address`. `keywords` are the options for reading and writing that the user gave, since this machine's defaults say
/// nothing of the cluster's.
WriteSummary convert_on_ray(const std::string& address, const std::vector<Path>& sources, const ViewOptions& view,
                            const ReadOptions& reading, WriteOptions writing, Json keywords);

}  // namespace robospool::cli
