#include "model/segments.h"

#include <algorithm>
#include <functional>
#include <unordered_map>

#include <arrow/array/util.h>
#include <arrow/type.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "model/columns.h"
#include "model/conform.h"
#include "model/task_numbers.h"

namespace robospool {
namespace {

/// Extends a table of texts without moving its entries.
class TextTable {
 public:
  explicit TextTable(std::vector<std::string>& entries) : entries_(entries) {
    for (size_t i = 0; i < entries.size(); ++i) numbers_.try_emplace(entries[i], i);
  }

  /// Adds the texts that it lacks, and returns where each of `texts` is in it.
  std::vector<int64_t> add(const std::vector<std::string>& texts) {
    std::vector<int64_t> positions;
    positions.reserve(texts.size());
    for (const std::string& text : texts) {
      const auto [found, is_new] = numbers_.try_emplace(text, std::ssize(entries_));
      if (is_new) entries_.push_back(text);
      positions.push_back(found->second);
    }
    return positions;
  }

 private:
  std::vector<std::string>& entries_;
  std::unordered_map<std::string, int64_t> numbers_;
};

/// The tables of a view, while its sources add to them.
struct Tables {
  explicit Tables(DatasetInfo& info) : info(info), tasks(info.tasks) {}

  /// Null if the feature refers to none.
  TextTable* of(const Feature& feature) {
    if (feature.refers_to_tasks) return &tasks;
    if (feature.label_table.empty()) return nullptr;
    return &labels.try_emplace(feature.label_table, info.label_tables[feature.label_table]).first->second;
  }

  DatasetInfo& info;
  TextTable tasks;
  std::map<std::string, TextTable> labels;
};

/// The instruction of an episode, for a feature that holds only one.
ArrayPtr single_task(const ArrayPtr& tasks) {
  std::vector<std::string_view> texts = texts_of(tasks);
  if (std::ranges::adjacent_find(texts, std::not_equal_to()) != texts.end()) {
    throw Error(ErrorKind::Unsupported, "the task changes within the episode, and this feature holds only one")
        .advise("Give the episode one task with --task-for, or cut it in several with --edits.");
  }
  texts.resize(1);
  return text_column(texts);
}

bool is_list_of_records(const Feature& feature) {
  if (feature.dtype != DType::Other) return false;
  const arrow::Type::type id = feature.type()->id();
  return id == arrow::Type::LIST || id == arrow::Type::LARGE_LIST;
}

ArrayPtr absent_column(const Feature& feature, int64_t steps) {
  const TypePtr type = feature.type();
  if (feature.scope == Scope::Episode) return ok(arrow::MakeArrayOfNull(type, 1));
  if (!is_list_of_records(feature)) return ok(arrow::MakeArrayOfNull(type, steps));
  return conform(listed(ok(arrow::MakeEmptyArray(type->field(0)->type())), std::vector<int64_t>(steps, 0)), type);
}

/// Throws if the source's numbers would come to mean other classes in the view, or none. A reader lists the names of
/// classes that cannot be renumbered, such as a picture's, under "class_names" in its declaration.
void require_same_classes(const Feature& stored, const Feature& feature, const DatasetInfo& source) {
  bool differ = !stored.label_table.empty() && feature.label_table.empty() && !feature.refers_to_tasks;
  for (const auto& [format, declaration] : stored.declarations) {
    const Json& names = member(declaration.detail, "class_names");
    if (names.is_null()) continue;
    differ |= std::ranges::any_of(feature.declarations, [&](const auto& entry) {
      const Json& others = member(entry.second.detail, "class_names");
      return !others.is_null() && others != names;
    });
  }
  if (!differ) return;
  throw Error(ErrorKind::Usage, "its class names are not those of the other episodes, and it cannot be renumbered")
      .at({.file = source.root.str(), .feature = feature.name})
      .advise("Leave it out with --drop " + shell_quoted(feature.name) + ".");
}

/// A source, and how each of the view's features is made from its episodes.
class SegmentSource {
 public:
  SegmentSource(DatasetPtr dataset, const Schema& schema, Tables& tables) : dataset_(std::move(dataset)) {
    const Schema& own = dataset_->schema();
    const std::optional<size_t> task = schema.task_position();
    std::map<std::pair<std::string_view, Scope>, size_t> by_name;
    for (size_t i = 0; i < own.features.size(); ++i) {
      by_name.try_emplace({own.features[i].name, own.features[i].scope}, i);
    }
    tables.tasks.add(dataset_->info().tasks);
    for (size_t i = 0; i < schema.features.size(); ++i) {
      const Feature& feature = schema.features[i];
      Origin& origin = origins_.emplace_back();
      if (const auto found = by_name.find({feature.name, feature.scope}); found != by_name.end()) {
        // Two features may share a name until --rename parts them.
        const bool is_in_place =
            i < own.features.size() && own.features[i].name == feature.name && own.features[i].scope == feature.scope;
        origin.position = is_in_place ? i : found->second;
      }
      if (i == task && (!origin.position || origin.position != own.task_position())) {
        origin = {.position = own.task_position(), .is_moved_task = true};
      } else if (origin.position) {
        const Feature& stored = own.features[*origin.position];
        require_same_classes(stored, feature, dataset_->info());
        origin.needs_conforming = !feature.camera && !stored.type()->Equals(*feature.type());
        const std::vector<std::string>* table = dataset_->info().table_of(stored);
        if (TextTable* united = tables.of(feature); united != nullptr && table != nullptr) {
          origin.numbers = united->add(*table);
        }
      } else if (!may_be_absent(feature)) {
        throw Error(ErrorKind::Corrupt, "it lacks this feature, which the other episodes have")
            .at({.file = dataset_->info().root.str(), .feature = feature.name});
      }
    }
  }

  const Dataset& dataset() const { return *dataset_; }

  /// Call once every source has added to the tables. Where a table is still the source's, its numbers stay as they are.
  void compare_tables(const DatasetInfo& info) {
    for (size_t i = 0; i < origins_.size(); ++i) {
      if (!origins_[i].numbers) continue;
      const auto* own = dataset_->info().table_of(dataset_->schema().features[*origins_[i].position]);
      const auto* united = info.table_of(info.schema.features[i]);
      if (united == nullptr || *own == *united) origins_[i].numbers.reset();
    }
  }

  ReadRequest own_request(const ReadRequest& request) const {
    ReadRequest inner = request;
    inner.features.assign(dataset_->schema().features.size(), false);
    for (size_t i = 0; i < origins_.size(); ++i) {
      if (request.wants(i) && origins_[i].position) inner.features[*origins_[i].position] = true;
    }
    return inner;
  }

  /// The view's feature `i`, from an episode in the source's schema.
  Column column(size_t i, const Feature& feature, const Episode& stored, int64_t episode) const {
    const Origin& origin = origins_[i];
    if (!origin.is_moved_task) {
      if (!origin.position) return {absent_column(feature, stored.length)};
      if (!origin.numbers && !origin.needs_conforming) return stored.columns[*origin.position];
    }
    return within({.file = dataset_->info().root.str(), .episode = episode, .feature = feature.name}, [&]() -> Column {
      if (origin.is_moved_task) {
        const ArrayPtr tasks = tasks_of(dataset_->schema(), stored);
        return {feature.scope == Scope::Step ? tasks : single_task(tasks)};
      }
      const ArrayPtr& values = stored.columns[*origin.position].values;
      // A number that named no entry must not come to name another source's.
      if (origin.numbers) return {renumber_tasks(values, feature, *origin.numbers, UnknownTask::BecomesNone)};
      return {conform(values, feature.type())};
    });
  }

 private:
  /// Where one of the view's features comes from.
  struct Origin {
    std::optional<size_t> position;
    /// It is the view's task, and the source keeps its own in another feature or has none.
    bool is_moved_task = false;
    bool needs_conforming = false;
    /// Where each entry of the source's table is in the view's, if the feature must be renumbered.
    std::optional<std::vector<int64_t>> numbers;
  };

  DatasetPtr dataset_;
  std::vector<Origin> origins_;
};

class SegmentedDataset final : public Dataset {
 public:
  SegmentedDataset(DatasetInfo info, std::vector<DatasetPtr> sources, std::vector<Segment> segments)
      : segments_(std::move(segments)) {
    info_ = std::move(info);
    sources_.reserve(sources.size());
    Tables tables(info_);
    for (DatasetPtr& source : sources) sources_.emplace_back(std::move(source), info_.schema, tables);
    for (SegmentSource& source : sources_) source.compare_tables(info_);
    int64_t first = 0;
    for (Split& split : info_.splits) {
      if (!split.steps) split.steps = count_steps(first, split.episodes.value());
      first += split.episodes.value();
    }
  }

  Episode read(int64_t episode, const ReadRequest& request) const override {
    const Segment& segment = segments_.at(episode);
    const SegmentSource& source = sources_[segment.source];
    const ReadRequest inner = source.own_request(request);
    return assemble(segment, request,
                    segment.steps ? segment.steps->read(source.dataset(), segment.episode, inner)
                                  : source.dataset().read(segment.episode, inner));
  }

  Episode read_span(int64_t episode, const StepRange& steps, const ReadRequest& request) const override {
    const Segment& segment = segments_.at(episode);
    if (segment.steps) return Dataset::read_span(episode, steps, request);
    const SegmentSource& source = sources_[segment.source];
    return assemble(segment, request, source.dataset().read_span(segment.episode, steps, source.own_request(request)));
  }

  Extent extent(int64_t episode) const override {
    const Segment& segment = segments_.at(episode);
    const Extent whole = sources_[segment.source].dataset().extent(segment.episode);
    return segment.steps ? segment.steps->extent(whole) : whole;
  }

  int64_t length(int64_t episode) const override {
    const Segment& segment = segments_.at(episode);
    const Dataset& source = sources_[segment.source].dataset();
    return segment.steps ? segment.steps->length(source, segment.episode) : source.length(segment.episode);
  }

 private:
  /// The view's columns, from steps in the source's schema.
  Episode assemble(const Segment& segment, const ReadRequest& request, const Episode& stored) const {
    const std::vector<Feature>& features = schema().features;
    Episode result{stored.length, std::vector<Column>(features.size())};
    for (size_t i = 0; i < features.size(); ++i) {
      if (!request.wants(i)) continue;
      if (segment.overrides && segment.overrides->contains(i)) {
        const std::vector<int64_t> rows(features[i].scope == Scope::Step ? result.length : 1, 0);
        result.columns[i].values = take_rows(segment.overrides->at(i), rows);
      } else {
        result.columns[i] = sources_[segment.source].column(i, features[i], stored, segment.episode);
      }
    }
    return result;
  }

  std::optional<int64_t> count_steps(int64_t first, int64_t episodes) const {
    int64_t sum = 0;
    for (int64_t episode = first; episode < first + episodes; ++episode) {
      const std::optional<int64_t> steps = extent(episode).steps;
      if (!steps) return std::nullopt;
      sum += *steps;
    }
    return sum;
  }

  std::vector<SegmentSource> sources_;
  const std::vector<Segment> segments_;
};

}  // namespace

bool may_be_absent(const Feature& feature) {
  return feature.scope == Scope::Episode || (feature.is_optional && !feature.camera) || is_list_of_records(feature);
}

DatasetPtr join_segments(DatasetInfo info, std::vector<DatasetPtr> sources, std::vector<Segment> segments) {
  return std::make_shared<SegmentedDataset>(std::move(info), std::move(sources), std::move(segments));
}

DatasetPtr concatenate_datasets(DatasetInfo info, std::vector<DatasetPtr> sources) {
  std::erase_if(sources, [](const DatasetPtr& source) { return source->size() == 0; });
  std::vector<Segment> segments;
  for (size_t source = 0; source < sources.size(); ++source) {
    for (int64_t episode = 0, size = sources[source]->size(); episode < size; ++episode) {
      segments.push_back({source, episode});
    }
  }
  return join_segments(std::move(info), std::move(sources), std::move(segments));
}

DatasetPtr with_steps(DatasetPtr source, const std::shared_ptr<const StepRule>& rule, DatasetInfo info) {
  std::vector<Segment> segments;
  for (int64_t episode = 0, size = source->size(); episode < size; ++episode) segments.push_back({0, episode, rule});
  for (Split& split : info.splits) split.steps.reset();
  return join_segments(std::move(info), {std::move(source)}, std::move(segments));
}

}  // namespace robospool
