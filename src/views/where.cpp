// Tests whole episodes with an expression.
//
// The logic has three values, as SQL's has: a test of a missing value is unknown, `not` leaves it unknown, and only
// episodes for which the whole expression is true are chosen. A null is missing, and so is NaN.

#include "views/where.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <regex.h>

#include "base/text.h"
#include "table/sheet.h"
#include "views/expression/binder.h"

namespace robospool::expression {
namespace {

bool is_missing(Number value) { return std::isnan(value); }
bool is_missing(const Text& value) { return !value; }

/// In this order `and` is the least of its parts, and `or` the greatest.
enum class Truth { False, Unknown, True };

Truth truth_of(bool holds) { return holds ? Truth::True : Truth::False; }

using Test = std::function<Truth(Subject&)>;

bool spells_false(const std::string& text) {
  static constexpr auto kWords = std::to_array<std::string_view>(
      {"no", "n", "f", "0", "0.0", "off", "fail", "failed", "failure", "unsuccessful", "bad"});
  const std::string word = lower_case(trimmed(text));
  return boolean_in(word) == false || std::ranges::count(kWords, word) > 0;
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

Test has_missing(const Term& operand) {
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

/// Here a comparison is one truth for the episode. Within a function's brackets the Binder makes one for each element.
class TestCompiler {
 public:
  TestCompiler(const Source& source, const DatasetInfo& info)
      : source_(source), info_(info), binder_(source, info, /*takes_short_names=*/true) {}

  Test compile(const Node& node) {
    const std::vector<Node>& operands = node.operands;
    switch (node.kind) {
      case Node::Kind::And:
      case Node::Kind::Or: {
        std::vector<Test> parts;
        std::ranges::transform(operands, std::back_inserter(parts), [&](const Node& part) { return compile(part); });
        return joined(std::move(parts), /*needs_all=*/node.kind == Node::Kind::And);
      }
      case Node::Kind::Not:
        return negated(compile(operands[0]));
      case Node::Kind::Comparison:
        return relation(tested(operands[0]), node.text, operands[1]);
      case Node::Kind::Membership:
        return membership(node);
      case Node::Kind::Match:
        return match(tested(operands[0]), operands[1]);
      case Node::Kind::Missing:
        return has_missing(tested(operands[0]));
      default:
        return alone(node);
    }
  }

  /// The features that the compiled tests look at.
  ReadRequest request() const { return request_for(info_.schema, binder_.inputs(), Access::Sparse); }

 private:
  /// A test of first() or last() itself is of one number: the very first, or the very last.
  Term tested(const Node& node) {
    Term term = binder_.bind(node);
    if (node.kind != Node::Kind::Call || (node.text != "first" && node.text != "last")) return term;
    const auto end = [row = term.numbers, is_first = node.text == "first"](Subject& subject) {
      const Numbers values = row(subject);
      return Numbers{is_first ? values.front() : values.back()};
    };
    return {.numbers = end, .dtype = term.dtype};
  }

  /// A value alone passes if it is not zero or empty. A label such as "no" would then pass, so it is refused.
  Test alone(const Node& node) {
    const Term term = tested(node);
    if (term.numbers) return any_pair<Numbers>(term.numbers, [](Subject&) { return Numbers{0}; }, std::not_equal_to());
    const bool is_task = node.text == "task" || node.text == info_.schema.task;
    return [texts = term.texts, name = node.text, label = source_.label, is_task](Subject& subject) {
      return any_value(texts(subject), [&](const Text& text) {
        if (!is_task && spells_false(*text)) {
          throw Error(ErrorKind::Usage, "{}: '{}' is text, so its value '{}' would count as true", label, name, *text)
              .advise(fmt::format("Compare it, as in {0} != '{1}' or {0} != ''.", name, *text));
        }
        return truth_of(!text->empty());
      });
    };
  }

  Test relation(const Term& left, std::string_view sign, const Node& other) {
    const Term right = tested(other);
    if (!left.texts != !right.texts) throw binder_.mistake_at(other, "text cannot be compared with a number");
    if (left.texts) return any_pair(left.texts, right.texts, relation_of(sign));
    return any_pair(left.numbers, right.numbers, relation_of(sign, left, right));
  }

  Test membership(const Node& node) {
    const Term left = tested(node.operands[0]);
    std::vector<Test> options;
    for (size_t i = 1; i < node.operands.size(); ++i) options.push_back(relation(left, "==", node.operands[i]));
    return joined(std::move(options), /*needs_all=*/false);
  }

  Test match(const Term& left, const Node& pattern) const {
    if (!left.texts || pattern.kind != Node::Kind::Text) {
      throw binder_.mistake_at(pattern, "~ seeks a quoted pattern in text");
    }
    auto compiled = std::make_unique<regex_t>();
    if (regcomp(compiled.get(), pattern.text.c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0) {
      throw binder_.mistake_at(pattern, "this is not a regular expression");
    }
    const std::shared_ptr<regex_t> regex(compiled.release(),
                                         [](regex_t* used) { regfree(std::unique_ptr<regex_t>(used).get()); });
    return [texts = left.texts, regex](Subject& subject) {
      return any_value(texts(subject), [&](const Text& text) {
        return truth_of(regexec(regex.get(), text->c_str(), 0, nullptr, 0) == 0);
      });
    };
  }

  const Source& source_;
  const DatasetInfo& info_;
  Binder binder_;
};

}  // namespace
}  // namespace robospool::expression

namespace robospool {

EpisodeTest compile_where(std::string_view text, const DatasetPtr& dataset, std::string_view label) {
  const expression::Source source{std::string(label), std::string(text)};
  expression::TestCompiler compiler(source, dataset->info());
  expression::Test test = compiler.compile(expression::parse(source));
  return [dataset, test = std::move(test), request = compiler.request()](int64_t episode) {
    expression::Subject subject(*dataset, request, episode);
    return test(subject) == expression::Truth::True;
  };
}

}  // namespace robospool
