#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "views/expression/term.h"
#include "views/recipe/recipe.h"

namespace robospool::recipe {

using expression::ElementOrigin;

/// An Expression bound to a schema. It computes in float64.
class Formula {
 public:
  /// Throws Usage, with the line in `origin`, where the expression does not fit the schema.
  Formula(const Expression& expression, const DatasetInfo& info, std::string_view origin);

  /// A whole feature keeps its shape. Anything else is a vector.
  const Shape& shape() const { return shape_; }
  /// The inputs' own, if they have one and are only rearranged. Else float64 if any is, else float32.
  /// String where the expression spells a text.
  DType natural_dtype() const;
  /// The features that it reads.
  const std::vector<size_t>& inputs() const { return inputs_; }
  std::vector<ElementOrigin> origins() const;

  /// Rounds to the nearest value of `dtype`. Throws where that cannot hold it.
  ArrayPtr compute(const Episode& episode, DType dtype) const;

 private:
  void bind_text(const DatasetInfo& info);
  ArrayPtr compute_text(const Episode& episode) const;
  /// Writes this formula's elements into rows that are `stride` values apart.
  void fill(const Episode& episode, double* rows, int64_t stride) const;

  Expression expression_;
  std::vector<Formula> parts_;
  std::vector<size_t> inputs_;
  std::vector<DType> input_dtypes_;
  bool has_arithmetic_ = false;
  Shape shape_;
  int64_t width_ = 0;
  /// That of Expression::text, if there is one.
  std::optional<expression::Term> term_;
};

/// Whether the schema has every feature that the expression names.
bool has_inputs(const Expression& expression, const Schema& schema);

}  // namespace robospool::recipe
