#pragma once

#include "model/writer.h"

/// Adds episodes to a dataset as new shards, and edits its JSON files in place so that unknown keys stay.
///
/// Shards are usually named `-00002-of-00003`, so one more would rename them all. Instead the split's
/// `filepathTemplate` gets the old count as plain text, and the next shard is `-00003-of-00003`.
namespace robospool::rlds {

/// For a WriteSpec with an existing dataset, whose metadata it reads. Throws Unsupported if that cannot be extended.
std::unique_ptr<Writer> make_appender(const WriteSpec& spec);

}  // namespace robospool::rlds
