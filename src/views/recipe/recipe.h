#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "views/pictures.h"

/// A recipe as its file states it, before it meets a dataset. docs/recipes.md has the syntax.
namespace robospool::recipe {

/// Numbers for each step: a feature's, a constant, or those of several parts end to end. Scale, offset and threshold
/// then apply in that order.
struct Expression {
  /// A feature's name, with any slice: "action[0:3]".
  std::string feature;
  std::optional<double> constant;
  std::vector<Expression> parts;
  /// One for all elements, or one for each.
  std::vector<double> scale;
  std::vector<double> offset;
  /// Values above it become 1, and the rest 0.
  std::vector<double> threshold;
  int line = 0;
};

/// One [[feature]] table. It makes the feature if it has `from`, and else edits one that is there.
struct Entry {
  /// Without a `from` of its own it may be a glob, and the entry then applies to each match.
  std::string name;
  std::optional<Expression> from;
  std::optional<DType> dtype;
  std::vector<std::string> element_names;
  /// "delta", or "[0:6]=delta" for some of the elements.
  std::vector<std::string> roles;
  PictureEdit pictures;
  std::string rename;
  /// It is passed over where the features that it needs are absent.
  bool is_optional = false;
  int line = 0;
};

struct Recipe {
  /// A file's path, or a built-in recipe's name.
  std::string origin;
  bool is_built_in = false;
  std::optional<double> fps;
  std::string robot_type;
  std::string task_from;
  int task_from_line = 0;
  /// What a built-in recipe knows its dataset by: a name that one glob matches, if there are any, and all the features.
  std::vector<std::string> name_globs;
  std::vector<std::string> telltale_features;
  std::vector<Entry> entries;
};

/// Throws Usage, with the line, for bad TOML, an unknown key or a value of the wrong kind.
Recipe parse(std::string_view text, const std::string& origin);

/// "FILE, line 7"
inline Place place_in(std::string_view origin, int line) { return {.file = fmt::format("{}, line {}", origin, line)}; }

}  // namespace robospool::recipe
