#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include "base/error.h"

/// Reads TOML that people write by hand. Every mistake is a Usage error that names its line.
namespace robospool {

inline Place place_at_line(std::string_view origin, int line) {
  return {.file = fmt::format("{}, line {}", origin, line)};
}

inline int line_of(const toml::node& node) { return static_cast<int>(node.source().begin.line); }

inline toml::table parse_toml(std::string_view text, std::string_view origin) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw Error(ErrorKind::Usage, "this is not TOML: {}", error.description())
        .at(place_at_line(origin, static_cast<int>(error.source().begin.line)));
  }
}

/// Typed access to a TOML table whose keys are all known.
class TomlTable {
 public:
  TomlTable(const toml::node& node, std::string_view origin, std::initializer_list<std::string_view> keys)
      : table_(node.as_table()), origin_(origin) {
    if (table_ == nullptr) throw mistake(node, "a table belongs here");
    for (const auto& [key, value] : *table_) {
      if (std::ranges::count(keys, key.str()) > 0) continue;
      throw mistake(value, fmt::format("the key '{}' is unknown", key.str()))
          .advise(fmt::format("The keys here are: {}.", fmt::join(keys.begin(), keys.end(), ", ")));
    }
  }

  const toml::node* find(std::string_view key) const { return table_->get(key); }
  std::string_view origin() const { return origin_; }

  Error mistake(const toml::node& node, std::string_view cause) const {
    return Error(ErrorKind::Usage, "{}", cause).at(place_at_line(origin_, line_of(node)));
  }
  /// At the key's line, or the table's if the key is absent.
  Error mistake(std::string_view key, std::string_view rule) const {
    return mistake(find(key) != nullptr ? *find(key) : *table_, fmt::format("`{}` {}", key, rule));
  }

  template <typename T>
  std::optional<T> get(std::string_view key) const {
    return find(key) != nullptr ? std::optional(value_of<T>(key, *find(key))) : std::nullopt;
  }

  /// A lone value counts as a list of one.
  template <typename T>
  std::vector<T> list(std::string_view key) const {
    const toml::node* node = find(key);
    if (node == nullptr) return {};
    if (!node->is_array()) return {value_of<T>(key, *node)};
    std::vector<T> values;
    for (const toml::node& item : *node->as_array()) values.push_back(value_of<T>(key, item));
    if (values.empty()) throw mistake(key, "is empty");
    return values;
  }

 private:
  template <typename T>
  T value_of(std::string_view key, const toml::node& node) const {
    constexpr bool kIsFlag = std::is_same_v<T, bool>;
    const std::optional<T> value = node.is_boolean() == kIsFlag ? node.value<T>() : std::nullopt;
    if (value) return *value;
    const char* kind = kIsFlag                       ? "true or false"
                       : std::is_integral_v<T>       ? "whole numbers"
                       : std::is_floating_point_v<T> ? "numbers"
                                                     : "text in quotes";
    throw mistake(key, fmt::format("takes {}", kind));
  }

  const toml::table* table_;
  std::string_view origin_;
};

}  // namespace robospool
