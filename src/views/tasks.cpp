#include "views/tasks.h"

#include <algorithm>
#include <atomic>
#include <set>

#include <arrow/array/array_base.h>

#include "base/text.h"
#include "model/columns.h"
#include "model/conform.h"
#include "model/feature_roles.h"
#include "model/sweep.h"
#include "model/value_json.h"
#include "views/content.h"
#include "views/derived.h"
#include "views/features.h"
#include "views/view.h"

namespace robospool {
namespace {

Feature task_feature() { return {.name = "task", .dtype = DType::String}; }

/// LeRobot's `task` beside the feature that it was made from.
bool is_copy_of_task(const Feature& feature) { return feature.name == "task" && !feature.added_for.empty(); }

DatasetPtr with_task_named(DatasetPtr source, const std::string& name) {
  DatasetInfo info = source->info();
  info.schema.task = name;
  return with_info(std::move(source), std::move(info));
}

ArrayPtr spelled_out(const ArrayPtr& values, int64_t steps) {
  std::vector<std::string> digits;
  std::vector<std::string_view> texts;
  if (describe_type(values->type()).dtype == DType::String) {
    texts = texts_of(values);
  } else {
    for (const int64_t number : numbers_as_integers(values)) digits.push_back(std::to_string(number));
    texts.assign(digits.begin(), digits.end());
  }
  if (texts.size() == 1) texts.assign(steps, std::string_view(texts.front()));
  return text_column(texts);
}

/// Another wording of the task, or a list of them.
bool is_paraphrase(const Feature& feature) {
  return feature.dtype == DType::String && feature.shape.size() <= 1 && has_role(feature, Role::FromTask);
}

/// The distinct texts of a feature, one episode after another.
std::vector<std::string> texts_in(const Dataset& dataset, size_t feature) {
  const ReadRequest request = request_for(dataset.schema(), {feature}, Access::Sparse);
  std::vector<std::string> texts;
  std::set<std::string, std::less<>> seen;
  for (int64_t number = 0; number < dataset.size(); ++number) {
    const Episode episode = dataset.read(number, request);
    for (const std::string_view text : texts_of(episode.columns[feature].values)) {
      if (!seen.contains(text)) seen.insert(texts.emplace_back(text));
    }
  }
  return texts;
}

class EditedTasks : public View {
 public:
  EditedTasks(DatasetPtr source, TaskEdits edits)
      : View(std::move(source)), edits_(std::move(edits)), task_(schema().task_position().value()) {
    for (size_t i = 0; i < schema().features.size(); ++i) {
      const Feature& feature = schema().features[i];
      if (i == task_ || i == edits_.from_feature) continue;
      if ((feature.refers_to_tasks && feature.scope == Scope::Step) || is_copy_of_task(feature) ||
          is_paraphrase(feature)) {
        followers_.push_back(i);
      }
    }
    for (std::string& text : info_.tasks) text = std::string(reworded(text));
    if (!edits_.for_all && !edits_.from_feature && edits_.by_episode.empty()) return;
    info_.keep_unused_tasks = false;
    if (std::ranges::none_of(followers_, [&](size_t i) { return schema().features[i].refers_to_tasks; })) return;
    if (edits_.for_all) add_to_table(*edits_.for_all);
    if (edits_.from_feature) {
      for (const std::string& text : texts_in(*source_, *edits_.from_feature)) add_to_table(text);
    }
    for (const auto& [episode, text] : edits_.by_episode) add_to_table(text);
  }

  Episode read(int64_t episode, const ReadRequest& request) const override {
    const auto is_wanted = [&](size_t position) { return request.wants(position); };
    if (!is_wanted(task_) && std::ranges::none_of(followers_, is_wanted)) return source_->read(episode, request);
    ReadRequest inner = request;
    if (!inner.features.empty()) inner.features[task_] = inner.features[edits_.from_feature.value_or(task_)] = true;
    Episode result = source_->read(episode, inner);

    const ArrayPtr old_tasks = tasks_of(schema(), result);
    const ArrayPtr given = given_tasks(episode, result);
    result.columns[task_].values = new_tasks(episode, result.columns[task_].values, given);
    for (const size_t position : followers_) {
      if (!is_wanted(position)) continue;
      const Feature& feature = schema().features[position];
      ArrayPtr& values = result.columns[position].values;
      if (feature.refers_to_tasks) {
        if (given) values = redirected(feature, values, old_tasks, given);
      } else if (is_copy_of_task(feature)) {
        values = tasks_of(schema(), result);
      } else {
        values = new_paraphrases(feature, values, /*is_stale=*/given && !given->Equals(*old_tasks));
      }
    }
    if (!is_wanted(task_)) result.columns[task_] = {};
    return result;
  }

 private:
  std::string_view reworded(std::string_view text) const {
    const auto found = edits_.rewordings.find(text);
    return found == edits_.rewordings.end() ? text : found->second;
  }

  void add_to_table(const std::string& text) {
    if (numbers_.try_emplace(text, std::ssize(info_.tasks)).second) info_.tasks.emplace_back(reworded(text));
  }

  /// The one text that the episode is given, or null.
  const std::string* given_text(int64_t episode) const {
    if (const auto own = edits_.by_episode.find(episode); own != edits_.by_episode.end()) return &own->second;
    return edits_.for_all && !edits_.from_feature ? &*edits_.for_all : nullptr;
  }

  /// The text that each step is given, before any rewording. Null if the episode keeps its own.
  ArrayPtr given_tasks(int64_t number, const Episode& episode) const {
    if (const std::string* text = given_text(number)) {
      return text_column(std::vector<std::string_view>(episode.length, *text));
    }
    return edits_.from_feature ? episode.columns[*edits_.from_feature].values : nullptr;
  }

  ArrayPtr new_tasks(int64_t episode, const ArrayPtr& stored, const ArrayPtr& given) const {
    const bool is_per_step = schema().features[task_].scope == Scope::Step;
    std::vector<std::string_view> texts = texts_of(given && (is_per_step || given->length() > 0) ? given : stored);
    if (!is_per_step) {
      if (std::ranges::count(texts, texts.front()) != std::ssize(texts)) {
        throw Error(ErrorKind::Usage, "the new task changes within the episode, and this dataset holds one for each")
            .at({.episode = episode, .feature = schema().task});
      }
      const std::string* text = given_text(episode);
      texts = {text != nullptr ? std::string_view(*text) : texts.front()};
    }
    for (std::string_view& text : texts) text = reworded(text);
    return text_column(texts);
  }

  /// Points the steps that referred to their old task at the given one.
  ArrayPtr redirected(const Feature& feature, const ArrayPtr& values, const ArrayPtr& old_tasks,
                      const ArrayPtr& given) const {
    const std::vector<std::string>& table = source_->info().tasks;
    const std::vector<std::string_view> old_texts = texts_of(old_tasks);
    const std::vector<std::string_view> new_texts = texts_of(given);
    const bool is_the_task = role_of(feature) == Role::TaskNumber;
    Json rows = column_to_json(conform(values, column_type(DType::Int64)));
    for (size_t step = 0; step < rows.size(); ++step) {
      const int64_t entry = rows[step].is_null() ? -1 : rows[step].get<int64_t>();
      if (is_the_task || (entry >= 0 && entry < std::ssize(table) && table[entry] == old_texts.at(step))) {
        rows[step] = numbers_.find(new_texts.at(step))->second;
      }
    }
    return conform(column_from_json(rows, column_type(DType::Int64)), feature.type());
  }

  ArrayPtr new_paraphrases(const Feature& feature, const ArrayPtr& values, bool is_stale) const {
    if (!is_stale && edits_.rewordings.empty()) return values;
    Json rows = column_to_json(values);
    for (Json& row : rows) {
      if (is_stale && !is_fixed(feature.shape)) row = Json::array();
      // A lone text is a range of one.
      for (Json& text : row) {
        if (text.is_string()) text = is_stale ? "" : std::string(reworded(text.get_ref<const std::string&>()));
      }
    }
    return column_from_json(rows, feature.type());
  }

  const TaskEdits edits_;
  const size_t task_;
  /// The features that repeat the task, reword it or refer to it.
  std::vector<size_t> followers_;
  /// Where each given text is in the task table.
  std::map<std::string, int64_t, std::less<>> numbers_;
};

/// Splits "LIST=TEXT" or "OLD=NEW" at the first sign.
std::pair<std::string, std::string> sides_of(const std::string& rule, std::string_view usage) {
  const size_t equals = rule.find('=');
  if (equals == std::string::npos) throw Error(ErrorKind::Usage, "{}, not '{}'", usage, rule);
  if (trimmed(std::string_view(rule).substr(equals + 1)).empty()) {
    throw Error(ErrorKind::Usage, "{}, and '{}' has no text after the =", usage, rule);
  }
  return {rule.substr(0, equals), rule.substr(equals + 1)};
}

/// Searches the task table and the given texts, and then reads episodes until it has found an old text of `texts`.
bool has_any_task(const Rewordings& texts, const TaskEdits& edits, const Dataset& dataset,
                  const std::vector<int64_t>& chosen, int threads) {
  const auto is_sought = [&](const std::string& text) { return texts.contains(text); };
  if (std::ranges::any_of(dataset.info().tasks, is_sought) || (edits.for_all && is_sought(*edits.for_all)) ||
      std::ranges::any_of(edits.by_episode, [&](const auto& entry) { return is_sought(entry.second); })) {
    return true;
  }
  std::atomic<bool> is_found = false;
  const auto search = [&](int64_t episode) {
    if (!is_found && std::ranges::any_of(read_tasks(dataset, episode), is_sought)) is_found = true;
  };
  if (!chosen.empty()) search(chosen.front());
  if (!is_found) sweep(dataset, std::ssize(chosen), threads, [&](int64_t i) { search(chosen[i]); });
  if (!is_found && std::ssize(chosen) < dataset.size()) sweep(dataset, dataset.size(), threads, search);
  return is_found;
}

std::string advice_on_matching(const Dataset& dataset, const std::vector<int64_t>& chosen) {
  const std::vector<std::string> tasks = chosen.empty() ? dataset.info().tasks : read_tasks(dataset, chosen.front());
  const std::string advice = "A task's whole text must match, in its letter case.";
  return tasks.empty() ? advice : fmt::format("{} One of them is '{}'.", advice, shortened(tasks.front(), 200));
}

}  // namespace

DatasetPtr with_task_from(DatasetPtr source, std::string_view feature) {
  const size_t position = source->schema().require(feature);
  const Feature origin = source->schema().features[position];
  if (origin.name == source->schema().task || is_copy_of_task(origin)) return source;
  const bool is_text = origin.is_scalar_text();
  if (!is_text && !((is_integer(origin.dtype) || origin.dtype == DType::String) && is_fixed(origin.shape) &&
                    value_count(origin.shape) == 1)) {
    throw Error(ErrorKind::Usage, "a task is one text or whole number, and this is {} {}", to_string(origin.dtype),
                to_string(origin.shape))
        .at({.feature = origin.name});
  }
  // A feature named `task` must not go on holding the old one.
  const bool is_rewritten = !is_text || source->schema().task == "task";
  if (is_rewritten) {
    const auto compute = [source, position](const Episode& episode) {
      return spelled_out(meaning_of(source->info(), position, episode), episode.length);
    };
    Feature task = task_feature();
    task.any_bytes = origin.any_bytes;
    source = derive_feature(source, task, {position}, compute);
  }
  DatasetInfo info = source->info();
  info.schema.task = is_rewritten ? "task" : origin.name;
  info.keep_unused_tasks = false;
  // What only repeated the old task goes with it.
  std::vector<bool> kept;
  kept.reserve(info.schema.features.size());
  for (const Feature& other : info.schema.features) {
    kept.push_back(!is_copy_of_task(other) && !(role_of(other) == Role::TaskNumber && other.refers_to_tasks));
  }
  return select_features(with_info(std::move(source), std::move(info)), kept);
}

DatasetPtr without_task_embeddings(DatasetPtr source, Findings& findings, const Schema& renewed) {
  std::vector<bool> kept;
  for (const Feature& feature : source->schema().features) {
    kept.push_back(feature.dtype == DType::String || !has_role(feature, Role::FromTask) || renewed.find(feature.name));
    if (kept.back()) continue;
    findings.warn("task-changed", {.feature = feature.name},
                  "it was made from the old task, so it is dropped; --role {} keeps it",
                  shell_quoted(feature.name + "=sensor"));
  }
  return select_features(std::move(source), kept);
}

std::vector<std::string> read_tasks(const Dataset& dataset, int64_t episode) {
  const std::optional<size_t> task = dataset.schema().task_position();
  if (!task) return {""};
  const Episode stored = dataset.read(episode, request_for(dataset.schema(), {*task}, Access::Sparse));
  std::vector<std::string> tasks;
  for (const std::string_view text : texts_of(stored.columns[*task].values)) {
    if (tasks.empty() || tasks.back() != text) tasks.emplace_back(text);
  }
  return tasks;
}

Rewordings read_task_map(const Path& file) {
  return within({.file = file.str()}, [&] {
    Rewordings rewordings;
    const Json map = read_json(file);
    for (const auto& [old_text, new_text] : as_object(map, "the task map").items()) {
      if (new_text.is_null() || trimmed(as_text(new_text, "a task's new text")).empty()) {
        throw Error(ErrorKind::Usage, "the task map has no new text for '{}'", old_text)
            .advise("Give it one, or take the entry out.");
      }
      rewordings[old_text] = new_text.get<std::string>();
    }
    return rewordings;
  });
}

void add_task_options(TaskEdits& edits, const ViewOptions& view, const Dataset& dataset,
                      const EpisodeNumbering& numbering, const std::vector<int64_t>& chosen,
                      const ReadOptions& reading) {
  if (!view.task.empty()) edits.for_all = view.task;
  for (const std::string& rule : view.task_for) {
    const auto [list, text] = sides_of(rule, "--task-for takes LIST=TEXT");
    for (const int64_t number : parse_episode_list(list, std::ssize(numbering.episodes))) {
      for (const int64_t piece : numbering.pieces_of(numbering.episodes[number])) edits.by_episode[piece] = text;
    }
  }
  const auto has_any = [&](const Rewordings& texts) {
    return has_any_task(texts, edits, dataset, chosen, reading.resources.threads);
  };
  if (!view.task_map.empty() && !has_any(edits.rewordings)) {
    throw Error(ErrorKind::Usage, "no entry of the task map matches a task of the dataset")
        .at({.file = view.task_map})
        .advise(advice_on_matching(dataset, chosen));
  }
  for (const std::string& rule : view.reword_task) {
    const auto [old_text, new_text] = sides_of(rule, "--reword-task takes OLD=NEW");
    edits.rewordings[old_text] = new_text;
    // "=NEW" asks only that no task be left empty.
    if (old_text.empty() || has_any({{old_text, new_text}})) continue;
    throw Error(ErrorKind::Usage, "--reword-task: no task of the dataset is '{}'", old_text)
        .advise(advice_on_matching(dataset, chosen));
  }
  std::erase_if(edits.rewordings, [](const auto& entry) { return entry.first == entry.second; });
}

DatasetPtr edit_tasks(DatasetPtr source, TaskEdits edits) {
  if (!source->schema().task_position()) {
    if (source->schema().find("task", Scope::Step)) {
      throw Error(ErrorKind::Usage, "the feature 'task' is not the task's text, and is in the way of one")
          .advise("Take the task from it with --task-from task, or move it with --rename task=NEW.");
    }
    const auto empty = [](const Episode& episode) { return tasks_of({}, episode); };
    source = with_task_named(derive_feature(std::move(source), task_feature(), {}, empty), "task");
  }
  return std::make_shared<EditedTasks>(std::move(source), std::move(edits));
}

}  // namespace robospool
