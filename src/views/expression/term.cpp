#include "views/expression/term.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/limits.h"

namespace robospool::expression {

Term by_rows(std::vector<Term> operands, Shape shape, RowFunction function) {
  Term result{.shape = std::move(shape), .has_steps = std::ranges::any_of(operands, &Term::has_steps)};
  for (const Term& operand : operands) {
    if (!operand.dtype) continue;
    result.dtype = result.dtype.value_or(DType::Float32) == DType::Float32 && operand.dtype == DType::Float32
                       ? DType::Float32
                       : DType::Float64;
  }
  result.numbers = [operands = std::move(operands), function = std::move(function), width = result.width(),
                    has_steps = result.has_steps](Subject& subject) {
    std::vector<Numbers> inputs;
    std::vector<int64_t> widths;
    for (const Term& operand : operands) {
      inputs.push_back(operand.numbers(subject));
      widths.push_back(operand.width());
    }
    const int64_t rows = has_steps ? subject.length() : 1;
    Numbers values(limits::check_product(rows, width, limits::kInflatedBytes / sizeof(double),
                                         "the number of values in an expression"));
    std::vector<std::span<const Number>> input_rows(inputs.size());
    for (int64_t row = 0; row < rows; ++row) {
      for (size_t i = 0; i < inputs.size(); ++i) {
        input_rows[i] = std::span(inputs[i]).subspan(operands[i].has_steps ? row * widths[i] : 0, widths[i]);
      }
      function(input_rows, std::span(values).subspan(row * width, width));
    }
    return values;
  };
  return result;
}

Term by_elements(std::vector<Term> operands, std::function<Number(std::span<const Number>)> function) {
  // Of operands with one element, a vector counts before a scalar.
  const auto size = [](const Term& one) { return std::tuple(one.width() != 1, one.shape->size()); };
  Shape shape = std::ranges::max_element(operands, {}, size)->shape.value();
  return by_rows(std::move(operands), std::move(shape), [function = std::move(function)](auto rows, auto result) {
    Numbers values(rows.size());
    for (size_t element = 0; element < result.size(); ++element) {
      for (size_t i = 0; i < rows.size(); ++i) values[i] = rows[i][rows[i].size() == 1 ? 0 : element];
      result[element] = function(values);
    }
  });
}

Number settled_by(bool decisive, std::span<const Number> values) {
  const auto settles = [&](Number value) { return !std::isnan(value) && (value != 0) == decisive; };
  if (std::ranges::any_of(values, settles)) return decisive ? 1 : 0;
  return std::ranges::any_of(values, [](Number value) { return std::isnan(value); }) ? kMissing : decisive ? 0 : 1;
}

}  // namespace robospool::expression
