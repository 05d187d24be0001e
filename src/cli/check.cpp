#include "jobs/check.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/output.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/finding_report.h"
#include "cli/shared_options.h"
#include "views/edit_list.h"

namespace robospool::cli {
namespace {

struct CheckArguments {
  std::string path;
  CheckOptions options;
  std::string edits;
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

/// Only an earlier proposal is replaced. To other commands --edits names a file to read, which may hold a day's labels.
void require_place_for_edits(const std::string& file) {
  if (file.ends_with(".parquet") || file.ends_with(".jsonl")) {
    throw Error(ErrorKind::Usage, "--edits writes CSV, or JSON for a name that ends in .json");
  }
  const LocalPath path = std::filesystem::absolute(file);
  if (!std::filesystem::is_directory(path.parent_path())) {
    throw Error(ErrorKind::Usage, "there is no such folder").at({.file = path.parent_path().string()});
  }
  if (!std::filesystem::exists(path) || (std::filesystem::is_regular_file(path) && std::filesystem::is_empty(path)))
    return;
  try {
    const Sheet old = read_edit_list(file);
    const std::set<std::string> own = {"episode", "start", "end", "task", "drop", "findings", "episode_digest"};
    const auto is_own = [&](const std::string& name) { return own.contains(name); };
    const auto has_reason = [column = old.find("findings")](const Sheet::Row& row) {
      return column && !row.cells[*column].is_null();
    };
    if (std::ranges::all_of(old.columns, is_own) && std::ranges::all_of(old.rows, has_reason)) return;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Interrupted) throw;
  }
  throw Error(ErrorKind::Usage, "check --edits writes its proposals to this file, which holds something else")
      .at({.file = file})
      .advise("Give another name.");
}

/// Returns what to tell the user.
std::string write_edits(const CheckReport& report, const std::string& file) {
  if (report.edits.empty())
    return fmt::format("{} was not written. Repair the dataset first, and check the result.", file);
  write_file(std::filesystem::absolute(file),
             file.ends_with(".json") ? dump_json(to_json(report.edits), 2) : to_csv(report.edits));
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
  CheckOptions options = arguments.options;
  options.proposes_edits = !arguments.edits.empty();
  if (options.proposes_edits) require_place_for_edits(arguments.edits);
  const CheckReport report = check(Path::parse(arguments.path), options, reading);
  if (arguments.as_json) {
    fmt::print("{}", dump_json(to_json(report), 2));
  } else {
    print_report(report);
  }
  if (options.proposes_edits) {
    fflush(stdout);
    Progress::print(printable(write_edits(report, arguments.edits)));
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
  command.option("--edits", "FILE", arguments.edits, "Write the proposed drops and cuts here, for convert --edits");
  command.flag("--json", arguments.as_json, "Print JSON");
  arguments.read.add_to(command);
  arguments.read.add_recipe_to(command);
  command.on_run([] { return run_check(arguments); });
}

}  // namespace robospool::cli
