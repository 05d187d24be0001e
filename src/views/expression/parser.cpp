// Recursive descent, from the loosest operator to the tightest: or, and, not, comparisons, + and -, * and /, a sign.

#include "views/expression/parser.h"

#include <charconv>
#include <cmath>

#include "base/limits.h"
#include "base/text.h"

namespace robospool::expression {
namespace {

/// Takes its operands by moving them, which a braced list cannot.
template <typename... Operands>
Node node_of(Node::Kind kind, std::string_view text, size_t offset, Operands&&... operands) {
  Node node{kind, std::string(text), offset};
  (node.operands.push_back(std::forward<Operands>(operands)), ...);
  return node;
}

Node negation_of(Node node) {
  const size_t offset = node.offset;
  return node_of(Node::Kind::Not, "not", offset, std::move(node));
}

class Parser {
 public:
  explicit Parser(const Source& source) : source_(source), tokens_(tokenise(source)) {}

  Node whole() {
    Node node = alternatives(0);
    if (next().kind != Token::Kind::End) throw mistake("expected and, or, an operator, or the end");
    return node;
  }

 private:
  using Kind = Node::Kind;
  using Rule = Node (Parser::*)(int depth);

  const Token& next() const { return tokens_[position_]; }
  Error mistake(std::string_view cause) const { return source_.mistake(next().offset, cause); }

  bool is_next(std::string_view spelling) const {
    return (next().kind == Token::Kind::Word || next().kind == Token::Kind::Symbol) && next().text == spelling;
  }

  bool accept(std::string_view spelling) {
    if (!is_next(spelling)) return false;
    ++position_;
    return true;
  }

  void expect(std::string_view spelling) {
    if (!accept(spelling)) throw mistake(fmt::format("expected {}", spelling));
  }

  void limit(int depth) const {
    if (depth > limits::kNesting) throw mistake("this is nested too deeply");
  }

  Node joined(Kind kind, std::string_view word, Rule part, int depth) {
    Node first = (this->*part)(depth);
    if (!is_next(word)) return first;
    Node all = node_of(kind, word, next().offset, std::move(first));
    while (accept(word)) all.operands.push_back((this->*part)(depth));
    return all;
  }

  Node alternatives(int depth) { return joined(Kind::Or, "or", &Parser::conditions, depth); }
  Node conditions(int depth) { return joined(Kind::And, "and", &Parser::condition, depth); }

  Node condition(int depth) {
    limit(depth);
    return accept("not") ? negation_of(condition(depth + 1)) : comparison(depth);
  }

  Node comparison(int depth) {
    Node left = sum(depth);
    const size_t offset = next().offset;
    const auto with_right = [&](Kind kind, std::string_view sign) {
      return node_of(kind, sign, offset, std::move(left), sum(depth));
    };
    const auto membership = [&] {
      Node node = node_of(Kind::Membership, "in", offset, std::move(left));
      expect("[");
      add_items(node, "]", depth);
      return node;
    };
    if (accept("~")) return with_right(Kind::Match, "~");
    if (accept("!~")) return negation_of(with_right(Kind::Match, "~"));
    if (accept("!=")) return negation_of(with_right(Kind::Comparison, "=="));
    if (accept("in")) return membership();
    if (accept("not")) {
      expect("in");
      return negation_of(membership());
    }
    if (accept("is")) {
      const bool is_negated = accept("not");
      if (!accept("null") && !accept("None")) expect("missing");
      Node missing = node_of(Kind::Missing, "is", offset, std::move(left));
      return is_negated ? negation_of(std::move(missing)) : std::move(missing);
    }
    for (const std::string_view sign : {"==", "=", "<", "<=", ">", ">="}) {
      if (accept(sign)) return with_right(Kind::Comparison, sign);
    }
    return left;
  }

  /// From left to right. Each operator makes the tree one deeper.
  Node chain(std::string_view one, std::string_view other, Rule part, int depth) {
    Node left = (this->*part)(depth);
    while (is_next(one) || is_next(other)) {
      const Token& sign = tokens_[position_++];
      left = node_of(Kind::Arithmetic, sign.text, sign.offset, std::move(left), (this->*part)(++depth));
    }
    return left;
  }

  Node sum(int depth) { return chain("+", "-", &Parser::product, depth); }
  Node product(int depth) { return chain("*", "/", &Parser::signed_value, depth); }

  Node signed_value(int depth) {
    limit(depth);
    const size_t offset = next().offset;
    if (accept("-")) {
      return node_of(Kind::Arithmetic, "*", offset, Node{.kind = Kind::Number, .offset = offset, .number = -1},
                     signed_value(depth + 1));
    }
    Node whole = value(depth);
    return accept("[") ? slice_of(std::move(whole)) : std::move(whole);
  }

  Node value(int depth) {
    const Token& token = next();
    if (token.kind == Token::Kind::Number) return {.kind = Kind::Number, .offset = token.offset, .number = number()};
    if (accept("(")) {
      Node inner = alternatives(depth + 1);
      expect(")");
      return inner;
    }
    if (accept("[")) {
      Node list = node_of(Kind::List, "", token.offset);
      add_items(list, "]", depth);
      return list;
    }
    if (token.kind == Token::Kind::Symbol || token.kind == Token::Kind::End) {
      throw mistake("expected a feature, a number or a quoted text");
    }
    ++position_;
    if (token.kind == Token::Kind::Text) return node_of(Kind::Text, token.text, token.offset);
    if (token.kind == Token::Kind::QuotedName) return node_of(Kind::QuotedName, token.text, token.offset);
    if (!accept("(")) return node_of(Kind::Word, token.text, token.offset);
    Node call = node_of(Kind::Call, token.text, token.offset);
    add_items(call, ")", depth);
    return call;
  }

  void add_items(Node& node, std::string_view closing, int depth) {
    do {
      node.operands.push_back(alternatives(depth + 1));
    } while (accept(","));
    expect(closing);
  }

  /// After the bracket.
  Node slice_of(Node whole) {
    const size_t start = next().offset;
    Node slice = node_of(Kind::Slice, "", start, std::move(whole));
    if (!is_next(":")) slice.first = element();
    if (accept(":")) {
      if (!is_next("]")) slice.end = element();
    } else if (slice.first != -1) {
      slice.end = slice.first + 1;
    }
    slice.text = source_.text.substr(start, next().offset - start);
    expect("]");
    return slice;
  }

  int64_t element() {
    const size_t offset = next().offset;
    const Number position = number();
    if (position != std::floor(position) || std::abs(position) > 0x1p53) {
      throw source_.mistake(offset, "expected the number of an element");
    }
    return static_cast<int64_t>(position);
  }

  /// An integer exactly, and any other number as the float64 that a dataset would hold for it.
  Number number() {
    const std::string& text = next().text;
    const std::optional<double> value = next().kind == Token::Kind::Number ? parse_number(text) : std::nullopt;
    if (!value) throw mistake("expected a number");
    ++position_;
    const bool is_negative = text.starts_with('-');
    uint64_t size = 0;
    const auto [end, error] = std::from_chars(text.data() + (is_negative ? 1 : 0), text.data() + text.size(), size);
    const std::string_view rest(end);
    if (error != std::errc() || !(rest.empty() || rest == ".0")) return *value;
    return is_negative ? -static_cast<Number>(size) : static_cast<Number>(size);
  }

  const Source& source_;
  const std::vector<Token> tokens_;
  size_t position_ = 0;
};

}  // namespace

Node parse(const Source& source) { return Parser(source).whole(); }

}  // namespace robospool::expression
