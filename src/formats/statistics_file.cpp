#include "formats/statistics_file.h"

#include "formats/lerobot/format.h"
#include "formats/lerobot/write/statistics_file.h"

namespace robospool {

bool has_statistics_file(std::string_view format) { return format == lerobot::format().name; }

Json stored_camera_entries(const DatasetInfo& info) {
  Json entries = Json::object();
  if (!has_statistics_file(info.format)) return entries;
  const Json stored = lerobot::write::sound_statistics(info.root);
  for (const Feature& feature : info.schema.features) {
    if (feature.camera && !feature.camera->is_edited && stored.contains(feature.stored_name)) {
      entries[feature.name] = stored[feature.stored_name];
    }
  }
  return entries;
}

Json statistics_file_entry(const Feature& feature, const Statistics& statistics) {
  const int64_t width = std::ssize(statistics.mean);
  return lerobot::write::statistics_entry(statistics, feature.camera ? Shape{width, 1, 1} : Shape{width});
}

}  // namespace robospool
