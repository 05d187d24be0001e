#pragma once

#include "formats/rlds/example.h"
#include "formats/rlds/leaf.h"
#include "media/clip.h"

/// Flattens columns and clips into an Example's lists: the reverse of decode.h.
namespace robospool::rlds {

/// Adds a column's lists to `example`, which refers to the column until it is written. Returns false if TFDS will not
/// see the values exactly, since some are null or are rounded; the exact ones are then added under Leaf::exact_key().
bool encode_column(const Leaf& leaf, const ArrayPtr& column, ExampleBuilder& example);

/// Throws where a picture's header is not what is declared (-1 for any size), for TFDS would fail on it.
void require_readable_picture(std::string_view file, int64_t height, int64_t width);

/// Throws as require_readable_picture() does.
void encode_clip(const Leaf& leaf, const Clip& clip, ExampleBuilder& example);

}  // namespace robospool::rlds
