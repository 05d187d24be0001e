#pragma once

#include "formats/log/containers/channel.h"
#include "formats/log/messages/library.h"
#include "formats/log/messages/type.h"

namespace robospool::logs {

/// The type of a "cdr" or "ros1" channel, from the .msg texts in its definition. For "cdr", `library` supplies those
/// that are not there.
TypePtr compile_ros_type(const Channel& channel, const MessageLibrary& library);

}  // namespace robospool::logs
