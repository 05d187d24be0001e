#include "jobs/write/kept_files.h"

#include "base/interrupt.h"
#include "media/video_writer.h"
#include "media/whole_file.h"

namespace robospool {
namespace {

/// The first and the last episode of the split that has this one.
std::pair<int64_t, int64_t> split_around(const Dataset& dataset, int64_t episode) {
  int64_t first = 0;
  for (const Split& split : dataset.info().splits) {
    const int64_t end = first + split.episodes.value();
    if (episode < end) return {first, end - 1};
    first = end;
  }
  return {episode, episode};
}

}  // namespace

Clip KeptFiles::marked(const Clip& clip, int64_t episode) {
  if (!clip.video() || !may_be_cloned(*clip.video()) || !is_cleanly_cut(clip) || !is_in_whole_run(clip, episode)) {
    return clip;
  }
  const std::shared_ptr<const Video> video = *videos_.get(clip.video()->file_name(), [&] {
    return std::make_shared<const std::shared_ptr<const Video>>(
        marked_as_kept_whole(*clip.video(), camera_.encoder.fps));
  });
  if (!video) return clip;
  std::vector<int64_t> frames(clip.size());
  for (int64_t i = 0; i < clip.size(); ++i) frames[i] = clip.source_frame(i);
  return clip.moved_to(video, std::move(frames));
}

bool KeptFiles::is_in_whole_run(const Clip& clip, int64_t episode) {
  if (clip.size() == clip.video()->frame_count()) return true;
  const std::scoped_lock lock(mutex_);
  if (const auto later = runs_.upper_bound(episode); later != runs_.begin()) {
    if (const auto& run = std::prev(later)->second; episode <= run.last_episode) return run.is_whole;
  }
  int64_t first = episode;
  int64_t last = episode;
  const bool has_start = follow_run(clip, first, -1);
  const bool has_end = follow_run(clip, last, 1);
  runs_[first] = {last, has_start && has_end};
  return has_start && has_end;
}

bool KeptFiles::follow_run(Clip clip, int64_t& episode, int direction) const {
  const auto [lowest, highest] = split_around(dataset_, episode);
  const ReadRequest request = request_for(dataset_.schema(), {camera_.feature}, Access::Whole);
  const auto start_of = [](const Clip& one) { return one.source_frame(0); };
  const auto end_of = [](const Clip& one) { return one.source_frame(0) + one.size(); };
  for (int64_t next = episode + direction;; next += direction) {
    if (direction > 0 ? end_of(clip) == clip.video()->frame_count() : start_of(clip) == 0) return true;
    if (next < lowest || next > highest) return false;
    check_interrupt();
    const Episode other = within({.episode = next}, [&] { return dataset_.read(next, request); });
    if (other.length == 0) continue;
    const Clip& beside = other.columns[camera_.feature].clip;
    if (!beside.video() || beside.video()->file_name() != clip.video()->file_name() || !camera_.copies(beside) ||
        !is_cleanly_cut(beside) ||
        (direction > 0 ? start_of(beside) != end_of(clip) : end_of(beside) != start_of(clip))) {
      return false;
    }
    clip = beside;
    episode = next;
  }
}

}  // namespace robospool
