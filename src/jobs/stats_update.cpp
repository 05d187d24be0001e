#include "jobs/stats_update.h"

#include <algorithm>

#include "formats/registry.h"

namespace robospool {

std::vector<StatisticsUpdate> update_statistics(const Path& path, const StatsOptions& options,
                                                const ReadOptions& reading) {
  const Path root = root_of_dataset(path);
  const auto format =
      std::ranges::find_if(all_formats(), [&](const Format& one) { return one.recognise(root) == root; });
  if (format == all_formats().end() || format->update_statistics == nullptr) {
    throw Error(ErrorKind::Unsupported, "only LeRobot datasets have a place for statistics")
        .at({.file = root.str()})
        .advise("Save what --json or --export prints instead.");
  }
  if (!root.is_local()) {
    throw Error(ErrorKind::Unsupported, "only a dataset on local or mounted storage can be changed")
        .at({.file = root.str()});
  }
  return format->update_statistics(root, reading, [&](const Dataset& dataset) {
    DatasetStatistics measured = measure_dataset(dataset, options, reading.resources);
    report_left_out(measured, *reading.findings);
    std::map<std::string, Statistics> by_name;
    for (FeatureStatistics& one : measured.features) by_name[one.feature.name] = std::move(one.statistics);
    return by_name;
  });
}

}  // namespace robospool
