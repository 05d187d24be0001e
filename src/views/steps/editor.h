#pragma once

#include <optional>
#include <vector>

#include "model/dataset.h"
#include "views/steps/final_rows.h"
#include "views/steps/labels.h"
#include "views/steps/step_map.h"

namespace robospool {

/// Makes an episode's new steps from its old ones, with every feature following its roles. Safe to share.
class StepEditor {
 public:
  explicit StepEditor(const DatasetInfo& source);

  const Schema& schema() const { return schema_; }
  const std::optional<double>& fps() const { return fps_; }
  /// Whether a cut must also read the row after those that it keeps.
  bool needs_next_row() const { return !final_rows_.empty(); }

  /// The request, and what else must be read to move the labels that it asks for.
  ReadRequest widened(const ReadRequest& request) const;
  /// `rows` was read with widened(request).
  Episode apply(const Episode& rows, const StepMap& map, const ReadRequest& request) const;

 private:
  /// Episode fields that are parallel lists, with an entry in each for every label. Two give its start and its end.
  struct LabelLists {
    std::vector<size_t> members;
    size_t starts = 0;
    size_t ends = 0;
  };

  void find_label_lists();
  bool has_labels(size_t feature) const;
  Column edited(size_t position, const Column& column, const StepMap& map) const;
  LabelMover mover_for(const Episode& rows, const StepMap& map) const;
  void move_labels(const Episode& rows, const StepMap& map, const ReadRequest& request, Episode& result) const;

  const Schema schema_;
  const std::optional<double> fps_;
  const FinalRows final_rows_{schema_};
  std::vector<std::vector<RoleRun>> roles_;
  /// The timestamps, which the seconds in labels refer to.
  std::optional<size_t> clock_;
  std::vector<LabelLists> label_lists_;
};

}  // namespace robospool
