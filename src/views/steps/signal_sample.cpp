#include "views/steps/signal_sample.h"

#include <algorithm>
#include <cmath>

#include "model/columns.h"
#include "model/feature_roles.h"

namespace robospool::fitting {
namespace {

constexpr int64_t kGap = kLags.back() + 1;

}  // namespace

Sample sample_signals(const Dataset& source, const SampleLimits& most) {
  const Schema& schema = source.schema();
  Sample sample;
  std::vector<size_t> positions;
  int64_t action_elements = 0;
  int64_t state_elements = 1;
  for (size_t i = 0; i < schema.features.size(); ++i) {
    const Feature& feature = schema.features[i];
    if (!is_small_signal(feature) || value_count(feature.shape) == 0) continue;
    const bool is_open = has_role(feature, Role::Action);
    const bool is_state = !is_open && has_role(feature, Role::State);
    const bool is_change =
        !most.is_check && (has_role(feature, Role::Delta) || (has_role(feature, Role::Velocity) && is_action(feature)));
    const int64_t width = value_count(feature.shape);
    const SampledFeature sampled = {i, roles_of(feature), std::vector<Series>(width)};
    if (is_open || is_change) sample.actions.push_back(sampled);
    if (is_state) sample.states.push_back(sampled);
    if (is_open || is_change || is_state) positions.push_back(i);
    action_elements += is_open ? width : is_change ? 1 : 0;
    state_elements += is_state ? width : 0;
  }
  if (sample.actions.empty() || (most.is_check && sample.states.empty())) return {};

  const int64_t count = std::min(source.size(), most.episodes);
  int64_t room = std::clamp<int64_t>(most.products / (action_elements * state_elements), 1000, 20'000);
  for (int64_t i = 0; i < count && room > 0; ++i) {
    Episode episode;
    try {
      episode = source.read_span(i * source.size() / count, {0, room}, request_for(schema, positions, Access::Sparse));
    } catch (const Error& error) {
      // The job will meet the damage itself, if it reads that episode at all.
      if (!is_about_the_data(error) && !(most.is_check && error.kind() == ErrorKind::Usage)) throw;
      continue;
    }
    room -= episode.length;
    for (auto* group : {&sample.actions, &sample.states}) {
      for (SampledFeature& feature : *group) {
        const std::vector<double> values = numbers_as_doubles(episode.columns[feature.position].values);
        for (size_t j = 0; j < values.size(); ++j) feature.elements[j % feature.elements.size()].push_back(values[j]);
        for (Series& series : feature.elements) series.insert(series.end(), kGap, std::nan(""));
      }
    }
  }
  return sample;
}

}  // namespace robospool::fitting
