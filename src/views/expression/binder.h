#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "views/expression/term.h"

namespace robospool::expression {

/// Turns the parts of one expression into terms for one dataset. Every mistake is a Usage error that points at its
/// place.
class Binder {
 public:
  /// With `takes_short_names`, the last part of a feature's name will do where only one feature ends so.
  Binder(const Source& source, const DatasetInfo& info, bool takes_short_names)
      : source_(source), info_(info), takes_short_names_(takes_short_names) {}

  /// A comparison here holds or fails for each element, as 1 or 0.
  Term bind(const Node& node);
  /// The same, for numbers in rows of one size.
  Term bind_rows(const Node& node);
  /// The same, for operands that by_elements() can combine.
  std::vector<Term> bind_alike(std::span<const Node> nodes);

  /// The positions of the features that the terms read.
  const std::vector<size_t>& inputs() const { return inputs_; }
  Error mistake_at(const Node& node, std::string_view cause) const { return source_.mistake(node.offset, cause); }

 private:
  Term word(const Node& node);
  Term feature(const Node& name);
  size_t find_feature(const Node& name) const;
  Term list(const Node& node);
  Term slice(const Node& node);
  Term arithmetic(const Node& node);
  Term comparison(const Node& node);
  Term logic(const Node& node);

  const Source& source_;
  const DatasetInfo& info_;
  const bool takes_short_names_;
  std::vector<size_t> inputs_;
};

/// Whether the schema has every feature that the expression names in full.
bool has_features_of(const Node& node, const Schema& schema);

/// What a sign such as "<=" says of two numbers or texts.
inline auto relation_of(std::string_view sign) {
  return [less = sign[0] == '<', greater = sign[0] == '>', equal = sign.back() == '='](const auto& ours,
                                                                                       const auto& theirs) {
    return (less && ours < theirs) || (greater && ours > theirs) || (equal && ours == theirs);
  };
}

/// The same for the numbers of two terms. Beside a float32, all but a feature's integers are rounded to one, so that
/// `reward == 0.1` can hold.
std::function<bool(Number, Number)> relation_of(std::string_view sign, const Term& left, const Term& right);

}  // namespace robospool::expression
