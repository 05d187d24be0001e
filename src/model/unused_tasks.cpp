#include "model/unused_tasks.h"

#include <algorithm>
#include <set>
#include <utility>

#include "model/columns.h"

namespace robospool {
namespace {

constexpr const char* kUsedTasksKey = "used_tasks";

/// Adds the numbers of the tasks that its episodes refer to, to the receipt.
class TaskNotingPart final : public PartWriter {
 public:
  TaskNotingPart(std::unique_ptr<PartWriter> inner, const DatasetInfo& info) : inner_(std::move(inner)), info_(info) {}

  void add(const Episode& episode) override {
    inner_->add(episode);
    for (size_t i = 0; i < std::min(info_.schema.features.size(), episode.columns.size()); ++i) {
      if (!info_.schema.features[i].refers_to_tasks || !episode.columns[i].values) continue;
      for (const double task : numbers_as_doubles(episode.columns[i].values)) {
        if (task >= 0 && task < static_cast<double>(info_.tasks.size())) used_.insert(static_cast<size_t>(task));
      }
    }
  }

  Json close() override {
    Json detail = inner_->close();
    detail[kUsedTasksKey] = used_;
    return detail;
  }

 private:
  const std::unique_ptr<PartWriter> inner_;
  const DatasetInfo& info_;
  std::set<size_t> used_;
};

class TaskPruningWriter final : public Writer {
 public:
  TaskPruningWriter(WriteSpec spec, decltype(Target::make_writer) make)
      : spec_(std::move(spec)), make_(make), inner_(make(spec_)) {}

  std::unique_ptr<PartWriter> begin_part(const Part& part, const LocalPath& folder) const override {
    return std::make_unique<TaskNotingPart>(inner_->begin_part(part, folder), spec_.info);
  }

  StagedDataset finish(std::span<const Receipt> receipts, const LocalPath& staging,
                       const Resources& resources) const override {
    WriteSpec pruned = spec_;
    pruned.info.tasks = tasks_in_use(receipts);
    if (pruned.info.tasks == spec_.info.tasks) return inner_->finish(receipts, staging, resources);
    return make_(pruned)->finish(receipts, staging, resources);
  }

 private:
  std::vector<std::string> tasks_in_use(std::span<const Receipt> receipts) const {
    std::vector<std::string> tasks = spec_.info.tasks;
    tasks.resize(spec_.existing ? spec_.existing->info().tasks.size() : 0);
    for (const Receipt& receipt : receipts) {
      const Json& used = member(receipt.detail, kUsedTasksKey);
      if (used.is_null()) return spec_.info.tasks;  // An earlier version wrote the part.
      for (const size_t task : used.get<std::vector<size_t>>()) {
        const std::string& text = spec_.info.tasks.at(task);
        tasks.resize(std::max(tasks.size(), task + 1));
        tasks[task] = text;
      }
    }
    return tasks;
  }

  const WriteSpec spec_;
  const decltype(Target::make_writer) make_;
  const std::unique_ptr<Writer> inner_;
};

}  // namespace

std::unique_ptr<Writer> without_unused_tasks(const WriteSpec& spec, decltype(Target::make_writer) make) {
  const bool has_numbers = std::ranges::any_of(spec.info.schema.features, &Feature::refers_to_tasks);
  if (!has_numbers || (spec.info.keep_unused_tasks && !spec.existing)) return make(spec);
  return std::make_unique<TaskPruningWriter>(spec, make);
}

}  // namespace robospool
