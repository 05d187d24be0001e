#include "views/expression/binder.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <arrow/array/array_base.h>

#include "base/limits.h"
#include "base/text.h"
#include "model/columns.h"
#include "views/expression/functions.h"
#include "views/scores.h"

namespace robospool::expression {
namespace {

constexpr auto kWords = std::to_array<std::string_view>({"true", "True", "false", "False", "length", "seconds"});

/// Without repeats that follow each other. Null is missing, unless it is to be empty text.
Texts texts_in(const ArrayPtr& column, bool is_null_empty) {
  const ArrayPtr leaves = leaf_values(column);
  const std::vector<std::string_view> all = texts_of(leaves);
  Texts texts;
  for (size_t i = 0; i < all.size(); ++i) {
    const bool is_known = is_null_empty || leaves->IsValid(static_cast<int64_t>(i));
    if (is_known && (texts.empty() || texts.back() != all[i])) texts.emplace_back(all[i]);
  }
  if (!is_null_empty && has_nulls(column)) texts.emplace_back();
  return texts;
}

Numbers numbers_in(const ArrayPtr& column, DType dtype, bool has_fixed_shape) {
  const std::vector<double> rounded = numbers_as_doubles(column);
  Numbers numbers(rounded.begin(), rounded.end());
  if (dtype == DType::Int64 || dtype == DType::UInt64) {
    const Bytes exact = numbers_as_bytes(column);
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (std::isnan(rounded[i])) continue;
      numbers[i] = dtype == DType::Int64 ? static_cast<Number>(exact->data_as<int64_t>()[i])
                                         : static_cast<Number>(exact->data_as<uint64_t>()[i]);
    }
  }
  // A null list of no fixed size has no values to stand for it.
  if (!has_fixed_shape && column->null_count() > 0) numbers.push_back(kMissing);
  return numbers;
}

Term constant(Number value) {
  return {.numbers = [value](Subject&) { return Numbers{value}; }, .origins = [](int64_t) { return ElementOrigin(); }};
}

template <typename Value>
Value calculate(char sign, Value left, Value right) {
  return sign == '+' ? left + right : sign == '-' ? left - right : sign == '*' ? left * right : left / right;
}

/// In float64, except that whole numbers too large for it stay exact.
Number calculate_exactly(char sign, Number left, Number right) {
  const auto rounded = calculate(sign, static_cast<double>(left), static_cast<double>(right));
  const bool is_large = std::max({std::abs(left), std::abs(right), std::abs(Number{rounded})}) >= 0x1p53;
  const bool is_exact = is_large && sign != '/' && left == std::floor(left) && right == std::floor(right);
  return is_exact ? calculate(sign, left, right) : rounded;
}

/// For each term, the origin of an element. One that has a single element gives that one's for all.
std::vector<std::function<ElementOrigin(int64_t)>> origins_of(const std::vector<Term>& terms) {
  std::vector<std::function<ElementOrigin(int64_t)>> origins;
  origins.reserve(terms.size());
  for (const Term& term : terms) {
    origins.emplace_back([own = Term{.origins = term.origins}, is_single = term.width() == 1](int64_t element) {
      return own.origin(is_single ? 0 : element);
    });
  }
  return origins;
}

/// An element that only meets a constant is still that element, scaled or moved.
ElementOrigin origin_after(char sign, const ElementOrigin& left, const ElementOrigin& right) {
  if (left.is_constant() && right.is_constant()) return {};
  if (!right.is_constant() && (!left.is_constant() || sign == '/')) return {.is_computed = true};
  ElementOrigin origin = right.is_constant() ? left : right;
  (sign == '+' || sign == '-' ? origin.is_offset : origin.is_scaled) = true;
  return origin;
}

}  // namespace

Term Binder::bind(const Node& node) {
  using Kind = Node::Kind;
  switch (node.kind) {
    case Kind::Number:
      return constant(node.number);
    case Kind::Text:
      return {.texts = [text = node.text](Subject&) { return Texts{text}; }, .shape = std::nullopt};
    case Kind::Word:
      return word(node);
    case Kind::QuotedName:
      return feature(node);
    case Kind::List:
      return list(node);
    case Kind::Slice:
      return slice(node);
    case Kind::Call:
      return bind_call(node, *this);
    case Kind::Arithmetic:
      return arithmetic(node);
    case Kind::Comparison:
    case Kind::Membership:
      return comparison(node);
    case Kind::Missing:
    case Kind::Not:
    case Kind::And:
    case Kind::Or:
      return logic(node);
    case Kind::Match:
      break;
  }
  throw mistake_at(node, "~ only tests whole episodes, and cannot be computed with");
}

Term Binder::bind_rows(const Node& node) {
  Term term = bind(node);
  if (term.texts) throw mistake_at(node, "only numbers can be computed with, not text");
  if (!term.shape) throw mistake_at(node, "only numbers of a fixed shape can be computed with, and this size varies");
  return term;
}

std::vector<Term> Binder::bind_alike(std::span<const Node> nodes) {
  std::vector<Term> terms;
  int64_t width = 1;
  for (const Node& node : nodes) {
    const int64_t own = terms.emplace_back(bind_rows(node)).width();
    if (own != 1 && width != 1 && own != width) {
      throw mistake_at(node, fmt::format("this has {}, and what it meets has {}", counted(own, "element"), width));
    }
    if (own != 1) width = own;
  }
  return terms;
}

Term Binder::word(const Node& node) {
  if (std::ranges::count(kWords, node.text) == 0) return feature(node);
  if (node.text != "length" && node.text != "seconds")
    return constant(node.text == "true" || node.text == "True" ? 1 : 0);
  const std::optional<double> rate = node.text == "seconds" ? info_.fps : 1;
  if (!rate) throw mistake_at(node, "the dataset states no rate; declare it with --fps");
  return {
      .numbers = [rate = *rate](Subject& subject) { return Numbers{static_cast<double>(subject.length()) / rate}; }};
}

size_t Binder::find_feature(const Node& name) const {
  const Schema& schema = info_.schema;
  if (name.kind == Node::Kind::Word && name.text == "task" && schema.task_position()) return *schema.task_position();
  if (const auto position = schema.find(name.text)) return *position;
  const auto ends_so = [&](const Feature& feature) { return feature.name.ends_with("." + name.text); };
  if (takes_short_names_ && std::ranges::count_if(schema.features, ends_so) == 1) {
    return std::ranges::find_if(schema.features, ends_so) - schema.features.begin();
  }
  try {
    return schema.require(name.text);
  } catch (const Error& error) {
    const auto is_meant = [&](const ScoreColumn& score) {
      return score.name.find(name.text) != std::string_view::npos;
    };
    if (takes_short_names_ &&
        (name.text.starts_with("score.") || (name.text.size() > 3 && std::ranges::any_of(kScoreColumns, is_meant)))) {
      std::string scores;
      for (const ScoreColumn& score : kScoreColumns)
        scores += fmt::format("{}{}", scores.empty() ? "" : ", ", score.name);
      throw mistake_at(name, fmt::format("{}; the scores are {}", error.cause(), scores)).advise(error.advice());
    }
    const char* hint = name.text.find('/') != std::string::npos ? "; to divide, put a space before the /"
                       : takes_short_names_                     ? "; text goes in quotes"
                                                                : "";
    throw mistake_at(name, error.cause() + hint).advise(error.advice());
  }
}

Term Binder::feature(const Node& name) {
  const size_t position = find_feature(name);
  const Feature& found = info_.schema.features[position];
  inputs_.push_back(position);
  const auto column = [position](Subject& subject) { return subject.episode().columns[position].values; };
  if (found.dtype == DType::String || found.dtype == DType::Binary) {
    const bool is_task = position == info_.schema.task_position();
    return {.texts = [column, is_task](Subject& subject) { return texts_in(column(subject), is_task); },
            .shape = std::nullopt};
  }
  if (found.camera || !is_number(found.dtype)) throw mistake_at(name, "only numbers and text can be used here");
  const bool has_shape = is_fixed(found.shape);
  return {.numbers = [column, dtype = found.dtype,
                      has_shape](Subject& subject) { return numbers_in(column(subject), dtype, has_shape); },
          .shape = has_shape ? std::optional(found.shape) : std::nullopt,
          .has_steps = found.scope == Scope::Step,
          .dtype = found.dtype,
          .is_rearrangement = true,
          .origins = [position](int64_t element) { return ElementOrigin{position, element}; }};
}

Term Binder::list(const Node& node) {
  std::vector<Term> parts;
  std::vector<int64_t> starts = {0};
  for (const Node& part : node.operands) {
    const int64_t end = starts.back() + parts.emplace_back(bind_rows(part)).width();
    starts.push_back(limits::check(end, limits::kValuesPerStep, "the number of values in a step"));
  }
  Term result = by_rows(parts, {starts.back()}, [](auto rows, auto joined) {
    auto next = joined.begin();
    for (const auto row : rows) next = std::ranges::copy(row, next).out;
  });
  result.is_rearrangement = std::ranges::all_of(parts, &Term::is_rearrangement);
  result.origins = [parts = origins_of(parts), starts](int64_t element) {
    const auto part = std::ranges::upper_bound(starts, element) - starts.begin() - 1;
    return parts[part](element - starts[part]);
  };
  return result;
}

Term Binder::slice(const Node& node) {
  const Term whole = bind_rows(node.operands[0]);
  const int64_t width = whole.width();
  const auto resolve = [&](int64_t bound) { return bound < 0 ? bound + width : bound; };
  const int64_t first = resolve(node.first);
  const int64_t end = resolve(node.end.value_or(width));
  if (first < 0 || first >= end || end > width) {
    throw mistake_at(node, fmt::format("[{}] is no slice of its {}, numbered from 0 to {}", node.text,
                                       counted(width, "element"), width - 1));
  }
  Term result = by_rows({whole}, {end - first}, [first](auto rows, auto part) {
    std::ranges::copy(rows[0].subspan(first, part.size()), part.begin());
  });
  result.dtype = whole.dtype;
  result.is_rearrangement = whole.is_rearrangement;
  if (whole.origins) result.origins = [inner = whole.origins, first](int64_t i) { return inner(first + i); };
  return result;
}

Term Binder::arithmetic(const Node& node) {
  std::vector<Term> sides = bind_alike(node.operands);
  const char sign = node.text[0];
  const auto origins = origins_of(sides);
  Term result = by_elements(std::move(sides), [sign](auto two) { return calculate_exactly(sign, two[0], two[1]); });
  result.origins = [origins, sign](int64_t i) { return origin_after(sign, origins[0](i), origins[1](i)); };
  return result;
}

/// Whether the first operand stands in the relation to any of the others.
Term Binder::comparison(const Node& node) {
  std::vector<Term> operands = bind_alike(node.operands);
  std::vector<std::function<bool(Number, Number)>> relations;
  for (size_t i = 1; i < operands.size(); ++i) {
    relations.push_back(relation_of(node.kind == Node::Kind::Membership ? "==" : node.text, operands[0], operands[i]));
  }
  return by_elements(std::move(operands), [relations](auto values) {
    Number result = 0;
    for (size_t i = 1; i < values.size(); ++i) {
      if (relations[i - 1](values[0], values[i])) return Number{1};
      if (std::isnan(values[0]) || std::isnan(values[i])) result = kMissing;
    }
    return result;
  });
}

Term Binder::logic(const Node& node) {
  return by_elements(bind_alike(node.operands), [kind = node.kind](auto values) -> Number {
    if (kind == Node::Kind::Missing) return std::isnan(values[0]) ? 1 : 0;
    const Number result = settled_by(/*decisive=*/kind != Node::Kind::And, values);
    return kind == Node::Kind::Not ? 1 - result : result;
  });
}

bool has_features_of(const Node& node, const Schema& schema) {
  const bool is_feature = node.kind == Node::Kind::QuotedName ||
                          (node.kind == Node::Kind::Word && std::ranges::count(kWords, node.text) == 0);
  if (is_feature) return schema.find(node.text).has_value();
  return std::ranges::all_of(node.operands, [&](const Node& operand) { return has_features_of(operand, schema); });
}

std::function<bool(Number, Number)> relation_of(std::string_view sign, const Term& left, const Term& right) {
  const auto holds = relation_of(sign);
  const auto is_exact = [](const Term& side) { return side.dtype && !is_float(*side.dtype); };
  if ((left.dtype != DType::Float32 && right.dtype != DType::Float32) || is_exact(left) || is_exact(right))
    return holds;
  return [holds](Number ours, Number theirs) { return holds(static_cast<float>(ours), static_cast<float>(theirs)); };
}

}  // namespace robospool::expression
