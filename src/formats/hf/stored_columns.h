#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/hf/shard.h"
#include "model/schema.h"

namespace arrow {
class Field;
}

/// From a table's columns to the model's features.
namespace robospool::hf {

enum class CellType {
  Values,
  /// Bare pixels in nested lists.
  Pixels,
  /// An Image: a picture file in each row.
  Files,
  /// A VideoFrame: the path of a video and a time in it.
  VideoFrames,
};

/// A column, or a part of a struct column, that is one feature.
struct StoredColumn {
  ColumnPath path;
  CellType cell_type = CellType::Values;
  /// Whether the size of some axis is declared nowhere, so that only the rows can tell.
  bool has_open_shape = false;
  Feature feature;
  std::shared_ptr<arrow::Field> field;
  /// Whether the side file describes it as values, and so gives its shape.
  bool is_in_side_file = false;
  /// For a ClassLabel, or lists of them.
  std::vector<std::string> class_names;
  /// Whether the files declare different names for its classes, so that a number has no one meaning.
  bool has_contrary_classes = false;
};

/// The columns of all these schemas, as the first that has each declares it, or a later one in a wider type. `features`
/// is from dataset_info.json, or null; it and a schema's own description are believed where they agree with the Arrow
/// type.
std::vector<StoredColumn> stored_columns(std::span<const SchemaPtr> schemas, const Json& features);

/// For where there is no file to ask.
std::vector<StoredColumn> declared_columns(const Json& features);
SchemaPtr schema_of_features(const Json& features);

/// Settles what only a side file can tell: that an array shaped like a picture is not a camera, and the shapes that
/// would otherwise have to be measured.
std::vector<StoredColumn> with_side_file(std::vector<StoredColumn> columns, const Json& side_file);

/// What a file says of its own columns, or null.
Json own_features(const arrow::Schema& schema);
/// What an ArrayND's field says of itself, or null.
Json extension_node(const arrow::Field& field);
/// Whether `wide` is the type to hold the values of both, where a column is stored as either.
bool is_wider(const Feature& wide, const Feature& narrow);

/// Gives a column of numbers its shape, which decides whether it is a camera.
void set_shape(StoredColumn& column, Shape shape);
void make_camera(StoredColumn& column, CellType cell_type);
/// The shape that a node declares for arrays of its type.
Shape declared_shape(const Json& node, const TypePtr& type);

}  // namespace robospool::hf
