#pragma once

#include "base/options.h"
#include "loader/loader.h"

/// The keywords of robospool.Loader. A new one is a field and a row in options.cpp or picture_keywords.cpp.
namespace robospool {

/// What is done to the cameras.
OptionTable options_of(PictureOptions& pictures);
/// What a batch holds, which includes that.
OptionTable options_of(BatchOptions& batch);
/// Which samples it holds. The batch's size and the weights are arguments of their own.
OptionTable options_of(OrderOptions& order);
/// All of them, the resources and the cache.
OptionTable options_of(LoaderOptions& loading);

/// The row for one of two words, of which the second sets `variable`.
Option either(const char* keyword, bool& variable, const char* off, const char* on, const char* help);
bool lists_integers(const Json& value);

}  // namespace robospool
