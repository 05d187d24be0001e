#pragma once

#include "arrays/container.h"
#include "model/format.h"

/// A folder for each episode, with videos or numbered pictures beside tables. It is only read.
namespace robospool::folders {

/// The formats whose files may be an episode's tables. The registry supplies them, since no format includes another.
struct Containers {
  const arrays::Container& hdf5;
  const arrays::Container& zarr;
};

Format format(const Containers& containers);

/// Warns of the videos that lie beside files of arrays which are read without them.
void warn_of_videos_beside(const Path& root, Findings& findings);

}  // namespace robospool::folders
