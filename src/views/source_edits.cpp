#include "views/source_edits.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "model/feature_roles.h"
#include "views/features.h"
#include "views/pictures.h"
#include "views/steps.h"
#include "views/steps/action_roles.h"
#include "views/steps/motion.h"
#include "views/tasks.h"

namespace robospool {
namespace {

using Rules = std::vector<std::string>;

DatasetPtr with_rate(DatasetPtr source, double fps) {
  if (!(fps > 0 && fps <= limits::kFps)) throw Error(ErrorKind::Usage, "--fps cannot be {}", fps);
  DatasetInfo info = source->info();
  if (info.fps && !info.fps_is_inferred && std::abs(*info.fps - fps) > 1e-6 * fps) {
    throw Error(ErrorKind::Usage, "--fps says {}, but the dataset states {} steps a second", fps, *info.fps)
        .at({.file = info.root.str()})
        .advise("--fps declares a rate that the source lacks. --resample changes one.");
  }
  info.fps = fps;
  info.fps_is_inferred = false;
  return with_info(std::move(source), std::move(info));
}

bool fits_glob(const std::string& glob, const Schema& schema) {
  return std::ranges::any_of(schema.features, [&](const Feature& feature) { return matches_feature(glob, feature); });
}

using Fits = bool (*)(const std::string& rule, const Schema&);

/// The rules that fit `source`. One that fits none of the sources goes to all, which then refuse it.
Rules rules_for(const DatasetPtr& source, const Sources& sources, Rules rules, Fits fits) {
  std::erase_if(rules, [&](const std::string& rule) {
    const auto fits_source = [&](const DatasetPtr& one) { return fits(rule, one->schema()); };
    return !fits_source(source) && std::ranges::any_of(sources, fits_source);
  });
  return rules;
}

template <typename Edit>
void edit_each(Sources& sources, const Rules& rules, Fits fits, const Edit& edit) {
  if (rules.empty()) return;
  const Sources before = sources;
  for (DatasetPtr& source : sources) source = edit(source, rules_for(source, before, rules, fits));
}

/// For "GLOB" and "GLOB=VALUE". A bare value such as "224x224" fits nothing, and so goes to every source.
bool fits_camera(const std::string& rule, const Schema& schema) {
  return std::ranges::any_of(schema.features, [&](const Feature& feature) {
    return feature.camera && matches_feature(rule.substr(0, rule.rfind('=')), feature);
  });
}

/// Follows `--drop sound`, and returns the globs that are for features.
Rules drop_named_sound(Sources& sources, Rules globs) {
  if (std::ranges::count(globs, kSound) == 0) return globs;
  for (DatasetPtr& source : sources) source = drop_sound(source);
  const auto has_feature = [](const DatasetPtr& source) { return source->schema().find(kSound).has_value(); };
  if (std::ranges::none_of(sources, has_feature)) std::erase(globs, kSound);
  return globs;
}

DatasetPtr with_inferred_roles(const DatasetPtr& source, const ViewOptions& view) {
  const InferredActions inferred = infer_action_roles(source);
  if (view.rename.empty() || !view.resample) return inferred.dataset;
  // A renaming declares what the old name said, which must not settle a doubt.
  DatasetInfo info = inferred.dataset->info();
  for (const auto& [position, run] : inferred.unexplained) {
    Feature& feature = info.schema.features[position];
    if (!has_role(feature, Role::Action)) declare_role(feature, run);
  }
  return with_info(inferred.dataset, std::move(info));
}

}  // namespace

void declare_rate(Sources& sources, double fps) {
  const auto lacks_rate = [](const DatasetPtr& source) { return !source->info().fps; };
  const bool some_lack_it = std::ranges::any_of(sources, lacks_rate);
  for (DatasetPtr& source : sources) {
    if (!some_lack_it || lacks_rate(source)) source = with_rate(source, fps);
  }
}

DatasetPtr with_robot(DatasetPtr source, const std::string& robot_type) {
  DatasetInfo info = source->info();
  info.robot_type = robot_type;
  return with_info(std::move(source), std::move(info));
}

DatasetPtr with_roles_for_cuts(DatasetPtr source, Rules rules) {
  std::erase_if(rules, [&](const std::string& rule) {
    if (!names_role_feature(rule, source->schema())) return true;
    const Role role = parse_role(std::string_view(rule).substr(rule.rfind('=') + 1)).role;
    return !is_bookkeeping(role) && !points_into_episode(role) && role != Role::StepCount && role != Role::None;
  });
  return declare_roles(std::move(source), rules);
}

void edit_features(Sources& sources, const ViewOptions& view, Findings& findings) {
  std::vector<bool> changes_task(sources.size(), false);
  if (!view.task_from.empty()) {
    const Sources before = sources;
    for (size_t i = 0; i < sources.size(); ++i) {
      if (rules_for(before[i], before, {view.task_from}, names_feature).empty()) continue;
      sources[i] = with_task_from(before[i], view.task_from);
      changes_task[i] = sources[i] != before[i] && !before[i]->schema().task.empty();
    }
  }
  // The state tells what the action is, and may be about to go. So may the name that says what to look for.
  if ((view.resample || view.trim_idle) && !(view.keep.empty() && view.drop.empty() && view.rename.empty())) {
    for (DatasetPtr& source : sources) source = with_inferred_roles(source, view);
  }
  // A glob may match what the other option takes away, so both look at the features as they are now.
  const Rules dropped = drop_named_sound(sources, view.drop);
  Rules globs = view.keep;
  std::ranges::copy(dropped, std::back_inserter(globs));
  edit_each(sources, globs, fits_glob, [&](const DatasetPtr& source, const Rules& own) {
    const auto own_of = [&](Rules given) {
      std::erase_if(given, [&](const std::string& glob) { return std::ranges::count(own, glob) == 0; });
      return given;
    };
    return keep_and_drop(source, own_of(view.keep).empty() ? view.keep : own_of(view.keep), own_of(dropped));
  });
  edit_each(sources, view.rename, names_feature, rename_features);
  edit_each(sources, view.role, names_role_feature, declare_roles);
  for (size_t i = 0; i < sources.size(); ++i) {
    if (changes_task[i]) sources[i] = without_task_embeddings(sources[i], findings);
  }
}

void edit_cameras_of(Sources& sources, const PictureRules& rules, Findings& findings) {
  const Sources before = sources;
  for (DatasetPtr& source : sources) {
    PictureRules own = rules;
    for (Rules* list : {&own.crop, &own.flip, &own.rotate, &own.swap_channels, &own.resize}) {
      *list = rules_for(source, before, *list, fits_camera);
    }
    if (own.resize.empty() && !rules.resize.empty()) own.resize_mode.clear();
    source = apply_picture_rules(source, own, findings);
  }
}

DatasetPtr edit_steps(DatasetPtr dataset, const ViewOptions& view, const std::shared_ptr<Findings>& findings) {
  if (!view.trim.empty()) dataset = trim_steps(dataset, view.trim, findings);
  if (view.trim_idle) dataset = trim_idle_steps(dataset, view.idle_tolerance.value_or(kIdleTolerance), findings);
  if (view.resample) dataset = resample_steps(dataset, *view.resample);
  return dataset;
}

}  // namespace robospool
