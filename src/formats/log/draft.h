#pragma once

#include "formats/log/choice.h"

namespace robospool::logs {

/// A recipe that spells the choice out, for the user to edit. Where several topics could be the state or the action,
/// it joins them.
std::string draft_recipe(const Choice& choice, double fps);

}  // namespace robospool::logs
