#include "formats/lerobot/check/audit_statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "formats/lerobot/companions/relative_actions.h"
#include "formats/lerobot/stored_statistics.h"
#include "model/columns.h"
#include "model/feature_roles.h"

namespace robospool::lerobot {
namespace {

constexpr double kQuantileSlack = 0.03;
/// How far a camera's mean may lie from that of a few decoded frames, on a scale of 1.
constexpr double kPictureSlack = 0.15;
constexpr int64_t kEpisodesDecoded = 16;
constexpr int64_t kFramesDecoded = 8;

/// Whether a policy normalises it, and so needs its statistics.
bool is_normalised(const Field& field) {
  if (field.feature.camera) return field.storage != Storage::Pixels;
  // lerobot's own tools choke on statistics under such a key, so writers leave them out.
  if (field.key.find("image") != std::string::npos) return false;
  return field.feature.is_dense_numbers() && (field.key.starts_with("observation") || field.key.starts_with("action"));
}

/// Writers have kept one entry for each position of the last axis, or for each value.
int64_t dimensions_in(const Statistics& stored, const Feature& feature) {
  return std::ssize(stored.mean) == value_count(feature.shape) ? std::ssize(stored.mean) : dimensions_of(feature.shape);
}

}  // namespace

StatisticsAudit::StatisticsAudit(CheckState& state)
    : state_(state),
      layout_(state.layout),
      file_(layout_.root / "meta/stats.json"),
      trains_on_overall_(layout_.info.version != "v2.1") {
  for (const Field& field : layout_.fields) {
    if (state.absent_cameras.contains(field.key)) continue;
    if (is_normalised(field) && (field.feature.camera || value_count(field.feature.shape) > 0))
      subjects_.push_back({&field, element_names_of(field.feature)});
  }
  if (layout_.episodes.empty()) return;
  read_overall();
  const Path per_episode = layout_.root / "meta/episodes_stats.jsonl";
  has_per_episode_ = layout_.info.is_v3() || per_episode.is_file();
  if (!has_per_episode_ && !trains_on_overall_) report_stale({.file = per_episode.str()}, false, "the file is missing");
}

void StatisticsAudit::read_overall() {
  if (!trains_on_overall_ && !file_.is_file()) return;
  try {
    const Json overall = read_json(file_);
    for (Subject& subject : subjects_) subject.stored = parse_statistics(member(overall, subject.field->key));
    has_overall_ = true;
  } catch (const Error& error) {
    if (!is_damage(error)) throw;
    if (layout_.rebuilt_footers.empty()) report_stale({.file = file_.str()}, true, error.cause());
  }
}

void StatisticsAudit::report_stale(const Place& place, bool is_overall, const std::string& message) {
  const Severity severity = is_overall == trains_on_overall_ ? Severity::Error : Severity::Warning;
  // All the features of one file go stale together, so they are one finding.
  state_.findings.add({"stats-stale",
                       severity,
                       place.feature.empty() ? message : fmt::format("for '{}', {}", place.feature, message),
                       {.file = place.file, .episode = place.episode}});
}

Place StatisticsAudit::place_of(const Field& field, int64_t episode) const {
  const Path file = layout_.info.is_v3() ? layout_.records->file_of(layout_.episodes[episode].record)
                                         : layout_.root / "meta/episodes_stats.jsonl";
  return {.file = file.str(), .episode = episode, .feature = field.key};
}

void StatisticsAudit::add(int64_t episode, const EpisodeRows& rows) {
  const EpisodeEntry& entry = layout_.episodes[episode];
  for (Subject& subject : subjects_) {
    if (!subject.field->feature.camera) {
      add_numbers(subject, episode, rows);
    } else if (has_per_episode_ && entry.record != kNoRecord) {
      add_camera(*subject.field, episode);
    }
  }
}

void StatisticsAudit::compare_episode(const Subject& subject, int64_t episode, const std::vector<double>& values) {
  const Field& field = *subject.field;
  const EpisodeEntry& entry = layout_.episodes[episode];
  if (!has_per_episode_ || entry.record == kNoRecord || state_.is_disturbed) return;
  Statistics stored;
  try {
    stored = parse_statistics(layout_.records->statistics(entry.record, field.key, /*complete=*/false));
  } catch (const Error& error) {
    if (!is_damage(error)) throw;
  }
  // Only editing needs those of v3, and it can do without.
  if (stored.mean.empty() && trains_on_overall_) return;
  const Statistics measured = moments_of(values, dimensions_in(stored, field.feature));
  const std::string difference =
      measured.not_finite > 0 ? "" : difference_between(stored, measured, subject.names, subject.stored.std);
  if (!difference.empty()) report_stale(place_of(field, episode), false, difference);
}

void StatisticsAudit::add_numbers(Subject& subject, int64_t episode, const EpisodeRows& rows) {
  const Feature& feature = subject.field->feature;
  const std::vector<double> values = numbers_as_doubles(rows.read(subject.field->key, feature.type()));
  compare_episode(subject, episode, values);

  const Statistics& stored = subject.stored;
  const size_t dimensions = dimensions_in(stored, feature);
  const Statistics measured = moments_of(values, dimensions);
  Ranks ranks;
  for (size_t q = 0; q < ranks.size() && stored.min.size() == dimensions && stored.max.size() == dimensions; ++q) {
    if (stored.quantiles[q].size() == dimensions) ranks[q].resize(dimensions);
    for (size_t dimension = 0; dimension < ranks[q].size(); ++dimension) {
      const double quantile = stored.quantiles[q][dimension];
      const double slack = slack_of(stored, dimension);
      for (size_t i = dimension; i < values.size(); i += dimensions) {
        ranks[q][dimension].below += values[i] < quantile - slack ? 1 : 0;
        ranks[q][dimension].up_to += values[i] <= quantile + slack ? 1 : 0;
      }
    }
  }
  std::vector<int64_t> far_out(ranks.front().empty() || ranks.back().empty() ? 0 : dimensions);
  for (size_t dimension = 0; dimension < far_out.size(); ++dimension) {
    const double low = stored.quantiles.front()[dimension];
    const double high = stored.quantiles.back()[dimension];
    const double margin = high - low + slack_of(stored, dimension);
    for (size_t i = dimension; i < values.size(); i += dimensions) {
      far_out[dimension] += values[i] < low - margin || values[i] > high + margin ? 1 : 0;
    }
  }
  const std::lock_guard lock(mutex_);
  subject.far_out.resize(far_out.size());
  std::ranges::transform(subject.far_out, far_out, subject.far_out.begin(), std::plus());
  ++subject.episodes;
  pool(subject.measured, measured);
  for (size_t q = 0; q < ranks.size(); ++q) {
    subject.ranks[q].resize(ranks[q].size());
    for (size_t dimension = 0; dimension < ranks[q].size(); ++dimension) {
      subject.ranks[q][dimension].below += ranks[q][dimension].below;
      subject.ranks[q][dimension].up_to += ranks[q][dimension].up_to;
    }
  }
}

void StatisticsAudit::add_camera(const Field& field, int64_t episode) {
  // Cameras' statistics go wrong by the writer, not by the episode, so a spread of episodes tells.
  const int64_t stride = (std::ssize(layout_.episodes) + kEpisodesDecoded - 1) / kEpisodesDecoded;
  if (episode % stride != 0) return;
  const EpisodeEntry& entry = layout_.episodes[episode];
  const Statistics stored = parse_statistics(layout_.records->statistics(entry.record, field.key, /*complete=*/false));
  if (stored.mean.empty() && trains_on_overall_) return;
  judge_camera(field, stored, place_of(field, episode), false);

  if (!state_.examination.is_thorough || field.storage != Storage::Video || field.feature.camera->is_depth) return;
  const CameraVideos& videos = layout_.videos.at(field.key);
  const Window& window = videos.windows[episode];
  if (window.file == kNoFile || stored.mean.size() != 3) return;
  const auto video = layout_.open_video(videos.files.path(window.file));
  const FrameRange range = frames_in(*video, window, layout_.info.fps);
  if (range.size() != entry.length) return;
  std::vector<int64_t> frames(range.size());
  std::iota(frames.begin(), frames.end(), range.first);
  const Clip clip = Clip::of_video(video, {video->height(), video->width()}, std::move(frames));
  const Statistics seen = statistics_of(sample_pixels(clip, kFramesDecoded), 255);
  for (size_t channel = 0; channel < 3; ++channel) {
    if (std::abs(stored.mean[channel] - seen.mean[channel]) <= kPictureSlack) continue;
    doubts_cameras_ = true;
    return report_stale(place_of(field, episode), false,
                        fmt::format("the stored mean of channel {} is {:.3f}, but the pictures give {:.3f}", channel,
                                    stored.mean[channel], seen.mean[channel]));
  }
}

void StatisticsAudit::judge_camera(const Field& field, const Statistics& stored, const Place& place, bool is_overall) {
  if (stored.mean.empty()) return report_stale(place, is_overall, "there are no statistics of it");
  if (field.feature.dtype != DType::UInt8) return;
  if (!std::ranges::all_of(stored.mean, [](double mean) { return mean >= 0 && mean <= 1.001; })) {
    doubts_cameras_ = true;
    return report_stale(place, is_overall, "its statistics are not on the scale from 0 to 1");
  }
  if (!has_collapsed_deviation(stored)) return;
  doubts_cameras_ = true;
  // lerobot_train puts ImageNet's numbers in their place, unless it is told not to.
  state_.findings.warn("stats-image-std-collapsed", place,
                       "its deviation is {:.2g}, though its values run from {:.2g} to {:.2g}",
                       std::ranges::min(stored.std), std::ranges::min(stored.min), std::ranges::max(stored.max));
}

void StatisticsAudit::compare_overall(const Subject& subject) {
  const Place place{.file = file_.str(), .feature = subject.field->key};
  if (subject.field->feature.camera) {
    if (trains_on_overall_ || !subject.stored.mean.empty()) judge_camera(*subject.field, subject.stored, place, true);
    return;
  }
  const int64_t episodes =
      std::ranges::count_if(layout_.episodes, [](const EpisodeEntry& entry) { return entry.length > 0; });
  if (subject.episodes != episodes || subject.measured.not_finite > 0) return;
  const ActionColumns columns = main_action_columns();
  const auto relative =
      subject.field->key == columns.action ? recognise_relative_actions(layout_, subject.stored) : std::nullopt;
  const std::string difference = difference_between(
      subject.stored, relative ? relative_moments(*relative, columns, episodes_of(layout_, columns)) : subject.measured,
      subject.names);
  if (!difference.empty()) return report_stale(place, true, difference);
  if (!relative) judge_quantiles(subject);
}

/// lerobot averages the quantiles of the episodes, so those of nearly every dataset are off. `check` tells only where
/// that does harm, and `repair` wherever it changes them.
void StatisticsAudit::judge_quantiles(const Subject& subject) const {
  const Place place{.file = file_.str(), .feature = subject.field->key};
  const auto count = static_cast<double>(subject.measured.count);
  const auto name_of = [&](size_t i) {
    return i < subject.names.size() ? fmt::format("'{}'", subject.names[i]) : fmt::format("dimension {}", i);
  };
  const auto worst = std::ranges::max_element(subject.far_out);
  if (worst != subject.far_out.end() && static_cast<double>(*worst - 1) > kQuantileSlack * count) {
    return state_.findings.warn("stats-quantiles-averaged", {.file = place.file},
                                "for '{}', the stored q01 and q99 put {:.0f}% of {} beyond -3 to 3", place.feature,
                                100 * static_cast<double>(*worst) / count, name_of(worst - subject.far_out.begin()));
  }
  if (!state_.examination.is_for_repair) return;
  for (size_t q = 0; q < kQuantiles.size(); ++q) {
    for (size_t dimension = 0; dimension < subject.ranks[q].size(); ++dimension) {
      const auto [below, up_to] = subject.ranks[q][dimension];
      const double share = std::clamp(kQuantiles[q], below / count, up_to / count);
      if (std::abs(share - kQuantiles[q]) <= kQuantileSlack + 1 / count) continue;
      return state_.findings.warn("stats-quantiles-averaged", {.file = place.file},
                                  "for '{}', {:.0f}% of {} lies below its stored {}", place.feature, 100 * share,
                                  name_of(dimension), kQuantileNames[q]);
    }
  }
}

void StatisticsAudit::conclude() {
  for (const Subject& subject : subjects_) {
    if (has_overall_ && !state_.is_disturbed) compare_overall(subject);
  }
  if (doubts_cameras_) state_.layout.trusts_statistics = false;
}

}  // namespace robospool::lerobot
