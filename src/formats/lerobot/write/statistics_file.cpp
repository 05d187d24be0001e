#include "formats/lerobot/write/statistics_file.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>

#include "base/file.h"
#include "base/interrupt.h"
#include "formats/lerobot/companions/relative_actions.h"
#include "formats/lerobot/format.h"
#include "formats/lerobot/own_files.h"
#include "formats/lerobot/row_finder.h"
#include "formats/lerobot/split_folders.h"
#include "formats/lerobot/stored_statistics.h"
#include "formats/lerobot/write/part_record.h"

namespace robospool::lerobot::write {
namespace {

/// Strict JSON has only null for these, which stops lerobot.
double finite(double value) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  return std::isnan(value) ? 0 : std::clamp(value, -kLargest, kLargest);
}

Json nested_lists(const Json& flat, size_t& next, std::span<const int64_t> shape) {
  if (shape.empty()) return finite(flat.at(next++));
  Json list = Json::array();
  for (int64_t i = 0; i < shape.front(); ++i) list.push_back(nested_lists(flat, next, shape.subspan(1)));
  return list;
}

bool is_sound(const Json& entry) {
  return entry.is_object() && std::ranges::all_of(entry, [](const Json& list) {
           return std::ranges::all_of(flat_numbers(list), [](double value) { return std::isfinite(value); });
         });
}

/// By name, below the dataset's folder.
using FileContents = std::vector<std::pair<std::string_view, std::string>>;

/// lerobot 0.3 trains on these, pooled. Returns the lines with the numbers of `keys` measured anew, or nothing if they
/// were all right.
std::optional<std::string> remeasured_lines(const Layout& layout, const std::vector<std::string>& keys) {
  const RowFinder finder(layout, 1);
  Findings ignored;
  std::string lines;
  bool has_changed = false;
  for (const EpisodeEntry& entry : layout.episodes) {
    check_interrupt();
    const EpisodeRows rows = finder.find(entry, ignored);
    Json all = Json::object();
    for (const Field& field : layout.fields) {
      const Json stored = layout.records->statistics(entry.record, field.key, /*complete=*/true);
      if (!stored.empty()) all[field.key] = stored;
      if (field.feature.camera || std::ranges::count(keys, field.key) == 0) continue;
      const Statistics old = parse_statistics(stored);
      const Shape& own = field.feature.shape;
      const Shape shape = own.size() > 1 && std::ssize(old.mean) == value_count(own) ? own : Shape{dimensions_of(own)};
      const Statistics measured = statistics_of(rows.read(field.key, field.feature.type()), value_count(shape));
      if (!old.mean.empty() && difference_between(old, measured).empty()) continue;
      set_statistics(all, field.key, measured, shape, Version::V21);
      has_changed |= all.contains(field.key);
    }
    lines += dump_json({{"episode_index", entry.number}, {"stats", all}}) + '\n';
  }
  return has_changed ? std::optional(lines) : std::nullopt;
}

/// Of the features as lerobot sees them: without the side file, which may rename or hide some.
FileContents measure_folder(const Path& root, const ReadOptions& reading, const Measure& measure) {
  const DatasetPtr dataset = format().open(root, reading);
  std::map<std::string, Statistics> measured = measure(*dataset);
  Findings ignored;
  const Layout layout = read_layout(root, ignored);
  const ActionColumns columns = main_action_columns();
  const auto relative = dataset->info().declarations.find(kRelativeDeclaration);
  const Version version = layout.info.is_v3() ? Version::V30 : Version::V21;
  const bool was_relative = relative != dataset->info().declarations.end() && measured.contains(columns.action);
  if (was_relative && version == Version::V30) {
    measured[columns.action] =
        measure_relative(RelativeActions::from_json(relative->second), columns, episodes_of(layout, columns));
  } else if (was_relative) {
    warn_of_absolute_statistics(*reading.findings);
  }

  const Json old = sound_statistics(root);
  Json all = Json::object();
  std::vector<std::string> keys;
  for (const Field& field : layout.fields) {
    // To lerobot, an array of pixels is a tensor, with other statistics than a camera's.
    if (const auto found = measured.find(field.key); found != measured.end() && field.storage != Storage::Pixels) {
      const int64_t width = std::ssize(found->second.mean);
      set_statistics(all, field.key, found->second, field.feature.camera ? Shape{width, 1, 1} : Shape{width}, version);
      keys.push_back(field.key);
    } else if (old.contains(field.key)) {
      all[field.key] = old[field.key];
    }
  }
  FileContents files = {{kStatisticsFile, statistics_text(std::move(all), version)}};
  if (layout.info.is_v3() || !(root / kEpisodeStatisticsFile).is_file()) return files;
  if (auto lines = remeasured_lines(layout, keys)) files.emplace_back(kEpisodeStatisticsFile, std::move(*lines));
  return files;
}

/// In one step, having first copied the old file to a name that is not yet taken.
StatisticsUpdate replace_statistics(const Path& root, std::string_view name, const std::string& content) {
  const Path path = root / name;
  StatisticsUpdate done{path.key()};
  if (path.is_file()) {
    const File file(path, /*may_be_empty=*/true);
    const Bytes old = file.map(0, file.size());
    if (view_of(old) == content) return done;
    done.kept_as = (root / name_for_old_statistics(root, name)).key();
    replace_file(done.kept_as, view_of(old));
  }
  replace_file(done.file, content);
  done.has_changed = true;
  return done;
}

}  // namespace

Json statistics_entry(const Statistics& statistics, const Shape& shape) {
  Json entry = to_json(statistics);
  for (auto& [name, list] : entry.items()) {
    size_t next = 0;
    if (name != "count" && !list.empty()) list = nested_lists(list, next, shape);
  }
  return entry;
}

void set_statistics(Json& all, const std::string& key, const Statistics& statistics, const Shape& shape,
                    Version version) {
  // The loader of v2.1 refuses any shape but [3, 1, 1] under a key with "image" in it.
  if (version == Version::V30 || key.find("image") == std::string::npos) {
    all[key] = statistics_entry(statistics, shape);
  } else if (shape.size() == 3 && shape.back() == 1) {
    all[key] = statistics_entry(with_dimensions(statistics, 3), {3, 1, 1});
  }
}

std::string statistics_text(Json all, Version version) {
  if (version == Version::V21) {
    for (Json& entry : all) entry.erase("count");
  }
  return dump_json(all, 4);
}

void warn_of_absolute_statistics(Findings& findings) {
  findings.warn("stats-made-absolute", {.feature = main_action_columns().action},
                "its statistics were relative, and are now absolute, which is how GR00T reads those of LeRobot v2");
}

Json sound_statistics(const Path& root) {
  Json sound = Json::object();
  try {
    const Json stored = read_json(root / kStatisticsFile);
    for (const auto& [key, entry] : as_object(stored, "the statistics").items()) {
      if (is_sound(entry)) sound[key] = entry;
    }
  } catch (const Error& error) {
    if (!is_damage(error)) throw;
  }
  return sound;
}

void keep_old_statistics(const Path& root, std::string_view file, const LocalPath& staging) {
  const File old(root / file, /*may_be_empty=*/true);
  write_file(staging / name_for_old_statistics(root, file), view_of(old.map(0, old.size())));
}

std::vector<StatisticsUpdate> update_statistics(const Path& root, const ReadOptions& reading, const Measure& measure) {
  std::vector<Path> folders;
  for (const std::string& name : split_folders(root)) folders.push_back(root / name);
  if (folders.empty()) folders.push_back(root);

  // All are measured first, so that a fault in one changes none.
  std::vector<std::pair<Path, FileContents>> contents;
  contents.reserve(folders.size());
  for (const Path& folder : folders) contents.emplace_back(folder, measure_folder(folder, reading, measure));
  std::vector<StatisticsUpdate> updates;
  for (const auto& [folder, files] : contents) {
    for (const auto& [name, content] : files) updates.push_back(replace_statistics(folder, name, content));
  }
  return updates;
}

}  // namespace robospool::lerobot::write
