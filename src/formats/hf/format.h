#pragma once

#include "model/format.h"

/// Hugging Face `datasets`: one flat table of steps for each split, in Arrow streams or Parquet files.
namespace robospool::hf {

inline constexpr const char* kEpisodeColumn = "--episode-column";

Format format();

}  // namespace robospool::hf
