#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace robospool {

/// Keeps empty pieces, so there is always at least one.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view trimmed(std::string_view text);
std::string replaced(std::string_view text, std::string_view from, std::string_view to);
/// Only the letters A to Z change, whatever the locale.
std::string lower_case(std::string_view text);
/// Whether it is a byte of UTF-8 other than a character's first.
inline bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }
/// Cut to about `length` bytes, ending in "..." if anything went.
std::string shortened(std::string_view text, size_t length);

/// Empty unless the whole text is the number.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);

/// Bytes, from "512MB", "1.5G" (powers of 1000) or "2GiB". Throws Usage.
int64_t parse_size(std::string_view text);

/// Shell-style: * and ? match any characters, dots and slashes included.
bool matches_glob(const std::string& pattern, const std::string& text);

/// Safe to print on a terminal: control characters other than the line break are spelled out.
std::string printable(std::string_view text);
/// As one word of a POSIX shell command.
std::string shell_quoted(std::string_view text);

/// "1.5 GB"
std::string format_bytes(int64_t bytes);
/// "92,233"
std::string format_count(int64_t count);
/// "1 episode", "92,233 episodes"
std::string counted(int64_t count, std::string_view noun);
/// "0.4 s", "3 min 20 s", "2 h 05 min"
std::string format_duration(double seconds);

}  // namespace robospool
