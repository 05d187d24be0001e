#include "jobs/stats_export.h"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "base/text.h"
#include "jobs/stats.h"
#include "model/customary_names.h"
#include "model/feature_roles.h"
#include "model/trainer_names.h"
#include "views/steps/action_roles.h"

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

/// Empty where there is none to export.
std::string state_to_export(const Schema& schema, const ExportOptions& options) {
  const bool needs_state = options.consumer == "openpi";
  if (options.state == "none" && !needs_state && !schema.find(options.state)) return {};
  if (!options.state.empty()) return name_of_numbers(schema, options.state, "--state");
  if (needs_state || schema.find(kMainState)) return name_of_numbers(schema, kMainState, "--state");
  std::vector<std::string> parts;
  for (const Feature& feature : schema.features) {
    if (is_observation(feature) && has_role(feature, Role::State)) parts.push_back(feature.name);
  }
  if (parts.empty()) return {};
  throw Error(ErrorKind::Usage, "there is no {}, and the state may be any of: {}", kMainState,
              shortened(fmt::to_string(fmt::join(parts, ", ")), 500))
      .advise("Name it with --state, join several with --recipe, or do without by --state none.");
}

/// Octo and OpenVLA leave a gripper's command as it is, provided that it lies in the range of their outputs. It is
/// known by its name, or else as a lone target among other kinds of command.
std::vector<bool> find_mask(const DatasetPtr& dataset, const std::string& name, const Statistics& statistics,
                            std::string_view consumer) {
  constexpr size_t kTwoArmsOfJoints = 14;
  const size_t width = statistics.mean.size();
  std::vector mask(width, true);
  const size_t position = dataset->schema().require(name);
  if (dataset->schema().features[position].shape.size() > 1) return mask;
  const Feature action = infer_action_roles(dataset).dataset->schema().features[position];
  // OpenVLA-OFT normalises all of these.
  const bool has_changes = has_role(action, Role::Delta) || has_role(action, Role::Velocity);
  if (consumer == "openvla" && width == kTwoArmsOfJoints && !has_changes) return mask;

  const auto fits_outputs = [&](size_t i) { return statistics.min[i] >= -1.1 && statistics.max[i] <= 1.1; };
  const std::vector<std::string> names = element_names_of(action);
  if (std::ranges::any_of(names, is_named_as_gripper)) {
    for (size_t i = 0; i < width; ++i) mask[i] = !is_named_as_gripper(names[i]) || !fits_outputs(i);
    return mask;
  }
  const std::vector<RoleRun> runs = roles_of(action);
  for (const RoleRun& run : runs) {
    const bool is_lone_target = run.role == Role::Target && run.end - run.first == 1 && runs.size() > 1;
    if (is_lone_target && fits_outputs(run.first)) mask[run.first] = false;
  }
  const bool may_end_in_gripper = runs.back().role != Role::Delta && runs.back().role != Role::Velocity &&
                                  (names.empty() || robot_part_named(names.back()).name.empty()) && width > 1 &&
                                  fits_outputs(width - 1);
  if (!may_end_in_gripper || std::find(mask.begin(), mask.end(), false) != mask.end()) return mask;
  throw Error(ErrorKind::Usage, "nothing tells whether its last element is a gripper, which {} does not normalise",
              consumer)
      .at({.feature = name})
      .advise(fmt::format("Say which elements are normalised, as in --mask {},0",
                          fmt::join(std::vector(width - 1, 1), ",")));
}

/// "1,1,0", or a list of booleans or of ones and zeros.
Option::Structured mask_notation(std::vector<bool>& mask) {
  const auto assign = [&mask](const Json& given) {
    Json items = given.is_array() ? given : Json::array({given});
    if (given.is_string()) items = split(given.get_ref<const std::string&>(), ',');
    mask.clear();
    for (const Json& item : items) {
      const bool is_on = item == true || item == 1 || item == "1";
      if (!is_on && item != false && item != 0 && item != "0") {
        throw wrong_value("mask", given).advise("Give a 1 or a 0 for each element of the action.");
      }
      mask.push_back(is_on);
    }
  };
  return {assign, [&mask] { return mask.empty() ? Json() : Json(mask); }};
}

}  // namespace

OptionTable options_of(ExportOptions& exported) {
  return {{"--action", "NAME", &exported.action, "The action's feature (default: action)"},
          {"--state", "NAME", &exported.state, "The state's feature, or none (default: observation.state)"},
          {"--mask",
           "LIST",
           mask_notation(exported.mask),
           "Which of the action's elements are normalised: 1,1,1,0 (default: all but grippers)",
           {.python_type = "str | Iterable[bool]"}}};
}

Json export_statistics(const DatasetPtr& dataset, const ExportOptions& options, const ReadOptions& reading) {
  const std::string& consumer = options.consumer;
  if (consumer != "octo" && consumer != "openvla" && consumer != "openpi") {
    throw Error(ErrorKind::Usage, "--export does not know '{}'", consumer).advise("Choose octo, openvla or openpi.");
  }
  if (consumer == "openpi" && !options.mask.empty()) {
    throw Error(ErrorKind::Usage, "openpi normalises every element, so it has no use for --mask");
  }
  const Schema& schema = dataset->schema();
  std::vector<std::string> names = {name_of_numbers(schema, options.action, "--action")};
  const std::string state = state_to_export(schema, options);
  if (!state.empty()) names.push_back(state);

  const DatasetStatistics all = measure_dataset(*dataset, {names}, reading.resources);
  report_left_out(all, *reading.findings);
  const Statistics& action = usable(all, names.front());
  if (consumer == "openpi") {
    return {{"norm_stats", {{"state", openpi_entry(usable(all, names.back()))}, {"actions", openpi_entry(action)}}}};
  }
  if (!options.mask.empty() && options.mask.size() != action.mean.size()) {
    throw Error(ErrorKind::Usage, "--mask has {}, but the action has {}", counted(std::ssize(options.mask), "element"),
                action.mean.size());
  }
  Json result = {{"action", octo_entry(action)}};
  if (!state.empty()) result["proprio"] = octo_entry(usable(all, state));
  result["action"]["mask"] = options.mask.empty() ? find_mask(dataset, names.front(), action, consumer) : options.mask;
  result.update({{"num_transitions", all.steps}, {"num_trajectories", all.episodes}});
  return consumer == "octo" ? result : Json{{dataset->info().name, result}};
}

}  // namespace robospool
