#include "loader/picture_options.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"
#include "media/pixels.h"

namespace robospool {
namespace {

using CameraNames = std::vector<std::vector<std::string>>;

void check_sizes(const ByCamera<std::optional<PictureSize>>& sizes, std::string_view option) {
  for (const auto& [glob, size] : sizes) {
    if (!size) continue;
    if (size->height < 1 || size->width < 1) {
      throw Error(ErrorKind::Usage, "{} cannot be {}x{}", option, size->height, size->width);
    }
    check_picture_size(size->height, size->width);
  }
}

Error unmatched_glob(std::string_view option, const std::string& glob, const CameraNames& cameras) {
  std::vector<std::string> names;
  for (const std::vector<std::string>& spellings : cameras) names.push_back(spellings.front());
  return Error(ErrorKind::Usage, "'{}' in {} matches no camera of the batch", glob, option)
      .advise(names.empty() ? "The batch has none." : fmt::format("Its cameras are: {}", fmt::join(names, ", ")));
}

/// For each camera, the first entry that matches it, or an empty one. A last resort such as "*" may be left unused.
template <typename Value>
ByCamera<Value> entries_for(const ByCamera<Value>& entries, std::string_view option, const CameraNames& cameras) {
  ByCamera<Value> found(cameras.size());
  for (const auto& entry : entries) {
    const auto is_matched = [&](const std::string& name) { return matches_glob(entry.first, name); };
    size_t matched = 0;
    bool is_used = false;
    for (size_t i = 0; i < cameras.size(); ++i) {
      if (std::ranges::none_of(cameras[i], is_matched)) continue;
      ++matched;
      if (!found[i].first.empty()) continue;
      found[i] = entry;
      is_used = true;
    }
    if (matched == 0 && entry.first != "*") throw unmatched_glob(option, entry.first, cameras);
    if (!is_used && matched < cameras.size()) {
      throw Error(ErrorKind::Usage, "'{}' in {} matches only cameras that an earlier glob has taken", entry.first,
                  option)
          .advise("The first glob that matches a camera counts, so put the narrower ones first.");
    }
  }
  return found;
}

}  // namespace

std::vector<PictureTreatment> treatments_of(const PictureOptions& options, const CameraNames& cameras) {
  check_sizes(options.resize, "resize");
  check_sizes(options.crop, "crop");
  const auto resize = entries_for(options.resize, "resize", cameras);
  const auto pad = entries_for(options.pad, "resize_mode", cameras);
  const auto crop = entries_for(options.crop, "crop", cameras);
  const auto crop_centre = entries_for(options.crop_centre, "crop_mode", cameras);
  const auto augment = entries_for(options.augment, "augment", cameras);
  std::vector<PictureTreatment> treatments;
  treatments.reserve(cameras.size());
  for (size_t i = 0; i < cameras.size(); ++i) {
    treatments.push_back({.resize = resize[i].second,
                          .pad = pad[i].second && resize[i].second,
                          .crop = crop[i].second,
                          .crop_centre = crop_centre[i].second,
                          .augment = augment[i].second,
                          .augment_glob = augment[i].first,
                          .channels_first = options.channels_first});
  }
  return treatments;
}

}  // namespace robospool
