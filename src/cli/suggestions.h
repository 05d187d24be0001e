#pragma once

#include <string>
#include <string_view>
#include <vector>

/// What someone may have meant by a word that the command does not know.
namespace robospool::cli {

/// A sentence, or empty.
std::string suggest_command(std::string_view word, const std::vector<std::string>& commands);
/// A sentence, or empty. Flags have their dashes.
std::string suggest_flag(std::string_view word, const std::vector<std::string>& flags);

}  // namespace robospool::cli
