#pragma once

#include <vector>

#include "formats/lerobot/write/split_files.h"

namespace robospool::lerobot::write {

/// Makes the files that describe a split's data anew from the model, and copies those that we do not understand unless
/// they may have gone stale. Each that is left out is named in a warning. When appending, only what changes is written.
/// Returns the files that are new to the folder.
std::vector<Companion> write_companion_files(const SplitOutput& output);

/// The keyed tables that features were read from. Returns the names of those written.
std::vector<std::string> write_keyed_tables(const SplitOutput& output);

/// Where a companion goes. Its name comes from a dataset, so one that would hide a file of LeRobot's is refused.
LocalPath companion_path(const SplitOutput& output, const std::string& name);

}  // namespace robospool::lerobot::write
