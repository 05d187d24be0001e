#include "jobs/convert.h"

#include "base/text.h"
#include "cli/commands.h"
#include "cli/ray.h"
#include "cli/shared_options.h"
#include "cli/text_table.h"
#include "cli/write_report.h"
#include "jobs/dry_run.h"
#include "jobs/record/recording_folder.h"
#include "model/recording.h"

namespace robospool::cli {
namespace {

struct ConvertArguments {
  std::vector<std::string> sources;
  std::string ray;
  bool is_dry_run = false;
  WriteArguments write;
  ViewOptions view;
  ReadArguments read;
};

void print_forecast(const Forecast& forecast, const std::string& destination) {
  const std::string_view about = forecast.trial_episodes < forecast.episodes ? "about " : "";
  fmt::print("Would write {}, {}{} to {} ({}).\n", counted(forecast.episodes, "episode"),
             forecast.are_steps_exact ? "" : "about ", counted(forecast.steps, "step"), printable(destination),
             forecast.target);
  if (forecast.splits.size() > 1) {
    for (const Split& split : forecast.splits) {
      fmt::print("  {}: {}\n", printable(split.name), counted(*split.episodes, "episode"));
    }
  }
  std::vector<TextRow> rows = {{"FROM", "TO", "HOW"}};
  for (const FeatureFate& fate : forecast.features) {
    rows.push_back({fate.from.empty() ? "-" : fate.from, fate.to.empty() ? "-" : fate.to, fate.how});
  }
  fmt::print("\n");
  print_table(rows);
  fmt::print("\nIt would take {}{} and about {}, by a trial of {}. Nothing was written.\n", about,
             format_bytes(forecast.bytes), format_duration(forecast.seconds),
             counted(forecast.trial_episodes, "episode"));
}

Status run_convert(const ConvertArguments& arguments, const Json& keywords) {
  std::vector<Path> sources;
  sources.reserve(arguments.sources.size());
  for (const std::string& source : arguments.sources) sources.push_back(Path::parse(source));
  const ReadOptions reading = arguments.read.options();
  const WriteOptions writing = arguments.write.options(reading);
  if (arguments.is_dry_run) {
    print_forecast(forecast_conversion(sources, arguments.view, reading, writing), arguments.write.destination);
    return Status::Done;
  }
  return report_writing(arguments.write.destination, [&] {
    return arguments.ray.empty() ? convert(sources, arguments.view, reading, writing)
                                 : convert_on_ray(arguments.ray, sources, arguments.view, reading, writing, keywords);
  });
}

}  // namespace

void add_convert(Program& program) {
  static ConvertArguments arguments;
  Command command = program.add("convert", "Write a dataset in another format, or edited",
                                {"robospool convert droid/ -o droid-lerobot --to lerobot",
                                 "robospool convert my-dataset -o fewer --drop-episodes 3,7"});
  command.positional("SRC", arguments.sources, "A dataset in any format; several are merged");
  command.flag("--dry-run", arguments.is_dry_run, "Only tell what would become of each feature, and the size and time");
  arguments.write.add_to(command, conversion_options(arguments.write.values));
  add_view_options(command, arguments.view);
  arguments.read.add_to(command);
  command.section("Clusters");
  command.option("--ray", "ADDRESS", arguments.ray,
                 "Write the parts as tasks of this Ray cluster (auto: the one here)");
  command.on_run([command] {
    return run_convert(arguments,
                       command.given(options_of(arguments.write.values) + options_of(arguments.read.values)));
  });
}

void add_finish(Program& program) {
  static std::string destination;
  static std::string elsewhere;
  static FinishOptions options;
  Command command =
      program.add("finish", "Make a dataset of the work of `convert --shard`, or of a recording that was cut short",
                  {"robospool finish droid-lerobot", "robospool finish pick -o /other/disk/pick"});
  command.positional("DST", destination, "The folder that the shards or the recording wrote to");
  command.option("-o,--output", "DIR", elsewhere, "Write a recording's episodes here instead, and leave DST as it is");
  command.flag("--overwrite", options.overwrite, "Let a recording replace the dataset that is there");
  add_resource_options(command, options.resources);
  command.on_run([] {
    adopt_resources(options.resources);
    options.elsewhere = elsewhere;
    options.findings = printed_findings();
    const Status status =
        report_writing(elsewhere.empty() ? destination : elsewhere, [] { return finish_folder(destination, options); });
    if (!elsewhere.empty()) {
      fmt::print("The recording is still in {}. Delete that folder to take back its room.\n",
                 printable((LocalPath(destination) / kRecordingFolderName).string()));
    }
    return status;
  });
}

}  // namespace robospool::cli
