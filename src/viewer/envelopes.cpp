#include "viewer/envelopes.h"

#include <algorithm>
#include <cmath>

#include "model/columns.h"
#include "viewer/display.h"
#include "viewer/shown_episode.h"

namespace robospool::viewer {
namespace {

constexpr int64_t kMoments = 101;
constexpr size_t kMostInEnvelope = 64;

}  // namespace

Envelopes::Outline Envelopes::outline_of(int64_t episode) const {
  const Schema& schema = dataset_->schema();
  const std::vector<size_t> plotted = features_shown_as(schema, Display::Plot);
  Outline outline;
  try {
    const Episode content =
        dataset_->read(episode, request_for(schema, plotted, access_for_glance(*dataset_, episode)));
    if (content.length == 0) return outline;
    std::vector<int64_t> steps(kMoments);
    for (int64_t i = 0; i < kMoments; ++i) steps[i] = (i * (content.length - 1) + kMoments / 2) / (kMoments - 1);
    for (const size_t i : plotted) outline[i] = numbers_as_doubles(take_rows(content.columns[i].values, steps));
  } catch (const Error& error) {
    if (!is_about_the_data(error)) throw;
  }
  return outline;
}

std::vector<double> Envelopes::of(size_t feature, std::span<const int64_t> episodes) {
  const Feature& described = dataset_->schema().features[feature];
  if (display_of(described) != Display::Plot) throw Error(ErrorKind::Usage, "feature {} is not plotted", feature);
  if (episodes.size() > kMostInEnvelope) {
    throw Error(ErrorKind::Usage, "an envelope holds at most {} episodes", kMostInEnvelope);
  }
  std::vector<std::vector<double>> samples(kMoments * value_count(described.shape));
  for (const int64_t episode : episodes) {
    const auto outline = outlines_.get(episode, [&] { return std::make_shared<const Outline>(outline_of(episode)); });
    const auto values = outline->find(feature);
    if (values == outline->end() || values->second.size() != samples.size()) continue;
    for (size_t i = 0; i < samples.size(); ++i) {
      if (std::isfinite(values->second[i])) samples[i].push_back(values->second[i]);
    }
  }
  std::vector<double> bounds;
  bounds.reserve(2 * samples.size());
  for (std::vector<double>& values : samples) {
    if (values.empty()) values.push_back(NAN);
    std::ranges::sort(values);
    const size_t outside = (values.size() - 1) / 10;
    bounds.push_back(values[outside]);
    bounds.push_back(values[values.size() - 1 - outside]);
  }
  return bounds;
}

}  // namespace robospool::viewer
