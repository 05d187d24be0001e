#include "views/edits/cells.h"

#include <cmath>

#include "base/text.h"
#include "model/value_json.h"
#include "table/csv_text.h"

namespace robospool::edits {

std::string text_in(const Json& cell) { return cell.is_string() ? cell.get<std::string>() : dump_json(cell); }

bool is_listed_as(std::string_view text, std::string_view cell) {
  return cell_text_of(text) == cell_text_of(cell) || cell_text_of(escape_text(text)) == cell_text_of(cell);
}

Error bad_cell(std::string_view column, const Json& cell, std::string_view wanted) {
  return {ErrorKind::Usage, "'{}' must be {}, not '{}'", column, wanted, shortened(text_in(cell), 80)};
}

std::optional<Json> whole_number_in(const Sheet& list, const Json& cell) {
  std::optional<Json> number = list.number(cell);
  if (!number || number->is_number_integer()) return number;
  const auto value = number->get<double>();
  const bool is_whole = value == std::floor(value) && std::abs(value) <= 0x1p53;
  return is_whole ? std::optional(Json(static_cast<int64_t>(value))) : std::nullopt;
}

bool flag_in(const Sheet& list, std::string_view column, const Json& cell) {
  if (const auto flag = boolean_in(cell)) return *flag;
  const std::string word = lower_case(text_in(whole_number_in(list, cell).value_or(cell)));
  if (word == "1" || word == "yes" || word == "y" || word == "x") return true;
  if (word == "0" || word == "no" || word == "n") return false;
  throw bad_cell(column, cell, "true or false");
}

}  // namespace robospool::edits
