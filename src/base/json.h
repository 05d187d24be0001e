#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include "base/path.h"

namespace robospool {

/// Keeps keys in the order written. Look-up is linear, so it does not suit large maps.
using Json = nlohmann::ordered_json;

/// Also takes the bare NaN, Infinity and -Infinity that Python writes. Throws Corrupt.
Json parse_json(std::string_view text);
Json read_json(const Path& path);
/// One value for each line that is not blank.
std::vector<Json> read_json_lines(const Path& path);

/// Strict JSON: a number that is not finite becomes null, and a byte that is not UTF-8 becomes U+FFFD.
/// With an indent, it ends in a line break.
std::string dump_json(const Json& value, int indent = -1);

// Access to untrusted JSON. A value of the wrong type throws Corrupt, naming `what` or the key.

/// The member `key`, or null when it is absent or `object` is no object.
const Json& member(const Json& object, std::string_view key);
/// Takes 30, 30.0 and "30".
int64_t as_integer(const Json& value, std::string_view what);
/// Takes 30, 29.97 and "29.97".
double as_number(const Json& value, std::string_view what);
const std::string& as_text(const Json& value, std::string_view what);
/// Null counts as empty.
const Json& as_array(const Json& value, std::string_view what);
/// Null counts as empty.
const Json& as_object(const Json& value, std::string_view what);

/// Empty when the member is absent or null.
std::optional<int64_t> integer_member(const Json& object, std::string_view key);
std::optional<double> number_member(const Json& object, std::string_view key);
std::string text_member(const Json& object, std::string_view key, std::string_view otherwise = {});
bool flag_member(const Json& object, std::string_view key);

/// Null for empty text.
inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// A whole number as an integer (30, not 30.0).
Json plain_number(double value);

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace robospool
