#include "formats/log/columns.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "formats/log/transforms.h"
#include "media/bare_video.h"
#include "model/columns.h"

namespace robospool::logs {
namespace {

constexpr double kLongestLossSeconds = 1;

std::vector<int64_t> samples_at(const streams::Grid& grid, const Track& track, streams::Policy policy) {
  if (policy != streams::Policy::All) return streams::pick(*track.times, grid, policy);
  const std::vector<int64_t> bounds = streams::sample_bounds(*track.times, grid);
  std::vector<int64_t> samples(bounds.back() - bounds.front());
  std::iota(samples.begin(), samples.end(), bounds.front());
  return samples;
}

ArrayPtr listed_by_step(const ArrayPtr& samples, const streams::Grid& grid, const Track& track) {
  std::vector<int64_t> counts = streams::sample_bounds(*track.times, grid);
  std::adjacent_difference(counts.begin(), counts.end(), counts.begin());
  return listed(samples, std::span(counts).subspan(1));
}

std::vector<double> rows_at(const streams::Grid& grid, const Track& track, const Numbers& numbers,
                            streams::Policy policy, const std::vector<int64_t>& quaternions = {}) {
  if (policy == streams::Policy::Linear && !track.is_static) {
    return streams::interpolate(*track.times, numbers.read(track.slot), track.width, grid, quaternions);
  }
  constexpr int64_t kNumbersInRead = 1 << 16;
  const std::vector<int64_t> samples = samples_at(grid, track, policy);  // They ascend.
  if (track.width == 0) return {};
  std::vector<double> rows;
  std::vector<double> values;
  int64_t start = 0;
  for (const int64_t sample : samples) {
    const int64_t first = sample * track.width;
    if (first + track.width > start + std::ssize(values)) {
      start = first;
      const int64_t left = (samples.back() + 1) * track.width - first;
      values = numbers.read(track.slot, first, std::min(left, std::max(kNumbersInRead, track.width)));
    }
    rows.insert(rows.end(), values.begin() + (first - start), values.begin() + (first - start) + track.width);
  }
  return rows;
}

/// A camera that drops out leaves a running policy with its last picture too. But after a lost packet the camera went
/// on, so a picture that is held for long pairs the actions with a scene that nobody saw.
void require_short_losses(const streams::Grid& grid, const Track& track, const std::vector<int64_t>& chosen,
                          const std::string& topic) {
  const std::vector<int64_t>& spoilt = track.spoilt_times;
  for (int64_t step = 0; step < grid.steps && !spoilt.empty(); ++step) {
    const auto [from, to] = std::minmax({(*track.times)[chosen[step]], grid.time_of(step)});
    if (static_cast<double>(to - from) <= kLongestLossSeconds * streams::kNanosecondsPerSecond) continue;
    const auto next = std::ranges::upper_bound(spoilt, from);
    if (next == spoilt.end() ||
        (chosen[step] + 1 < std::ssize(*track.times) && *next > (*track.times)[chosen[step] + 1]))
      continue;
    throw Error(ErrorKind::Corrupt, "after a lost packet, {} has no sound picture for more than {:g} s", topic,
                kLongestLossSeconds)
        .at({.step = step})
        .classify("video-interrupted")
        .advise(fmt::format("Leave the episode out with --drop-episodes, or the camera with {} {}.\n"
                            "To keep what lies on either side as episodes, give --recipe a file with:\n"
                            "[source]\ngap = {:g}",
                            kSkipTopics, shell_quoted(topic), kLongestLossSeconds));
  }
}

Bytes read_frame(const Recording& recording, const FrameSource& frame) {
  const Bytes payload = recording.read(frame.locator);
  Decoder decoder(*frame.decoder);
  return frame_of_picture(decoder.decode(view_of(payload)), payload);
}

}  // namespace

ArrayPtr numbers_at(const streams::Grid& grid, const ChosenStream& stream, const RecordingIndex& recording,
                    const Numbers& numbers) {
  const std::vector<const Track*> tracks = tracks_of(stream, recording);
  const streams::Policy policy = stream.request.policy;
  const int64_t width = std::ssize(stream.request.elements);
  const int64_t count = std::ssize(samples_at(grid, *tracks.front(), policy));
  std::vector<double> values(count * width);
  if (stream.content == Series::Content::Pose) {
    for (int64_t row = 0; row < count; ++row) values[row * kPoseWidth + kPoseWidth - 1] = 1;
    for (const Track* edge : tracks) follow_edges(values, rows_at(grid, *edge, numbers, policy, {3}), edge->is_inverse);
  } else if (stream.content == Series::Content::Joints) {
    for (int64_t i = 0; i < width; ++i) {
      const std::vector<double> own = rows_at(grid, *tracks[i], numbers, policy);
      for (int64_t row = 0; row < count; ++row) values[row * width + i] = own[row];
    }
  } else {
    const std::vector<std::string>& names = recording.find(stream.request.topic, stream.request.field)->names;
    const std::vector<double> all = rows_at(grid, *tracks.front(), numbers, policy, streams::quaternions_among(names));
    for (int64_t i = 0; i < width; ++i) {
      const int64_t from = std::ranges::find(names, stream.request.elements[i]) - names.begin();
      for (int64_t row = 0; row < count; ++row) values[row * width + i] = all[row * std::ssize(names) + from];
    }
  }
  const Shape shape = stream.feature.dtype == DType::Bool ? Shape() : Shape{width};
  const ArrayPtr rows = shaped(number_column(values, stream.feature.dtype), shape, count);
  return policy == streams::Policy::All ? listed_by_step(rows, grid, *tracks.front()) : rows;
}

ArrayPtr sample_times_at(const streams::Grid& grid, const Track& track) {
  return listed_by_step(number_column(streams::sample_offsets(*track.times, grid)), grid, track);
}

ArrayPtr texts_at(const streams::Grid& grid, const Track& track, streams::Policy policy) {
  std::vector<std::string_view> texts;
  for (const int64_t sample : streams::pick(*track.times, grid, policy)) texts.emplace_back(track.texts[sample]);
  return text_column(texts);
}

Clip frames_at(const streams::Grid& grid, const ChosenStream& stream, const RecordingIndex& recording) {
  const Series& series = require_series(recording, stream.request.topic, stream.request.field);
  const Track& track = series.tracks.front();
  std::vector<int64_t> chosen = streams::pick(*track.times, grid, stream.request.policy);
  const auto reader_of = [&](std::vector<FrameSource> frames) {
    // The frames point to the decoders.
    return [log = recording.recording, decoders = series.decoders, frames = std::move(frames)](int64_t frame) {
      return read_frame(log, frames[frame]);
    };
  };
  std::vector<FrameSource> frames;
  if (!is_video(series.form.coding)) {
    frames.reserve(chosen.size());
    for (const int64_t sample : chosen) frames.push_back(track.frames[sample]);
    return Clip::of_stills(series.form.coding, series.form.shape, grid.steps, reader_of(std::move(frames)));
  }
  require_short_losses(grid, track, chosen, series.topic);
  int64_t first = chosen.front();
  while (first > 0 && !track.frames[first].packet.is_key) --first;
  frames.assign(track.frames.begin() + first, track.frames.begin() + chosen.back() + 1);
  std::vector<BarePacket> packets(frames.size());
  std::ranges::transform(frames, packets.begin(), &FrameSource::packet);
  for (int64_t& frame : chosen) frame -= first;
  return Clip::of_video(bare_video(series.form.coding, packets, reader_of(std::move(frames))), series.form.shape,
                        std::move(chosen));
}

}  // namespace robospool::logs
