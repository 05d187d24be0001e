#include "jobs/check/takes/habits.h"

#include <algorithm>
#include <cmath>

namespace robospool::takes {
namespace {

/// By episode and joint.
using SamplePaths = std::vector<std::vector<JointPath>>;

constexpr double kLeastReach = 0.25;
constexpr double kTellingDrive = 0.2;

bool is_about_one(double gain) { return gain > 0.8 && gain < 1.25; }

void learn_reaches(ArmHabit& habit, const SamplePaths& sample) {
  std::vector<double> reaches;
  for (size_t j = 0; j < habit.joints.size(); ++j) {
    std::vector<double> commands, states;
    for (const std::vector<JointPath>& paths : sample) {
      if (range_of(paths[j].command) == 0) continue;
      commands.push_back(range_of(paths[j].command));
      states.push_back(range_of(paths[j].state));
    }
    habit.joints[j] = {.reach = quantile_of(commands, 0.75), .state_reach = quantile_of(states, 0.75)};
    if (!commands.empty() && !habit.arm.joints[j].may_grip) reaches.push_back(habit.joints[j].reach);
  }
  const double least = kLeastReach * quantile_of(reaches, 0.7);
  for (size_t j = 0; j < habit.joints.size(); ++j) {
    JointHabit& joint = habit.joints[j];
    if (habit.arm.joints[j].may_grip || joint.reach >= least) continue;
    if (joint.reach > 0) joint.state_reach *= least / joint.reach;
    joint.reach = least;
  }
}

/// Returns the lag of each episode.
std::vector<int64_t> learn_fits(ArmHabit& habit, const SamplePaths& sample, const DatasetInfo& info) {
  std::vector<int64_t> lags;
  std::vector<double> sound_lags;
  std::vector<std::vector<double>> fits(habit.joints.size()), gains(habit.joints.size());
  for (JointHabit& joint : habit.joints) joint.follows = true;
  for (const std::vector<JointPath>& paths : sample) {
    const std::vector<const JointPath*> telling = habit.telling_among(paths);
    const int64_t lag = lags.emplace_back(best_lag_of(telling, info));
    std::vector<double> own;
    for (size_t j = 0; j < paths.size(); ++j) {
      if (habit.drive_of(j, paths[j].command) < kTellingDrive) continue;
      own.push_back(fits[j].emplace_back(paths[j].fit_at(lag)));
      if (own.back() >= kFollowingFit) gains[j].push_back(range_of(paths[j].state) / range_of(paths[j].command));
    }
    if (median_of(own) >= kFollowingFit) sound_lags.push_back(static_cast<double>(lag));
  }
  // Of two in the middle, the shorter is the sound one.
  habit.lag = std::llround(quantile_of(sound_lags, 0.499));
  habit.lag_spread = sound_lags.size() > 2 ? spread_of(sound_lags) : 0;

  std::vector<double> arm_gains;
  for (size_t j = 0; j < habit.joints.size(); ++j) {
    JointHabit& joint = habit.joints[j];
    joint.fit = quantile_of(fits[j], 0.67);
    joint.follows = joint.fit >= kFollowingFit;
    if (joint.follows) arm_gains.push_back(joint.gain = median_of(gains[j]));
  }
  habit.shares_units = !habit.arm.is_summed && is_about_one(median_of(arm_gains));
  for (size_t j = 0; j < habit.joints.size() && habit.shares_units; ++j) {
    // A joint that meets its limit ranges less than its command does. A gripper may have a unit of its own.
    double& gain = habit.joints[j].gain;
    if (is_about_one(gain) || (!habit.arm.joints[j].may_grip && gain > 0.5 && gain < 1)) gain = 1;
  }
  return lags;
}

void learn_offsets(ArmHabit& habit, const SamplePaths& sample, std::span<const int64_t> lags) {
  std::vector<double> least_margins(habit.joints.size());
  int64_t following = 0, centred = 0;
  for (size_t j = 0; j < habit.joints.size(); ++j) {
    JointHabit& joint = habit.joints[j];
    if (!joint.follows) continue;
    std::vector<double> offsets, scatters;
    for (size_t episode = 0; episode < sample.size(); ++episode) {
      if (sample[episode][j].empty()) continue;
      const std::vector<double> errors = errors_of(sample[episode][j], joint.gain, lags[episode]);
      offsets.push_back(median_of(errors));
      scatters.push_back(spread_of(errors));
    }
    joint.offset = median_of(offsets);
    least_margins[j] = std::max(4 * median_of(scatters), 0.1 * joint.gain * joint.reach);
    joint.offset_margin = std::max(least_margins[j], 6 * spread_of(offsets));
    ++following;
    centred += std::abs(joint.offset) < least_margins[j];
  }
  // Where the other joints are at their commands, an offset is a fault however many episodes have it.
  if (!habit.shares_units || centred < 2 || 2 * centred <= following) return;
  for (size_t j = 0; j < habit.joints.size(); ++j) {
    JointHabit& joint = habit.joints[j];
    if (joint.gain != 1 || habit.arm.joints[j].may_grip || std::abs(joint.offset) < 2 * least_margins[j]) continue;
    joint.offset = 0;
    joint.offset_margin = least_margins[j];
  }
}

}  // namespace

double ArmHabit::drive_of(size_t joint, Series command) const {
  return joints[joint].reach > 0 ? range_of(command) / joints[joint].reach : 0;
}

std::vector<const JointPath*> ArmHabit::telling_among(std::span<const JointPath> paths) const {
  const bool has_only_grippers = std::ranges::all_of(arm.joints, &Joint::may_grip);
  std::vector<const JointPath*> telling;
  for (size_t j = 0; j < paths.size(); ++j) {
    if (arm.joints[j].may_grip && !has_only_grippers) continue;
    if ((joints[j].follows || arm.is_presumed) && drive_of(j, paths[j].command) >= kTellingDrive) {
      telling.push_back(&paths[j]);
    }
  }
  return telling;
}

std::vector<double> errors_of(const JointPath& path, double gain, int64_t lag) {
  std::vector<double> errors;
  errors.reserve(path.state.size());
  for (int64_t t = std::max<int64_t>(0, -lag); t + std::max<int64_t>(0, lag) < std::ssize(path.state); ++t) {
    errors.push_back(path.state[t + lag] - gain * path.command[t]);
  }
  return errors;
}

ArmHabit habit_of(Arm arm, const DatasetInfo& info, std::span<const Motion* const> sample) {
  SamplePaths paths;
  for (const Motion* motion : sample) paths.push_back(paths_of(arm, *motion, info));
  const size_t joints = arm.joints.size();
  ArmHabit habit{std::move(arm), std::vector<JointHabit>(joints)};
  learn_reaches(habit, paths);
  const std::vector<int64_t> lags = learn_fits(habit, paths, info);
  if (!habit.arm.is_summed) learn_offsets(habit, paths, lags);
  return habit;
}

}  // namespace robospool::takes
