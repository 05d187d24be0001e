#include "model/dataset.h"

#include <algorithm>
#include <numeric>

#include "model/columns.h"

namespace robospool {
namespace {

std::optional<int64_t> total(const std::vector<Split>& splits, std::optional<int64_t> Split::* count) {
  if (splits.empty()) return std::nullopt;
  int64_t sum = 0;
  for (const Split& split : splits) {
    if (!(split.*count) || __builtin_add_overflow(sum, *(split.*count), &sum)) return std::nullopt;
  }
  return sum;
}

class Redescribed : public Dataset {
 public:
  Redescribed(DatasetPtr source, DatasetInfo info) : source_(std::move(source)) { info_ = std::move(info); }

  Episode read(int64_t episode, const ReadRequest& request) const override { return source_->read(episode, request); }
  Episode read_span(int64_t episode, const StepRange& steps, const ReadRequest& request) const override {
    return source_->read_span(episode, steps, request);
  }
  Extent extent(int64_t episode) const override { return source_->extent(episode); }
  int64_t length(int64_t episode) const override { return source_->length(episode); }

 private:
  const DatasetPtr source_;
};

}  // namespace

Episode Dataset::read_span(int64_t episode, const StepRange& steps, const ReadRequest& request) const {
  Episode result = read(episode, request);
  const int64_t first = std::clamp<int64_t>(steps.first, 0, result.length);
  const int64_t count = std::clamp(steps.end(), first, result.length) - first;
  if (count == result.length) return result;
  result.length = count;
  for (size_t i = 0; i < result.columns.size(); ++i) {
    const Feature& feature = schema().features[i];
    if (!request.wants(i) || feature.scope != Scope::Step) continue;
    Column& column = result.columns[i];
    column = feature.camera ? Column{.clip = column.clip.slice(first, count)}
                            : Column{slice_rows(column.values, first, count)};
  }
  return result;
}

DatasetPtr with_info(DatasetPtr source, DatasetInfo info) {
  return std::make_shared<Redescribed>(std::move(source), std::move(info));
}

std::optional<int64_t> DatasetInfo::episodes() const { return total(splits, &Split::episodes); }

std::optional<int64_t> DatasetInfo::steps() const { return total(splits, &Split::steps); }

const std::vector<std::string>* DatasetInfo::table_of(const Feature& feature) const {
  if (feature.refers_to_tasks) return &tasks;
  const auto found = label_tables.find(feature.label_table);
  return found == label_tables.end() ? nullptr : &found->second;
}

std::vector<int64_t> DatasetInfo::shard_starts() const {
  std::vector<int64_t> starts{0};
  for (const Split& split : splits) {
    for (const int64_t count : split.shard_episodes) starts.push_back(starts.back() + count);
  }
  if (starts.back() == episodes().value_or(0)) return starts;
  starts.resize(episodes().value_or(0) + 1);
  std::iota(starts.begin(), starts.end(), 0);
  return starts;
}

ReadRequest request_for(const Schema& schema, const std::vector<size_t>& features, Access access) {
  ReadRequest request{std::vector(schema.features.size(), false), access};
  for (const size_t feature : features) request.features[feature] = true;
  return request;
}

}  // namespace robospool
