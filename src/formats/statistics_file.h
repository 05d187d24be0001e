#pragma once

#include <string_view>

#include "model/dataset.h"
#include "statistics/statistics.h"

/// The file in which a format stores a whole dataset's statistics, for a dataset of any format.
namespace robospool {

/// Whether this is the name of the format that has such a file.
bool has_statistics_file(std::string_view format);

/// By feature, the entries that the dataset's own file has for cameras whose pixels no view has changed.
Json stored_camera_entries(const DatasetInfo& info);

/// A feature's entry in such a file.
Json statistics_file_entry(const Feature& feature, const Statistics& statistics);

}  // namespace robospool
