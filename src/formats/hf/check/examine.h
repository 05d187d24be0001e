#pragma once

#include "model/examination.h"

namespace robospool::hf {

DatasetPtr examine(const Path& root, const Examination& examination);

}  // namespace robospool::hf
