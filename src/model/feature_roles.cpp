#include "model/feature_roles.h"

#include <algorithm>

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"
#include "model/customary_names.h"
#include "model/list_level.h"

namespace robospool {
namespace {

/// 0 for a feature whose roles are not by element.
int64_t elements_in(const Feature& feature) { return feature.is_dense_numbers() ? value_count(feature.shape) : 0; }

bool has_number_field(const Feature& feature, const std::string& name) {
  if (feature.dtype != DType::Other) return false;
  const arrow::DataType* type = feature.other_type.get();
  while (is_list_type(*type)) type = type->field(0)->type().get();
  if (type->id() != arrow::Type::STRUCT) return false;
  const auto field = static_cast<const arrow::StructType*>(type)->GetFieldByName(name);
  return field != nullptr && is_number(describe_type(field->type()).dtype);
}

/// What a feature must be to have the role, or null if this one is.
const char* unmet_need(const Feature& feature, const RoleRun& run) {
  const auto need = [](bool is_met, const char* what) { return is_met ? nullptr : what; };
  const bool is_step = feature.scope == Scope::Step;
  if (feature.camera || run.role >= Role::Picture) {
    if (!feature.camera) return "a camera";
    if (run.role < Role::Picture) return "something other than a camera";
    if (run.role == Role::Depth)
      return need(feature.picture_shape().channels == 1 && feature.dtype != DType::UInt8,
                  "a camera with one channel of more than 8 bits");
    return need(!feature.camera->is_depth, "a camera that is not stored as depth");
  }
  switch (run.role) {
    case Role::None:
    case Role::Sensor:
    case Role::NextState:
    case Role::FromTask:
      return nullptr;
    case Role::Outcome:
      return need(feature.is_dense_numbers(), "numbers of a fixed shape");
    case Role::Event:
      return need(is_step && (feature.is_dense_numbers() || feature.is_scalar_text() ||
                              arrow::is_var_length_list(feature.type()->id())),
                  "numbers, a text or a list for each step");
    case Role::EpisodeName:
      return need(is_step && (elements_in(feature) == 1 || feature.is_scalar_text()), "one value for each step");
    case Role::StartTime:
    case Role::EndTime:
    case Role::StartStep:
    case Role::EndStep:
    case Role::LastStep:
      if (!run.field.empty()) return need(has_number_field(feature, run.field), "structs with that field of numbers");
      return need(is_number(feature.dtype), "numbers, or the name of a field after a colon");
    case Role::Timeline:
      return need(has_number_field(feature, run.field) && is_list_type(*feature.other_type) &&
                      !is_list_type(*feature.other_type->field(0)->type()),
                  "a list of structs, and the name of their field of seconds after a colon");
    case Role::StepCount:
      return need(!is_step && is_integer(feature.dtype) && elements_in(feature) == 1, "an episode's one integer");
    case Role::LabelNumber:
      return need(feature.refers_to_tasks || !feature.label_table.empty(), "a table in the dataset");
    case Role::Delta:
    case Role::Velocity:
      return need(is_step && feature.is_dense_numbers() && feature.dtype != DType::Bool,
                  "numbers of a fixed shape for each step");
    default:
      if (is_bookkeeping(run.role)) return need(is_step && elements_in(feature) == 1, "one number for each step");
      return need(is_step && feature.is_dense_numbers(), "numbers of a fixed shape for each step");
  }
}

/// Why the feature cannot have the run, or empty if it can.
std::string misfit_of(const Feature& feature, const RoleRun& run) {
  if (const char* need = unmet_need(feature, run)) return fmt::format("the role '{}' needs {}", to_string(run), need);
  const int64_t width = elements_in(feature);
  if (run.end != 0 && !(run.first >= 0 && run.first < run.end && run.end <= width)) {
    return fmt::format("[{}:{}] is no slice of its {}", run.first, run.end, counted(width, "element"));
  }
  const int64_t count = run.end == 0 ? width : run.end - run.first;
  if (run.rotation != Rotation::None && (count != width_of(run.rotation) || !is_float(feature.dtype))) {
    return fmt::format("the role '{}' needs {} floats, not {} of {}", to_string(run), width_of(run.rotation), count,
                       to_string(feature.dtype));
  }
  return {};
}

/// Puts `run` in the place of what `runs` say of its elements. A rotation that loses some is no longer one.
void overlay_run(std::vector<RoleRun>& runs, RoleRun run, int64_t width) {
  if (width == 0) {
    std::erase_if(runs,
                  [&](const RoleRun& old) { return old.field.empty() || run.field.empty() || old.field == run.field; });
    runs.push_back(std::move(run));
    return;
  }
  const auto bounded = [&](const RoleRun& one) {
    return one.end == 0 ? RoleRun{one.role, 0, width, one.rotation} : one;
  };
  run = bounded(run);
  std::vector<RoleRun> result = {run};
  for (const RoleRun& one : runs) {
    const RoleRun old = bounded(one);
    if (old.end <= run.first || old.first >= run.end) {
      result.push_back(old);
      continue;
    }
    if (old.first < run.first) result.push_back({old.role, old.first, run.first});
    if (old.end > run.end) result.push_back({old.role, run.end, old.end});
  }
  std::ranges::sort(result, {}, &RoleRun::first);
  runs.clear();
  for (const RoleRun& next : result) {
    const bool continues = !runs.empty() && runs.back().end == next.first && runs.back().role == next.role &&
                           runs.back().rotation == Rotation::None && next.rotation == Rotation::None;
    if (continues) {
      runs.back().end = next.end;
    } else {
      runs.push_back(next);
    }
  }
}

void collect_element_names(const Json& names, std::vector<std::string>& flat) {
  if (names.is_string()) flat.push_back(names.get<std::string>());
  if (!names.is_structured()) return;
  for (const auto& [key, item] : names.items()) {
    if (names.is_object() && item.is_number()) flat.push_back(key);
    collect_element_names(item, flat);
  }
}

}  // namespace

std::vector<RoleRun> roles_of(const Feature& feature) {
  if (feature.camera) {
    return {{feature.camera->is_depth ? Role::Depth : feature.camera->is_exact ? Role::LabelPicture : Role::Picture}};
  }
  const int64_t width = elements_in(feature);
  std::vector<RoleRun> runs = {{.end = width}};
  const auto apply = [&](const std::vector<RoleRun>& more) {
    for (const RoleRun& run : more) {
      if (misfit_of(feature, run).empty()) overlay_run(runs, run, width);
    }
  };
  apply(customary_roles(feature));
  const bool is_label = feature.refers_to_tasks || !feature.label_table.empty();
  if (is_label && runs.front().role != Role::TaskNumber) runs = {{.role = Role::LabelNumber, .end = width}};
  apply(feature.roles);
  return runs;
}

Role role_of(const Feature& feature) {
  const std::vector<RoleRun> runs = roles_of(feature);
  if (std::ranges::count(runs, runs.front().role, &RoleRun::role) == std::ssize(runs)) return runs.front().role;
  return is_action(feature) ? Role::Action : Role::None;
}

bool has_role(const Feature& feature, Role role) {
  return std::ranges::count(roles_of(feature), role, &RoleRun::role) > 0;
}

bool is_action(const Feature& feature) {
  return std::ranges::any_of(roles_of(feature), [&](const RoleRun& run) {
    const bool is_change = run.role == Role::Delta || run.role == Role::Velocity;
    return run.role == Role::Action || run.role == Role::Target ||
           (is_change && !is_named_as_observation(feature.name));
  });
}

bool is_observation(const Feature& feature) {
  if (feature.scope != Scope::Step || !feature.is_dense_numbers() || is_action(feature)) return false;
  return std::ranges::any_of(roles_of(feature), [](const RoleRun& run) {
    return run.role == Role::State || run.role == Role::Sensor || run.role == Role::FromTask ||
           run.role == Role::Delta || run.role == Role::Velocity;
  });
}

bool is_signal(const Feature& feature) { return is_action(feature) || is_observation(feature); }

bool is_small_signal(const Feature& feature) {
  constexpr int64_t kMostDimensions = 128;
  return is_signal(feature) && value_count(feature.shape) <= kMostDimensions;
}

void declare_role(Feature& feature, const RoleRun& run) {
  if (try_declare_role(feature, run)) return;
  throw Error(ErrorKind::Usage, "{}", misfit_of(feature, run)).at({.feature = feature.name});
}

bool try_declare_role(Feature& feature, const RoleRun& run) {
  if (!misfit_of(feature, run).empty()) return false;
  if (feature.camera) {
    feature.camera->is_depth = run.role == Role::Depth;
    feature.camera->is_exact = run.role == Role::LabelPicture;
  } else {
    overlay_run(feature.roles, run, elements_in(feature));
  }
  return true;
}

std::string describe_roles(const Feature& feature) {
  const std::vector<RoleRun> runs = roles_of(feature);
  std::vector<std::string> parts;
  for (const RoleRun& run : runs) {
    const bool is_slice = runs.size() > 1 && run.end > 0;
    parts.push_back(is_slice ? fmt::format("[{}:{}]={}", run.first, run.end, to_string(run)) : to_string(run));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::vector<std::string> element_names_of(const Feature& feature) {
  std::vector<std::string> names;
  collect_element_names(feature.element_names, names);
  if (std::ssize(names) != elements_in(feature)) names.clear();
  return names;
}

}  // namespace robospool
