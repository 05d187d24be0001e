#pragma once

#include <map>

#include "formats/hf/layout.h"

/// The files of a Hub repository, found as `load_dataset` finds them: by the patterns on its card, else by their names.
namespace robospool::hf {

/// Whether a folder is plainly a Hub repository of Parquet files: its README says so, or its files are named for
/// splits.
bool is_hub_folder(const Path& folder);
Layout hub_layout(const Path& root, Findings& findings);

/// A card may give one value where a list is meant. Null stays null.
Json as_list(const Json& value);
/// The position of the one that `load_dataset` takes when it is given no name. There must be some.
size_t default_config(const Json& configs);
/// The position of a configuration's entry in the list under `dataset_info`.
std::optional<size_t> info_of_config(const Json& infos, const std::string& name);
/// What a configuration's patterns choose from, in the order of their paths.
std::vector<Entry> hub_data_files(const Path& base);
bool matches_pattern(std::string_view pattern, std::string_view path);

/// Files named like train-00001-of-00003, by what comes before the number and by the count.
using Series = std::map<std::pair<std::string, int>, std::map<int, Entry>>;
Series series_in(const std::vector<Entry>& files);
/// With an absent entry in its place for each shard that the names of the others show to be missing.
std::vector<Entry> with_absent_shards(std::vector<Entry> files);

}  // namespace robospool::hf
