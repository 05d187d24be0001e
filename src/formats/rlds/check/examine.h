#pragma once

#include "formats/rlds/metadata.h"
#include "model/examination.h"

/// The checks of an RLDS dataset's structure. Each stage reports what it finds, and mends it for the next.
namespace robospool::rlds {

/// What `work` returns, or nothing if it meets damage or a limit. For what reading the episodes will report anyway.
template <typename Work>
auto unless_damaged(const Work& work) -> std::optional<decltype(work())> {
  try {
    return work();
  } catch (const Error& error) {
    if (!is_about_the_data(error)) throw;
    return std::nullopt;
  }
}

/// As Format::examine.
DatasetPtr examine(const Path& root, const Examination& examination);

/// The content of dataset_info.json, made anew from the shards' names where it is lost or does not lead to them.
Json examine_listing(const Path& folder, Findings& findings);

/// Gives each shard the episodes that its headers tell of, and a Salvage if it is damaged.
void examine_shards(Metadata& metadata, const Examination& examination);

/// Adds the leaves that features.json lacks, and corrects each leaf that all records contradict in the same way.
void examine_leaves(Metadata& metadata, const Examination& examination);

}  // namespace robospool::rlds
