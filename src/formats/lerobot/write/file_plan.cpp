#include "formats/lerobot/write/file_plan.h"

#include <algorithm>

#include <fmt/format.h>

namespace robospool::lerobot::write {
namespace {

size_t digits(int64_t highest, size_t at_least) { return std::max(at_least, std::to_string(highest).size()); }

/// Files are written at the same time, so each is judged by its rows' size before compression.
std::vector<std::span<const NumberedEpisode>> plan_data_files(const Assembly& assembly, const NumberedSplit& split) {
  const OutputLayout& layout = assembly.layout;
  std::vector<std::span<const NumberedEpisode>> files;
  int64_t file_bytes = 0;
  for (const NumberedEpisode& episode : split.episodes) {
    int64_t bytes = 0;
    for (const Batch& batch : assembly.record_of(episode).steps) bytes += batch.bytes;
    if (files.empty() || layout.version == Version::V21 || file_bytes + bytes > layout.data_file_bytes) {
      files.emplace_back(&episode, 0);
      file_bytes = 0;
    }
    files.back() = {files.back().data(), files.back().size() + 1};
    file_bytes += bytes;
  }
  return files;
}

std::map<size_t, VideoFiles> plan_videos(const Assembly& assembly, const NumberedSplit& split) {
  std::map<size_t, VideoFiles> videos;
  for (size_t slot = 0; slot < assembly.layout.steps.size(); ++slot) {
    if (!assembly.layout.steps[slot].is_video()) continue;
    VideoFiles& video = videos[slot];
    int64_t frames = 0;
    for (const NumberedEpisode& episode : split.episodes) {
      const NumberedPart& part = assembly.parts[episode.part];
      const std::vector<int64_t>& starts = part.record.cameras.at(slot).file_starts;
      const auto start = std::ranges::lower_bound(starts, episode.row);
      if (start != starts.end() && *start == episode.row) {
        video.files.push_back(part.receipt->folder / video_file_name(slot, start - starts.begin()));
        frames = 0;
      }
      video.places.push_back({std::ssize(video.files) - 1, frames});
      frames += episode.length;
    }
  }
  return videos;
}

int64_t most_files(size_t data_files, const std::map<size_t, VideoFiles>& videos) {
  size_t most = data_files;
  for (const auto& [slot, video] : videos) most = std::max(most, video.files.size());
  return static_cast<int64_t>(most);
}

}  // namespace

FileNames::FileNames(Version version, int64_t chunks_size, int64_t file_count)
    : version_(version), chunks_size_(chunks_size) {
  const size_t chunk_digits = digits(chunk_of(file_count - 1), 3);
  if (version == Version::V30) {
    chunk_name_ = fmt::format("chunk-{{chunk_index:0{}d}}", chunk_digits);
    file_name_ = fmt::format("file-{{file_index:0{}d}}", digits(std::min(file_count, chunks_size) - 1, 3));
  } else {
    chunk_name_ = fmt::format("chunk-{{episode_chunk:0{}d}}", chunk_digits);
    file_name_ = fmt::format("episode_{{episode_index:0{}d}}", digits(file_count - 1, 6));
  }
}

std::string FileNames::data_template() const { return fmt::format("data/{}/{}.parquet", chunk_name_, file_name_); }

std::string FileNames::video_template() const {
  return version_ == Version::V30 ? fmt::format("videos/{{video_key}}/{}/{}.mp4", chunk_name_, file_name_)
                                  : fmt::format("videos/{}/{{video_key}}/{}.mp4", chunk_name_, file_name_);
}

std::string FileNames::filled(const std::string& pattern, int64_t file, const std::string& key) const {
  const int64_t chunk = chunk_of(file);
  const int64_t index = index_of(file);
  return fmt::format(fmt::runtime(pattern), fmt::arg("chunk_index", chunk), fmt::arg("episode_chunk", chunk),
                     fmt::arg("file_index", index), fmt::arg("episode_index", index), fmt::arg("video_key", key));
}

FilePlan::FilePlan(const Assembly& assembly, const NumberedSplit& split)
    : data_files(plan_data_files(assembly, split)),
      videos(plan_videos(assembly, split)),
      names(assembly.layout.version, assembly.layout.chunks_size, most_files(data_files.size(), videos)) {}

int64_t FilePlan::data_file_of(const NumberedEpisode& episode) const {
  const auto last_number = [](std::span<const NumberedEpisode> file) { return file.back().number; };
  return std::ranges::lower_bound(data_files, episode.number, {}, last_number) - data_files.begin();
}

}  // namespace robospool::lerobot::write
