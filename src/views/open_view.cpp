#include <algorithm>
#include <cmath>

#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/registry.h"
#include "views/episode_choice.h"
#include "views/features.h"
#include "views/merge.h"
#include "views/merged_schema.h"
#include "views/numbered_view.h"
#include "views/pictures.h"
#include "views/recipe/apply.h"
#include "views/recipe/built_in.h"
#include "views/recipe/reading.h"
#include "views/renumbering.h"
#include "views/steps.h"
#include "views/steps/action_roles.h"
#include "views/tasks.h"

namespace robospool {
namespace {

using Sources = std::vector<DatasetPtr>;
using Rules = std::vector<std::string>;

constexpr double kIdleTolerance = 0.02;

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

/// Where some sources lack a rate, --fps is meant for those alone.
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

bool fits_glob(const std::string& glob, const Schema& schema) {
  return std::ranges::any_of(schema.features, [&](const Feature& feature) { return matches_feature(glob, feature); });
}

/// Gives each source the rules that fit it. One that fits none goes to all, which then refuse it.
template <typename Edit>
void edit_each(Sources& sources, const Rules& rules, bool (*fits)(const std::string&, const Schema&),
               const Edit& edit) {
  if (rules.empty()) return;
  const Sources before = sources;
  for (DatasetPtr& source : sources) {
    Rules own;
    std::ranges::copy_if(rules, std::back_inserter(own), [&](const std::string& rule) {
      const auto fits_source = [&](const DatasetPtr& one) { return fits(rule, one->schema()); };
      return fits_source(source) || std::ranges::none_of(before, fits_source);
    });
    source = edit(source, own);
  }
}

void follow_recipe(Sources& sources, const std::string& option, std::string_view consumer, Findings& findings) {
  if (option == "none") return;
  const auto chosen = option.empty() ? std::nullopt : std::optional(recipe::load(option));
  for (DatasetPtr& source : sources) {
    source =
        chosen ? recipe::apply(source, *chosen, consumer, findings) : recipe::apply_unasked(source, consumer, findings);
  }
}

void edit_features(Sources& sources, const ViewOptions& view) {
  edit_each(
      sources, view.task_from.empty() ? Rules() : Rules{view.task_from}, names_feature,
      [](const DatasetPtr& source, const Rules& own) { return own.empty() ? source : with_task_from(source, own[0]); });
  // The state tells what the action is, and may be about to go.
  if ((view.resample || view.trim_idle) && !(view.keep.empty() && view.drop.empty())) {
    for (DatasetPtr& source : sources) source = infer_action_roles(source).dataset;
  }
  // A glob may match what the other option takes away, so both look at the features as they are now.
  Rules globs = view.keep;
  std::ranges::copy(view.drop, std::back_inserter(globs));
  edit_each(sources, globs, fits_glob, [&](const DatasetPtr& source, const Rules& own) {
    const auto own_of = [&](Rules given) {
      std::erase_if(given, [&](const std::string& glob) { return std::ranges::count(own, glob) == 0; });
      return given;
    };
    return keep_and_drop(source, own_of(view.keep).empty() ? view.keep : own_of(view.keep), own_of(view.drop));
  });
  edit_each(sources, view.rename, names_feature, rename_features);
  edit_each(sources, view.role, names_role_feature, declare_roles);
}

/// GR00T finds features by the names in this file, which travels along unchanged.
void warn_of_stale_modalities(const Dataset& before, const Dataset& after, Findings& findings) {
  const auto& files = before.info().companions;
  const auto modalities = std::ranges::find(files, "meta/modality.json", &Companion::name);
  if (modalities == files.end()) return;
  for (const Feature& feature : before.schema().features) {
    if (counterpart_of(feature, after.schema())) continue;
    if (read_text(modalities->source).find(dump_json(feature.name)) == std::string::npos) continue;
    findings.warn("modality-stale", {.feature = feature.name},
                  "it is dropped or renamed, but meta/modality.json is copied as it is and still names it");
  }
}

DatasetPtr edit_steps(DatasetPtr dataset, const ViewOptions& view, const std::shared_ptr<Findings>& findings) {
  if (!view.trim.empty()) dataset = trim_steps(dataset, view.trim, findings);
  if (view.trim_idle) dataset = trim_idle_steps(dataset, view.idle_tolerance.value_or(kIdleTolerance), findings);
  if (view.resample) dataset = resample_steps(dataset, *view.resample);
  if (!view.resize.empty()) dataset = resize_pictures(dataset, parse_picture_size(view.resize));
  return dataset;
}

std::pair<std::string, std::string> sides_of(const std::string& rule, std::string_view usage) {
  const size_t equals = rule.find('=');
  if (equals == std::string::npos) throw Error(ErrorKind::Usage, "{}, not '{}'", usage, rule);
  return {rule.substr(0, equals), rule.substr(equals + 1)};
}

void read_task_map(const Path& file, TaskEdits& edits) {
  within({.file = file.str()}, [&] {
    const Json map = read_json(file);
    for (const auto& [old_text, new_text] : as_object(map, "the task map").items()) {
      edits.rewordings[old_text] = as_text(new_text, "a task's new text");
    }
  });
}

DatasetPtr follow_task_options(DatasetPtr dataset, const ViewOptions& view, const std::vector<int64_t>& numbering,
                               Findings& findings) {
  if (!edits_tasks(view)) return dataset;
  TaskEdits edits;
  if (!view.task.empty()) edits.for_all = view.task;
  for (const std::string& rule : view.task_for) {
    const auto [list, text] = sides_of(rule, "--task-for takes LIST=TEXT");
    for (const int64_t position : parse_episode_list(list, std::ssize(numbering))) {
      edits.by_episode[numbering[position]] = text;
    }
  }
  if (!view.task_map.empty()) read_task_map(Path::parse(view.task_map), edits);
  const std::vector<std::string>& table = dataset->info().tasks;
  for (const std::string& rule : view.reword_task) {
    const auto [old_text, new_text] = sides_of(rule, "--reword-task takes OLD=NEW");
    edits.rewordings[old_text] = new_text;
    if (table.empty() || old_text.empty() || std::ranges::count(table, old_text) > 0) continue;
    findings.warn("task-unknown", {}, "the task table has no '{}' to reword; a task's whole text must match", old_text);
  }
  return edit_tasks(std::move(dataset), std::move(edits));
}

void refuse_lone_options(const ViewOptions& view) {
  if (view.idle_tolerance && !view.trim_idle) throw Error(ErrorKind::Usage, "--idle-tolerance needs --trim-idle");
  if (view.split_seed && view.make_split.empty()) throw Error(ErrorKind::Usage, "--split-seed needs --make-split");
}

}  // namespace

ReadOptions with_layout_of(const std::string& recipe, ReadOptions options) {
  if (!recipe::file_of(recipe)) return options;
  if (const auto layout = recipe::load(recipe).layout) options.layout = std::make_shared<ArrayLayout>(*layout);
  return options;
}

// Features and steps are edited in each source, so that an edit can settle what keeps them from merging. Episodes are
// chosen from the sources as they were, but taken last, which comes to the same since every edit is lazy.
NumberedView open_numbered_view(const std::vector<Path>& sources, const ViewOptions& view, const ReadOptions& options,
                                std::string_view consumer) {
  if (sources.empty()) throw Error(ErrorKind::Usage, "give at least one source");
  refuse_lone_options(view);
  Sources originals;
  const ReadOptions reading = with_layout_of(view.recipe, options);
  for (const Path& path : sources) originals.push_back(open_dataset(path, reading));
  if (consumer == kOwnFormat) consumer = originals.front()->info().format;
  if (view.fps) declare_rate(originals, *view.fps);

  Sources edited = originals;
  follow_recipe(edited, view.recipe, consumer, *options.findings);
  edit_features(edited, view);
  warn_of_stale_modalities(*originals.front(), *edited.front(), *options.findings);
  for (DatasetPtr& source : edited) {
    source->schema().require_unique_names();
    source = edit_steps(view.robot_type.empty() ? source : with_robot(source, view.robot_type), view, options.findings);
  }
  DatasetPtr dataset = edited.size() == 1 ? edited.front() : merge_datasets(edited, consumer, *options.findings);

  const EpisodeChoice choice = choose_episodes(originals, view, options);
  dataset = follow_task_options(dataset, view, choice.numbering, *options.findings);
  std::vector<int64_t> number_of(dataset->size());
  for (int64_t number = std::ssize(choice.numbering); number-- > 0;) number_of[choice.numbering[number]] = number;
  if (choice.splits != groups_of(*dataset)) dataset = select_episodes(dataset, choice.splits);
  if (sources.size() > 1) dataset = renumber_episodes(dataset);
  NumberedView result{.dataset = dataset, .stored_numbers = episodes_in(choice.splits)};
  for (const int64_t episode : result.stored_numbers) result.numbers.push_back(number_of[episode]);
  return result;
}

DatasetPtr open_view(const std::vector<Path>& sources, const ViewOptions& view, const ReadOptions& options,
                     std::string_view consumer) {
  return open_numbered_view(sources, view, options, consumer).dataset;
}

}  // namespace robospool
