#include "formats/folders/layouts.h"

#include <algorithm>

#include "arrays/walk.h"
#include "base/lru_cache.h"
#include "base/text.h"
#include "formats/folders/steps.h"
#include "media/video.h"
#include "model/columns.h"

namespace robospool::folders {
namespace {

/// Row i of trajectory.h5 goes with frame i of each video, whose own rate is not that of the recording.
class DroidRules final : public LayoutRules {
 public:
  DroidRules(Listing& listing, SourceOptions given) {
    name = "droid";
    options = std::move(given);
    fps = 15;
    task = "current_task";
    uses_clocks = false;
    for (EpisodeFiles& episode : listing.episodes) {
      for (Source& source : episode.sources) {
        if (source.name.ends_with("-stereo.mp4") || source.name.ends_with("_timestamps.json")) {
          source.kind = Source::Kind::Unread;
        }
      }
    }
  }

  /// Cameras are stored under their serial numbers, which differ from robot to robot.
  void amend(Contents& contents, const EpisodeFiles& /*episode*/) const override {
    for (const std::string camera : {"wrist", "ext1", "ext2"}) {
      const auto field = std::ranges::find(contents.series, camera + "_cam_serial", &Series::path);
      if (field == contents.series.end() || !field->feature.is_scalar_text()) continue;
      const std::string serial(texts_of(field->read({0, 1}, false).values).front());
      for (Series& series : contents.series) {
        if (serial.empty()) break;
        if (series.stem.ends_with("/" + serial)) series.stem = camera;
        series.path = replaced(series.path, "/" + serial, "/" + camera);
      }
    }
  }

  /// A video often lacks the last step's frame. DROID's own loader then ends the episode before it.
  void match(Contents& contents, std::optional<double> rate, const Place& place, Findings& findings) const override {
    LayoutRules::match(contents, rate, place, findings);
    const int64_t rows = contents.length;
    for (Series& series : contents.series) {
      if (!series.video || !series.fault || series.rows != rows - 1 || rows == 1) continue;
      series.fault.reset();
      contents.length = series.rows;
      findings.warn("feature-length-mismatch", {series.file.str(), {}, place.episode},
                    "it has no frame for the last of {}, which is left out", counted(rows, "step"));
    }
  }
};

class AgiBotRules final : public LayoutRules {
 public:
  AgiBotRules(Path root, SourceOptions given) : root_(std::move(root)) {
    name = "agibot";
    options = std::move(given);
    // These list the steps at which a part was commanded.
    options.fields.emplace_back("action/*/index");
    fps = 30;
    task = "task_name";
    uses_clocks = false;
  }

  void amend(Contents& contents, const EpisodeFiles& episode) const override {
    const std::string task_id(split(episode.name, '/').front());
    const Path file = root_ / fmt::format("task_info/task_{}.json", task_id);
    if (!file.is_file()) return;
    const auto entries = tasks_.get(task_id, [&] { return std::make_shared<Json>(read_json(file)); });
    within({.file = file.str()}, [&] {
      for (const Json& entry : as_array(*entries, "the list of episodes")) {
        if (integer_member(entry, "episode_id") != parse_integer(episode.folder.name())) continue;
        for (const auto& [key, value] : entry.items()) add_field(contents, file, key, value);
      }
    });
  }

 private:
  static constexpr int64_t kTaskFilesKept = 8;

  const Path root_;
  mutable LruCache<std::string, Json> tasks_{kTaskFilesKept};
};

/// The episodes lie end to end in one buffer. Each video starts with its episode, at a rate of its own.
class DiffusionPolicyRules final : public LayoutRules {
 public:
  DiffusionPolicyRules(const Path& root, Listing& listing, const ArrayFiles& arrays, SourceOptions given) {
    name = "diffusion-policy";
    options = std::move(given);
    options.skip.emplace_back("meta");
    const Path buffer = arrays.files->paths().front();
    ends_ = within({.file = buffer.str()}, [&] {
      return arrays::find_episode_ends(*arrays.files->tree(0), "", {.end_rows = "meta/episode_ends"});
    });
    std::vector<EpisodeFiles> episodes(ends_.size());
    for (EpisodeFiles& episode : listing.episodes) {
      if (episode.number >= 0 && episode.number < std::ssize(ends_)) {
        episodes[episode.number] = std::move(episode);
      } else {
        listing.left_out.push_back(episode.folder);
      }
    }
    for (int64_t number = 0; number < std::ssize(ends_); ++number) {
      const std::string folder = fmt::format("videos/{}", number);
      if (episodes[number].name.empty()) episodes[number] = {folder, root / folder, {}, number};
      episodes[number].sources.push_back({Source::Kind::Zarr, buffer, buffer.name()});
    }
    listing.episodes = std::move(episodes);
  }

  void amend(Contents& contents, const EpisodeFiles& episode) const override {
    const int64_t first = episode.number == 0 ? 0 : ends_[episode.number - 1];
    contents.length = ends_[episode.number] - first;
    for (Series& series : contents.series) {
      if (series.video) series.stem = "camera_" + series.stem;
      if (series.is_field() || !series.path.starts_with("data/")) continue;
      series.path.erase(0, series.path.find('/') + 1);
      if (series.rows < ends_[episode.number]) {
        series.fault = Error(ErrorKind::Corrupt, "it has {}, but this episode ends at row {}",
                             counted(series.rows, "row"), ends_[episode.number])
                           .classify("feature-length-mismatch");
      }
      series.rows = contents.length;
      series.read = [first, all = std::move(series.read)](const StepRange& rows, bool is_random_access) {
        return all({first + rows.first, rows.count}, is_random_access);
      };
    }
  }

  void match(Contents& contents, std::optional<double> /*rate*/, const Place& place,
             Findings& findings) const override {
    const auto timestamps = std::ranges::find(contents.series, "timestamp", &Series::path);
    const Clock* clock = timestamps != contents.series.end() ? timestamps->clock.get() : nullptr;
    for (Series& series : contents.series) {
      if (series.is_field() || series.fault) continue;
      if (series.video && series.rows > 0 && clock != nullptr && !clock->times.empty()) {
        pick_frames(series, clock->times, place, findings);
      } else if (series.rows != contents.length) {
        series.fault = length_mismatch(series, contents.length, "the buffer has no timestamps that explain it");
      }
    }
  }

 private:
  /// Diffusion Policy's own loader repeats a video's last frame for so many steps.
  static constexpr int64_t kStepsPastVideo = 10;

  static void pick_frames(Series& series, const std::vector<int64_t>& times, const Place& place, Findings& findings) {
    const Video& video = *series.video;
    const double start = video.time_of(0);
    const double end = video.time_of(series.rows - 1);
    const double half_frame = (end - start) / static_cast<double>(2 * series.rows);
    int64_t late = 0;
    for (const int64_t time : times) {
      const double seconds = start + static_cast<double>(time - times.front()) / 1e9;
      series.picks.push_back(video.frame_nearest(seconds));
      if (seconds > end + half_frame) ++late;
    }
    if (late > kStepsPastVideo) {
      series.fault = Error(ErrorKind::Corrupt, "the video ends {} before its episode", counted(late, "step"))
                         .classify("video-frames-missing");
    } else if (late > 0) {
      findings.warn("stream-stale", {series.file.str(), {}, place.episode, {}, series.feature.name},
                    "the video ends {} before its episode, and its last frame is held", counted(late, "step"));
    }
  }

  std::vector<int64_t> ends_;
};

}  // namespace

void LayoutRules::match(Contents& contents, std::optional<double> rate, const Place& place, Findings& findings) const {
  match_steps(contents, rate, options, place, findings);
}

std::unique_ptr<const LayoutRules> rules_for(const Path& root, Listing& listing, const ArrayFiles& arrays,
                                             SourceOptions options) {
  if (listing.layout != Layout::Plain && options.asks_for_alignment()) {
    throw Error(ErrorKind::Usage,
                "a recipe's `rate` and `align` do not apply: these recordings have a row for each step")
        .advise("--resample changes the rate.");
  }
  if (listing.layout == Layout::Droid) return std::make_unique<DroidRules>(listing, std::move(options));
  if (listing.layout == Layout::AgiBot) return std::make_unique<AgiBotRules>(root, std::move(options));
  if (listing.layout == Layout::DiffusionPolicy) {
    return std::make_unique<DiffusionPolicyRules>(root, listing, arrays, std::move(options));
  }
  auto plain = std::make_unique<LayoutRules>();
  plain->options = std::move(options);
  return plain;
}

}  // namespace robospool::folders
