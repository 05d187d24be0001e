#pragma once

#include "formats/rlds/metadata.h"
#include "formats/rlds/record.h"
#include "model/format.h"

/// Records may hold keys that features.json does not declare. TFDS passes over them; we read them as features, so that
/// no conversion loses them.
///
/// The schema must be known on opening, so some records are sampled then, and each key's type and shape are inferred
/// from them. A key that no sampled record has is an error when its record is read whole.
namespace robospool::rlds {

/// Chooses another sample than the usual: "scan" takes every record, and "ignore" reads as TFDS does.
inline constexpr const char* kUndeclaredKeysFlag = "--undeclared-keys";
FormatOption undeclared_keys_option();

/// Adds a leaf for each such key. It looks at every record if `scans_all`, if the user asks, or if the dataset is small
/// and local, and else at the first one.
void add_undeclared_leaves(Metadata& metadata, const ReadOptions& options, bool scans_all = false);

/// Throws Unsupported if a record that is in memory has values under a key that no leaf reads.
void require_known_keys(const Record& record);

}  // namespace robospool::rlds
