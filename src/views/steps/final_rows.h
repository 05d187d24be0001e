#pragma once

#include <optional>
#include <vector>

#include "model/dataset.h"
#include "views/steps/step_map.h"

namespace robospool {

/// The episode fields `final.NAME`, which hold what NAME was after the last step. A cut that moves an episode's end
/// gives them the first row that it leaves out, or null if NAME is no longer there to tell.
class FinalRows {
 public:
  explicit FinalRows(const Schema& schema);

  bool empty() const { return fields_.empty(); }
  void widen(ReadRequest& request) const;
  /// `rows` must reach past the end of `map`, unless the episode ends there.
  void update(const Episode& rows, const StepMap& map, const ReadRequest& request, Episode& result) const;

 private:
  struct Field {
    size_t position;
    TypePtr type;
    std::optional<size_t> steps;
  };

  std::vector<Field> fields_;
};

}  // namespace robospool
