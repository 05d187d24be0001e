#include "loader/statistics/export.h"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "base/text.h"
#include "formats/statistics_file.h"
#include "loader/relative.h"
#include "loader/statistics/groups.h"
#include "model/customary_names.h"
#include "model/feature_roles.h"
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

/// Null unless the feature, by its own name, is made relative.
const RelativeRule* rule_of(const Sampling& sampling, const std::string& name) {
  const auto found = sampling.source.relative.find(name);
  return found == sampling.source.relative.end() ? nullptr : found->second.get();
}

/// Empty where there is none to export. `rule` is the action's.
std::string state_to_export(const Schema& schema, const ExportOptions& options, const RelativeRule* rule) {
  const bool needs_state = options.consumer == "openpi";
  if (options.state == "none" && !needs_state && !schema.find(options.state)) return {};
  if (!options.state.empty()) return name_of_numbers(schema, options.state, "--state");
  if (rule != nullptr && rule->state_feature() != rule->feature()) return schema.features[rule->state_feature()].name;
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

/// Relative values grow along a chunk, so those of a lone step would suit no policy that predicts one.
void require_windows(const Sampling& sampling, std::string_view consumer) {
  for (const auto& [name, rule] : sampling.source.relative) {
    if (sampling.batch.windows.contains(name)) continue;
    throw Error(ErrorKind::Usage, "the statistics of relative actions depend on the length of {}'s chunk", consumer)
        .at({.feature = name})
        .advise(fmt::format("Give it, as in --window {}", shell_quoted(name + "=0:50")));
  }
}

/// Whether these trainers subtract the state is in their configuration, which a dataset does not tell. Where they do,
/// each element meets the state's at the same position.
void check_deltas(const Sampling& sampling, const WindowOptions& windows, const std::string& action,
                  std::string_view consumer, Findings& findings) {
  const DatasetPtr& dataset = sampling.source.dataset;
  if (const RelativeRule* rule = rule_of(sampling, action)) {
    for (int64_t i = 0; i < rule->width(); ++i) {
      if (rule->counterpart(i).value_or(i) == i) continue;
      findings.warn("stats-paired-by-name", {.feature = action},
                    "element {} is measured against element {} of the state, but {} itself would subtract element {}",
                    i, rule->counterpart(i).value_or(i), consumer, i);
      return;
    }
  }
  if (!windows.relative.is_null()) return;
  const Feature feature = infer_action_roles(dataset).dataset->schema().features[dataset->schema().require(action)];
  if (has_role(feature, Role::Delta) || has_role(feature, Role::Velocity)) return;
  throw Error(ErrorKind::Usage, "its statistics depend on whether {} is set to subtract the state", consumer)
      .at({.feature = action})
      .advise(fmt::format(
          "If it is, give its chunk and its joints, as in --window {} --relative 0:{}. Otherwise say --relative none.",
          shell_quoted(action + "=0:50"), std::max<int64_t>(1, dimensions_of(feature.shape) - 1)));
}

DatasetStatistics measure_for_export(const Sampling& sampling, const StatsOptions& options, const Pooling& pooling,
                                     const ReadOptions& reading) {
  for (const auto& [name, rule] : sampling.source.relative) {
    if (std::ranges::count(options.features, name) > 0) continue;
    throw Error(ErrorKind::Usage, "it is made relative, but is neither the action nor the state that is exported")
        .at({.feature = name})
        .advise("Name it with --action.");
  }
  const bool is_sampled = !sampling.batch.windows.empty() || !sampling.source.starts.empty();
  if (is_sampled && !pooling.covers_stored && sampling.source.relative.empty()) {
    reading.findings->warn(
        "stats-of-every-step", {},
        "this trainer measures every step once, so without --relative, windows and starts change nothing");
  }
  DatasetStatistics all = measure_as_sampled(sampling, options, pooling, reading.resources);
  report_left_out(all, *reading.findings);
  return all;
}

Json for_openpi(const Sampling& sampling, const ExportOptions& options, const WindowOptions& windows,
                const ReadOptions& reading) {
  const Schema& schema = sampling.source.dataset->schema();
  const std::string& action = name_of_numbers(schema, options.action, "--action");
  const std::string state = state_to_export(schema, options, rule_of(sampling, action));
  require_windows(sampling, options.consumer);
  check_deltas(sampling, windows, action, options.consumer, *reading.findings);
  const DatasetStatistics all = measure_for_export(sampling, {{action, state}}, {.covers_stored = true}, reading);
  return {
      {"norm_stats", {{"state", openpi_entry(usable(all, state))}, {"actions", openpi_entry(usable(all, action))}}}};
}

Json for_octo(const Sampling& sampling, const ExportOptions& options, const ReadOptions& reading) {
  const DatasetPtr& dataset = sampling.source.dataset;
  std::vector<std::string> names = {name_of_numbers(dataset->schema(), options.action, "--action")};
  const std::string state = state_to_export(dataset->schema(), options, rule_of(sampling, names.front()));
  if (!state.empty()) names.push_back(state);

  const DatasetStatistics all = measure_for_export(sampling, {names}, {}, reading);
  const Statistics& action = usable(all, names.front());
  if (!options.mask.empty() && options.mask.size() != action.mean.size()) {
    throw Error(ErrorKind::Usage, "--mask has {}, but the action has {}", counted(std::ssize(options.mask), "element"),
                action.mean.size());
  }
  Json result = {{"action", octo_entry(action)}};
  if (!state.empty()) result["proprio"] = octo_entry(usable(all, state));
  result["action"]["mask"] =
      options.mask.empty() ? find_mask(dataset, names.front(), action, options.consumer) : options.mask;
  result.update({{"num_transitions", all.steps}, {"num_trajectories", all.episodes}});
  return result;
}

/// Every feature's. Cameras keep the entries that the dataset stores, and only those without one are sampled.
Json for_stats_file(const Sampling& sampling, const ExportOptions& options, const WindowOptions& windows,
                    int64_t frames, const ReadOptions& reading) {
  const DatasetInfo& info = sampling.source.dataset->info();
  require_windows(sampling, options.consumer);
  const Json kept = stored_camera_entries(info);
  StatsOptions measured{.frames = frames};
  for (const size_t position : features_to_measure(info.schema, {})) {
    const std::string& name = info.schema.features[position].name;
    if (!kept.contains(name)) measured.features.push_back(name);
  }
  if (const auto action = info.schema.find(options.action);
      action && info.schema.features[*action].is_dense_numbers()) {
    check_deltas(sampling, windows, info.schema.features[*action].name, options.consumer, *reading.findings);
  }
  const DatasetStatistics all = measure_for_export(sampling, measured, {.needs_whole_windows = true}, reading);
  Json result = Json::object();
  for (const FeatureStatistics& one : all.features) {
    result[one.feature.name] = statistics_file_entry(one.feature, one.statistics);
  }
  result.update(kept);
  return result;
}

/// Whether the rule makes the group relative as GR00T would: wholly, and against the state's group of its name.
bool is_relative_group(const Schema& schema, const Group& group, const RelativeRule& rule) {
  const std::optional<Group> state = find_group(schema, kStateGroups, group.name);
  int64_t relative = 0;
  for (int64_t i = group.first; i < group.end; ++i) {
    const std::optional<int64_t> met = rule.counterpart(i);
    if (!met) continue;
    ++relative;
    if (!state || (state->feature == rule.state_feature() && *met == state->first + i - group.first)) continue;
    throw Error(ErrorKind::Usage, "GR00T takes the group '{}' against {}[{}:{}], but element {} would meet {}[{}]",
                group.name, schema.features[state->feature].name, state->first, state->end, i,
                schema.features[rule.state_feature()].name, *met)
        .advise("Give the action's and the state's elements the same `names` with a recipe.");
  }
  if (relative == 0 || relative == group.end - group.first) return relative > 0;
  throw Error(ErrorKind::Usage, "only part of the group '{}' is relative, and GR00T has no way to do that", group.name)
      .advise(fmt::format("Make all of {}:{} relative, or none of it.", group.first, group.end));
}

/// A row for each position of the window.
Json groot_entry(const Statistics& statistics, const Group& group, int64_t width) {
  const auto rows_of = [&](const std::vector<double>& flat) {
    Json rows = Json::array();
    for (auto row = flat.begin(); row != flat.end(); row += width) {
      rows.push_back(std::vector(row + group.first, row + group.end));
    }
    return rows;
  };
  return {{"max", rows_of(statistics.max)},
          {"min", rows_of(statistics.min)},
          {"q01", rows_of(statistics.quantiles.front())},
          {"q99", rows_of(statistics.quantiles.back())},
          {"mean", rows_of(statistics.mean)},
          {"std", rows_of(statistics.std)}};
}

Json for_groot(const Sampling& sampling, const ReadOptions& reading) {
  const Schema& schema = sampling.source.dataset->schema();
  std::vector<Group> groups;
  std::vector<std::string> known;
  StatsOptions measured;
  for (const Group& group : listed_groups(schema, kActionGroups)) {
    known.push_back(group.name);
    const RelativeRule* rule = rule_of(sampling, schema.features[group.feature].name);
    if (rule == nullptr || !is_relative_group(schema, group, *rule)) continue;
    groups.push_back(group);
    measured.features.push_back(schema.features[group.feature].name);
  }
  if (known.empty()) {
    throw Error(ErrorKind::Usage, "GR00T keeps statistics by the groups of modality.json, and the action has none")
        .advise("Write the dataset with 'robospool convert --to groot', and measure that.");
  }
  if (groups.empty()) {
    throw Error(ErrorKind::Usage, "relative_stats.json is of relative actions, and no group is relative")
        .advise(fmt::format("Name some with --relative, and the chunk with --window. The groups are: {}",
                            fmt::join(known, ", ")));
  }
  require_windows(sampling, "GR00T");
  const DatasetStatistics all =
      measure_for_export(sampling, measured, {.needs_whole_windows = true, .keeps_positions = true}, reading);
  Json result = Json::object();
  for (const Group& group : groups) {
    const Feature& feature = schema.features[group.feature];
    result[group.name] = groot_entry(usable(all, feature.name), group, value_count(feature.shape));
  }
  return result;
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

Json export_statistics(const DatasetPtr& dataset, const ExportOptions& options, const WindowOptions& windows,
                       int64_t frames, const ReadOptions& reading) {
  const std::string& consumer = options.consumer;
  const bool has_mask = consumer == "octo" || consumer == "openvla";
  if (!has_mask && consumer != "openpi" && consumer != "groot" && !has_statistics_file(consumer)) {
    throw Error(ErrorKind::Usage, "--export does not know '{}'", consumer)
        .advise("Choose openpi, openvla, octo, lerobot or groot.");
  }
  if (!has_mask && !options.mask.empty()) {
    throw Error(ErrorKind::Usage, "{} normalises every element, so it has no use for --mask", consumer)
        .advise("To choose the elements that lose the state, use --relative.");
  }
  const std::string_view state =
      options.state.empty() || options.state == "none" ? kMainState : std::string_view(options.state);
  const Sampling sampling = sampling_of(dataset, windows, options.action, state, reading.resources.threads);
  if (consumer == "openpi") return for_openpi(sampling, options, windows, reading);
  if (consumer == "octo") return for_octo(sampling, options, reading);
  if (consumer == "openvla") {
    const DatasetInfo& info = dataset->info();
    return {{info.name.empty() ? info.root.name() : info.name, for_octo(sampling, options, reading)}};
  }
  if (consumer == "groot") return for_groot(sampling, reading);
  return for_stats_file(sampling, options, windows, frames, reading);
}

}  // namespace robospool
