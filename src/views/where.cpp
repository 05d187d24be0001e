// Compiles an expression by recursive descent into closures over one episode.
//
// The logic has three values, as SQL's has: a test of a missing value is unknown, `not` leaves it unknown, and only
// episodes for which the whole expression is true are chosen. A null is missing, and so is NaN.

#include "views/where.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include <arrow/array/array_base.h>
#include <regex.h>

#include "base/limits.h"
#include "base/text.h"
#include "model/columns.h"
#include "views/sheet.h"
#include "views/where_lexer.h"

namespace robospool::where {
namespace {

/// Holds every float and every 64-bit integer exactly, signed or not.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);
constexpr Number kMissing = std::numeric_limits<Number>::quiet_NaN();

using Numbers = std::vector<Number>;
using Text = std::optional<std::string>;
using Texts = std::vector<Text>;

bool is_missing(Number value) { return std::isnan(value); }
bool is_missing(const Text& value) { return !value; }

/// In this order `and` is the least of its parts, and `or` the greatest.
enum class Truth { False, Unknown, True };

Truth truth_of(bool holds) { return holds ? Truth::True : Truth::False; }

/// The episode under test, read at most once and only if a feature is looked at.
class Subject {
 public:
  Subject(const Dataset& dataset, const ReadRequest& request, int64_t number)
      : dataset_(dataset), request_(request), number_(number) {}

  const Episode& episode() {
    if (!episode_) episode_ = dataset_.read(number_, request_);
    return *episode_;
  }

  double length() const { return static_cast<double>(episode_ ? episode_->length : dataset_.length(number_)); }

 private:
  const Dataset& dataset_;
  const ReadRequest& request_;
  const int64_t number_;
  std::optional<Episode> episode_;
};

using Test = std::function<Truth(Subject&)>;

/// All the values that a name or a literal stands for in one episode. One of the functions is set.
struct Operand {
  std::function<Numbers(Subject&)> numbers;
  std::function<Texts(Subject&)> texts;
  /// Of a feature's numbers. Beside a float32, all but a feature's integers are rounded to one, so that `reward == 0.1`
  /// can hold.
  std::optional<DType> dtype;
};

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

/// Every `stride`th number from `first` on.
Numbers numbers_in(const ArrayPtr& column, const Feature& feature, size_t first, size_t stride) {
  const std::vector<double> rounded = numbers_as_doubles(column);
  const bool is_wide = feature.dtype == DType::Int64 || feature.dtype == DType::UInt64;
  const Bytes exact = is_wide ? numbers_as_bytes(column) : nullptr;
  Numbers numbers;
  for (size_t i = first; i < rounded.size(); i += stride) {
    if (!is_wide || std::isnan(rounded[i])) {
      numbers.push_back(rounded[i]);
    } else if (feature.dtype == DType::Int64) {
      numbers.push_back(exact->data_as<int64_t>()[i]);
    } else {
      numbers.push_back(exact->data_as<uint64_t>()[i]);
    }
  }
  // A null list of no fixed size has no values to stand for it.
  if (!is_fixed(feature.shape) && column->null_count() > 0) numbers.push_back(kMissing);
  return numbers;
}

bool spells_false(const std::string& text) {
  static constexpr auto kWords = std::to_array<std::string_view>(
      {"no", "n", "f", "0", "0.0", "off", "fail", "failed", "failure", "unsuccessful", "bad"});
  const std::string word = lower_case(trimmed(text));
  return boolean_in(word) == false || std::ranges::count(kWords, word) > 0;
}

using Summary = Number (*)(const Numbers&);

/// Each is given at least one number.
const std::map<std::string, Summary, std::less<>>& summaries() {
  static const std::map<std::string, Summary, std::less<>> functions = {
      {"first", [](const Numbers& all) { return all.front(); }},
      {"last", [](const Numbers& all) { return all.back(); }},
      {"min", [](const Numbers& all) { return std::accumulate(all.begin(), all.end(), all[0], fminl); }},
      {"max", [](const Numbers& all) { return std::accumulate(all.begin(), all.end(), all[0], fmaxl); }},
      {"sum", [](const Numbers& all) { return std::reduce(all.begin(), all.end()); }},
      {"mean",
       [](const Numbers& all) { return std::reduce(all.begin(), all.end()) / static_cast<Number>(all.size()); }},
  };
  return functions;
}

/// True if any value passes. Otherwise unknown if any is missing, since that one might have.
template <typename Values, typename Predicate>
Truth any_value(const Values& values, const Predicate& passes) {
  Truth result = Truth::False;
  for (const auto& value : values) {
    result = std::max(result, is_missing(value) ? Truth::Unknown : passes(value));
    if (result == Truth::True) break;
  }
  return result;
}

/// Holds if any value on the left and any on the right stand in the relation.
template <typename Values, typename Relation>
Test any_pair(std::function<Values(Subject&)> left, std::function<Values(Subject&)> right, Relation relation) {
  return [left = std::move(left), right = std::move(right), relation](Subject& subject) {
    const Values others = right(subject);
    return any_value(left(subject), [&](const auto& value) {
      return any_value(others, [&](const auto& other) { return truth_of(relation(value, other)); });
    });
  };
}

Test has_missing(const Operand& operand) {
  return [operand](Subject& subject) {
    const auto lacks = [](const auto& value) { return is_missing(value); };
    return truth_of(operand.texts ? std::ranges::any_of(operand.texts(subject), lacks)
                                  : std::ranges::any_of(operand.numbers(subject), lacks));
  };
}

Test negated(Test test) {
  return [test = std::move(test)](Subject& subject) {
    const Truth truth = test(subject);
    return truth == Truth::Unknown ? truth : truth_of(truth == Truth::False);
  };
}

/// `and` stops at the first part that is false, and `or` at the first that is true.
Test joined(std::vector<Test> parts, bool needs_all) {
  return [parts = std::move(parts), needs_all](Subject& subject) {
    Truth result = truth_of(needs_all);
    for (const Test& part : parts) {
      result = needs_all ? std::min(result, part(subject)) : std::max(result, part(subject));
      if (result == truth_of(!needs_all)) break;
    }
    return result;
  };
}

class Compiler {
 public:
  Compiler(std::string_view expression, const DatasetInfo& info)
      : expression_(expression),
        info_(info),
        tokens_(tokenise(expression)),
        request_(request_for(info.schema, {}, Access::Sparse)) {}

  Test compile() {
    Test test = alternatives(0);
    if (next().kind != Token::Kind::End) throw mistake_at(next(), "expected and, or, or the end");
    return test;
  }

  /// The features that the compiled test looks at.
  const ReadRequest& request() const { return request_; }

 private:
  const Token& next() const { return tokens_[position_]; }
  Error mistake_at(const Token& token, std::string_view cause) const {
    return mistake(expression_, token.offset, cause);
  }

  bool accept(std::string_view spelling) {
    const bool is_next =
        (next().kind == Token::Kind::Word || next().kind == Token::Kind::Symbol) && next().text == spelling;
    position_ += is_next ? 1 : 0;
    return is_next;
  }

  void expect(std::string_view spelling) {
    if (!accept(spelling)) throw mistake_at(next(), fmt::format("expected {}", spelling));
  }

  Test alternatives(int depth) {
    std::vector<Test> options;
    do {
      std::vector<Test> conditions = {condition(depth)};
      while (accept("and")) conditions.push_back(condition(depth));
      options.push_back(joined(std::move(conditions), /*needs_all=*/true));
    } while (accept("or"));
    return joined(std::move(options), /*needs_all=*/false);
  }

  Test condition(int depth) {
    if (depth > limits::kNesting) throw mistake_at(next(), "this is nested too deeply");
    if (accept("not")) return negated(condition(depth + 1));
    if (!accept("(")) return comparison();
    Test inner = alternatives(depth + 1);
    expect(")");
    return inner;
  }

  Test comparison() {
    const Token& start = next();
    const Operand left = operand();
    if (accept("~")) return match(left);
    if (accept("!~")) return negated(match(left));
    if (accept("!=")) return negated(relation(left, "=="));
    if (accept("in")) return membership(left);
    if (accept("is")) {
      const bool is_negated = accept("not");
      if (!accept("null") && !accept("None")) expect("missing");
      return is_negated ? negated(has_missing(left)) : has_missing(left);
    }
    if (accept("not")) {
      expect("in");
      return negated(membership(left));
    }
    for (const std::string_view sign : {"==", "=", "<", "<=", ">", ">="}) {
      if (accept(sign)) return relation(left, sign);
    }
    if (left.texts) return has_text(left, start);
    return any_pair<Numbers>(left.numbers, [](Subject&) { return Numbers{0}; }, std::not_equal_to());
  }

  /// Text alone passes if it is not empty. A label such as "no" would then pass, so it is refused.
  Test has_text(const Operand& operand, const Token& name) const {
    const bool is_task = name.text == "task" || name.text == info_.schema.task;
    return [texts = operand.texts, name = name.text, is_task](Subject& subject) {
      return any_value(texts(subject), [&](const Text& text) {
        if (!is_task && spells_false(*text)) {
          throw Error(ErrorKind::Usage, "--where: '{}' is text, so its value '{}' would count as true", name, *text)
              .advise(fmt::format("Compare it, as in {0} != '{1}' or {0} != ''.", name, *text));
        }
        return truth_of(!text->empty());
      });
    };
  }

  Test relation(const Operand& left, std::string_view sign) {
    const Token& start = next();
    const Operand right = operand();
    if (!left.texts != !right.texts) throw mistake_at(start, "text cannot be compared with a number");
    const auto holds = [less = sign[0] == '<', greater = sign[0] == '>', equal = sign.back() == '='](
                           const auto& ours, const auto& theirs) {
      return (less && ours < theirs) || (greater && ours > theirs) || (equal && ours == theirs);
    };
    if (left.texts) return any_pair(left.texts, right.texts, holds);
    const auto is_exact = [](const Operand& side) { return side.dtype && !is_float(*side.dtype); };
    if ((left.dtype != DType::Float32 && right.dtype != DType::Float32) || is_exact(left) || is_exact(right)) {
      return any_pair(left.numbers, right.numbers, holds);
    }
    return any_pair(left.numbers, right.numbers, [holds](Number ours, Number theirs) {
      return holds(static_cast<float>(ours), static_cast<float>(theirs));
    });
  }

  Test membership(const Operand& left) {
    expect("[");
    std::vector<Test> options = {relation(left, "==")};
    while (accept(",")) options.push_back(relation(left, "=="));
    expect("]");
    return joined(std::move(options), /*needs_all=*/false);
  }

  Test match(const Operand& left) {
    const Token& pattern = next();
    if (!left.texts || pattern.kind != Token::Kind::Text) throw mistake_at(pattern, "~ seeks a quoted pattern in text");
    ++position_;
    auto compiled = std::make_unique<regex_t>();
    if (regcomp(compiled.get(), pattern.text.c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0) {
      throw mistake_at(pattern, "this is not a regular expression");
    }
    const std::shared_ptr<regex_t> regex(compiled.release(),
                                         [](regex_t* used) { regfree(std::unique_ptr<regex_t>(used).get()); });
    return [texts = left.texts, regex](Subject& subject) {
      return any_value(texts(subject), [&](const Text& text) {
        return truth_of(regexec(regex.get(), text->c_str(), 0, nullptr, 0) == 0);
      });
    };
  }

  Operand operand() {
    const Token& token = next();
    const auto constant = [](Number value) { return Operand{[value](Subject&) { return Numbers{value}; }}; };
    if (accept("true") || accept("True")) return constant(1);
    if (accept("false") || accept("False")) return constant(0);
    if (accept("length")) return {[](Subject& subject) { return Numbers{subject.length()}; }};
    if (accept("seconds")) {
      if (!info_.fps) throw mistake_at(token, "the dataset states no rate; declare it with --fps");
      return {[fps = *info_.fps](Subject& subject) { return Numbers{subject.length() / fps}; }};
    }
    if (token.kind == Token::Kind::Number) return constant(number());
    if (token.kind == Token::Kind::Text) {
      ++position_;
      return {.texts = [text = token.text](Subject&) { return Texts{text}; }};
    }
    const bool is_call = token.kind == Token::Kind::Word && tokens_[position_ + 1].kind == Token::Kind::Symbol &&
                         tokens_[position_ + 1].text == "(";
    return is_call ? summary() : feature();
  }

  /// An integer exactly, and any other number as the float64 that a dataset would hold for it.
  Number number() {
    const std::string& text = next().text;
    const std::optional<double> value = next().kind == Token::Kind::Number ? parse_number(text) : std::nullopt;
    if (!value) throw mistake_at(next(), "expected a number");
    ++position_;
    const bool is_negative = text.starts_with('-');
    uint64_t size = 0;
    const auto [end, error] = std::from_chars(text.data() + (is_negative ? 1 : 0), text.data() + text.size(), size);
    const std::string_view rest(end);
    if (error != std::errc() || !(rest.empty() || rest == ".0")) return *value;
    return is_negative ? -static_cast<Number>(size) : static_cast<Number>(size);
  }

  Operand summary() {
    const Token& name = next();
    const auto function = summaries().find(name.text);
    if (function == summaries().end()) throw mistake_at(name, "the functions are first, last, min, max, sum and mean");
    position_ += 2;
    Operand result = feature();
    if (result.texts) throw mistake_at(name, "this takes numbers, not text");
    expect(")");
    // A sum of floats and any mean are rounded as the numbers that they are compared with were.
    const bool is_rounded = is_float(result.dtype.value()) || name.text == "mean";
    result.numbers = [all = result.numbers, summarise = function->second, is_rounded](Subject& subject) {
      const Numbers values = all(subject);
      const Number value = values.empty() ? kMissing : summarise(values);
      return Numbers{is_rounded && std::abs(value) < 0x1p53 ? static_cast<double>(value) : value};
    };
    return result;
  }

  /// By its name or stored name, else by the last part of its name where only one feature has that.
  size_t find_feature(const Token& name) const {
    const Schema& schema = info_.schema;
    if (name.kind == Token::Kind::Word && name.text == "task" && schema.task_position()) return *schema.task_position();
    if (const auto position = schema.find(name.text)) return *position;
    const auto ends_so = [&](const Feature& feature) { return feature.name.ends_with("." + name.text); };
    if (std::ranges::count_if(schema.features, ends_so) == 1) {
      return std::ranges::find_if(schema.features, ends_so) - schema.features.begin();
    }
    try {
      return schema.require(name.text);
    } catch (const Error& error) {
      throw mistake_at(name, error.cause() + "; text goes in quotes").advise(error.advice());
    }
  }

  Operand feature() {
    const Token& name = next();
    if (name.kind != Token::Kind::Word && name.kind != Token::Kind::QuotedName) {
      throw mistake_at(name, "expected a feature, a number or a quoted text");
    }
    ++position_;
    const size_t position = find_feature(name);
    const Feature& found = info_.schema.features[position];
    request_.features[position] = true;
    const auto column = [position](Subject& subject) { return subject.episode().columns[position].values; };
    if (found.dtype == DType::String || found.dtype == DType::Binary) {
      const bool is_task = position == info_.schema.task_position();
      return {.texts = [column, is_task](Subject& subject) { return texts_in(column(subject), is_task); }};
    }
    if (found.camera || !is_number(found.dtype)) throw mistake_at(name, "only numbers and text can be tested");
    const auto [first, stride] = accept("[") ? element_of(found) : std::pair<size_t, size_t>(0, 1);
    const auto numbers = [column, found, first = first, stride = stride](Subject& subject) {
      return numbers_in(column(subject), found, first, stride);
    };
    return {.numbers = numbers, .dtype = found.dtype};
  }

  /// After the bracket: the element's position in a step's values, and how many those are.
  std::pair<size_t, size_t> element_of(const Feature& feature) {
    const Token& token = next();
    const auto element = static_cast<double>(number());
    if (!is_fixed(feature.shape)) throw mistake_at(token, "the size of this feature varies");
    const auto width = static_cast<double>(value_count(feature.shape));
    if (element != std::floor(element) || element < -width || element >= width) {
      throw mistake_at(token, fmt::format("its elements are numbered from 0 to {}", width - 1));
    }
    expect("]");
    return {static_cast<size_t>(element < 0 ? element + width : element), static_cast<size_t>(width)};
  }

  const std::string_view expression_;
  const DatasetInfo& info_;
  const std::vector<Token> tokens_;
  size_t position_ = 0;
  ReadRequest request_;
};

}  // namespace
}  // namespace robospool::where

namespace robospool {

EpisodeTest compile_where(std::string_view expression, const DatasetPtr& dataset) {
  where::Compiler compiler(expression, dataset->info());
  where::Test test = compiler.compile();
  return [dataset, test = std::move(test), request = compiler.request()](int64_t episode) {
    where::Subject subject(*dataset, request, episode);
    return test(subject) == where::Truth::True;
  };
}

}  // namespace robospool
