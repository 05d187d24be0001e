#include "arrays/layout.h"

#include "base/file.h"
#include "base/toml_table.h"

namespace robospool::arrays {
namespace {

ArrayLayout parse_layout(const toml::node& node, std::string_view origin) {
  const TomlTable table(node, origin,
                        {"episodes", "end_flags", "end_rows", "fields", "numbers", "cameras", "depth", "skip", "splits",
                         "uneven", "true_colours"});
  ArrayLayout layout{.episodes = table.get<std::string>("episodes"),
                     .end_flags = table.list<std::string>("end_flags"),
                     .end_rows = table.get<std::string>("end_rows").value_or(""),
                     .fields = table.list<std::string>("fields"),
                     .numbers = table.list<std::string>("numbers"),
                     .cameras = table.list<std::string>("cameras"),
                     .depth = table.list<std::string>("depth"),
                     .skip = table.list<std::string>("skip"),
                     .splits = table.list<std::string>("splits"),
                     .true_colours = table.get<bool>("true_colours").value_or(true)};
  if (!layout.end_flags.empty() && !layout.end_rows.empty()) throw table.mistake("end_rows", "excludes `end_flags`");
  if (const auto uneven = table.get<std::string>("uneven")) {
    if (uneven != "cut" && uneven != "pad") throw table.mistake("uneven", R"(takes "cut" or "pad")");
    layout.uneven = uneven == "cut" ? ArrayLayout::Uneven::Cut : ArrayLayout::Uneven::Pad;
  }
  return layout;
}

}  // namespace

std::optional<ArrayLayout> read_layout(const std::string& recipe) {
  if (recipe.empty()) return std::nullopt;
  const toml::table document = parse_toml(read_text(Path::parse(recipe)), recipe);
  const toml::node* source = document.get("source");
  return source != nullptr ? std::optional(parse_layout(*source, recipe)) : std::nullopt;
}

}  // namespace robospool::arrays
