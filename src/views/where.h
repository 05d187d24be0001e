#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "model/dataset.h"

namespace robospool {

/// Whether an episode passes. It reads only what the answer depends on, and never a picture. Safe on many threads.
using EpisodeTest = std::function<bool(int64_t episode)>;

/// Compiles a --where expression, such as `length > 50 and task ~ "drawer"`. docs/expressions.md has the language.
/// Throws Usage, pointing at the place, for a mistake of syntax, name or type. `label` is what the mistake is in.
EpisodeTest compile_where(std::string_view text, const DatasetPtr& dataset, std::string_view label = "--where");

}  // namespace robospool
