#include "views/edit_list.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

#include "base/text.h"
#include "model/columns.h"
#include "model/segments.h"
#include "model/sweep.h"
#include "views/edits/cells.h"
#include "views/edits/fields.h"
#include "views/episode_digest.h"
#include "views/merged_schema.h"
#include "views/step_numbers.h"
#include "views/steps.h"
#include "views/tasks.h"

namespace robospool {
namespace {

/// The list's own columns, and then those that a listing works out.
constexpr auto kReservedColumns = std::to_array<std::string_view>(
    {"episode", "start", "end", "task", "drop", "length", "seconds", "split", "findings", kDigestColumn});

/// Applies the rows of a list to one source.
class SourceEditor {
 public:
  using Rows = std::vector<const Sheet::Row*>;

  SourceEditor(const Sheet& list, const std::vector<edits::FieldColumn>& fields, DatasetPtr source,
               std::string numbered_split)
      : list_(list), numbered_split_(std::move(numbered_split)), source_(std::move(source)), info_(source_->info()) {
    for (const auto& [column, field] : fields) {
      const std::optional<size_t> position = counterpart_of(field, info_.schema);
      field_positions_.emplace_back(column, position.value_or(info_.schema.features.size()));
      if (!position) info_.schema.features.push_back(field);
    }
  }

  /// `rows` has those of each of the source's episodes, the first of which is `first` among all sources.
  DatasetPtr edit(std::span<const Rows> rows, int64_t first, const Resources& resources, Pieces& pieces) {
    find_lengths(rows, resources);
    find_old_texts(rows, resources);
    std::vector<int64_t> counts;
    for (Split& split : info_.splits) {
      for (int64_t left = std::exchange(*split.episodes, 0); left > 0; --left) {
        const int64_t episode = std::ssize(counts);
        const size_t before = segments_.size();
        add_episode(episode, rows[episode], split.name, pieces, first);
        *split.episodes += counts.emplace_back(segments_.size() - before);
      }
      split.steps.reset();
    }
    recount_shards(counts);
    std::erase_if(info_.splits, [](const Split& split) { return split.episodes == 0; });
    if (cutter_ || std::ranges::count(counts, 0) > 0) info_.keep_unused_tasks = false;
    pieces.has_cuts |= cutter_.has_value();
    if (renumbers_steps_) info_ = with_steps_renumbered(std::move(info_));
    return join_segments(cutter_ ? with_cameras_recut(std::move(info_)) : std::move(info_), {source_},
                         std::move(segments_));
  }

 private:
  const Json& cell(const Sheet::Row& row, std::string_view column) const {
    static const Json empty;
    const std::optional<size_t> position = list_.find(column);
    return position ? row.cells[*position] : empty;
  }

  bool names_steps(const Sheet::Row& row) const {
    return !is_missing(cell(row, "start")) || !is_missing(cell(row, "end"));
  }

  bool drops(const Sheet::Row& row) const {
    return edits::in_row(
        list_, row, [&] { return !is_missing(cell(row, "drop")) && edits::flag_in(list_, "drop", cell(row, "drop")); });
  }

  /// Of the episodes that are cut. A format that does not store lengths has to index its files for them.
  void find_lengths(std::span<const Rows> rows, const Resources& resources) {
    lengths_.resize(rows.size());
    sweep(*source_, std::ssize(rows), resources.threads, [&](int64_t episode) {
      const auto is_cut = [&](const Sheet::Row* row) { return names_steps(*row); };
      if (std::ranges::any_of(rows[episode], is_cut)) lengths_[episode] = source_->length(episode);
    });
  }

  /// Of the fields of text that the list gives, so that a cell which only repeats one changes nothing.
  void find_old_texts(std::span<const Rows> rows, const Resources& resources) {
    const Schema& schema = source_->schema();
    old_texts_.resize(rows.size());
    sweep(*source_, std::ssize(rows), resources.threads, [&](int64_t episode) {
      std::vector<size_t> given;
      for (const auto& field : field_positions_) {
        const auto gives_it = [&](const Sheet::Row* row) { return !row->cells[field.first].is_null() && !drops(*row); };
        const bool is_text = field.second < schema.features.size() && schema.features[field.second].is_scalar_text();
        if (is_text && std::ranges::any_of(rows[episode], gives_it)) given.push_back(field.second);
      }
      if (given.empty()) return;
      const Episode old = source_->read(episode, request_for(schema, given, Access::Sparse));
      for (const size_t position : given) old_texts_[episode][position] = texts_of(old.columns[position].values).at(0);
    });
  }

  void recount_shards(const std::vector<int64_t>& counts) {
    const std::vector<int64_t> starts = source_->info().shard_starts();
    size_t shard = 0;
    const bool has_shards = std::ranges::all_of(source_->info().splits, [](const Split& split) {
      return std::reduce(split.shard_episodes.begin(), split.shard_episodes.end()) == split.episodes;
    });
    for (Split& split : info_.splits) {
      if (!has_shards) split.shard_episodes.clear();
      for (int64_t& episodes : split.shard_episodes) {
        episodes = std::reduce(counts.begin() + starts[shard], counts.begin() + starts[shard + 1]);
        ++shard;
      }
      std::erase(split.shard_episodes, 0);
    }
  }

  /// A step's number, from one or from seconds such as "1.5s". A negative one counts from the end.
  int64_t step_in(const Sheet::Row& row, std::string_view column, int64_t length, int64_t otherwise) const {
    const Json& given = cell(row, column);
    if (is_missing(given)) return otherwise;
    const std::string text = lower_case(edits::text_in(given));
    const bool is_seconds = text.ends_with('s');
    const std::optional<Json> number = is_seconds ? list_.number(std::string(trimmed(text.substr(0, text.size() - 1))))
                                                  : edits::whole_number_in(list_, given);
    if (!number) throw edits::bad_cell(column, given, "a whole number of steps, or seconds such as 1.5s");
    if (is_seconds && !info_.fps) {
      throw Error(ErrorKind::Usage, "'{}' is in seconds, and the dataset states no rate", column)
          .advise("Declare it with --fps.");
    }
    const double step = std::round(number->get<double>() * (is_seconds ? *info_.fps : 1));
    if (std::abs(step) > static_cast<double>(length)) {
      throw Error(ErrorKind::Usage, "'{}' is {}, beyond the episode's {}", column, text, counted(length, "step"));
    }
    return static_cast<int64_t>(step) + (step < 0 ? length : 0);
  }

  StepRange steps_in_row(const Sheet::Row& row, int64_t length) const {
    const int64_t start = step_in(row, "start", length, 0);
    const int64_t end = step_in(row, "end", length, length);
    if (start >= end && names_steps(row)) {
      throw Error(ErrorKind::Usage, "from step {} to before step {} there are no steps", start, end)
          .advise("To drop the episode, set 'drop' to true and leave 'start' and 'end' empty.");
    }
    return {start, end - start};
  }

  std::shared_ptr<const Overrides> fields_in(const Sheet::Row& row, int64_t episode) const {
    Overrides overrides;
    for (const auto& [column, position] : field_positions_) {
      const auto old = old_texts_[episode].find(position);
      if (old != old_texts_[episode].end() && edits::is_listed_as(old->second, edits::text_in(row.cells[column])))
        continue;
      if (ArrayPtr value = edits::field_row(list_, info_.schema.features[position], row.cells[column])) {
        overrides.emplace(position, std::move(value));
      }
    }
    return overrides.empty() ? nullptr : std::make_shared<const Overrides>(std::move(overrides));
  }

  bool has_listed_length(const Sheet::Row& row, int64_t length) const {
    return edits::text_in(cell(row, "length")) == std::to_string(length);
  }

  /// A listing shows only the first of an episode's tasks. Whoever adds a cut and leaves that cell alone does not mean
  /// it for every step.
  bool repeats_listed_task(int64_t episode, const Rows& rows) const {
    if (!list_.find("length")) return false;
    const std::vector<std::string> tasks = read_tasks(*source_, episode);
    return tasks.size() > 1 && std::ranges::all_of(rows, [&](const Sheet::Row* row) {
             return !cell(*row, "length").is_null() &&
                    edits::is_listed_as(tasks.front(), edits::text_in(cell(*row, "task")));
           });
  }

  void add_episode(int64_t episode, const Rows& rows, const std::string& split, Pieces& pieces, int64_t first) {
    if (rows.empty()) {
      segments_.push_back({0, episode});
      pieces.origins.push_back(first + episode);
    }
    const int64_t length = lengths_[episode];
    const bool keeps_some = !std::ranges::all_of(rows, [&](const Sheet::Row* row) { return drops(*row); });
    std::map<std::pair<int64_t, int64_t>, const Sheet::Row*> seen;
    for (const Sheet::Row* row : rows) {
      const bool is_dropped = drops(*row);
      edits::in_row(list_, *row, [&] {
        require_split(*row, split);
        const StepRange steps = steps_in_row(*row, length);
        const bool is_whole = steps.count == length;
        const auto [earlier, is_new] = seen.try_emplace({steps.first, steps.count}, row);
        if (!is_new && keeps_some) {
          throw Error(ErrorKind::Usage, "it names the same episode and steps as {}", list_.place_of(*earlier->second))
              .advise("Join the rows, or give each its own 'start' and 'end'.");
        }
        if (is_dropped && !is_whole) require_apart(steps, rows, length);
        if (is_dropped) return require_clear_drop(rows, is_whole, keeps_some, length);
        if (!is_whole && !cutter_) cutter_.emplace(source_->info());
        renumbers_steps_ |= steps.first > 0;
        if (!cell(*row, "task").is_null() && (is_whole || !repeats_listed_task(episode, rows))) {
          const bool is_new_cut = names_steps(*row) && !has_listed_length(*row, steps.count);
          pieces.tasks[std::ssize(pieces.origins)] = {edits::text_in(cell(*row, "task")), is_new_cut};
        }
        segments_.push_back({0, episode, is_whole ? nullptr : cutter_->rule(steps), fields_in(*row, episode)});
        if (!is_whole) pieces.cuts[std::ssize(pieces.origins)] = steps;
        pieces.origins.push_back(first + episode);
      });
    }
  }

  /// Episodes are numbered within the chosen split, so a list that was made under another --split means other episodes.
  void require_split(const Sheet::Row& row, const std::string& own_split) const {
    const Json& given = cell(row, "split");
    const std::string& split = numbered_split_.empty() ? own_split : numbered_split_;
    if (given.is_null() || edits::text_in(given) == split) return;
    throw Error(ErrorKind::Usage, "the episode is in the split {}, not {}", split, edits::text_in(given))
        .advise(fmt::format("If the list numbers the episodes of that split, give --split {}. To move episodes, use "
                            "--make-split NAME=LIST.",
                            shell_quoted(edits::text_in(given))));
  }

  /// No step may be both kept and dropped.
  void require_apart(const StepRange& dropped, const Rows& rows, int64_t length) const {
    for (const Sheet::Row* row : rows) {
      if (drops(*row)) continue;
      const StepRange kept = steps_in_row(*row, length);
      if (kept.first >= dropped.first + dropped.count || dropped.first >= kept.first + kept.count) continue;
      throw Error(ErrorKind::Usage, "it drops steps that {} keeps", list_.place_of(*row))
          .advise("Give each piece that stays its own 'start' and 'end'.");
    }
  }

  /// A dropped piece beside kept ones is left out. Dropped pieces alone must cover the episode, since the user may mean
  /// either to lose the rest or to keep it.
  void require_clear_drop(const Rows& rows, bool is_whole, bool keeps_some, int64_t length) const {
    if (is_whole && keeps_some) throw Error(ErrorKind::Usage, "it drops an episode that another row keeps");
    if (is_whole || keeps_some) return;
    std::vector<StepRange> ranges;
    for (const Sheet::Row* row : rows) ranges.push_back(steps_in_row(*row, length));
    std::ranges::sort(ranges, {}, &StepRange::first);
    int64_t covered = 0;
    for (const StepRange& range : ranges) {
      if (range.first <= covered) covered = std::max(covered, range.first + range.count);
    }
    if (covered == length) return;
    throw Error(ErrorKind::Usage, "it drops some steps of the episode, and no row says what becomes of the others")
        .advise("Give a row to each piece that stays. To drop the whole episode, leave 'start' and 'end' empty.");
  }

  const Sheet& list_;
  const std::string numbered_split_;
  const DatasetPtr source_;
  DatasetInfo info_;
  /// The list's column and the view's feature, for each field.
  std::vector<std::pair<size_t, size_t>> field_positions_;
  /// 0 for an episode that no row cuts.
  std::vector<int64_t> lengths_;
  /// For each episode, by the position of the feature.
  std::vector<std::map<size_t, std::string>> old_texts_;
  /// Set once an episode is cut.
  std::optional<StepCutter> cutter_;
  bool renumbers_steps_ = false;
  std::vector<Segment> segments_;
};

}  // namespace

bool is_reserved_column(std::string_view name) {
  const std::string lowered = lower_case(name);
  return std::ranges::count(kReservedColumns, lowered) > 0 || lowered.starts_with("score.");
}

Sheet read_edit_list(const std::string& source) { return read_sheet(source, "episode"); }

Pieces apply_edit_list(const Sheet& list, std::vector<DatasetPtr> sources, const std::vector<int64_t>& episodes,
                       const std::string& numbered_split, const Resources& resources) {
  int64_t total = 0;
  for (const DatasetPtr& source : sources) total += source->size();
  if (list.rows.empty()) {
    Pieces whole{std::move(sources), std::vector<int64_t>(total)};
    std::iota(whole.origins.begin(), whole.origins.end(), 0);
    return whole;
  }

  std::vector<SourceEditor::Rows> rows(total);
  const size_t column = list.find("episode").value();
  for (const Sheet::Row& row : list.rows) {
    edits::in_row(list, row, [&] {
      const std::optional<Json> number = edits::whole_number_in(list, row.cells[column]);
      if (!number) throw edits::bad_cell("episode", row.cells[column], "a whole number");
      if (number->get<int64_t>() < 0 || number->get<int64_t>() >= std::ssize(episodes)) {
        throw Error(ErrorKind::Usage, "episode {} is out of range for {}, numbered from 0", dump_json(*number),
                    counted(std::ssize(episodes), "episode"));
      }
      rows[episodes[number->get<int64_t>()]].push_back(&row);
    });
  }
  const std::vector<edits::FieldColumn> fields = edits::field_columns(list, sources);
  Pieces pieces;
  int64_t first = 0;
  for (const DatasetPtr& source : sources) {
    const auto own = std::span(rows).subspan(first, source->size());
    pieces.sources.push_back(SourceEditor(list, fields, source, numbered_split).edit(own, first, resources, pieces));
    first += source->size();
  }
  return pieces;
}

std::map<int64_t, std::string> changed_tasks(const Pieces& pieces, const Dataset& dataset,
                                             const std::vector<int64_t>& chosen, const Resources& resources) {
  if (pieces.tasks.empty()) return {};
  std::vector<char> changes(chosen.size(), 0);
  sweep(dataset, std::ssize(chosen), resources.threads, [&](int64_t i) {
    const auto given = pieces.tasks.find(chosen[i]);
    if (given == pieces.tasks.end()) return;
    const std::vector<std::string> old = read_tasks(dataset, chosen[i]);
    const bool has_it = !old.empty() && edits::is_listed_as(old.front(), given->second.text) &&
                        (old.size() == 1 || !given->second.is_cut);
    changes[i] = has_it ? 0 : 1;
  });
  std::map<int64_t, std::string> tasks;
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (changes[i] != 0) tasks.emplace(chosen[i], pieces.tasks.at(chosen[i]).text);
  }
  return tasks;
}

}  // namespace robospool
