#pragma once

#include "views/expression/binder.h"

namespace robospool::expression {

/// Binds a call of one of the language's functions.
Term bind_call(const Node& call, Binder& binder);

}  // namespace robospool::expression
