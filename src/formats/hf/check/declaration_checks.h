#pragma once

#include "formats/hf/layout.h"
#include "formats/hf/row_table.h"

namespace robospool::hf {

/// Compares each file's columns with what `datasets` will take them to be: the features in dataset_info.json or the
/// README, else those of the first file. `schema` is what they were read as.
void check_declarations(const Layout& layout, const RowTable& table, const Schema& schema, Findings& findings);

}  // namespace robospool::hf
