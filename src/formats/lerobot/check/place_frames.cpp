#include <algorithm>
#include <cmath>
#include <set>

#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "formats/lerobot/check/inquiry.h"
#include "formats/lerobot/check/video_shelf.h"
#include "formats/lerobot/options.h"
#include "formats/lerobot/row_finder.h"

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
  explicit FramePlacer(Inquiry& inquiry)
      : inquiry_(inquiry),
        layout_(inquiry.layout),
        findings_(inquiry.findings),
        shelf_(std::make_shared<VideoShelf>(inquiry.examination.reading.resources.memory / 2)) {
    layout_.open_video = [shelf = shelf_](const Path& path) {
      const auto opened = shelf->open(path);
      if (!opened->video) throw Error(opened->damage.value());
      return opened->video;
    };
  }

  void run() {
    find_footage(layout_, findings_);
    list_videos();
    correct_rate();
    relate();
    count_frames();
    for (auto& [camera, footage] : layout_.footage) {
      if (!layout_.info.is_v3()) break;
      mend_windows(camera, footage);
      fill_in_windows(camera, footage);
    }
    relate();
    for (int64_t episode = 0; episode < std::ssize(layout_.episodes); ++episode) {
      if (!layout_.episodes[episode].damage.empty() || layout_.episodes[episode].rows.empty()) continue;
      if (!has_lost_rows(episode)) weigh_missing_frames(episode);
    }
    relate();
    for (const auto& [camera, footage] : layout_.footage) report_files(camera, footage);
  }

 private:
  std::shared_ptr<const VideoShelf::Opened> opened(const Footage& footage, FileId id) const {
    return shelf_->open(footage.files.path(id));
  }

  std::shared_ptr<const VideoShelf::Facts> facts(const Footage& footage, FileId id) const {
    return shelf_->facts(footage.files.path(id));
  }

  /// Nothing if there is no video to count in.
  std::optional<FrameRange> frames_of(const Footage& footage, int64_t episode) const {
    const Window& window = footage.windows[episode];
    if (window.file == kNoFile) return std::nullopt;
    return shelf_->frames_of(footage.files.path(window.file), window, layout_.info.fps);
  }

  void relate() {
    const std::vector<int64_t> lengths = layout_.lengths();
    for (auto& [camera, footage] : layout_.footage) relate_windows(footage.windows, lengths, layout_.info.fps);
  }

  void list_videos() {
    for (auto& [camera, footage] : layout_.footage) {
      present_[camera] = footage.files.add_files_in_folder();
      if (present_[camera].empty()) inquiry_.absent_cameras.insert(camera);
    }
  }

  void count_frames() {
    std::vector<std::pair<Path, std::vector<Window>>> files;
    for (const auto& [camera, footage] : layout_.footage) {
      std::map<FileId, std::vector<Window>> windows;
      for (const Window& window : footage.windows) windows[window.file].push_back(window);
      for (const FileId id : present_[camera]) files.emplace_back(footage.files.path(id), std::move(windows[id]));
    }
    Progress progress("Opening videos", std::ssize(files), "file");
    parallel_for(std::ssize(files), inquiry_.threads(), [&](int64_t i) {
      shelf_->facts(files[i].first, files[i].second, layout_.info.fps);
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
    for (const auto& [camera, footage] : layout_.footage) {
      const auto video = present_[camera].empty() ? nullptr : opened(footage, present_[camera].front())->video;
      const int64_t last = video ? video->frame_count() - 1 : 0;
      if (last < 1 || !is_that_rate(last / (video->time_of(last) - video->time_of(0)))) return;
    }
    findings_.error("timestamp-off-grid", {.file = layout_.info.file.str()},
                    "fps is {}, but the timestamps{} run at {}", layout_.info.fps,
                    layout_.footage.empty() ? "" : " and the videos", rate);
    layout_.info.fps = rate;
  }

  /// Those that can be counted. An unreadable one leaves a hole, so nothing after it can.
  Reels reels_of(const std::string& camera, const Footage& footage) const {
    Reels reels{present_.at(camera), [this, &footage](FileId id) { return opened(footage, id)->video; }};
    reels.order.erase(std::ranges::find_if(reels.order, [&](FileId id) { return !facts(footage, id)->frames; }),
                      reels.order.end());
    return reels;
  }

  /// Where some window cannot be right, and the lengths account for every frame of every file, the lengths decide.
  void mend_windows(const std::string& camera, Footage& footage) {
    const auto is_impossible = [&](int64_t episode) {
      const Window& window = footage.windows[episode];
      const int64_t length = layout_.episodes[episode].length;
      if (window.file == kNoFile || length == 0) return false;
      const std::optional<FrameRange> range = frames_of(footage, episode);
      return window.is_contested || !range || range->first + length > facts(footage, window.file)->frames;
    };
    bool needs_mending = false;
    for (int64_t i = 0; i < std::ssize(footage.windows) && !needs_mending; ++i) needs_mending = is_impossible(i);
    const Reels reels = reels_of(camera, footage);
    const auto tiled = needs_mending ? tile_windows(layout_.lengths(), reels, layout_.info.fps) : std::nullopt;
    if (!tiled) return;
    for (int64_t i = 0; i < std::ssize(footage.windows); ++i) {
      const Window& stated = footage.windows[i];
      const Window& found = (*tiled)[i];
      const bool agrees = stated.file == found.file && std::abs(stated.from - found.from) * layout_.info.fps < 0.5;
      if (agrees || stated.file == kNoFile || found.file == kNoFile) continue;
      const Path path = footage.files.path(found.file);
      findings_.error("video-window-wrong", {.file = path.str(), .episode = i, .feature = camera},
                      "its frames are said to start at {:.3f} s{}, but by the lengths they start here at {:.3f} s",
                      stated.from, stated.file == found.file ? "" : " in " + footage.files.path(stated.file).name(),
                      found.from);
    }
    footage.windows = *tiled;
  }

  /// Where an episode's frames start or end on the strip.
  std::optional<Reels::Spot> spot_of(const Footage& footage, const Reels& reels, int64_t episode, bool at_end) const {
    const size_t reel = std::ranges::find(reels.order, footage.windows[episode].file) - reels.order.begin();
    if (reel == reels.order.size()) return std::nullopt;
    return Reels::Spot{reel, frames_of(footage, episode)->first + (at_end ? layout_.episodes[episode].length : 0)};
  }

  /// Episodes that the table lacks lie between their neighbours, if they fill that room exactly.
  void fill_in_windows(const std::string& camera, Footage& footage) {
    const Reels reels = reels_of(camera, footage);
    const std::vector<int64_t> lengths = layout_.lengths();
    const int64_t count = std::ssize(lengths);
    const auto is_open = [&](int64_t i) {
      return layout_.episodes[i].record == kNoRecord && footage.windows[i].file == kNoFile;
    };
    for (int64_t first = 0, end = 0; first < count; first = end + 1) {
      for (end = first; end < count && is_open(end);) ++end;
      if (end == first) continue;
      auto spot = first == 0 ? Reels::Spot() : spot_of(footage, reels, first - 1, /*at_end=*/true);
      if (!spot) continue;
      const std::vector<Window> laid = reels.lay_out(std::span(lengths).subspan(first, end - first), *spot);
      const bool are_all_laid = std::ssize(laid) == end - first;
      if (end < count ? !are_all_laid || spot != spot_of(footage, reels, end, /*at_end=*/false)
                      : !is_end_of_recording(footage, reels, *spot, are_all_laid)) {
        continue;
      }
      std::ranges::copy(laid, footage.windows.begin() + first);
      for (int64_t lost = first + std::ssize(laid); lost < end; ++lost) {
        layout_.episodes[lost].damage = {
            Error(ErrorKind::Corrupt, "its rows were saved, but the recording stopped before all its video was")
                .at({.file = (layout_.root / "videos").str()})
                .classify("recording-interrupted")};
      }
    }
  }

  /// Frames may be left over only where the last video, or the last data file, is cut short.
  bool is_end_of_recording(const Footage& footage, const Reels& reels, Reels::Spot spot, bool are_all_laid) const {
    if (spot.reel == reels.order.size()) return true;
    if (spot.reel + 1 < reels.order.size()) return false;
    return facts(footage, reels.order.back())->damage || (are_all_laid && !layout_.rebuilt_footers.empty());
  }

  /// Where the stated length is borne out by the video, or with no video by the range, it is the rows that are wrong.
  bool has_lost_rows(int64_t episode) {
    const EpisodeEntry& entry = layout_.episodes[episode];
    const auto stated = inquiry_.stated_lengths.find(entry.number);
    if (stated == inquiry_.stated_lengths.end() || stated->second < entry.length) return false;
    bool is_borne_out = std::ranges::any_of(layout_.footage, [&](const auto& camera) {
      return frames_of(camera.second, episode).value_or(FrameRange()).size() == stated->second;
    });
    if (layout_.footage.empty()) {
      const auto starts = layout_.records->numbers("dataset_from_index");
      const auto ends = layout_.records->numbers("dataset_to_index");
      is_borne_out = !starts.empty() && !ends.empty() && ends[entry.record] - starts[entry.record] == stated->second;
    }
    if (!is_borne_out) return false;
    inquiry_.offer("episode-length-mismatch",
                   {.file = layout_.data_files.path(entry.rows[0].file).str(), .episode = episode},
                   fmt::format("rows were lost: it has {}, but its length and its {} both say {}", entry.length,
                               layout_.footage.empty() ? "range" : "video", stated->second),
                   kCloseGaps, inquiry_.examination.choices().is_on(kCloseGaps));
    return true;
  }

  void weigh_missing_frames(int64_t episode) {
    EpisodeEntry& entry = layout_.episodes[episode];
    const bool trims = inquiry_.examination.choices().is_on(kTrimToVideo);
    int64_t shortest = entry.length;
    for (const auto& [camera, footage] : layout_.footage) {
      const Window& window = footage.windows[episode];
      const std::optional<FrameRange> range = frames_of(footage, episode);
      if (!range || range->size() >= entry.length || window.is_contested) continue;
      const auto file = opened(footage, window.file);
      const Place place{.file = footage.files.path(window.file).str(), .episode = episode, .feature = camera};
      const int64_t frames = frames_within_reach(*file->video, window, layout_.info.fps).size();
      if (frames >= entry.length || window.frames_of_all == file->video->frame_count()) continue;
      if (file->damage && !(trims && frames > 0)) {
        entry.damage.push_back(Error(*file->damage).at(place));
      } else if (frames > 0) {
        inquiry_.offer(
            "video-frames-missing", place,
            fmt::format("the video has {} for its {}", counted(frames, "frame"), counted(entry.length, "step")),
            "--trim-to-video", trims);
        shortest = std::min(shortest, frames);
      }
    }
    if (!trims || shortest == entry.length) return;
    inquiry_.is_disturbed = true;
    layout_.trusts_statistics = false;
    entry.length = shortest;
    for (Run& run : entry.rows) shortest -= run.count = std::min(run.count, shortest);
    std::erase_if(entry.rows, [](const Run& run) { return run.count == 0; });
  }

  void report_files(const std::string& camera, const Footage& footage) const {
    std::map<FileId, int64_t> used;
    bool are_all_placed = true;
    for (size_t i = 0; i < footage.windows.size(); ++i) {
      used[footage.windows[i].file] += layout_.episodes[i].length;
      are_all_placed &= layout_.episodes[i].length == 0 || (frames_of(footage, i) && !footage.windows[i].is_contested);
    }
    for (const FileId id : present_.at(camera)) {
      const Place place{.file = footage.files.path(id).str(), .feature = camera};
      const auto file = facts(footage, id);
      if (used.contains(id) && file->damage && file->frames) {
        findings_.add(Error(*file->damage).at(place));
      } else if (!are_all_placed || inquiry_.is_disturbed) {
        continue;
      } else if (!used.contains(id)) {
        findings_.warn("file-orphan", place, "no episode refers to this video");
      } else if (file->frames > used[id]) {
        findings_.warn("video-frames-surplus", place, "the video has {}, and its episodes have {}",
                       counted(*file->frames, "frame"), counted(used[id], "step"));
      }
    }
  }

  Inquiry& inquiry_;
  Layout& layout_;
  Findings& findings_;
  const std::shared_ptr<VideoShelf> shelf_;
  /// By camera, in order.
  std::map<std::string, std::vector<FileId>> present_;
};

}  // namespace

void place_frames(Inquiry& inquiry) { FramePlacer(inquiry).run(); }

}  // namespace robospool::lerobot
