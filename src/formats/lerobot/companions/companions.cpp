#include "formats/lerobot/companions/companions.h"

#include <algorithm>
#include <numeric>

#include "formats/lerobot/companions/label_table.h"
#include "formats/lerobot/companions/modality.h"
#include "formats/lerobot/companions/relative_actions.h"
#include "formats/lerobot/own_files.h"
#include "formats/lerobot/stored_statistics.h"

namespace robospool::lerobot {
namespace {

constexpr int kCompanionDepth = 8;

/// Null if the file is absent or damaged.
Json read_if_sound(const Path& file) try {
  return file.is_file() ? read_json(file) : Json();
} catch (const Error& error) {
  if (!is_about_the_data(error)) throw;
  return {};
}

bool read_relative_groups(const Layout& layout, const Path& file, DatasetInfo& info) {
  Json stored = read_if_sound(file);
  if (!stored.is_object()) return false;
  Json groups = Json::object();
  for (const auto& [group, entry] : stored.items()) {
    const auto found = group_columns(info.schema.features, group);
    if (!found) continue;
    const auto method = recognise_relative_group(layout, found->first, found->second, parse_statistics(entry));
    if (method) groups[group] = method->to_json();
  }
  info.declarations[kRelativeGroupsDeclaration] = {{"stored", std::move(stored)}, {"groups", std::move(groups)}};
  return true;
}

void read_relative_actions(const Layout& layout, DatasetInfo& info) try {
  const ActionColumns columns = main_action_columns();
  if (!info.schema.find(columns.action) || !info.schema.find(columns.state)) return;
  const Statistics stored = parse_statistics(member(read_if_sound(layout.root / kStatisticsFile), columns.action));
  if (const auto method = recognise_relative_actions(layout, stored)) {
    info.declarations[kRelativeDeclaration] = method->to_json();
  }
} catch (const Error& error) {
  if (!is_about_the_data(error)) throw;  // `check` reports statistics that cannot be read.
}

void add_features(const KeyedTable& table, Schema& schema) {
  for (Feature feature : table.features()) {
    while (schema.find(feature.name)) feature.stored_name = feature.name.insert(0, "meta.");
    schema.features.push_back(std::move(feature));
  }
}

const Json& source_of(const DatasetInfo& info) {
  static const Json none;
  const auto found = info.declarations.find(kSourceDeclaration);
  return found == info.declarations.end() ? none : found->second;
}

}  // namespace

std::vector<Companion> list_companions(const Path& root) {
  std::vector<Companion> companions;
  for (const Entry& entry : (root / "meta").list(kCompanionDepth)) {
    const std::string name = entry.path.relative_to(root);
    if (entry.type == Entry::Type::File && !is_own_metadata(name)) companions.push_back({"lerobot", name, entry.path});
  }
  return companions;
}

std::vector<std::shared_ptr<const KeyedTable>> read_companions(const Layout& layout, DatasetInfo& info) {
  std::vector<std::shared_ptr<const KeyedTable>> tables;
  const auto read_table = [&](const Path& file) {
    const auto table = KeyedTable::open(layout, file);
    if (table) tables.push_back(table);
    return table != nullptr;
  };
  // They come in the order of their names, so the ranges are known by the time of the relative statistics.
  std::erase_if(info.companions, [&](const Companion& one) {
    if (!stays_within(one.source, layout.root) || is_kept_for_the_record(one.name)) return false;
    if (one.name == kModalityFile) return read_modality(one.source, info);
    if (one.name == kRelativeStatisticsFile) return read_relative_groups(layout, one.source, info);
    return read_table(one.source) || read_label_table(layout.root, one.source, info);
  });
  for (const Path& folder : {layout.root, layout.root / "scores"}) {
    for (const Entry& entry : folder.is_folder() ? folder.list() : std::vector<Entry>()) {
      if (entry.type == Entry::Type::File && stays_within(entry.path, layout.root)) read_table(entry.path);
    }
  }
  read_relative_actions(layout, info);
  for (const auto& table : tables) add_features(*table, info.schema);

  if (!info.companions.empty() || info.declarations.contains(kRelativeGroupsDeclaration)) {
    const std::vector<int64_t> lengths = layout.lengths();
    info.declarations[kSourceDeclaration] = {{"episodes", lengths.size()},
                                             {"steps", std::reduce(lengths.begin(), lengths.end())},
                                             {"tasks", digest_of_tasks(layout.tasks.texts)}};
  }
  return tables;
}

bool has_source_episodes(const DatasetInfo& info, int64_t episodes, int64_t steps) {
  const Json& source = source_of(info);
  // Choosing episodes, which may reorder them and keep their number, clears the flag.
  return info.keep_unused_tasks &&
         (source.is_null() || (member(source, "episodes") == episodes && member(source, "steps") == steps));
}

bool has_source_tasks(const DatasetInfo& info, const std::vector<std::string>& tasks, int64_t episodes) {
  const Json& source = source_of(info);
  return source.is_null() ||
         (member(source, "tasks") == digest_of_tasks(tasks) && member(source, "episodes") >= episodes);
}

bool is_companion_declaration(std::string_view name) {
  return name == kSourceDeclaration || name == kModalityDeclaration || name == kRelativeDeclaration ||
         name == kRelativeGroupsDeclaration || name.starts_with(kLabelTableDeclaration);
}

}  // namespace robospool::lerobot
