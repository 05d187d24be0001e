#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/dataset.h"

namespace robospool {

/// (value - centre) / spread, with one entry for each position on a feature's last axis. It gives Float32.
struct Scaling {
  std::vector<double> centre;
  std::vector<double> spread;
};

/// A dataset to draw from.
struct Source {
  DatasetPtr dataset;
  /// By feature name.
  std::map<std::string, Scaling> scalings;
};

/// What is done to every camera, in this order.
struct PictureOptions {
  std::optional<PictureSize> resize;
  /// Whether resizing keeps the aspect, centring the picture on zeros.
  bool pad = false;
  std::optional<PictureSize> crop;
  /// Otherwise the crop is placed by Sample::crop_seed, alike for all the frames of one camera's window.
  bool crop_centre = false;
  bool channels_first = false;
};

/// What a batch holds. "task" is always there.
struct BatchOptions {
  /// Of either scope. The default is every step feature.
  std::optional<std::vector<std::string>> features;
  /// Offsets from the sample's step, by feature. The feature gains an axis, on which an episode's first and last steps
  /// stand for those beyond them, and "<name>_is_pad" marks where they do.
  std::map<std::string, std::vector<int64_t>> windows;
  PictureOptions pictures;
  /// Adds "episode_index" and "frame_index", the sample's own numbers, in place of any features of those names.
  bool positions = true;
  /// Adds "dataset_index", and a "<name>_mask" for each camera and vector that is false where a source lacks it.
  bool is_mixture = false;
  /// Whether a mixture passes over the names of vectors' elements.
  bool matches_by_position = false;
  /// Whether a damaged sample is left out rather than thrown.
  bool skip_damage = false;
};

}  // namespace robospool
