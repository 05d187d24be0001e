#pragma once

#include <string_view>

#include "base/options.h"
#include "model/format.h"

namespace robospool {

/// `path` is a dataset's folder, a folder that plainly leads to one, a metadata file or a lone shard.
/// From metadata alone, as Format::describe.
DatasetInfo describe_dataset(const Path& path, const ReadOptions& options);
DatasetPtr open_dataset(const Path& path, const ReadOptions& options);

/// The folder or lone shard that open_dataset() would read.
Path root_of_dataset(const Path& path);
/// As Format::examine, for any format.
DatasetPtr examine_dataset(const Path& path, const Examination& examination);

/// Whether this very folder is a dataset.
bool is_dataset(const Path& folder);
/// The format of a folder that is one.
const Format& format_at(const Path& folder);
/// As Format::files for the dataset in this very folder. Empty if there is none, or if its format does not tell.
std::vector<Path> files_of_dataset(const Path& folder);

const std::vector<Format>& all_formats();
/// Throws Usage for an unknown name.
const Target& find_target(std::string_view name);
const Format& format_of(const Target& target);
/// What is written where there is no source to take a format from.
const Target& default_target();
std::vector<std::string> target_names();

/// The options that the formats declare for this use, with their values in `settings`.
OptionTable format_options(FormatOption::Use use, FormatSettings& settings);

}  // namespace robospool
