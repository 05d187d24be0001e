#include "formats/log/meaning.h"

#include <algorithm>
#include <cctype>

#include "model/customary_names.h"
#include "model/feature_roles.h"

namespace robospool::logs {
namespace {

/// The role of one number, from its type and its path in the message.
Role role_of_number(const std::string& type, const std::string& path, bool is_commanded) {
  const std::string all = type + " " + path;
  if (has_word(path, {"velocity", "velocities"}) || has_word(all, {"twist", "twiststamped"})) return Role::Velocity;
  if (has_word(path, {"effort", "force", "torque", "acceleration", "accelerations", "error"})) {
    return is_commanded ? Role::Target : Role::Sensor;
  }
  if (has_word(path, {"position", "positions", "pose", "orientation", "translation", "rotation"})) {
    return is_commanded ? Role::Target : Role::State;
  }
  if (!is_commanded) return Role::None;
  return has_word(path, {"displacements"}) ? Role::Delta : Role::Action;
}

}  // namespace

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  bool is_in_word = false;
  for (const unsigned char c : name) {
    const bool is_letter = std::isalpha(c) != 0;
    if (is_letter && !is_in_word) words.emplace_back();
    if (is_letter) words.back() += static_cast<char>(std::tolower(c));
    is_in_word = is_letter;
  }
  return words;
}

bool has_word(std::string_view name, WordList words) {
  const std::vector<std::string> own = words_of(name);
  return std::ranges::find_first_of(own, words) != own.end();
}

void declare_roles(ChosenStream& stream, const std::string& type) {
  const std::vector<std::string>& names = stream.request.elements;
  const bool is_commanded = stream.request.kind == streams::Kind::Command || stream.feature.name == kMainAction;
  const bool is_pose = stream.content == Series::Content::Pose;
  // A servo's command often has the type of a pose or a position, and only its topic says that it is a change.
  if (has_word(stream.request.topic, {"delta", "relative"}) && !has_word(type, {"twist", "twiststamped"})) return;
  const auto path_of = [&](int64_t i) {
    return stream.content == Series::Content::Joints ? stream.request.field
           : is_pose                                 ? "pose"
           : stream.request.field.empty()            ? names[i]
                                                     : stream.request.field + "." + names[i];
  };
  std::vector<RoleRun> runs;
  for (int64_t i = 0; i < std::ssize(names); ++i) {
    const Role role = role_of_number(type, path_of(i), is_commanded);
    const auto ends_in = [&](int64_t place, char axis) {
      return place < std::ssize(names) && path_of(place) == path_of(i).substr(0, path_of(i).size() - 1) + axis;
    };
    if (is_pose ? i == 3 : ends_in(i, 'x') && ends_in(i + 1, 'y') && ends_in(i + 2, 'z') && ends_in(i + 3, 'w')) {
      const Role own = is_commanded ? Role::Target : Role::State;
      runs.push_back({own, i, i + 4, Rotation::QuaternionXyzw});
      i += 3;
    } else if (!runs.empty() && runs.back().role == role && runs.back().rotation == Rotation::None) {
      ++runs.back().end;
    } else {
      runs.push_back({role, i, i + 1});
    }
  }
  // The name may tell more of a command than its type, as "/velocity_controller/commands" does.
  const bool is_named_as_change = has_word(stream.request.topic, {"vel", "velocity"});
  for (RoleRun& run : runs) {
    if (run.role == Role::Action && is_named_as_change) run.role = Role::Velocity;
    if (run.role != Role::None) try_declare_role(stream.feature, run);
  }
}

}  // namespace robospool::logs
