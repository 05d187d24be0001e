#include "formats/lerobot/write/companion_files.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <numeric>

#include <arrow/array/array_base.h>
#include <fmt/ranges.h>

#include "base/file.h"
#include "formats/lerobot/companions/companions.h"
#include "formats/lerobot/companions/label_table.h"
#include "formats/lerobot/companions/modality.h"
#include "formats/lerobot/companions/text_table.h"
#include "formats/lerobot/own_files.h"
#include "formats/lerobot/stored_statistics.h"
#include "formats/lerobot/write/statistics_file.h"
#include "model/columns.h"
#include "model/feature_roles.h"

namespace robospool::lerobot::write {
namespace {

/// Statistics this near are the same but for rounding, and the stored ones stay to the digit.
constexpr double kSameStatistics = 1e-5;

bool has_same_episodes(const SplitOutput& output) {
  return output.existing == nullptr &&
         has_source_episodes(output.layout.spec.info, std::ssize(output.split.episodes), output.split.steps);
}

/// Why a file that we do not understand may no longer be true. Empty if there is no sign of that.
std::string_view why_stale(const SplitOutput& output, const Companion& companion) {
  constexpr std::array kDataEndings = {".json", ".jsonl", ".csv", ".tsv", ".parquet", ".yaml", ".yml"};
  const std::string& name = companion.name;
  if (companion.format != kFormat || is_kept_for_the_record(name)) return {};
  const bool is_data = std::ranges::any_of(kDataEndings, [&](const char* ending) { return name.ends_with(ending); });
  const File file(companion.source, /*may_be_empty=*/true);
  const Bytes bytes = file.map(0, is_data ? file.size() : 0);
  const auto mentions = [&](std::string_view word) {
    const auto in_lower_case = [](unsigned char c) { return static_cast<char>(std::tolower(c)); };
    return !std::ranges::search(view_of(bytes), word, {}, in_lower_case).empty();
  };
  const auto signs = {"episode_i", "\"episode\"", "episodes\"", "episode_0", "frame_index"};
  const bool has_bare_keys = name.ends_with("sv") || name.ends_with("ml");  // CSV, TSV and YAML.
  const bool is_by_episode = name.find("episode") != std::string::npos || std::ranges::any_of(signs, mentions) ||
                             (has_bare_keys && mentions("episode"));
  const bool is_by_number =
      name.ends_with(".json") && is_keyed_by_number(Json::parse(view_of(bytes), nullptr, /*allow_exceptions=*/false));
  if ((is_by_episode || is_by_number) && !has_same_episodes(output)) return "the episodes have changed";
  if ((is_by_number || mentions("task_index")) &&
      !has_source_tasks(output.layout.spec.info, output.assembly.tasks, std::ssize(output.split.episodes))) {
    return "the tasks have changed";
  }
  return {};
}

/// SARM's prior: each subtask's share of its episode, averaged over the episodes that have it.
class SubtaskShares {
 public:
  /// A row of each of the three lists.
  void add(const std::array<ArrayPtr, 3>& lists) {
    const auto& [names, starts, ends] = lists;
    if (names->IsNull(0) || starts->IsNull(0) || ends->IsNull(0)) return;
    const std::vector<std::string_view> texts = texts_of(names);
    const std::vector<double> from = numbers_as_doubles(starts);
    const std::vector<double> to = numbers_as_doubles(ends);
    const double total = std::reduce(to.begin(), to.end()) - std::reduce(from.begin(), from.end());
    if (from.size() != texts.size() || to.size() != texts.size() || !(total > 0)) return;
    for (size_t i = 0; i < texts.size(); ++i) {
      auto& [sum, count] = shares_[std::string(texts[i])];
      sum += (to[i] - from[i]) / total;
      ++count;
    }
  }

  bool empty() const { return shares_.empty(); }

  /// SARM numbers its stages by the order of the keys, so those of `earlier` keep their places.
  Json to_json(Json earlier) const {
    for (Json& share : earlier) share = 0.0;
    double total = 0;
    for (const auto& [name, share] : shares_) total += share.first / share.second;
    for (const auto& [name, share] : shares_) earlier[name] = share.first / share.second / total;
    return earlier;
  }

 private:
  std::map<std::string, std::pair<double, int>> shares_;
};

/// "sparse" for meta/temporal_proportions_sparse.json. Empty for any other file.
std::string sarm_prefix(const std::string& name) {
  for (const char* prefix : {"sparse", "dense"}) {
    if (name.starts_with(fmt::format("meta/temporal_proportions_{}", prefix)) && name.ends_with(".json")) return prefix;
  }
  return {};
}

/// Returns false if the split adds no subtasks to make the file of.
bool write_subtask_shares(const SplitOutput& output, const Companion& companion) {
  const std::vector<Slot>& fields = output.layout.fields;
  const auto position_of = [&](const char* ending) -> size_t {
    const std::string key = fmt::format("{}_subtask_{}", sarm_prefix(companion.name), ending);
    const auto slot = std::ranges::find(fields, key, &Slot::key);
    const bool is_list = slot != fields.end() && slot->feature().shape.size() == 1 && !slot->is_packed_as_json() &&
                         is_number(slot->feature().dtype) != key.ends_with("names");
    return is_list ? slot - fields.begin() : fields.size();
  };
  std::array positions = {position_of("names"), position_of("start_times"), position_of("end_times")};
  if (std::ranges::max(positions) == fields.size()) {
    positions = {position_of("names"), position_of("start_frames"), position_of("end_frames")};
  }
  if (std::ranges::max(positions) == fields.size()) return false;
  SubtaskShares shares;
  PartReader reader(output.assembly);
  for (const NumberedEpisode& episode : output.split.episodes) {
    const std::vector<ArrayPtr> row = reader.read_summary(episode).fields;
    shares.add({row[positions[0]], row[positions[1]], row[positions[2]]});
  }
  if (shares.empty()) return false;
  const auto is_stored = [&](size_t position) { return output.existing->has_episode_column(fields[position].key()); };
  if (output.existing != nullptr && std::ranges::all_of(positions, is_stored)) {
    const EpisodeRecords& records = *output.existing->layout.records;
    for (int64_t record = 0; record < records.size(); ++record) {
      std::array<ArrayPtr, 3> row;
      std::ranges::transform(positions, row.begin(), [&](size_t position) {
        return slice_rows(std::ranges::find(records.columns(), fields[position].key(), &StoredColumn::name)->values,
                          record, 1);
      });
      shares.add(row);
    }
  }
  const Json earlier =
      within({.file = companion.source.str()}, [&] { return as_object(read_json(companion.source), "the file"); });
  write_file(companion_path(output, companion.name), dump_json(shares.to_json(earlier), 2));
  return true;
}

/// Returns those that the split gets.
std::vector<Companion> carry_companions(const SplitOutput& output) {
  DatasetInfo copied;
  std::vector<Companion> carried;
  std::vector<std::string> left_out;
  for (const Companion& companion : output.layout.spec.info.companions) {
    if (companion.format == kFormat && !sarm_prefix(companion.name).empty() && !has_same_episodes(output)) {
      // A merge numbers the files of its later sources, whose episodes the first file now covers.
      if (companion.name.find('-') != std::string::npos) continue;
      if (write_subtask_shares(output, companion)) {
        carried.push_back(companion);
      } else if (output.existing == nullptr) {
        left_out.push_back(companion.name + " (no episode has those subtasks)");
      }
    } else if (output.existing != nullptr) {
      continue;
    } else if (const std::string_view cause = why_stale(output, companion); !cause.empty()) {
      left_out.push_back(fmt::format("{} ({})", companion.name, cause));
    } else {
      carried.push_back(copied.companions.emplace_back(companion));
    }
  }
  if (!left_out.empty()) {
    output.layout.spec.findings->warn("companion-left-out", {},
                                      "these files may no longer be true, and are left out: {}",
                                      fmt::to_string(fmt::join(left_out, ", ")));
  }
  write_companions(copied, kFormat, output.root, output.root / "meta");
  return carried;
}

void write_label_tables(const SplitOutput& output, std::vector<std::string>& written) {
  const DatasetInfo& info = output.layout.spec.info;
  for (const Slot& slot : output.layout.steps) {
    const std::string& table = slot.feature().label_table;
    const std::optional<std::string> file = label_table_file(info, table);
    if (!file || std::ranges::count(written, *file) > 0) continue;
    if (output.existing != nullptr) {
      DatasetInfo stored;
      for (const Field& field : output.existing->layout.fields) stored.schema.features.push_back(field.feature);
      read_label_table(output.existing->layout.root, output.existing->layout.root / *file, stored);
      const std::vector<std::string>& old = stored.label_tables[table];
      if (old == info.label_tables.at(table)) continue;
      if (std::ranges::mismatch(old, info.label_tables.at(table)).in1 != old.end()) {
        throw Error(ErrorKind::Unsupported, "the splits number its labels differently")
            .at({.file = (output.existing->layout.root / *file).str()})
            .advise("Append to the folder of the one split.");
      }
    }
    write_label_table(info, table, slot.key(), companion_path(output, *file));
    written.push_back(*file);
  }
}

/// Null if the group's columns are gone, or no episode has a whole chunk.
Json remeasured_group(const SplitOutput& output, const std::vector<Feature>& placed, const std::string& group,
                      const RelativeActions& method, const Json& stored) {
  const auto found = group_columns(placed, group);
  const ForEachEpisode episodes = found ? episodes_of(output, found->first) : nullptr;
  if (!episodes || found->second != method.width() || !method.has_row_for_each_offset) return {};
  const Statistics measured = measure_relative(method, found->first, episodes);
  if (measured.count == 0) return {};
  if (distance_between(parse_statistics(stored), measured) < kSameStatistics) return stored;
  const Json all = statistics_entry(measured, {method.chunk_size, method.width()});
  Json entry = Json::object();
  for (const auto& [name, values] : stored.items()) {
    if (all.contains(name)) entry[name] = all[name];
  }
  return entry;
}

/// Returns whether it wrote the file.
bool write_relative_groups(const SplitOutput& output) {
  const auto declared = output.layout.spec.info.declarations.find(kRelativeGroupsDeclaration);
  if (declared == output.layout.spec.info.declarations.end()) return false;
  const Path* old_root = output.existing != nullptr ? &output.existing->layout.root : nullptr;
  if (old_root != nullptr && !(*old_root / kRelativeStatisticsFile).is_file()) return false;
  std::vector<Feature> placed;
  for (const Slot& slot : output.layout.steps) placed.emplace_back(slot.feature()).stored_name = slot.key();
  // A recipe makes new features, which have not been declared to LeRobot with their type.
  const bool is_unchanged =
      has_same_episodes(output) && std::ranges::all_of(placed, [](const Feature& feature) {
        const Declaration* declaration = feature.declaration(kFormat);
        return feature.camera || !is_signal(feature) || (declaration != nullptr && declaration->detail.is_object());
      });

  const std::string name(kRelativeStatisticsFile);
  Json groups = Json::object();
  for (const auto& [group, stored] : as_object(member(declared->second, "stored"), "the relative statistics").items()) {
    const Json& method = member(member(declared->second, "groups"), group);
    // GR00T's own keys, such as __fingerprints__, are about its configuration rather than the data.
    Json entry = is_unchanged || group.starts_with("__") ? stored : Json();
    if (!method.is_null()) entry = remeasured_group(output, placed, group, RelativeActions::from_json(method), stored);
    if (!entry.is_null()) {
      groups[group] = std::move(entry);
      continue;
    }
    output.layout.spec.findings->warn(
        "companion-left-out", {.file = name, .feature = group},
        "these statistics cannot be made for the new data and are left out; GR00T makes them anew when it trains");
  }
  if (groups.empty() && !is_unchanged && old_root == nullptr) return false;
  write_file(output.root / name, dump_json(groups, 4));
  if (old_root != nullptr) keep_old_statistics(*old_root, name, output.root);
  return true;
}

}  // namespace

LocalPath companion_path(const SplitOutput& output, const std::string& name) {
  const Path root = Path::parse(output.root.string());
  const std::string place = (root / name).relative_to(root);
  const bool is_in_meta = place.starts_with("meta/") && !is_own_metadata(place);
  if (!is_in_meta && !place.starts_with("scores/") && place.find('/') != std::string::npos) {
    throw Error(ErrorKind::Corrupt, "a table cannot be kept as '{}'", name);
  }
  return output.root / place;
}

std::vector<Companion> write_companion_files(const SplitOutput& output) {
  std::vector<Companion> companions = carry_companions(output);
  std::vector<std::string> made = write_keyed_tables(output);
  write_label_tables(output, made);
  if (write_relative_groups(output)) made.emplace_back(kRelativeStatisticsFile);
  const Json modality = make_modality(output.layout.spec.info, output.layout.placements());
  if (!modality.is_null() && output.existing == nullptr) {
    write_file(output.root / kModalityFile, dump_json(modality, 4));
    made.emplace_back(kModalityFile);
  }
  for (const std::string& name : made) companions.push_back({std::string(kFormat), name});
  // An author's file does not become ours to delete by having been added to.
  std::erase_if(companions, [&](const Companion& one) {
    return output.existing != nullptr && (output.existing->layout.root / one.name).is_file();
  });
  return companions;
}

}  // namespace robospool::lerobot::write
