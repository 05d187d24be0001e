#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/shared_options.h"
#include "cli/text_table.h"
#include "jobs/listing.h"
#include "views/dataset_view.h"

namespace robospool::cli {
namespace {

constexpr size_t kWidestListedText = 48;

struct ListArguments {
  std::string path;
  ListOptions options;
  bool as_csv = false;
  bool as_json = false;
  ViewOptions view;
  ReadArguments read;
};

std::string shown_cell(const std::string& column, const Json& cell) {
  if (cell.is_null()) return "-";
  if (column == "findings") return fmt::to_string(fmt::join(cell.get<std::vector<std::string>>(), " "));
  if (cell.is_number_float()) {
    const auto value = cell.get<double>();
    return column.starts_with("score.") ? fmt::format("{:.3f}", value) : fmt::format("{:.6g}", value);
  }
  return shortened(cell.is_string() ? cell.get<std::string>() : dump_json(cell), kWidestListedText);
}

/// The short columns come first, so that a narrow terminal wraps only text.
void print_listing(Listing listing) {
  const auto is_numbers = [](const ListedColumn& column) {
    return std::ranges::all_of(column.cells, [](const Json& cell) { return cell.is_null() || cell.is_number(); });
  };
  std::ranges::stable_sort(listing, {}, [&](const ListedColumn& column) {
    return column.name == "task"                          ? 2
           : is_numbers(column) || column.name == "split" ? 0
           : column.name == "findings"                    ? 1
                                                          : 3;
  });
  std::vector<TextRow> rows(listing.front().cells.size() + 1);
  std::string alignment;
  for (const ListedColumn& column : listing) {
    alignment += is_numbers(column) ? '>' : '<';
    rows.front().push_back(column.name);
    for (size_t row = 0; row < column.cells.size(); ++row) {
      rows[row + 1].push_back(shown_cell(column.name, column.cells[row]));
    }
  }
  // The prefix goes on a line above, which keeps the columns narrow.
  TextRow prefixes;
  for (std::string& name : rows.front()) {
    prefixes.emplace_back(name.starts_with("score.") ? "score." : "");
    name.erase(0, prefixes.back().size());
  }
  if (std::ranges::count(prefixes, "score.") > 0) rows.insert(rows.begin(), prefixes);
  print_table(rows, alignment);
}

Status run_list(const ListArguments& arguments) {
  if (arguments.as_csv && arguments.as_json) throw Error(ErrorKind::Usage, "give --csv or --json, not both");
  const ReadOptions reading = arguments.read.options();
  const DatasetView view = make_view({Path::parse(arguments.path)}, arguments.view, reading);
  Listing listing = list_episodes(view, arguments.options, reading.resources);
  if (arguments.as_csv || arguments.as_json) {
    listing.push_back(list_digests(view, reading.resources));
    fmt::print("{}", arguments.as_csv ? to_csv(listing) : dump_json(to_json(listing), 2));
  } else {
    print_listing(std::move(listing));
  }
  return Status::Done;
}

}  // namespace

void add_list(Program& program) {
  static ListArguments arguments;
  Command command = program.add(
      "list", "Print a row for each episode, with its task, fields, findings and scores",
      {"robospool list my-dataset --where 'score.idle_share > 0.3'", "robospool list my-dataset --csv > edits.csv"});
  command.positional("PATH", arguments.path, "A dataset in any format");
  command.flag("--csv", arguments.as_csv, "Print CSV, which convert --edits reads back");
  command.flag("--json", arguments.as_json, "Print JSON, likewise");
  command.options(options_of(arguments.options));
  add_view_options(command, arguments.view);
  arguments.read.add_to(command);
  command.on_run([] { return run_list(arguments); });
}

}  // namespace robospool::cli
