#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/format.h"

namespace robospool {

/// What a command needs to write a dataset whose own format is only read, with every pixel kept. Each word follows a
/// space. Empty for any other dataset.
std::string target_words(const DatasetInfo& info);

/// The command that converts the dataset as `reading` read it, for options to follow.
std::string convert_command(const Path& root, const Dataset* dataset, const ReadOptions& reading);

/// The finding for an Error that reading an episode ended in.
Finding blocking_finding(const Error& error);
/// The finding for an Error that left nothing to read.
Finding fatal_finding(const Error& error);

/// The name of the split that an episode is in.
std::string split_of(int64_t episode, const DatasetInfo& info);
/// The splits in whose every episode it was found.
std::vector<std::string> splits_filled_by(const Finding& finding, const DatasetInfo& info);

/// Puts the findings of a dataset in order, worst first, names each one's split, and fills in its remedy, choices
/// and repair. Returns the one command that mends the errors, taking the first of each one's choices, or nothing.
/// `dataset` is null if it could not be opened. The commands read it as `reading` does.
std::string advise(std::vector<Finding>& findings, const Path& root, const Dataset* dataset, const ReadOptions& reading,
                   bool was_deep);

}  // namespace robospool
