#pragma once

#include <memory>

#include "formats/lerobot/write/output_layout.h"

namespace robospool::lerobot::write {

/// Writes a part's videos in their final form, and all else as part_record.h lays out. `layout` must outlive it.
std::unique_ptr<PartWriter> make_part_writer(const OutputLayout& layout, const LocalPath& folder);

}  // namespace robospool::lerobot::write
