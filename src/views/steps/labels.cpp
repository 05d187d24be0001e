#include "views/steps/labels.h"

#include <algorithm>
#include <cmath>

#include <arrow/array/array_nested.h>
#include <arrow/type_traits.h>

#include "base/error.h"
#include "model/columns.h"
#include "model/conform.h"
#include "model/list_level.h"
#include "views/steps/values.h"

namespace robospool {
namespace {

/// A time this near to a step's is taken for that step's, so that rounding cannot put it on the other side.
constexpr double kSnapSeconds = 1e-4;

/// The column with `edit` applied to the values inside all its lists.
template <typename Edit>
ArrayPtr with_innermost(const ArrayPtr& column, const Edit& edit) {
  const ArrayPtr plain = unwrapped(column);
  if (!is_list_type(*plain->type())) return conform(edit(plain), column->type());
  const ArrayPtr inner = with_innermost(list_values(plain), edit);
  return conform(make_lists(plain->type(), inner, list_lengths(plain), validity_of(plain)), column->type());
}

/// Null if the structs have no such field.
ArrayPtr struct_field(const ArrayPtr& structs, const std::string& name) {
  return dynamic_cast<const arrow::StructArray&>(*structs).GetFieldByName(name);
}

}  // namespace

int64_t LabelMover::boundary(Role role, double value) const {
  if (!is_in_seconds(role)) {
    const double first = role == Role::LastStep ? std::floor(value) + 1 : value;
    const auto is_before = [&](int64_t row) { return static_cast<double>(row + map_.offset) < first; };
    return std::ranges::partition_point(map_.shown, is_before) - map_.shown.begin();
  }
  if (std::ssize(old_times_) != map_.size()) {
    throw Error(ErrorKind::Usage, "it holds seconds, which cannot follow the steps while their rate is unknown")
        .advise("Declare the rate with --fps.");
  }
  // lerobot keeps both in float32, so that is the precision in which a label starts "at" a step.
  const bool fits_float = std::abs(value) < 1e6;
  const auto is_before = [&](double time) {
    return fits_float ? static_cast<float>(time) < static_cast<float>(value) : time < value;
  };
  return std::ranges::partition_point(old_times_, is_before) - old_times_.begin();
}

double LabelMover::moved_value(Role role, double value) const {
  // A negative number stands for "none".
  if (!(value >= 0)) return value;
  const int64_t step = boundary(role, value);
  if (!is_in_seconds(role)) return static_cast<double>(role == Role::LastStep ? std::max<int64_t>(0, step - 1) : step);
  if (map_.size() == 0) return 0;
  if (step == 0) return new_times_.front();
  // The time keeps its place between two steps where it can.
  const double previous = new_times_[step - 1];
  const double shifted = value - (old_times_.front() - new_times_.front());
  if (step == map_.size() && !map_.new_fps) return shifted;
  const double next = step < map_.size() ? new_times_[step] : previous + 1 / *map_.new_fps;
  return shifted > previous + kSnapSeconds && shifted < next - kSnapSeconds ? shifted : next;
}

ArrayPtr LabelMover::moved_numbers(const std::vector<RoleRun>& roles, const ArrayPtr& numbers) const {
  std::vector<double> values = numbers_as_doubles(numbers);
  const DType dtype = describe_type(numbers->type()).dtype;
  const int64_t width = std::max<int64_t>(1, roles.back().end);
  for (const RoleRun& run : roles) {
    if (!points_into_episode(run.role)) continue;
    for (int64_t row = 0; row < std::ssize(values); row += width) {
      for (int64_t i = row + run.first; i < row + std::max<int64_t>(1, run.end); ++i) {
        values[i] = moved_value(run.role, values[i]);
        if (!is_float(dtype)) values[i] = std::nearbyint(values[i]);
      }
    }
  }
  return numbers_or_nulls(values, dtype, numbers->null_count() > 0);
}

std::vector<bool> LabelMover::find_emptied(Role start_role, const ArrayPtr& starts, Role end_role,
                                           const ArrayPtr& ends) const {
  const std::vector<double> from = numbers_as_doubles(starts);
  const std::vector<double> to = numbers_as_doubles(ends);
  std::vector<bool> is_emptied(from.size());
  for (size_t i = 0; i < std::min(from.size(), to.size()); ++i) {
    const bool was_range = from[i] >= 0 && (end_role == Role::LastStep ? to[i] >= from[i] : to[i] > from[i]);
    is_emptied[i] = was_range && boundary(start_role, from[i]) >= boundary(end_role, to[i]);
  }
  return is_emptied;
}

std::vector<bool> LabelMover::find_emptied(const std::vector<RoleRun>& roles, const ArrayPtr& structs) const {
  for (const RoleRun& start : roles) {
    for (const RoleRun& end : roles) {
      if (!is_start(start.role) || !is_end(end.role) || is_in_seconds(start.role) != is_in_seconds(end.role)) continue;
      return find_emptied(start.role, struct_field(structs, start.field), end.role, struct_field(structs, end.field));
    }
  }
  return {};
}

// Two entries of a kind that began at different times may now begin at one step, which lerobot's active_at() refuses as
// ambiguous. The earlier is in force at no step, and neither is one that begins after the last.
std::vector<bool> LabelMover::find_superseded(const ArrayPtr& lists, const std::string& field) const {
  const ArrayPtr entries = unwrapped(list_values(lists));
  const std::vector<double> times = numbers_as_doubles(struct_field(entries, field));
  std::vector<std::vector<std::string_view>> kinds;
  for (const char* name : {"style", "role", "camera"}) {
    const ArrayPtr texts = struct_field(entries, name);
    if (!texts) continue;
    const TypeDescription type = describe_type(texts->type());
    if (type.dtype == DType::String && type.shape.empty()) kinds.push_back(texts_of(texts));
  }
  std::vector<int64_t> steps(times.size(), -1);
  for (size_t i = 0; i < times.size(); ++i) {
    if (times[i] >= 0) steps[i] = boundary(Role::Timeline, times[i]);
  }

  std::vector<bool> is_superseded(times.size());
  int64_t first = 0;
  for (const int64_t length : list_lengths(lists)) {
    for (int64_t i = first; i < first + length; ++i) {
      is_superseded[i] = steps[i] == map_.size();
      for (int64_t later = first; later < first + length && !is_superseded[i]; ++later) {
        is_superseded[i] = steps[later] == steps[i] && times[later] > times[i] &&
                           std::ranges::all_of(kinds, [&](const auto& texts) { return texts[later] == texts[i]; });
      }
    }
    first += length;
  }
  return is_superseded;
}

ArrayPtr LabelMover::moved(const Feature& feature, const std::vector<RoleRun>& roles, const ArrayPtr& column) const {
  if (feature.dtype != DType::Other) {
    return with_innermost(column, [&](const ArrayPtr& numbers) { return moved_numbers(roles, numbers); });
  }
  ArrayPtr remaining = column;
  if (const ArrayPtr lists = unwrapped(column); arrow::is_var_length_list(lists->type_id())) {
    const ArrayPtr entries = unwrapped(list_values(lists));
    const auto timeline = std::ranges::find(roles, Role::Timeline, &RoleRun::role);
    if (entries->type_id() == arrow::Type::STRUCT) {
      remaining = without_entries(
          column, timeline != roles.end() ? find_superseded(lists, timeline->field) : find_emptied(roles, entries));
    }
  }
  return with_innermost(remaining, [&](const ArrayPtr& structs) -> ArrayPtr {
    const auto& type = static_cast<const arrow::StructType&>(*structs->type());
    arrow::ArrayVector fields = static_cast<const arrow::StructArray&>(*structs).fields();
    for (const RoleRun& run : roles) {
      ArrayPtr& field = fields.at(type.GetFieldIndex(run.field));
      field = with_innermost(field, [&](const ArrayPtr& numbers) { return moved_numbers({run}, numbers); });
    }
    return std::make_shared<arrow::StructArray>(structs->type(), structs->length(), fields, validity_of(structs));
  });
}

ArrayPtr without_entries(const ArrayPtr& lists, const std::vector<bool>& is_removed) {
  if (std::find(is_removed.begin(), is_removed.end(), true) == is_removed.end()) return lists;
  const ArrayPtr plain = unwrapped(lists);
  std::vector<int64_t> lengths = list_lengths(plain);
  std::vector<int64_t> kept;
  int64_t entry = 0;
  for (int64_t& length : lengths) {
    for (const int64_t end = entry + length; entry < end; ++entry) {
      if (is_removed[entry]) {
        --length;
      } else {
        kept.push_back(entry);
      }
    }
  }
  const ArrayPtr entries = take_rows(list_values(plain), kept);
  return conform(make_lists(plain->type(), entries, lengths, validity_of(plain)), lists->type());
}

}  // namespace robospool
