#include "jobs/write/episode_coder.h"

#include <cmath>

#include "media/video_writer.h"

namespace robospool {
namespace {

/// Where the source's statistics are kept, one frame from each of this many episodes gives the overall quantiles.
constexpr int64_t kEpisodesSampledForQuantiles = 32;

}  // namespace

EpisodeCoder::EpisodeCoder(const Dataset& dataset, std::vector<CameraPlan> cameras, bool wants_pixel_statistics)
    : dataset_(dataset), cameras_(std::move(cameras)), wants_pixel_statistics_(wants_pixel_statistics) {}

int64_t EpisodeCoder::frames_to_sample(const Column& column, int64_t number) const {
  if (!wants_pixel_statistics_) return 0;
  if (!column.stored_statistics) return std::llround(std::sqrt(column.clip.size())) + 1;
  const int64_t stride = (dataset_.size() + kEpisodesSampledForQuantiles - 1) / kEpisodesSampledForQuantiles;
  return number % stride == 0 ? 1 : 0;
}

EpisodeCoder::Outcome EpisodeCoder::prepare(Episode& episode, int64_t number, size_t camera) const {
  const CameraPlan& plan = cameras_[camera];
  Column& column = episode.columns[plan.feature];
  if (episode.length == 0) return {};
  return within({.episode = number, .feature = dataset_.schema().features[plan.feature].name}, [&] {
    const bool is_copied = plan.copies(column.clip);
    plan.require_nothing_lost(column.clip, is_copied);
    if (is_copied) {
      if (const int64_t frames = frames_to_sample(column, number)) {
        column.pixels = std::make_shared<PixelHistogram>(sample_pixels(column.clip, frames));
      }
      const Padding padding = padding_of(column.clip).value_or(Padding());
      return Outcome{.lead_in_frames = padding.before + padding.after};
    }
    const auto pixels = wants_pixel_statistics_ ? std::make_shared<PixelHistogram>() : nullptr;
    column = {.clip = recode(column.clip, plan.encoder, pixels.get()), .pixels = pixels};
    return Outcome{.is_recoded = true};
  });
}

}  // namespace robospool
