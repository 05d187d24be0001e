#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/output.h"
#include "model/dataset.h"
#include "model/finding.h"
#include "model/packing.h"

/// robospool.json holds the schema that a format cannot express, so that reading gives back what was written.
/// It is believed feature by feature, where the stored data still fits it. docs/formats.md has its layout.
namespace robospool {

inline constexpr std::string_view kSideFileName = "robospool.json";

/// `placements` has every feature of the schema that was written, in its order, and then each feature that the writer
/// made up, with Feature::added_for set. A stored feature that it does not list is read as it is, unless its name is
/// then taken: that one is hidden.
Json make_side_file(const DatasetInfo& info, std::span<const Placement> placements);

/// For readers: the side file in `folder`, or null if there is none.
Json read_side_file(const Path& folder);

/// For Format::files: the side file in `side_folder`, if there is one, and the companions that it says were written.
std::vector<Path> files_of_side_file(std::string_view format, const Path& root, const Path& side_folder);

/// For writers: copies each attachment to its own place below `root` if it belongs to `format`, else below
/// `side_folder`, where the side file is.
void write_companions(const DatasetInfo& info, std::string_view format, const LocalPath& root,
                      const LocalPath& side_folder);

/// What a reader described or opened, as the side file says that it was before it was written.
DatasetInfo apply_side_file(DatasetInfo stored, Findings& findings);
DatasetPtr apply_side_file(DatasetPtr stored, Findings& findings);

}  // namespace robospool
