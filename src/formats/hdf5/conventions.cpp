#include "formats/hdf5/conventions.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"

namespace robospool::hdf5 {
namespace {

using arrays::Convention;
using arrays::Tree;

bool has(const Tree& tree, const std::string& group, std::string_view name) {
  return std::ranges::count(tree.members(group), name) > 0;
}

/// Null unless the attribute holds JSON. It is kept as text either way.
Json json_attribute(const Tree& tree, const std::string& group, const std::string& name) {
  const arrays::ArrayHandle text = tree.open({group, name});
  if (!text || text->dtype != DType::String || !text->shape.empty()) return {};
  const auto texts = text->read_texts(0, 1);
  try {
    return parse_json(texts.front());
  } catch (const Error&) {
    return {};
  }
}

/// robosuite's OSC_POSE controller takes six values for the pose, then one that opens or closes the gripper. Copies of
/// robomimic with absolute actions still say `control_delta`, so that setting is only believed of LIBERO.
std::vector<RoleRun> action_roles_of(const Json& environment, bool is_libero) {
  const Json& controller = member(member(environment, "env_kwargs"), "controller_configs");
  if (member(controller, "type") != "OSC_POSE") return {};
  const Json& takes_deltas = member(controller, "control_delta");
  if (takes_deltas == false) return {{Role::Target, 0, 7}};
  if (takes_deltas == true && is_libero) return {{Role::Delta, 0, 6}, {Role::Target, 6, 7}};
  return {{Role::Target, 6, 7}};
}

/// robomimic's `control_freq`, robosuite's own, or Isaac Lab's, whose controller acts on every so many steps of
/// physics.
Json rate_of(const Json& environment, const Json& robosuite) {
  for (const Json* settings : {&member(environment, "env_kwargs"), &robosuite}) {
    if (const Json& rate = member(*settings, "control_freq"); rate.is_number()) return rate;
  }
  const Json& seconds = member(member(environment, "sim_args"), "dt");
  const Json& decimation = member(member(environment, "sim_args"), "decimation");
  if (!seconds.is_number() || !decimation.is_number()) return {};
  return std::round(1e6 / (seconds.get<double>() * decimation.get<double>())) / 1e6;
}

/// The files that OpenVLA regenerates from LIBERO's have no attributes. LIBERO's evaluation makes its instructions of
/// the same names, as "open the drawer" of KITCHEN_SCENE1_open_the_drawer_demo.hdf5. Null for any other file.
Json libero_task_in_name(const Tree& tree, const Path& file, const std::string& group) {
  constexpr std::string_view kEnding = "_demo.hdf5";
  std::string name = file.name();
  const std::string observations = group + "/obs";
  if (!name.ends_with(kEnding) || !has(tree, observations, "ee_states") || !has(tree, observations, "agentview_rgb")) {
    return {};
  }
  if (const size_t scene = name.find("SCENE"); scene != name.npos) name.erase(0, name.find('_', scene) + 1);
  return name.size() > kEnding.size() ? Json(replaced(name.substr(0, name.size() - kEnding.size()), "_", " ")) : Json();
}

/// LIBERO's recorder may keep the quotes of the task's definition, which its evaluation does not give to a policy.
Json without_quotes(const Json& task) {
  if (!task.is_string()) return task;
  const std::string text = task.get<std::string>();
  const bool is_quoted = text.starts_with('"') && text.find('"', 1) == text.size() - 1;
  return is_quoted ? Json(text.substr(1, text.size() - 2)) : task;
}

arrays::FileMetadata read_robomimic_metadata(const Tree& tree, const Path& file,
                                             const std::vector<std::string>& groups) {
  arrays::FileMetadata metadata;
  const Json environment = json_attribute(tree, "data", "env_args");
  const Json rate = rate_of(environment, json_attribute(tree, "data", "env_info"));
  if (rate.is_number() && rate > 0 && rate <= limits::kFps) metadata.fps = rate.get<double>();

  // LIBERO has one instruction for a file, and RoboCasa one for each episode.
  const Json problem = json_attribute(tree, "data", "problem_info");
  metadata.action_roles = action_roles_of(environment, /*is_libero=*/!problem.is_null());
  Json task_of_file = without_quotes(member(problem, "language_instruction"));
  if (!task_of_file.is_string()) task_of_file = libero_task_in_name(tree, file, groups.front());
  for (const std::string& group : groups) {
    Json task = member(json_attribute(tree, group, "ep_meta"), "lang");
    if (!task.is_string()) task = task_of_file;
    if (task.is_string()) metadata.tasks[group] = task.get<std::string>();
  }

  for (const std::string& mask : tree.members("mask")) {
    const arrays::ArrayHandle names = tree.open({"mask/" + mask});
    if (!names || names->dtype != DType::String) continue;
    for (const std::string& name : names->read_texts(0, names->rows())) metadata.masks[mask].push_back("data/" + name);
  }
  return metadata;
}

/// Mobile ALOHA's recorder, which alone writes compress_len, gives RGB arrays to OpenCV's encoder.
arrays::FileMetadata read_aloha_metadata(const Tree& tree, const Path& /*file*/,
                                         const std::vector<std::string>& /*groups*/) {
  return {.has_bgr_stills = has(tree, "", "compress_len")};
}

/// So does RoboTwin's, unless a comment at the start of its JPEG files says otherwise.
arrays::FileMetadata read_robotwin_metadata(const Tree& tree, const Path& /*file*/,
                                            const std::vector<std::string>& /*groups*/) {
  constexpr std::string_view kTrueColours(
      "\xFF\xFE\x00\x0A"
      "XPL-RGB1",
      12);
  for (const std::string& camera : tree.members("observation")) {
    const arrays::ArrayHandle stills = tree.open({"observation/" + camera + "/rgb"});
    if (!stills || stills->rows() == 0) continue;
    const std::string first =
        is_number(stills->dtype) ? stills->read(0, 1)->ToString() : stills->read_texts(0, 1).at(0);
    return {.has_bgr_stills = first.find(kTrueColours) == std::string::npos};
  }
  return {};
}

/// Whether a group at the top whose name starts so has all these members.
bool has_episode(const Tree& tree, std::string_view stem, std::initializer_list<std::string_view> members) {
  return std::ranges::any_of(tree.members(""), [&](const std::string& name) {
    return name.starts_with(stem) &&
           std::ranges::all_of(members, [&](std::string_view one) { return has(tree, name, one); });
  });
}

}  // namespace

std::optional<Convention> find_convention(const Tree& tree) {
  if (std::ranges::any_of(tree.members("data"), [](const std::string& name) { return name.starts_with("demo_"); })) {
    // MimicGen notes a source demo for each subtask, and Isaac Lab the scene before the first step.
    return Convention{"robomimic",
                      {.episodes = "data/demo_*", .fields = {"src_demo_inds"}},
                      read_robomimic_metadata,
                      {"initial_state/*"}};
  }
  if (has_episode(tree, "traj_", {"actions"})) {
    return Convention{"maniskill", {.episodes = "traj_*", .fields = {"env_init_state"}}};
  }
  if (has_episode(tree, "episode_", {"actions", "observations", "terminations"})) {
    return Convention{"minari", {.episodes = "episode_*"}};
  }
  if (has(tree, "joint_action", "left_arm") && has(tree, "", "observation")) {
    return Convention{"robotwin", {}, read_robotwin_metadata};
  }
  if (has(tree, "", "action") && has(tree, "observations", "qpos")) {
    // compress_len has the sizes of the pictures without their padding, which they tell themselves.
    return Convention{"aloha", {.skip = {"compress_len"}}, read_aloha_metadata};
  }
  if (has(tree, "", "actions") && has(tree, "", "observations") && has(tree, "", "terminals")) {
    // The weights of the policy that made the data are no part of an episode.
    Convention d4rl{"d4rl", {.end_flags = {"terminals"}, .fields = {"metadata/*"}, .skip = {"metadata/policy"}}};
    if (has(tree, "", "timeouts")) d4rl.layout.end_flags.emplace_back("timeouts");
    return d4rl;
  }
  return std::nullopt;
}

}  // namespace robospool::hdf5
