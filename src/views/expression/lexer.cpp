#include "views/expression/lexer.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace robospool::expression {
namespace {

/// Each before any that it starts with.
constexpr auto kSymbols = std::to_array<std::string_view>(
    {"==", "!=", "<=", ">=", "!~", "=", "<", ">", "~", "(", ")", "[", "]", ",", ":", "+", "-", "*", "/"});
constexpr auto kJoiningWords = std::to_array<std::string_view>({"and", "or", "not", "in", "is"});

bool starts_number(std::string_view text) {
  return !text.empty() && (text[0] == '.' || (text[0] >= '0' && text[0] <= '9'));
}

bool is_in_word(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return std::isalnum(byte) != 0 || byte >= 0x80 || letter == '_' || letter == '.' || letter == '/';
}

bool is_infinity(std::string_view text) {
  return text.starts_with("inf") && (text.size() == 3 || !is_in_word(text[3]));
}

/// After such a token, `-` subtracts and `/` divides. Elsewhere they may start a number and a name.
bool ends_value(const Token& token) {
  if (token.kind == Token::Kind::Symbol) return token.text == ")" || token.text == "]";
  return token.kind != Token::Kind::Word || std::ranges::count(kJoiningWords, token.text) == 0;
}

/// A backslash stays, for patterns' sake, unless it comes before the quote.
Token quoted_at(const Source& source, size_t& position) {
  const std::string_view text = source.text;
  const char quote = text[position];
  Token token{quote == '`' ? Token::Kind::QuotedName : Token::Kind::Text, "", position};
  for (++position; position < text.size() && text[position] != quote; ++position) {
    if (text[position] == '\\' && text.substr(position + 1).starts_with(quote)) ++position;
    token.text += text[position];
  }
  if (position++ == text.size()) throw source.mistake(token.offset, "this quote is not closed");
  return token;
}

Token token_at(const Source& source, size_t& position, bool follows_value) {
  const std::string_view text = source.text;
  const size_t start = position;
  const char first = text[start];
  if (first == '"' || first == '\'' || first == '`') return quoted_at(source, position);
  const std::string_view rest = text.substr(start + 1);
  const bool is_negative = first == '-' && !follows_value && (starts_number(rest) || is_infinity(rest));
  const bool is_number = is_negative || starts_number(text.substr(start));
  if (is_number || (is_in_word(first) && !(first == '/' && follows_value))) {
    const auto continues = [&](size_t i) {
      if (!is_number) return is_in_word(text[i]);
      const bool signs_exponent = (text[i] == '-' || text[i] == '+') && (text[i - 1] == 'e' || text[i - 1] == 'E');
      return signs_exponent || (is_in_word(text[i]) && text[i] != '/');
    };
    ++position;
    while (position < text.size() && continues(position)) ++position;
    return {is_number ? Token::Kind::Number : Token::Kind::Word, std::string(text.substr(start, position - start)),
            start};
  }
  const auto* symbol =
      std::ranges::find_if(kSymbols, [&](std::string_view one) { return text.substr(start).starts_with(one); });
  if (symbol == kSymbols.end()) {
    throw source.mistake(start, "this sign means nothing here; conditions are joined with and, or and not");
  }
  position += symbol->size();
  return {Token::Kind::Symbol, std::string(*symbol), start};
}

}  // namespace

Error Source::mistake(size_t offset, std::string_view cause) const {
  return {ErrorKind::Usage, "{}: {}\n  {}\n  {}^", label, cause, text, std::string(offset, ' ')};
}

std::vector<Token> tokenise(const Source& source) {
  std::vector<Token> tokens;
  for (size_t position = 0; (position = source.text.find_first_not_of(" \t\r\n", position)) != std::string::npos;) {
    tokens.push_back(token_at(source, position, !tokens.empty() && ends_value(tokens.back())));
  }
  tokens.push_back({Token::Kind::End, "", source.text.size()});
  return tokens;
}

}  // namespace robospool::expression
