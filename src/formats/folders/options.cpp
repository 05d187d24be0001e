#include "formats/folders/options.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/toml_table.h"
#include "formats/folders/clocks.h"

namespace robospool::folders {

SourceOptions read_source_options(const std::string& recipe) {
  if (recipe.empty()) return {};
  const toml::table document = parse_toml(read_text(Path::parse(recipe)), recipe);
  const toml::node* source = document.get("source");
  if (source == nullptr) return {};
  const auto given = document["source"];
  if (!given["episodes"].value_or(std::string_view("/")).ends_with('/') || given["end_flags"] || given["end_rows"]) {
    return {.is_for_arrays = true};
  }
  const TomlTable table(*source, recipe,
                        {"episodes", "folders", "skip", "fields", "numbers", "uneven", "video_start", "time_unit",
                         "rate", "first_column", "align"});
  const auto says = [&](std::string_view key, std::string_view only) {
    const auto value = table.get<std::string>(key);
    if (value && *value != only) throw table.mistake(key, fmt::format("takes \"{}\" for folders of episodes", only));
    return value.has_value();
  };
  says("episodes", "/");
  SourceOptions options{.folders = table.get<std::string>("folders").value_or(""),
                        .skip = table.list<std::string>("skip"),
                        .fields = table.list<std::string>("fields"),
                        .numbers = table.list<std::string>("numbers"),
                        .cuts_uneven = says("uneven", "cut"),
                        .videos_start_with_rows = says("video_start", "first-row"),
                        .rate = table.get<double>("rate")};
  if (options.rate && !(*options.rate > 0 && *options.rate <= limits::kFps)) {
    throw table.mistake("rate", "takes steps per second");
  }
  if (const auto unit = table.get<std::string>("time_unit")) {
    options.time_unit = nanoseconds_in(*unit);
    if (!options.time_unit) throw table.mistake("time_unit", R"(takes "s", "ms", "us" or "ns")");
  }
  if (const auto first = table.get<std::string>("first_column")) {
    if (first != "time" && first != "values") throw table.mistake("first_column", R"(takes "time" or "values")");
    options.starts_with_time = first == "time";
  }
  const toml::node* align = table.find("align");
  if (align == nullptr) return options;
  const char* form = R"(takes features' names in quotes, each with a policy: { "observation.state" = "linear" })";
  if (!align->is_table()) throw table.mistake("align", form);
  for (const auto& [glob, value] : *align->as_table()) {
    const auto name = value.value<std::string>();
    if (!name) throw table.mistake("align", form);
    options.policies[std::string(glob.str())] =
        within(place_at_line(recipe, line_of(value)), [&] { return streams::parse_policy(*name); });
  }
  return options;
}

}  // namespace robospool::folders
