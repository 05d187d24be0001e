#pragma once

#include <memory>

#include "model/writer.h"

namespace robospool {

/// For a format that stores numbers of tasks as they come, and their table in the side file. It makes a writer with
/// `make`, which leaves out the texts that only unchosen episodes had. Such an entry of the table is empty if a later
/// one is in use, so every number keeps its meaning.
std::unique_ptr<Writer> without_unused_tasks(const WriteSpec& spec, decltype(Target::make_writer) make);

}  // namespace robospool
