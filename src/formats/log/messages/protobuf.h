#pragma once

#include <string>
#include <string_view>

#include "formats/log/messages/tape.h"

namespace robospool::logs {

/// The message of this full name in a FileDescriptorSet. A map is an array of structs with a key and a value.
TypePtr compile_protobuf_type(const std::string& name, std::string_view descriptors);

/// An absent field is zero or empty, and an unknown one is passed over.
void decode_protobuf(const Type& type, std::string_view payload, Tape& tape);

}  // namespace robospool::logs
