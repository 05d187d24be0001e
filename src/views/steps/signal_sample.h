#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "model/dataset.h"

/// The actions and states of a few episodes, from which the actions' roles are inferred.
namespace robospool::fitting {

/// The steps by which a robot may trail its commands.
inline constexpr auto kLags = std::to_array<int64_t>({0, 1, 2, 4});

/// One element over the sampled episodes, end to end. Gaps of NaN keep lagged pairs from spanning two episodes.
using Series = std::vector<double>;

struct SampledFeature {
  size_t position;
  std::vector<RoleRun> runs;
  std::vector<Series> elements;
};

struct Sample {
  std::vector<SampledFeature> actions;
  std::vector<SampledFeature> states;
};

struct SampleLimits {
  int64_t episodes;
  /// Bounds the steps times the pairs of elements that are fitted.
  int64_t products;
  /// It is only a check on a job that does not need the roles.
  bool is_check;
};
inline constexpr SampleLimits kForEdits = {12, 20'000'000, false};
inline constexpr SampleLimits kForChecks = {4, 1'000'000, true};

/// It has no actions if there is nothing to infer.
Sample sample_signals(const Dataset& source, const SampleLimits& most);

}  // namespace robospool::fitting
