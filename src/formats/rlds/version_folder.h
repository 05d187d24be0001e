#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/output.h"
#include "formats/rlds/leaf.h"

/// tfds.builder(NAME, data_dir=DIR) looks only in DIR/NAME/VERSION. A dataset that lies elsewhere gets a folder of that
/// form inside its own, with a copy of its metadata whose templates lead back up to the shards. Unlike a link, that
/// survives any way of copying.
namespace robospool::rlds {

/// Where a dataset in a folder named `folder_name` needs it, below that folder. Empty if that is a version's already.
std::string version_folder_for(std::string_view folder_name, const std::string& name, const std::string& version);

/// Where the dataset at `root` has one, or empty.
std::string find_version_folder(const Path& root, const std::string& name, const std::string& version);

/// The dataset that `folder` leads up to, or else `folder` itself.
Path home_of(const Path& folder);

/// The files of metadata that TFDS reads, present or not.
std::vector<std::string> tfds_files(std::span<const Leaf> leaves);

/// Fills `staging / folder` from the metadata in `staging`, or where that lacks a file, in `existing` if it is given.
/// Returns the files, as paths below `staging`.
std::vector<std::string> stage_version_folder(const LocalPath& staging, const std::string& folder,
                                              std::span<const Leaf> leaves, const Path* existing = nullptr);

}  // namespace robospool::rlds
