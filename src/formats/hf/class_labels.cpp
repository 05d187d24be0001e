#include "formats/hf/class_labels.h"

#include <algorithm>

#include "base/error.h"
#include "formats/hf/dataset_card.h"
#include "formats/hf/layout.h"
#include "model/feature_roles.h"
#include "table/hf_features.h"

namespace robospool::hf {
namespace {

/// What is inside all the lists that `node` describes.
template <typename Node>
Node& innermost_item(Node& node) {
  if (node.is_array() && node.size() == 1) return innermost_item(node[0]);
  return !hf_kind(node).empty() && node.contains("feature") ? innermost_item(node["feature"]) : node;
}

void collect_class_names(const Json& node, Json& lists) {
  if (hf_kind(node) == "ClassLabel") {
    lists.push_back(member(node, "names"));
  } else if (node.is_structured()) {
    for (const Json& child : node) collect_class_names(child, lists);
  }
}

}  // namespace

std::vector<std::string> class_names_of(const Json& node) {
  const Json& item = innermost_item(node);
  std::vector<std::string> names;
  if (hf_kind(item) != "ClassLabel" || !member(item, "names").is_array()) return names;
  for (const Json& name : item["names"]) names.push_back(name.is_string() ? name.get<std::string>() : dump_json(name));
  return names;
}

Json with_class_names(Json node, const std::vector<std::string>& names) {
  const std::vector<std::string> own = class_names_of(node);
  if (own.empty() || names.empty() || own == names) return node;
  Json& item = innermost_item(node);
  item["names"] = names;
  if (item.contains("num_classes")) item["num_classes"] = names.size();
  return node;
}

void declare_classes(StoredColumn& column, const Json& node) {
  Feature& feature = column.feature;
  if (is_integer(feature.dtype) && !feature.camera) {
    std::vector<std::string> names = class_names_of(node);
    // An episode's id still divides the rows, and a flag of success is still that.
    if (names.empty() || is_bookkeeping(role_of(feature))) return;
    if (role_of(feature) != Role::None) feature.roles = roles_of(feature);
    feature.label_table = feature.stored_name;
    column.class_names = std::move(names);
  } else if (feature.dtype == DType::Other) {
    Json lists;
    collect_class_names(node, lists);
    if (!lists.is_null()) feature.declarations[kFormat].detail["class_names"] = std::move(lists);
  }
}

std::vector<StoredColumn> with_classes_of_card(std::vector<StoredColumn> columns, const Json& info) {
  std::vector<StoredColumn> on_card;
  for (const Json& entry : member(info, "card_features")) {
    try {
      std::ranges::move(declared_columns(features_of_card(Json::array({entry}))), std::back_inserter(on_card));
    } catch (const Error&) {
      continue;  // The files say all else, so an entry that we do not understand does no harm.
    }
  }
  for (const StoredColumn& declared : on_card) {
    if (declared.class_names.empty()) continue;
    const auto column = std::ranges::find(columns, declared.path, &StoredColumn::path);
    if (column == columns.end() || !column->class_names.empty() || !is_integer(column->feature.dtype)) continue;
    const Json& node = member(declared.feature.declaration(kFormat)->detail, "node");
    declare_classes(*column, node);
    if (column->feature.type()->Equals(*declared.feature.type())) {
      column->feature.declarations[kFormat].detail["node"] = node;
    }
  }
  return columns;
}

}  // namespace robospool::hf
