#include "views/tasks.h"

#include <algorithm>

#include <arrow/array/array_base.h>

#include "model/columns.h"
#include "model/conform.h"
#include "model/feature_roles.h"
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

class EditedTasks : public View {
 public:
  EditedTasks(DatasetPtr source, TaskEdits edits)
      : View(std::move(source)), edits_(std::move(edits)), task_(schema().task_position().value()) {
    for (size_t i = 0; i < schema().features.size(); ++i) {
      const Feature& feature = schema().features[i];
      if (feature.refers_to_tasks && feature.scope == Scope::Step) references_.push_back(i);
      if (is_copy_of_task(feature) && i != task_) copy_ = i;
    }
    for (std::string& text : info_.tasks) text = std::string(reworded(text));
    if (!edits_.for_all && edits_.by_episode.empty()) return;
    info_.keep_unused_tasks = false;
    if (edits_.for_all) enter(*edits_.for_all);
    for (const auto& [episode, text] : edits_.by_episode) enter(text);
  }

  Episode read(int64_t episode, const ReadRequest& request) const override {
    const auto is_wanted = [&](size_t position) { return request.wants(position); };
    const bool wants_copy = copy_ && is_wanted(*copy_);
    if (!is_wanted(task_) && !wants_copy && std::ranges::none_of(references_, is_wanted)) {
      return source_->read(episode, request);
    }
    ReadRequest inner = request;
    if (!inner.features.empty()) inner.features[task_] = true;
    Episode result = source_->read(episode, inner);

    const std::string* given = given_task(episode);
    for (const size_t position : references_) {
      if (given != nullptr && is_wanted(position)) redirect(result, position, numbers_.at(*given));
    }
    const ArrayPtr before = result.columns[task_].values;
    std::vector<std::string_view> texts = texts_of(before);
    for (std::string_view& text : texts) text = reworded(given != nullptr ? std::string_view(*given) : text);
    result.columns[task_].values = text_column(texts);
    if (wants_copy) result.columns[*copy_].values = tasks_of(schema(), result);
    if (!is_wanted(task_)) result.columns[task_] = {};
    return result;
  }

 private:
  std::string_view reworded(std::string_view text) const {
    const auto found = edits_.rewordings.find(text);
    return found == edits_.rewordings.end() ? text : found->second;
  }

  const std::string* given_task(int64_t episode) const {
    const auto own = edits_.by_episode.find(episode);
    if (own != edits_.by_episode.end()) return &own->second;
    return edits_.for_all ? &*edits_.for_all : nullptr;
  }

  void enter(const std::string& text) {
    if (references_.empty() || !numbers_.try_emplace(text, std::ssize(info_.tasks)).second) return;
    info_.tasks.emplace_back(reworded(text));
  }

  /// Points a column at entry `number` on the steps where it named the task that the episode still has.
  void redirect(Episode& episode, size_t position, int64_t number) const {
    const Feature& feature = schema().features[position];
    const std::vector<std::string>& table = source_->info().tasks;
    const ArrayPtr tasks = tasks_of(schema(), episode);
    const std::vector<std::string_view> texts = texts_of(tasks);
    std::vector<int64_t> numbers = numbers_as_integers(episode.columns[position].values);
    for (size_t step = 0; step < numbers.size(); ++step) {
      int64_t& entry = numbers[step];
      const bool names_task = entry >= 0 && entry < std::ssize(table) && table[entry] == texts.at(step);
      if (names_task || role_of(feature) == Role::TaskNumber) entry = number;
    }
    episode.columns[position].values = conform(integer_column(numbers), feature.type());
  }

  const TaskEdits edits_;
  const size_t task_;
  std::optional<size_t> copy_;
  std::vector<size_t> references_;
  /// Where each given text is in the task table.
  std::map<std::string, int64_t> numbers_;
};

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
