#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "views/pictures.h"

/// A recipe as its file states it, before it meets a dataset. docs/recipes.md has the syntax.
namespace robospool::recipe {

/// Numbers for each step: an expression's, a constant, or those of several parts end to end. Scale, offset and
/// threshold then apply in that order.
struct Expression {
  /// In the language of views/expression, such as "1 - action[6]".
  std::string text;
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
  /// A camera is not turned, nor are its channels swapped, if that has been done before.
  bool is_once = false;
  /// Even a recipe that applies by itself replaces the feature, and no other format undoes that.
  bool is_permanent = false;
  int line = 0;
};

/// What a dataset is known by. All that is given must hold.
struct Match {
  /// One of them matches its published name.
  std::vector<std::string> name_globs;
  std::vector<std::string> features;
  std::string format;
};

struct Recipe {
  /// A file's path, or a built-in recipe's name.
  std::string origin;
  bool is_built_in = false;
  std::optional<double> fps;
  std::string robot_type;
  std::string task_from;
  int task_from_line = 0;
  /// Any of them will do.
  std::vector<Match> matches;
  /// The formats on the way to which a built-in recipe applies by itself.
  std::vector<std::string> automatic_for;
  std::string where;
  int where_line = 0;
  std::vector<Entry> entries;
  std::vector<std::string> keep;
  int keep_line = 0;
  std::string trim;
  int trim_line = 0;
  /// What the user is told when it applies.
  std::vector<std::string> notes;
  /// Why it cannot serve the dataset that it matches.
  std::string refusal;
  /// Its [[dataset]] tables, of which one applies before the rest of the recipe.
  std::vector<Recipe> variants;
  /// Whether it is one of those, joined with the rest.
  bool is_variant = false;
};

/// Throws Usage, with the line, for bad TOML, an unknown key or a value of the wrong kind.
Recipe parse(std::string_view text, const std::string& origin);

/// "FILE, line 7"
inline Place place_in(std::string_view origin, int line) { return {.file = fmt::format("{}, line {}", origin, line)}; }

}  // namespace robospool::recipe
