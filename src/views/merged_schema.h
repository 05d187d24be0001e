#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/dataset.h"

namespace robospool {

/// Something that keeps sources from being merged.
struct Conflict {
  std::string cause;
  std::string remedy;
};

using Infos = std::vector<const DatasetInfo*>;

/// The features that can hold the values of every source, matched by name. Numbers widen, an episode field need not be
/// in all sources, and bookkeeping that some lack is left out. If the sources keep their tasks under different names,
/// the result has `task`. What cannot be reconciled is added to `conflicts`.
Schema merge_schemas(const Infos& sources, std::string_view consumer, std::vector<Conflict>& conflicts);

/// The features of `existing`, without the bookkeeping that `source` lacks, and then the episode fields that only
/// `source` has. No type widens.
Schema fit_schema(const DatasetInfo& source, const DatasetInfo& existing, std::vector<Conflict>& conflicts);

/// Adds a conflict for each feature that is a target in one source and a delta in another, say.
void compare_roles(const Infos& sources, std::vector<Conflict>& conflicts);

/// The position of the feature that has the name and scope of `like`.
std::optional<size_t> counterpart_of(const Feature& like, const Schema& schema);

/// "30 in a/, 15 in b/", naming the first source that has each of the values. Empty if all have the same.
std::string disagreement(const Infos& sources, const std::vector<std::string>& values);

}  // namespace robospool
