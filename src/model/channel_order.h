#pragma once

#include <string_view>

#include "model/dataset.h"

namespace robospool {

/// The key in Feature::declarations of a camera whose red and blue have been exchanged.
inline constexpr std::string_view kChannelsSwapped = "channels-swapped";

/// For a reader that puts red and blue right by itself. The user's exchange is relative to the stored bytes, so the
/// first one that is asked for is this one, and not a second.
inline void mark_swapped_by_reader(Feature& camera, const DatasetInfo& info) {
  camera.declarations[std::string(kChannelsSwapped)] = {.name = camera.name, .detail = {{"reader", info.format}}};
}

/// False in a copy, whose stored bytes have the true colours.
inline bool is_swapped_by_reader(const Feature& camera, const DatasetInfo& info) {
  const Declaration* mark = camera.declaration(kChannelsSwapped);
  return mark != nullptr && member(mark->detail, "reader") == Json(info.format);
}

}  // namespace robospool
