#include "jobs/inspect.h"

#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/shared_options.h"
#include "cli/text_table.h"
#include "formats/registry.h"
#include "model/feature_roles.h"

namespace robospool::cli {
namespace {

struct InspectArguments {
  std::string path;
  bool as_json = false;
  bool drafts_recipe = false;
  ReadArguments read;
};

std::string count_or_unknown(std::optional<int64_t> count) { return count ? format_count(*count) : "?"; }

void print_overview(const DatasetInfo& info) {
  std::vector<TextRow> rows = {{"Format", info.format + " " + info.version}};
  if (!info.name.empty()) rows.push_back({"Name", info.name});
  if (!info.robot_type.empty()) rows.push_back({"Robot", info.robot_type});
  rows.push_back({"Episodes", count_or_unknown(info.episodes())});
  const auto steps = info.steps();
  const bool has_duration = steps && info.fps;
  rows.push_back(
      {"Steps", count_or_unknown(steps) + (has_duration ? " (" + format_duration(*steps / *info.fps) + ")" : "")});
  rows.push_back(
      {"Rate", info.fps ? fmt::format("{:g} Hz{}", *info.fps, info.fps_is_inferred ? " (inferred)" : "") : "?"});
  rows.push_back({"Size", info.bytes ? format_bytes(*info.bytes) : "?"});
  if (!info.tasks.empty()) rows.push_back({"Tasks", format_count(std::ssize(info.tasks))});
  print_table(rows);
}

void print_splits(const DatasetInfo& info) {
  if (info.splits.empty()) return;
  std::vector<TextRow> rows = {{}, {"SPLIT", "EPISODES", "STEPS", "SHARDS"}};
  for (const Split& split : info.splits) {
    rows.push_back(
        {split.name, count_or_unknown(split.episodes), count_or_unknown(split.steps), count_or_unknown(split.shards)});
  }
  print_table(rows, "<>>>");
}

void print_features(const Schema& schema, Scope scope, const std::string& heading) {
  const auto lacks_role = [](const RoleRun& run) { return run.role == Role::None; };
  std::vector<TextRow> rows = {{}, {heading, "KIND", "DTYPE", "SHAPE", "ROLE", "STORED AS"}};
  for (const Feature& feature : schema.features) {
    if (feature.scope != scope) continue;
    std::string kind(feature.kind());
    if (feature.camera && feature.camera->coding) kind += fmt::format(" ({})", to_string(*feature.camera->coding));
    if (feature.name == schema.task) kind += " (task)";
    rows.push_back({feature.name, kind, std::string(to_string(feature.dtype)),
                    feature.shape.empty() ? "" : to_string(feature.shape),
                    std::ranges::all_of(roles_of(feature), lacks_role) ? "" : describe_roles(feature),
                    feature.stored_name == feature.name ? "" : feature.stored_name});
  }
  if (rows.size() > 2) print_table(rows);
}

void print_topics(const Json& topics) {
  if (topics.empty()) return;
  std::vector<TextRow> rows = {{}, {"TOPIC", "TYPE", "MESSAGES", "RATE"}};
  for (const auto& [name, topic] : topics.items()) {
    const auto rate = number_member(topic, "rate");
    rows.push_back({name, text_member(topic, "type"), count_or_unknown(integer_member(topic, "messages")),
                    rate ? fmt::format("{:.1f} Hz", *rate) : ""});
  }
  print_table(rows, "<<>>");
}

void print_draft(const Json& inspection) {
  const std::string draft = text_member(inspection, "draft_recipe");
  if (draft.empty()) {
    throw Error(ErrorKind::Usage, "a recipe is drafted only for a robot log whose topics give episodes by default");
  }
  fmt::print("{}", draft);
}

Status run_inspect(const InspectArguments& arguments) {
  const DatasetInfo info = describe_dataset(Path::parse(arguments.path), arguments.read.options());
  const Json inspection = inspection_of(info);
  if (arguments.drafts_recipe) {
    print_draft(inspection);
    return Status::Done;
  }
  if (arguments.as_json) {
    fmt::print("{}", dump_json(inspection, 2));
    return Status::Done;
  }
  print_overview(info);
  print_splits(info);
  print_features(info.schema, Scope::Step, "STEP FEATURE");
  print_features(info.schema, Scope::Episode, "EPISODE FEATURE");
  print_topics(member(inspection, "topics"));
  if (info.schema.features.empty() && !inspection.contains("topics")) {
    fmt::print("\nThe metadata here does not list the features.\n");
  }
  return Status::Done;
}

}  // namespace

void add_inspect(Program& program) {
  static InspectArguments arguments;
  Command command = program.add("inspect", "Describe a dataset from its metadata",
                                {"robospool inspect droid/", "robospool inspect my-dataset --json"});
  command.positional("PATH", arguments.path, "A dataset, a folder above one, a metadata file or a shard");
  command.flag("--json", arguments.as_json, "Print JSON, with null for what the metadata does not tell");
  command.flag("--draft-recipe", arguments.drafts_recipe,
               "Print a recipe for a robot log, to edit and give to --recipe");
  arguments.read.add_to(command);
  arguments.read.add_recipe_to(command);
  command.on_run([] { return run_inspect(arguments); });
}

}  // namespace robospool::cli
