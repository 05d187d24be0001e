#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/ranges.h>

#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "formats/lerobot/check/audit_statistics.h"
#include "formats/lerobot/check/stages.h"
#include "formats/lerobot/dataset.h"
#include "formats/lerobot/options.h"
#include "formats/lerobot/row_finder.h"

namespace robospool::lerobot {
namespace {

/// lerobot's tolerance_s.
constexpr double kTolerance = 1e-4;
constexpr int64_t kFooterMemory = 64 << 20;

/// The first position whose value is not `first` plus that position.
std::optional<int64_t> first_out_of_step(const std::vector<int64_t>& values, int64_t first) {
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (values[i] - i != first) return i;
  }
  return std::nullopt;
}

/// The first step that is not at its number over the rate, as nearly as float32 can have it.
std::optional<int64_t> first_off_grid(std::span<const double> times, double start, double fps) {
  for (int64_t i = 0; i < std::ssize(times); ++i) {
    const double due = start + i / fps;
    if (!(std::abs(times[i] - due) <= kTolerance + std::abs(due) * 0x1p-23)) return i;
  }
  return std::nullopt;
}

/// The first step that comes a whole period or more late, where most come on time.
std::optional<int64_t> first_after_gap(std::span<const double> times, double fps) {
  std::optional<int64_t> first;
  int64_t on_time = 0;
  for (int64_t i = std::ssize(times) - 1; i > 0; --i) {
    const double periods = (times[i] - times[i - 1]) * fps;
    if (periods > 1.75) first = i;
    if (std::abs(periods - 1) < 0.25) ++on_time;
  }
  return 2 * on_time >= std::ssize(times) - 1 ? first : std::nullopt;
}

class EpisodeAudit {
 public:
  explicit EpisodeAudit(CheckState& state)
      : state_(state),
        layout_(state.layout),
        findings_(state.findings),
        fps_(layout_.info.fps),
        finder_(layout_, kFooterMemory, state.threads()),
        statistics_(state),
        starts_(layout_.lengths()) {
    std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), int64_t{0});
  }

  void run() {
    if (layout_.info.is_v3()) {
      audit_row_order();
      audit_ranges();
      audit_table_pointers();
    }
    Progress progress("Checking rows", std::ssize(layout_.episodes));
    parallel_runs(std::ssize(layout_.episodes), state_.threads(), [&](int64_t episode) {
      audit(episode);
      progress.advance(1, layout_.episodes[episode].length);
    });
    statistics_.conclude();
  }

 private:
  /// What fails here fails again when the episode is read, and is reported then.
  template <typename Work>
  static void unless_damaged(const Work& work) {
    try {
      work();
    } catch (const Error& error) {
      if (!is_about_the_data(error)) throw;
    }
  }

  void audit(int64_t episode) {
    const EpisodeEntry& entry = layout_.episodes[episode];
    const auto harms_all = [](const Error& error) { return error.place().feature.empty(); };
    if (entry.length == 0 || std::ranges::any_of(entry.damage, harms_all)) return;
    unless_damaged([&] {
      const EpisodeRows rows = finder_.find(entry, findings_);
      const Place place{.file = rows.file().str(), .episode = episode};
      const std::vector<double> times = step_times(rows, entry.length, fps_);
      bool are_times_sound = false;
      unless_damaged([&] { are_times_sound = audit_steps(place, rows, times); });
      unless_damaged([&] { audit_index(place, rows); });
      unless_damaged([&] { audit_tasks(place, rows); });
      unless_damaged([&] { statistics_.add(episode, rows); });
      for (const auto& camera : layout_.videos) {
        if (std::ranges::any_of(entry.damage, harms_all)) break;
        unless_damaged([&] { audit_frames(episode, camera.first, camera.second, times, are_times_sound); });
      }
    });
  }

  /// lerobot joins the data files in the order of their names, and takes `index` for a position.
  void audit_row_order() const {
    std::pair<std::string, int64_t> previous;
    for (int64_t episode = 0; episode < std::ssize(layout_.episodes); ++episode) {
      const std::vector<Run>& runs = layout_.episodes[episode].rows;
      for (const Run& run : runs) {
        std::pair here(layout_.data_files.path(run.file).str(), run.first);
        const bool is_scattered = &run != &runs.front() && here.first == previous.first;
        if (here < previous || is_scattered) {
          findings_.error(
              "row-index-broken", {.file = here.first, .episode = episode}, "its rows {}",
              is_scattered ? "are not adjacent" : "come before an earlier episode's, with files sorted by name");
        }
        previous = std::move(here);
      }
    }
  }

  void audit_ranges() const {
    const auto firsts = layout_.records->numbers("dataset_from_index");
    const auto ends = layout_.records->numbers("dataset_to_index");
    if (layout_.records->size() > 0 && (firsts.empty() || ends.empty())) {
      return findings_.error("episode-range-wrong", {.file = layout_.records->file_of(0).str()},
                             "the episode table lacks dataset_from_index or dataset_to_index");
    }
    for (int64_t episode = 0; episode < std::ssize(layout_.episodes) && !state_.is_disturbed; ++episode) {
      const EpisodeEntry& entry = layout_.episodes[episode];
      const int64_t end = starts_[episode] + entry.length;
      if (firsts[entry.record] == starts_[episode] && ends[entry.record] == end) continue;
      findings_.error("episode-range-wrong", {.file = layout_.records->file_of(entry.record).str(), .episode = episode},
                      "its range is given as {} to {}, but its rows are {} to {}", firsts[entry.record],
                      ends[entry.record], starts_[episode], end);
    }
  }

  /// Only editing and appending follow these.
  void audit_table_pointers() const {
    const auto chunks = layout_.records->numbers("meta/episodes/chunk_index");
    const auto files = layout_.records->numbers("meta/episodes/file_index");
    for (size_t record = 0; record < std::min(chunks.size(), files.size()); ++record) {
      const std::string named = fmt::format("chunk-{:03.0f}/file-{:03.0f}.parquet", chunks[record], files[record]);
      const Path file = layout_.records->file_of(record);
      if (file.str().ends_with(named)) continue;
      return findings_.warn("episode-file-pointer-wrong", {.file = file.str()},
                            "the episode table says that this file of its own is {}", named);
    }
  }

  void audit_index(Place place, const EpisodeRows& rows) const {
    if (!rows.has("index") || state_.is_disturbed || !layout_.episodes[*place.episode].damage.empty()) return;
    const std::vector<int64_t> index = rows.integers("index");
    place.step = first_out_of_step(index, starts_[*place.episode]);
    if (!place.step) return;
    // The loader of v2 goes by position, but the converter to v3 keeps these numbers.
    findings_.add(
        {"row-index-broken", layout_.info.is_v3() ? Severity::Error : Severity::Warning,
         fmt::format("index is {} where it should be {}", index[*place.step], starts_[*place.episode] + *place.step),
         place});
  }

  /// Returns whether the timestamps are those of a steady rate from 0.
  bool audit_steps(Place place, const EpisodeRows& rows, const std::vector<double>& times) {
    const std::vector<int64_t> steps = rows.has("frame_index") ? rows.integers("frame_index") : std::vector<int64_t>();
    place.step = first_after_gap(times, fps_);
    if (place.step) {
      const int64_t step = *place.step;
      const bool are_lost = !steps.empty() && steps[step] > steps[step - 1] + 1;
      if (!are_lost && has_frame_for_each_step(*place.episode)) {
        findings_.error("timestamp-off-grid", place, "timestamp jumps by {:.3f} s, though no frame is missing",
                        times[step] - times[step - 1]);
        return false;
      }
      state_.offer(are_lost ? "row-index-broken" : "timestamp-off-grid", place,
                   are_lost ? fmt::format("rows were lost: frame_index and timestamp both jump, from step {} to {}",
                                          steps[step - 1], steps[step])
                            : fmt::format("there is a gap of {:.3f} s before this step", times[step] - times[step - 1]),
                   kCloseGaps, state_.examination.choices().is_on(kCloseGaps));
      return false;
    }
    place.step = first_out_of_step(steps, 0);
    if (place.step) {
      findings_.error("row-index-broken", place, "frame_index is {} here", steps[*place.step]);
    }
    place.step = first_off_grid(times, 0, fps_);
    if (!place.step) return true;

    const bool is_offset = !first_off_grid(times, times.front(), fps_);
    const double rate = static_cast<double>(times.size() - 1) / (times.back() - times.front());
    std::string message = fmt::format("timestamp jitters: it is {:.5f} where it should be {:.5f}", times[*place.step],
                                      *place.step / fps_);
    if (is_offset) {
      message = fmt::format("timestamp starts at {:.5f}, not at 0", times.front());
    } else if (!first_off_grid(times, times.front(), rate)) {
      message = fmt::format("timestamp runs at {:.5g} steps a second, not at {}", rate, fps_);
    }
    // Beyond video, only the loader of v2 looks at timestamps, and only at their differences.
    const bool is_harmful = !layout_.videos.empty() || (!layout_.info.is_v3() && !is_offset);
    findings_.add({"timestamp-off-grid", is_harmful ? Severity::Error : Severity::Warning, message, place});
    return false;
  }

  bool has_frame_for_each_step(int64_t episode) const {
    return !layout_.videos.empty() && std::ranges::all_of(layout_.videos, [&](const auto& camera) {
      const Window& window = camera.second.windows[episode];
      if (window.file == kNoFile) return false;
      const auto video = layout_.open_video(camera.second.files.path(window.file));
      return frames_in(*video, window, fps_).size() == layout_.episodes[episode].length;
    });
  }

  void audit_tasks(Place place, const EpisodeRows& rows) {
    EpisodeEntry& entry = layout_.episodes[*place.episode];
    if (!rows.has("task_index")) return;
    std::vector<std::string> settled;
    const auto texts = task_texts(layout_, entry, rows.integers("task_index"), settled, findings_);
    const auto listed = entry.record == kNoRecord ? std::vector<std::string>() : layout_.records->tasks(entry.record);
    const auto unlisted =
        std::ranges::find_if(texts, [&](std::string_view text) { return std::ranges::count(listed, text) == 0; });
    if (listed.empty() || unlisted == texts.end()) return;

    place.file = layout_.records->file_of(entry.record).str();
    const std::string message =
        fmt::format("its rows say '{}', but the episode table lists '{}'", shortened(*unlisted, 80),
                    shortened(fmt::format("{}", fmt::join(listed, "', '")), 160));
    findings_.add({.code = "task-text-conflict",
                   .severity = Severity::Error,
                   .message = message,
                   .place = place,
                   .remedy = Remedy::Choice,
                   .choices = {"--tasks-from rows", "--tasks-from episodes"}});
    const std::string side = state_.examination.choices().text(kTasksFrom);
    entry.takes_listed_task = side == "episodes";
    if (side.empty() && state_.examination.is_for_repair) {
      entry.damage.push_back(Error(ErrorKind::Corrupt, "{}", message).at(place).classify("task-text-conflict"));
    }
  }

  void audit_frames(int64_t episode, const std::string& camera, const CameraVideos& videos,
                    std::span<const double> times, bool are_times_sound) const {
    const Window& window = videos.windows[episode];
    if (window.file == kNoFile) return;
    const Path path = videos.files.path(window.file);
    const Place place{.file = path.str(), .episode = episode, .feature = camera};
    const auto video = layout_.open_video(path);
    Findings noted;
    const std::vector<int64_t> frames = match_frames(*video, window, times, fps_, place, noted);
    const std::vector<Finding> causes = noted.all();
    for (const Finding& finding : causes) {
      const bool is_effect = finding.code == "video-frames-surplus"
                                 ? state_.is_disturbed
                                 : finding.code == "timestamp-off-grid" && !are_times_sound;
      if (!is_effect) findings_.add(finding);
    }
    audit_cut(place, *video, frames);
    if (are_times_sound && std::ranges::count(causes, Severity::Error, &Finding::severity) == 0) {
      audit_frame_times(place, *video, window, frames, times);
    }
  }

  void audit_cut(const Place& place, const Video& video, std::span<const int64_t> frames) const {
    if (frames.front() != 0) return;
    const auto hidden = std::ranges::count(video.packets(), -1, &Video::Packet::frame);
    if (!video.packets().front().is_key) {
      findings_.error("video-cut-shifted", place,
                      "the video does not start on a key frame, so its first pictures do not decode");
    } else if (video.packets().front().frame < 0) {
      findings_.warn("video-cut-shifted", place, "an edit list hides {}, which some decoders show",
                     counted(hidden, "frame"));
    }
  }

  /// As lerobot looks a frame up: by its time times the file's average rate, and then to within its tolerance.
  void audit_frame_times(Place place, const Video& video, const Window& window, std::span<const int64_t> frames,
                         std::span<const double> times) const {
    const int64_t last = video.frame_count() - 1;
    const double average_rate = video.frame_count() / (video.time_of(last) - video.time_of(0) + 1 / fps_);
    const double offset = video.time_of(frames.front()) - window.from;
    if (std::abs(offset) > kTolerance && layout_.info.is_v3() && frames.front() > 0) {
      return findings_.error("video-window-drift", place, "its frames are said to start {:.3f} ms from where they do",
                             std::abs(offset) * 1000);
    }
    for (size_t step = 0; step < frames.size(); ++step) {
      const double wanted = window.from + times[step];
      const double shown = video.time_of(frames[step]);
      const auto packet = video.packets().begin() + video.packet_of(frames[step]);
      place.step = step;
      if (std::abs(shown - wanted) > kTolerance + times[step] * 0x1p-23) {
        return findings_.error("video-timeline-irregular", place, "its frame is shown at {:.5f} s, not at {:.5f} s",
                               shown, wanted);
      }
      if (std::llround(wanted * average_rate) != frames[step]) {
        return findings_.error("video-timeline-irregular", place,
                               "the video's rate is uneven, so frame {} is taken for its frame {}",
                               std::llround(wanted * average_rate), frames[step]);
      }
      if (packet != video.packets().begin() && packet->dts <= std::prev(packet)->dts) {
        return findings_.error("video-timeline-irregular", place, "the decoding times of its packets do not rise");
      }
      if (std::abs(static_cast<float>(shown) - static_cast<float>(wanted)) >= kTolerance) {
        return findings_.warn("video-window-drift", place,
                              "its frame lies at {:.0f} s, where float32 is too coarse for lerobot 0.6 to find it",
                              shown);
      }
    }
  }

  CheckState& state_;
  Layout& layout_;
  Findings& findings_;
  const double fps_;
  const RowFinder finder_;
  StatisticsAudit statistics_;
  /// The `index` that each episode should start at.
  std::vector<int64_t> starts_;
};

}  // namespace

void audit_episodes(CheckState& state) { EpisodeAudit(state).run(); }

}  // namespace robospool::lerobot
