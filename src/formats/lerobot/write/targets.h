#pragma once

#include <vector>

#include "model/writer.h"

namespace robospool::lerobot {

/// "lerobot", which is v3.0, "lerobot-v2.1" and "groot".
std::vector<Target> targets();

}  // namespace robospool::lerobot
