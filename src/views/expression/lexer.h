#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace robospool::expression {

/// An expression as it was written.
struct Source {
  /// What holds it, such as "--where".
  std::string label;
  std::string text;

  /// A Usage error that shows the expression, with a mark below `offset`.
  Error mistake(size_t offset, std::string_view cause) const;
};

struct Token {
  enum class Kind {
    Word,        // length, and, observation.state
    QuotedName,  // `tag:placed`
    Text,        // "drawer", 'drawer'
    Number,
    Symbol,
    End,
  };

  Kind kind;
  /// Without its quotes.
  std::string text;
  size_t offset;
};

/// The last is Kind::End.
std::vector<Token> tokenise(const Source& source);

}  // namespace robospool::expression
