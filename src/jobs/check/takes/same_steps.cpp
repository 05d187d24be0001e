#include "jobs/check/takes/same_steps.h"

#include <cmath>

#include "jobs/check/picture_check.h"
#include "jobs/check/takes/footage.h"
#include "jobs/check/takes/series.h"
#include "media/frame_reader.h"
#include "model/columns.h"

namespace robospool::takes {
namespace {

bool shows_the_same(const Clip& first, const Clip& second) {
  constexpr double kRecodedMean = 5;
  constexpr int kRecodedMost = 60;
  if (first.video() && second.video() && packet_sizes_of(first) == packet_sizes_of(second)) return true;
  FrameReader reader(2);
  std::vector<uint8_t> one(3 * kThumbnailSide * kThumbnailSide), other(one.size());
  for (const int64_t frame : {int64_t{0}, first.size() / 2}) {
    reader.read(first, frame, {one.data(), kThumbnailSide, kThumbnailSide});
    reader.read(second, frame, {other.data(), kThumbnailSide, kThumbnailSide});
    const Change change = change_between(one, other);
    if (change.mean > kRecodedMean || change.most > kRecodedMost) return false;
  }
  return true;
}

}  // namespace

void Residual::merge(const Residual& other) {
  squares_ += other.squares_;
  changes_ += other.changes_;
  count_ = other.count_;
}

double Residual::size() const { return count_ > 0 ? std::sqrt(squares_ / static_cast<double>(count_)) : 0; }

bool Residual::is_slight_beside(double range) const {
  constexpr double kRounding = 0.0003;
  constexpr double kNoise = 0.01;
  return size() <= kRounding * range || (size() <= kNoise * range && changes_ > 0.25 * squares_);
}

bool SameSteps::has_same_numbers(const Episode& first, const Episode& second, int64_t shift) const {
  const Stretch shared = overlap_of(first.length, second.length, shift);
  if (const auto task = dataset_.schema().task_position()) {
    const auto text_at = [&](const Episode& episode, int64_t step) {
      const std::vector<std::string_view> texts = texts_of(episode.columns[*task].values);
      return texts[texts.size() == 1 ? 0 : step];
    };
    if (text_at(first, shared.first) != text_at(second, shared.first + shift)) return false;
  }
  const Motion one(dataset_.schema(), signals_, first);
  const Motion other(dataset_.schema(), signals_, second);
  if (one.tracks().size() != other.tracks().size() || !one.moves(shared)) return false;
  struct Tally {
    Residual residual;
    double squared_ranges = 0;
  };
  std::map<size_t, Tally> features;
  for (size_t i = 0; i < one.tracks().size(); ++i) {
    const Motion::Track& track = one.tracks()[i];
    Residual residual;
    // An edit may change the last step's command, or a delta at either end.
    for (int64_t t = shared.first + 1; t + 1 < shared.end; ++t) {
      residual.add(track.values[t] - other.tracks()[i].values[t + shift]);
    }
    features[track.feature].residual.merge(residual);
    features[track.feature].squared_ranges += (track.max - track.min) * (track.max - track.min);
  }
  return std::ranges::all_of(features, [](const auto& entry) {
    return entry.second.residual.is_slight_beside(std::sqrt(entry.second.squared_ranges));
  });
}

bool SameSteps::has_same_pictures(int64_t first, int64_t second, int64_t shift) const {
  const Schema& schema = dataset_.schema();
  for (size_t i = 0; i < schema.features.size(); ++i) {
    if (!schema.features[i].is_colour_camera()) continue;
    try {
      const ReadRequest request = request_for(schema, {i}, Access::Sparse);
      const Clip one = dataset_.read(first, request).columns[i].clip;
      const Clip other = dataset_.read(second, request).columns[i].clip;
      const Stretch shared = overlap_of(one.size(), other.size(), shift);
      if (shared.size() > 0 &&
          !shows_the_same(one.slice(shared.first, shared.size()), other.slice(shared.first + shift, shared.size()))) {
        return false;
      }
    } catch (const Error& error) {
      // A camera that cannot be read has its own finding, and leaves the rest to decide.
      if (!is_about_the_data(error)) throw;
    }
  }
  return true;
}

bool SameSteps::operator()(int64_t first, int64_t second, int64_t shift) const {
  const Schema& schema = dataset_.schema();
  std::vector<size_t> features;
  for (size_t i = 0; i < signals_.size(); ++i) {
    if (signals_[i].is_small || i == schema.task_position()) features.push_back(i);
  }
  const ReadRequest request = request_for(schema, features, Access::Sparse);
  try {
    if (!has_same_numbers(dataset_.read(first, request), dataset_.read(second, request), shift)) return false;
  } catch (const Error& error) {
    if (!is_about_the_data(error)) throw;
    return false;
  }
  return has_same_pictures(first, second, shift);
}

}  // namespace robospool::takes
