#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/lerobot/file_set.h"
#include "formats/lerobot/write/assembly.h"

namespace robospool::lerobot::write {

struct FileName {
  FileNumber number;
  /// Below the split's folder.
  std::string path;
};

/// Names files of one kind in turn.
class FileNamer {
 public:
  /// `camera` is empty for tables.
  FileNamer(std::string path_template, std::string camera, Version version, int64_t chunks_size);

  /// Goes on after the files of an existing folder, of which `last` is the highest.
  void follow(const Path& folder, std::optional<FileNumber> last);
  /// In v2.1 the name follows from the episode.
  FileName next(int64_t episode);

 private:
  FileName name_of(FileNumber number) const;

  std::string template_;
  std::string camera_;
  Version version_;
  int64_t chunks_size_;
  std::optional<Path> folder_;
  std::optional<FileName> last_;
};

/// For the files of meta/episodes/.
FileNamer episode_file_namer(const OutputLayout& layout, const ExistingFolder* existing);

struct DataFilePlan {
  FileName name;
  std::span<const NumberedEpisode> episodes;
};

struct VideoFilePlan {
  FileName name;
  /// In a part's folder.
  LocalPath source;
  /// Whether it is the first of its part to have sound.
  bool has_sound = false;
};

struct VideoPlace {
  size_t file;
  int64_t first_frame;
};

struct VideoFiles {
  std::vector<VideoFilePlan> files;
  /// For each of the split's episodes.
  std::vector<VideoPlace> places;
};

/// Which file of a split holds what.
struct FilePlan {
  FilePlan(const Assembly& assembly, const NumberedSplit& split, const ExistingFolder* existing);

  const FileName& data_file_of(const NumberedEpisode& episode) const;

  std::vector<DataFilePlan> data_files;
  /// By step slot.
  std::map<size_t, VideoFiles> videos;
  /// For the info.json of a new dataset.
  std::string data_template;
  std::string video_template;
};

}  // namespace robospool::lerobot::write
