#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/dataset.h"
#include "views/expression/parser.h"

namespace robospool::expression {

/// A null is missing, and so is NaN.
inline constexpr Number kMissing = std::numeric_limits<Number>::quiet_NaN();

using Numbers = std::vector<Number>;
using Text = std::optional<std::string>;
using Texts = std::vector<Text>;

/// The episode that an expression is worked out for.
class Subject {
 public:
  explicit Subject(const Episode& episode) : episode_(episode) {}
  /// It is read at most once, and only if a feature is looked at.
  Subject(const Dataset& dataset, const ReadRequest& request, int64_t number)
      : dataset_(&dataset), request_(&request), number_(number) {}

  const Episode& episode() {
    if (!episode_) episode_ = dataset_->read(number_, *request_);
    return *episode_;
  }

  int64_t length() const { return episode_ ? episode_->length : dataset_->length(number_); }

 private:
  const Dataset* dataset_ = nullptr;
  const ReadRequest* request_ = nullptr;
  int64_t number_ = 0;
  std::optional<Episode> episode_;
};

/// Where one element of a result comes from, and what is done to it.
struct ElementOrigin {
  /// The feature's position. Empty for a constant, and for what is computed.
  std::optional<size_t> feature;
  int64_t element = 0;
  bool is_scaled = false;
  bool is_offset = false;
  bool is_binarised = false;
  /// It is made of several elements or steps, so that nothing is known of its meaning.
  bool is_computed = false;

  bool is_constant() const { return !feature && !is_computed; }
  bool is_unchanged() const { return !is_scaled && !is_offset && !is_binarised; }
};

/// An expression bound to a schema. One of `numbers` and `texts` is set. Safe on many threads.
struct Term {
  /// Row after row.
  std::function<Numbers(Subject&)> numbers;
  std::function<Texts(Subject&)> texts;
  /// Of a row. Empty where the values do not come in rows of one size.
  std::optional<Shape> shape = Shape();
  /// Whether it has a row for each step, rather than one for the episode.
  bool has_steps = false;
  /// That of the features in it, which says how exactly it is compared.
  std::optional<DType> dtype;
  /// Whether it only picks and joins the elements of features.
  bool is_rearrangement = false;
  /// Of each element of a row. If it is not set, all are computed.
  std::function<ElementOrigin(int64_t)> origins;

  int64_t width() const { return value_count(shape.value()); }
  ElementOrigin origin(int64_t element) const {
    return origins ? origins(element) : ElementOrigin{.is_computed = true};
  }
};

/// Fills one row of a result from the same step's row of each operand.
using RowFunction = std::function<void(std::span<const std::span<const Number>> operands, std::span<Number> result)>;

/// Computes each step's row by itself. The operands are numbers with a shape.
Term by_rows(std::vector<Term> operands, Shape shape, RowFunction function);

/// Computes each element by itself. Every operand has the width of the widest, or one element that serves for all.
Term by_elements(std::vector<Term> operands, std::function<Number(std::span<const Number>)> function);

/// Whether any value is true, or with `decisive` false, whether all are. As in SQL, it is missing where only a missing
/// value could tell.
Number settled_by(bool decisive, std::span<const Number> values);

}  // namespace robospool::expression
