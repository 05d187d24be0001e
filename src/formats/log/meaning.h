#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "formats/log/chosen_stream.h"

/// What the words in a topic's name, type and fields tell of its numbers.
namespace robospool::logs {

using WordList = std::initializer_list<std::string_view>;

/// In lower case.
std::vector<std::string> words_of(std::string_view name);
bool has_word(std::string_view name, WordList words);

/// Gives the stream's feature the roles of its elements. `type` is that of its messages.
void declare_roles(ChosenStream& stream, const std::string& type);

}  // namespace robospool::logs
