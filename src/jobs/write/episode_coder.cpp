#include "jobs/write/episode_coder.h"

#include <cmath>

#include "media/video_writer.h"

namespace robospool {
namespace {

/// Where the source's statistics are kept, one frame from each of this many episodes gives the overall quantiles.
constexpr int64_t kEpisodesSampledForQuantiles = 32;

}  // namespace

EpisodeCoder::EpisodeCoder(const Dataset& dataset, std::vector<CameraPlan> cameras, const Target& target,
                           LocalPath scratch)
    : dataset_(dataset),
      cameras_(std::move(cameras)),
      wants_pixel_statistics_(target.wants_pixel_statistics),
      scratch_(std::move(scratch)) {
  if (dataset.info().target != target.name) return;
  for (const CameraPlan& camera : cameras_) kept_files_.push_back(std::make_unique<KeptFiles>(dataset, camera));
}

int64_t EpisodeCoder::frames_to_sample(const Column& column, int64_t number) const {
  if (!wants_pixel_statistics_) return 0;
  if (!column.stored_statistics) return std::llround(std::sqrt(column.clip.size())) + 1;
  const int64_t stride = (dataset_.size() + kEpisodesSampledForQuantiles - 1) / kEpisodesSampledForQuantiles;
  return number % stride == 0 ? 1 : 0;
}

Place EpisodeCoder::place_of(const CameraWork& work) const {
  return {.episode = work.episode, .feature = dataset_.schema().features[cameras_[work.camera].feature].name};
}

std::vector<EpisodeCoder::CameraWork> EpisodeCoder::begin(Episode& episode, int64_t number) const {
  std::vector<CameraWork> all;
  for (size_t camera = 0; camera < cameras_.size(); ++camera) {
    CameraWork& work = all.emplace_back(CameraWork{&episode.columns[cameras_[camera].feature], number, camera});
    if (episode.length > 0) within(place_of(work), [&] { plan(work); });
  }
  return all;
}

void EpisodeCoder::plan(CameraWork& work) const {
  const CameraPlan& camera = cameras_[work.camera];
  const Clip& clip = work.column->clip;
  work.is_recoded = !camera.copies(clip);
  camera.require_nothing_lost(clip, !work.is_recoded);
  if (work.is_recoded) {
    work.recoder = std::make_unique<PiecewiseRecoder>(clip, camera.encoder, wants_pixel_statistics_, scratch_);
    work.piece_count = work.recoder->piece_count();
  } else {
    const Padding padding = padding_of(clip).value_or(Padding());
    work.lead_in_frames = padding.before + padding.after;
    work.piece_count = 1;
  }
}

void EpisodeCoder::do_piece(CameraWork& work, size_t piece) const {
  Column& column = *work.column;
  within(place_of(work), [&] {
    if (!work.is_recoded) {
      if (!kept_files_.empty()) column.clip = kept_files_[work.camera]->marked(column.clip, work.episode);
      const int64_t frames = frames_to_sample(column, work.episode);
      if (frames > 0) column.pixels = std::make_shared<PixelHistogram>(sample_pixels(column.clip, frames));
    } else if (std::optional<Clip> whole = work.recoder->code(piece)) {
      column = {.clip = std::move(*whole)};
      if (wants_pixel_statistics_) column.pixels = std::make_shared<PixelHistogram>(work.recoder->pixels());
      work.recoder.reset();  // It holds the source's pictures.
    }
  });
}

}  // namespace robospool
