#pragma once

#include <string>

#include "base/file.h"

namespace robospool {

/// In hexadecimal, as buckets tell it of their objects. It is here because the code is FFmpeg's.
std::string md5_of(const File& file);

}  // namespace robospool
