#pragma once

#include <vector>

#include "model/schema.h"
#include "views/steps/step_map.h"

/// Moves the times and step numbers inside labels, so that each new step has the label of the row that it shows.
namespace robospool {

class LabelMover {
 public:
  /// The times are those of the new steps, on the old clock and on the new one. They are empty if neither is known.
  LabelMover(const StepMap& map, std::vector<double> old_times, std::vector<double> new_times)
      : map_(map), old_times_(std::move(old_times)), new_times_(std::move(new_times)) {}

  /// A column whose roles point into the episode. Structs in a list are left out if they are about no new step.
  ArrayPtr moved(const Feature& feature, const std::vector<RoleRun>& roles, const ArrayPtr& column) const;

  /// For each label, from its old start and end, whether it covered some step and now covers none.
  std::vector<bool> find_emptied(Role start_role, const ArrayPtr& starts, Role end_role, const ArrayPtr& ends) const;

 private:
  /// The first new step that is not before this start or end, which is the number of steps if there is none.
  int64_t boundary(Role role, double value) const;
  double moved_value(Role role, double value) const;
  ArrayPtr moved_numbers(const std::vector<RoleRun>& roles, const ArrayPtr& numbers) const;
  std::vector<bool> find_superseded(const ArrayPtr& lists, const std::string& field) const;
  std::vector<bool> find_emptied(const std::vector<RoleRun>& roles, const ArrayPtr& structs) const;

  const StepMap& map_;
  const std::vector<double> old_times_;
  const std::vector<double> new_times_;
};

/// The lists without the entries whose flag is set. There is a flag for each entry of each list.
ArrayPtr without_entries(const ArrayPtr& lists, const std::vector<bool>& is_removed);

inline bool is_start(Role role) { return role == Role::StartStep || role == Role::StartTime; }
inline bool is_end(Role role) { return role == Role::EndStep || role == Role::LastStep || role == Role::EndTime; }
inline bool is_in_seconds(Role role) {
  return role == Role::StartTime || role == Role::EndTime || role == Role::Timeline;
}

}  // namespace robospool
