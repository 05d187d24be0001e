#include "loader/options.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "jobs/read_options.h"

namespace robospool {
namespace {

/// One of two words, of which the second sets `variable`.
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

Option height_and_width(const char* keyword, std::optional<PictureSize>& size, const char* help) {
  const auto assign = [=, &size](const Json& value) {
    if (lists_integers(value) && value.size() == 2) size = {value[0], value[1]};
    if (size && value == Json::array({size->height, size->width})) return;
    throw wrong_value(keyword, value).advise("Give (height, width).");
  };
  const auto value = [&size] { return size ? Json::array({size->height, size->width}) : Json(); };
  return {keyword, "", Option::Structured{assign, value}, help, {.python_type = "Sequence[int]"}};
}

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

}  // namespace

OptionTable options_of(BatchOptions& batch) {
  PictureOptions& pictures = batch.pictures;
  return {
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
      height_and_width("resize", pictures.resize, "(height, width) for every camera"),
      either("resize_mode", pictures.pad, "stretch", "pad",
             "Padding keeps the aspect, and centres the picture on zeros"),
      height_and_width("crop", pictures.crop, "(height, width), cut out after resizing"),
      either("crop_mode", pictures.crop_centre, "random", "center",
             "A random place differs by sample, camera and epoch, and is the same across a window"),
      either("layout", pictures.channels_first, "HWC", "CHW", "The order of a picture's axes"),
      either("match_elements", batch.matches_by_position, "name", "position",
             "How a mixture lines up the elements of its sources' vectors"),
      either("on_error", batch.skip_damage, "raise", "skip", "Skipping leaves damaged samples out of their batches"),
  };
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
  return options_of(loading.order) + options_of(loading.batch) + options_of(loading.resources);
}

}  // namespace robospool
