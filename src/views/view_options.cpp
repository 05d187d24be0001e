#include "views/view_options.h"

#include "base/file.h"
#include "base/hash.h"
#include "table/sheet.h"
#include "views/recipe/built_in.h"

namespace robospool {
namespace {

Option::Structured table_or_file(std::string& source) {
  const auto assign = [&source](const Json& value) {
    if (!value.is_array() && (!value.is_string() || value.get<std::string>().empty()))
      throw wrong_value("edits", value);
    source = value.is_array() ? dump_json(value) : value.get<std::string>();
  };
  return {assign, [&source] { return text_or_null(source); }};
}

}  // namespace

OptionTable options_of(ViewOptions& view) {
  const Option::Traits never_empty = {.refuses_empty = true};
  return {
      {"--fps", "N", &view.fps, "Declare the rate, where the source lacks one"},
      {"--robot-type", "NAME", &view.robot_type, "Declare the robot"},
      {"--split", "SPLIT", &view.split, "One split, or slices as in TFDS: train[:10%]+val", never_empty},
      {"--edits",
       "FILE",
       table_or_file(view.edits),
       "A table that cuts, relabels or drops episodes: episode,start,end,task,drop",
       {.python_type = "PathLike | Table"}},
      {"--episodes", "LIST", &view.episodes, "Only these episodes: 0:20,31", {.separator = ",", .refuses_empty = true}},
      {"--drop-episodes", "LIST", &view.drop_episodes, "Not these episodes", {.separator = ","}},
      {"--where", "EXPR", &view.where, "Only episodes for which this holds: 'length > 50 and task ~ \"drawer\"'",
       never_empty},
      {"--dedup", "", &view.dedup, "Drop episodes whose content repeats an earlier one's"},
      {"--recipe", "NAME|FILE.toml|none", &view.recipe,
       "Derive features; built in: openx, droid-joint, libero and more"},
      {"--task-from", "FEATURE", &view.task_from, "The feature that holds the task"},
      {"--keep", "GLOB", &view.keep, "Only these features, and the task (may repeat)", never_empty},
      {"--drop", "GLOB", &view.drop, "Not these features (may repeat)"},
      {"--rename", "OLD=NEW", &view.rename, "Rename a feature (may repeat)"},
      {"--role", "NAME[A:B]=ROLE", &view.role, "Say what a feature means: action[0:6]=delta (may repeat)"},
      {"--trim", "A:B", &view.trim, "Only these steps of each episode: 5:-10", {.separator = ":"}},
      {"--trim-idle", "", &view.trim_idle, "Cut the steps before the robot first moves and after it last does"},
      {"--idle-tolerance", "SHARE", &view.idle_tolerance, "How much of a value's range is no motion (default: 0.02)"},
      {"--resample", "FPS", &view.resample, "Change the rate; deltas and rewards are summed"},
      {"--crop", "[GLOB=]TOP,LEFT,HxW", &view.pictures.crop, "Keep this part of the pictures (may repeat)"},
      {"--flip", "[GLOB=]vertical|horizontal", &view.pictures.flip, "Mirror the pictures (may repeat)"},
      {"--rotate",
       "[GLOB=]90|180|270",
       &view.pictures.rotate,
       "Turn the pictures clockwise (may repeat)",
       {.separator = ","}},
      {"--swap-channels", "GLOB", &view.pictures.swap_channels, "Exchange these cameras' red and blue (may repeat)"},
      {"--resize", "[GLOB=]HxW", &view.pictures.resize, "Give the pictures this size (may repeat)", {.separator = "x"}},
      {"--resize-mode",
       "stretch|pad",
       &view.pictures.resize_mode,
       "Whether --resize stretches (the default) or pads",
       {.choices = {"stretch", "pad"}}},
      {"--task", "TEXT", &view.task, "Give every episode this task", never_empty},
      {"--task-for", "LIST=TEXT", &view.task_for, "Give these episodes this task (may repeat)"},
      {"--reword-task", "OLD=NEW", &view.reword_task, "Replace one task's text; =NEW fills empty ones (may repeat)"},
      {"--task-map", "FILE.json", &view.task_map, "Replace many, from an object of old and new texts"},
      {"--merge-splits", "", &view.merge_splits, "Join all splits into one"},
      {"--make-split", "NAME=10%|LIST", &view.make_split, "Move episodes into a new split (may repeat)"},
      {"--split-seed", "N", &view.split_seed, "Decides which episodes a share takes (default: 0)"},
  };
}

bool edits_tasks(const ViewOptions& options) {
  return !options.task.empty() || !options.task_for.empty() || !options.reword_task.empty() ||
         !options.task_map.empty();
}

Json to_json(const ViewOptions& options) {
  ViewOptions given = options;
  ViewOptions defaults;
  return changed_values(options_of(given), options_of(defaults));
}

Json conditions_of(const ViewOptions& options) {
  Json json = to_json(options);
  // Plans of version 1 hold one size as text.
  if (options.pictures.resize.size() == 1) json["--resize"] = options.pictures.resize.front();
  if (const auto file = recipe::file_of(options.recipe))
    json["the recipe's content"] = digest_of(read_text(*file)).hex();
  if (!options.task_map.empty())
    json["the task map's content"] = digest_of(read_text(Path::parse(options.task_map))).hex();
  if (!options.edits.empty()) {
    if (is_inline_sheet(options.edits)) json.erase("--edits");
    json["the edit list's content"] = digest_of(sheet_content(options.edits)).hex();
  }
  return json;
}

ViewOptions view_options_from_json(const Json& json) {
  ViewOptions options;
  assign_all(options_of(options), json, "view option");
  return options;
}

}  // namespace robospool
