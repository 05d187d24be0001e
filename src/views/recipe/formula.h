#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "model/episode.h"
#include "model/schema.h"
#include "views/recipe/recipe.h"

namespace robospool::recipe {

/// Where one element of a formula's result comes from, and what is done to it.
struct ElementOrigin {
  /// The feature's position. Empty for a constant.
  std::optional<size_t> feature;
  int64_t element = 0;
  bool is_scaled = false;
  bool is_offset = false;
  bool is_binarised = false;

  bool is_unchanged() const { return !is_scaled && !is_offset && !is_binarised; }
};

/// An Expression bound to a schema. It computes in float64.
class Formula {
 public:
  /// Throws Usage, with the line in `origin`, where the expression does not fit the schema.
  Formula(const Expression& expression, const Schema& schema, std::string_view origin);

  /// A whole feature keeps its shape. Anything else is a vector.
  const Shape& shape() const { return shape_; }
  /// The inputs' own, if they have one and are only rearranged. Else float64 if any is, else float32.
  DType natural_dtype() const;
  /// The features that it reads.
  const std::vector<size_t>& inputs() const { return inputs_; }
  std::vector<ElementOrigin> origins() const;

  /// Rounds to the nearest value of `dtype`. Throws where that cannot hold it.
  ArrayPtr compute(const Episode& episode, DType dtype) const;

 private:
  void bind_feature(const Schema& schema);
  /// Writes this formula's elements into rows that are `stride` values apart.
  void fill(const Episode& episode, double* rows, int64_t stride) const;

  Expression expression_;
  std::vector<Formula> parts_;
  std::vector<size_t> inputs_;
  std::vector<DType> input_dtypes_;
  bool has_arithmetic_ = false;
  Shape shape_;
  int64_t width_ = 0;
  /// For a feature: where the slice starts in a row, and how far apart rows are. That is 0 for an episode's feature.
  int64_t first_ = 0;
  int64_t input_stride_ = 0;
};

/// Whether the schema has every feature that the expression names.
bool has_inputs(const Expression& expression, const Schema& schema);

}  // namespace robospool::recipe
