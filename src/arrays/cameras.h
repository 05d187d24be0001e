#pragma once

#include <optional>

#include "arrays/file_set.h"
#include "media/clip.h"

/// The ways in which people keep pictures in an array.
namespace robospool::arrays {

struct CameraForm {
  enum class Kind {
    /// Samples as a picture has them.
    Pixels,
    /// Other numbers, which are multiplied by `scale` to give samples.
    Numbers,
    /// A picture file in each row, perhaps padded with zeros.
    Stills,
    /// The bytes of one MP4 file.
    Video,
  };

  Kind kind;
  Coding coding;
  PictureShape shape;
  bool is_depth = false;
  bool is_channels_first = false;
  /// Whether a recipe says that it is a camera.
  bool is_declared = false;
  /// 255 for colours from 0 to 1.
  int scale = 1;
  /// Whether Numbers may be rounded, and whether the frames that were looked at are.
  bool may_round = false;
  bool is_rounded = false;
};

/// What a recipe says of an array.
enum class Declared { Nothing, Camera, Depth };

/// Empty unless the array holds pictures, which it may read a few rows to tell. `path` starts at the episode's group.
/// Throws Usage if it cannot be what is declared.
std::optional<CameraForm> find_camera(const Locator& locator, const Array& array, const FileSet& files,
                                      std::string_view path, Declared declared);

/// Whether the array at `path` must not be coded with loss. Nothing in these files declares a camera, so bare pixels
/// are taken for a tensor unless the path names one. Pictures that are named as labels are exact in any form.
bool must_stay_exact(const CameraForm& form, std::string_view path);

/// The array's rows, or for a video the frames in it.
int64_t count_frames(const CameraForm& form, const Array& array);

/// All the array's frames. Except in a video, none is read until it is used. `is_random_access` says that few will be.
/// Throws Corrupt if the array does not have this form.
Clip clip_of(const CameraForm& form, const Locator& locator, const Array& array,
             const std::shared_ptr<const FileSet>& files, bool is_random_access);

/// A clip's one frame as an episode field: its own file, or else one that keeps every pixel.
ArrayPtr picture_file(const Clip& frame);

}  // namespace robospool::arrays
