#include "jobs/stats_export.h"

#include <algorithm>
#include <cmath>

#include "jobs/stats.h"
#include "model/customary_names.h"

namespace robospool {
namespace {

const std::string& name_of_numbers(const Schema& schema, std::string_view name, std::string_view flag) try {
  const Feature& feature = schema.features[schema.require(name)];
  if (feature.is_dense_numbers()) return feature.name;
  throw Error(ErrorKind::Usage, "it does not hold numbers of a fixed shape").at({.feature = feature.name});
} catch (const Error& error) {
  throw Error(ErrorKind::Usage, "{}", error.cause())
      .at(error.place())
      .advise(fmt::format("Name another feature with {}, or derive one with --recipe.", flag));
}

const Statistics& usable(const DatasetStatistics& all, const std::string& name) {
  const Statistics& statistics = all.find(name)->statistics;
  if (std::ranges::all_of(statistics.std, [](double value) { return std::isfinite(value); })) return statistics;
  throw Error(ErrorKind::Unsupported, "a dimension has no finite statistics to normalise by").at({.feature = name});
}

Json openpi_entry(const Statistics& statistics) {
  return {{"mean", statistics.mean},
          {"std", statistics.std},
          {"q01", statistics.quantiles.front()},
          {"q99", statistics.quantiles.back()}};
}

/// Octo spells the quantiles p01 and p99, and OpenVLA q01 and q99. Each ignores the other's.
Json octo_entry(const Statistics& statistics) {
  Json entry = openpi_entry(statistics);
  entry.update({{"min", statistics.min}, {"max", statistics.max}, {"p01", entry["q01"]}, {"p99", entry["q99"]}});
  return entry;
}

/// OpenVLA always looks for the state, and takes zeros shaped like the action where there is none.
Json zeros_like(Json entry) {
  for (Json& list : entry) std::ranges::fill(list, 0.0);
  return entry;
}

}  // namespace

OptionTable options_of(ExportOptions& exported) {
  return {{"--action", "NAME", &exported.action, "The action's feature (default: action)"},
          {"--state", "NAME", &exported.state, "The state's feature (default: observation.state)"}};
}

Json export_statistics(const Dataset& dataset, const ExportOptions& options, const ReadOptions& reading) {
  const std::string& consumer = options.consumer;
  if (consumer != "octo" && consumer != "openvla" && consumer != "openpi") {
    throw Error(ErrorKind::Usage, "--export does not know '{}'", consumer).advise("Choose octo, openvla or openpi.");
  }
  const Schema& schema = dataset.schema();
  std::vector<std::string> names = {name_of_numbers(schema, options.action, "--action")};
  const bool has_state = !options.state.empty() || schema.find(kMainState) || consumer == "openpi";
  if (has_state)
    names.push_back(name_of_numbers(schema, options.state.empty() ? kMainState : options.state, "--state"));

  const DatasetStatistics all = measure_dataset(dataset, {names}, reading.resources);
  report_left_out(all, *reading.findings);
  const Statistics& action = usable(all, names.front());
  if (consumer == "openpi") {
    return {{"norm_stats", {{"state", openpi_entry(usable(all, names.back()))}, {"actions", openpi_entry(action)}}}};
  }
  Json result = {{"action", octo_entry(action)},
                 {"proprio", has_state ? octo_entry(usable(all, names.back())) : zeros_like(octo_entry(action))},
                 {"num_transitions", all.steps},
                 {"num_trajectories", all.episodes}};
  return consumer == "octo" ? result : Json{{dataset.info().name, result}};
}

}  // namespace robospool
