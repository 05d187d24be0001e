#include <algorithm>
#include <set>

#include "arrays/tree.h"
#include "formats/log/containers/bag_metadata.h"
#include "formats/log/containers/recording.h"

namespace robospool::logs {
namespace {

constexpr int kRecordingDepth = 3;

bool is_naturally_before(const Path& left, const Path& right) { return arrays::counts_before(left.str(), right.str()); }

std::string without_zstd(std::string name) {
  if (name.ends_with(".zstd")) name.resize(name.size() - 5);
  return name;
}

/// Whether they are named as rosbag2 names the parts of a bag in this folder.
bool are_parts_of(const Path& folder, const std::vector<Path>& logs) {
  for (size_t i = 0; i < logs.size(); ++i) {
    const std::string name = without_zstd(logs[i].name());
    const std::string stem = fmt::format("{}_{}", folder.name(), i);
    if (name != stem + ".mcap" && name != stem + ".db3") return false;
  }
  return !logs.empty();
}

void add_recordings(const Path& folder, const std::vector<Path>& files, std::vector<Recording>& recordings) {
  // A file that was inflated by hand lies beside its original, and so does one that rosbag2 was compressing.
  std::map<std::string, Path> by_name;
  bool has_metadata = false;
  for (const Path& file : files) {
    if (is_log_name(file.name())) by_name.emplace(without_zstd(file.name()), file);
    has_metadata = has_metadata || file.name() == kBagMetadataFile;
  }
  const std::optional<BagMetadata> metadata = has_metadata ? read_bag_metadata(folder) : std::nullopt;
  const std::vector<std::string> listed = metadata ? metadata->files : std::vector<std::string>();
  const bool were_renamed = by_name.size() == listed.size() && std::ranges::none_of(listed, [&](const auto& name) {
                              return by_name.contains(without_zstd(name));
                            });
  if (!listed.empty() && !were_renamed) {
    Recording bag{folder, {}};
    std::set<std::string> seen;
    for (const std::string& name : listed) {
      if (!seen.insert(without_zstd(name)).second) continue;
      const auto found = by_name.extract(without_zstd(name));
      bag.files.push_back(found ? found.mapped() : folder / name);
    }
    std::ranges::sort(bag.files, is_naturally_before);
    recordings.push_back(std::move(bag));
  }
  std::vector<Path> logs;
  logs.reserve(by_name.size());
  for (const auto& [name, file] : by_name) logs.push_back(file);
  std::ranges::sort(logs, is_naturally_before);
  if (listed.empty() ? are_parts_of(folder, logs) : were_renamed) return recordings.push_back({folder, logs});
  for (const Path& log : logs) recordings.push_back({log, {log}});
}

}  // namespace

bool is_log_name(std::string_view name) {
  if (name.ends_with(".bag") || name.ends_with(".bag.active")) return true;
  const std::string plain = without_zstd(std::string(name));
  return plain.ends_with(".mcap") || plain.ends_with(".db3");
}

std::vector<Recording> find_recordings(const Path& path) {
  if (!path.is_folder())
    return is_log_name(path.name()) ? std::vector<Recording>{{path, {path}}} : std::vector<Recording>();
  std::map<std::string, std::vector<Path>> folders;
  for (const Entry& entry : path.list(kRecordingDepth)) {
    const std::string name = entry.path.name();
    if (entry.type == Entry::Type::Folder || (!is_log_name(name) && name != kBagMetadataFile)) continue;
    folders[entry.path.parent().str()].push_back(entry.path);
  }
  std::vector<Recording> recordings;
  for (const auto& [name, files] : folders) add_recordings(files.front().parent(), files, recordings);
  std::ranges::sort(recordings, is_naturally_before, &Recording::path);
  return recordings;
}

}  // namespace robospool::logs
