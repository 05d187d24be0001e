#pragma once

#include "model/writer.h"

namespace robospool::hf {

/// The writer for WriteSpec::existing, in either layout. Throws Unsupported, with the cause, for a dataset that cannot
/// take more rows.
std::unique_ptr<Writer> make_appender(const WriteSpec& spec);

}  // namespace robospool::hf
