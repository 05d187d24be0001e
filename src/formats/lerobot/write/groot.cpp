#include "formats/lerobot/write/groot.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/lerobot/companions/modality.h"
#include "model/customary_names.h"
#include "model/feature_roles.h"
#include "model/writer.h"

namespace robospool::lerobot::write {
namespace {

/// Adds entries to one list of modality.json, each under a name of its own.
class ModalityList {
 public:
  explicit ModalityList(std::string group) : group_(std::move(group)) {}

  const std::string& group() const { return group_; }

  /// GR00T takes what precedes a dot for the name of a list. Returns whether the name was free, and so needed no
  /// number.
  bool add(Feature& feature, const std::string& wanted, int64_t first, int64_t end, Json detail) {
    const std::string stem = replaced(wanted, ".", "_");
    std::string name = stem;
    for (int n = 2; !names_.insert(name).second; ++n) name = fmt::format("{}_{}", stem, n);
    feature.ranges.push_back({group_, name, first, end, std::move(detail)});
    return name == stem;
  }

 private:
  const std::string group_;
  std::set<std::string> names_;
};

bool has_entries(const Schema& schema, const ModalityList& list) {
  return std::ranges::any_of(schema.features, [&](const Feature& feature) {
    return std::ranges::count(feature.ranges, list.group(), &NamedRange::group) > 0;
  });
}

std::string without_prefixes(std::string_view name) {
  for (const std::string_view prefix : {"observation.", "images.", "state.", "action."}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return std::string(name);
}

/// GR00T slices a column and its statistics, which v2.1 does not have under a key with "image" in it.
bool can_be_sliced(const Feature& feature) {
  return feature.scope == Scope::Step && feature.is_dense_numbers() && feature.shape.size() <= 1 &&
         value_count(feature.shape) > 0 && feature.name.find("image") == std::string::npos;
}

bool is_state_part(const Feature& feature) {
  return is_observation(feature) && has_role(feature, Role::State) && is_small_signal(feature) &&
         !is_named_as_next(feature.name);
}

/// The main feature, or where there is none, all that are parts of it.
std::vector<Feature*> features_for(Schema& schema, std::string_view main, bool (*is_part)(const Feature&)) {
  std::vector<Feature*> parts;
  for (Feature& feature : schema.features) {
    if (!can_be_sliced(feature)) continue;
    if (feature.name == main) return {&feature};
    if (is_part(feature)) parts.push_back(&feature);
  }
  return parts;
}

/// Null for a form that GR00T lacks. Its Euler angles turn about other axes than ours.
Json rotation_type_of(Rotation rotation) {
  if (rotation == Rotation::AxisAngle) return "axis_angle";
  if (rotation == Rotation::QuaternionWxyz) return "quaternion";
  return rotation == Rotation::SixD ? Json("rotation_6d") : Json();
}

/// For each element, the name of its group. Empty where its own name tells nothing.
std::vector<std::string> groups_of_elements(const Feature& feature) {
  const std::vector<RobotPart> parts = robot_parts_named(element_names_of(feature));
  const bool has_arm = std::ranges::any_of(parts, [](const RobotPart& part) { return !part.name.empty(); });
  std::vector<std::string> groups(value_count(feature.shape));
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto& [side, name] = parts[i];
    groups[i] = !name.empty() ? side + name : !side.empty() ? side + "arm" : has_arm ? "single_arm" : "";
  }
  return groups;
}

Error open_action(const Feature& feature, const RoleRun& run) {
  const bool is_whole = run.end - run.first == value_count(feature.shape);
  const std::string name = is_whole ? feature.name : fmt::format("{}[{}:{}]", feature.name, run.first, run.end);
  return Error(ErrorKind::Usage, "GR00T must be told whether {} is a target or a change, and that is not known", name)
      .classify(kOpenAction)
      .advise(fmt::format("Say which with --role {}, or with delta or velocity in place of target.",
                          shell_quoted(name + "=target")));
}

/// A group ends where the role or the part of the robot changes.
void add_groups(Feature& feature, ModalityList& list, Findings& findings) {
  const bool is_command = list.group() == "action";
  const bool is_main = feature.name == kMainAction || feature.name == kMainState;
  const std::vector<std::string> groups = groups_of_elements(feature);
  const std::vector<RoleRun> runs = roles_of(feature);
  for (const RoleRun& run : runs) {
    if (is_command && run.role == Role::Action) throw open_action(feature, run);
    // `absolute` says less than a role, and would overrule one that only a name gives.
    if (is_command) try_declare_role(feature, run);
    const bool is_rotation = run.rotation != Rotation::None;
    for (int64_t first = run.first, end = first; first < run.end; first = end) {
      while (end < run.end && (is_rotation || groups[end] == groups[first])) ++end;
      std::string name = groups[first];
      if (name.empty() && runs.size() > 1) name = is_rotation ? "rotation" : to_string(run.role);
      if (!is_main) {
        const bool is_whole = end - first == std::ssize(groups);
        name = is_whole ? without_prefixes(feature.name) : fmt::format("{}_{}", without_prefixes(feature.name), name);
      }
      Json detail = Json::object();
      if (is_command) detail["absolute"] = run.role != Role::Delta && run.role != Role::Velocity;
      if (const Json type = rotation_type_of(run.rotation); !type.is_null()) detail["rotation_type"] = type;
      if (!is_float(feature.dtype)) detail["dtype"] = to_string(feature.dtype);
      if (list.add(feature, name.empty() ? "all" : name, first, end, std::move(detail))) continue;
      findings.warn("group-divided", {.feature = feature.name},
                    "its elements {}:{} are a further group, '{}', and GR00T passes over every group that its "
                    "configuration does not list. List it there, or put the part's elements together with --recipe",
                    first, end, feature.ranges.back().name);
    }
  }
}

void add_actions(Schema& schema, Findings& findings) {
  ModalityList list("action");
  if (has_entries(schema, list)) return;
  const std::vector<Feature*> actions = features_for(schema, kMainAction, is_action);
  if (actions.empty()) {
    throw Error(ErrorKind::Usage, "GR00T needs an action that is a vector of numbers, and there is none")
        .advise("Supply one with --rename FEATURE=action, or with --recipe.");
  }
  for (Feature* feature : actions) add_groups(*feature, list, findings);
}

void add_states(Schema& schema, Findings& findings) {
  ModalityList list("state");
  if (has_entries(schema, list)) return;
  for (Feature* feature : features_for(schema, kMainState, is_state_part)) add_groups(*feature, list, findings);
}

/// Colour frames that were declared as a tensor stay exact, and so do not become video unless the user says so.
void require_video(const Schema& schema, Findings& findings) {
  const Feature* frames = nullptr;
  for (const Feature& feature : schema.features) {
    if (!feature.is_colour_camera() || is_named_as_next(feature.name)) continue;
    if (is_video(feature.camera->coding.value())) return;
    if (!is_named_as_label_picture(feature.name)) frames = &feature;
  }
  if (frames == nullptr)
    return findings.warn("camera-not-listed", {}, "there is no colour camera, which GR00T's policies need");
  throw Error(ErrorKind::Usage, "GR00T reads only video, and these pictures are kept exact, so it would have no camera")
      .at({.feature = frames->name})
      .advise(fmt::format("If they are a camera's, say so with --role {}. If not, --drop them.",
                          shell_quoted(frames->name + "=picture")));
}

void add_videos(Schema& schema, Findings& findings) {
  ModalityList list("video");
  const bool is_listed = has_entries(schema, list);
  for (Feature& feature : schema.features) {
    if (!feature.camera || feature.camera->is_depth || is_named_as_next(feature.name)) continue;
    if (is_video(feature.camera->coding.value())) {
      // N1.5 and N1.7 would look for a camera without this key under different names.
      if (!is_listed) list.add(feature, without_prefixes(feature.name), 0, 0, {{"original_key", feature.name}});
    } else if (feature.is_colour_camera() && !feature.camera->is_exact) {
      throw Error(ErrorKind::Usage, "GR00T reads only video, and these pictures cannot become video without loss")
          .at({.feature = feature.name})
          .advise("Leave out --lossless.");
    } else {
      findings.warn("camera-not-listed", {.feature = feature.name},
                    "it is not stored as video, so GR00T cannot read it and modality.json leaves it out");
    }
  }
}

/// N1.5 requires the first three lists, even if they are empty.
void add_lists(DatasetInfo& info) {
  Json& modality = info.declarations[kModalityDeclaration];
  if (!modality.is_object()) modality = Json::object();
  for (const char* group : {"state", "action", "video", "annotation"}) {
    if (!member(modality, group).is_object()) modality[group] = Json::object();
  }
  const auto is_entry = [](const Json& entry) { return !entry.is_null(); };
  Json& annotations = modality["annotation"];
  if (has_entries(info.schema, ModalityList("annotation")) || std::ranges::any_of(annotations, is_entry)) return;
  // GR00T's own configurations ask for the task under either name.
  for (const char* name : {"human.task_description", "human.action.task_description"}) {
    annotations[name] = {{"original_key", "task_index"}};
  }
}

}  // namespace

WriteSpec with_modality(WriteSpec spec) {
  if (spec.existing) return spec;
  add_actions(spec.info.schema, *spec.findings);
  add_states(spec.info.schema, *spec.findings);
  add_videos(spec.info.schema, *spec.findings);
  require_video(spec.info.schema, *spec.findings);
  add_lists(spec.info);
  return spec;
}

}  // namespace robospool::lerobot::write
