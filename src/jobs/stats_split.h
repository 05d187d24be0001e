#pragma once

#include "model/dataset.h"
#include "model/finding.h"

namespace robospool {

/// The dataset, or of several splits the one for training, so that held-out episodes do not shape what a model is
/// normalised by. Throws Usage if there are several and none is named "train".
DatasetPtr split_to_measure(DatasetPtr dataset, Findings& findings);

}  // namespace robospool
