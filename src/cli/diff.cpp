#include "jobs/diff.h"

#include <map>
#include <set>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/shared_options.h"
#include "cli/text_table.h"
#include "views/dataset_view.h"
#include "views/episodes.h"

namespace robospool::cli {
namespace {

constexpr size_t kLinesShown = 40;
constexpr size_t kLongestEpisodeList = 100;

using Kind = Difference::Kind;
using Group = std::vector<const Difference*>;

struct DiffArguments {
  std::string left;
  std::string right;
  DiffOptions options;
  bool as_json = false;
  ReadArguments read;
};

/// Differences of one kind, in one split and feature, in the order in which each first comes.
std::vector<Group> grouped(const std::vector<Difference>& differences) {
  std::vector<Group> groups;
  std::map<std::tuple<Kind, std::string, std::string, std::string>, size_t> positions;
  for (const Difference& one : differences) {
    const bool stands_alone = one.kind == Kind::Dataset;
    const std::tuple key(one.kind, stands_alone ? one.message : one.place().split,
                         one.kind == Kind::Moved ? one.in_right->split : "", one.feature);
    const auto [entry, is_new] = positions.try_emplace(key, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(&one);
  }
  return groups;
}

std::string describe(const Group& group) {
  const Difference& first = *group.front();
  if (group.size() == 1 || first.kind == Kind::Dataset) return to_string(first);
  std::vector<int64_t> episodes;
  for (const Difference* one : group) episodes.push_back(one->place().episode);
  const std::string where = fmt::format("split {}, episodes {}", first.place().split,
                                        shortened(format_episode_list(episodes), kLongestEpisodeList));
  if (first.kind == Kind::Moved) {
    const bool stays = first.in_right->split == first.place().split;
    return fmt::format("{}: in B they are {}", where, stays ? "in another order" : "in split " + first.in_right->split);
  }
  if (first.kind != Kind::Changed) return where + ": " + first.message;
  return fmt::format("{}: {} differs\n      first in {}", where,
                     first.feature.empty() ? "the length" : "'" + first.feature + "'", to_string(first));
}

/// "1 episode removed, 3 changed"
std::string tally(const DiffReport& report) {
  std::map<Kind, std::set<std::pair<std::string, int64_t>>> episodes;
  for (const Difference& one : report.differences) {
    if (one.kind != Kind::Dataset) episodes[one.kind].emplace(one.place().split, one.place().episode);
  }
  std::string text;
  for (const auto& [kind, places] : episodes) {
    const int64_t count = std::ssize(places);
    text +=
        fmt::format("{} {}", text.empty() ? counted(count, "episode") : ", " + format_count(count), to_string(kind));
  }
  return text.empty() ? "their episodes agree in what both have" : text;
}

void print_report(const DiffReport& report) {
  if (report.differences.empty()) {
    fmt::print("The same data: {}, {}, {}.\n", counted(report.episodes, "episode"), counted(report.steps, "step"),
               counted(report.features, "feature"));
  } else {
    fmt::print("{} from A to B: {}.\n", counted(std::ssize(report.differences), "difference"), tally(report));
  }
  const std::vector<Group> groups = grouped(report.differences);
  for (size_t i = 0; i < std::min(groups.size(), kLinesShown); ++i)
    fmt::print("  {}\n", printable(describe(groups[i])));
  if (groups.size() > kLinesShown) fmt::print("  ... --json lists them all.\n");

  std::vector<TextRow> rows;
  rows.reserve(report.cameras.size());
  for (const CameraLikeness& camera : report.cameras) {
    rows.push_back({camera.name, camera.is_identical() ? "identical pictures"
                                                       : fmt::format("{:.1f} dB, worst picture {:.1f} dB",
                                                                     camera.psnr(), camera.worst_psnr)});
  }
  print_table(rows, "", "  ");
}

Status run_diff(const DiffArguments& arguments) {
  const ReadOptions reading = arguments.read.options();
  const DatasetPtr left = open_view({Path::parse(arguments.left)}, {}, reading);
  const DatasetPtr right = open_view({Path::parse(arguments.right)}, {}, reading);
  const DiffReport report = diff(*left, *right, arguments.options, reading.resources);
  if (arguments.as_json) {
    fmt::print("{}", dump_json(to_json(report), 2));
  } else {
    print_report(report);
  }
  return report.differences.empty() ? Status::Done : Status::FoundFaults;
}

}  // namespace

void add_diff(Program& program) {
  static DiffArguments arguments;
  Command command = program.add("diff", "Tell whether two datasets hold the same data, whatever their formats",
                                {"robospool diff droid/ droid-lerobot", "robospool diff before after --exact --json"});
  command.positional("A", arguments.left, "A dataset");
  command.positional("B", arguments.right, "Another");
  command.options(options_of(arguments.options));
  command.flag("--json", arguments.as_json, "Print JSON");
  arguments.read.add_to(command);
  arguments.read.add_recipe_to(command);
  command.on_run([] { return run_diff(arguments); });
}

}  // namespace robospool::cli
