#pragma once

#include <map>
#include <span>
#include <vector>

#include "base/lru_cache.h"
#include "model/dataset.h"

namespace robospool::viewer {

/// Where a plotted feature runs in a set of episodes, each stretched to one length. Safe to use from many threads.
class Envelopes {
 public:
  explicit Envelopes(DatasetPtr dataset) : dataset_(std::move(dataset)) {}

  /// At even moments from the first step to the last, and for each element, the 10th and the 90th percentile, rounded
  /// outwards. They are NaN where no episode has a finite value. An episode that cannot be read is passed over.
  std::vector<double> of(size_t feature, std::span<const int64_t> episodes);

 private:
  /// By feature, its elements at each moment.
  using Outline = std::map<size_t, std::vector<double>>;
  Outline outline_of(int64_t episode) const;

  const DatasetPtr dataset_;
  LruCache<int64_t, Outline> outlines_{128};
};

}  // namespace robospool::viewer
