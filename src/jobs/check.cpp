#include "jobs/check.h"

#include <algorithm>

#include "formats/registry.h"
#include "jobs/check/advice.h"
#include "jobs/check/catalogue.h"
#include "jobs/check/proposals.h"
#include "jobs/check/scan.h"
#include "model/examination.h"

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

}  // namespace

OptionTable options_of(CheckOptions& check) {
  return {{"--deep", "", &check.deep, "Also verify every checksum and decode every picture"},
          {"--ignore", "CODE", &check.ignore, "Leave out findings of this kind (may repeat)"}};
}

int64_t CheckReport::count(Severity severity) const {
  return std::ranges::count(findings, severity, &Finding::severity);
}

CheckReport check(const Path& path, const CheckOptions& options, const ReadOptions& reading) {
  std::ranges::for_each(options.ignore, require_known_code);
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
  if (const DatasetPtr opened = options.proposes_edits && dataset ? opened_alike(path, *dataset, reading) : nullptr) {
    report.edits = propose_edits(dataset, report.findings, scanned);
    add_digests(report.edits, *opened, reading.resources);
    report.apply_edits = convert_command(root, dataset.get(), reading) + " --edits";
  }
  return report;
}

CheckReport check(const Dataset& dataset, const CheckOptions& options, const ReadOptions& reading) {
  std::ranges::for_each(options.ignore, require_known_code);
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
