#pragma once

#include "formats/log/series.h"
#include "formats/log/settings.h"

namespace robospool::logs {

struct IndexedRecording {
  RecordingIndex index;
  Numbers numbers;
};

/// Reads a recording once. It counts every topic, and decodes those that the settings may make features of. Of a
/// picture it keeps only the place. A second scan gives the same result.
IndexedRecording index_recording(const Recording& recording, const Settings& settings);

}  // namespace robospool::logs
