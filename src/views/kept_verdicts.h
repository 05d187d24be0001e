#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "views/dataset_view.h"

namespace robospool {

/// Runs a test that reads every episode, such as --where. It gives a flag for each: whether it is dropped.
using FilterRun = std::function<std::vector<bool>()>;

/// Gives what `run` would for these episodes, perhaps from an earlier run over the same sources with the same options.
/// `filter` tells apart the tests of one view.
using VerdictKeeper = std::function<std::vector<bool>(std::string_view filter, const std::vector<int64_t>& episodes,
                                                      const FilterRun& run)>;

/// As make_view(), with each such test going through `keeper`, if there is one. The view does not hold on to it.
DatasetView make_view(const std::vector<ViewSource>& sources, const ViewOptions& options, const ReadOptions& reading,
                      std::string_view consumer, const VerdictKeeper& keeper);

}  // namespace robospool
