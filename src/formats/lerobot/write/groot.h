#pragma once

#include "model/writer.h"

namespace robospool::lerobot::write {

/// The spec with the named ranges that make a whole modality.json. A list of that file which the source has entries in
/// stays the source's, and the others are made from roles and names. Throws for what GR00T could not train on.
WriteSpec with_modality(WriteSpec spec);

}  // namespace robospool::lerobot::write
