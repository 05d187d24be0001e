#pragma once

#include <string>
#include <string_view>
#include <vector>

/// What customary names tell a trainer. It is part of customary_names.cpp.
namespace robospool {

/// Whether a feature of this name shows what follows the step's action, which a policy must never be given.
bool is_named_as_next(std::string_view name);

/// The part of the robot that an element of this name belongs to.
struct RobotPart {
  /// "left_", "right_" or empty.
  std::string side;
  /// "gripper", "hand", "head", "base", "eef_position" or "eef_rotation". Empty for a joint of an arm, or anything
  /// else.
  std::string name;
};

RobotPart robot_part_named(std::string_view element);
/// Of a whole vector, in which "y" may be the yaw after "r" and "p".
std::vector<RobotPart> robot_parts_named(const std::vector<std::string>& elements);

}  // namespace robospool
