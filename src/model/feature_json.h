#pragma once

#include "base/json.h"
#include "model/dataset.h"

namespace robospool {

/// All of a feature but where it is stored and how its pictures are coded. What is at its default is left out.
Json feature_to_json(const Feature& feature);
/// Throws Corrupt.
Feature feature_from_json(const Json& json);

/// All that a writer needs of a dataset's description, as a job's plan stores it.
Json info_to_json(const DatasetInfo& info);
DatasetInfo info_from_json(const Json& json);
/// Adds the tables under "label_tables" that `info` does not have yet.
void read_label_tables(const Json& json, DatasetInfo& info);

}  // namespace robospool
