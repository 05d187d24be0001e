#include "formats/folders/columns.h"

#include <algorithm>

#include <arrow/array/util.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "model/columns.h"
#include "model/conform.h"

namespace robospool::folders {
namespace {

void require_like(const Feature& own, const Feature& feature) {
  const bool has_other_shape = own.shape != feature.shape && is_fixed(own.shape) && is_fixed(feature.shape);
  if (own.camera.has_value() != feature.camera.has_value() || (has_other_shape && feature.scope == Scope::Step) ||
      (own.camera && (own.shape != feature.shape || own.dtype != feature.dtype))) {
    throw Error(ErrorKind::Corrupt, "it is {} {} here, and {} {} in other episodes", to_string(own.dtype),
                to_string(own.shape), to_string(feature.dtype), to_string(feature.shape))
        .classify("feature-shape-mismatch")
        .advise("Leave the feature out with --drop, or the episode with --drop-episodes.");
  }
  if (own.element_names == feature.element_names) return;
  if (own.element_names.is_array() && feature.element_names.is_array() &&
      std::ranges::is_permutation(own.element_names.get<std::vector<std::string>>(),
                                  feature.element_names.get<std::vector<std::string>>()))
    return;
  throw Error(ErrorKind::Corrupt, "its columns are {} here, and {} in the first episode that has it",
              shortened(dump_json(own.element_names), 200), shortened(dump_json(feature.element_names), 200))
      .classify("column-type-drift")
      .advise("Give the columns the same names in every episode, or leave this one out with --drop-episodes.");
}

/// Puts a vector's columns, which have the dataset's names, in the dataset's order.
ArrayPtr in_order(const ArrayPtr& values, const Feature& own, const Json& names) {
  if (own.element_names == names) return values;
  const std::vector<double> stored = numbers_as_doubles(leaf_values(values));
  std::vector<double> numbers(stored.size());
  for (size_t to = 0; to < names.size(); ++to) {
    const size_t from =
        std::find(own.element_names.begin(), own.element_names.end(), names[to]) - own.element_names.begin();
    for (size_t row = 0; row < stored.size(); row += names.size()) numbers[row + to] = stored[row + from];
  }
  return shaped(number_column(numbers, own.dtype), own.shape, length_of(values));
}

ArrayPtr read_lists(const Series& series, const Feature& feature, const StepRange& steps) {
  const int64_t first = series.bounds[steps.first];
  const int64_t count = series.bounds[steps.end()] - first;
  const ArrayPtr rows = count > 0 ? series.read({first, count}, false).values
                                  : slice_rows(series.read({0, std::min<int64_t>(series.rows, 1)}, false).values, 0, 0);
  std::vector<int64_t> counts;
  for (int64_t step = steps.first; step < steps.end(); ++step)
    counts.push_back(series.bounds[step + 1] - series.bounds[step]);
  return listed(conform(in_order(rows, series.feature, feature.element_names), feature.type()), counts);
}

Column read_steps(const Series& series, const StepRange& steps, bool is_random_access) {
  std::vector<int64_t> rows;
  StepRange stored = steps;
  if (steps.count == 0) {
    stored = {0, 1};
  } else if (series.picks.empty()) {
    return series.read(steps, is_random_access);
  } else {
    stored = {series.picks[steps.first], series.picks[steps.end() - 1] - series.picks[steps.first] + 1};
    for (int64_t step = steps.first; step < steps.end(); ++step) rows.push_back(series.picks[step] - stored.first);
  }
  const Column column = series.read(stored, is_random_access);
  return series.feature.camera ? Column{.clip = column.clip.take(rows)} : Column{take_rows(column.values, rows)};
}

}  // namespace

Column read_column(const Contents& contents, const Feature& feature, int64_t number, const StepRange& steps,
                   bool is_random_access) {
  const auto series = std::ranges::find_if(contents.series, [&](const Series& one) {
    return one.feature.scope == feature.scope && one.feature.name == feature.name;
  });
  if (series == contents.series.end()) {
    if (feature.scope == Scope::Episode) return {ok(arrow::MakeArrayOfNull(feature.type(), 1))};
    throw Error(ErrorKind::Missing, "there is no '{}' here, as in other episodes", feature.stored_name)
        .classify("file-missing")
        .advise("Leave the feature out with --drop, or the episode with --drop-episodes.");
  }
  const Place place{.file = series->file.str(), .episode = number, .feature = feature.name};
  return within(place, [&] {
    if (series->fault) throw Error(*series->fault);
    require_like(series->feature, feature);
    if (!series->bounds.empty()) return Column{read_lists(*series, feature, steps)};
    Column column = series->is_field() ? series->read({0, 1}, false) : read_steps(*series, steps, is_random_access);
    if (feature.camera) return Column{.clip = column.clip.found_at(place)};
    return Column{conform(in_order(column.values, series->feature, feature.element_names), feature.type())};
  });
}

}  // namespace robospool::folders
