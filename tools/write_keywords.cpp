// Writes robospool/_keywords.py from the tables of options, as a step of the build. It has a TypedDict of each
// function's keywords, which editors and mypy read, and from which the package makes the function's signature.

#include <fstream>

#include "python/keywords.h"

namespace robospool::python {
namespace {

constexpr std::string_view kHeading =
    R"("""The functions' keywords. The build writes this file from the engine's tables of options."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict

from robospool._options import Numbers, PathLike, Size, Table
)";

bool mentions(const Option& option, std::string_view word) {
  return option.placeholder.find(word) != std::string::npos;
}

std::string type_of(const Option& option) {
  if (option.traits.python_type != nullptr) return option.traits.python_type;
  if (!option.traits.choices.empty()) return "Literal" + dump_json(option.traits.choices);
  if (std::holds_alternative<bool*>(option.variable)) return "bool";
  if (std::holds_alternative<std::optional<double>*>(option.variable)) return "float";
  if (std::holds_alternative<Option::Structured>(option.variable)) return "Any";
  if (std::holds_alternative<std::vector<std::string>*>(option.variable)) {
    const bool has_keys = mentions(option, "=");
    return has_keys || option.traits.separator != nullptr ? "Iterable[Any] | Mapping[str, Any]" : "Iterable[str]";
  }
  if (!std::holds_alternative<std::string*>(option.variable) &&
      !std::holds_alternative<Option::Parsed>(option.variable)) {
    return "int";
  }
  if (mentions(option, "FILE") || mentions(option, "DIR")) return "PathLike";
  if (option.placeholder == "SIZE") return "Size";
  return option.traits.separator != nullptr ? "str | Numbers" : "str";
}

/// None stands for what depends on the machine, as it does for what is not set.
std::string default_of(const Option& option) {
  const Json value = option.value();
  if (value.is_boolean()) return value ? "True" : "False";
  return !option.traits.shapes_result || value.empty() || (value.is_string() && value.get<std::string>().empty())
             ? "None"
             : dump_json(value);
}

std::string declare(std::string_view name, Keywords::Table table) {
  Keywords keywords;
  std::string text = fmt::format("\n\nclass {}(TypedDict, total=False):\n", name);
  for (const Option& option : (keywords.*table)()) {
    text += fmt::format("    {0}: Annotated[{1} | None, {2}, {3}]\n    {3}\n", option.keyword(), type_of(option),
                        default_of(option), dump_json(option.help + "."));
  }
  return text;
}

/// The keywords of `open` whose placeholder has this word.
std::string keywords_with(std::string_view word) {
  Keywords keywords;
  Json found = Json::array();
  for (const Option& option : keywords.of_open()) {
    if (mentions(option, word)) found.push_back(option.keyword());
  }
  return dump_json(found);
}

std::string module_text() {
  return fmt::format("{}\nFILES = {}\nFOLDERS = {}\n", kHeading, keywords_with("FILE"), keywords_with("DIR")) +
         declare("ReadOptions", &Keywords::of_reading) + declare("OpenOptions", &Keywords::of_open) +
         declare("InspectOptions", &Keywords::of_inspect) + declare("CheckOptions", &Keywords::of_check) +
         declare("RepairOptions", &Keywords::of_repair) + declare("ConvertOptions", &Keywords::of_convert) +
         declare("DiffOptions", &Keywords::of_diff) + declare("StatsOptions", &Keywords::of_stats) +
         declare("ExportOptions", &Keywords::of_export) + declare("LoaderOptions", &Keywords::of_loader);
}

}  // namespace
}  // namespace robospool::python

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): one fails the build, as it should.
  return argc == 2 && std::ofstream(argv[1]) << robospool::python::module_text() << std::flush ? 0 : 1;
}
