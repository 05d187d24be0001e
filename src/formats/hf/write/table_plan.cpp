#include "formats/hf/write/table_plan.h"

#include <algorithm>
#include <map>
#include <set>

#include <arrow/type.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "formats/hf/class_labels.h"
#include "formats/hf/layout.h"
#include "formats/hf/scan.h"
#include "model/feature_roles.h"
#include "model/writer.h"
#include "table/hf_features.h"

namespace robospool::hf {
namespace {

constexpr int64_t kMostRepeatedValues = 64;

std::string joined(std::span<const std::string> path) { return fmt::format("{}", fmt::join(path, ".")); }

/// Hands out column paths so that no two have one stored name, and no column is also a struct around another.
class Names {
 public:
  bool claim(const ColumnPath& path) {
    if (path.empty() || stored_.contains(joined(path)) || structs_.contains(path)) return false;
    std::vector<ColumnPath> above;
    for (auto end = path.begin() + 1; end != path.end(); ++end) above.emplace_back(path.begin(), end);
    if (std::ranges::any_of(above, [&](const ColumnPath& outer) { return columns_.contains(outer); })) return false;
    structs_.insert(above.begin(), above.end());
    columns_.insert(path);
    stored_.insert(joined(path));
    return true;
  }

  ColumnPath claim_like(std::string name) {
    while (!claim({name})) name += '_';
    return {name};
  }

 private:
  std::set<std::string> stored_;
  std::set<ColumnPath> columns_;
  std::set<ColumnPath> structs_;
};

const Json& declared(const Feature& feature, std::string_view key) {
  static const Json nothing;
  const Declaration* declaration = feature.declaration(kFormat);
  return declaration != nullptr ? member(declaration->detail, key) : nothing;
}

ColumnPath declared_path(const Feature& feature) {
  ColumnPath path;
  for (const Json& name : as_array(declared(feature, "path"), "a column's path"))
    path.push_back(as_text(name, "a name"));
  return path;
}

/// Whether a node that once described the feature still does.
bool fits(const Json& node, const Feature& feature) try {
  if (node.is_null()) return false;
  const TypePtr type = hf_type(node);
  if (feature.dtype == DType::Other) return type->Equals(feature.type());
  const auto allows = [](int64_t declared_size, int64_t size) { return declared_size < 0 || declared_size == size; };
  return describe_type(type).dtype == feature.dtype &&
         std::ranges::equal(declared_shape(node, type), feature.shape, allows);
} catch (const Error&) {
  return false;
}

/// `List` is unknown to datasets before version 4.
Json in_old_spelling(Json node) {
  if (hf_kind(node) == "List" && node["feature"].is_object() && hf_kind(node["feature"]).empty()) {
    if (integer_member(node, "length").value_or(-1) < 0) node = Json::array({node["feature"]});
  } else if (hf_kind(node) == "List") {
    node["_type"] = "Sequence";
  }
  if (!node.is_structured()) return node;
  for (Json& child : node) child = in_old_spelling(std::move(child));
  return node;
}

Json node_for(const Placement& placement) {
  const Feature& feature = placement.feature;
  const Json& original = declared(feature, "node");
  if (feature.camera && feature.camera->coding != Coding::Raw)
    return hf_kind(original) == "Image" ? original : hf_image_node();
  if (placement.packing == Packing::JsonText) return hf_node(DType::String, {});
  if (fits(original, feature)) return in_old_spelling(original);
  return feature.dtype == DType::Other ? hf_node(feature.type()) : hf_node(feature.dtype, feature.shape);
}

Packing packing_for(const Feature& feature) {
  if (feature.dtype == DType::String && feature.any_bytes) return Packing::EscapedText;
  if (feature.dtype != DType::Other || fits(declared(feature, "node"), feature)) return Packing::Plain;
  // A reader would take a struct apart into several features.
  const bool is_struct = feature.type()->id() == arrow::Type::STRUCT;
  return is_struct || hf_node(feature.type()).is_null() ? pack_as_json(feature) : Packing::Plain;
}

bool is_small(const Feature& feature) {
  return (is_number(feature.dtype) || feature.dtype == DType::String) && is_fixed(feature.shape) &&
         value_count(feature.shape) <= kMostRepeatedValues;
}

Source source_of(const Feature& feature, const DatasetInfo& info) {
  if (feature.added_for != kFormat || feature.scope != Scope::Step || !feature.shape.empty()) return Source::Feature;
  if (role_of(feature) == Role::EpisodeNumber) return Source::EpisodeIndex;
  if (role_of(feature) == Role::StepNumber) return Source::FrameIndex;
  return role_of(feature) == Role::Time && info.fps ? Source::Timestamp : Source::Feature;
}

/// The schema's features, and after them the ones that users of a flat table would miss.
std::vector<Feature> with_added_features(const DatasetInfo& info) {
  const EpisodeMarkers markers = find_markers(info.schema);
  const auto source = info.declarations.find(kFormat);
  const bool was_untimed = source != info.declarations.end() && flag_member(source->second, "untimed");

  std::vector<Feature> features = info.schema.features;
  const auto add = [&](const char* name, DType dtype) {
    if (!info.schema.find(name, Scope::Step)) features.push_back({.name = name, .dtype = dtype, .added_for = kFormat});
  };
  if (markers.episode == nullptr) add("episode_index", DType::Int64);
  if (markers.counter == nullptr) add("frame_index", DType::Int64);
  if (info.fps && !was_untimed) add("timestamp", DType::Float32);
  return features;
}

/// A merge may have added to the names that a ClassLabel was read with.
void update_class_names(Feature& feature, const DatasetInfo& info) {
  const std::vector<std::string>* names = info.table_of(feature);
  if (names == nullptr || declared(feature, "node").is_null()) return;
  feature.declarations[kFormat].detail["node"] = with_class_names(declared(feature, "node"), *names);
}

ColumnPath claim_name(const Feature& feature, Names& names) {
  if (names.claim({feature.name})) return {feature.name};
  return names.claim_like((feature.scope == Scope::Episode ? "episode." : "") + feature.name);
}

/// Those that were columns before have the first choice, and episode features the last.
std::vector<ColumnPath> paths_for(const std::vector<Feature>& features) {
  Names names;
  std::vector<ColumnPath> paths(features.size());
  for (size_t i = 0; i < features.size(); ++i) {
    if (ColumnPath path = declared_path(features[i]); features[i].scope == Scope::Step && names.claim(path))
      paths[i] = path;
  }
  for (const Scope scope : {Scope::Step, Scope::Episode}) {
    for (size_t i = 0; i < features.size(); ++i) {
      if (features[i].scope != scope || !paths[i].empty()) continue;
      paths[i] = claim_name(features[i], names);
    }
  }
  return paths;
}

std::vector<HfColumn> gathered(const std::vector<PlannedColumn>& columns, const std::vector<Placement>& placements) {
  Json tree;
  for (const PlannedColumn& column : columns) {
    Json* place = &tree;
    for (const std::string& name : column.path) place = &(*place)[name];
    *place = node_for(placements[column.feature]);
  }
  std::vector<HfColumn> top;
  for (const auto& [name, node] : tree.items()) top.push_back({name, node});
  return top;
}

/// Each feature where its namesake in `existing` is stored, else under a free name.
std::vector<Placement> place_beside(const std::vector<Feature>& features, const Schema& existing,
                                    const std::vector<StoredColumn>& columns) {
  Names names;
  for (const StoredColumn& column : columns) names.claim(column.path);
  std::map<std::pair<Scope, std::string>, const Feature*> namesakes;
  for (const Feature& feature : existing.features) {
    names.claim({feature.stored_name});
    namesakes[{feature.scope, feature.name}] = &feature;
  }
  std::vector<Placement> placements;
  for (const Feature& feature : features) {
    if (const auto old = namesakes.find({feature.scope, feature.name}); old != namesakes.end()) {
      placements.push_back({feature, old->second->stored_name, packing_for(*old->second)});
    } else {
      placements.push_back({feature, claim_name(feature, names).front(), packing_for(feature)});
    }
  }
  return placements;
}

const Feature& feature_stored_in(const StoredColumn& column, const Schema& schema) {
  const auto found = std::ranges::find(schema.features, column.feature.stored_name, &Feature::stored_name);
  return found == schema.features.end() ? column.feature : *found;
}

/// For a column of the existing rows that the new episodes do not bring. Ids and row numbers are only placeholders
/// here, which Numbering replaces.
Source source_of_absent(const Feature& feature, const DatasetInfo& info) {
  const Role role = role_of(feature);
  if (role == Role::EpisodeNumber || role == Role::EpisodeName) return Source::EpisodeIndex;
  if (role == Role::StepNumber || role == Role::RowNumber) return Source::FrameIndex;
  if (role == Role::Time && info.fps) return Source::Timestamp;
  throw Error(ErrorKind::Usage, "the dataset has this column, and the new episodes do not")
      .at({.feature = feature.name});
}

}  // namespace

TablePlan plan_table(const DatasetInfo& info) {
  std::vector<Feature> features = with_added_features(info);
  for (Feature& feature : features) update_class_names(feature, info);
  const std::vector<ColumnPath> paths = paths_for(features);
  TablePlan plan{.fps = info.fps.value_or(0)};
  std::vector<PlannedColumn> repeats;
  for (size_t i = 0; i < features.size(); ++i) {
    const Feature& feature = features[i];
    const Placement& placement =
        plan.placements.emplace_back(Placement{feature, joined(paths[i]), packing_for(feature)});
    const PlannedColumn column{paths[i], hf_type(node_for(placement)), source_of(feature, info), i};
    if (feature.scope == Scope::Step) {
      plan.columns.push_back(column);
    } else if (is_small(feature)) {
      repeats.push_back(column);
    }
  }
  plan.columns.insert(plan.columns.end(), repeats.begin(), repeats.end());
  plan.schema = hf_schema(gathered(plan.columns, plan.placements));
  return plan;
}

TablePlan plan_appended_table(const DatasetInfo& info, const DatasetInfo& existing, SchemaPtr schema,
                              const std::vector<StoredColumn>& columns) {
  TablePlan plan{.schema = std::move(schema), .fps = info.fps.value_or(0)};
  plan.placements = place_beside(info.schema.features, existing.schema, columns);
  std::map<std::string, size_t> unstored;
  for (size_t i = 0; i < plan.placements.size(); ++i) unstored[plan.placements[i].stored_name] = i;
  for (const StoredColumn& column : columns) {
    const auto entry = unstored.extract(column.feature.stored_name);
    const size_t position = entry ? entry.mapped() : plan.placements.size();
    const Feature feature = entry ? plan.placements[position].feature : feature_stored_in(column, existing.schema);
    if (!entry) plan.placements.push_back({feature, column.feature.stored_name});
    if (!column.class_names.empty()) require_known_classes(feature, column.class_names.size(), info);
    const Source source = entry ? source_of(feature, info) : source_of_absent(feature, info);
    plan.columns.push_back({column.path, column.field->type(), source, position});
  }
  for (const auto& [name, position] : unstored) {
    if (plan.placements[position].feature.scope == Scope::Episode) continue;
    throw Error(ErrorKind::Unsupported, "the dataset's first file has no column for it")
        .at({.feature = plan.placements[position].feature.name})
        .advise("Leave it out with --drop, or merge the datasets into a new one.");
  }
  return plan;
}

}  // namespace robospool::hf
