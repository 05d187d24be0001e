#pragma once

#include "model/format.h"

namespace robospool::logs {

Format format();

}  // namespace robospool::logs
