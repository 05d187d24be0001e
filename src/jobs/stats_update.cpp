#include "jobs/stats_update.h"

#include "formats/lerobot/format.h"
#include "formats/lerobot/split_folders.h"
#include "formats/registry.h"

namespace robospool {
namespace {

/// To lerobot, an array that only looks like a picture is a tensor, with other statistics than a camera's.
bool is_undeclared_camera(const Feature& feature) { return feature.camera && feature.camera->coding == Coding::Raw; }

/// Of the features as lerobot sees them: without the side file, which may rename or hide some.
Json measure_as_stored(const Path& root, const StatsOptions& options, const ReadOptions& reading) {
  using lerobot::write::Version;
  const DatasetPtr dataset = lerobot::format().open(root, reading);
  const DatasetInfo& info = dataset->info();
  const DatasetStatistics measured = measure_dataset(*dataset, options, reading.resources);
  const Json old = lerobot::write::sound_statistics(root);
  const Version version = info.target == "lerobot" ? Version::V30 : Version::V21;
  Json all = Json::object();
  for (const Feature& feature : info.schema.features) {
    if (feature.scope != Scope::Step) continue;
    if (const auto* found = measured.find(feature.name); found != nullptr && !is_undeclared_camera(feature)) {
      lerobot::write::set_statistics(
          all, feature.name, found->statistics,
          feature.camera ? Shape{std::ssize(found->statistics.mean), 1, 1} : Shape{std::ssize(found->statistics.mean)},
          version);
    } else if (old.contains(feature.name)) {
      all[feature.name] = old[feature.name];
    }
  }
  report_left_out(measured, *reading.findings);
  if (info.version == "v2.1") {
    reading.findings->warn("stats-per-episode", {},
                           "GR00T reads meta/stats.json, but lerobot 0.3 pools meta/episodes_stats.jsonl instead; "
                           "'robospool convert' makes both anew");
  }
  return all;
}

}  // namespace

std::vector<StatisticsUpdate> update_statistics(const Path& path, const StatsOptions& options,
                                                const ReadOptions& reading) {
  const Path root = root_of_dataset(path);
  if (!lerobot::format().recognise(root)) {
    throw Error(ErrorKind::Unsupported, "only LeRobot datasets have a place for statistics")
        .at({.file = root.str()})
        .advise("Save what --json or --export prints instead.");
  }
  if (!root.is_local()) {
    throw Error(ErrorKind::Unsupported, "only a dataset on local or mounted storage can be changed")
        .at({.file = root.str()});
  }
  std::vector<Path> folders;
  for (const std::string& name : lerobot::split_folders(root)) folders.push_back(root / name);
  if (folders.empty()) folders.push_back(root);

  // All are measured first, so that a fault in one changes none.
  std::vector<Json> contents;
  contents.reserve(folders.size());
  for (const Path& folder : folders) contents.push_back(measure_as_stored(folder, options, reading));
  std::vector<StatisticsUpdate> updates;
  updates.reserve(folders.size());
  for (size_t i = 0; i < folders.size(); ++i) {
    updates.push_back(lerobot::write::replace_statistics(folders[i], contents[i]));
  }
  return updates;
}

}  // namespace robospool
