#pragma once

#include "formats/hf/layout.h"
#include "formats/hf/row_table.h"
#include "model/examination.h"

/// Finds what the `datasets` library would refuse or misread, for `check` and `repair`.
namespace robospool::hf {

/// Format::examine. It opens the dataset past any lost shard, and then makes the checks below.
DatasetPtr examine(const Path& root, const Examination& examination);

/// Reports what `load_from_disk` would refuse or pass over in a saved dataset's folders, apart from its columns.
void check_folders(const Path& root, const Layout& layout, Findings& findings);

/// Reports what `load_dataset` would refuse in a Hub repository: the names of its splits, and files that are not
/// Parquet among those that its patterns match.
void check_hub_folder(const Path& root, const Layout& layout, Findings& findings);

/// Compares each file's columns with what `datasets` will take them to be: the features in dataset_info.json or the
/// README, else those of the first file. `schema` is what they were read as.
void check_declarations(const Layout& layout, const RowTable& table, const Schema& schema, Findings& findings);

}  // namespace robospool::hf
