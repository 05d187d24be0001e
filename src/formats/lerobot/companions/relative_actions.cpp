#include "formats/lerobot/companions/relative_actions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "base/interrupt.h"
#include "base/limits.h"
#include "formats/lerobot/companions/modality.h"
#include "formats/lerobot/row_finder.h"
#include "formats/lerobot/stored_statistics.h"
#include "model/columns.h"
#include "model/customary_names.h"
#include "model/feature_roles.h"
#include "statistics/windows.h"

namespace robospool::lerobot {
namespace {

constexpr int64_t kEpisodesTried = 32;
/// The most that distance_between() may give where all the episodes were tried, and where only a sample was.
constexpr double kDistanceOfAll = 0.02;
constexpr double kDistanceOfSample = 0.5;
constexpr int64_t kPoseWidth = 9;
constexpr int64_t kValuesAtOnce = 1 << 18;
constexpr int64_t kMeasuringMemory = int64_t{128} << 20;
constexpr int64_t kFootersKept = int64_t{8} << 20;

using Vector3 = std::array<double, 3>;
using Matrix3 = std::array<Vector3, 3>;

/// The rotation whose first two rows are nearest to these six numbers.
Matrix3 rotation_from_rows(const double* six) {
  const auto dot = [](const Vector3& a, const Vector3& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; };
  const auto unit = [&](Vector3 v) {
    const double length = std::sqrt(dot(v, v));
    return Vector3{v[0] / length, v[1] / length, v[2] / length};
  };
  const Vector3 x = unit({six[0], six[1], six[2]});
  const double along = dot(x, {six[3], six[4], six[5]});
  const Vector3 y = unit({six[3] - along * x[0], six[4] - along * x[1], six[5] - along * x[2]});
  return {x, y, Vector3{x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0]}};
}

/// Replaces the action by inverse(state) * action.
void make_pose_relative(const double* state, double* action) {
  const Matrix3 base = rotation_from_rows(state + 3);
  const Matrix3 target = rotation_from_rows(action + 3);
  const auto in_base = [&](int axis, const Vector3& v) {
    return base[0][axis] * v[0] + base[1][axis] * v[1] + base[2][axis] * v[2];
  };
  const Vector3 offset = {action[0] - state[0], action[1] - state[1], action[2] - state[2]};
  for (int axis = 0; axis < 3; ++axis) *action++ = in_base(axis, offset);
  for (int row = 0; row < 2; ++row) {
    for (int i = 0; i < 3; ++i) *action++ = in_base(row, {target[0][i], target[1][i], target[2][i]});
  }
}

int64_t row_width(const RelativeActions& method) {
  return method.width() * (method.has_row_for_each_offset ? method.chunk_size : 1);
}

WindowRule chunk_rule(const RelativeActions& method) {
  WindowRule rule{
      .width = method.width(), .offsets = std::vector<int64_t>(method.chunk_size), .state_width = method.width()};
  std::iota(rule.offsets.begin(), rule.offsets.end(), 0);
  rule.make_relative = [&method](const double* state, double* rows, int64_t count) {
    const int64_t width = method.width();
    for (double* row = rows; row != rows + count * width; row += width) {
      if (method.is_pose) {
        make_pose_relative(state, row);
      } else {
        for (int64_t i = 0; i < width; ++i) row[i] -= method.is_relative[i] ? state[i] : 0;
      }
    }
  };
  return rule;
}

/// Elements `first` and the following of each step. A state may end before the action's absolute elements do.
std::vector<double> elements_from(const ArrayPtr& column, int64_t first, int64_t width) {
  const std::vector<double> all = numbers_as_doubles(column);
  const int64_t steps = length_of(column);
  const int64_t stored_width = std::ssize(all) / steps;
  std::vector<double> some(steps * width);
  for (int64_t step = 0; step < steps; ++step) {
    std::copy_n(all.data() + step * stored_width + first, std::min(width, stored_width - first), &some[step * width]);
  }
  return some;
}

/// With the starts of all whole chunks.
ForEachTrajectory trajectories_of(const RelativeActions& method, const ActionColumns& columns,
                                  const ForEachEpisode& episodes) {
  return [&](const auto& visit) {
    episodes([&](const ArrayPtr& action, const ArrayPtr& state) {
      if (length_of(action) < method.chunk_size) return;
      Trajectory trajectory{elements_from(action, columns.action_first, method.width()),
                            elements_from(state, columns.state_first, method.width()),
                            std::vector<int64_t>(length_of(action) - method.chunk_size + 1)};
      std::iota(trajectory.starts.begin(), trajectory.starts.end(), 0);
      visit(std::move(trajectory));
    });
  };
}

bool has_width(const Statistics& statistics, int64_t width) {
  return std::ssize(statistics.min) == width && std::ssize(statistics.max) == width &&
         std::ssize(statistics.mean) == width && std::ssize(statistics.std) == width;
}

bool lies_within(const Statistics& some, const Statistics& all, size_t i) {
  const double slack = 2e-3 * (all.max[i] - all.min[i]) + 1e-4 * (std::abs(all.min[i]) + std::abs(all.max[i])) + 1e-5;
  return some.min[i] >= all.min[i] - slack && some.max[i] <= all.max[i] + slack;
}

bool all_lie_within(const Statistics& some, const Statistics& all) {
  if (!has_width(some, std::ssize(all.mean))) return false;
  for (size_t i = 0; i < all.mean.size(); ++i) {
    if (!lies_within(some, all, i)) return false;
  }
  return true;
}

double gap_in(const Statistics& stored, const Statistics& measured, size_t i) {
  return std::abs(stored.mean[i] - measured.mean[i]) + std::abs(stored.std[i] - measured.std[i]);
}

/// The sample is read once, for all that is tried on it. It has no episodes if one cannot be read.
ForEachEpisode sample_of(const Layout& layout, const ActionColumns& columns) {
  std::vector<std::pair<ArrayPtr, ArrayPtr>> sample;
  try {
    episodes_of(layout, columns, kEpisodesTried)(
        [&](const ArrayPtr& action, const ArrayPtr& state) { sample.emplace_back(action, state); });
  } catch (const Error& error) {
    if (!is_about_the_data(error)) throw;
    sample.clear();
  }
  return [sample = std::move(sample)](const EpisodeVisit& visit) {
    for (const auto& [action, state] : sample) visit(action, state);
  };
}

bool could_have_given(const Layout& layout, const Statistics& stored, const Statistics& measured) {
  const double limit = std::ssize(layout.episodes) <= kEpisodesTried ? kDistanceOfAll : kDistanceOfSample;
  return all_lie_within(measured, stored) && distance_between(stored, measured) <= limit;
}

/// The sizes of chunk for which the episodes have `rows` relative actions in all.
std::vector<int64_t> chunk_sizes_giving(int64_t rows, const Layout& layout) {
  std::map<int64_t, int64_t> episodes_by_length;
  int64_t starts = 0;
  for (const EpisodeEntry& entry : layout.episodes) {
    ++episodes_by_length[entry.length];
    starts += entry.length;
  }
  std::vector<int64_t> sizes;
  int64_t long_enough = std::ssize(layout.episodes);
  for (int64_t size = 1; starts > 0; ++size) {
    if (const auto shorter = episodes_by_length.find(size - 1); shorter != episodes_by_length.end()) {
      long_enough -= shorter->second;
    }
    if (rows % size == 0 && rows / size == starts) sizes.push_back(size);
    starts -= long_enough;
  }
  return sizes;
}

const Feature* vector_field(const Layout& layout, const std::string& key) {
  const auto found = std::ranges::find(layout.fields, key, &Field::key);
  const bool is_vector = found != layout.fields.end() && found->feature.is_dense_numbers() &&
                         found->feature.shape.size() <= 1 && value_count(found->feature.shape) > 0;
  return is_vector ? &found->feature : nullptr;
}

/// Absolute statistics count one row for each step, as do those of a few chunk sizes. The episode table, whose
/// statistics are always absolute, settles that without reading any data.
bool fits_first_episode(const Layout& layout, const Statistics& stored) {
  const int64_t record = layout.episodes.front().record;
  if (!layout.info.is_v3() || record == kNoRecord) return true;
  const Statistics first = parse_statistics(layout.records->statistics(record, std::string(kMainAction), false));
  return first.mean.empty() || all_lie_within(first, stored);
}

}  // namespace

RelativeActions RelativeActions::from_json(const Json& json) {
  RelativeActions method{.chunk_size = integer_member(json, "chunk_size").value_or(0),
                         .has_row_for_each_offset = flag_member(json, "has_row_for_each_offset"),
                         .is_pose = flag_member(json, "is_pose")};
  for (const Json& flag : as_array(member(json, "is_relative"), "is_relative"))
    method.is_relative.push_back(flag == true);
  for (const Json& name : as_array(member(json, "names"), "names")) method.names.push_back(as_text(name, "a name"));
  if (method.chunk_size < 1 || method.chunk_size > limits::kEpisodeSteps || method.width() == 0 ||
      row_width(method) > limits::kValuesPerStep || (method.is_pose && method.width() != kPoseWidth)) {
    throw Error(ErrorKind::Corrupt, "the description of the relative actions is damaged");
  }
  return method;
}

Json RelativeActions::to_json() const {
  return {{"chunk_size", chunk_size},
          {"is_relative", is_relative},
          {"names", names},
          {"has_row_for_each_offset", has_row_for_each_offset},
          {"is_pose", is_pose}};
}

ForEachEpisode episodes_of(const Layout& layout, const ActionColumns& columns, int64_t limit) {
  return [&layout, columns, limit](const EpisodeVisit& visit) {
    const RowFinder finder(layout, kFootersKept);
    Findings ignored;
    const int64_t count = std::min(limit, std::ssize(layout.episodes));
    for (int64_t i = 0; i < count; ++i) {
      check_interrupt();
      const EpisodeEntry& entry = layout.episodes[i * std::ssize(layout.episodes) / count];
      if (entry.length <= 0) continue;
      const EpisodeRows rows = finder.find(entry, ignored);
      const auto read = [&](const std::string& key) {
        const auto field = std::ranges::find(layout.fields, key, &Field::key);
        return rows.read(key, field == layout.fields.end() ? nullptr : field->feature.type());
      };
      visit(read(columns.action), read(columns.state));
    }
  };
}

Statistics measure_relative(const RelativeActions& method, const ActionColumns& columns,
                            const ForEachEpisode& episodes) {
  return measure_windows(chunk_rule(method), row_width(method), trajectories_of(method, columns, episodes),
                         {.threads = 1, .memory = kMeasuringMemory});
}

Statistics relative_moments(const RelativeActions& method, const ActionColumns& columns,
                            const ForEachEpisode& episodes) {
  Statistics total;
  const WindowRule rule = chunk_rule(method);
  std::vector<double> values;
  const auto measure_values = [&] {
    if (!values.empty()) pool(total, moments_of(values, row_width(method)));
    values.clear();
  };
  trajectories_of(method, columns, episodes)([&](const Trajectory& trajectory) {
    for (const int64_t start : trajectory.starts) {
      values.resize(values.size() + rule.size());
      rule.write(trajectory, start, &values[values.size() - rule.size()]);
      if (std::ssize(values) >= kValuesAtOnce) measure_values();
    }
  });
  measure_values();
  return total;
}

ActionColumns main_action_columns() { return {std::string(kMainAction), std::string(kMainState)}; }

std::optional<std::pair<ActionColumns, int64_t>> group_columns(const std::vector<Feature>& placed,
                                                               const std::string& group) {
  const auto holder_of = [&](std::string_view list) {
    return std::ranges::find_if(placed, [&](const Feature& one) { return find_range(one, list, group) != nullptr; });
  };
  const auto action = holder_of("action");
  const auto state = holder_of("state");
  if (action == placed.end() || state == placed.end()) return std::nullopt;
  const NamedRange& action_range = *find_range(*action, "action", group);
  const NamedRange& state_range = *find_range(*state, "state", group);
  const auto is_inside = [](const NamedRange& range, const Feature& feature) {
    return feature.is_dense_numbers() && range.first >= 0 && range.end <= value_count(feature.shape);
  };
  const int64_t width = action_range.end - action_range.first;
  if (width <= 0 || state_range.end - state_range.first != width || !is_inside(action_range, *action) ||
      !is_inside(state_range, *state)) {
    return std::nullopt;
  }
  return std::pair(ActionColumns{action->stored_name, state->stored_name, action_range.first, state_range.first},
                   width);
}

std::optional<RelativeActions> recognise_relative_actions(const Layout& layout, const Statistics& stored) {
  const ActionColumns columns = main_action_columns();
  const Feature* action = vector_field(layout, columns.action);
  const Feature* state = vector_field(layout, columns.state);
  if (action == nullptr || state == nullptr) return std::nullopt;
  const int64_t width = value_count(action->shape);
  if (!has_width(stored, width) || value_count(state->shape) < width) return std::nullopt;
  const std::vector<int64_t> sizes = chunk_sizes_giving(stored.count, layout);
  if (sizes.empty() || (sizes.front() == 1 && fits_first_episode(layout, stored))) return std::nullopt;

  const ForEachEpisode sample = sample_of(layout, columns);
  std::optional<RelativeActions> best;
  double least = INFINITY;
  for (const int64_t size : sizes) {
    RelativeActions method{size, std::vector(width, true), element_names_of(*action)};
    const Statistics relative = relative_moments(method, columns, sample);
    const Statistics absolute = relative_moments({size, std::vector(width, false)}, columns, sample);
    if (relative.count == 0) continue;
    for (int64_t i = 0; i < width; ++i) {
      const auto rank = [&](const Statistics& one) {
        return std::pair(!lies_within(one, stored, i), gap_in(stored, one, i));
      };
      method.is_relative[i] = rank(relative) < rank(absolute);
    }
    const Statistics measured = relative_moments(method, columns, sample);
    const bool has_any =
        std::find(method.is_relative.begin(), method.is_relative.end(), true) != method.is_relative.end();
    if (!has_any || !could_have_given(layout, stored, measured) || distance_between(stored, measured) >= least)
      continue;
    least = distance_between(stored, measured);
    best = std::move(method);
  }
  return best;
}

std::optional<RelativeActions> recognise_relative_group(const Layout& layout, const ActionColumns& columns,
                                                        int64_t width, const Statistics& stored) {
  const int64_t values = std::ssize(stored.mean);
  if (values == 0 || values % width != 0 || !has_width(stored, values)) return std::nullopt;
  const ForEachEpisode sample = sample_of(layout, columns);
  for (const bool is_pose : {false, true}) {
    if (is_pose && width != kPoseWidth) break;
    RelativeActions method{values / width, std::vector(width, true), {}, true, is_pose};
    if (could_have_given(layout, stored, relative_moments(method, columns, sample))) return method;
  }
  return std::nullopt;
}

double distance_between(const Statistics& stored, const Statistics& measured) {
  const int64_t width = std::ssize(stored.mean);
  if (!has_width(stored, width) || !has_width(measured, width)) return INFINITY;
  double gaps = 0;
  for (int64_t i = 0; i < width; ++i) gaps += gap_in(stored, measured, i);
  return gaps / std::max(std::reduce(stored.std.begin(), stored.std.end()), 1e-4);
}

}  // namespace robospool::lerobot
