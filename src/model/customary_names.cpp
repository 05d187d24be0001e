#include "model/customary_names.h"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <string>

#include <fmt/ranges.h>

#include "model/feature_roles.h"

namespace robospool {
namespace {

/// A name as words in lower case: "observation.eefPos_2" is observation, eef, pos.
class NameWords {
 public:
  using List = std::initializer_list<std::string_view>;

  explicit NameWords(std::string_view name) {
    bool is_in_word = false;
    bool follows_lower = false;
    for (const unsigned char c : name) {
      const bool is_letter = std::isalpha(c) != 0;
      if (is_letter && (!is_in_word || (follows_lower && std::isupper(c) != 0))) words_.emplace_back();
      if (is_letter) words_.back() += static_cast<char>(std::tolower(c));
      is_in_word = is_letter;
      follows_lower = std::islower(c) != 0;
    }
    if (words_.empty()) words_.emplace_back();
  }

  bool has(List list) const { return std::ranges::find_first_of(words_, list) != words_.end(); }
  bool starts(List list) const { return std::ranges::count(list, words_.front()) > 0; }
  bool ends(List list) const { return std::ranges::count(list, words_.back()) > 0; }
  /// Without the leading words that are among these, unless none would be left.
  NameWords after(List list) const {
    NameWords rest = *this;
    while (rest.size() > 1 && rest.starts(list)) rest.words_.erase(rest.words_.begin());
    return rest;
  }
  size_t size() const { return words_.size(); }

 private:
  std::vector<std::string> words_;
};

Role bookkeeping_role(std::string_view name) {
  constexpr auto kNames = std::to_array<std::pair<std::string_view, Role>>({
      {"episode_index", Role::EpisodeNumber},
      {"index", Role::RowNumber},
      {"task_index", Role::TaskNumber},
      {"timestamp", Role::Time},
      {"is_first", Role::FirstFlag},
      {"is_last", Role::LastFlag},
  });
  for (const auto& [known, role] : kNames) {
    if (name == known) return role;
  }
  if (std::ranges::count(kCounterNames, name) > 0) return Role::StepNumber;
  return std::ranges::count(kEpisodeNames, name) > 0 ? Role::EpisodeName : Role::None;
}

bool names_observation(const NameWords& name) {
  return name.starts({"observation", "observations", "obs", "state", "states"});
}

bool names_choice(const NameWords& name) { return name.ends({"mode", "flag", "enable", "enabled"}); }

bool names_gripper(const NameWords& name) { return name.has({"gripper", "grip", "grasp", "finger"}); }

/// Velocity, Delta or None.
Role change_role(const NameWords& name) {
  if (names_choice(name)) return Role::None;
  if (name.has({"vel", "velocity", "velocities", "qvel", "linvel", "angvel", "twist", "vx", "vy", "vz"})) {
    return Role::Velocity;
  }
  const bool is_delta = name.has({"delta", "deltas", "displacement", "dx", "dy", "dz", "droll", "dpitch", "dyaw"});
  return is_delta ? Role::Delta : Role::None;
}

Role action_role(const NameWords& name) {
  if (name.has({"terminate"})) return Role::Outcome;
  if (const Role change = change_role(name); change != Role::None) return change;
  if (name.has({"world"}) && name.has({"vector"})) return Role::Delta;
  // Mobile ALOHA's base_action is a linear and an angular speed.
  if (name.size() == 2 && name.starts({"base"}) && name.ends({"action"})) return Role::Velocity;
  if (name.has({"rel", "relative", "residual"})) return Role::Action;
  const bool is_absolute = name.has({"target", "abs", "absolute", "qpos", "effort", "torque", "torques"}) ||
                           name.ends({"pos", "position", "positions"});
  return is_absolute ? Role::Target : Role::Action;
}

/// State, Velocity, Delta or Sensor.
Role observation_role(const NameWords& name) {
  if (name.has({"effort", "efforts", "torque", "torques", "force", "forces", "wrench", "ft", "tactile", "acc", "accel",
                "acceleration", "temperature", "time", "timestamp", "timestamps", "stamp"})) {
    return Role::Sensor;
  }
  if (const Role change = change_role(name); change != Role::None) return change;
  const bool is_state =
      name.has({"state", "states",   "proprio", "pos",    "position", "positions",   "qpos",    "pose",
                "joint", "joints",   "eef",     "ee",     "tcp",      "effector",    "gripper", "base",
                "odom",  "odometry", "wheel",   "wheels", "quat",     "orientation", "robot"});
  return is_state ? Role::State : Role::Sensor;
}

/// For an element of a feature whose name says `whole`, a delta or a velocity. Such elements are often named after the
/// state's, so that "elbow.pos" does not make one a target.
Role role_within_change(const NameWords& element, Role whole, const Feature& feature) {
  const bool is_command = !is_named_as_observation(feature.name);
  if (element.has({"terminate", "terminal", "terminated", "done"})) return Role::Outcome;
  if (names_choice(element)) return is_command ? Role::Target : Role::Sensor;
  if (change_role(element) != Role::None || !is_command) return whole;
  if (element.has({"abs", "absolute"})) return Role::Target;
  return names_gripper(element) && !is_named_as_gripper(feature.name) ? Role::Action : whole;
}

/// For names such as `sparse_subtask_start_frames`.
Role mark_role(const NameWords& name) {
  if (!name.has({"start", "end"}) || !name.has({"subtask", "subtasks", "stage", "skill", "segment", "phase"})) {
    return Role::None;
  }
  const bool is_end = name.has({"end"});
  if (name.has({"time", "times", "timestamp", "timestamps", "seconds"}))
    return is_end ? Role::EndTime : Role::StartTime;
  if (!name.has({"frame", "frames", "step", "steps"})) return Role::None;
  // SARM counts the end frame as part of its subtask.
  return is_end ? Role::LastStep : Role::StartStep;
}

Role step_role(const NameWords& name) {
  if (name.has({"reward", "rewards"})) {
    // Running totals and a model's estimates are not paid at each step.
    const bool is_level =
        name.has({"cumulative", "total", "episode", "go", "sum", "progress", "model", "scale", "weight"});
    return is_level ? Role::None : Role::Reward;
  }
  if (name.ends({"discount", "discounts"})) return Role::Discount;
  if (name.ends({"terminal", "terminals", "terminated", "termination", "terminations", "truncated", "truncation",
                 "truncations", "timeout", "timeouts", "done", "dones", "success", "successes", "succeeded",
                 "successful", "failure", "fail", "failed"})) {
    return Role::Outcome;
  }
  if (name.ends({"event", "events"}) || (name.has({"skill"}) && name.ends({"completion"}))) return Role::Event;
  if (name.starts({"next"})) return name.has({"observation", "obs", "state"}) ? Role::NextState : Role::None;
  if (names_observation(name)) return observation_role(name);
  if (name.has({"pad", "mask", "index", "id"})) return Role::None;
  if (name.has({"action", "actions", "cmd", "command"})) return action_role(name);
  const Role role = observation_role(name);
  return role == Role::Sensor ? Role::None : role;
}

Role episode_role(const Feature& feature, const NameWords& name) {
  if (name.ends({"success", "succeeded", "successful"})) return Role::Outcome;
  const bool counts_steps =
      feature.name == "num_samples" || (name.has({"num", "n"}) && name.ends({"steps", "frames"})) ||
      (name.ends({"length", "len"}) && (name.size() == 1 || name.has({"episode", "traj", "trajectory"})));
  return counts_steps && !name.has({"max", "min"}) ? Role::StepCount : Role::None;
}

}  // namespace

std::vector<RoleRun> customary_roles(const Feature& feature) {
  if (const Role role = bookkeeping_role(feature.name); role != Role::None) {
    return {{role == Role::EpisodeNumber && feature.is_scalar_text() ? Role::EpisodeName : role}};
  }
  if (feature.name == "language_persistent") return {{.role = Role::Timeline, .field = "timestamp"}};
  if (feature.name == "sub_tasks" || feature.name == "subtasks") {
    return {{.role = Role::StartStep, .field = "start"}, {.role = Role::EndStep, .field = "end"}};
  }
  if (feature.name == "other_tasks") return {{Role::FromTask}};
  const NameWords name(feature.name);
  if (name.has({"embedding", "embeddings", "embed", "emb", "tokens"}) &&
      name.has({"language", "lang", "instruction", "task", "text", "prompt"})) {
    return {{Role::FromTask}};
  }
  if (const Role role = mark_role(name); role != Role::None) return {{role}};
  const Role role = feature.scope == Scope::Step ? step_role(name) : episode_role(feature, name);
  if (role == Role::Action && feature.dtype == DType::Bool) return {{Role::Target}};
  std::vector<RoleRun> runs = {{role}};
  const bool is_change = role == Role::Delta || role == Role::Velocity;
  if (role != Role::Action && role != Role::State && !is_change) return runs;

  // LeKiwi's action, for one, has "shoulder_pan.pos" beside "x.vel".
  const std::vector<std::string> elements = element_names_of(feature);
  const NameWords all(fmt::format("{}", fmt::join(elements, " ")));
  // In lerobot's poses, "wx", "wy" and "wz" follow "x", "y" and "z", and are a rotation vector.
  const bool w_is_speed = all.has({"vx", "vy", "vz"}) || !all.has({"wx"});
  int64_t element = 0;
  for (const std::string& text : elements) {
    const NameWords words(text);
    const Role own = is_change                                     ? role_within_change(words, role, feature)
                     : w_is_speed && words.has({"wx", "wy", "wz"}) ? Role::Velocity
                     : role == Role::Action                        ? action_role(words)
                                                                   : change_role(words);
    if (own != role && own != Role::None) runs.push_back({own, element, element + 1});
    ++element;
  }
  return runs;
}

std::string_view label_list_of(std::string_view name) {
  constexpr std::string_view kStem = "subtask_";
  const size_t found = name.rfind(kStem);
  return found == std::string_view::npos ? "" : name.substr(0, found + kStem.size());
}

bool is_named_as_observation(std::string_view name) {
  const NameWords words(name);
  return names_observation(words) || !words.has({"action", "actions", "cmd", "command"});
}

bool is_named_as_gripper(std::string_view name) { return names_gripper(NameWords(name)); }

bool is_named_as_label_picture(std::string_view name) {
  return NameWords(name).has({"segmentation", "segmentations", "seg", "segm", "segmap", "semantic", "instance", "mask",
                              "masks", "label", "labels"});
}

CameraMount camera_mount_named(std::string_view name) {
  const NameWords words(name);
  if (words.has({"wrist", "hand", "gripper", "arm", "eef", "ee", "tool"})) return CameraMount::Wrist;
  return words.has({"head", "ego", "egoview", "egocentric", "eye", "chest"}) ? CameraMount::Head : CameraMount::Unknown;
}

bool is_named_as_next(std::string_view name) {
  const NameWords words = NameWords(name).after({"observation", "observations", "obs", "images"});
  // A camera may stand next to something.
  return (words.starts({"next"}) && !words.after({"next"}).starts({"to"})) || words.ends({"next"});
}

RobotPart robot_part_named(std::string_view element) {
  const NameWords words(element);
  const auto part = [&] {
    if (names_gripper(words)) return "gripper";
    if (words.has({"hand", "thumb"})) return "hand";
    if (words.has({"head", "neck"})) return "head";
    // An arm's first joint may be called its base, and others are called after their axis, as in "wrist_roll".
    if (words.has({"joint", "shoulder", "elbow", "forearm", "wrist", "waist", "hip", "knee", "ankle"})) return "";
    const bool drives = words.has({"base", "x", "y", "theta"}) && words.ends({"vel"});
    if (drives || words.has({"wheel"}) || (words.has({"base"}) && words.has({"x", "y", "theta", "yaw"}))) return "base";
    if (words.has({"roll", "pitch", "yaw",      "droll",  "dpitch", "dyaw",       "rx",          "ry",
                   "rz",   "rw",    "wx",       "wy",     "wz",     "qx",         "qy",          "qz",
                   "qw",   "rot",   "rotation", "rotvec", "quat",   "quaternion", "orientation", "euler"}) ||
        (words.has({"axis"}) && words.has({"angle"}))) {
      return "eef_rotation";
    }
    return words.has({"x", "y", "z", "dx", "dy", "dz", "vx", "vy", "vz"}) ? "eef_position" : "";
  };
  return {words.has({"left"}) ? "left_" : words.has({"right"}) ? "right_" : "", part()};
}

std::vector<RobotPart> robot_parts_named(const std::vector<std::string>& elements) {
  std::vector<RobotPart> parts;
  for (size_t i = 0; i < elements.size(); ++i) {
    parts.push_back(robot_part_named(elements[i]));
    if (i >= 2 && NameWords(elements[i - 2]).ends({"r"}) && NameWords(elements[i - 1]).ends({"p"}) &&
        NameWords(elements[i]).ends({"y", "yaw"})) {
      parts[i - 2].name = parts[i - 1].name = parts[i].name = "eef_rotation";
    }
  }
  return parts;
}

}  // namespace robospool
