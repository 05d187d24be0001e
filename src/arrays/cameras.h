#pragma once

#include <optional>

#include "arrays/file_set.h"
#include "media/clip.h"

/// The ways in which people keep pictures in an array.
namespace robospool::arrays {

struct CameraForm {
  enum class Kind {
    Pixels,
    /// Floats that are all whole numbers from 0 to 255.
    FloatPixels,
    /// A picture file in each row, perhaps padded with zeros.
    Stills,
    /// The bytes of one MP4 file.
    Video,
  };

  Kind kind;
  Coding coding;
  PictureShape shape;
  bool is_depth = false;
};

/// Empty unless the array holds pictures, which it may read a few rows to tell.
std::optional<CameraForm> find_camera(const Locator& locator, const Array& array, const FileSet& files);

/// Whether the array at `path` must not be coded with loss. Nothing in these files declares a camera, so bare pixels
/// are taken for a tensor unless the path names one. Pictures that are named as labels are exact in any form.
bool must_stay_exact(const CameraForm& form, std::string_view path);

/// The array's rows, or for a video the frames in it.
int64_t count_frames(const CameraForm& form, const Array& array);

/// All the array's frames. Except in a video, none is read until it is used. `is_random_access` says that few will be.
/// Throws Corrupt if the array does not have this form.
Clip clip_of(const CameraForm& form, const Locator& locator, const Array& array,
             const std::shared_ptr<const FileSet>& files, bool is_random_access);

}  // namespace robospool::arrays
