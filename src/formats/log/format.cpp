#include "formats/log/format.h"

#include <algorithm>

#include "formats/log/containers/recording.h"
#include "formats/log/dataset.h"
#include "formats/log/settings.h"
#include "model/examination.h"

namespace robospool::logs {
namespace {

bool has_log_among(const std::vector<Entry>& entries) {
  return std::ranges::any_of(
      entries, [](const Entry& entry) { return entry.type != Entry::Type::Folder && is_log_name(entry.path.name()); });
}

/// A log, a folder of logs, or a folder of several such folders. The registry's search finds a lone one.
std::optional<Path> recognise_logs(const Path& path) {
  constexpr int kFoldersTried = 8;
  if (path.is_file()) {
    if (path.name() == "metadata.yaml" && has_log_among(path.parent().list())) return path.parent();
    return is_log_name(path.name()) ? std::optional(path) : std::nullopt;
  }
  const std::vector<Entry> entries = path.list();
  if (has_log_among(entries)) return path;
  int tried = 0;
  int bags = 0;
  for (const Entry& entry : entries) {
    if (entry.type != Entry::Type::Folder) continue;
    if (has_log_among(entry.path.list()) && ++bags == 2) return path;
    if (++tried == kFoldersTried) break;
  }
  return std::nullopt;
}

std::vector<Path> files_of_logs(const Path& root) {
  std::vector<Path> files;
  for (const Recording& recording : find_recordings(root)) {
    std::ranges::copy(recording.files, std::back_inserter(files));
    std::ranges::copy(recording.companions(), std::back_inserter(files));
  }
  return files;
}

}  // namespace

Format format() {
  return {.name = kFormatName,
          .recognise = recognise_logs,
          .describe = describe_logs,
          .open = [](const Path& root, const ReadOptions& options) { return open_logs(root, options, false); },
          .examine = [](const Path& root, const Examination& one) { return open_logs(root, one.reading, true); },
          .files = files_of_logs,
          .options = {{FormatOption::Use::Reading, kSkipTopics, "GLOB,...", "Topics of a robot log to leave out"}}};
}

}  // namespace robospool::logs
