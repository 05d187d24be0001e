#pragma once

#include <vector>

#include "base/hash.h"
#include "model/dataset.h"

/// Telling whether two episodes hold the same, without holding both.
namespace robospool {

/// A feature's values. Numbers that stand for tasks or labels become their texts, which renumbering does not change.
ArrayPtr meaning_of(const DatasetInfo& info, size_t feature, const Episode& episode);

/// Equal for the same values under one type.
Digest digest_of_values(const ArrayPtr& values);

/// Of the stored bytes or packets. Nothing is decoded.
Digest digest_of_pictures(const Clip& clip);

}  // namespace robospool
