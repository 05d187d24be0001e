#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "formats/lerobot/check/stages.h"
#include "formats/lerobot/check/video_cache.h"
#include "formats/lerobot/options.h"
#include "formats/lerobot/row_finder.h"
#include "media/video_writer.h"

namespace robospool::lerobot {
namespace {

/// The rate at which these times step, if they all do so alike.
std::optional<double> steady_rate(const std::vector<double>& times) {
  if (times.size() < 3 || !(times.back() > times.front())) return std::nullopt;
  const double rate = static_cast<double>(times.size() - 1) / (times.back() - times.front());
  for (size_t i = 0; i < times.size(); ++i) {
    if (!(std::abs((times[i] - times.front()) * rate - i) < 0.01)) return std::nullopt;
  }
  return std::round(rate * 1000) / 1000;
}

class FramePlacer {
 public:
  explicit FramePlacer(CheckState& state)
      : state_(state),
        layout_(state.layout),
        findings_(state.findings),
        cache_(std::make_shared<VideoCache>(
            state.examination.reading.resources.memory / 2,
            state.threads() * std::ranges::count(layout_.fields, Storage::Video, &Field::storage))) {
    layout_.open_video = [cache = cache_](const Path& path) {
      const auto opened = cache->open(path);
      if (!opened->video) throw Error(opened->damage.value());
      return opened->video;
    };
  }

  void run() {
    find_videos(layout_, findings_);
    list_videos();
    correct_rate();
    relate();
    count_frames();
    for (auto& [camera, videos] : layout_.videos) {
      if (!layout_.info.is_v3()) break;
      mend_windows(camera, videos);
      fill_in_windows(camera, videos);
    }
    relate();
    for (int64_t episode = 0; episode < std::ssize(layout_.episodes); ++episode) {
      if (!layout_.episodes[episode].damage.empty() || layout_.episodes[episode].rows.empty()) continue;
      if (!has_lost_rows(episode)) weigh_missing_frames(episode);
    }
    relate();
    for (const auto& [camera, videos] : layout_.videos) report_files(camera, videos);
  }

 private:
  std::shared_ptr<const VideoCache::Opened> opened(const CameraVideos& videos, FileId id) const {
    return cache_->open(videos.files.path(id));
  }

  std::shared_ptr<const VideoCache::Facts> facts(const CameraVideos& videos, FileId id) const {
    return cache_->facts(videos.files.path(id));
  }

  /// Nothing if there is no video to count in.
  std::optional<FrameRange> frames_of(const CameraVideos& videos, int64_t episode) const {
    const Window& window = videos.windows[episode];
    if (window.file == kNoFile) return std::nullopt;
    return cache_->frames_of(videos.files.path(window.file), window, layout_.info.fps);
  }

  void relate() {
    const std::vector<int64_t> lengths = layout_.lengths();
    for (auto& [camera, videos] : layout_.videos) relate_windows(videos.windows, lengths, layout_.info.fps);
  }

  void list_videos() {
    for (auto& [camera, videos] : layout_.videos) {
      present_[camera] = videos.files.add_files_in_folder();
      if (present_[camera].empty()) state_.absent_cameras.insert(camera);
    }
  }

  void count_frames() {
    std::vector<std::pair<Path, std::vector<Window>>> files;
    for (const auto& [camera, videos] : layout_.videos) {
      std::map<FileId, std::vector<Window>> windows;
      for (const Window& window : videos.windows) windows[window.file].push_back(window);
      for (const FileId id : present_[camera]) files.emplace_back(videos.files.path(id), std::move(windows[id]));
    }
    Progress progress("Opening videos", std::ssize(files), "file");
    parallel_for(std::ssize(files), state_.threads(), [&](int64_t i) {
      cache_->facts(files[i].first, files[i].second, layout_.info.fps);
      progress.advance();
    });
  }

  /// The declared rate gives way where the first and last episodes' timestamps, and every camera, agree on another.
  void correct_rate() {
    std::set<std::optional<double>> rates;
    const RowFinder finder(layout_, 1);
    for (size_t i = 0; i < layout_.episodes.size(); i += std::max<size_t>(layout_.episodes.size() - 1, 1)) {
      const EpisodeEntry& entry = layout_.episodes[i];
      try {
        rates.insert(steady_rate(step_times(finder.find(entry, findings_), entry.length, layout_.info.fps)));
      } catch (const Error& error) {
        if (!is_damage(error)) throw;
      }
    }
    const double rate = rates.size() == 1 ? rates.begin()->value_or(0) : 0;
    const auto is_that_rate = [&](double other) { return std::abs(other - rate) < 2e-4 * rate + 1e-3; };
    if (rate < 1e-2 || rate > 1e4 || is_that_rate(layout_.info.fps)) return;
    for (const auto& [camera, videos] : layout_.videos) {
      const auto video = present_[camera].empty() ? nullptr : opened(videos, present_[camera].front())->video;
      const int64_t last = video ? video->frame_count() - 1 : 0;
      if (last < 1 || !is_that_rate(last / (video->time_of(last) - video->time_of(0)))) return;
    }
    findings_.error("timestamp-off-grid", {.file = layout_.info.file.str()},
                    "fps is {}, but the timestamps{} run at {}", layout_.info.fps,
                    layout_.videos.empty() ? "" : " and the videos", rate);
    layout_.info.fps = rate;
  }

  /// The camera's videos up to the first unreadable one, after which frames cannot be counted.
  VideoSequence sequence_of(const std::string& camera, const CameraVideos& videos) const {
    VideoSequence sequence{present_.at(camera), [this, &videos](FileId id) { return opened(videos, id)->video; }};
    sequence.order.erase(std::ranges::find_if(sequence.order, [&](FileId id) { return !facts(videos, id)->frames; }),
                         sequence.order.end());
    return sequence;
  }

  /// Where some window cannot be right, and the lengths account for every frame of every file, the lengths decide.
  void mend_windows(const std::string& camera, CameraVideos& videos) {
    const auto is_impossible = [&](int64_t episode) {
      const Window& window = videos.windows[episode];
      const int64_t length = layout_.episodes[episode].length;
      if (window.file == kNoFile || length == 0) return false;
      const std::optional<FrameRange> range = frames_of(videos, episode);
      return window.is_contested || !range || range->first + length > facts(videos, window.file)->frames;
    };
    bool needs_mending = false;
    for (int64_t i = 0; i < std::ssize(videos.windows) && !needs_mending; ++i) needs_mending = is_impossible(i);
    const VideoSequence sequence = sequence_of(camera, videos);
    const auto tiled = needs_mending ? tile_windows(layout_.lengths(), sequence, layout_.info.fps) : std::nullopt;
    if (!tiled) return;
    for (int64_t i = 0; i < std::ssize(videos.windows); ++i) {
      const Window& stated = videos.windows[i];
      const Window& found = (*tiled)[i];
      const bool agrees = stated.file == found.file && std::abs(stated.from - found.from) * layout_.info.fps < 0.5;
      if (agrees || stated.file == kNoFile || found.file == kNoFile) continue;
      const Path path = videos.files.path(found.file);
      findings_.error("video-window-wrong", {.file = path.str(), .episode = i, .feature = camera},
                      "its frames are said to start at {:.3f} s{}, but by the lengths they start here at {:.3f} s",
                      stated.from, stated.file == found.file ? "" : " in " + videos.files.path(stated.file).name(),
                      found.from);
    }
    videos.windows = *tiled;
  }

  /// Where an episode's frames start or end in the sequence.
  std::optional<VideoSequence::Position> position_of(const CameraVideos& videos, const VideoSequence& sequence,
                                                     int64_t episode, bool at_end) const {
    const size_t file = std::ranges::find(sequence.order, videos.windows[episode].file) - sequence.order.begin();
    if (file == sequence.order.size()) return std::nullopt;
    return VideoSequence::Position{file,
                                   frames_of(videos, episode)->first + (at_end ? layout_.episodes[episode].length : 0)};
  }

  /// Episodes that the table lacks lie between their neighbours, if they fill that room exactly.
  void fill_in_windows(const std::string& camera, CameraVideos& videos) {
    const VideoSequence sequence = sequence_of(camera, videos);
    const std::vector<int64_t> lengths = layout_.lengths();
    const int64_t count = std::ssize(lengths);
    const auto is_open = [&](int64_t i) {
      return layout_.episodes[i].record == kNoRecord && videos.windows[i].file == kNoFile;
    };
    for (int64_t first = 0, end = 0; first < count; first = end + 1) {
      for (end = first; end < count && is_open(end);) ++end;
      if (end == first) continue;
      auto position =
          first == 0 ? VideoSequence::Position() : position_of(videos, sequence, first - 1, /*at_end=*/true);
      if (!position) continue;
      const std::vector<Window> laid = sequence.lay_out(std::span(lengths).subspan(first, end - first), *position);
      const bool are_all_laid = std::ssize(laid) == end - first;
      if (end < count ? !are_all_laid || position != position_of(videos, sequence, end, /*at_end=*/false)
                      : !is_end_of_recording(videos, sequence, *position, are_all_laid)) {
        continue;
      }
      std::ranges::copy(laid, videos.windows.begin() + first);
      for (int64_t lost = first + std::ssize(laid); lost < end; ++lost) {
        layout_.episodes[lost].damage = {
            Error(ErrorKind::Corrupt, "its rows were saved, but the recording stopped before all its video was")
                .at({.file = (layout_.root / "videos").str()})
                .classify("recording-interrupted")};
      }
    }
  }

  /// Frames may be left over only where the last video, or the last data file, is cut short.
  bool is_end_of_recording(const CameraVideos& videos, const VideoSequence& sequence, VideoSequence::Position position,
                           bool are_all_laid) const {
    if (position.file == sequence.order.size()) return true;
    if (position.file + 1 < sequence.order.size()) return false;
    return facts(videos, sequence.order.back())->damage || (are_all_laid && !layout_.rebuilt_footers.empty());
  }

  /// Where the stated length is borne out by the video, or with no video by the range, it is the rows that are wrong.
  bool has_lost_rows(int64_t episode) {
    const EpisodeEntry& entry = layout_.episodes[episode];
    const auto stated = state_.stated_lengths.find(entry.number);
    if (stated == state_.stated_lengths.end() || stated->second < entry.length) return false;
    bool is_borne_out = std::ranges::any_of(layout_.videos, [&](const auto& camera) {
      return frames_of(camera.second, episode).value_or(FrameRange()).size() == stated->second;
    });
    if (layout_.videos.empty()) {
      const auto starts = layout_.records->numbers("dataset_from_index");
      const auto ends = layout_.records->numbers("dataset_to_index");
      is_borne_out = !starts.empty() && !ends.empty() && ends[entry.record] - starts[entry.record] == stated->second;
    }
    if (!is_borne_out) return false;
    state_.offer("episode-length-mismatch",
                 {.file = layout_.data_files.path(entry.rows[0].file).str(), .episode = episode},
                 fmt::format("rows were lost: it has {}, but its length and its {} both say {}", entry.length,
                             layout_.videos.empty() ? "range" : "video", stated->second),
                 kCloseGaps, state_.examination.choices().is_on(kCloseGaps));
    return true;
  }

  void weigh_missing_frames(int64_t episode) {
    EpisodeEntry& entry = layout_.episodes[episode];
    const bool trims = state_.examination.choices().is_on(kTrimToVideo);
    int64_t shortest = entry.length;
    for (const auto& [camera, videos] : layout_.videos) {
      const Window& window = videos.windows[episode];
      const std::optional<FrameRange> range = frames_of(videos, episode);
      if (!range || range->size() >= entry.length || window.is_contested) continue;
      const auto file = opened(videos, window.file);
      const Place place{.file = videos.files.path(window.file).str(), .episode = episode, .feature = camera};
      const int64_t frames = frames_within_reach(*file->video, window, layout_.info.fps).size();
      if (frames >= entry.length || window.frames_of_all == file->video->frame_count()) continue;
      if (file->damage && !(trims && frames > 0)) {
        entry.damage.push_back(Error(*file->damage).at(place));
      } else if (frames > 0) {
        state_.offer(
            "video-frames-missing", place,
            fmt::format("the video has {} for its {}", counted(frames, "frame"), counted(entry.length, "step")),
            "--trim-to-video", trims);
        shortest = std::min(shortest, frames);
      }
    }
    if (!trims || shortest == entry.length) return;
    state_.is_disturbed = true;
    layout_.trusts_statistics = false;
    entry.length = shortest;
    for (Run& run : entry.rows) shortest -= run.count = std::min(run.count, shortest);
    std::erase_if(entry.rows, [](const Run& run) { return run.count == 0; });
  }

  /// The frames that no step shows, but that episodes cut inside a group of pictures need in order to decode.
  int64_t padding_in(const CameraVideos& videos, FileId id, const std::vector<int64_t>& episodes) const {
    if (!layout_.info.is_v3()) return 0;
    const auto video = opened(videos, id)->video;
    int64_t frames = 0;
    for (const int64_t episode : episodes) {
      const FrameRange range = frames_of(videos, episode).value_or(FrameRange());
      if (range.size() == 0 || range.size() != layout_.episodes[episode].length) continue;
      std::vector<int64_t> shown(range.size());
      std::iota(shown.begin(), shown.end(), range.first);
      const Clip clip = Clip::of_video(video, {video->height(), video->width()}, std::move(shown));
      const Padding padding = padding_of(clip).value_or(Padding());
      frames += padding.before + padding.after;
    }
    return frames;
  }

  void report_files(const std::string& camera, const CameraVideos& videos) const {
    std::map<FileId, int64_t> used;
    std::map<FileId, std::vector<int64_t>> episodes_in;
    bool are_all_placed = true;
    for (size_t i = 0; i < videos.windows.size(); ++i) {
      used[videos.windows[i].file] += layout_.episodes[i].length;
      episodes_in[videos.windows[i].file].push_back(i);
      are_all_placed &= layout_.episodes[i].length == 0 || (frames_of(videos, i) && !videos.windows[i].is_contested);
    }
    for (const FileId id : present_.at(camera)) {
      const Place place{.file = videos.files.path(id).str(), .feature = camera};
      const auto file = facts(videos, id);
      if (used.contains(id) && file->damage && file->frames) {
        findings_.add(Error(*file->damage).at(place));
      } else if (!are_all_placed || state_.is_disturbed) {
        continue;
      } else if (!used.contains(id)) {
        findings_.warn("file-orphan", place, "no episode refers to this video");
      } else if (file->frames > used[id] && file->frames > used[id] + padding_in(videos, id, episodes_in[id])) {
        findings_.warn("video-frames-surplus", place, "the video has {}, and its episodes have {}",
                       counted(*file->frames, "frame"), counted(used[id], "step"));
      }
    }
  }

  CheckState& state_;
  Layout& layout_;
  Findings& findings_;
  const std::shared_ptr<VideoCache> cache_;
  /// By camera, in order.
  std::map<std::string, std::vector<FileId>> present_;
};

}  // namespace

void place_frames(CheckState& state) { FramePlacer(state).run(); }

}  // namespace robospool::lerobot
