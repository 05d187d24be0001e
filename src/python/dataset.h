#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "python/bridge.h"

namespace robospool::python {

/// `_core.Columns`: some features of one episode, with their pictures still compressed.
struct Columns {
  /// `steps` must lie within the episode. None are all of them.
  nb::object values(size_t feature, const std::optional<std::vector<int64_t>>& steps, int threads) const;
  nb::object tasks() const;

  DatasetPtr dataset;
  int64_t number;
  Episode episode;
};

/// `computed` lists the features that `mapper` gives.
OpenDataset mapped(const OpenDataset& self, const nb::list& computed, const nb::callable& mapper);

}  // namespace robospool::python
