#pragma once

#include <span>
#include <string_view>

#include "model/dataset.h"
#include "model/packing.h"

/// GR00T's meta/modality.json, which names slices of the state and the action, cameras and annotations. Its entries are
/// read into Feature::ranges, where they follow renames and recipes, and the file is made anew from those.
namespace robospool::lerobot {

inline constexpr std::string_view kModalityFile = "meta/modality.json";
/// In DatasetInfo::declarations: the file, with null for each entry that has become a range.
inline constexpr const char* kModalityDeclaration = "groot-modality";

/// Returns false, having changed nothing, if the file is no JSON object.
bool read_modality(const Path& file, DatasetInfo& info);

/// Null if there is nothing to say.
Json make_modality(const DatasetInfo& info, std::span<const Placement> placements);

/// Null if the feature has no such range.
const NamedRange* find_range(const Feature& feature, std::string_view group, std::string_view name);

}  // namespace robospool::lerobot
