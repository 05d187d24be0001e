#include "views/recipe/variants.h"

#include <algorithm>

#include "base/text.h"
#include "model/published_name.h"

namespace robospool::recipe {
namespace {

/// Among the dataset's declarations.
constexpr const char* kRecord = "recipe";

bool knows(const Recipe& recipe, const DatasetInfo& info) {
  const std::string name = published_name(info);
  const auto matches_name = [&](const std::string& glob) { return matches_glob(glob, name); };
  const auto is_there = [&](const std::string& feature) { return info.schema.find(feature).has_value(); };
  return std::ranges::any_of(recipe.matches, [&](const Match& match) {
    return (match.name_globs.empty() || std::ranges::any_of(match.name_globs, matches_name)) &&
           std::ranges::all_of(match.features, is_there) && (match.format.empty() || match.format == info.format);
  });
}

/// The variant's entries and notes come first, and its other keys overrule the recipe's.
Recipe combined(const Recipe& shared, const Recipe& variant) {
  Recipe whole = variant;
  whole.is_built_in = shared.is_built_in;
  whole.is_variant = true;
  std::ranges::copy(shared.entries, std::back_inserter(whole.entries));
  std::ranges::copy(shared.notes, std::back_inserter(whole.notes));
  const auto inherit = [&](auto key, int Recipe::* line = nullptr) {
    if (!(whole.*key).empty()) return;
    whole.*key = shared.*key;
    if (line != nullptr) whole.*line = shared.*line;
  };
  inherit(&Recipe::robot_type);
  inherit(&Recipe::automatic_for);
  inherit(&Recipe::task_from, &Recipe::task_from_line);
  inherit(&Recipe::where, &Recipe::where_line);
  inherit(&Recipe::keep, &Recipe::keep_line);
  inherit(&Recipe::trim, &Recipe::trim_line);
  if (!whole.fps) whole.fps = shared.fps;
  return whole;
}

}  // namespace

std::optional<Recipe> matching_variant(const Recipe& recipe, const DatasetInfo& info) {
  if (recipe.variants.empty()) return knows(recipe, info) ? std::optional(recipe) : std::nullopt;
  const auto found = std::ranges::find_if(recipe.variants, [&](const Recipe& one) { return knows(one, info); });
  return found == recipe.variants.end() ? std::nullopt : std::optional(combined(recipe, *found));
}

Recipe variant_for(const Recipe& recipe, const DatasetInfo& info) {
  if (recipe.variants.empty()) return recipe;
  std::optional<Recipe> found = matching_variant(recipe, info);
  if (!found) {
    const std::string name = published_name(info);
    throw Error(ErrorKind::Usage, "the recipe '{}' knows this dataset neither by its features nor by {}", recipe.origin,
                name.empty() ? "a name, since it has no published one" : fmt::format("its name, '{}'", name))
        .at({.file = info.root.str()})
        .advise(
            "The name is the one in dataset_info.json, never a folder's nor one given by --name. For another dataset, "
            "write a recipe: docs/recipes.md");
  }
  if (!found->refusal.empty()) {
    throw Error(ErrorKind::Usage, "the recipe '{}' refuses this dataset: {}", recipe.origin, found->refusal)
        .at({.file = info.root.str()});
  }
  return std::move(*found);
}

DatasetPtr with_record_of(DatasetPtr dataset, const Recipe& recipe) {
  const auto is_automatic = [](const Recipe& one) { return !one.automatic_for.empty(); };
  if (!recipe.is_built_in || is_automatic(recipe) || std::ranges::any_of(recipe.variants, is_automatic)) return dataset;
  DatasetInfo info = dataset->info();
  info.declarations[kRecord] = {{"applied", recipe.origin}};
  return with_info(std::move(dataset), std::move(info));
}

bool has_record(const DatasetInfo& info) { return info.declarations.contains(kRecord); }

bool has_been_through(const DatasetInfo& info, const Recipe& recipe) {
  return recipe.is_built_in && has_record(info) &&
         member(info.declarations.at(kRecord), "applied") == Json(recipe.origin);
}

}  // namespace robospool::recipe
