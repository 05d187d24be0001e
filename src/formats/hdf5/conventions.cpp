#include "formats/hdf5/conventions.h"

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "base/limits.h"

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

arrays::FileMetadata read_robomimic_metadata(const Tree& tree, const std::vector<std::string>& groups) {
  arrays::FileMetadata metadata;
  const Json environment = json_attribute(tree, "data", "env_args");
  const Json& rate = member(member(environment, "env_kwargs"), "control_freq");
  if (rate.is_number() && rate > 0 && rate <= limits::kFps) metadata.fps = rate.get<double>();

  // LIBERO has one instruction for a file, and RoboCasa one for each episode.
  const Json problem = json_attribute(tree, "data", "problem_info");
  metadata.action_roles = action_roles_of(environment, /*is_libero=*/!problem.is_null());
  for (const std::string& group : groups) {
    Json task = member(json_attribute(tree, group, "ep_meta"), "lang");
    if (!task.is_string()) task = member(problem, "language_instruction");
    if (task.is_string()) metadata.tasks[group] = task.get<std::string>();
  }

  for (const std::string& mask : tree.members("mask")) {
    const arrays::ArrayHandle names = tree.open({"mask/" + mask});
    if (!names || names->dtype != DType::String) continue;
    for (const std::string& name : names->read_texts(0, names->rows())) metadata.masks[mask].push_back("data/" + name);
  }
  return metadata;
}

}  // namespace

std::optional<Convention> find_convention(const Tree& tree) {
  if (std::ranges::any_of(tree.members("data"), [](const std::string& name) { return name.starts_with("demo_"); })) {
    return Convention{"robomimic", {.episodes = "data/demo_*"}, read_robomimic_metadata};
  }
  if (has(tree, "", "action") && has(tree, "observations", "qpos")) {
    // compress_len has the sizes of the pictures without their padding, which they tell themselves.
    return Convention{"aloha", {.skip = {"compress_len"}}};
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
