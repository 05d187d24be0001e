#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "views/expression/lexer.h"

/// The language of --where and of recipes. docs/expressions.md describes it.
namespace robospool::expression {

/// Holds every float and every 64-bit integer exactly, signed or not.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

/// An expression, or a part of one, before it meets a dataset.
struct Node {
  enum class Kind {
    Number,
    Text,
    /// A feature, or a word of the language such as `length`.
    Word,
    /// Always a feature.
    QuotedName,
    /// Its operands end to end.
    List,
    /// Some elements of its one operand.
    Slice,
    Call,
    /// + - * /, with two operands.
    Arithmetic,
    /// == < <= > >=, with two operands.
    Comparison,
    /// A value, and the pattern to seek in it.
    Match,
    /// A value, and then those that it may equal.
    Membership,
    Missing,
    Not,
    And,
    Or,
  };

  Kind kind;
  /// The text, the name, the function or the sign. For a slice, what is between its brackets.
  std::string text;
  /// Where a mistake in it is pointed out.
  size_t offset = 0;
  std::vector<Node> operands;
  Number number = 0;
  /// Of a slice. A negative one counts from the end.
  int64_t first = 0;
  std::optional<int64_t> end;
};

/// Throws Usage, pointing at the place.
Node parse(const Source& source);

}  // namespace robospool::expression
