#include "jobs/stats.h"

#include <algorithm>
#include <cmath>

#include "base/progress.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/shared_options.h"
#include "cli/text_table.h"
#include "jobs/stats_split.h"
#include "jobs/stats_update.h"
#include "loader/statistics/export.h"
#include "views/dataset_view.h"

namespace robospool::cli {
namespace {

/// A feature with more dimensions, such as an embedding, shows only its first few.
constexpr size_t kMostDimensionsShown = 32;
constexpr size_t kFirstFew = 4;

struct StatsArguments {
  std::string path;
  StatsOptions options;
  bool as_json = false;
  bool writes = false;
  WindowOptions windows;
  ExportOptions exported;
  ViewOptions view;
  ReadArguments read;
};

std::string dimension_name(const Feature& feature, size_t dimension, size_t count) {
  const Json& declared = feature.element_names;
  const Json& names = declared.is_object() && declared.size() == 1 ? declared.front() : declared;
  if (names.is_array() && names.size() == count && names[dimension].is_string() && count > 1) return names[dimension];
  if (feature.camera && count >= 3 && count <= 4) return std::array{"red", "green", "blue", "alpha"}[dimension];
  return count == 1 ? "" : std::to_string(dimension);
}

std::string number_text(double value) {
  if (std::isnan(value)) return "-";
  return std::abs(value) >= 1e4 && std::abs(value) < 1e10 ? fmt::format("{:.0f}", value) : fmt::format("{:.4g}", value);
}

void print_statistics(const DatasetStatistics& all) {
  fmt::print("{}, {}", counted(all.episodes, "episode"), counted(all.steps, "step"));
  const auto camera =
      std::ranges::find_if(all.features, [](const auto& one) { return one.feature.camera.has_value(); });
  if (camera != all.features.end()) fmt::print("; cameras from {}", counted(camera->statistics.count, "frame"));
  fmt::print("\n\n");

  std::vector<TextRow> rows = {{"feature", "", "mean", "std", "min", "q01", "q50", "q99", "max"}};
  for (const auto& [feature, measured, relative] : all.features) {
    const size_t count = measured.mean.size();
    const size_t shown = count > kMostDimensionsShown ? kFirstFew : count;
    const auto& [q01, q10, q50, q90, q99] = measured.quantiles;
    const std::string label = feature.name + (relative.is_null() ? "" : " (relative)");
    for (size_t i = 0; i < shown; ++i) {
      TextRow& row = rows.emplace_back(TextRow{i == 0 ? label : "", dimension_name(feature, i, count)});
      for (const auto* list : {&measured.mean, &measured.std, &measured.min, &q01, &q50, &q99, &measured.max}) {
        row.push_back(number_text((*list)[i]));
      }
    }
    if (shown < count) rows.push_back({"", fmt::format("{} more", count - shown)});
  }
  print_table(rows, "<<>>>>>>>");
}

void write_statistics(const StatsArguments& arguments, const ReadOptions& reading) {
  if (const Json view = to_json(arguments.view); !view.empty()) {
    throw Error(ErrorKind::Usage, "--write stores the statistics of the whole dataset, so it cannot go with {}",
                view.begin().key())
        .advise("Write the view as a dataset with 'robospool convert', which measures it too.");
  }
  if (!arguments.windows.empty()) {
    throw Error(ErrorKind::Usage, "--write takes no --window, --relative or --starts")
        .advise("Print such a stats.json with --export lerobot.");
  }
  for (const StatisticsUpdate& update : update_statistics(Path::parse(arguments.path), arguments.options, reading)) {
    const std::string kept = update.kept_as.empty() ? "" : "; the old file is " + update.kept_as.filename().string();
    Progress::print(update.has_changed ? fmt::format("Wrote {}{}.", update.file.string(), kept)
                                       : fmt::format("{} is up to date.", update.file.string()));
  }
}

Status run_stats(const StatsArguments& arguments) {
  const bool exports = !arguments.exported.consumer.empty();
  if (exports && (arguments.as_json || arguments.writes)) {
    throw Error(ErrorKind::Usage, "--export prints JSON of its own, and goes with neither --json nor --write");
  }
  const ReadOptions reading = arguments.read.options();
  if (arguments.writes) {
    write_statistics(arguments, reading);
    if (!arguments.as_json) return Status::Done;
  }
  const DatasetPtr dataset =
      split_to_measure(open_view({Path::parse(arguments.path)}, arguments.view, reading), *reading.findings);
  if (exports) {
    const Json file =
        export_statistics(dataset, arguments.exported, arguments.windows, arguments.options.frames, reading);
    fmt::print("{}", dump_json(file, 2));
    return Status::Done;
  }
  const DatasetStatistics measured =
      measure_with_windows(dataset, arguments.options, arguments.windows, reading.resources);
  report_left_out(measured, *reading.findings);
  if (arguments.as_json) {
    fmt::print("{}", dump_json(to_json(measured), 2));
  } else {
    print_statistics(measured);
  }
  return Status::Done;
}

}  // namespace

void add_stats(Program& program) {
  static StatsArguments arguments;
  Command command =
      program.add("stats", "Measure every feature: mean, deviation, range and exact quantiles",
                  {"robospool stats droid/ --split train --keep 'action*'", "robospool stats my-dataset --write",
                   "robospool stats my-dataset --export openpi --window action=0:50 --relative 0:7 > norm_stats.json"});
  command.positional("PATH", arguments.path, "A dataset in any format");
  command.flag("--json", arguments.as_json, "Print JSON");
  command.flag("--write", arguments.writes, "Replace a LeRobot dataset's meta/stats.json, and keep the old file");
  command.options(options_of(arguments.options));
  command.section("As a loader samples it");
  command.options(options_of(arguments.windows));
  command.section("Export");
  command.option("--export", "FOR", arguments.exported.consumer,
                 "Print the JSON that openpi, openvla, octo, lerobot or groot reads");
  command.options(options_of(arguments.exported));
  add_view_options(command, arguments.view);
  arguments.read.add_to(command);
  command.on_run([] { return run_stats(arguments); });
}

}  // namespace robospool::cli
