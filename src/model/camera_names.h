#pragma once

#include <string_view>

/// What customary names tell of a camera. It is part of customary_names.cpp.
namespace robospool {

enum class CameraMount { Unknown, Wrist, Head };

CameraMount camera_mount_named(std::string_view name);

}  // namespace robospool
