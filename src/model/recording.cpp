#include "model/recording.h"

#include "base/text.h"

namespace robospool {

std::map<int64_t, Path> saved_episodes(const Path& destination) {
  std::map<int64_t, Path> folders;
  if (!destination.is_local() || !destination.is_folder()) return folders;
  for (const Entry& entry : (destination / kRecordingFolderName).list()) {
    const std::string name = entry.path.name();
    if (entry.type != Entry::Type::Folder || !name.starts_with(kSavedEpisodePrefix)) continue;
    if (const auto number = parse_integer(name.substr(kSavedEpisodePrefix.size())))
      folders.emplace(*number, entry.path);
  }
  return folders;
}

bool holds_recording(const Path& destination) {
  if (!destination.is_local() || !destination.is_folder()) return false;
  return (destination / kRecordingFolderName / kRecordingTermsName).is_file() || !saved_episodes(destination).empty();
}

}  // namespace robospool
