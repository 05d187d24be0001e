#pragma once

#include "model/writer.h"

namespace robospool::rlds {

inline constexpr const char* kNameFlag = "--name";

SupportedCodings supported_codings(const Feature& camera);
std::unique_ptr<Writer> make_writer(const WriteSpec& spec);

}  // namespace robospool::rlds
