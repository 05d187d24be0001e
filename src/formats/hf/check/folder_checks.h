#pragma once

#include "formats/hf/layout.h"

namespace robospool::hf {

/// Reports what `load_from_disk` would refuse or pass over in a saved dataset's folders, apart from its columns.
void check_folders(const Path& root, const Layout& layout, Findings& findings);

}  // namespace robospool::hf
