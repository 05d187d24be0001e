#include "jobs/repair.h"

#include "base/text.h"
#include "cli/commands.h"
#include "cli/finding_report.h"
#include "cli/shared_options.h"
#include "cli/write_report.h"
#include "formats/registry.h"
#include "views/episodes.h"

namespace robospool::cli {
namespace {

struct RepairArguments {
  std::string source;
  RepairOptions options;
  bool as_json = false;
  WriteArguments write;
  ReadArguments read;
};

void print_report(const RepairReport& report, const Path& source, const Path& destination) {
  if (report.mended.empty() && report.lost.empty()) {
    fmt::print("{}\n", report.unmended.empty() ? "There was nothing to mend." : "Nothing was mended.");
  }
  list_findings("Mended:", report.mended, source);
  if (!report.lost.empty()) fmt::print("Left out, so that later episodes move up:\n");
  for (const auto& [reason, episodes] : report.lost) {
    fmt::print("  {} ({}): {}\n", counted(std::ssize(episodes), "episode"), reason, format_episode_list(episodes));
  }
  list_findings("Not mended, though a check of the copy cannot tell:", report.unmended, source);
  list_findings("Still there (`robospool check` says more):", report.remaining, destination);
}

Status run_repair(const RepairArguments& arguments) {
  const Path source = Path::parse(arguments.source);
  const ReadOptions reading = arguments.read.options();
  const auto run = [&] { return repair(source, arguments.options, reading, arguments.write.options(reading)); };
  if (arguments.as_json) {
    fmt::print("{}", dump_json(to_json(run()), 2));
    return Status::Done;
  }
  return report_writing(arguments.write.destination, [&] {
    const RepairReport report = run();
    print_report(report, root_of_dataset(source), Path::parse(arguments.write.destination));
    return report.written;
  });
}

}  // namespace

void add_repair(Program& program) {
  static RepairArguments arguments;
  Command command = program.add("repair", "Write a mended copy of a dataset, and list what was beyond saving",
                                {"robospool repair crashed-recording -o recovered",
                                 "robospool repair partial-download -o usable --drop-damaged"});
  command.positional("SRC", arguments.source, "A dataset in any format; it is not changed");
  command.flag("--json", arguments.as_json, "Print JSON");

  command.section("Choices (`check` names those that apply)");
  command.options(repair_options(arguments.options, arguments.read.values));
  arguments.write.add_to(command);
  arguments.read.add_to(command);
  arguments.read.add_recipe_to(command);
  command.on_run([] { return run_repair(arguments); });
}

}  // namespace robospool::cli
