#pragma once

#include <string>
#include <vector>

#include "model/dataset.h"
#include "model/finding.h"

namespace robospool {

/// A name for each element that tells it from the others, or none. Where two groups use one name, as two arms may,
/// each name has its group's in front: "left.wrist".
std::vector<std::string> distinct_element_names(const Feature& feature);

/// The source, with the elements of each feature in the order that they have in `like`, where the two have the same
/// names in another order. Roles and named ranges move with their elements.
DatasetPtr with_elements_ordered(DatasetPtr source, const Schema& like, Findings& findings);

/// Each in the order of the first that names the elements. A feature that some source leaves unnamed stays as it is,
/// since nothing tells which order that source has.
std::vector<DatasetPtr> with_elements_in_one_order(std::vector<DatasetPtr> sources, Findings& findings);

}  // namespace robospool
