#include "jobs/repair.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.h"
#include "formats/registry.h"
#include "jobs/check.h"
#include "jobs/check/advice.h"
#include "jobs/check/mending.h"
#include "jobs/check/scan.h"
#include "jobs/read_options.h"
#include "views/episodes.h"
#include "views/features.h"

namespace robospool {
namespace {

/// Why each episode is left out.
using Reasons = std::map<int64_t, std::string>;

Json repair_conditions(const RepairOptions& options, const ReadOptions& reading) {
  Json conditions = {{"repair", true}};
  conditions.update(shaping_values(options));
  conditions.update(conditions_of(reading));
  return conditions;
}

/// Stops at damage that only the user can decide about.
Error choice_needed(const Error& damage, const std::vector<Finding>& findings) {
  const Finding met = blocking_finding(damage);
  const auto finding = std::ranges::find_if(
      findings, [&](const Finding& one) { return one.code == met.code && one.place.feature == met.place.feature; });
  Error error = Error(damage.kind(), "{} ({})", damage.cause(), met.code).at(damage.place()).classify(met.code);
  if (!finding->choices.empty()) {
    return error.advise(fmt::format("Nothing was written. Choose with {}.", fmt::join(finding->choices, " or ")));
  }
  return error.advise("Nothing was written. " + finding->repair);
}

Reasons episodes_to_leave_out(const Dataset& dataset, const ScanResult& scanned, const std::vector<Finding>& findings,
                              const RepairOptions& options) {
  Reasons reasons;
  if (!options.drop_episodes.empty()) {
    for (const int64_t number : parse_episode_list(options.drop_episodes, dataset.size())) {
      reasons[number] = "--drop-episodes";
    }
  }
  for (const Finding& finding : findings) {
    if (finding.code != "value-not-finite" || options.not_finite != "drop") continue;
    for (const int64_t number : finding.episodes) reasons.emplace(number, finding.code);
  }
  for (const auto& [number, errors] : scanned.damage) {
    for (const Error& error : errors) {
      const Finding finding = blocking_finding(error);
      if (options.drop_damaged || finding.remedy == Remedy::Salvage) reasons.emplace(number, finding.code);
    }
    if (!reasons.contains(number)) throw choice_needed(errors.front(), findings);
  }
  if (std::ssize(reasons) == dataset.size() && !scanned.damage.empty()) {
    throw choice_needed(scanned.damage.begin()->second.front(), findings);
  }
  return reasons;
}

DatasetPtr without_episodes(DatasetPtr dataset, const Reasons& reasons) {
  if (reasons.empty()) return dataset;
  std::vector<EpisodeGroup> groups = groups_of(*dataset);
  for (EpisodeGroup& group : groups) {
    std::erase_if(group.episodes, [&](int64_t number) { return reasons.contains(number); });
  }
  return select_episodes(std::move(dataset), groups);
}

std::vector<RepairReport::Loss> losses_of(const Reasons& reasons) {
  std::vector<RepairReport::Loss> losses;
  for (const auto& [number, reason] : reasons) {
    auto loss = std::ranges::find(losses, reason, &RepairReport::Loss::reason);
    if (loss == losses.end()) loss = losses.insert(loss, {reason});
    loss->episodes.push_back(number);
  }
  return losses;
}

Json list_of(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) list.push_back(to_json(finding));
  return list;
}

}  // namespace

OptionTable options_of(RepairOptions& repair) {
  return {
      {"--deep", "", &repair.deep, "Decode every picture first, to find damage inside them"},
      {"--drop-damaged", "", &repair.drop_damaged, "Leave out the episodes that cannot be read"},
      {"--drop-episodes", "LIST", &repair.drop_episodes, "Leave out these episodes: 0:20,31", {.separator = ","}},
      {"--drop", "GLOB", &repair.drop, "Leave out these features (may repeat)"},
      {"--not-finite",
       "WAY",
       &repair.not_finite,
       "interpolate NaN and infinity, or drop their episodes",
       {.choices = {"interpolate", "drop"}}},
      {"--swap-channels", "GLOB", &repair.swap_channels, "Exchange red and blue in these cameras"},
  };
}

OptionTable repair_options(RepairOptions& repair, ReadOptions& reading) {
  return options_of(repair) + format_options(FormatOption::Use::Repair, reading.format);
}

RepairReport repair(const Path& source, const RepairOptions& options, const ReadOptions& reading,
                    const WriteOptions& writing) {
  const Path root = root_of_dataset(source);
  ReadOptions quietly = reading;
  quietly.findings = std::make_shared<Findings>();
  DatasetPtr dataset = examine_dataset(source, {quietly, /*is_thorough=*/true, /*is_for_repair=*/true});
  approve_job(dataset->info(), {{root}}, writing);
  const DatasetPtr whole = dataset;
  dataset = keep_and_drop(dataset, {}, options.drop);
  const ScanResult scanned =
      scan_episodes(*dataset, options.deep ? Depth::Pictures : Depth::Checksums, reading.resources, *quietly.findings);
  RepairReport report{.mended = quietly.findings->all()};
  advise(report.mended, root, dataset.get(), reading, options.deep);

  const Reasons reasons = episodes_to_leave_out(*dataset, scanned, report.mended, options);
  report.lost = losses_of(reasons);
  dataset = without_episodes(dataset, reasons);
  if (options.not_finite == "interpolate") dataset = with_gaps_interpolated(dataset);
  if (!options.swap_channels.empty()) dataset = with_channels_swapped(dataset, options.swap_channels);
  report.written = write_dataset(dataset, {{root}, repair_conditions(options, reading)}, writing);

  // What was said of the source does not hold for the result.
  const ReadOptions plainly = {.index = reading.index, .resources = reading.resources};
  report.remaining = check(Path::parse(writing.destination.string()), {.deep = options.deep}, plainly).findings;
  std::erase_if(report.mended, [&](const Finding& before) {
    return std::ranges::any_of(report.remaining, [&](const Finding& after) {
      return after.code == before.code && after.place.feature == before.place.feature;
    });
  });
  const auto is_gone = [&](const Finding& finding) {
    const std::string& feature = finding.place.feature;
    const auto is_left_out = [&](int64_t number) { return reasons.contains(number); };
    return finding.remedy != Remedy::None || (whole->schema().find(feature) && !dataset->schema().find(feature)) ||
           (!finding.episodes.empty() && std::ranges::all_of(finding.episodes, is_left_out));
  };
  const auto unmended = std::ranges::stable_partition(report.mended, is_gone);
  report.unmended.assign(unmended.begin(), unmended.end());
  report.mended.erase(unmended.begin(), unmended.end());
  return report;
}

Json to_json(const RepairReport& report) {
  Json lost = Json::array();
  for (const auto& [reason, episodes] : report.lost) lost.push_back({{"reason", reason}, {"episodes", episodes}});
  Json recoded = Json::object();
  for (const auto& camera : report.written.cameras) {
    if (camera.recoded > 0) recoded[camera.name] = camera.recoded;
  }
  return {{"schema", 1},
          {"episodes", report.written.episodes},
          {"steps", report.written.steps},
          {"mended", list_of(report.mended)},
          {"unmended", list_of(report.unmended)},
          {"lost", lost},
          {"recoded", recoded},
          {"remaining", list_of(report.remaining)}};
}

}  // namespace robospool
