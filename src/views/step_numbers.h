#pragma once

#include <string>
#include <string_view>

#include "model/dataset.h"

/// openpi's file of ranges finds DROID's episodes by two fields, and counts their steps as they were recorded.
namespace robospool {

/// The last part of the name of the field that only such episodes have.
inline constexpr std::string_view kRecordingFolderField = "recording_folderpath";

/// Under that field's Feature::declarations, so that it travels in the side file: a step's number is no longer the one
/// that it had in the recording.
inline constexpr std::string_view kStepsRenumbered = "steps-renumbered";

inline DatasetInfo with_steps_renumbered(DatasetInfo info) {
  for (Feature& feature : info.schema.features) {
    if (feature.scope != Scope::Episode || !feature.name.ends_with(kRecordingFolderField)) continue;
    feature.declarations[std::string(kStepsRenumbered)] = {feature.name};
  }
  return info;
}

}  // namespace robospool
