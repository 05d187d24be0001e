#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "formats/lerobot/data_file.h"
#include "formats/lerobot/episode_records.h"
#include "formats/lerobot/fields.h"
#include "formats/lerobot/task_table.h"
#include "formats/lerobot/video_windows.h"

namespace robospool::lerobot {

inline constexpr int64_t kNoRecord = -1;
inline constexpr int64_t kUnknownLength = -1;

struct EpisodeEntry {
  /// Its episode_index, which need not be its position.
  int64_t number = 0;
  int64_t length = kUnknownLength;
  /// Its row of the episode table.
  int64_t record = kNoRecord;
  FileId data_file = kNoFile;
  /// If that file has exactly `rows_of_all` rows, the episodes that name it account for each of them, and this one's
  /// would start at `rows_before`.
  int64_t rows_before = 0;
  int64_t rows_of_all = 0;
  /// Its rows, once they have been looked for.
  std::vector<Run> rows;
  /// Why it cannot be read, if an examination found that out. An Error that names a feature harms only that one.
  std::vector<Error> damage;
  /// Whether the one task that the episode table lists is believed over its rows.
  bool takes_listed_task = false;
};

/// Where everything in a dataset is said to be. Loading, checking and repairing all start from this.
struct Layout {
  Path root;
  Info info;
  std::vector<Field> fields;
  TaskTable tasks;
  std::shared_ptr<const EpisodeRecords> records;
  std::vector<EpisodeEntry> episodes;
  FileSet data_files;
  /// By camera.
  std::map<std::string, CameraVideos> videos;
  /// Stored bytes to a step, judging by the first files.
  double bytes_per_step = 0;
  /// Whether cameras' stored statistics are handed on.
  bool trusts_statistics = true;
  /// For data files that have lost their own, by Path::key().
  std::map<std::string, ParquetFooter> rebuilt_footers;
  std::function<std::shared_ptr<const Video>(const Path&)> open_video = Video::open;

  std::vector<int64_t> lengths() const;
  std::shared_ptr<const DataFile> open_data(const FileSet& files, FileId id) const;
};

/// From the metadata, and the first data file and videos, whose types and sizes are believed over the declarations.
Layout read_layout(const Path& root, Findings& findings);

/// The data files and videos that the readable part of the episode table names, present or not. None is opened.
std::vector<Path> files_of_episodes(const Path& root, const Info& info);

// The stages of read_layout(), between which an examination does its own work.

/// `skips_damage` goes on without the parts of the episode table that cannot be read.
Layout read_tables(const Path& root, Info info, bool skips_damage, Findings& findings);
void fit_to_first_file(Layout& layout, const ParquetFile& table, Findings& findings);
void find_videos(Layout& layout, Findings& findings);

}  // namespace robospool::lerobot
