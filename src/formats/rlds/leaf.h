#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/rlds/example.h"
#include "model/schema.h"

namespace robospool::rlds {

inline constexpr std::string_view kFormatName = "rlds";
inline constexpr std::string_view kSteps = "steps";
inline constexpr std::string_view kExactPrefix = "robospool/exact/";
/// Under an exact key, the first of two strings. The second has the values as little-endian doubles.
inline constexpr std::string_view kExactDoubles = "float64-1";
/// Where trainers look for the task.
inline constexpr std::string_view kInstructionKey = "steps/language_instruction";

/// How one tensor is stored.
enum class Storage {
  Values,   // Each value is an element of the list. Floats of any width become float32.
  Bytes,    // One string of NumPy's bytes.
  Zlib,     // The same, deflated.
  Picture,  // One JPEG or PNG file.
};

/// A feature of features.json that holds values, and where in an Example they go.
struct Leaf {
  /// The names of the dictionaries above it and its own, joined by slashes.
  std::string key;
  Scope scope = Scope::Step;
  /// The lengths of the Sequences around it, outermost first, not counting `steps`.
  Shape sequences;
  /// Of one tensor.
  Shape shape;
  DType dtype = DType::Float32;
  Storage storage = Storage::Values;
  /// What an Image declares, which may be wrong.
  std::optional<Coding> coding;
  /// Whether a record may leave it out.
  bool is_optional = false;
  /// False for a key that the records hold and features.json lacks.
  bool is_declared = true;
  /// Whether it only repeats the task, for trainers. It is then no feature.
  bool is_task_copy = false;
  /// False where the side file says that it was written as plain numbers, whatever its shape.
  bool may_be_camera = true;
  /// Whether it is an Image of class numbers: a LabeledImage, or one with a colour map.
  bool holds_labels = false;
  /// For a ClassLabel or a LabeledImage, the file that may hold its names, and how many are declared.
  std::string labels_file;
  int64_t label_count = 0;
  /// What that file holds, once it has been read.
  std::vector<std::string> class_names;
  /// Why its values cannot be read.
  std::optional<Error> refusal;

  bool is_camera() const;
  bool is_class_label() const { return !labels_file.empty() && dtype == DType::Int64; }
  /// Of one step's or episode's value.
  Shape whole_shape() const;
  ListKind list_kind() const;

  /// Whether each tensor's shape is stored, since it cannot be told from its size.
  bool stores_shapes() const;
  /// Lengths are stored for each level of sequence but the outermost, which is `steps` if it is there.
  size_t length_list_count() const;
  /// The axis of whole_shape() that a list of lengths describes.
  size_t axis_of_length_list(size_t list) const { return scope == Scope::Step ? list : list + 1; }

  std::string values_key() const;
  std::string shapes_key() const;
  /// Where shapes are stored, the lengths are too, a second time.
  std::string lengths_key(size_t list, bool of_shapes = false) const;
  /// Our own addition, which TFDS ignores: the column as JSON or as kExactDoubles, where the other lists cannot hold it
  /// exactly.
  std::string exact_key() const { return std::string(kExactPrefix) + key; }
};

Feature feature_of(const Leaf& leaf);

}  // namespace robospool::rlds
