#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "media/coding.h"
#include "model/column_type.h"
#include "model/role.h"

namespace robospool {

enum class Scope { Step, Episode };

/// What only a camera has. Cameras belong to steps; a picture that belongs to an episode is a Binary value.
struct Camera {
  /// Unknown where only metadata is present and does not say.
  std::optional<Coding> coding;
  bool is_depth = false;
  /// "mm" or "m" for depth, where the source says.
  std::string depth_unit;
  /// Of stored video, where the metadata says: FFmpeg's name for its pixel format, and what a depth video's codes
  /// mean. Appended episodes are coded to match.
  std::string pixel_format;
  std::optional<DepthScale> depth_scale;
  /// Its values are labels, or were declared as a tensor. They are never blended, nor coded with loss unless the user
  /// names this camera.
  bool is_exact = false;
  /// A view changes its pixels, so that nothing stored can be copied.
  bool is_edited = false;
  /// A view cuts into its episodes or joins it with stills, so that video cannot always be copied.
  bool is_recut = false;
};

/// How one format holds, or once held, a feature. A writer follows its own format's declaration where that still fits
/// the feature, so that going there and back restores the original.
struct Declaration {
  std::string name;
  std::optional<Coding> coding;
  /// The format's own business.
  Json detail;
};

/// A name for some of a feature's elements, as GR00T's modality.json gives "left_arm" to action[0:7].
struct NamedRange {
  /// The list that the name is in, such as "state", "action" or "video".
  std::string group;
  std::string name;
  /// Elements `first` to before `end`. With `end` 0, the whole feature, which may be a camera or text.
  int64_t first = 0;
  int64_t end = 0;
  /// What else its format says of it.
  Json detail;

  bool operator==(const NamedRange&) const = default;
};

struct Feature {
  /// The one name used everywhere, in LeRobot's dotted style.
  std::string name;
  /// The name in the dataset that it was read from, if any. Options accept it too.
  std::string stored_name;
  Scope scope = Scope::Step;
  DType dtype = DType::Float32;
  /// Of one step's value: empty for a scalar, [height, width, channels] for a camera.
  Shape shape;
  /// For DType::Other, the whole type of one value. The shape is then empty.
  TypePtr other_type;
  std::optional<Camera> camera;
  /// As LeRobot's "names": null, a list, or an object of lists.
  Json element_names;
  /// Text that need not be UTF-8, as in RLDS.
  bool any_bytes = false;
  /// Integers that stand for entries of DatasetInfo::tasks.
  bool refers_to_tasks = false;
  /// For integers that stand for entries of one of DatasetInfo::label_tables, its name.
  std::string label_table;
  /// It annotates the data, as a score does. Where datasets are joined, the episodes of one that lacks it have nulls.
  bool is_optional = false;
  /// Those that a reader, a recipe or the user declared. Use model/feature_roles.h, which also knows the rest.
  std::vector<RoleRun> roles;
  std::vector<NamedRange> ranges;
  /// The format whose needs it was made up for (LeRobot's `index`, RLDS's `is_first`), if it holds nothing of its own.
  /// Conversion to another format leaves it behind, and diff does not count it.
  std::string added_for;
  /// By format name.
  std::map<std::string, Declaration, std::less<>> declarations;

  /// The Arrow type of its column. Not for cameras.
  TypePtr type() const;
  /// Only for cameras.
  PictureShape picture_shape() const;
  /// Whether it is a camera that video or JPEG can hold: 8-bit colour of one size.
  bool is_colour_camera() const;
  /// Whether every step has the same number of numbers.
  bool is_dense_numbers() const { return !camera && is_number(dtype) && is_fixed(shape); }
  bool is_scalar_text() const { return dtype == DType::String && shape.empty(); }
  /// "camera", "depth", "scalar", "tensor", "text", "bytes" or "other".
  std::string_view kind() const;
  /// Null if that format never held it.
  const Declaration* declaration(std::string_view format) const;
};

/// A feature for a column of any Arrow type, with the dtype and shape that describe_type() finds.
Feature feature_of_type(std::string name, const TypePtr& type, Scope scope = Scope::Step);

struct Schema {
  /// Step and episode features alike. An Episode's columns are in this order.
  std::vector<Feature> features;
  /// The name of the scalar text feature that holds the instruction, or empty.
  std::string task;

  /// The position of the feature with this name, else with this stored name.
  std::optional<size_t> find(std::string_view name, Scope scope) const;
  /// In either scope, steps first.
  std::optional<size_t> find(std::string_view name) const;
  /// find(), or a Usage error that lists the features.
  size_t require(std::string_view name) const;
  std::optional<size_t> task_position() const;

  /// Readers let two stored names fall on one name, so that --rename can part them. Consumers call this.
  void require_unique_names() const;
};

/// "observation/state" becomes "observation.state".
std::string dotted_name(std::string_view stored_name);
/// "observation/wrist" and "wrist" become "observation.images.wrist".
std::string camera_name(std::string_view stored_name);
/// Whether an array that nothing declares to be a picture should be taken for one.
bool looks_like_picture(DType dtype, const Shape& shape);
/// The feature that holds the instruction under one of its customary names, or empty.
std::string guess_task_feature(const std::vector<Feature>& features);

}  // namespace robospool
