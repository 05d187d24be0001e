#include "jobs/sample/presets.h"

#include "base/error.h"
#include "model/published_name.h"

namespace robospool::sample {
namespace {

using Signal = double (*)(const StepContext&, int64_t);
using enum DType;

constexpr double kDroidRate = 15;
constexpr double kTactileRate = 10;

double pose(const StepContext& context, int64_t i) { return context.now.pose[i]; }
double joints(const StepContext& context, int64_t i) { return context.now.joints[i]; }
double grip(const StepContext& context, int64_t /*element*/) { return context.now.grip; }
double next_pose(const StepContext& context, int64_t i) { return i < 6 ? context.next.pose[i] : context.next.grip; }
double next_joints(const StepContext& context, int64_t i) { return context.next.joints[i]; }
double next_grip(const StepContext& context, int64_t /*element*/) { return context.next.grip; }
double pose_change(const StepContext& context, int64_t i) { return context.next.pose[i] - context.now.pose[i]; }
double is_first(const StepContext& context, int64_t /*element*/) { return context.step == 0; }
double is_last(const StepContext& context, int64_t /*element*/) {
  return context.step == context.demonstration.length() - 1;
}
double reward(const StepContext& context, int64_t i) {
  return context.demonstration.succeeds() ? is_last(context, i) : 0;
}
double step_number(const StepContext& context, int64_t /*element*/) { return context.step; }

/// A reading that rises with the grip, by an amount and with a noise of its own.
double pressure(const StepContext& context, int64_t i) {
  return context.now.grip * uniform_random(7, i) +
         0.02 * uniform_random(context.demonstration.seed() + context.step, i);
}

std::string instruction(const StepContext& context) { return context.demonstration.instruction(); }

std::string recording_folder(const StepContext& context) {
  return fmt::format("sample/{}/take-{:05}", context.demonstration.succeeds() ? "success" : "failure", context.episode);
}

/// Collects fields under the names by which one format stores them.
class Builder {
 public:
  Builder(const std::string& format, std::string name, std::optional<double> fps, int64_t typical_steps)
      : preset_{.info = {.format = format, .target = format, .name = std::move(name), .fps = fps},
                .typical_steps = typical_steps} {}

  Preset& preset() { return preset_; }

  Feature& numbers(std::string_view key, DType dtype, Shape shape, Signal signal) {
    return add(key, {.feature = {.dtype = dtype, .shape = std::move(shape)}, .number = signal});
  }

  void text(std::string_view key, std::string (*text)(const StepContext&), Scope scope = Scope::Step) {
    add(key, {.feature = {.scope = scope, .dtype = String}, .text = text});
  }

  void camera(std::string_view key, int height, int width, Coding coding, Viewpoint viewpoint) {
    // Being edited, it is never copied but always coded as declared.
    const Camera made_up = {.coding = Coding::Raw, .is_edited = true};
    Feature& feature =
        add(key, {.feature = {.dtype = UInt8, .shape = {height, width, 3}, .camera = made_up}, .viewpoint = viewpoint});
    feature.name = camera_name(key);
    feature.declarations[preset_.info.format].coding = coding;
  }

  /// What every RLDS dataset has: a name of its own, and the three flags.
  void rlds_basics() {
    preset_.info.declarations[preset_.info.format][kPublishedNameKey] = preset_.info.name;
    numbers("is_first", Bool, {}, is_first);
    numbers("is_last", Bool, {}, is_last);
    numbers("is_terminal", Bool, {}, is_last);
    numbers("reward", Float32, {}, reward);
  }

 private:
  Feature& add(std::string_view key, Field field) {
    Feature& feature = preset_.fields.emplace_back(std::move(field)).feature;
    feature.name = dotted_name(key);
    feature.declarations[preset_.info.format].name = key;
    return feature;
  }

  Preset preset_;
};

Preset droid() {
  Builder b("rlds", "droid_sample", kDroidRate, 300);
  b.rlds_basics();
  b.numbers("discount", Float32, {}, [](const StepContext&, int64_t) { return 1.0; });
  b.numbers("action", Float64, {7}, next_pose);
  b.numbers("action_dict/cartesian_position", Float64, {6}, next_pose);
  b.numbers("action_dict/cartesian_velocity", Float64, {6},
            [](const StepContext& context, int64_t i) { return pose_change(context, i) * kDroidRate; });
  b.numbers("action_dict/gripper_position", Float64, {1}, next_grip);
  b.numbers("action_dict/gripper_velocity", Float64, {1},
            [](const StepContext& context, int64_t) { return (context.next.grip - context.now.grip) * kDroidRate; });
  b.numbers("action_dict/joint_position", Float64, {7}, next_joints);
  b.numbers("action_dict/joint_velocity", Float64, {7}, [](const StepContext& context, int64_t i) {
    return (context.next.joints[i] - context.now.joints[i]) * kDroidRate;
  });
  b.numbers("observation/cartesian_position", Float64, {6}, pose);
  b.numbers("observation/gripper_position", Float64, {1}, grip);
  b.numbers("observation/joint_position", Float64, {7}, joints);
  b.camera("observation/exterior_image_1_left", 180, 320, Coding::Jpeg, Viewpoint::Left);
  b.camera("observation/exterior_image_2_left", 180, 320, Coding::Jpeg, Viewpoint::Right);
  b.camera("observation/wrist_image_left", 180, 320, Coding::Jpeg, Viewpoint::Wrist);
  b.text("language_instruction", instruction);
  b.text("language_instruction_2",
         [](const StepContext& context) { return context.episode % 2 ? "" : "please " + instruction(context); });
  b.text("language_instruction_3",
         [](const StepContext& context) { return context.episode % 3 ? "" : instruction(context) + " gently"; });
  b.text(
      "episode_metadata/file_path",
      [](const StepContext& context) { return recording_folder(context) + "/trajectory.h5"; }, Scope::Episode);
  b.text("episode_metadata/recording_folderpath", recording_folder, Scope::Episode);
  return b.preset();
}

Preset toto() {
  Builder b("rlds", "toto_sample", 30, 325);
  b.preset().has_test_split = true;
  b.rlds_basics();
  b.numbers("action/world_vector", Float32, {3}, pose_change);
  b.numbers("action/rotation_delta", Float32, {3},
            [](const StepContext& context, int64_t i) { return pose_change(context, i + 3); });
  b.numbers("action/open_gripper", Bool, {},
            [](const StepContext& context, int64_t) { return context.next.grip < 0.5 ? 1.0 : 0.0; });
  b.numbers("action/terminate_episode", Float32, {}, is_last);
  b.numbers("observation/state", Float32, {7}, joints);
  b.numbers("observation/natural_language_embedding", Float32, {512}, [](const StepContext& context, int64_t i) {
    return 0.15 * (uniform_random(context.demonstration.task_number(), i) - 0.5);
  });
  b.text("observation/natural_language_instruction", instruction);
  b.camera("observation/image", 256, 256, Coding::Jpeg, Viewpoint::Front);
  return b.preset();
}

Preset ur5e() {
  Builder b("lerobot", "ur5e_sample", 20, 120);
  b.preset().info.robot_type = "ur5e";
  const Json motors = {"motor_0", "motor_1", "motor_2", "motor_3", "motor_4", "motor_5", "gripper"};
  const Signal target = [](const StepContext& context, int64_t i) {
    return i < 6 ? context.next.joints[i] : context.next.grip;
  };
  const Signal state = [](const StepContext& context, int64_t i) {
    return i < 6 ? context.now.joints[i] : context.now.grip;
  };
  b.numbers("action", Float32, {7}, target).element_names = motors;
  b.numbers("observation.state", Float32, {7}, state).element_names = motors;
  b.camera("observation.images.main", 480, 640, Coding::H264, Viewpoint::Front);
  b.camera("observation.images.secondary_0", 480, 640, Coding::H264, Viewpoint::Left);
  b.camera("observation.images.secondary_1", 480, 640, Coding::H264, Viewpoint::Right);
  b.camera("observation.images.secondary_2", 480, 640, Coding::H264, Viewpoint::Wrist);
  b.text("task", instruction);
  return b.preset();
}

Preset frames() {
  Builder b("hf", "frames_sample", std::nullopt, 200);
  b.numbers("action", Float32, {6}, pose_change);
  b.text("episode_id", [](const StepContext& context) { return fmt::format("take-{:05}", context.episode); });
  b.camera("frame", 120, 160, Coding::Raw, Viewpoint::Front);
  b.numbers("frame_idx", Int32, {}, step_number);
  return b.preset();
}

Preset tactile() {
  Builder b("hf", "tactile_sample", kTactileRate, 200);
  b.numbers("observation/tactile", Float32, {10, 30, 3}, [](const StepContext& context, int64_t i) {
    const int64_t cell = i / 3;
    const int64_t row = cell / 30;
    const double distance = std::hypot(row - 4.5, cell % 30 - 14.5 - 40 * context.now.pose[3]);
    return context.now.grip * std::exp(-distance * distance / 18) / (3 - i % 3) + 0.1 * pressure(context, i);
  });
  b.numbers("allegro_joint_position", Float32, {16},
            [](const StepContext& context, int64_t i) { return context.now.grip * (0.4 + uniform_random(8, i)); });
  b.numbers("allegro_joint_effort", Float32, {16}, pressure);
  b.numbers("action", Float32, {6}, next_pose);
  b.numbers("delta_action", Float32, {6}, pose_change);
  b.numbers("relative_action", Float32, {32, 6}, [](const StepContext& context, int64_t i) {
    const int64_t steps_ahead = i / 6 + 1;
    return pose_change(context, i % 6) * steps_ahead;
  });
  b.numbers("franka_joint_position", Float32, {7}, joints);
  b.numbers("observation/state", Float32, {6}, pose);
  b.numbers("observation/orn", Float32, {3},
            [](const StepContext& context, int64_t i) { return context.now.pose[i + 3]; });
  b.numbers("franka_joint_effort", Float32, {7},
            [](const StepContext& context, int64_t i) { return 9 * std::cos(joints(context, i)); });
  b.numbers("frame_index", Int64, {}, step_number);
  b.numbers("timestamp", Float32, {}, [](const StepContext& context, int64_t) { return context.step / kTactileRate; });
  b.numbers("episode_index", Int64, {}, [](const StepContext& context, int64_t) -> double { return context.episode; });
  b.numbers("task_idx", Int64, {},
            [](const StepContext& context, int64_t) -> double { return context.demonstration.task_number(); });
  b.numbers("observation/object_pose", Float32, {6}, [](const StepContext& context, int64_t i) {
    const Point& ball = context.now.balls[context.now.chosen];
    return i < 3 ? std::array{ball.x, ball.y, ball.z}[i] : context.now.grip * context.now.pose[i];
  });
  b.numbers("index", Int64, {}, [](const StepContext& context, int64_t) -> double { return context.index; });
  return b.preset();
}

}  // namespace

Preset preset_named(std::string_view name) {
  if (name == "droid") return droid();
  if (name == "toto") return toto();
  if (name == "ur5e") return ur5e();
  if (name == "frames") return frames();
  if (name == "tactile") return tactile();
  throw Error(ErrorKind::Usage, "--like does not know '{}'", name)
      .advise("Choose droid, toto, ur5e, frames or tactile.");
}

}  // namespace robospool::sample
