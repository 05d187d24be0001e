#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "model/schema.h"

/// The one place that knows what datasets customarily call things.
namespace robospool {

/// What flat tables call their bookkeeping columns, the likeliest first.
inline constexpr std::array kEpisodeNames = {
    "episode_index", "episode_id",       "episode_idx",    "episode", "traj_id", "traj_index", "traj_idx",
    "trajectory_id", "trajectory_index", "trajectory_idx", "demo_id", "ep_id",   "ep_idx"};
inline constexpr std::array kCounterNames = {"frame_index", "frame_idx", "frame_id", "step_index", "step_idx",
                                             "step_id",     "step",      "timestep", "frame"};

/// The action and the state that trainers take unless they are told otherwise.
inline constexpr std::string_view kMainAction = "action";
inline constexpr std::string_view kMainState = "observation.state";

/// What the names of a feature and of its elements suggest. Later runs overrule earlier ones, and any may be unfit for
/// the feature's type. Ask roles_of() instead.
std::vector<RoleRun> customary_roles(const Feature& feature);

/// What the names of parallel lists have in common, whose entries describe one label each: "sparse_subtask_" for
/// SARM's `sparse_subtask_names` and `sparse_subtask_end_frames`. Empty for any other name.
std::string_view label_list_of(std::string_view name);

/// Tells a measured velocity or change from a commanded one.
bool is_named_as_observation(std::string_view name);
/// Whether a feature or an element of this name belongs to a gripper.
bool is_named_as_gripper(std::string_view name);
/// Whether pictures of this name hold labels, as a segmentation does. Readers set Camera::is_exact by it.
bool is_named_as_label_picture(std::string_view name);

enum class CameraMount { Unknown, Wrist, Head };

CameraMount camera_mount_named(std::string_view name);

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
