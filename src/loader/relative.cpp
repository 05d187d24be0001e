#include "loader/relative.h"

#include <algorithm>
#include <array>

#include <fmt/ranges.h>

#include "base/options.h"
#include "loader/element_match.h"
#include "model/feature_roles.h"
#include "model/rotation.h"

namespace robospool {
namespace {

constexpr int64_t kPositionWidth = 3;

void require_known_keys(const Json& object, std::string_view what, const std::vector<std::string_view>& keys) {
  if (!object.is_object()) throw wrong_value(what, object);
  for (const auto& [key, value] : object.items()) {
    if (std::ranges::count(keys, key) == 0) throw Error(ErrorKind::Usage, "{} has no key '{}'", what, key);
  }
}

int64_t vector_width(const Feature& feature) {
  if (feature.scope == Scope::Step && feature.is_dense_numbers() && feature.shape.size() <= 1 &&
      value_count(feature.shape) > 0) {
    return value_count(feature.shape);
  }
  throw Error(ErrorKind::Usage, "relative needs a vector of numbers at each step, and '{}' is not one", feature.name);
}

Rotation rotation_named(const Json& name) {
  if (name.is_string()) {
    const Rotation rotation = parse_role("target:" + name.get<std::string>()).rotation;
    if (rotation != Rotation::None) return rotation;
  }
  throw wrong_value("a pose's rotation", name).advise(R"(Name its form, such as "axis-angle", "rpy" or "6d".)");
}

int64_t pose_start(const Json& start, Rotation rotation, int64_t width) {
  if (!start.is_number_integer()) throw wrong_value("a pose's start", start);
  const auto first = start.get<int64_t>();
  const int64_t count = kPositionWidth + width_of(rotation);
  if (first >= 0 && first <= width - count) return first;
  throw Error(ErrorKind::Usage, "a pose of {} elements from {} on does not fit in {}", count, first, width);
}

/// Where the state has the pose that starts at `first`, as far as the elements' names tell.
int64_t pose_start_by_name(const Feature& feature, const Feature& state, int64_t first, Rotation rotation,
                           Rotation state_rotation) {
  const auto both = comparable_element_names({&feature, &state});
  if (both[0].empty()) return first;
  const std::span<const std::string> names = std::span(both[0]).subspan(first, kPositionWidth + width_of(rotation));
  const auto place_of = [&](int64_t i) { return std::ranges::find(both[1], names[i]) - both[1].begin(); };
  const int64_t absent = std::ssize(both[1]);
  const int64_t state_first = place_of(0) == absent ? first : place_of(0);
  for (int64_t i = 0; i < std::ssize(names); ++i) {
    const int64_t distance = place_of(i) - state_first;
    // Another form of rotation may use the same names in another order.
    const bool may_move = i >= kPositionWidth && state_rotation != rotation;
    const bool is_in_rotation = distance >= kPositionWidth && distance < kPositionWidth + width_of(state_rotation);
    if (place_of(i) == absent || (may_move ? is_in_rotation : distance == i)) continue;
    throw Error(ErrorKind::Usage, "its pose is {}, and the state has those names in another arrangement",
                fmt::join(names, ", "))
        .advise(R"(Put them in one order with a recipe, or give "state_start" and "state_rotation".)");
  }
  return state_first;
}

/// Of the two quaternions for a turn, the one nearer to no turn, so that like motions get like numbers.
Quaternion shorter_way(const Quaternion& turn) {
  return turn.w < 0 ? Quaternion{-turn.x, -turn.y, -turn.z, -turn.w} : turn;
}

}  // namespace

RelativeRule::RelativeRule(const Schema& schema, const std::string& name, const Json& how)
    : given_(how), feature_(schema.require(name)) {
  within({.feature = name}, [&] {
    require_known_keys(how, "relative", {"to", "mask", "pose"});
    const Json& to = member(how, "to");
    const Json& mask = member(how, "mask");
    const Json& pose = member(how, "pose");
    if (!to.is_string() || (mask.is_null() && pose.is_null())) {
      throw Error(ErrorKind::Usage, R"(relative needs "to", and "mask" or "pose")")
          .advise(R"(Give it like {"to": "observation.state", "mask": [True] * 7 + [False]}.)");
    }
    state_feature_ = schema.require(to.get<std::string>());
    width_ = vector_width(schema.features[feature_]);
    state_width_ = vector_width(schema.features[state_feature_]);
    if (!mask.is_null()) add_mask(mask, schema.features[feature_], schema.features[state_feature_]);
    if (pose.is_array()) {
      for (const Json& one : pose) add_pose(one, schema.features[feature_], schema.features[state_feature_]);
    } else if (!pose.is_null()) {
      add_pose(pose, schema.features[feature_], schema.features[state_feature_]);
    }
    check_elements(schema.features[feature_]);
  });
}

/// Elements meet by name if the state has the name of each, and else by position.
void RelativeRule::add_mask(const Json& mask, const Feature& feature, const Feature& state) {
  if (!mask.is_array() || !std::ranges::all_of(mask, &Json::is_boolean)) throw wrong_value("mask", mask);
  if (std::ssize(mask) > width_) {
    throw Error(ErrorKind::Usage, "the mask has {} entries for {} elements", mask.size(), width_);
  }
  const auto both = comparable_element_names({&feature, &state});
  const std::vector<std::string>& names = both[0];
  const std::vector<std::string>& state_names = both[1];
  std::vector<std::pair<int64_t, int64_t>> by_name;
  for (int64_t i = 0; i < std::ssize(mask); ++i) {
    if (!mask[i].get<bool>()) continue;
    differences_.emplace_back(i, i);
    const auto namesake = names.empty() ? state_names.end() : std::ranges::find(state_names, names[i]);
    if (namesake != state_names.end()) by_name.emplace_back(i, namesake - state_names.begin());
  }
  if (by_name.size() == differences_.size()) {
    differences_ = by_name;
  } else if (std::ranges::any_of(by_name, [](const auto& pair) { return pair.first != pair.second; })) {
    throw Error(ErrorKind::Usage, "'{}' has only some of the masked elements' names, and at other positions",
                state.name)
        .advise("Give the two the same `names` with a recipe.");
  } else if (differences_.back().first >= state_width_) {
    throw Error(ErrorKind::Usage, "element {} is masked, but '{}' has only {}", differences_.back().first, state.name,
                state_width_);
  }
}

void RelativeRule::add_pose(const Json& pose, const Feature& feature, const Feature& state) {
  require_known_keys(pose, "pose", {"start", "rotation", "state_start", "state_rotation"});
  const Rotation rotation = rotation_named(member(pose, "rotation"));
  const Rotation state_rotation = pose.contains("state_rotation") ? rotation_named(pose["state_rotation"]) : rotation;
  const int64_t first = pose_start(pose.value("start", Json(0)), rotation, width_);
  const Json state_start = pose.contains("state_start")
                               ? pose["state_start"]
                               : Json(pose_start_by_name(feature, state, first, rotation, state_rotation));
  poses_.push_back({first, rotation, pose_start(state_start, state_rotation, state_width_), state_rotation});
}

void RelativeRule::check_elements(const Feature& feature) const {
  std::vector<int> uses(width_);
  for (const auto& [element, state_element] : differences_) ++uses[element];
  for (const Pose& pose : poses_) {
    for (int64_t i = 0; i < kPositionWidth + width_of(pose.rotation); ++i) ++uses[pose.first + i];
  }
  for (const RoleRun& run : roles_of(feature)) {
    for (int64_t i = run.first; i < run.end; ++i) {
      if (uses[i] > 1) throw Error(ErrorKind::Usage, "element {} is made relative twice", i);
      if (uses[i] == 0 || (run.role != Role::Delta && run.role != Role::Velocity)) continue;
      throw Error(ErrorKind::Usage, "element {} is a {}, and so is relative already", i, to_string(run.role))
          .advise("Leave it out, or open the dataset with role= if it is in truth a target.");
    }
  }
}

Json RelativeRule::meaning() const {
  Json poses = Json::array();
  for (const Pose& pose : poses_) poses.push_back({pose.first, pose.rotation, pose.state_first, pose.state_rotation});
  return {{"to", state_feature_}, {"differences", differences_}, {"poses", poses}};
}

std::optional<int64_t> RelativeRule::counterpart(int64_t element) const {
  for (const auto& [own, state_element] : differences_) {
    if (own == element) return state_element;
  }
  for (const Pose& pose : poses_) {
    const int64_t distance = element - pose.first;
    if (distance >= 0 && distance < kPositionWidth + width_of(pose.rotation)) return pose.state_first + distance;
  }
  return std::nullopt;
}

void RelativeRule::apply(const double* state, double* rows, int64_t count) const {
  const double* end = rows + count * width_;
  for (double* row = rows; row != end; row += width_) {
    for (const auto& [element, state_element] : differences_) row[element] -= state[state_element];
  }
  for (const Pose& pose : poses_) {
    const double* origin = state + pose.state_first;
    const Quaternion back = read_rotation(pose.state_rotation, origin + kPositionWidth).inverse();
    for (double* row = rows; row != end; row += width_) {
      double* at = row + pose.first;
      std::ranges::copy(turned(back, {at[0] - origin[0], at[1] - origin[1], at[2] - origin[2]}), at);
      const Quaternion turn = back * read_rotation(pose.rotation, at + kPositionWidth);
      write_rotation(pose.rotation, shorter_way(turn), at + kPositionWidth);
    }
  }
}

void RelativeRule::undo(const double* state, double* rows, int64_t count) const {
  const double* end = rows + count * width_;
  for (double* row = rows; row != end; row += width_) {
    for (const auto& [element, state_element] : differences_) row[element] += state[state_element];
  }
  for (const Pose& pose : poses_) {
    const double* origin = state + pose.state_first;
    const Quaternion frame = read_rotation(pose.state_rotation, origin + kPositionWidth);
    for (double* row = rows; row != end; row += width_) {
      double* at = row + pose.first;
      const std::array<double, 3> shift = turned(frame, {at[0], at[1], at[2]});
      for (size_t i = 0; i < shift.size(); ++i) at[i] = origin[i] + shift[i];
      write_rotation(pose.rotation, frame * read_rotation(pose.rotation, at + kPositionWidth), at + kPositionWidth);
    }
  }
}

}  // namespace robospool
