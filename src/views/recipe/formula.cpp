#include "views/recipe/formula.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "base/text.h"
#include "model/columns.h"
#include "views/features.h"

namespace robospool::recipe {
namespace {

/// From here on, float64 no longer tells neighbouring integers apart.
constexpr double kFirstInexactInteger = 0x1p53;

double factor_for(const std::vector<double>& factors, int64_t element) {
  return factors[factors.size() == 1 ? 0 : element];
}

}  // namespace

Formula::Formula(const Expression& expression, const Schema& schema, std::string_view origin)
    : expression_(expression), width_(expression.constant ? 1 : 0) {
  within(place_in(origin, expression.line), [&] {
    for (const Expression& inner : expression.parts) {
      const Formula& part = parts_.emplace_back(inner, schema, origin);
      std::ranges::copy(part.inputs_, std::back_inserter(inputs_));
      std::ranges::copy(part.input_dtypes_, std::back_inserter(input_dtypes_));
      has_arithmetic_ |= part.has_arithmetic_;
      width_ = limits::check(width_ + part.width_, limits::kValuesPerStep, "the number of values in a step");
    }
    shape_ = {width_};
    if (!expression.feature.empty()) bind_feature(schema);
    has_arithmetic_ |= expression.constant.has_value();
    for (const auto* factors : {&expression.scale, &expression.offset, &expression.threshold}) {
      has_arithmetic_ |= !factors->empty();
      if (factors->size() <= 1 || std::ssize(*factors) == width_) continue;
      throw Error(ErrorKind::Usage, "{} numbers are given for {}", factors->size(), counted(width_, "element"));
    }
  });
}

void Formula::bind_feature(const Schema& schema) {
  const auto [name, slice] = name_and_slice(expression_.feature, schema);
  const size_t position = schema.require(name);
  const Feature& feature = schema.features[position];
  if (!feature.is_dense_numbers()) {
    throw Error(ErrorKind::Usage, "only numbers of a fixed shape can be computed with").at({.feature = feature.name});
  }
  inputs_ = {position};
  input_dtypes_ = {feature.dtype};
  shape_ = feature.shape;
  width_ = value_count(shape_);
  input_stride_ = feature.scope == Scope::Step ? width_ : 0;
  if (!slice) return;
  const auto [first, end] = resolve_slice(*slice, feature);
  first_ = first;
  width_ = end - first;
  shape_ = {width_};
}

DType Formula::natural_dtype() const {
  const auto count_of = [&](DType dtype) { return std::ranges::count(input_dtypes_, dtype); };
  if (!has_arithmetic_ && count_of(input_dtypes_.front()) == std::ssize(input_dtypes_)) return input_dtypes_.front();
  return count_of(DType::Float64) > 0 ? DType::Float64 : DType::Float32;
}

std::vector<ElementOrigin> Formula::origins() const {
  std::vector<ElementOrigin> origins;
  for (const Formula& part : parts_) std::ranges::copy(part.origins(), std::back_inserter(origins));
  origins.resize(width_);
  for (int64_t element = 0; element < width_; ++element) {
    ElementOrigin& origin = origins[element];
    if (!expression_.feature.empty()) origin = {inputs_.front(), first_ + element};
    origin.is_scaled |= !expression_.scale.empty() && factor_for(expression_.scale, element) != 1;
    origin.is_offset |= !expression_.offset.empty() && factor_for(expression_.offset, element) != 0;
    origin.is_binarised |= !expression_.threshold.empty();
  }
  return origins;
}

void Formula::fill(const Episode& episode, double* rows, int64_t stride) const {
  double* next = rows;
  for (const Formula& part : parts_) {
    part.fill(episode, next, stride);
    next += part.width_;
  }
  const bool reads = !expression_.feature.empty();
  const std::vector<double> input =
      reads ? numbers_as_doubles(episode.columns[inputs_[0]].values) : std::vector<double>();
  for (int64_t step = 0; step < episode.length; ++step) {
    for (int64_t element = 0; element < width_; ++element) {
      double& value = rows[step * stride + element];
      if (reads) value = input[step * input_stride_ + first_ + element];
      if (expression_.constant) value = *expression_.constant;
      if (!expression_.scale.empty()) value *= factor_for(expression_.scale, element);
      if (!expression_.offset.empty()) value += factor_for(expression_.offset, element);
      if (expression_.threshold.empty() || std::isnan(value)) continue;
      value = value > factor_for(expression_.threshold, element) ? 1 : 0;
    }
  }
}

ArrayPtr Formula::compute(const Episode& episode, DType dtype) const {
  std::vector<double> values(limits::check_product(episode.length, width_, limits::kInflatedBytes / sizeof(double),
                                                   "the number of values in a derived feature"));
  if (!values.empty()) fill(episode, values.data(), width_);
  if (is_float(dtype)) return shaped(number_column(values, dtype), shape_, episode.length);
  for (double& value : values) {
    if (!(std::abs(value) < kFirstInexactInteger)) {
      throw Error(ErrorKind::Unsupported, "the recipe cannot make an exact {} of {}", to_string(dtype), value);
    }
    value = dtype == DType::Bool ? static_cast<double>(value != 0) : std::nearbyint(value) + 0.0;
  }
  try {
    return shaped(number_column(values, dtype), shape_, episode.length);
  } catch (const Error&) {
    const auto [lowest, highest] = std::ranges::minmax(values);
    throw Error(ErrorKind::Unsupported, "{} cannot hold the recipe's values, which run from {} to {}", to_string(dtype),
                lowest, highest);
  }
}

bool has_inputs(const Expression& expression, const Schema& schema) {
  if (!expression.feature.empty()) return schema.find(name_and_slice(expression.feature, schema).name).has_value();
  return std::ranges::all_of(expression.parts, [&](const Expression& part) { return has_inputs(part, schema); });
}

}  // namespace robospool::recipe
