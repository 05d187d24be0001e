#pragma once

#include <cstdint>
#include <string>
#include <string_view>

/// What a feature's values mean, which decides what an edit does to them. docs/roles.md has the table, and
/// model/feature_roles.h finds the roles of a feature.
namespace robospool {

enum class Role {
  /// Nothing is known. An edit keeps the value of each step that it keeps.
  None,

  /// Where the robot is: joints, a pose, a gripper's width.
  State,
  /// Any other observation, such as a force. It is no sign of motion.
  Sensor,
  /// What is observed after the step's action.
  NextState,
  /// A command that has not been found to be a Target, a Delta or a Velocity.
  Action,
  /// An absolute command.
  Target,
  /// A change over one step.
  Delta,
  /// A change per second, measured or commanded.
  Velocity,

  Reward,
  Discount,
  /// Whether the episode has ended or succeeded by this step: `is_terminal`, `next.success`.
  Outcome,
  /// What happens at one step: a flag, a text or a list, which is false or empty at the others.
  Event,

  // Bookkeeping, which says where a step is rather than what happened in it.
  EpisodeName,    // episode_id
  EpisodeNumber,  // episode_index
  RowNumber,      // index
  TaskNumber,     // task_index
  StepNumber,     // frame_index
  Time,           // timestamp
  FirstFlag,      // is_first
  LastFlag,       // is_last

  // Labels that point into their episode. They may belong to steps or to the episode, and have any shape.
  /// Seconds at which something starts or happens.
  StartTime,
  /// Seconds before which it ends.
  EndTime,
  StartStep,
  /// The step before which it ends.
  EndStep,
  /// The step with which it ends.
  LastStep,
  /// A list of entries, each in force from the seconds in RoleRun::field until the next entry of its kind. Entries are
  /// of one kind if their `style`, `role` and `camera` agree. LeRobot's `language_persistent` is one.
  Timeline,
  /// An episode field that holds the number of its steps.
  StepCount,

  /// Numbers that stand for entries of a table. It follows from Feature::refers_to_tasks and Feature::label_table.
  LabelNumber,
  /// Made from the instruction, as an embedding or a paraphrase is, and wrong for any other.
  FromTask,

  // These follow from Feature::camera.
  Picture,
  LabelPicture,
  Depth,
};

/// How a run of elements holds one rotation, in radians. As a Delta it turns about the fixed axes.
enum class Rotation {
  None,
  /// The axis, with the angle as its length.
  AxisAngle,
  /// Roll, pitch and yaw, for Rz(yaw) Ry(pitch) Rx(roll).
  Rpy,
  /// The same angles in the opposite order.
  Ypr,
  QuaternionXyzw,
  QuaternionWxyz,
  /// The first two rows of the matrix.
  SixD,
  /// Row by row.
  Matrix,
};

/// The role of a feature, of some of its elements, or of one field of its structs.
struct RoleRun {
  Role role = Role::None;
  /// Elements `first` to before `end` of a fixed shape, in row-major order. With `end` 0, the whole feature.
  int64_t first = 0;
  int64_t end = 0;
  Rotation rotation = Rotation::None;
  /// In a feature of structs or lists of structs, the field that has the role.
  std::string field;

  bool operator==(const RoleRun&) const = default;
};

inline bool is_bookkeeping(Role role) { return role >= Role::EpisodeName && role <= Role::LastFlag; }
inline bool points_into_episode(Role role) { return role >= Role::StartTime && role <= Role::Timeline; }

/// "delta"
std::string_view to_string(Role role);
/// As users spell it, without its elements: "delta", "delta:axis-angle" or "start-step:start".
std::string to_string(const RoleRun& run);
/// The reverse. Throws Usage.
RoleRun parse_role(std::string_view text);

/// The number of elements that it takes.
int64_t width_of(Rotation rotation);

}  // namespace robospool
