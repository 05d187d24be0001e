#include "formats/hf/stored_columns.h"

#include <map>
#include <set>

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "base/limits.h"
#include "formats/hf/class_labels.h"
#include "formats/hf/layout.h"
#include "model/customary_names.h"
#include "table/hf_features.h"

namespace robospool::hf {
namespace {

/// Null if it is absent or is not JSON: such metadata only adds to what the Arrow types say.
Json metadata_entry(const std::shared_ptr<const arrow::KeyValueMetadata>& metadata, std::string_view key) try {
  return metadata && metadata->Contains(key) ? parse_json(*metadata->Get(key)) : Json();
} catch (const Error&) {
  return nullptr;
}

bool agrees(const Json& node, const TypePtr& type) try {
  return !node.is_null() && hf_type(node)->Equals(type);
} catch (const Error&) {
  return false;
}

bool has_field(const TypePtr& type, const std::string& name) {
  return type->id() == arrow::Type::STRUCT && static_cast<const arrow::StructType&>(*type).GetFieldIndex(name) >= 0;
}

bool is_media_file(const TypePtr& type) {
  return type->num_fields() == 2 && has_field(type, "bytes") && has_field(type, "path");
}

/// The node for one field of a struct. A Sequence of structs stands for a struct of lists.
Json child_node(const Json& node, const std::string& name) {
  if (hf_kind(node).empty()) return member(node, name);
  const Json& item = member(member(node, "feature"), name);
  if (hf_kind(node) != "Sequence" || item.is_null()) return nullptr;
  return {{"feature", item}, {"length", integer_member(node, "length").value_or(-1)}, {"_type", "List"}};
}

StoredColumn leaf_column(const arrow::Field& field, ColumnPath path, Json node) {
  const TypePtr& type = field.type();
  const std::string kind = hf_kind(node);
  const std::string stored_name = fmt::format("{}", fmt::join(path, "."));
  StoredColumn column{std::move(path), CellType::Values, false, feature_of_type(dotted_name(stored_name), type),
                      field.Copy()};
  Feature& feature = column.feature;
  feature.stored_name = stored_name;
  const Json as_declared = node;
  if (!agrees(node, type)) node = extension_node(field);
  if (!agrees(node, type)) node = nullptr;
  feature.declarations[kFormat] = {
      stored_name, {}, {{"path", column.path}, {"node", node.is_null() ? hf_node(type) : node}}};

  if (kind == "Image" && (is_media_file(type) || (feature.dtype == DType::Binary && feature.shape.empty()))) {
    make_camera(column, CellType::Files);
  } else if (kind == "VideoFrame" && has_field(type, "path") && has_field(type, "timestamp")) {
    make_camera(column, CellType::VideoFrames);
  } else if (is_number(feature.dtype)) {
    set_shape(column, declared_shape(node, type));
    column.has_open_shape = !is_fixed(feature.shape) && !node.contains("shape");
  }
  declare_classes(column, as_declared);
  return column;
}

void add_columns(const arrow::Field& field, ColumnPath path, const Json& node, std::vector<StoredColumn>& columns) {
  path.push_back(field.name());
  limits::check(static_cast<int64_t>(path.size()), limits::kNesting, "the depth of a struct");
  limits::check(static_cast<int64_t>(columns.size()), limits::kFeatures, "the number of features");
  const TypePtr& type = field.type();
  const bool is_group = type->id() == arrow::Type::STRUCT && type->num_fields() > 0 && !is_media_file(type) &&
                        hf_kind(node) != "VideoFrame";
  if (!is_group)
    return columns.push_back(within({.feature = field.name()}, [&] { return leaf_column(field, path, node); }));
  for (const auto& child : type->fields()) add_columns(*child, path, child_node(node, child->name()), columns);
}

void make_values(StoredColumn& column) {
  column.cell_type = CellType::Values;
  column.feature.name = feature_name(column.path);
  column.feature.camera.reset();
  column.feature.declarations[kFormat].coding.reset();
}

/// The columns for which two files declare different class names, as splits that were encoded one by one do.
std::set<ColumnPath> contrary_classes(std::span<const SchemaPtr> schemas) {
  std::map<ColumnPath, Json> first_names;
  std::set<ColumnPath> contrary;
  for (size_t i = 0; i < schemas.size() && schemas.size() > 1; ++i) {
    if (i > 0 && schemas[i]->Equals(*schemas[i - 1], /*check_metadata=*/true)) continue;
    const Json own = own_features(*schemas[i]);
    std::vector<StoredColumn> columns;
    for (const auto& field : schemas[i]->fields()) add_columns(*field, {}, member(own, field->name()), columns);
    for (const StoredColumn& column : columns) {
      const Json names = column.class_names.empty() ? member(column.feature.declaration(kFormat)->detail, "class_names")
                                                    : Json(column.class_names);
      if (!names.is_null() && first_names.try_emplace(column.path, names).first->second != names) {
        contrary.insert(column.path);
      }
    }
  }
  return contrary;
}

}  // namespace

Json extension_node(const arrow::Field& field) {
  const Json said = metadata_entry(field.metadata(), "ARROW:extension:metadata");
  if (!said.is_array() || said.size() != 2) return nullptr;
  return {{"shape", said[0]}, {"dtype", said[1]}, {"_type", fmt::format("Array{}D", said[0].size())}};
}

Json own_features(const arrow::Schema& schema) {
  return member(member(metadata_entry(schema.metadata(), "huggingface"), "info"), "features");
}

bool is_wider(const Feature& wide, const Feature& narrow) {
  if (wide.camera || narrow.camera || wide.dtype == narrow.dtype) return false;
  // Where every value was None, no type could be inferred.
  if (narrow.dtype == DType::Other) return narrow.other_type->id() == arrow::Type::NA;
  const auto rank = [](DType dtype) { return std::pair(is_float(dtype), byte_width(dtype)); };
  return is_number(wide.dtype) && is_number(narrow.dtype) && rank(wide.dtype) > rank(narrow.dtype);
}

std::vector<StoredColumn> stored_columns(std::span<const SchemaPtr> schemas, const Json& features) {
  std::vector<StoredColumn> columns;
  std::map<ColumnPath, size_t> positions;
  for (size_t i = 0; i < schemas.size(); ++i) {
    if (i > 0 && schemas[i]->Equals(*schemas[i - 1])) continue;
    const Json own = own_features(*schemas[i]);
    std::vector<StoredColumn> found;
    for (const auto& field : schemas[i]->fields()) {
      const Json& declared = member(features, field->name());
      add_columns(*field, {}, declared.is_null() ? member(own, field->name()) : declared, found);
    }
    for (StoredColumn& column : found) {
      const auto [position, is_new] = positions.try_emplace(column.path, columns.size());
      if (is_new) {
        columns.push_back(std::move(column));
      } else if (is_wider(column.feature, columns[position->second].feature)) {
        columns[position->second] = std::move(column);
      }
    }
  }
  const std::set<ColumnPath> contrary = contrary_classes(schemas);
  for (StoredColumn& column : columns) column.has_contrary_classes = contrary.contains(column.path);
  return columns;
}

std::vector<StoredColumn> declared_columns(const Json& features) {
  std::vector<StoredColumn> columns;
  for (const auto& entry : as_object(features, "features").items()) {
    const TypePtr type = within({.feature = entry.key()}, [&] { return hf_type(entry.value()); });
    add_columns(arrow::Field(entry.key(), type), {}, entry.value(), columns);
  }
  return columns;
}

SchemaPtr schema_of_features(const Json& features) {
  std::vector<HfColumn> columns;
  for (const auto& [name, node] : as_object(features, "features").items()) columns.push_back({name, node});
  return hf_schema(columns);
}

std::vector<StoredColumn> with_side_file(std::vector<StoredColumn> columns, const Json& side_file) {
  std::map<std::string, bool> is_camera;
  for (const Json& entry : member(side_file, "features")) {
    const Json& name = member(entry, "stored_name");
    if (name.is_string()) is_camera.emplace(name, !member(entry, "camera").is_null());
  }
  for (StoredColumn& column : columns) {
    const auto entry = is_camera.find(column.feature.stored_name);
    if (entry == is_camera.end() || entry->second) continue;
    column.is_in_side_file = true;
    if (column.cell_type == CellType::Pixels) make_values(column);
  }
  return columns;
}

void set_shape(StoredColumn& column, Shape shape) {
  Feature& feature = column.feature;
  feature.shape = std::move(shape);
  make_values(column);
  if (!is_fixed(feature.shape)) return;
  value_count(feature.shape);
  if (looks_like_picture(feature.dtype, feature.shape)) make_camera(column, CellType::Pixels);
}

void make_camera(StoredColumn& column, CellType cell_type) {
  column.cell_type = cell_type;
  Feature& feature = column.feature;
  feature.name = camera_name(feature.stored_name);
  feature.camera = Camera{.is_exact = cell_type == CellType::Pixels || is_named_as_label_picture(feature.name)};
  if (cell_type == CellType::Pixels) {
    feature.camera->coding = feature.declarations[kFormat].coding = Coding::Raw;
    return;
  }
  feature.dtype = DType::UInt8;
  feature.shape = {-1, -1, 3};
  feature.other_type = nullptr;
}

Shape declared_shape(const Json& node, const TypePtr& type) {
  if (!hf_kind(node).starts_with("Array")) return describe_type(type).shape;
  Shape shape;
  for (const Json& size : as_array(member(node, "shape"), "shape")) {
    shape.push_back(size.is_null() ? -1 : std::max<int64_t>(as_integer(size, "an array's size"), -1));
  }
  return shape;
}

}  // namespace robospool::hf
