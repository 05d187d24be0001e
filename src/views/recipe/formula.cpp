#include "views/recipe/formula.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "base/text.h"
#include "model/columns.h"
#include "views/expression/binder.h"
#include "views/features.h"

namespace robospool::recipe {
namespace {

/// From here on, float64 no longer tells neighbouring integers apart.
constexpr double kFirstInexactInteger = 0x1p53;

double factor_for(const std::vector<double>& factors, int64_t element) {
  return factors[factors.size() == 1 ? 0 : element];
}

/// A feature alone, or one slice of it, needs no backquotes whatever its name.
expression::Source source_of(const std::string& text, const Schema& schema) {
  const std::string_view name = name_and_slice(text, schema).name;
  if (!schema.find(name)) return {"`from`", text};
  return {"`from`", fmt::format("`{}`{}", replaced(name, "`", "\\`"), text.substr(name.size()))};
}

}  // namespace

Formula::Formula(const Expression& expression, const DatasetInfo& info, std::string_view origin)
    : expression_(expression), width_(expression.constant ? 1 : 0) {
  within(place_in(origin, expression.line), [&] {
    for (const Expression& inner : expression.parts) {
      const Formula& part = parts_.emplace_back(inner, info, origin);
      if (part.natural_dtype() == DType::String) throw Error(ErrorKind::Usage, "only numbers can be joined");
      std::ranges::copy(part.inputs_, std::back_inserter(inputs_));
      std::ranges::copy(part.input_dtypes_, std::back_inserter(input_dtypes_));
      has_arithmetic_ |= part.has_arithmetic_;
      width_ = limits::check(width_ + part.width_, limits::kValuesPerStep, "the number of values in a step");
    }
    shape_ = {width_};
    if (!expression.text.empty()) bind_text(info);
    has_arithmetic_ |= expression.constant.has_value();
    for (const auto* factors : {&expression.scale, &expression.offset, &expression.threshold}) {
      has_arithmetic_ |= !factors->empty();
      if (!factors->empty() && natural_dtype() == DType::String)
        throw Error(ErrorKind::Usage, "only numbers can be scaled");
      if (factors->size() <= 1 || std::ssize(*factors) == width_) continue;
      throw Error(ErrorKind::Usage, "{} numbers are given for {}", factors->size(), counted(width_, "element"));
    }
  });
}

void Formula::bind_text(const DatasetInfo& info) {
  const expression::Source source = source_of(expression_.text, info.schema);
  const expression::Node node = expression::parse(source);
  expression::Binder binder(source, info, /*takes_short_names=*/false);
  const expression::Term& term = term_.emplace(binder.bind(node));
  if (!term.shape) throw binder.mistake_at(node, "only numbers of a fixed shape can be computed with");
  inputs_ = binder.inputs();
  for (const size_t input : inputs_) input_dtypes_.push_back(info.schema.features[input].dtype);
  has_arithmetic_ = !term.is_rearrangement;
  shape_ = *term.shape;
  width_ = term.width();
}

DType Formula::natural_dtype() const {
  if (term_ && term_->texts) return DType::String;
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
    if (term_) origin = term_->origin(element);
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
  expression::Subject subject(episode);
  const expression::Numbers input = term_ ? term_->numbers(subject) : expression::Numbers();
  for (int64_t step = 0; step < episode.length; ++step) {
    for (int64_t element = 0; element < width_; ++element) {
      double& value = rows[step * stride + element];
      if (term_) value = static_cast<double>(input[(term_->has_steps ? step * width_ : 0) + element]);
      if (expression_.constant) value = *expression_.constant;
      if (!expression_.scale.empty()) value *= factor_for(expression_.scale, element);
      if (!expression_.offset.empty()) value += factor_for(expression_.offset, element);
      if (expression_.threshold.empty() || std::isnan(value)) continue;
      value = value > factor_for(expression_.threshold, element) ? 1 : 0;
    }
  }
}

ArrayPtr Formula::compute_text(const Episode& episode) const {
  expression::Subject subject(episode);
  const expression::Texts texts = term_.value().texts(subject);
  std::vector<std::string_view> rows(episode.length);
  for (size_t step = 0; step < rows.size(); ++step) rows[step] = texts[term_->has_steps ? step : 0].value();
  return text_column(rows);
}

ArrayPtr Formula::compute(const Episode& episode, DType dtype) const {
  if (dtype == DType::String) return compute_text(episode);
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
  if (!expression.text.empty()) {
    const expression::Source source = source_of(expression.text, schema);
    try {
      const expression::Node node = expression::parse(source);
      // A lone word such as `length` is meant as a feature here.
      return node.kind != expression::Node::Kind::Word && expression::has_features_of(node, schema);
    } catch (const Error&) {
      // An absent feature's name need not be an expression.
      if (expression.text.find('(') != std::string::npos) throw;
      return false;
    }
  }
  return std::ranges::all_of(expression.parts, [&](const Expression& part) { return has_inputs(part, schema); });
}

}  // namespace robospool::recipe
