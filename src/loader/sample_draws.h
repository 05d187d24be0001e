#pragma once

// What is drawn for a sample once its step is known. Each draw follows from Sample::seed and a key of its own, so it
// is the same on any thread and after resuming.

#include <cstdint>
#include <string_view>

#include "loader/batch_layout.h"
#include "media/augment.h"

namespace robospool {

/// The key of the draws that go by this name.
uint64_t draw_key(std::string_view name);

/// The one of the field's candidates in `source` that the sample takes.
const Field::Origin& drawn_origin(const Field& field, size_t source, uint64_t seed);

/// The goal of `step` in an episode of `length` steps.
int64_t drawn_goal(const GoalOptions& goal, int64_t step, int64_t length, uint64_t seed);

/// The part of the resized picture that `crop` keeps, or all of it.
Crop drawn_crop(const Field& camera, uint64_t seed);
PictureRegion drawn_region(const Field& camera, uint64_t seed);
ColourChange drawn_colours(const Field& camera, uint64_t seed);

}  // namespace robospool
