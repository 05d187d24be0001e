#pragma once

#include "base/options.h"
#include "loader/loader.h"

/// The keywords of robospool.Loader. A new one is a field and a row in options.cpp.
namespace robospool {

/// What a batch holds.
OptionTable options_of(BatchOptions& batch);
/// Which samples it holds. The batch's size and the weights are arguments of their own.
OptionTable options_of(OrderOptions& order);
/// Both, and the resources.
OptionTable options_of(LoaderOptions& loading);

}  // namespace robospool
