// Applies one set of view options to its sources.
//
// Episodes are chosen once, from the sources as the edit list leaves them. Features and steps are then edited in each
// source, so that an edit can settle what keeps the sources from merging. The chosen episodes are taken last, which
// costs nothing since every edit is lazy.

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "formats/registry.h"
#include "views/dataset_view.h"
#include "views/edit_list.h"
#include "views/episode_choice.h"
#include "views/episode_digest.h"
#include "views/merge.h"
#include "views/recipe/apply.h"
#include "views/recipe/built_in.h"
#include "views/recipe/reading.h"
#include "views/recipe/variants.h"
#include "views/source_edits.h"
#include "views/splits.h"
#include "views/tasks.h"
#include "views/turned.h"

namespace robospool {
namespace {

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
          .stored = {dataset},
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
    require_same_episodes(edit_list_, sources_, numbering_.episodes, reading.resources);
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
      std::ranges::copy(source.stored, std::back_inserter(result.stored));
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
      for (const DatasetPtr& stored : source.stored) first += stored->size();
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
      recipe::PartlyApplied part = recipe::apply_before_cuts(source, named, setting);
      source = std::move(part.dataset);
      rests.push_back(std::move(part.rest));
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
