#pragma once

#include <string>
#include <string_view>

#include "formats/log/messages/tape.h"

namespace robospool::logs {

/// The type that a JSON Schema gives, with what `example` shows where the schema is absent or says nothing. A member
/// whose type neither gives is left out.
TypePtr compile_json_type(const std::string& name, std::string_view schema, std::string_view example);

/// A null counts as absent, and a member that the type lacks is passed over.
void decode_json(const Type& type, std::string_view payload, Tape& tape);

}  // namespace robospool::logs
