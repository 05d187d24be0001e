#include "formats/folders/names.h"

#include <algorithm>
#include <array>
#include <set>

#include "arrays/features.h"
#include "base/text.h"

namespace robospool::folders {
namespace {

/// Whether a folder or file of this name tells nothing of which camera or signal it holds.
bool says_nothing(std::string_view part) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"", "video", "videos", "image", "images", "img", "imgs", "frame", "frames",
                                       "camera", "cameras", "recordings", "mp4", "data"});
  return std::ranges::count(kNames, lower_case(part)) > 0;
}

/// Without the episode's own name, as in take7/take7_wrist.mp4, and without the parts that add nothing.
std::string telling_part(std::string stem, const std::string& episode) {
  if (episode.find_first_not_of("0123456789") != std::string::npos &&
      episode.find_first_of("0123456789") != std::string::npos) {
    stem = replaced(replaced(replaced(stem, episode + "_", ""), "_" + episode, ""), episode, "");
  }
  const std::vector<std::string_view> parts = split(stem, '/');
  std::string name;
  for (size_t i = 0; i < parts.size(); ++i) {
    const bool is_repeated = i + 1 < parts.size() && parts[i + 1].find(parts[i]) != std::string_view::npos &&
                             parts[i].size() > 2 && !says_nothing(parts[i + 1]);
    if (!says_nothing(parts[i]) && !is_repeated) name = arrays::joined(name, std::string(parts[i]));
  }
  return name;
}

std::string name_of(const Series& series, const std::string& episode, bool names_tables) {
  const std::string file = telling_part(series.stem, episode);
  if (series.is_field()) return dotted_name(series.path.empty() ? file : series.path);
  if (series.feature.camera && series.path.empty()) return camera_name(file.empty() ? "camera" : file);
  // The times in action.csv are no action.
  const bool is_table_time = series.time_name && series.time_name->owner.empty() && !series.path.empty();
  const bool is_time_file = series.time_name && series.path.empty();
  if (is_time_file && !file.empty()) {
    const std::string folder = arrays::parent_of(file);
    return dotted_name(arrays::joined("timestamp", arrays::joined(folder, series.time_name->owner)));
  }
  if (is_table_time && names_tables) return dotted_name(arrays::joined(series.path, file));
  const std::string path = names_tables || series.path.empty() ? arrays::joined(file, series.path) : series.path;
  if (path.empty()) return "data";
  const std::string lowered = lower_case(path);
  const std::string plain = lowered == "state" || lowered == "states"     ? "state"
                            : lowered == "action" || lowered == "actions" ? "action"
                                                                          : path;
  return arrays::step_feature_name(plain, series.feature.camera.has_value());
}

}  // namespace

void name_features(Contents& contents, const EpisodeFiles& episode, bool names_tables) {
  std::set<std::pair<Scope, std::string>> taken = {{Scope::Episode, "source_episode"}};
  for (Series& series : contents.series) {
    Feature& feature = series.feature;
    feature.name = name_of(series, episode.folder.name(), names_tables);
    if (taken.contains({feature.scope, feature.name})) feature.name += "." + dotted_name(series.stem);
    while (!taken.emplace(feature.scope, feature.name).second) feature.name += "_";
    feature.stored_name = names_tables || series.path.empty() ? series.address() : series.path;
  }
}

}  // namespace robospool::folders
