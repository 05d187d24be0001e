#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "media/transform.h"
#include "model/dataset.h"
#include "model/finding.h"

namespace robospool {

/// What --drop calls the sound of all videos.
inline constexpr std::string_view kSound = "sound";

/// From "224x320". Throws Usage.
PictureSize parse_picture_size(std::string_view text);

/// What is done to a camera's pictures as they are decoded, in this order.
struct PictureEdit {
  std::optional<Crop> crop;
  bool flips_vertically = false;
  bool flips_horizontally = false;
  /// Degrees clockwise.
  int rotation = 0;
  bool swaps_channels = false;
  std::optional<PictureSize> size;
  bool pads = false;

  bool turns() const { return flips_vertically || flips_horizontally || rotation != 0; }

  /// The keys of set(), as recipes spell them.
  static constexpr std::array<std::string_view, 5> kKeys = {"crop", "flip", "rotate", "resize", "resize_mode"};

  /// From text such as "crop" and "8,0,224x224". Throws Usage.
  void set(std::string_view key, std::string_view value);
  bool empty() const;
};

/// The view options for pictures. Each rule is "VALUE" for every camera, or "GLOB=VALUE", and the last that matches a
/// camera counts, except that a vertical and a horizontal flip add up. `swap_channels` has bare globs.
struct PictureRules {
  std::vector<std::string> crop;
  std::vector<std::string> flip;
  std::vector<std::string> rotate;
  std::vector<std::string> swap_channels;
  std::vector<std::string> resize;
  /// "stretch", "pad", or empty for the first.
  std::string resize_mode;
};

/// Edits the cameras at these positions. One whose pixels stay as they are can still be copied.
DatasetPtr edit_pictures(DatasetPtr source, const std::vector<size_t>& cameras, const PictureEdit& edit);

/// A rule that matches no camera is a Usage error. Without rules, it returns `source`. It warns of a size whose height
/// and width seem exchanged, unless the rules have a `resize_mode`.
DatasetPtr apply_picture_rules(DatasetPtr source, const PictureRules& rules, Findings& findings);

/// The same pictures, without the sound of their videos.
DatasetPtr drop_sound(DatasetPtr source);

}  // namespace robospool
