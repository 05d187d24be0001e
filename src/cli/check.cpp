#include "jobs/check.h"

#include <algorithm>
#include <set>

#include "base/progress.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/finding_report.h"
#include "cli/shared_options.h"

namespace robospool::cli {
namespace {

struct CheckArguments {
  std::string path;
  CheckOptions options;
  bool as_json = false;
  ReadArguments read;
};

void print_report(const CheckReport& report) {
  print_findings(report.findings, report.root);
  const std::string verdict = report.findings.empty()
                                  ? "Nothing is wrong"
                                  : counted(count_printed(report.findings, Severity::Error), "error") + " and " +
                                        counted(count_printed(report.findings, Severity::Warning), "warning");
  if (report.format.empty()) return fmt::print("{}. The data could not be checked.\n", verdict);
  fmt::print("{} in {}, {} ({}).\n", verdict, counted(report.episodes, "episode"), counted(report.steps, "step"),
             printable(report.format));
  if (!report.unverified.empty()) {
    fmt::print(
        "Left unverified: the pictures, and the checksums of data that was indexed earlier or not read. "
        "--deep verifies them.\n");
  }
  if (!report.repair.empty()) fmt::print("To mend the errors: {}\n", printable(report.repair));
}

std::string summary_of_edits(const CheckReport& report, const std::string& file) {
  if (report.edits.empty())
    return fmt::format("{} was not written. Repair the dataset first, and check the result.", file);
  std::set<int64_t> dropped;
  std::set<int64_t> changed;
  for (const Json& row : to_json(report.edits))
    (row["drop"] == true ? dropped : changed).insert(row["episode"].get<int64_t>());
  if (dropped.empty() && changed.empty()) return fmt::format("{} has no edits.", file);
  return fmt::format("{} drops {}, and cuts or relabels {}. Look it over, and then: {} {}", file,
                     counted(std::ssize(dropped), "episode"), format_count(std::ssize(changed)), report.apply_edits,
                     shell_quoted(file));
}

Status run_check(const CheckArguments& arguments) {
  ReadOptions reading = arguments.read.options();
  reading.findings = std::make_shared<Findings>();
  const CheckReport report = check(Path::parse(arguments.path), arguments.options, reading);
  if (arguments.as_json) {
    fmt::print("{}", dump_json(to_json(report), 2));
  } else {
    print_report(report);
  }
  if (!arguments.options.edits.empty()) {
    fflush(stdout);
    Progress::print(printable(summary_of_edits(report, arguments.options.edits)));
  }
  return report.count(Severity::Error) > 0 ? Status::FoundFaults : Status::Done;
}

}  // namespace

void add_check(Program& program) {
  static CheckArguments arguments;
  Command command = program.add("check", "Find what is wrong with a dataset; the exit status is 1 if there are errors",
                                {"robospool check my-dataset", "robospool check my-dataset --edits fixes.csv",
                                 "robospool check droid/ --deep --json --ignore episode-idle"});
  command.positional("PATH", arguments.path, "A dataset in any format");
  command.options(options_of(arguments.options));
  command.flag("--json", arguments.as_json, "Print JSON");
  arguments.read.add_to(command);
  arguments.read.add_recipe_to(command);
  command.on_run([] { return run_check(arguments); });
}

}  // namespace robospool::cli
