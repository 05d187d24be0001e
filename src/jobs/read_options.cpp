#include "jobs/read_options.h"

#include "base/file.h"
#include "base/hash.h"
#include "formats/registry.h"
#include "views/recipe/built_in.h"
#include "views/recipe/reading.h"

namespace robospool {

OptionTable options_of(Resources& resources) {
  const Option::Traits same_result = {.shapes_result = false};
  return {{"--threads", "N", &resources.threads, "The most threads to use (default: every core allowed)", same_result},
          {"--memory", "SIZE", byte_size(resources.memory),
           "The most memory to use for data and caches (default: a quarter of memory)", same_result}};
}

OptionTable options_of(ReadOptions& reading) {
  const Option::Parsed folder = {[&reading](const std::string& text) { reading.index = IndexStore(text); },
                                 [&reading] { return Json(reading.index.folder().string()); }};
  const Option cache = {"--cache-dir",
                        "DIR",
                        folder,
                        "Where indexes are kept (default: ~/.cache/robospool/index)",
                        {.shapes_result = false}};
  return format_options(FormatOption::Use::Reading, reading.format) + OptionTable{cache} +
         options_of(reading.resources);
}

OptionTable source_recipe_option(ReadOptions& reading) {
  const auto load = [&reading](const std::string& recipe) { reading = with_layout_of(recipe, reading); };
  return {{"--recipe", "FILE", Option::Parsed{load, [&reading] { return text_or_null(reading.recipe); }},
           "A recipe whose [source] finds the episodes in a file of plain arrays"}};
}

Json conditions_of(const ReadOptions& reading) {
  Json conditions = reading.format.to_json();
  if (const auto file = recipe::file_of(reading.recipe)) conditions["--recipe"] = digest_of(read_text(*file)).hex();
  return conditions;
}

}  // namespace robospool
