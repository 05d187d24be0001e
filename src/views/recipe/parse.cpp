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
    part.feature = node.value_or(std::string());
  }
  if (part.parts.empty() && !part.constant && part.feature.empty()) {
    throw around.mistake(node, "`from` takes a feature's name, a number, or a list of those");
  }
  return part;
}

/// Without `from`, the arithmetic applies to `default_feature`.
Expression parse_formula(const TomlTable& table, const std::string& default_feature) {
  const toml::node* from = table.find("from");
  if (from == nullptr && default_feature.empty()) throw table.mistake("from", "is missing");
  Expression formula = from != nullptr ? parse_part(*from, table) : Expression{.feature = default_feature};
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
  const TomlTable table(node, origin,
                        {"name", "from", "scale", "offset", "threshold", "dtype", "names", "role", "crop", "flip",
                         "rotate", "resize_mode", "swap_channels", "resize", "rename", "optional"});
  Entry entry{.name = table.get<std::string>("name").value_or(""),
              .element_names = table.list<std::string>("names"),
              .roles = table.list<std::string>("role"),
              .pictures = {.swaps_channels = table.get<bool>("swap_channels").value_or(false)},
              .rename = table.get<std::string>("rename").value_or(""),
              .is_optional = table.get<bool>("optional").value_or(false),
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
  const TomlTable top(document, origin, {"version", "fps", "robot_type", "task_from", "match", "source", "feature"});
  Recipe recipe{.origin = origin,
                .fps = top.get<double>("fps"),
                .robot_type = top.get<std::string>("robot_type").value_or(""),
                .task_from = top.get<std::string>("task_from").value_or("")};
  if (recipe.fps && !(*recipe.fps > 0 && *recipe.fps <= limits::kFps)) throw top.mistake("fps", "is not a rate");
  if (const toml::node* task = top.find("task_from")) recipe.task_from_line = line_of(*task);
  if (const toml::node* node = top.find("match")) {
    const TomlTable match(*node, origin, {"names", "features"});
    recipe.name_globs = match.list<std::string>("names");
    recipe.telltale_features = match.list<std::string>("features");
  }
  if (const toml::node* entries = top.find("feature")) {
    if (!entries->is_array()) throw top.mistake("feature", "takes double brackets: [[feature]]");
    if (entries->as_array()->size() > kMostEntries) {
      throw top.mistake("feature", fmt::format("may be given up to {} times", kMostEntries));
    }
    for (const toml::node& entry : *entries->as_array()) recipe.entries.push_back(parse_entry(entry, origin));
  }
  return recipe;
}

}  // namespace robospool::recipe
