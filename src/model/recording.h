#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "base/path.h"

/// What readers and other jobs must know of a recording that has not been closed.
namespace robospool {

/// Holds a recording's saved episodes inside its destination, until they are part of the dataset.
inline constexpr std::string_view kRecordingFolderName = "unfinished-recording";
/// In that folder: the file that a live Writer locks, and the one that says what the recording is for.
inline constexpr std::string_view kRecordingLockName = ".lock";
inline constexpr std::string_view kRecordingTermsName = "recording.json";
inline constexpr std::string_view kSavedEpisodePrefix = "episode-";

/// The finding for a dataset that has such a folder.
inline constexpr std::string_view kUnfinishedRecordingCode = "recording-unfinished";

/// The folders of the episodes that wait in `destination`, by their numbers. The user may have removed some.
std::map<int64_t, Path> saved_episodes(const Path& destination);

/// Whether a recording was begun in `destination`, and not closed.
bool holds_recording(const Path& destination);

}  // namespace robospool
