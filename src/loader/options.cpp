#include "loader/options.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"
#include "jobs/read_options.h"

namespace robospool {
namespace {

Option::Structured feature_names(std::optional<std::vector<std::string>>& names) {
  const auto assign = [&names](const Json& value) { Option{"features", "", &names.emplace()}.assign(value); };
  return {assign, [&names] { return or_null(names); }};
}

Option::Structured window_offsets(std::map<std::string, std::vector<int64_t>>& windows) {
  const auto assign = [&windows](const Json& value) {
    if (!value.is_object()) throw wrong_value("windows", value).advise(R"(Give it like {"action": range(50)}.)");
    for (const auto& [name, offsets] : value.items()) {
      if (lists_integers(offsets)) offsets.get_to(windows[name]);
      if (windows.contains(name) && Json(windows[name]) == offsets) continue;
      throw wrong_value(fmt::format("the window of '{}'", name), offsets)
          .advise("List its offsets as whole numbers of steps, as range(50) does.");
    }
  };
  return {assign, [&windows] { return Json(windows); }};
}

Option::Structured padded_widths(std::map<std::string, int64_t>& widths) {
  const auto assign = [&widths](const Json& value) {
    if (!value.is_object() || !std::ranges::all_of(value, &Json::is_number_integer))
      throw wrong_value("pad_to", value).advise(R"(Give it like {"action": 32}.)");
    value.get_to(widths);
  };
  return {assign, [&widths] { return widths.empty() ? Json() : Json(widths); }};
}

Option::Structured candidate_sets(std::vector<CandidateSet>& sets) {
  const auto assign = [&sets](const Json& value) {
    const auto lists_names = [](const Json& names) {
      return names.is_array() && !names.empty() && std::ranges::all_of(names, &Json::is_string);
    };
    if (!value.is_object() || !std::ranges::all_of(value, lists_names)) {
      throw wrong_value("choose", value).advise(R"(Give it like {"image": ["exterior_1", "exterior_2"]}.)");
    }
    sets.clear();
    for (const auto& [key, names] : value.items()) sets.push_back({key, names.get<std::vector<std::string>>()});
  };
  const auto value = [&sets] {
    Json all;
    for (const auto& [key, candidates] : sets) all[key] = candidates;
    return all;
  };
  return {assign, value};
}

OptionTable goal_keys(GoalOptions& goal) {
  return {{"features", "", &goal.features},
          {"min_offset", "", &goal.min_offset},
          either("at", goal.is_last, "uniform", "last", "")};
}

Option::Structured goal_options(std::optional<GoalOptions>& goal) {
  const auto assign = [&goal](const Json& value) {
    const Json keys = value.is_array() || value.is_string() ? Json::object({{"features", value}}) : value;
    if (keys.is_object()) assign_all(goal_keys(goal.emplace()), keys, "goal option");
    if (member(keys, "features").is_null()) {
      throw wrong_value("goal", value).advise(R"(Give it like ["image"], or {"features": ["image"], "at": "last"}.)");
    }
    if (goal->min_offset < 0) throw wrong_value("the goal's min_offset", goal->min_offset);
    if (goal->min_offset > 0 && goal->is_last) {
      throw Error(ErrorKind::Usage, "a goal at the last step has no min_offset");
    }
  };
  const auto value = [&goal] {
    Json keys;
    for (const Option& key : goal ? goal_keys(*goal) : OptionTable()) keys[key.flag] = key.value();
    return keys;
  };
  return {assign, value};
}

Option::Structured shuffle_kind(Shuffle& shuffle) {
  // In the order of the enumeration.
  static const Json kinds = Json::array({false, true, "block", "stream"});
  const auto assign = [&shuffle](const Json& value) {
    const auto kind = std::find(kinds.begin(), kinds.end(), value);
    if (kind == kinds.end()) {
      throw Error(ErrorKind::Usage, R"(shuffle must be False, True, "block" or "stream", not {})", dump_json(value));
    }
    shuffle = static_cast<Shuffle>(kind - kinds.begin());
  };
  return {assign, [&shuffle] { return kinds[static_cast<size_t>(shuffle)]; }};
}

/// Signed or not, since torch's seeds have 64 bits.
Option::Structured seed_bits(int64_t& seed) {
  const auto assign = [&seed](const Json& value) {
    if (!value.is_number_integer()) throw wrong_value("seed", value).advise("Give a whole number of at most 64 bits.");
    seed = value;
  };
  return {assign, [&seed] { return Json(seed); }};
}

/// Python fills in what the launcher says, so the value for a lone process is not shown as the default.
Option::Structured unless_launched(const char* keyword, int64_t& number, int64_t alone) {
  return {[keyword, &number](const Json& value) { Option{keyword, "N", &number}.assign(value); },
          [alone, &number] { return number == alone ? Json() : Json(number); }};
}

Option::Parsed optional_size(std::optional<int64_t>& bytes) {
  return {[&bytes](const std::string& text) { bytes = parse_size(text); }, [&bytes] { return or_null(bytes); }};
}

/// Text that begins with a digit and has no slash is a size, so that a mistyped size never becomes a folder.
Option::Structured cache_place(CacheOptions& cache) {
  const auto assign = [&cache](const Json& value) {
    const std::string text = value.is_string() ? value.get<std::string>() : "";
    if (value.is_boolean() || value == 0) {
      cache.is_on = value == true;
    } else if (value.is_number() && value >= 1) {
      cache.memory = parse_size(fmt::format("{:.0f}", value.get<double>()));
    } else if (text.empty() || text.find("://") != std::string::npos) {
      throw wrong_value("cache", value).advise(R"(Give False, a size of memory such as "20GB", or a local folder.)");
    } else if (std::isdigit(static_cast<unsigned char>(text.front())) != 0 && text.find('/') == std::string::npos) {
      cache.memory = parse_size(text);
    } else {
      cache.folder = text;
    }
  };
  const auto value = [&cache] {
    if (!cache.is_on) return Json(false);
    return cache.folder.empty() ? or_null(cache.memory) : Json(cache.folder);
  };
  return {assign, value};
}

OptionTable cache_rows(CacheOptions& cache) {
  return {
      {"cache",
       "",
       cache_place(cache),
       R"(Where decoded pictures are kept for later passes: a size of memory such as "20GB", a folder on a local disk )"
       R"(that ranks and runs share, or False (default: in memory, as far as `memory` goes))",
       {.shapes_result = false, .python_type = "bool | Size | PathLike"}},
      {"cache_limit",
       "SIZE",
       optional_size(cache.folder_limit),
       "The most that the cache's folder may hold (default: half of the room on its disk)",
       {.shapes_result = false}},
  };
}

}  // namespace

Option either(const char* keyword, bool& variable, const char* off, const char* on, const char* help) {
  const auto parse = [=, &variable](const std::string& text) {
    if (text != off && text != on)
      throw Error(ErrorKind::Usage, "{} is '{}' or '{}', not '{}'", keyword, off, on, text);
    variable = text == on;
  };
  return {keyword,
          "",
          Option::Parsed{parse, [=, &variable] { return Json(variable ? on : off); }},
          help,
          {.choices = {off, on}}};
}

bool lists_integers(const Json& value) {
  return value.is_array() && std::ranges::all_of(value, &Json::is_number_integer);
}

OptionTable options_of(BatchOptions& batch) {
  const OptionTable own{
      {"features",
       "",
       feature_names(batch.features),
       "The features to load, of steps or of episodes (default: every step feature)",
       {.python_type = "Iterable[str]"}},
      {"windows",
       "",
       window_offsets(batch.windows),
       R"(Offsets in steps, by feature: {"action": range(50)}. The feature gains a second axis, on which an episode's )"
       R"(first and last steps stand for those beyond them, and "<name>_is_pad" marks where they do)",
       {.python_type = "Mapping[str, Iterable[int]]"}},
      {"pad_to",
       "",
       padded_widths(batch.pad_to),
       R"(By feature, the width to which zeros fill a vector: {"action": 32}. "<name>_mask" is false for them)",
       {.python_type = "Mapping[str, int]"}},
      {"choose",
       "",
       candidate_sets(batch.choose),
       R"(By a key of the batch, features of which one is drawn for each sample: {"image": ["left", "right"]}. Only )"
       R"(that camera is decoded, and "<key>_choice" is its position in the list)",
       {.python_type = "Mapping[str, Iterable[str]]"}},
      {"goal",
       "",
       goal_options(batch.goal),
       R"(Features to give at a step drawn from the rest of the episode too, as "goal.<name>". Or {"features": [...], )"
       R"("min_offset": 1}, or with "at": "last")",
       {.python_type = "Iterable[str] | Mapping[str, Any]"}},
      either("match_elements", batch.matches_by_position, "name", "position",
             "How a mixture lines up the elements of its sources' vectors"),
      either("on_error", batch.skip_damage, "raise", "skip", "Skipping leaves damaged samples out of their batches"),
  };
  return own + options_of(batch.pictures);
}

OptionTable options_of(OrderOptions& order) {
  return {
      {"shuffle",
       "",
       shuffle_kind(order.shuffle),
       R"(False, True (a uniform permutation of all steps), "block" (short runs of neighbours, mixed through a buffer, )"
       R"(so that every decoded frame is used) or "stream" (whole episodes, mixed while compressed; it needs no index))",
       {.python_type = R"(bool | Literal["block", "stream"])"}},
      {"seed", "N", seed_bits(order.seed), "The same on every rank", {.python_type = "int"}},
      {"drop_last", "", &order.drop_last, "Leave out a last batch that is short"},
      {"rank",
       "N",
       unless_launched("rank", order.rank, 0),
       "Ranks get disjoint steps and equal numbers of batches (default: that of torch.distributed, or $RANK)",
       {.python_type = "int"}},
      {"world_size",
       "N",
       unless_launched("world_size", order.world_size, 1),
       "The number of ranks (default: that of torch.distributed, or $WORLD_SIZE)",
       {.python_type = "int"}},
      {"epoch_steps", "N", &order.epoch_steps, "The steps in an epoch, over all ranks (default: all that there are)"},
      {"block_steps", "N", &order.block_steps,
       R"(The length of the runs of "block" (default: to suit the key frames))"},
      {"shuffle_memory", "SIZE", optional_size(order.shuffle_memory),
       R"(The size of the buffer of "block" or "stream" (default: up to 1GB))"},
  };
}

OptionTable options_of(LoaderOptions& loading) {
  return options_of(loading.order) + options_of(loading.batch) + options_of(loading.resources) +
         cache_rows(loading.cache);
}

}  // namespace robospool
