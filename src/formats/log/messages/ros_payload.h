#pragma once

#include <string_view>

#include "formats/log/messages/tape.h"

namespace robospool::logs {

/// ROS 2's payloads: plain CDR of either byte order.
void decode_cdr(const Type& type, std::string_view payload, Tape& tape);
void decode_ros1(const Type& type, std::string_view payload, Tape& tape);

}  // namespace robospool::logs
