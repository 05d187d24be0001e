#include "formats/lerobot/companions/modality.h"

#include <algorithm>
#include <array>

#include "formats/lerobot/fields.h"
#include "model/customary_names.h"
#include "model/feature_roles.h"

namespace robospool::lerobot {
namespace {

/// Where GR00T looks for an entry that has no `original_key`.
std::string default_key(std::string_view group, const std::string& name) {
  if (group == "state") return std::string(kMainState);
  if (group == "action") return std::string(kMainAction);
  return group == "video" ? "observation.images." + name : fmt::format("{}.{}", group, name);
}

Rotation rotation_named(const Json& name) {
  constexpr auto kNames = std::to_array<std::pair<const char*, Rotation>>({{"axis_angle", Rotation::AxisAngle},
                                                                           {"quaternion", Rotation::QuaternionWxyz},
                                                                           {"rotation_6d", Rotation::SixD},
                                                                           {"matrix", Rotation::Matrix},
                                                                           {"euler_angles_rpy", Rotation::Rpy},
                                                                           {"euler_angles_ypr", Rotation::Ypr}});
  for (const auto& [known, rotation] : kNames) {
    if (name == known) return rotation;
  }
  return Rotation::None;
}

/// Returns whether the entry describes one of the features.
bool read_entry(const std::string& group, const std::string& name, Json entry, Schema& schema) {
  const Json& original = member(entry, "original_key");
  const std::string key = original.is_string() ? original.get<std::string>() : default_key(group, name);
  const auto position = schema.find(key, Scope::Step);
  // No edit takes the built-in columns away, so what is said of them stays true.
  if (!entry.is_object() || !position || is_built_in(key)) return false;
  Feature& feature = schema.features[*position];
  NamedRange range{group, name};
  if (entry.contains("start") || entry.contains("end")) {
    if (!entry["start"].is_number_integer() || !entry["end"].is_number_integer()) return false;
    range.first = entry["start"];
    range.end = entry["end"];
    const int64_t width = feature.is_dense_numbers() ? value_count(feature.shape) : 0;
    if (range.first < 0 || range.first >= range.end || range.end > width) return false;
    entry.erase("start");
    entry.erase("end");
  }
  if (const Json& absolute = member(entry, "absolute"); group == "action" && absolute.is_boolean()) {
    RoleRun run{absolute == true ? Role::Target : Role::Delta, range.first, range.end};
    try_declare_role(feature, run);
    run.rotation = rotation_named(member(entry, "rotation_type"));
    try_declare_role(feature, run);
  }
  if (group == "annotation" && is_integer(feature.dtype) && feature.shape.empty()) feature.refers_to_tasks = true;
  range.detail = std::move(entry);
  feature.ranges.push_back(std::move(range));
  return true;
}

Json make_entry(const NamedRange& range, const Placement& placement) {
  Json entry = range.end > 0 ? Json{{"start", range.first}, {"end", range.end}} : Json::object();
  if (range.detail.is_object()) entry.update(range.detail);
  if (entry.contains("original_key") || placement.stored_name != default_key(range.group, range.name)) {
    entry["original_key"] = placement.stored_name;
  }
  if (range.group != "action" || !entry.contains("absolute")) return entry;
  // A recipe or --role may have made it the other.
  for (const RoleRun& run : roles_of(placement.feature)) {
    const bool covers = run.first <= range.first && range.end <= run.end;
    if (covers && (run.role == Role::Delta || run.role == Role::Target)) entry["absolute"] = run.role == Role::Target;
  }
  return entry;
}

}  // namespace

bool read_modality(const Path& file, DatasetInfo& info) {
  Json modality;
  try {
    modality = read_json(file);
  } catch (const Error& error) {
    if (!is_damage(error)) throw;
  }
  if (!modality.is_object()) return false;
  for (const auto& [group, entries] : modality.items()) {
    if (!entries.is_object()) continue;
    for (const auto& [name, entry] : entries.items()) {
      if (read_entry(group, name, entry, info.schema)) entry = nullptr;
    }
  }
  info.declarations[kModalityDeclaration] = std::move(modality);
  return true;
}

Json make_modality(const DatasetInfo& info, std::span<const Placement> placements) {
  const auto declared = info.declarations.find(kModalityDeclaration);
  Json modality = declared != info.declarations.end() && declared->second.is_object() ? declared->second : Json();
  for (const Placement& placement : placements) {
    for (const NamedRange& range : placement.feature.ranges) {
      if (!member(modality, range.group).is_object()) modality[range.group] = Json::object();
      modality[range.group][range.name] = make_entry(range, placement);
    }
  }
  for (Json& entries : modality) {
    if (!entries.is_object()) continue;
    for (auto entry = entries.begin(); entry != entries.end();) {
      entry = entry->is_null() ? entries.erase(entry) : std::next(entry);
    }
  }
  return modality;
}

const NamedRange* find_range(const Feature& feature, std::string_view group, std::string_view name) {
  const auto found = std::ranges::find_if(
      feature.ranges, [&](const NamedRange& range) { return range.group == group && range.name == name; });
  return found == feature.ranges.end() ? nullptr : &*found;
}

}  // namespace robospool::lerobot
