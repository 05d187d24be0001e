#include "formats/lerobot/split_folders.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "model/segments.h"

namespace robospool::lerobot {
namespace {

Error unlike_the_others(const DatasetInfo& split, std::string_view cause, const std::string& feature = {}) {
  return Error(ErrorKind::Corrupt, "{}", cause)
      .at({.file = split.root.str(), .feature = feature})
      .advise("Name the folder of one split instead.");
}

bool may_differ_by_split(const Feature& feature) { return feature.scope == Scope::Episode || feature.is_optional; }

void require_same_features(const DatasetInfo& whole, const DatasetInfo& split) {
  for (const Feature& feature : whole.schema.features) {
    const auto position = split.schema.find(feature.name, feature.scope);
    const Feature* found = position ? &split.schema.features[*position] : nullptr;
    const bool fits = found == nullptr ? may_differ_by_split(feature)
                                       : found->camera.has_value() == feature.camera.has_value() &&
                                             (!feature.camera || found->shape == feature.shape);
    if (!fits) throw unlike_the_others(split, "this split does not have the feature as the others do", feature.name);
  }
  if (!(split.steps() > 0)) return;
  if (split.fps != whole.fps) throw unlike_the_others(split, "this split has another rate than the others");
  for (const Feature& feature : split.schema.features) {
    if (whole.schema.find(feature.name, feature.scope)) continue;
    throw unlike_the_others(split, "the other splits lack this feature", feature.name);
  }
}

/// Appending to one split, or scoring it, gives it features that the others lack.
void add_features_of_split(DatasetInfo& whole, const DatasetInfo& split) {
  for (const Feature& feature : split.schema.features) {
    if (!may_differ_by_split(feature) || whole.schema.find(feature.name, feature.scope)) continue;
    whole.schema.features.push_back(feature);
    if (!member(whole.side_file, "features").is_array()) continue;
    for (const Json& entry : member(split.side_file, "features")) {
      if (member(entry, "stored_name") == feature.stored_name) whole.side_file["features"].push_back(entry);
    }
  }
}

}  // namespace

std::vector<std::string> split_folders(const Path& root) {
  const Path file = root / kSplitListName;
  if (!file.is_file()) return {};
  const Json list = read_json(file);
  return within({.file = file.str()}, [&] {
    if (integer_member(list, "version") != kSplitListVersion) {
      throw Error(ErrorKind::Unsupported, "it was written by a later robospool").advise("Name one split's folder.");
    }
    std::vector<std::string> names;
    for (const Json& name : as_array(member(list, "splits"), "splits")) names.push_back(as_text(name, "a split"));
    if (names.empty()) throw Error(ErrorKind::Corrupt, "it lists no splits");
    return names;
  });
}

DatasetInfo join_splits(const Path& root, const std::vector<std::string>& names,
                        const std::vector<DatasetInfo>& parts) {
  // Only a split with steps has shown what its data is like.
  const auto model = std::ranges::find_if(parts, [](const DatasetInfo& part) { return part.steps() > 0; });
  DatasetInfo info = model != parts.end() ? *model : parts.front();
  info.root = root;
  info.name = root.name();
  info.splits.clear();
  info.bytes = 0;
  std::set<std::string> known(info.tasks.begin(), info.tasks.end());
  for (size_t i = 0; i < parts.size(); ++i) {
    const DatasetInfo& part = parts[i];
    info.splits.push_back({names[i], part.episodes(), part.steps()});
    info.bytes = info.bytes && part.bytes ? std::optional(*info.bytes + *part.bytes) : std::nullopt;
    for (const std::string& task : part.tasks) {
      if (known.insert(task).second) info.tasks.push_back(task);
    }
    // Tasks that were reworded in any split must be kept in all.
    if (member(part.side_file, "task") == "task" && member(info.side_file, "task") != "task")
      info.side_file = part.side_file;
  }
  for (const DatasetInfo& part : parts) add_features_of_split(info, part);
  return info;
}

DatasetPtr join_splits(const Path& root, const std::vector<std::string>& names, std::vector<DatasetPtr> parts) {
  std::vector<DatasetInfo> infos;
  infos.reserve(parts.size());
  for (const DatasetPtr& part : parts) infos.push_back(part->info());
  DatasetInfo whole = join_splits(root, names, infos);
  std::erase_if(parts, [](const DatasetPtr& part) { return part->size() == 0; });
  for (const DatasetPtr& part : parts) require_same_features(whole, part->info());
  return concatenate_datasets(std::move(whole), std::move(parts));
}

}  // namespace robospool::lerobot
