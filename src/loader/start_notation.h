#pragma once

#include <string>

#include "base/json.h"
#include "loader/batch_options.h"

/// How `starts` is written down, for the loader and for statistics.
namespace robospool {

/// `rules` is a list. Each is "moving", "whole_windows", the name of a boolean feature or of a .json file,
/// {"file": PATH}, or {"ranges": [[episode, first, end], ...]}. Throws Usage.
StartRules parse_starts(const Dataset& dataset, const Json& rules, int threads);

/// [[episode, first, end], ...], from openpi's file of the steps to keep. It reads two fields of every episode.
Json ranges_in_file(const Dataset& dataset, const std::string& path, int threads);

}  // namespace robospool
