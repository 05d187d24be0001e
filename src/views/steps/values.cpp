// What each role makes of a column when steps are cut, merged or repeated. Every new step starts as a copy of the row
// that it shows, which is right for states and targets. The other roles then overwrite their own elements.

#include "views/steps/values.h"

#include <algorithm>
#include <cmath>
#include <string>

#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>

#include "base/arrow_status.h"
#include "model/columns.h"
#include "model/conform.h"
#include "model/list_level.h"
#include "model/rotation.h"
#include "views/steps/action_roles.h"

namespace robospool {
namespace {

/// How far lerobot lets a timestamp lie from its step's time.
constexpr double kTimeTolerance = 1e-4;

ArrayPtr shown_rows(const ArrayPtr& column, const StepMap& map) {
  return map.is_cut() && map.size() > 0 ? slice_rows(column, map.shown.front(), map.size())
                                        : take_rows(column, map.shown);
}

bool carries_ends(const StepMap& map) {
  return map.preserved.first < map.shown.front() || map.preserved.end() > map.end;
}

/// Whether the new steps need more than the rows that they show.
bool needs_editing(Role role, const StepMap& map) {
  switch (role) {
    case Role::StepNumber:
    case Role::Time:
    case Role::FirstFlag:
    case Role::LastFlag:
      return true;
    case Role::Reward:
    case Role::Discount:
    case Role::Outcome:
    case Role::Event:
      return !map.is_cut() || carries_ends(map);
    case Role::Action:
    case Role::Delta:
    case Role::Velocity:
    case Role::NextState:
      return !map.is_cut();
    default:
      return false;
  }
}

std::vector<int64_t> last_rows(const StepMap& map) {
  std::vector<int64_t> rows(map.size());
  for (int64_t step = 0; step < map.size(); ++step) rows[step] = map.rows_of(step).end() - 1;
  return rows;
}

/// Edits numbers of a fixed shape, one run of elements at a time.
class NumberEdit {
 public:
  NumberEdit(const Feature& feature, const ArrayPtr& column, const StepMap& map)
      : feature_(feature),
        map_(map),
        width_(value_count(feature.shape)),
        has_nulls_(has_nulls(column)),
        old_(numbers_as_doubles(column)),
        new_(map.size() * width_) {
    for (int64_t step = 0; step < map.size(); ++step) std::copy_n(&before(map.shown[step], 0), width_, &after(step, 0));
  }

  void follow(const RoleRun& run) {
    if (run.role == Role::Delta && run.rotation != Rotation::None) return compose(run);
    // Numbers may be one code in several elements, such as RT-1's terminate_episode, and so move together.
    const bool is_flag = run.role == Role::Outcome || run.role == Role::Event;
    if (is_flag && feature_.dtype != DType::Bool) return move_flags(run);
    for (int64_t element = run.first; element < run.end; ++element) follow(run, element);
  }

  ArrayPtr column() const {
    return shaped(numbers_or_nulls(new_, feature_.dtype, has_nulls_), feature_.shape, map_.size());
  }

 private:
  const double& before(int64_t row, int64_t element) const { return old_[row * width_ + element]; }
  double& after(int64_t step, int64_t element) { return new_[step * width_ + element]; }
  int64_t rows() const { return std::ssize(old_) / width_; }
  int64_t last_step() const { return map_.size() - 1; }
  bool is_last_of_its_row(int64_t step) const {
    return step == last_step() || map_.shown[step + 1] != map_.shown[step];
  }
  double rounded(double value) const { return is_float(feature_.dtype) ? value : std::nearbyint(value) + 0.0; }

  double sum(const StepRange& rows, int64_t element) const {
    double total = 0;
    for (int64_t row = rows.first; row < rows.end(); ++row) total += before(row, element);
    return total;
  }

  void follow(const RoleRun& run, int64_t element) {
    switch (run.role) {
      case Role::Action:
        for (int64_t row = 0; row < rows(); ++row) {
          if (std::abs(before(row, element)) > 0) throw unexplained_action(feature_, run, "--resample");
        }
        break;
      case Role::Delta:
        return add_deltas(element);
      case Role::Velocity:
        for (int64_t step = 0; step < map_.size(); ++step) {
          const StepRange rows = map_.rows_of(step);
          after(step, element) = rounded(sum(rows, element) / static_cast<double>(rows.count));
        }
        break;
      case Role::Reward:
        return add_rewards(element);
      case Role::Discount:
        return multiply_discounts(element);
      case Role::NextState:
        for (int64_t step = 0; step < map_.size(); ++step)
          after(step, element) = before(map_.rows_of(step).end() - 1, element);
        break;
      case Role::Outcome:
      case Role::Event:
        return move_flags({run.role, element, element + 1});
      case Role::StepNumber:
        return recount(element, 1, 1);
      case Role::Time:
        if (map_.old_fps && is_float(feature_.dtype)) recount(element, *map_.old_fps, *map_.new_fps);
        break;
      case Role::FirstFlag:
      case Role::LastFlag:
        return mark_end(element, run.role == Role::FirstFlag);
      default:
        break;
    }
  }

  /// Steps that share a row share its change. Whole numbers are rounded so that the sum stays exact.
  void add_deltas(int64_t element) {
    for (int64_t step = 0; step < map_.size(); ++step) {
      const StepRange sharers = map_.steps_showing(map_.shown[step]);
      const double total = sum(map_.rows_of(step), element);
      const auto until = [&](int64_t next) {
        return rounded(total * static_cast<double>(next - sharers.first) / static_cast<double>(sharers.count));
      };
      after(step, element) = sharers.count == 1 ? total : until(step + 1) - until(step);
    }
  }

  void compose(const RoleRun& run) {
    for (int64_t step = 0; step < map_.size(); ++step) {
      const StepRange rows = map_.rows_of(step);
      const int64_t sharers = map_.steps_showing(rows.first).count;
      if (rows.count == 1 && sharers == 1) continue;
      Quaternion total;
      for (int64_t row = rows.first; row < rows.end(); ++row)
        total = read_rotation(run.rotation, &before(row, run.first)) * total;
      write_rotation(run.rotation, total.scaled(1 / static_cast<double>(sharers)), &after(step, run.first));
    }
  }

  /// A reward comes at the end of its step, so of those that share a row the last one gets it.
  void add_rewards(int64_t element) {
    for (int64_t step = 0; step < map_.size(); ++step) {
      if (!is_last_of_its_row(step)) {
        after(step, element) = 0;
        continue;
      }
      const StepRange rows = map_.rows_of(step);
      const int64_t first = rows.first == map_.shown.front() ? map_.preserved.first : rows.first;
      const int64_t end = step == last_step() ? map_.preserved.end() : rows.end();
      // A missing reward is left out of the sum, unless all are missing.
      double total = std::nan("");
      for (int64_t row = first; row < end; ++row) {
        const double reward = before(row, element);
        if (!std::isnan(reward)) total = std::isnan(total) ? reward : total + reward;
      }
      after(step, element) = feature_.dtype == DType::Bool && total > 1 ? 1 : total;
    }
  }

  void multiply_discounts(int64_t element) {
    for (int64_t step = 0; step < map_.size(); ++step) {
      const StepRange rows = is_last_of_its_row(step) ? map_.rows_of(step) : StepRange();
      double& product = after(step, element) = 1;
      for (int64_t row = rows.first; row < rows.end(); ++row) product *= before(row, element);
    }
    // Idle time is taken out rather than merged, so all that matters of it is a zero, which ends the episode.
    for (int64_t row = map_.end; row < map_.preserved.end(); ++row) {
      if (before(row, element) == 0) after(last_step(), element) = 0;
    }
  }

  /// An event happens once, at the nearest step. An outcome lasts, so it moves only if no step shows it.
  void move_flags(const RoleRun& run) {
    const int64_t count = run.end - run.first;
    const auto size_of = [&](const double* values) {
      double size = 0;
      for (int64_t i = 0; i < count; ++i) size += std::isnan(values[i]) ? 0 : std::abs(values[i]);
      return size;
    };
    const auto old_row = [&](int64_t row) { return &before(row, run.first); };
    const bool lasts = run.role == Role::Outcome;

    // Of the steps that share a row, the first gets its event, and the last a change of outcome.
    for (int64_t step = 0; step < map_.size(); ++step) {
      const int64_t row = map_.shown[step];
      if (lasts ? is_last_of_its_row(step) : step == 0 || map_.shown[step - 1] != row) continue;
      if (lasts && row > 0 && size_of(old_row(row)) > 0) {
        std::copy_n(old_row(row - 1), count, &after(step, run.first));
      } else {
        std::fill_n(&after(step, run.first), count, 0);
      }
    }
    for (int64_t first = map_.preserved.first, end = 0; first < map_.preserved.end(); first = end) {
      end = first + 1;
      while (lasts && end < map_.preserved.end() && std::equal(old_row(first), old_row(first) + count, old_row(end)))
        ++end;
      if (size_of(old_row(first)) == 0 || map_.steps_showing(first).first < map_.steps_showing(end).first) continue;
      double* place = &after(map_.nearest_step(end - 1), run.first);
      if (size_of(old_row(first)) >= size_of(place)) std::copy_n(old_row(first), count, place);
    }
  }

  /// Values that keep to the old rate start again as the episode did. Others were measured, and stay.
  void recount(int64_t element, double old_rate, double new_rate) {
    const auto tolerance = [&](int64_t row) {
      return kTimeTolerance + 0x1p-22 * static_cast<double>(map_.offset + row) / old_rate;
    };
    const auto origin_by = [&](int64_t row) {
      return before(row, element) - static_cast<double>(map_.offset + row) / old_rate;
    };
    const double origin = map_.offset > 0 && std::abs(origin_by(0)) <= tolerance(0) ? 0 : origin_by(0);
    for (int64_t row = 0; row < rows(); ++row) {
      if (!(std::abs(origin_by(row) - origin) <= tolerance(row))) return;
    }
    for (int64_t step = 0; step < map_.size(); ++step)
      after(step, element) = origin + static_cast<double>(step) / new_rate;
  }

  void mark_end(int64_t element, bool is_first) {
    const int64_t old_end = (is_first ? 0 : map_.old_length - 1) - map_.offset;
    const StepRange copies = map_.steps_showing(old_end);
    for (int64_t step = copies.first; step < copies.end(); ++step) after(step, element) = 0;
    after(is_first ? 0 : last_step(), element) = 1;
  }

  const Feature& feature_;
  const StepMap& map_;
  const int64_t width_;
  const bool has_nulls_;
  const std::vector<double> old_;
  std::vector<double> new_;
};

/// Each row's events join the list of the nearest step.
ArrayPtr moved_event_lists(const ArrayPtr& column, const StepMap& map) {
  const ArrayPtr lists = unwrapped(slice_rows(column, map.preserved.first, map.preserved.count));
  std::vector<int64_t> lengths(map.size());
  int64_t row = map.preserved.first;
  for (const int64_t length : list_lengths(lists)) lengths[map.nearest_step(row++)] += length;
  return conform(make_lists(lists->type(), list_values(lists), lengths, nullptr), column->type());
}

ArrayPtr moved_event_texts(const ArrayPtr& column, const StepMap& map) {
  const std::vector<std::string_view> texts = texts_of(column);
  std::vector<std::string> joined(map.size());
  for (int64_t row = map.preserved.first; row < map.preserved.end(); ++row) {
    std::string& text = joined[map.nearest_step(row)];
    if (!text.empty() && !texts[row].empty()) text += "; ";
    text += texts[row];
  }
  return text_column(std::vector<std::string_view>(joined.begin(), joined.end()));
}

}  // namespace

ArrayPtr values_for_steps(const Feature& feature, const std::vector<RoleRun>& roles, const ArrayPtr& column,
                          const StepMap& map) {
  const auto is_edited = [&](const RoleRun& run) { return needs_editing(run.role, map); };
  if (map.size() == 0 || column->null_count() == column->length() || std::ranges::none_of(roles, is_edited)) {
    return shown_rows(column, map);
  }
  if (roles.size() == 1 && roles.front().role == Role::NextState) return take_rows(column, last_rows(map));
  if (!feature.is_dense_numbers()) {
    return feature.is_scalar_text() ? moved_event_texts(column, map) : moved_event_lists(column, map);
  }
  if (value_count(feature.shape) == 0) return shown_rows(column, map);
  NumberEdit edit(feature, column, map);
  for (const RoleRun& run : roles) {
    if (is_edited(run)) edit.follow(run);
  }
  return edit.column();
}

ArrayPtr numbers_or_nulls(std::span<const double> values, DType dtype, bool has_nulls) {
  const auto is_nan = [](double value) { return std::isnan(value); };
  if ((is_float(dtype) && !has_nulls) || std::ranges::none_of(values, is_nan)) return number_column(values, dtype);
  std::vector<double> filled(values.begin(), values.end());
  std::ranges::replace_if(filled, is_nan, 0);
  arrow::BooleanBuilder is_valid;
  for (const double value : values) ok(is_valid.Append(!is_nan(value)));
  const auto data = number_column(filled, dtype)->data()->Copy();
  data->buffers[0] = ok(is_valid.Finish())->data()->buffers[1];
  data->null_count = arrow::kUnknownNullCount;
  return arrow::MakeArray(data);
}

}  // namespace robospool
