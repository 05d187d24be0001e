#include "formats/lerobot/write/file_plan.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "formats/lerobot/write/existing.h"

namespace robospool::lerobot::write {
namespace {

/// lerobot's tools name the episode table's files with three digits, whatever info.json says.
constexpr const char* kEpisodeFileTemplate = "meta/episodes/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet";

/// A file's footer has an entry for each column of each episode, and whoever writes or reads it holds a kilobyte for
/// each.
constexpr int64_t kMostColumnChunks = 32'768;

/// Files are written at the same time, so each is judged by its rows' size before compression.
std::vector<DataFilePlan> plan_data_files(const Assembly& assembly, const NumberedSplit& split) {
  const OutputLayout& layout = assembly.layout;
  std::vector<DataFilePlan> files;
  const int64_t columns = std::ranges::count_if(layout.steps, &Slot::has_column);
  const size_t most_episodes = layout.version == Version::V21 ? 1 : std::max<int64_t>(kMostColumnChunks / columns, 1);
  int64_t file_bytes = 0;
  for (const NumberedEpisode& episode : split.episodes) {
    int64_t bytes = 0;
    for (const Batch& batch : assembly.record_of(episode).steps) bytes += batch.bytes;
    if (files.empty() || files.back().episodes.size() == most_episodes || file_bytes + bytes > layout.data_file_bytes) {
      files.push_back({.episodes = {&episode, 0U}});
      file_bytes = 0;
    }
    std::span<const NumberedEpisode>& episodes = files.back().episodes;
    episodes = {episodes.data(), episodes.size() + 1};
    file_bytes += bytes;
  }
  return files;
}

VideoFiles plan_videos(const Assembly& assembly, const NumberedSplit& split, size_t slot) {
  VideoFiles video;
  int64_t frames = 0;
  for (const NumberedEpisode& episode : split.episodes) {
    const NumberedPart& part = assembly.parts[episode.part];
    const CameraRecord& camera = part.record.cameras.at(slot);
    const std::vector<int64_t>& starts = camera.file_starts;
    const auto start = std::ranges::lower_bound(starts, episode.row);
    if (start != starts.end() && *start == episode.row) {
      video.files.push_back({.source = part.receipt->folder / video_file_name(slot, start - starts.begin()),
                             .has_sound = camera.first_with_sound == episode.row});
      frames = 0;
    }
    if (camera.padded_starts.contains(episode.row)) frames = camera.padded_starts.at(episode.row);
    video.places.push_back({video.files.size() - 1, frames});
    frames += episode.length;
  }
  return video;
}

/// lerobot reads files in the order of their names, so the numbers are padded to the width of the highest.
void choose_templates(FilePlan& plan, const OutputLayout& layout) {
  int64_t files = std::ssize(plan.data_files);
  for (const auto& [slot, video] : plan.videos) files = std::max(files, std::ssize(video.files));
  const auto field = [](std::string_view name, int64_t highest, size_t digits) {
    return fmt::format("{{{}:0{}d}}", name, std::max(digits, std::to_string(highest).size()));
  };
  const bool is_v3 = layout.version == Version::V30;
  const std::string chunk =
      "chunk-" + field(is_v3 ? "chunk_index" : "episode_chunk", (files - 1) / layout.chunks_size, 3);
  const std::string file = is_v3 ? "file-" + field("file_index", std::min(files, layout.chunks_size) - 1, 3)
                                 : "episode_" + field("episode_index", files - 1, 6);
  plan.data_template = fmt::format("data/{}/{}.parquet", chunk, file);
  plan.video_template = is_v3 ? fmt::format("videos/{{video_key}}/{}/{}.mp4", chunk, file)
                              : fmt::format("videos/{}/{{video_key}}/{}.mp4", chunk, file);
}

FileNamer namer_for(const FilePlan& plan, const OutputLayout& layout, const ExistingFolder* existing,
                    const std::string& camera) {
  if (existing == nullptr) {
    return {camera.empty() ? plan.data_template : plan.video_template, camera, layout.version, layout.chunks_size};
  }
  const Layout& stored = existing->layout;
  const FileSet& files = camera.empty() ? stored.data_files : stored.videos.at(camera).files;
  FileNamer namer(files.path_template(), camera, layout.version, stored.info.chunks_size);
  namer.follow(stored.root, files.last_number());
  return namer;
}

/// 12 from "file-012.parquet".
int64_t number_in_name(std::string_view name) {
  const size_t first = std::min(name.find_first_of("0123456789"), name.size());
  return parse_integer(name.substr(first, name.find_first_not_of("0123456789", first) - first)).value_or(0);
}

}  // namespace

FileNamer::FileNamer(std::string path_template, std::string camera, Version version, int64_t chunks_size)
    : template_(std::move(path_template)), camera_(std::move(camera)), version_(version), chunks_size_(chunks_size) {}

void FileNamer::follow(const Path& folder, std::optional<FileNumber> last) {
  folder_ = folder;
  if (last) last_ = name_of(*last);
}

FileName FileNamer::name_of(FileNumber number) const {
  FileName name{number, expand_template(template_, version_ == Version::V30, camera_, number).value()};
  if (folder_) name.path = (*folder_ / name.path).relative_to(*folder_);  // Refuses a template that leads outside.
  return name;
}

FileName FileNamer::next(int64_t episode) {
  if (version_ == Version::V21) return name_of({episode / chunks_size_, episode});
  // lerobot joins tables in the order of their paths, in which file-1000 comes before file-999.
  const auto can_follow = [&](const FileName& name) {
    return camera_.empty() ? name.path > last_->path : name.path != last_->path;
  };
  const auto is_taken = [&](const Path& path) { return path.stat().type != Entry::Type::Absent || path.is_link(); };
  do {
    FileName name = name_of(last_ ? FileNumber{last_->number.chunk, last_->number.file + 1} : FileNumber());
    if (last_ && (name.number.file >= chunks_size_ || !can_follow(name))) name = name_of({name.number.chunk + 1, 0});
    if (last_ && !can_follow(name)) {
      throw Error(ErrorKind::Unsupported, "the template {} has no name that follows {}", template_, last_->path)
          .advise("Merge the datasets into a new one instead.");
    }
    last_ = std::move(name);
  } while (folder_ && is_taken(*folder_ / last_->path));
  return *last_;
}

FileNamer episode_file_namer(const OutputLayout& layout, const ExistingFolder* existing) {
  FileNamer namer(kEpisodeFileTemplate, "", Version::V30, layout.chunks_size);
  if (existing == nullptr || existing->episode_files.empty()) return namer;
  const Path& last = existing->episode_files.back();
  namer.follow(existing->layout.root, FileNumber{number_in_name(last.parent().name()), number_in_name(last.name())});
  return namer;
}

FilePlan::FilePlan(const Assembly& assembly, const NumberedSplit& split, const ExistingFolder* existing)
    : data_files(plan_data_files(assembly, split)) {
  const OutputLayout& layout = assembly.layout;
  for (size_t slot = 0; slot < layout.steps.size(); ++slot) {
    if (layout.steps[slot].is_video()) videos[slot] = plan_videos(assembly, split, slot);
  }
  choose_templates(*this, layout);
  FileNamer data_namer = namer_for(*this, layout, existing, "");
  for (DataFilePlan& file : data_files) file.name = data_namer.next(file.episodes.front().number);
  for (auto& [slot, video] : videos) {
    FileNamer namer = namer_for(*this, layout, existing, layout.steps[slot].key());
    int64_t episode = split.episodes.front().number;
    for (VideoFilePlan& file : video.files) file.name = namer.next(episode++);
  }
}

const FileName& FilePlan::data_file_of(const NumberedEpisode& episode) const {
  const auto last_number = [](const DataFilePlan& file) { return file.episodes.back().number; };
  return std::ranges::lower_bound(data_files, episode.number, {}, last_number)->name;
}

}  // namespace robospool::lerobot::write
