#include "base/options.h"

#include <algorithm>
#include <utility>

#include <fmt/ranges.h>

#include "base/text.h"

namespace robospool {
namespace {

/// A text, or with a separator also a number or a list, as it would be typed.
std::string as_typed(const Option& option, const Json& value, const char* separator) {
  if (value.is_string()) return value;
  if (separator != nullptr && value.is_number()) return dump_json(value);
  if (separator == nullptr || !value.is_array()) throw wrong_value(option.keyword(), value);
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(item.is_null() ? "" : as_typed(option, item, separator));
  return fmt::to_string(fmt::join(items, separator));
}

void assign_to(bool* variable, const Option& option, const Json& value) {
  if (!value.is_boolean() && value != 0 && value != 1) throw wrong_value(option.keyword(), value);
  *variable = value == true || value == 1;
}

void assign_to(std::string* variable, const Option& option, const Json& value) {
  const std::string text = as_typed(option, value, option.traits.separator);
  if (text.empty() && option.traits.refuses_empty) throw wrong_value(option.keyword(), value);
  const std::vector<std::string>& choices = option.traits.choices;
  if (!text.empty() && !choices.empty() && std::ranges::count(choices, text) == 0) {
    throw Error(ErrorKind::Usage, "{} takes '{}', not '{}'", option.flag, fmt::join(choices, "' or '"), text);
  }
  *variable = text;
}

void assign_to(std::vector<std::string>* variable, const Option& option, const Json& value) {
  const char* const separator = option.traits.separator;
  variable->clear();
  if (value.is_object()) {
    for (const auto& [key, item] : value.items()) {
      if (key.find('=') != std::string::npos)
        throw wrong_value(option.keyword(), value).advise("A key cannot hold '='.");
      if (item == Json::array()) throw wrong_value(option.keyword(), value);
      variable->push_back(key + "=" + as_typed(option, item, separator != nullptr ? separator : ","));
    }
  } else if (!value.is_array() || (separator != nullptr && !value.empty() && value.front().is_number())) {
    variable->push_back(as_typed(option, value, separator));
  } else {
    for (const Json& item : value) variable->push_back(as_typed(option, item, separator));
  }
  if (variable->empty() && option.traits.refuses_empty) throw wrong_value(option.keyword(), value);
}

template <typename Number>
  requires std::is_arithmetic_v<Number>
void assign_to(Number* variable, const Option& option, const Json& value) {
  if (value.is_number()) *variable = value.get<Number>();
  // A fraction, or a number too large, does not come back the same.
  if (Json(*variable) == value) return;
  throw wrong_value(option.keyword(), value)
      .advise(std::is_integral_v<Number> ? "Give a whole number." : "Give a number.");
}

template <typename Number>
void assign_to(std::optional<Number>* variable, const Option& option, const Json& value) {
  assign_to(&variable->emplace(), option, value);
}

void assign_to(const Option::Parsed& variable, const Option& option, const Json& value) {
  const std::string text = value.is_number() ? dump_json(plain_number(value.get<double>()))
                                             : as_typed(option, value, option.traits.separator);
  if (text.empty() && option.traits.refuses_empty) throw wrong_value(option.keyword(), value);
  variable.parse(text);
}

void assign_to(const Option::Structured& variable, const Option& /*option*/, const Json& value) {
  variable.assign(value);
}

Json value_of(const Option::Parsed& variable) { return variable.value(); }
Json value_of(const Option::Structured& variable) { return variable.value(); }

template <typename T>
Json value_of(T* variable) {
  return *variable;
}

template <typename T>
Json value_of(std::optional<T>* variable) {
  return or_null(*variable);
}

}  // namespace

std::string Option::keyword() const { return replaced(flag.substr(flag.find_first_not_of('-')), "-", "_"); }

Json Option::value() const {
  return std::visit([](const auto& one) { return value_of(one); }, variable);
}

void Option::assign(const Json& value) const {
  if (!value.is_null()) std::visit([&](const auto& one) { assign_to(one, *this, value); }, variable);
}

OptionTable operator+(OptionTable left, const OptionTable& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Option::Parsed byte_size(int64_t& bytes) {
  return {[&bytes](const std::string& text) { bytes = parse_size(text); }, [&bytes] { return Json(bytes); }};
}

Error wrong_value(std::string_view keyword, const Json& value) {
  return {ErrorKind::Usage, "{} cannot be {}", keyword, shortened(dump_json(value), 60)};
}

Json assign_known(const OptionTable& table, const Json& given) {
  Json unknown = Json::object();
  for (const auto& entry : as_object(given, "the options").items()) {
    const auto option = std::ranges::find_if(
        table, [&](const Option& one) { return entry.key() == one.flag || entry.key() == one.keyword(); });
    if (option == table.end()) {
      unknown[entry.key()] = entry.value();
    } else {
      option->assign(entry.value());
    }
  }
  return unknown;
}

void assign_all(const OptionTable& table, const Json& given, std::string_view noun) {
  const Json unknown = assign_known(table, given);
  if (unknown.empty()) return;
  std::vector<std::string> keywords;
  for (const Option& option : table) keywords.push_back(option.keyword());
  throw Error(ErrorKind::Usage, "there is no {} '{}'", noun, unknown.begin().key())
      .advise(fmt::format("The options are: {}", fmt::join(keywords, ", ")));
}

Json changed_values(const OptionTable& table, const OptionTable& defaults) {
  Json changed = Json::object();
  for (size_t row = 0; row < table.size(); ++row) {
    if (Json value = table[row].value(); value != defaults[row].value()) changed[table[row].flag] = std::move(value);
  }
  return changed;
}

OptionTable shaping(OptionTable table) {
  std::erase_if(table, [](const Option& option) { return !option.traits.shapes_result; });
  return table;
}

}  // namespace robospool
