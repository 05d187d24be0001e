#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "base/limits.h"
#include "base/toml_table.h"
#include "views/recipe/recipe.h"

namespace robospool::recipe {
namespace {

constexpr int64_t kVersion = 1;
constexpr size_t kMostEntries = 1000;

Expression parse_formula(const TomlTable& table, const std::string& default_feature);

Expression parse_part(const toml::node& node, const TomlTable& around) {
  Expression part{.line = line_of(node)};
  if (node.is_table())
    return parse_formula(TomlTable(node, around.origin(), {"from", "scale", "offset", "threshold"}), "");
  if (const toml::array* items = node.as_array()) {
    for (const toml::node& item : *items) part.parts.push_back(parse_part(item, around));
  } else if (node.is_number()) {
    part.constant = node.value<double>();
  } else {
    part.text = node.value_or(std::string());
  }
  if (part.parts.empty() && !part.constant && part.text.empty()) {
    throw around.mistake(node, "`from` takes a feature's name, an expression, a number, or a list of those");
  }
  return part;
}

/// Without `from`, the arithmetic applies to `default_feature`.
Expression parse_formula(const TomlTable& table, const std::string& default_feature) {
  const toml::node* from = table.find("from");
  if (from == nullptr && default_feature.empty()) throw table.mistake("from", "is missing");
  Expression formula = from != nullptr ? parse_part(*from, table) : Expression{.text = default_feature};
  if (from != nullptr && from->is_table()) formula = {.parts = {formula}, .line = formula.line};
  formula.scale = table.list<double>("scale");
  formula.offset = table.list<double>("offset");
  formula.threshold = table.list<double>("threshold");
  return formula;
}

void parse_picture_keys(const TomlTable& table, PictureEdit& edit) {
  for (const std::string_view key : PictureEdit::kKeys) {
    const toml::node* node = table.find(key);
    if (node == nullptr) continue;
    // Only degrees are natural without quotes.
    const auto texts = key == "rotate" && node->is_integer() ? std::vector{std::to_string(*table.get<int64_t>(key))}
                                                             : table.list<std::string>(key);
    if (texts.size() > 1 && key != "flip") throw table.mistake(key, "takes one value");
    for (const std::string& text : texts)
      within(place_in(table.origin(), line_of(*node)), [&] { edit.set(key, text); });
  }
  if (table.find("resize_mode") != nullptr && !edit.size) throw table.mistake("resize_mode", "needs `resize`");
}

Entry parse_entry(const toml::node& node, std::string_view origin) {
  const TomlTable table(
      node, origin,
      {"name", "from", "scale", "offset", "threshold", "dtype", "names", "role", "crop", "flip", "rotate",
       "resize_mode", "swap_channels", "resize", "rename", "optional", "once", "permanent"});
  Entry entry{.name = table.get<std::string>("name").value_or(""),
              .element_names = table.list<std::string>("names"),
              .roles = table.list<std::string>("role"),
              .pictures = {.swaps_channels = table.get<bool>("swap_channels").value_or(false)},
              .rename = table.get<std::string>("rename").value_or(""),
              .is_optional = table.get<bool>("optional").value_or(false),
              .is_once = table.get<bool>("once").value_or(false),
              .is_permanent = table.get<bool>("permanent").value_or(false),
              .line = line_of(node)};
  if (entry.name.empty()) throw table.mistake("name", "is missing");
  if (const auto dtype = table.get<std::string>("dtype")) {
    entry.dtype = parse_dtype(*dtype);
    if (!entry.dtype || !is_number(*entry.dtype))
      throw table.mistake("dtype", "takes a type of number, such as float32");
  }
  parse_picture_keys(table, entry.pictures);
  const auto is_given = [&](const char* key) { return table.find(key) != nullptr; };
  if (std::ranges::any_of(std::array{"from", "scale", "offset", "threshold", "dtype"}, is_given)) {
    entry.from = parse_formula(table, entry.name);
    if (entry.from->line == 0) entry.from->line = entry.line;
  }
  return entry;
}

std::vector<Match> parse_matches(const toml::node& node, std::string_view origin) {
  std::vector<Match> matches;
  const auto add = [&](const toml::node& one) {
    const TomlTable match(one, origin, {"names", "features", "format"});
    matches.push_back({match.list<std::string>("names"), match.list<std::string>("features"),
                       match.get<std::string>("format").value_or("")});
  };
  if (!node.is_array()) add(node);
  if (node.is_array()) std::ranges::for_each(*node.as_array(), add);
  return matches;
}

/// Those of a key in double brackets.
std::vector<const toml::node*> tables_in(const TomlTable& table, std::string_view key) {
  const toml::node* node = table.find(key);
  if (node == nullptr) return {};
  if (!node->is_array()) throw table.mistake(key, fmt::format("takes double brackets: [[{}]]", key));
  if (node->as_array()->size() > kMostEntries) {
    throw table.mistake(key, fmt::format("may be given up to {} times", kMostEntries));
  }
  std::vector<const toml::node*> tables;
  for (const toml::node& item : *node->as_array()) tables.push_back(&item);
  return tables;
}

/// The keys that a [[dataset]] shares with the top of the file.
Recipe parse_body(const TomlTable& table) {
  const auto text = [&](std::string_view key) { return table.get<std::string>(key).value_or(""); };
  const auto line = [&](std::string_view key) { return table.find(key) != nullptr ? line_of(*table.find(key)) : 0; };
  Recipe recipe{.origin = std::string(table.origin()),
                .fps = table.get<double>("fps"),
                .robot_type = text("robot_type"),
                .task_from = text("task_from"),
                .task_from_line = line("task_from"),
                .automatic_for = table.list<std::string>("automatic_for"),
                .where = text("where"),
                .where_line = line("where"),
                .keep = table.list<std::string>("keep"),
                .keep_line = line("keep"),
                .trim = text("trim"),
                .trim_line = line("trim"),
                .notes = table.list<std::string>("notes"),
                .refusal = text("refuse")};
  if (recipe.fps && !(*recipe.fps > 0 && *recipe.fps <= limits::kFps)) throw table.mistake("fps", "is not a rate");
  if (const toml::node* node = table.find("match")) recipe.matches = parse_matches(*node, table.origin());
  for (const toml::node* entry : tables_in(table, "feature"))
    recipe.entries.push_back(parse_entry(*entry, table.origin()));
  return recipe;
}

}  // namespace

Recipe parse(std::string_view text, const std::string& origin) {
  const toml::table document = parse_toml(text, origin);
  if (document.empty())
    throw Error(ErrorKind::Usage, "the recipe is empty")
        .at({.file = origin})
        .advise("--recipe none applies no recipe.");
  if (const toml::node* version = document.get("version");
      version != nullptr && version->value<int64_t>() != kVersion) {
    throw Error(ErrorKind::Unsupported, "this robospool reads only recipes with `version = {}`", kVersion)
        .at(place_in(origin, line_of(*version)));
  }
  // [source] belongs to the format that reads the files. See ReadOptions::recipe.
  const TomlTable top(document, origin,
                      {"version", "fps", "robot_type", "task_from", "where", "keep", "trim", "notes", "match",
                       "automatic_for", "source", "feature", "dataset"});
  Recipe recipe = parse_body(top);
  for (const toml::node* node : tables_in(top, "dataset")) {
    const TomlTable table(
        *node, origin,
        {"match", "automatic_for", "refuse", "fps", "robot_type", "task_from", "where", "trim", "notes", "feature"});
    if (table.find("match") == nullptr) throw table.mistake("match", "is missing");
    recipe.variants.push_back(parse_body(table));
  }
  return recipe;
}

}  // namespace robospool::recipe
