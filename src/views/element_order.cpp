#include "views/element_order.h"

#include <algorithm>
#include <map>
#include <set>

#include <arrow/array.h>
#include <arrow/util/bitmap_ops.h>

#include "model/columns.h"
#include "model/feature_roles.h"
#include "views/derived.h"
#include "views/merged_schema.h"
#include "views/recipe/inherit.h"

namespace robospool {
namespace {

bool are_distinct(const std::vector<std::string>& names) {
  return std::set<std::string_view>(names.begin(), names.end()).size() == names.size();
}

/// In the order of element_names_of().
void collect_grouped_names(const Json& names, const std::string& group, std::vector<std::string>& flat) {
  if (names.is_string()) flat.push_back(group + names.get<std::string>());
  if (!names.is_structured()) return;
  for (const auto& [key, item] : names.items()) {
    if (names.is_object() && item.is_number()) flat.push_back(group + key);
    collect_grouped_names(item, names.is_object() ? group + key + "." : group, flat);
  }
}

/// For each element of `like`, the position of its namesake in `feature`. Empty unless that is a change of order.
std::vector<int64_t> order_to_match(const Feature& feature, const Feature& like) {
  const std::vector<std::string> own = distinct_element_names(feature);
  const std::vector<std::string> wanted = distinct_element_names(like);
  if (feature.shape != like.shape || own.size() != wanted.size() || own == wanted) return {};
  std::map<std::string_view, int64_t> positions;
  for (const std::string& name : own) positions.emplace(name, std::ssize(positions));
  std::vector<int64_t> order;
  for (const std::string& name : wanted) {
    const auto found = positions.find(name);
    if (found == positions.end()) return {};
    order.push_back(found->second);
  }
  return order;
}

ArrayPtr reordered_values(const ArrayPtr& column, const Shape& shape, const std::vector<int64_t>& order) {
  const int64_t rows = column->length();
  std::vector<int64_t> leaves;
  leaves.reserve(rows * order.size());
  for (int64_t row = 0; row < rows; ++row) {
    for (const int64_t element : order) leaves.push_back(row * std::ssize(order) + element);
  }
  ArrayPtr result = shaped(take_rows(leaf_values(column), leaves), shape, rows);
  if (column->null_count() == 0) return result;
  const Bytes is_valid = allocate_bytes((rows + 7) / 8);
  arrow::internal::CopyBitmap(column->null_bitmap_data(), column->offset(), rows, is_valid->mutable_data(), 0);
  const auto data = result->data()->Copy();
  data->buffers.front() = is_valid;
  data->null_count = column->null_count();
  return arrow::MakeArray(data);
}

}  // namespace

std::vector<std::string> distinct_element_names(const Feature& feature) {
  if (!feature.is_dense_numbers()) return {};
  std::vector<std::string> names = element_names_of(feature);
  if (are_distinct(names)) return names;
  names.clear();
  collect_grouped_names(feature.element_names, "", names);
  return are_distinct(names) ? names : std::vector<std::string>();
}

DatasetPtr with_elements_ordered(DatasetPtr source, const Schema& like, Findings& findings) {
  for (const Feature& wanted : like.features) {
    const std::optional<size_t> position = counterpart_of(wanted, source->schema());
    if (!position) continue;
    Feature feature = source->schema().features[*position];
    const std::vector<int64_t> order = order_to_match(feature, wanted);
    if (order.empty()) continue;
    std::vector<recipe::ElementOrigin> origins;
    origins.reserve(order.size());
    for (const int64_t element : order) origins.push_back({position, element});
    feature.roles.clear();
    feature.ranges.clear();
    recipe::inherit_meaning(feature, origins, source->schema(), findings);
    feature.element_names = wanted.element_names;
    source = derive_feature(source, std::move(feature), {*position},
                            [position = *position, shape = wanted.shape, order](const Episode& episode) {
                              return reordered_values(episode.columns[position].values, shape, order);
                            });
  }
  return source;
}

std::vector<DatasetPtr> with_elements_in_one_order(std::vector<DatasetPtr> sources, Findings& findings) {
  Schema like;
  for (const DatasetPtr& source : sources) {
    for (const Feature& feature : source->schema().features) {
      if (feature.element_names.is_null() || counterpart_of(feature, like)) continue;
      const auto leaves_unnamed = [&](const DatasetPtr& other) {
        const std::optional<size_t> position = counterpart_of(feature, other->schema());
        return position && element_names_of(other->schema().features[*position]).empty();
      };
      if (std::ranges::none_of(sources, leaves_unnamed)) like.features.push_back(feature);
    }
  }
  for (DatasetPtr& source : sources) source = with_elements_ordered(source, like, findings);
  return sources;
}

}  // namespace robospool
