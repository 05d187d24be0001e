#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "jobs/sample/renderer.h"
#include "model/dataset.h"

/// The schemas of well-known datasets, and what a made-up demonstration puts in each feature.
namespace robospool::sample {

/// One step of one demonstration.
struct StepContext {
  const Demonstration& demonstration;
  int64_t episode;
  int64_t step;
  /// Counted through the whole dataset.
  int64_t index;
  SceneState now;
  SceneState next;
};

/// A feature, and the one of these sources that suits its type.
struct Field {
  Feature feature;
  /// `element` counts through the step's values in row-major order.
  double (*number)(const StepContext& context, int64_t element) = nullptr;
  std::string (*text)(const StepContext& context) = nullptr;
  Viewpoint viewpoint = Viewpoint::Front;
};

struct Preset {
  /// All but the features and splits.
  DatasetInfo info;
  int64_t typical_steps = 0;
  bool has_test_split = false;
  std::vector<Field> fields;
};

/// Throws Usage for a name that is none of droid, toto, ur5e, frames and tactile.
Preset preset_named(std::string_view name);

}  // namespace robospool::sample
