#include "jobs/check.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/output.h"
#include "formats/registry.h"
#include "jobs/check/advice.h"
#include "jobs/check/catalogue.h"
#include "jobs/check/proposals.h"
#include "jobs/check/scan.h"
#include "model/examination.h"
#include "views/edit_list.h"

namespace robospool {
namespace {

constexpr auto kRemedyNames = std::to_array<std::string_view>({"", "lossless", "salvage", "choice", "none"});

/// Adds the checks of the episodes to what has been found so far. `dataset` is null if it could not be opened.
CheckReport report_on(const Path& root, const Dataset* dataset, const CheckOptions& options, const ReadOptions& reading,
                      ScanResult& scanned) {
  CheckReport report{.root = root};
  if (!options.deep) report.unverified = {"pictures", "checksums"};
  Findings& findings = *reading.findings;
  if (dataset != nullptr) {
    report.format = dataset->info().format + " " + dataset->info().version;
    report.episodes = dataset->size();
    scanned = scan_episodes(*dataset, options.deep ? Depth::Pictures : Depth::Columns, reading.resources, findings);
    report.steps = scanned.steps;
    report.spans = scanned.remedies.spans;
  }
  report.findings = findings.all();
  std::erase_if(report.findings, [&](const Finding& one) { return std::ranges::count(options.ignore, one.code) > 0; });
  report.repair = advise(report.findings, report.root, dataset, reading, options.deep);
  return report;
}

/// The dataset as `convert` opens it, or null if that numbers the episodes otherwise. Mending may have found more.
DatasetPtr opened_alike(const Path& path, const Dataset& examined, ReadOptions reading) try {
  reading.findings = std::make_shared<Findings>();
  const DatasetPtr opened = open_dataset(path, reading);
  return opened->size() == examined.size() ? opened : nullptr;
} catch (const Error& error) {
  if (!is_about_the_data(error)) throw;
  return nullptr;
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

}  // namespace

OptionTable options_of(CheckOptions& check) {
  return {{"--deep", "", &check.deep, "Also verify every checksum and decode every picture"},
          {"--ignore", "CODE", &check.ignore, "Leave out findings of this kind (may repeat)"},
          {"--edits", "FILE", &check.edits, "Write the proposed drops and cuts here, for convert --edits"}};
}

int64_t CheckReport::count(Severity severity) const {
  return std::ranges::count(findings, severity, &Finding::severity);
}

CheckReport check(const Path& path, const CheckOptions& options, const ReadOptions& reading) {
  std::ranges::for_each(options.ignore, require_known_code);
  const std::string& file = options.edits;
  if (!file.empty()) require_place_for_edits(file);
  const Path root = root_of_dataset(path);
  DatasetPtr dataset;
  try {
    dataset = examine_dataset(path, {.reading = reading, .is_thorough = options.deep});
  } catch (const Error& error) {
    if (!is_damage(error)) throw;
    reading.findings->add(fatal_finding(error));
  }
  ScanResult scanned;
  CheckReport report = report_on(root, dataset.get(), options, reading, scanned);
  if (const DatasetPtr opened = !file.empty() && dataset ? opened_alike(path, *dataset, reading) : nullptr) {
    report.edits = propose_edits(dataset, report.findings, scanned);
    add_digests(report.edits, *opened, reading.resources);
    report.apply_edits = convert_command(root, dataset.get(), reading) + " --edits";
    write_file(std::filesystem::absolute(file),
               file.ends_with(".json") ? dump_json(to_json(report.edits), 2) : to_csv(report.edits));
  }
  return report;
}

CheckReport check(const Dataset& dataset, const CheckOptions& options, const ReadOptions& reading) {
  std::ranges::for_each(options.ignore, require_known_code);
  if (!options.edits.empty()) {
    throw Error(ErrorKind::Usage, "edits are proposed for a stored dataset, not for a view")
        .advise("Check the dataset's path.");
  }
  ScanResult scanned;
  CheckReport report = report_on(dataset.info().root, &dataset, options, reading, scanned);
  report.unverified.emplace_back("structure");
  report.repair.clear();
  for (Finding& finding : report.findings) finding.repair.clear();
  return report;
}

Json to_json(const Finding& finding) {
  return {{"code", finding.code},
          {"severity", finding.severity == Severity::Error ? "error" : "warning"},
          {"message", finding.message},
          {"file", text_or_null(finding.place.file)},
          {"episode", or_null(finding.place.episode)},
          {"step", or_null(finding.place.step)},
          {"feature", text_or_null(finding.place.feature)},
          {"episodes", finding.episodes},
          {"effect", fault_of(finding.code).effect},
          {"remedy", kRemedyNames.at(static_cast<size_t>(finding.remedy))},
          {"choices", finding.choices},
          {"repair", text_or_null(finding.repair)}};
}

Json to_json(const CheckReport& report) {
  Json findings = Json::array();
  for (const Finding& finding : report.findings) findings.push_back(to_json(finding));
  return {{"schema", 1},
          {"episodes", report.episodes},
          {"steps", report.steps},
          {"errors", report.count(Severity::Error)},
          {"warnings", report.count(Severity::Warning)},
          {"unverified", report.unverified},
          {"repair", text_or_null(report.repair)},
          {"findings", findings}};
}

}  // namespace robospool
