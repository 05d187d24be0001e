#include "formats/log/columns.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "formats/log/transforms.h"
#include "media/annex_b.h"
#include "model/columns.h"

namespace robospool::logs {
namespace {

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

/// `quaternions` are the places in a sample at which one starts. They are blended the short way round.
std::vector<double> blended_rows(const streams::Grid& grid, const Track& track, std::vector<double> values,
                                 const std::vector<int64_t>& quaternions) {
  for (const int64_t first : quaternions) {
    for (int64_t at = first + track.width; at < std::ssize(values); at += track.width) {
      double* q = &values[at];
      if (std::inner_product(q, q + 4, q - track.width, 0.0) < 0) std::transform(q, q + 4, q, std::negate());
    }
  }
  std::vector<double> rows = streams::interpolate(*track.times, values, track.width, grid);
  for (const int64_t first : quaternions) {
    for (int64_t at = first; at < std::ssize(rows); at += track.width) {
      double* q = &rows[at];
      const double length = std::sqrt(std::inner_product(q, q + 4, q, 0.0));
      if (length > 0) std::transform(q, q + 4, q, [&](double part) { return part / length; });
    }
  }
  return rows;
}

std::vector<double> rows_at(const streams::Grid& grid, const Track& track, const Numbers& numbers,
                            streams::Policy policy, const std::vector<int64_t>& quaternions = {}) {
  if (policy == streams::Policy::Linear && !track.is_static) {
    return blended_rows(grid, track, numbers.read(track.slot), quaternions);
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

/// The places of the names "x", "y", "z", "w" in a row, below any one path.
std::vector<int64_t> quaternions_among(const std::vector<std::string>& names) {
  std::vector<int64_t> places;
  for (int64_t i = 0; i + 3 < std::ssize(names); ++i) {
    const std::string path = names[i].substr(0, names[i].size() - 1);
    if (names[i] == path + "x" && names[i + 3] == path + "w") places.push_back(i);
  }
  return places;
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
    const std::vector<double> all = rows_at(grid, *tracks.front(), numbers, policy, quaternions_among(names));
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
  const std::vector<int64_t> bounds = streams::sample_bounds(*track.times, grid);
  std::vector<double> seconds;
  for (int64_t step = 0; step < grid.steps; ++step) {
    for (int64_t i = bounds[step]; i < bounds[step + 1]; ++i) {
      seconds.push_back(static_cast<double>((*track.times)[i] - grid.time_of(step)) / streams::kNanosecondsPerSecond);
    }
  }
  return listed_by_step(number_column(seconds), grid, track);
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
  if (!is_video(series.form.coding)) {
    std::vector<FrameSource> frames;
    frames.reserve(chosen.size());
    for (const int64_t sample : chosen) frames.push_back(track.frames[sample]);
    // The frames point to the decoders.
    auto read = [log = recording.recording, decoders = series.decoders, frames = std::move(frames)](int64_t frame) {
      return read_frame(log, frames[frame]);
    };
    return Clip::of_stills(series.form.coding, series.form.shape, grid.steps, std::move(read));
  }
  int64_t first = chosen.front();
  while (first > 0 && !track.frames[first].is_key) --first;
  std::vector<Bytes> packets;
  for (int64_t i = first; i <= chosen.back(); ++i) {
    // A copy, since the packet would keep its whole chunk in memory.
    packets.push_back(bytes_of(std::string(view_of(read_frame(recording.recording, track.frames[i])))));
  }
  for (int64_t& frame : chosen) frame -= first;
  return Clip::of_video(annex_b_video(series.form.coding, packets), series.form.shape, std::move(chosen));
}

}  // namespace robospool::logs
