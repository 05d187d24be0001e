#include "formats/lerobot/layout.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

namespace robospool::lerobot {
namespace {

constexpr int64_t kFilesProbed = 4;
constexpr int64_t kRowsProbed = 64;
constexpr int64_t kLargestNumber = int64_t{1} << 50;

/// The whole number in 0..limit that a record has in a column, if it has one.
std::optional<int64_t> whole_number(const std::vector<double>& column, int64_t record, int64_t limit = kLargestNumber) {
  if (column.empty()) return std::nullopt;
  const double value = column[record];
  return value >= 0 && value <= limit && value == std::floor(value) ? std::optional<int64_t>(value) : std::nullopt;
}

std::vector<EpisodeEntry> list_episodes(const EpisodeRecords& records, bool is_v3, Findings& findings) {
  const auto numbers = records.numbers("episode_index");
  const auto lengths = records.numbers("length");
  std::vector<EpisodeEntry> episodes;
  std::map<int64_t, size_t> positions;
  for (int64_t record = 0; record < records.size(); ++record) {
    const EpisodeEntry entry{whole_number(numbers, record).value_or(record),
                             whole_number(lengths, record, limits::kEpisodeSteps).value_or(kUnknownLength), record};
    if (entry.number != record) {
      findings.error("episode-index-gap", {.file = records.file_of(record).str()},
                     "row {} of the episode table has episode_index {}, where they should run from 0 in order", record,
                     entry.number);
    }
    // In v2 a number names a file, so a later line can only be about the same episode.
    const auto [position, is_new] = positions.emplace(entry.number, episodes.size());
    if (is_new || is_v3) {
      episodes.push_back(entry);
    } else {
      episodes[position->second] = entry;
    }
  }
  if (positions.size() == episodes.size()) std::ranges::sort(episodes, {}, &EpisodeEntry::number);
  return episodes;
}

/// The files that the episodes name under "PREFIX/chunk_index" and "PREFIX/file_index", and each one's own.
std::pair<FileSet, std::vector<FileId>> named_files(const Layout& layout, const std::string& camera,
                                                    Findings& findings) {
  const std::string prefix = camera.empty() ? "data" : "videos/" + camera;
  const auto chunks = layout.records->numbers(prefix + "/chunk_index");
  const auto files = layout.records->numbers(prefix + "/file_index");
  const auto number_of = [&](const EpisodeEntry& entry) -> std::optional<FileNumber> {
    if (!layout.info.is_v3()) return FileNumber{entry.number / layout.info.chunks_size, entry.number};
    if (entry.record == kNoRecord) return std::nullopt;
    const auto chunk = whole_number(chunks, entry.record);
    const auto file = whole_number(files, entry.record);
    return chunk && file ? std::optional(FileNumber{*chunk, *file}) : std::nullopt;
  };
  std::set<FileNumber> numbers;
  for (const EpisodeEntry& entry : layout.episodes) {
    if (const auto number = number_of(entry)) {
      numbers.insert(numbers.end(), *number);
    } else if (entry.record != kNoRecord) {
      findings.error("episode-file-pointer-wrong", {.file = layout.records->file_of(entry.record).str()},
                     "the episode table lacks {0}/chunk_index or {0}/file_index, so the files are searched", prefix);
    }
  }
  FileSet set(layout.root, layout.info, camera, {numbers.begin(), numbers.end()}, findings);
  std::vector<FileId> ids;
  for (const EpisodeEntry& entry : layout.episodes) {
    const auto number = number_of(entry);
    ids.push_back(number ? set.find(*number) : kNoFile);
  }
  return {std::move(set), std::move(ids)};
}

/// Calls `probe` on the first of a set's files that it does not fail on. Damage is for reading to report.
template <typename Probe>
void probe_first(const FileSet& files, const Probe& probe) {
  for (FileId id = 0; id < std::min(files.size(), kFilesProbed); ++id) {
    try {
      return probe(files.path(id));
    } catch (const Error& error) {
      if (is_outage(error)) throw;
    }
  }
}

void count_missing_lengths(Layout& layout, Findings& findings) {
  const auto is_unknown = [](const EpisodeEntry& entry) { return entry.length <= 0; };
  const auto first = std::ranges::find_if(layout.episodes, is_unknown);
  if (first == layout.episodes.end()) return;
  findings.error("episode-length-mismatch",
                 {.file = layout.records->file_of(first->record).str(), .episode = first - layout.episodes.begin()},
                 "the episode table gives it no length, so its rows are counted");
  std::map<int64_t, int64_t> counts;
  for (const FileId id : layout.data_files.add_files_in_folder()) {
    try {
      const DataFile file(layout.data_files.path(id), id);
      for (const Run& run : file.runs()) counts[run.episode] += run.count;
    } catch (const Error& error) {
      if (is_outage(error)) throw;
      findings.add(error);
    }
  }
  for (EpisodeEntry& entry : layout.episodes) {
    if (is_unknown(entry)) entry.length = counts[entry.number];
  }
}

void find_data_files(Layout& layout, Findings& findings) {
  auto [files, ids] = named_files(layout, {}, findings);
  layout.data_files = std::move(files);
  if (layout.data_files.size() == 0) layout.data_files.add_files_in_folder();
  count_missing_lengths(layout, findings);
  std::map<FileId, int64_t> rows;
  for (size_t i = 0; i < ids.size(); ++i) {
    EpisodeEntry& entry = layout.episodes[i];
    entry.data_file = ids[i];
    entry.rows_before = std::exchange(rows[ids[i]], rows[ids[i]] + entry.length);
  }
  for (EpisodeEntry& entry : layout.episodes) entry.rows_of_all = rows[entry.data_file];
}

CameraVideos videos_of(const Layout& layout, const std::string& camera, Findings& findings) {
  auto [files, ids] = named_files(layout, camera, findings);
  CameraVideos videos{std::move(files), std::vector<Window>(ids.size())};
  const auto starts = layout.records->numbers("videos/" + camera + "/from_timestamp");
  const auto ends = layout.records->numbers("videos/" + camera + "/to_timestamp");
  bool lacks_pointers = false;
  for (size_t i = 0; i < ids.size(); ++i) {
    const int64_t record = layout.episodes[i].record;
    Window& window = videos.windows[i];
    window.file = ids[i];
    if (!layout.info.is_v3() || record == kNoRecord) continue;
    lacks_pointers |= ids[i] == kNoFile;
    if (!starts.empty() && std::isfinite(starts[record])) window.from = starts[record];
    if (!ends.empty() && ends[record] > window.from) window.to = ends[record];
  }
  relate_windows(videos.windows, layout.lengths(), layout.info.fps);
  if (!lacks_pointers) return videos;
  try {
    const VideoSequence sequence{videos.files.add_files_in_folder(),
                                 [&](FileId id) { return layout.open_video(videos.files.path(id)); }};
    videos.windows = tile_windows(layout.lengths(), sequence, layout.info.fps).value_or(videos.windows);
  } catch (const Error& error) {
    if (is_outage(error)) throw;
    findings.add(error);
  }
  return videos;
}

/// For a feature that has no column, and no dtype that says where else it is.
void tell_of_unknown_kind(const Info& info, const std::string& key, Findings& findings) {
  const Json& dtype = member(member(info.features, key), "dtype");
  if (dtype == "language") return;  // These columns come only with annotating.
  // The loader of v3 makes a column of every feature that it is told of.
  findings.add(
      {"format-unsupported",
       info.is_v3() ? Severity::Error : Severity::Warning,
       fmt::format("it has no column and the unknown dtype {}, so it is left out", shortened(dump_json(dtype), 60)),
       {.file = info.file.str(), .feature = key}});
}

}  // namespace

std::vector<int64_t> Layout::lengths() const {
  std::vector<int64_t> all(episodes.size());
  std::ranges::transform(episodes, all.begin(), &EpisodeEntry::length);
  return all;
}

std::shared_ptr<const DataFile> Layout::open_data(const FileSet& files, FileId id) const {
  const Path path = files.path(id);
  const auto rebuilt = rebuilt_footers.find(path.key());
  return std::make_shared<const DataFile>(path, id, rebuilt == rebuilt_footers.end() ? nullptr : rebuilt->second);
}

Layout read_tables(const Path& root, Info info, bool skips_damage, Findings& findings) {
  Layout layout{root, std::move(info)};
  layout.fields = declared_fields(layout.info);
  layout.tasks = read_task_table(root, layout.info, findings);
  layout.records = EpisodeRecords::read(root, layout.info.is_v3(), skips_damage, findings);
  layout.episodes = list_episodes(*layout.records, layout.info.is_v3(), findings);
  find_data_files(layout, findings);
  return layout;
}

void fit_to_first_file(Layout& layout, const ParquetFile& table, Findings& findings) {
  fit_to_data(layout.fields, table, layout.root, kRowsProbed, findings);
  layout.bytes_per_step += static_cast<double>(table.byte_size()) / std::max<int64_t>(table.row_count(), 1);
  for (const char* key : {"timestamp", "frame_index", "episode_index", "index", "task_index"}) {
    if (table.find_column(key) >= 0) continue;
    findings.error("row-index-broken", {.file = table.path().str()}, "the rows have no {}", key);
  }
  std::erase_if(layout.fields, [&](const Field& field) {
    if (table.find_column(field.key) >= 0) return false;
    if (field.feature.dtype == DType::Other) tell_of_unknown_kind(layout.info, field.key, findings);
    return is_built_in(field.key) || field.feature.dtype == DType::Other;
  });
}

void find_videos(Layout& layout, Findings& findings) {
  for (Field& field : layout.fields) {
    if (field.storage != Storage::Video) continue;
    const CameraVideos& videos = layout.videos[field.key] = videos_of(layout, field.key, findings);
    probe_first(videos.files, [&](const Path& path) {
      const auto video = layout.open_video(path);
      fit_to_video(field, *video, path, findings);
      layout.bytes_per_step += static_cast<double>(path.stat().size) / std::max<int64_t>(video->frame_count(), 1);
    });
  }
}

std::vector<Path> files_of_episodes(const Path& root, const Info& info) {
  Findings ignored;
  Layout layout{root, info};
  layout.records = EpisodeRecords::read(root, info.is_v3(), /*skips_damage=*/true, ignored);
  layout.episodes = list_episodes(*layout.records, info.is_v3(), ignored);
  std::vector<Path> paths;
  const auto add = [&](const std::string& camera) {
    const FileSet files = named_files(layout, camera, ignored).first;
    for (FileId id = 0; id < files.size(); ++id) paths.push_back(files.path(id));
  };
  add({});
  for (const Field& field : declared_fields(info)) {
    if (field.storage == Storage::Video) add(field.key);
  }
  return paths;
}

Layout read_layout(const Path& root, Findings& findings) {
  Layout layout = read_tables(root, read_info(root, findings), /*skips_damage=*/false, findings);
  probe_first(layout.data_files, [&](const Path& path) { fit_to_first_file(layout, ParquetFile(path), findings); });
  find_videos(layout, findings);
  return layout;
}

}  // namespace robospool::lerobot
