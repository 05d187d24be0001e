#include "loader/statistics/window_options.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "loader/relative.h"
#include "loader/start_notation.h"
#include "loader/statistics/groups.h"
#include "model/customary_names.h"

namespace robospool {
namespace {

/// The numbers of "5", "0:50" or "0:48:3". None if the text is anything else.
std::vector<int64_t> numbers_in_range(std::string_view text) {
  std::vector<int64_t> bounds;
  for (const std::string_view piece : split(text, ':')) {
    const std::optional<int64_t> number = parse_integer(trimmed(piece));
    if (!number || *number < -limits::kEpisodeSteps || *number > limits::kEpisodeSteps) return {};
    bounds.push_back(*number);
  }
  if (bounds.size() == 1) return bounds;
  const int64_t stride = bounds.size() == 2 ? 1 : bounds.back();
  std::vector<int64_t> numbers;
  if (bounds.size() > 3 || stride < 1) return numbers;
  for (int64_t number = bounds[0]; number < bounds[1]; number += stride) numbers.push_back(number);
  return numbers;
}

void add_window(const Schema& schema, const std::string& given, BatchOptions& batch) {
  const auto wrong = [&] {
    return wrong_value("a window", given).advise("Give its offsets as in action=0:50, action=0:48:3 or action=-1,0.");
  };
  const size_t sign = given.rfind('=');
  if (sign == std::string::npos) throw wrong();
  const std::string& name = schema.features[schema.require(given.substr(0, sign))].name;
  std::vector<int64_t>& offsets = batch.windows[name];
  if (!offsets.empty()) throw Error(ErrorKind::Usage, "'{}' is given two windows", name);
  const std::string_view ranges = std::string_view(given).substr(sign + 1);
  if (const std::optional<int64_t> lone = parse_integer(trimmed(ranges)); lone > 0 && lone <= limits::kEpisodeSteps) {
    throw Error(ErrorKind::Usage, "the window {} may be a length or one offset", given)
        .advise(fmt::format("Write 0:{0} for a chunk of {0} steps, or {0}:{1} for that one step.", *lone, *lone + 1));
  }
  for (const std::string_view range : split(ranges, ',')) {
    const std::vector<int64_t> numbers = numbers_in_range(range);
    if (numbers.empty()) throw wrong();
    offsets.insert(offsets.end(), numbers.begin(), numbers.end());
  }
}

/// The rules for a list such as "0:6,7:13" or "left_arm,right_arm".
Json relative_by_list(const Schema& schema, const std::string& list, std::string_view action, std::string_view state) {
  Json rules = Json::object();
  const auto add = [&](const Feature& feature, std::string_view to, const std::vector<int64_t>& elements) {
    const int64_t width = feature.is_dense_numbers() ? value_count(feature.shape) : 0;
    Json& rule = rules[feature.name];
    if (rule.is_null()) rule = {{"to", to}, {"mask", std::vector(width, false)}};
    if (rule["to"] != std::string(to)) {
      throw Error(ErrorKind::Usage, "the groups of '{}' have their states in several features", feature.name);
    }
    for (const int64_t i : elements) {
      if (i < 0 || i >= width)
        throw Error(ErrorKind::Usage, "'{}' has no element {} to make relative", feature.name, i);
      rule["mask"][i] = true;
    }
  };
  for (const std::string_view item : split(list, ',')) {
    // A lone number is refused, since 1,1,0 looks like a mask.
    if (const auto elements = numbers_in_range(item); !elements.empty() && item.find(':') != std::string::npos) {
      add(schema.features[schema.require(action)], state, elements);
    } else if (const std::optional<Group> group = find_group(schema, kActionGroups, trimmed(item))) {
      const std::optional<Group> counterpart = find_group(schema, kStateGroups, group->name);
      add(schema.features[group->feature], counterpart ? schema.features[counterpart->feature].name : state,
          numbers_in_range(fmt::format("{}:{}", group->first, group->end)));
    } else {
      throw wrong_value("relative", list)
          .advise("List the action's elements as in 0:6,7:13, or groups of its modality.json, or give valid JSON.");
    }
  }
  return rules;
}

Option::Structured relative_notation(Json& relative) {
  const auto assign = [&relative](const Json& given) {
    if (!given.is_string() && !given.is_object()) {
      throw wrong_value("relative", given).advise("List the action's elements as in 0:7, or give a rule by feature.");
    }
    relative = given == "none" ? Json::object() : given;
  };
  return {assign, [&relative] { return relative; }};
}

Option::Structured starts_notation(Json& starts) {
  const auto assign = [&starts](const Json& given) {
    starts = given.is_array() ? given : Json::array({given});
    if (given.is_string()) starts = split(given.get_ref<const std::string&>(), ',');
  };
  return {assign, [&starts] { return starts; }};
}

}  // namespace

OptionTable options_of(WindowOptions& options) {
  return {{"--window", "NAME=A:B", &options.windows, "Pool over these offsets from each start: action=0:50"},
          {"--relative", "WHAT", relative_notation(options.relative),
           "The action's elements that lose the present state: 0:7, GR00T's groups, none, or the loader's JSON"},
          {"--starts", "LIST", starts_notation(options.starts),
           "Where samples begin: moving, whole_windows, a boolean feature, or openpi's .json file of ranges"}};
}

Sampling sampling_of(DatasetPtr dataset, const WindowOptions& options, std::string_view action, std::string_view state,
                     int threads) {
  const Schema& schema = dataset->schema();
  Sampling sampling{.source = {.dataset = std::move(dataset)}};
  for (const std::string& window : options.windows) add_window(schema, window, sampling.batch);
  const Json& given = options.relative;
  const Json relative = given.is_string() ? relative_by_list(schema, given, action, state) : given;
  for (const auto& [name, how] : relative.items()) {
    if (how.is_null()) continue;
    sampling.source.relative[schema.features[schema.require(name)].name] =
        std::make_shared<const RelativeRule>(schema, name, how);
  }
  sampling.source.starts = parse_starts(*sampling.source.dataset, options.starts, threads);
  return sampling;
}

DatasetStatistics measure_with_windows(const DatasetPtr& dataset, StatsOptions options, const WindowOptions& windows,
                                       const Resources& resources) {
  if (windows.empty()) return measure_dataset(*dataset, options, resources);
  if (options.features.empty()) options.frames = 0;
  return measure_as_sampled(sampling_of(dataset, windows, kMainAction, kMainState, resources.threads), options,
                            {.covers_stored = true}, resources);
}

}  // namespace robospool
