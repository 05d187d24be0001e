#include "viewer/shown_episode.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "base/text.h"
#include "model/columns.h"
#include "model/value_json.h"
#include "viewer/bands.h"
#include "viewer/display.h"

namespace robospool::viewer {
namespace {

constexpr int64_t kWholeReadBytes = 128'000'000;
constexpr int64_t kNumbersInReply = 1 << 22;
constexpr size_t kTextLength = 1000;
constexpr int64_t kWrittenValues = 10'000;

/// A sparse read may have to index the episode's whole shard first, which costs more than one small episode.
Access access_for_page(const Dataset& dataset, int64_t position) {
  return dataset.extent(position).bytes <= kWholeReadBytes ? Access::Whole : Access::Sparse;
}

/// Numbers in the fewest digits that tell them apart at their own precision.
void write_out(const Json& value, DType dtype, std::string& text) {
  if (value.is_array()) {
    text += '[';
    for (const Json& item : value) {
      if (&item != &value.front()) text += ", ";
      if (text.size() <= kTextLength) write_out(item, dtype, text);
    }
    text += ']';
  } else if (value.is_number_float() && dtype != DType::Float64 && is_float(dtype)) {
    text += fmt::to_string(value.get<float>());
  } else {
    text += value.is_string() && is_number(dtype) ? value.get<std::string>() : dump_json(value);
  }
}

std::string written_out(const Feature& feature, const ArrayPtr& column, int64_t row) {
  const ArrayPtr value = slice_rows(column, row, 1);
  if (feature.shape.empty() && (feature.dtype == DType::String || feature.dtype == DType::Binary)) {
    const std::string_view text = texts_of(value).front();
    return feature.dtype == DType::String ? shortened(text, kTextLength) : counted(std::ssize(text), "byte");
  }
  if (!has_json_form(feature.type())) return "(cannot be shown)";
  if (const int64_t count = length_of(leaf_values(value)); count > kWrittenValues) return counted(count, "value");
  std::string text;
  write_out(value_to_json(value, 0), feature.dtype, text);
  return shortened(text, kTextLength);
}

/// The least and greatest finite value, over as many steps as are quick to go through.
Json range_of(const ArrayPtr& column, int64_t values_per_step) {
  const int64_t steps = length_of(column);
  const int64_t stride = 1 + steps * values_per_step / kNumbersInReply;
  ValueRange range{HUGE_VAL, -HUGE_VAL};
  for (int64_t step = 0; step < steps; step += stride) {
    for (const double value : numbers_as_doubles(slice_rows(column, step, 1))) {
      if (std::isfinite(value)) range = {std::min(range.low, value), std::max(range.high, value)};
    }
  }
  return range.low <= range.high ? Json{range.low, range.high} : Json{0, 0};
}

}  // namespace

Access access_for_glance(const Dataset& dataset, int64_t position) {
  // Where lengths are not stored, a sparse read needs the index of a whole shard: too much to fetch for one episode.
  const bool needs_far_index = !dataset.info().root.is_local() && !dataset.extent(position).steps;
  return needs_far_index ? access_for_page(dataset, position) : Access::Sparse;
}

ShownEpisode::ShownEpisode(DatasetPtr dataset, int64_t position) : dataset_(std::move(dataset)) {
  const std::vector<Feature>& features = dataset_->schema().features;
  try {
    episode_ = dataset_->read(position, {.access = access_for_page(*dataset_, position)});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Interrupted) throw;
    std::vector<size_t> all(features.size());
    std::iota(all.begin(), all.end(), 0);
    episode_.columns.resize(features.size());
    salvage(position, all);
    if (faults_.size() == features.size()) throw;
    if (faults_.empty()) doubt_ = fault_text(error);
  }
  for (size_t i = 0; i < features.size(); ++i) {
    if (!features[i].camera || faults_.contains(i)) continue;
    cameras_[i] = std::make_unique<CameraFeed>(episode_.columns[i].clip, *features[i].camera);
  }
}

/// Halves the features until each group can be read, or is one feature.
void ShownEpisode::salvage(int64_t position, std::span<const size_t> features) {
  try {
    Episode part =
        dataset_->read(position, request_for(dataset_->schema(), {features.begin(), features.end()}, Access::Sparse));
    episode_.length = part.length;
    for (const size_t i : features) episode_.columns[i] = std::move(part.columns[i]);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Interrupted || features.empty()) throw;
    if (features.size() == 1) return void(faults_.emplace(features.front(), error));
    salvage(position, features.first(features.size() / 2));
    salvage(position, features.subspan(features.size() / 2));
  }
}

const Column& ShownEpisode::column(size_t feature) const {
  if (const auto fault = faults_.find(feature); fault != faults_.end()) throw Error(fault->second);
  return episode_.columns[feature];
}

CameraFeed& ShownEpisode::camera(size_t feature) const {
  column(feature);
  if (!cameras_.contains(feature)) throw Error(ErrorKind::Usage, "feature {} is not a camera", feature);
  return *cameras_.at(feature);
}

std::vector<ShownEpisode::TaskRun> ShownEpisode::tasks() const {
  const auto feature = dataset_->schema().task_position();
  if (!feature || faults_.contains(*feature)) return {};
  const std::vector<std::string_view> texts = texts_of(episode_.columns[*feature].values);
  std::vector<TaskRun> runs;
  for (int64_t step = 0; step < std::ssize(texts); ++step) {
    if (step == 0 || texts[step] != texts[step - 1]) runs.push_back({step, shortened(texts[step], kTextLength)});
  }
  return runs;
}

Json ShownEpisode::describe() const {
  Json result = {{"length", length()},       {"doubt", doubt_},          {"tasks", Json::array()},
                 {"fields", Json::object()}, {"ranges", Json::object()}, {"faults", Json::object()}};
  for (const TaskRun& run : tasks()) result["tasks"].push_back({{"step", run.first_step}, {"text", run.text}});
  result["bands"] = describe_bands(dataset_->info(), episode_);
  for (size_t i = 0; i < episode_.columns.size(); ++i) {
    const Feature& feature = dataset_->schema().features[i];
    const std::string key = std::to_string(i);
    try {
      const ArrayPtr& values = column(i).values;
      if (display_of(feature) == Display::Field) result["fields"][key] = written_out(feature, values, 0);
      if (display_of(feature) == Display::HeatMap) result["ranges"][key] = range_of(values, value_count(feature.shape));
    } catch (const Error& error) {
      result["faults"][key] = error.cause();
    }
  }
  return result;
}

ArrayPtr ShownEpisode::rows(size_t feature, int64_t first, int64_t count) const {
  const ArrayPtr& values = column(feature).values;
  if (!values) throw Error(ErrorKind::Usage, "feature {} is a camera", feature);
  first = std::min(first, length_of(values));
  return slice_rows(values, first, std::min(count, length_of(values) - first));
}

std::string ShownEpisode::numbers(size_t feature, int64_t first, int64_t count) const {
  const Feature& described = dataset_->schema().features[feature];
  if (!described.is_dense_numbers()) throw Error(ErrorKind::Usage, "feature {} is not numbers", feature);
  if (count * value_count(described.shape) > kNumbersInReply) {
    throw Error(ErrorKind::Usage, "a reply holds at most {} numbers", kNumbersInReply);
  }
  const std::vector<double> values = numbers_as_doubles(rows(feature, first, count));
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)};
}

Json ShownEpisode::texts(size_t feature, int64_t first, int64_t count) const {
  const ArrayPtr values = rows(feature, first, count);
  Json result = Json::array();
  for (int64_t row = 0; row < length_of(values); ++row) {
    result.push_back(written_out(dataset_->schema().features[feature], values, row));
  }
  return result;
}

}  // namespace robospool::viewer
