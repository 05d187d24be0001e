#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/json.h"

/// Every option is declared once, as a row that ties its flag and its help to a variable. The command's flags, Python's
/// keywords, the arguments of Ray's tasks and the conditions in a job's plan all follow from the rows.
///
/// A struct of options has a function that lists them:
///
///     OptionTable options_of(CheckOptions& check) { return {{"--deep", "", &check.deep, "Decode every picture"}}; }
namespace robospool {

struct Option {
  /// A value with a notation of its own, such as "2GB".
  struct Parsed {
    std::function<void(const std::string&)> parse;
    /// A text or a number that `parse` would take, or null while it is not set.
    std::function<Json()> value;
  };
  /// A value that is more than a text, such as a list of numbers for each feature. A flag takes it as JSON.
  struct Structured {
    std::function<void(const Json&)> assign;
    /// What `assign` would take, or null while it is not set.
    std::function<Json()> value;
  };
  /// A bool is a switch, and a vector a flag that may repeat.
  using Variable = std::variant<bool*, std::string*, std::vector<std::string>*, int*, int64_t*, std::optional<int>*,
                                std::optional<int64_t>*, std::optional<double>*, Parsed, Structured>;

  struct Traits {
    /// What joins the items of a JSON list into this option's text, if it takes one: "x" makes [240, 320] "240x320".
    const char* separator = nullptr;
    /// The texts that it takes, if they are few.
    std::vector<std::string> choices;
    /// Whether empty text or an empty list is a mistake, such as an unset variable, rather than the option left out.
    bool refuses_empty = false;
    /// False where the result is the same whatever the value, so that a job may resume under another.
    bool shapes_result = true;
    /// The keyword's annotation, where the variable and the placeholder do not tell it.
    const char* python_type = nullptr;
  };

  /// "--drop-episodes", or the keyword itself for an option that no command has.
  std::string flag;
  /// Stands for the value in the help. With FILE or DIR in it, the value may be a path.
  std::string placeholder;
  Variable variable;
  std::string help;
  Traits traits;

  /// "drop_episodes" for "--drop-episodes".
  std::string keyword() const;
  Json value() const;
  /// Takes what value() gives, and what is natural in Python: one text for a list of them, {"a": "b"} for ["a=b"], and
  /// a list for a text with a separator. Null changes nothing. Throws Usage for any other value.
  void assign(const Json& value) const;
};

/// It refers to the variables, and must not outlive them.
using OptionTable = std::vector<Option>;

OptionTable operator+(OptionTable left, const OptionTable& right);

/// A number of bytes, typed as "512MB", "2G" or "1GiB".
Option::Parsed byte_size(int64_t& bytes);

/// The Usage error for a value that an option does not take.
Error wrong_value(std::string_view keyword, const Json& value);

/// Assigns the members of an object whose keys are flags or keywords, and returns those that the table does not know.
Json assign_known(const OptionTable& table, const Json& given);
/// As assign_known(), but an unknown key throws Usage. `noun` is what the message calls one: "view option".
void assign_all(const OptionTable& table, const Json& given, std::string_view noun = "option");

/// By flag, the values that differ from those of the same rows in `defaults`.
Json changed_values(const OptionTable& table, const OptionTable& defaults);
/// The rows that shape the result.
OptionTable shaping(OptionTable table);

/// By flag, the options that are set and that a job must have again in order to resume.
template <typename Options>
Json shaping_values(Options options) {
  Options defaults{};
  return changed_values(shaping(options_of(options)), shaping(options_of(defaults)));
}

}  // namespace robospool
