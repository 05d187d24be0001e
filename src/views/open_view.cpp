// Applies one set of view options to its sources.
//
// Episodes are chosen once, from the sources as the edit list leaves them. Features and steps are then edited in each
// source, so that an edit can settle what keeps the sources from merging. The chosen episodes are taken last, which
// costs nothing since every edit is lazy.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/limits.h"
#include "base/text.h"
#include "formats/registry.h"
#include "model/feature_roles.h"
#include "views/dataset_view.h"
#include "views/edit_list.h"
#include "views/episode_choice.h"
#include "views/episode_digest.h"
#include "views/features.h"
#include "views/merge.h"
#include "views/pictures.h"
#include "views/recipe/apply.h"
#include "views/recipe/built_in.h"
#include "views/recipe/reading.h"
#include "views/recipe/variants.h"
#include "views/splits.h"
#include "views/steps.h"
#include "views/steps/action_roles.h"
#include "views/steps/motion.h"
#include "views/tasks.h"
#include "views/turned.h"

namespace robospool {
namespace {

using Sources = std::vector<DatasetPtr>;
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

/// An edit list cuts before the features are edited, but must already follow what --role says of times and steps.
DatasetPtr with_roles_for_cuts(DatasetPtr source, Rules rules) {
  std::erase_if(rules, [&](const std::string& rule) {
    if (!names_role_feature(rule, source->schema())) return true;
    const Role role = parse_role(std::string_view(rule).substr(rule.rfind('=') + 1)).role;
    return !is_bookkeeping(role) && !points_into_episode(role) && role != Role::StepCount && role != Role::None;
  });
  return declare_roles(std::move(source), rules);
}

DatasetPtr edit_steps(DatasetPtr dataset, const ViewOptions& view, const std::shared_ptr<Findings>& findings) {
  if (!view.trim.empty()) dataset = trim_steps(dataset, view.trim, findings);
  if (view.trim_idle) dataset = trim_idle_steps(dataset, view.idle_tolerance.value_or(kIdleTolerance), findings);
  if (view.resample) dataset = resample_steps(dataset, *view.resample);
  return dataset;
}

void refuse_lone_options(const ViewOptions& view) {
  if (view.idle_tolerance && !view.trim_idle) throw Error(ErrorKind::Usage, "--idle-tolerance needs --trim-idle");
  if (view.split_seed && view.make_split.empty()) throw Error(ErrorKind::Usage, "--split-seed needs --make-split");
}

/// A stored dataset, as a view with no operations.
DatasetView stored_view(const Path& path, const ReadOptions& reading) {
  const DatasetPtr dataset = open_dataset(path, reading);
  std::vector<int64_t> numbers(dataset->size());
  std::iota(numbers.begin(), numbers.end(), 0);
  return {.dataset = dataset,
          .numbers = numbers,
          .stored_numbers = numbers,
          .cuts = std::vector<std::optional<StepRange>>(numbers.size()),
          .stored_size = dataset->size(),
          .paths = {path}};
}

/// Whether --split chooses among the splits that --make-split makes, rather than the episodes to make them of. Whoever
/// reads a split needs it without the episodes that were moved out. Whoever writes one keeps those too, in their own
/// split, unless asking for a new split by name.
bool chooses_made_split(const ViewOptions& view, const Sources& sources, bool is_written) {
  if (view.split.empty() || view.make_split.empty() || view.split == "all") return false;
  const std::vector<EpisodeGroup> stored = united_splits(sources, "");
  return !is_written || std::ranges::any_of(splits_named(view.split), [&](const std::string& name) {
    return name != "all" && std::ranges::count(stored, name, &EpisodeGroup::name) == 0;
  });
}

class OptionsOperation {
 public:
  OptionsOperation(const std::vector<ViewSource>& sources, ViewOptions view, const ReadOptions& reading,
                   bool is_written, const VerdictKeeper& keeper)
      : view_(std::move(view)), conditions_(conditions_of(view_)) {
    if (!view_.edits.empty()) edit_list_ = read_edit_list(view_.edits);
    ReadOptions with_layout = with_layout_of(view_.recipe, reading);
    // A format of timestamped streams makes its steps at this rate.
    if (view_.fps) with_layout.format.texts["--fps"] = fmt::to_string(*view_.fps);
    Sources datasets;
    for (const ViewSource& source : sources) {
      const auto* path = std::get_if<Path>(&source);
      sources_.push_back(path != nullptr ? stored_view(*path, with_layout) : std::get<DatasetView>(source));
      datasets.push_back(sources_.back().dataset);
      if (path != nullptr) conditions_.update(reading.format.to_json());
    }
    const bool chooses_last = chooses_made_split(view_, datasets, is_written);
    if (!chooses_last && view_.split != "all") numbered_split_ = replaced(view_.split, " ", "");
    splits_ = united_splits(datasets, chooses_last ? "" : view_.split);
    numbering_.episodes = episodes_in(splits_);
    require_same_episodes(edit_list_, datasets, numbering_.episodes, reading.resources);
    pieces_ = cut_into_pieces(datasets, reading);
    numbering_.origins = pieces_.origins;
    unfiltered_ = splits_;
    splits_ = choose_pieces(pieces_.sources, std::move(splits_), numbering_, view_, recipe_filters(), reading, keeper);
    if (view_.make_split.empty()) return;

    const std::vector<int64_t> stored = source_numbers().second;
    std::vector<int64_t> takes;
    takes.reserve(numbering_.origins.size());
    for (const int64_t episode : numbering_.origins) takes.push_back(stored[episode]);
    splits_ = make_splits(std::move(splits_), view_.make_split, numbering_, takes, view_.split_seed.value_or(0));
    if (!chooses_last) return;
    std::vector<Split> made;
    made.reserve(splits_.size());
    for (const EpisodeGroup& group : splits_) made.push_back({group.name, std::ssize(group.episodes)});
    splits_ = {resolve_split(made, splits_, view_.split)};
  }

  /// All of the view but its dataset and the way to make it.
  DatasetView describe() const {
    DatasetView result{.conditions = conditions_, .last_operation = {.names_recipe = !view_.recipe.empty()}};
    result.numbered_split = is_stored(sources_.front()) ? numbered_split_ : sources_.front().numbered_split;
    const auto [numbers, stored_numbers] = source_numbers();
    std::vector<std::optional<StepRange>> cuts;
    for (const DatasetView& source : sources_) std::ranges::copy(source.cuts, std::back_inserter(cuts));
    for (const int64_t piece : episodes_in(splits_)) {
      std::optional<StepRange>& cut = result.cuts.emplace_back(cuts[numbering_.origins[piece]]);
      if (const auto own = pieces_.cuts.find(piece); own != pieces_.cuts.end()) {
        cut = {own->second.first + (cut ? cut->first : 0), own->second.count};
      }
      result.numbers.push_back(numbers[numbering_.origins[piece]]);
      result.stored_numbers.push_back(stored_numbers[numbering_.origins[piece]]);
    }
    for (size_t i = 0; i < sources_.size(); ++i) {
      const DatasetView& source = sources_[i];
      result.stored_size += source.stored_size;
      std::ranges::copy(source.paths, std::back_inserter(result.paths));
      result.last_operation.names_recipe |= source.last_operation.names_recipe;
      if (!is_stored(source)) result.conditions[fmt::format("the view that is source {}", i + 1)] = source.conditions;
    }
    return result;
  }

  DatasetPtr apply(const ViewBinding& binding) const { return apply_to(splits_, binding); }

  /// The episodes that --where chose from.
  Peers peers(ReadOptions reading) const {
    reading.findings = std::make_shared<Findings>();
    const ViewOptions lists = {.episodes = view_.episodes, .drop_episodes = view_.drop_episodes};
    const std::vector<EpisodeGroup> groups =
        choose_pieces(pieces_.sources, unfiltered_, numbering_, lists, recipe_filters(), reading);
    Peers result{apply_to(groups, {.reading = reading})};
    const std::vector<int64_t> numbers = source_numbers().first;
    std::vector<int64_t> positions(numbering_.origins.size());
    for (const int64_t piece : episodes_in(groups)) {
      positions[piece] = std::ssize(result.numbers);
      result.numbers.push_back(numbers[numbering_.origins[piece]]);
    }
    for (const int64_t piece : episodes_in(splits_)) result.positions.push_back(positions[piece]);
    return result;
  }

  std::string first_format() const { return sources_.front().dataset->info().format; }

 private:
  DatasetPtr apply_to(const std::vector<EpisodeGroup>& splits, const ViewBinding& binding) const {
    const std::shared_ptr<Findings>& findings = binding.reading.findings;
    Sources edited = pieces_after_recipe(binding);
    edit_features(edited, view_, *findings);
    edit_cameras_of(edited, view_.pictures, *findings);
    const Sources whole = edited;
    for (DatasetPtr& source : edited) {
      source->schema().require_unique_names();
      source = edit_steps(view_.robot_type.empty() ? source : with_robot(source, view_.robot_type), view_, findings);
    }
    DatasetPtr dataset = edited.size() == 1 ? edited.front() : merge_datasets(edited, binding.consumer, *findings);
    if (whole.size() > 1) {
      std::vector<const Dataset*> parts;
      std::ranges::transform(whole, std::back_inserter(parts), [](const DatasetPtr& one) { return one.get(); });
      require_like_actions(parts, "merged");
      require_like_turns(parts);
    }

    const std::vector<int64_t> chosen = episodes_in(splits);
    TaskEdits tasks{.by_episode = changed_tasks(pieces_, *dataset, chosen, binding.reading.resources),
                    .rewordings = task_map_};
    add_task_options(tasks, view_, *dataset, numbering_, chosen, binding.reading);
    if (!tasks.empty()) dataset = without_task_embeddings(edit_tasks(dataset, std::move(tasks)), *findings);
    if (splits != groups_of(*dataset)) dataset = select_episodes(dataset, splits);
    return edited.size() > 1 || pieces_.has_cuts ? renumber_episodes(dataset) : dataset;
  }

  static bool is_stored(const DatasetView& source) { return !source.last_operation.apply; }

  /// DatasetView::numbers and stored_numbers of the sources' episodes.
  std::pair<std::vector<int64_t>, std::vector<int64_t>> source_numbers() const {
    std::vector<int64_t> numbers;
    std::vector<int64_t> stored_numbers;
    std::vector<bool> is_numbered_here;
    int64_t first = 0;
    for (const DatasetView& source : sources_) {
      std::ranges::copy(source.numbers, std::back_inserter(numbers));
      for (const int64_t number : source.stored_numbers) stored_numbers.push_back(first + number);
      is_numbered_here.resize(numbers.size(), is_stored(source));
      first += source.stored_size;
    }
    // Backwards, so that an episode which --split names twice keeps its first number.
    for (int64_t number = std::ssize(numbering_.episodes); number-- > 0;) {
      if (is_numbered_here[numbering_.episodes[number]]) numbers[numbering_.episodes[number]] = number;
    }
    return {std::move(numbers), std::move(stored_numbers)};
  }

  Pieces cut_into_pieces(Sources datasets, const ReadOptions& reading) const {
    if (view_.fps) declare_rate(datasets, *view_.fps);
    if (!edit_list_.rows.empty()) {
      for (DatasetPtr& dataset : datasets) dataset = with_roles_for_cuts(dataset, view_.role);
    }
    const std::string& split = numbered_split_.empty() ? sources_.front().numbered_split : numbered_split_;
    return apply_edit_list(edit_list_, std::move(datasets), numbering_.episodes, split, reading.resources);
  }

  std::vector<RecipeFilter> recipe_filters() const {
    std::vector<RecipeFilter> filters(recipe_ ? pieces_.sources.size() : 0);
    for (size_t i = 0; i < filters.size(); ++i) {
      const DatasetInfo& info = pieces_.sources[i]->info();
      if (recipe::has_been_through(info, recipe_.value())) continue;
      const recipe::Recipe own = recipe::variant_for(*recipe_, info);
      filters[i] = {own.where, recipe::place_in(own.origin, own.where_line)};
    }
    return filters;
  }

  bool turns_pictures() const { return !view_.pictures.flip.empty() || !view_.pictures.rotate.empty(); }

  /// Whether the automatic recipe of a view applies here and not within it, where it would turn the pictures as well.
  bool takes_over_recipe(const DatasetView& source) const {
    return turns_pictures() && !source.last_operation.names_recipe &&
           recipe::may_be_turned_unasked(source.dataset->info());
  }

  /// The sources, made anew if they are views that the binding changes.
  Sources bound_sources(ViewBinding binding) const {
    binding.allows_unasked_recipe &= view_.recipe.empty();
    Sources datasets;
    for (const DatasetView& source : sources_) {
      ViewBinding own = binding;
      own.allows_unasked_recipe &= !takes_over_recipe(source);
      const bool stays = is_stored(source) || binding.consumer.empty();
      datasets.push_back(stays ? source.dataset : source.last_operation.apply(own));
    }
    return datasets;
  }

  Sources pieces_after_recipe(const ViewBinding& binding) const {
    const recipe::Setting setting{binding.consumer, binding.reading.findings, turns_pictures(), view_.task_from};
    if (recipe_ && pieces_.has_cuts) return cut_within_recipe(*recipe_, binding, setting);
    const bool stay = binding.consumer.empty() || std::ranges::all_of(sources_, is_stored);
    Sources pieces = stay ? pieces_.sources : cut_into_pieces(bound_sources(binding), binding.reading).sources;
    if (view_.recipe == "none") return pieces;
    for (size_t i = 0; i < pieces.size(); ++i) {
      if (recipe_) {
        pieces[i] = recipe::apply(pieces[i], *recipe_, setting);
      } else if (binding.allows_unasked_recipe && (is_stored(sources_[i]) || takes_over_recipe(sources_[i]))) {
        pieces[i] = recipe::apply_unasked(pieces[i], setting);
      }
    }
    return pieces;
  }

  Sources cut_within_recipe(const recipe::Recipe& named, const ViewBinding& binding,
                            const recipe::Setting& setting) const {
    Sources whole = bound_sources(binding);
    std::vector<recipe::Recipe> rests;
    for (DatasetPtr& source : whole) {
      recipe::Begun begun = recipe::apply_before_cuts(source, named, setting);
      source = std::move(begun.dataset);
      rests.push_back(std::move(begun.rest));
    }
    Sources pieces = cut_into_pieces(std::move(whole), binding.reading).sources;
    for (size_t i = 0; i < pieces.size(); ++i) pieces[i] = recipe::apply(pieces[i], rests[i], setting);
    return pieces;
  }

  const ViewOptions view_;
  const std::optional<recipe::Recipe> recipe_ =
      view_.recipe.empty() || view_.recipe == "none" ? std::nullopt : std::optional(recipe::load(view_.recipe));
  /// Taken as the files are read, since they may change before a job starts.
  Json conditions_;
  const Rewordings task_map_ = view_.task_map.empty() ? Rewordings() : read_task_map(Path::parse(view_.task_map));
  Sheet edit_list_;
  std::vector<DatasetView> sources_;
  EpisodeNumbering numbering_;
  /// The --split within which this operation numbers its episodes, if any.
  std::string numbered_split_;
  Pieces pieces_;
  /// The episodes that the options choose from.
  std::vector<EpisodeGroup> unfiltered_;
  /// The chosen pieces.
  std::vector<EpisodeGroup> splits_;
};

}  // namespace

ReadOptions with_layout_of(const std::string& recipe, ReadOptions options) {
  if (!recipe::file_of(recipe)) return options;
  recipe::load(recipe);  // Throws if it is no recipe.
  options.recipe = recipe;
  return options;
}

DatasetView make_view(const std::vector<ViewSource>& sources, const ViewOptions& options, const ReadOptions& reading,
                      std::string_view consumer) {
  return make_view(sources, options, reading, consumer, {});
}

DatasetView make_view(const std::vector<ViewSource>& sources, const ViewOptions& options, const ReadOptions& reading,
                      std::string_view consumer, const VerdictKeeper& keeper) {
  if (sources.empty()) throw Error(ErrorKind::Usage, "give at least one source");
  refuse_lone_options(options);
  const auto operation = std::make_shared<const OptionsOperation>(sources, options, reading, !consumer.empty(), keeper);
  DatasetView view = operation->describe();
  view.last_operation.apply = [operation](const ViewBinding& binding) { return operation->apply(binding); };
  if (!options.where.empty()) view.peers = [operation, reading] { return operation->peers(reading); };
  view.dataset = operation->apply(
      {.consumer = consumer == kOwnFormat ? operation->first_format() : std::string(consumer), .reading = reading});
  return view;
}

DatasetPtr open_view(const std::vector<Path>& sources, const ViewOptions& options, const ReadOptions& reading,
                     std::string_view consumer) {
  return make_view({sources.begin(), sources.end()}, options, reading, consumer).dataset;
}

}  // namespace robospool
