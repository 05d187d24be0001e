// The rows of the loader's table of options that concern pictures.

#include <algorithm>
#include <array>

#include "loader/options.h"

namespace robospool {
namespace {

/// One value for every camera, or an object of them by glob. Null in the object leaves those cameras as they are.
template <typename Value, typename Read, typename Write>
Option::Structured by_camera(ByCamera<Value>& entries, Read read, Write write) {
  const auto assign = [&entries, read](const Json& given) {
    entries.clear();
    const Json all = given.is_object() ? given : Json::object({{"*", given}});
    for (const auto& [glob, value] : all.items()) entries.emplace_back(glob, value.is_null() ? Value() : read(value));
  };
  const auto value = [&entries, write] {
    if (entries.empty()) return write(Value());
    Json all = Json::object();
    for (const auto& [glob, one] : entries) all[glob] = write(one);
    return all;
  };
  return {assign, value};
}

Option sizes_by_camera(const char* keyword, ByCamera<std::optional<PictureSize>>& sizes, const char* help) {
  const auto write = [](const std::optional<PictureSize>& size) {
    return size ? Json::array({size->height, size->width}) : Json();
  };
  const auto read = [=](const Json& value) {
    std::optional<PictureSize> size;
    if (lists_integers(value) && value.size() == 2) size = {value[0], value[1]};
    if (write(size) == value) return size;
    throw wrong_value(keyword, value).advise(R"(Give (height, width), or a dict like {"*wrist*": (128, 128)}.)");
  };
  return {keyword,
          "",
          by_camera(sizes, read, write),
          help,
          {.python_type = "Sequence[int] | Mapping[str, Sequence[int] | None]"}};
}

Option::Structured modes_by_camera(const char* keyword, ByCamera<bool>& modes, const char* off, const char* on) {
  const auto read = [=](const Json& value) {
    bool is_on = false;
    either(keyword, is_on, off, on, "").assign(value);
    return is_on;
  };
  return by_camera(modes, read, [=](bool is_on) { return Json(is_on ? on : off); });
}

struct AugmentKey {
  const char* name;
  Augmentation::Limits Augmentation::* limits;
  Augmentation::Limits allowed;
  /// Whether one number is the reach to either side of no change. Otherwise it is both limits.
  bool spreads;
};

constexpr std::array<AugmentKey, 7> kAugmentKeys{{
    {"crop_area", &Augmentation::crop_area, {0.001, 1}, false},
    {"crop_aspect", &Augmentation::crop_aspect, {0.01, 100}, false},
    {"brightness", &Augmentation::brightness, {0, 100}, true},
    {"brightness_shift", &Augmentation::brightness_shift, {-1, 1}, true},
    {"contrast", &Augmentation::contrast, {0, 100}, true},
    {"saturation", &Augmentation::saturation, {0, 100}, true},
    {"hue", &Augmentation::hue, {-0.5, 0.5}, true},
}};

Augmentation::Limits limits_in(const Json& value, const AugmentKey& key) {
  const auto [least, most] = key.allowed;
  std::optional<Augmentation::Limits> limits;
  if (value.is_number()) {
    const double number = value;
    const double unchanged = (Augmentation().*key.limits).first;
    limits = key.spreads ? std::pair(unchanged - number, unchanged + number) : std::pair(number, number);
  } else if (value.is_array() && value.size() == 2 && std::ranges::all_of(value, &Json::is_number)) {
    limits.emplace(value[0].get<double>(), value[1].get<double>());
  }
  if (limits && least <= limits->first && limits->first <= limits->second && limits->second <= most) return *limits;
  throw wrong_value(fmt::format("{} in augment", key.name), value)
      .advise(fmt::format("Give [low, high] within {} to {}, or one number{}.", least, most,
                          key.spreads ? " for that much to either side of no change" : ""));
}

Augmentation augmentation_in(const Json& entry) {
  if (!entry.is_object()) {
    throw wrong_value("an entry of augment", entry).advise(R"(Give it by camera, like {"*": {"contrast": 0.2}}.)");
  }
  Augmentation augment;
  OptionTable table{{"shared", "", &augment.is_shared}};
  for (const AugmentKey& key : kAugmentKeys) {
    const auto assign = [&](const Json& value) { augment.*key.limits = limits_in(value, key); };
    table.push_back({key.name, "", Option::Structured{assign}});
  }
  assign_all(table, entry, "augmentation");
  return augment;
}

Json entry_of_augmentation(const Augmentation& augment) {
  Json entry = Json::object();
  for (const AugmentKey& key : kAugmentKeys) {
    if (augment.*key.limits != Augmentation().*key.limits) entry[key.name] = augment.*key.limits;
  }
  if (augment.is_shared) entry["shared"] = true;
  return entry;
}

}  // namespace

OptionTable options_of(PictureOptions& pictures) {
  return {
      sizes_by_camera("resize", pictures.resize,
                      R"((height, width) for every camera, or by glob: {"*wrist*": (128, 128), "*": (256, 256)}. )"
                      "The first glob that matches counts, here and in the other options for pictures"),
      {"resize_mode",
       "",
       modes_by_camera("resize_mode", pictures.pad, "stretch", "pad"),
       "Padding keeps the aspect, and centres the picture on zeros",
       {.python_type = R"(Literal["stretch", "pad"] | Mapping[str, str])"}},
      sizes_by_camera("crop", pictures.crop, "(height, width), cut out after resizing"),
      {"crop_mode",
       "",
       modes_by_camera("crop_mode", pictures.crop_centre, "random", "center"),
       "A random place differs by sample, camera and epoch, and is the same across a window",
       {.python_type = R"(Literal["random", "center"] | Mapping[str, str])"}},
      {"augment",
       "",
       by_camera(pictures.augment, augmentation_in, entry_of_augmentation),
       R"(By glob, the limits of a random resized crop and of colour jitter: {"*": {"crop_area": [0.8, 1], "hue": )"
       R"(0.05}}. The others are "crop_aspect", "brightness" (a factor), "brightness_shift" (added), "contrast" and )"
       R"("saturation". A camera's window and goal have one draw, and with "shared": True so have the glob's cameras)",
       {.python_type = "Mapping[str, Mapping[str, Any] | None]"}},
      either("layout", pictures.channels_first, "HWC", "CHW", "The order of a picture's axes"),
  };
}

}  // namespace robospool
