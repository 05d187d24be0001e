#include "jobs/check/takes/following.h"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "jobs/check/takes/pace.h"

namespace robospool::takes {
namespace {

// Shares of a joint's usual reach.
constexpr double kDeadDrive = 0.25;
constexpr double kArmStallDrive = 0.15;
constexpr double kJointStallDrive = 0.35;
/// A stall that ends with a leap to the command needs only this part of those.
constexpr double kCatchUpShare = 0.3;
constexpr double kStallTolerance = 0.005;
/// Deltas often push against something, which still makes the state tremble.
constexpr double kSummedStallTolerance = 0.0005;

constexpr double kStallSeconds = 0.5;
constexpr double kLagStepSeconds = 0.1;
/// The correlation below which an episode does not tell its own lag.
constexpr double kLagFit = 0.6;
/// No sound arm is later than this, or earlier than its commands.
constexpr double kLatestSeconds = 0.4;
constexpr double kEarliestSeconds = 0.1;

/// One arm in one episode.
class ArmJudge {
 public:
  ArmJudge(const ArmHabit& habit, const DatasetInfo& info, int64_t number, const Motion& motion,
           std::vector<Lapse>& findings)
      : habit_(habit),
        arm_(habit.arm),
        info_(info),
        number_(number),
        length_(motion.length()),
        findings_(findings),
        paths_(paths_of(habit.arm, motion, info)),
        telling_(habit.telling_among(paths_)),
        lag_(best_lag_of(telling_, info)) {}

  void judge() {
    std::vector<size_t> dead;
    size_t driven = 0;
    for (size_t j = 0; j < paths_.size(); ++j) {
      if (drive(j) < kDeadDrive) continue;
      const bool is_dead_joint = is_dead(j);
      if (is_dead_joint) dead.push_back(j);
      driven += is_dead_joint || habit_.joints[j].follows;
    }
    if (dead.size() > 1 && dead.size() == driven) {
      return report("follower-not-following", {},
                    fmt::format("it stands still throughout, while '{}' moves", action()));
    }
    if (!dead.empty()) return report_dead(dead);
    if (report_arm_stall() || report_unrelated() || report_stray_joint()) return;
    report_lag();
    if (!arm_.is_summed) report_offset();
  }

 private:
  const std::string& action() const { return info_.schema.features[arm_.action].name; }
  double drive(size_t j) const { return habit_.drive_of(j, paths_[j].command); }

  void report(std::string code, Stretch stall, std::string message) {
    const auto step = stall.size() > 0 ? std::optional(stall.first) : std::nullopt;
    findings_.push_back(
        {{.code = std::move(code),
          .message = std::move(message),
          .place = {.episode = number_, .step = step, .feature = info_.schema.features[arm_.state].name}},
         stall});
  }

  double fit_at(int64_t lag) const {
    double sum = 0;
    for (const JointPath* path : telling_) sum += path->fit_at(lag);
    return telling_.empty() ? 0 : sum / static_cast<double>(telling_.size());
  }

  bool is_dead(size_t j) const {
    const JointPath& path = paths_[j];
    const JointHabit& joint = habit_.joints[j];
    const double range = range_of(path.state);
    const bool is_far_less = range < 0.1 * drive(j) * joint.state_reach;
    if (joint.follows && !arm_.is_summed && !arm_.joints[j].may_grip) return is_far_less;
    if (!is_flat(path.state) || is_flat(path.command)) return false;
    if (is_far_less) return joint.follows || arm_.is_mirrored;
    // It may be dead in every episode, so that its usual reach says nothing.
    if (joint.follows || !arm_.is_mirrored || arm_.is_summed) return false;
    return range == 0 || (habit_.shares_units && range < 0.02 * range_of(path.command));
  }

  void report_dead(std::span<const size_t> dead) {
    std::vector<std::string_view> names;
    for (const size_t j : dead) names.emplace_back(arm_.joints[j].name);
    const JointPath& path = paths_[dead.front()];
    report("joint-dead", {},
           dead.size() == 1
               ? fmt::format("{} stays at {:.4g} throughout, while its command in '{}' moves by {:.3g}", names.front(),
                             path.state.front(), action(), range_of(path.command))
               : fmt::format("{} stand still throughout, while '{}' moves them", fmt::join(names, ", "), action()));
  }

  /// The longest stretch in which these joints all stand, while at least `needed` of them are commanded to move.
  Stretch longest_stall(std::span<const size_t> joints, double least_drive, size_t needed) const {
    const double tolerance = arm_.is_summed ? kSummedStallTolerance : kStallTolerance;
    const int64_t shortest = whole_steps(kStallSeconds, info_, 5);
    const int64_t lag = is_lag_sound_ ? lag_ : habit_.lag;
    Stretch longest;
    for (int64_t first = 0, step = 1; step <= length_; ++step) {
      const auto has_left = [&](size_t j) {
        return std::abs(paths_[j].state[step] - paths_[j].state[first]) > tolerance * habit_.joints[j].state_reach;
      };
      if (step < length_ && std::ranges::none_of(joints, has_left)) continue;
      // The commands at the stretch's end are those of the motion after it.
      const int64_t from = first + std::max<int64_t>(0, -lag);
      const int64_t count = step - std::max<int64_t>({0, lag, habit_.lag}) - 1 - from;
      const auto drive_in = [&](size_t j) {
        const bool is_held = range_of(paths_[j].given.subspan(from, count)) == 0;
        return is_held ? 0 : habit_.drive_of(j, Series(paths_[j].command).subspan(from, count));
      };
      const auto is_driven = [&](size_t j) { return drive_in(j) >= least_drive; };
      const auto catches_up = [&](size_t j) {
        if (step + 1 >= length_) return false;
        const Series state = paths_[j].state;
        const double leap = std::abs(state[step] - state[step - 1]);
        const double least = kCatchUpShare * least_drive;
        return leap > 3 * std::abs(state[step + 1] - state[step]) && leap >= least * habit_.joints[j].state_reach &&
               drive_in(j) >= least;
      };
      if (step - first >= std::max(shortest, longest.size()) && count > 1 &&
          (std::cmp_greater_equal(std::ranges::count_if(joints, is_driven), needed) ||
           std::ranges::any_of(joints, catches_up))) {
        longest = {first, step};
      }
      first = step;
    }
    return longest;
  }

  bool can_stall(size_t j) const { return habit_.joints[j].follows && !arm_.joints[j].may_grip && !paths_[j].empty(); }

  bool report_arm_stall() {
    std::vector<size_t> joints;
    for (size_t j = 0; j < paths_.size(); ++j) {
      if (can_stall(j)) joints.push_back(j);
    }
    if (joints.size() < 2) return false;
    const Stretch stall = longest_stall(joints, kArmStallDrive, joints.size() > 3 ? 2 : 1);
    if (stall.size() == 0) return false;
    report("follower-not-following", stall,
           fmt::format("it stands still from step {} to {}, while '{}' moves", stall.first, stall.end - 1, action()));
    return true;
  }

  bool report_unrelated() {
    if (telling_.size() < 2) return false;
    std::vector<double> fits, usual;
    for (const JointPath* path : telling_) {
      fits.push_back(path->fit_at(lag_));
      usual.push_back(arm_.is_presumed ? 1 : habit_.joints[path - paths_.data()].fit);
    }
    if (quantile_of(fits, 0.6) >= (arm_.is_summed ? 0.5 : 0.65) * median_of(usual)) return false;
    report(
        "follower-not-following", {},
        fmt::format("it moves, but not as '{}' says: their correlation is {:.2f} at best", action(), median_of(fits)));
    return true;
  }

  bool report_stray_joint() {
    if (arm_.is_summed) return false;
    for (size_t j = 0; j < paths_.size(); ++j) {
      if (!can_stall(j)) continue;
      const std::string& name = arm_.joints[j].name;
      if (const Stretch stall = longest_stall(std::span(&j, 1), kJointStallDrive, 1); stall.size() > 0) {
        report("joint-dead", stall,
               fmt::format("{} stays at {:.4g} from step {} to {}, while its command in '{}' moves", name,
                           paths_[j].state[stall.first], stall.first, stall.end - 1, action()));
        return true;
      }
      if (const double fit = paths_[j].fit_at(lag_);
          drive(j) >= kDeadDrive && habit_.joints[j].fit > 0.85 && fit < 0.1) {
        report("joint-dead", {},
               fmt::format("{} does not follow its command in '{}': their correlation is {:.2f}, and usually {:.2f}",
                           name, action(), fit, habit_.joints[j].fit));
        return true;
      }
    }
    return false;
  }

  /// Whether the episode's own lag explains it markedly better than this one.
  bool beats(int64_t lag) const { return 1 - fit_at(lag) > 1.25 * (1 - fit_at(lag_)) + 0.01; }

  void report_lag() {
    // One joint may be held back by an object, or fit another lag by chance.
    if (!is_lag_sound_ || telling_.size() < 2) return;
    const int64_t latest = whole_steps(kLatestSeconds, info_, 3);
    const int64_t earliest = 1 - whole_steps(kEarliestSeconds, info_, 2);
    const auto is_possible = [&](int64_t lag) { return lag >= earliest && (lag <= latest || !info_.fps); };
    const double margin = std::max<double>(whole_steps(kLagStepSeconds, info_, 2), 2.5 * habit_.lag_spread);
    const bool is_usual_sound = is_possible(habit_.lag);
    const bool is_unusual = is_usual_sound && std::abs(lag_ - habit_.lag) >= margin && beats(habit_.lag);
    const int64_t sound = is_usual_sound ? habit_.lag : lag_ > 0 ? latest / 2 : 0;
    const bool is_sure = fit_at(lag_) >= (is_usual_sound ? kFollowingFit : 0.8);
    if (!is_unusual && (is_possible(lag_) || !is_sure || !beats(sound))) return;
    const auto in_words = [&](int64_t lag) {
      return fmt::format("{} {}", steps_as_text(std::abs(lag), info_), lag < 0 ? "ahead of" : "behind");
    };
    report("state-lag", {},
           fmt::format("it is {} '{}'{}", in_words(lag_), action(),
                       is_unusual ? fmt::format(", and usually {} it", in_words(habit_.lag)) : ""));
  }

  void report_offset() {
    for (size_t j = 0; j < paths_.size(); ++j) {
      const JointHabit& joint = habit_.joints[j];
      if (!joint.follows || paths_[j].empty()) continue;
      const std::vector<double> errors = errors_of(paths_[j], joint.gain, is_lag_sound_ ? lag_ : habit_.lag);
      const double offset = median_of(errors) - joint.offset;
      if (std::abs(offset) < joint.offset_margin) continue;
      // A load or an object holds a joint off for a part of the episode only, and not from its start.
      const double least = quantile_of(errors, offset > 0 ? 0.05 : 0.95) - joint.offset;
      if (least / offset < (arm_.joints[j].may_grip ? 0.5 : 0.25)) continue;
      if ((errors.front() - joint.offset) / offset < 0.25) continue;
      if (arm_.joints[j].may_grip && (drive(j) < kDeadDrive || paths_[j].fit_at(lag_) < 0.9)) continue;
      return report("joint-offset", {},
                    fmt::format("{} is {:.3g} {} where '{}' tells it to be, throughout", arm_.joints[j].name,
                                std::abs(offset), offset > 0 ? "above" : "below", action()));
    }
  }

  const ArmHabit& habit_;
  const Arm& arm_;
  const DatasetInfo& info_;
  const int64_t number_;
  const int64_t length_;
  std::vector<Lapse>& findings_;
  const std::vector<JointPath> paths_;
  const std::vector<const JointPath*> telling_;
  const int64_t lag_;
  const bool is_lag_sound_ = fit_at(lag_) >= kLagFit;
};

/// For a dataset in which no state was found to follow, which may be because none ever moves.
std::optional<Finding> standing_robot(const DatasetInfo& info, int64_t number, const Motion& motion) {
  const Motion::Track* state = nullptr;
  const Motion::Track* command = nullptr;
  const auto range = [](const Motion::Track* track) { return track == nullptr ? -1 : track->max - track->min; };
  for (const Motion::Track& track : motion.tracks()) {
    if (track.role == Role::State && !is_flat(track.values)) return std::nullopt;
    if (track.role == Role::State && range(&track) > range(state)) state = &track;
    const bool commands = track.role == Role::Action || track.role == Role::Target || track.is_change;
    if (commands && range(&track) > range(command) && !is_flat(track.values)) command = &track;
  }
  if (state == nullptr || command == nullptr || range(state) > 0.02 * range(command)) return std::nullopt;
  const std::vector<Feature>& features = info.schema.features;
  // A gripper that is the only state need not be used.
  if (value_count(features[state->feature].shape) < 2 || !is_action(features[command->feature])) return std::nullopt;
  return Finding{
      .code = "follower-not-following",
      .message = fmt::format("it stands still throughout, while '{}' moves", features[command->feature].name),
      .place = {.episode = number, .feature = features[state->feature].name}};
}

}  // namespace

Following::Following(const DatasetInfo& info, std::span<const Motion* const> sample) : info_(info) {
  std::vector<const Motion*> usable;
  for (const Motion* motion : sample) {
    if (motion->length() >= kStepsToFollow) usable.push_back(motion);
  }
  for (Arm& arm : find_arms(info, usable)) habits_.push_back(habit_of(std::move(arm), info, usable));
}

std::vector<Finding> Following::disorders() const {
  std::vector<Finding> findings;
  for (const ArmHabit& habit : habits_) {
    if (!habit.arm.is_reordered) continue;
    std::vector<std::string> pairs;
    pairs.reserve(habit.arm.joints.size());
    for (const Joint& joint : habit.arm.joints) pairs.push_back(fmt::format("{} is {}", joint.command, joint.name));
    findings.push_back(
        {.code = "action-order-differs",
         .message = fmt::format("its elements are in another order than those of '{}': by its values, {}",
                                info_.schema.features[habit.arm.state].name, fmt::join(pairs, ", ")),
         .place = {.feature = info_.schema.features[habit.arm.action].name}});
  }
  return findings;
}

std::vector<Lapse> Following::judge(int64_t number, const Motion& motion) const {
  std::vector<Lapse> findings;
  if (motion.length() < kStepsToFollow) return findings;
  for (const ArmHabit& habit : habits_) ArmJudge(habit, info_, number, motion, findings).judge();
  if (habits_.empty()) {
    if (std::optional<Finding> finding = standing_robot(info_, number, motion))
      findings.push_back({std::move(*finding)});
  }
  return findings;
}

}  // namespace robospool::takes
