#pragma once

#include <string>
#include <vector>

#include "formats/hf/stored_columns.h"
#include "model/dataset.h"

/// A ClassLabel's names are one of the model's tables of labels, which merging and appending unite and renumber.
namespace robospool::hf {

/// Those of a ClassLabel or of lists of them. Empty for any other node.
std::vector<std::string> class_names_of(const Json& node);
/// The node with these names in place of its own, if it has any.
Json with_class_names(Json node, const std::vector<std::string>& names);

/// Gives the column the names that `node` declares. Those within records cannot be renumbered, and are only noted.
void declare_classes(StoredColumn& column, const Json& node);
/// For files that name no classes themselves, takes the names from the card's features in Layout::info.
std::vector<StoredColumn> with_classes_of_card(std::vector<StoredColumn> columns, const Json& info);

}  // namespace robospool::hf
