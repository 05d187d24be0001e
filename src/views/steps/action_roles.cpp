// A target follows the state, and a delta or a velocity follows the state's change. So each element of an action is
// fitted to each element of the state in both ways, at a few lags, and a fit that is good and clearly the better of the
// two decides. Elements that the state does not show, such as a gripper's, are then judged by their own values and by
// their neighbours. Whatever is still in doubt keeps Role::Action.
//
// A name such as `delta_pose` speaks for most of a feature's elements, but not for a gripper or a quaternion among
// them. So the elements of changes are looked over too.

#include "views/steps/action_roles.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "base/text.h"
#include "model/customary_names.h"
#include "model/feature_roles.h"
#include "views/steps/held_rotations.h"
#include "views/steps/state_fits.h"

namespace robospool {
namespace {

using fitting::is_near;
using fitting::kNearlyExactFit;
using fitting::Sample;
using fitting::SampledFeature;
using fitting::Series;

/// The share of an element's variation that a fit must explain. Smooth curves resemble each other by chance, which
/// their changes do less.
constexpr double kGoodTargetFit = 0.8;
constexpr double kGoodChangeFit = 0.5;
constexpr double kVeryGoodFit = 0.95;

/// What an element's own values are like.
struct Profile {
  double lowest = 0;
  double highest = 0;
  bool is_whole = true;
  /// It spends most steps at one extreme or the other, as a gripper's command does.
  bool is_switch = false;

  bool is_zero() const { return lowest == 0 && highest == 0; }
  double size() const { return std::max(-lowest, highest); }
};

Profile profile_of(Series values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return {};
  const auto [lowest, highest] = std::ranges::minmax(values);
  Profile profile{lowest, highest,
                  std::ranges::all_of(values, [](double value) { return value == std::floor(value); })};
  const auto at_extremes = std::ranges::count_if(values, [&](double value) {
    return std::min(value - profile.lowest, profile.highest - value) <= 0.05 * (profile.highest - profile.lowest);
  });
  profile.is_switch = at_extremes * 10 >= std::ssize(values) * 7;
  return profile;
}

/// Finds the roles of one action's elements.
class ActionInference {
 public:
  ActionInference(const DatasetInfo& info, const SampledFeature& action, const std::vector<SampledFeature>& states)
      : feature_(info.schema.features[action.position]), fps_(info.fps), series_(action.elements), states_(states) {
    const std::vector<std::string> names = element_names_of(feature_);
    for (const RoleRun& run : action.runs) {
      for (int64_t i = run.first; i < run.end; ++i) {
        elements_.push_back({.role = run.role,
                             .is_open = run.role == Role::Action,
                             .is_gripper = is_named_as_gripper(names.empty() ? feature_.name : names[i]),
                             .profile = profile_of(series_[i]),
                             .is_named_change = is_change(run.role) && !is_declared(i)});
      }
    }
    for (const RoleRun& run : action.runs) {
      if (run.role == Role::Delta && run.rotation == Rotation::None) take_held_rotations(run);
    }
    find_rotations();
    take_named_rotations();
    for (int64_t i = 0; i < width(); ++i) {
      if (elements_[i].is_named_change) review_named_change(i);
    }
    for (int64_t i = 0; i < width(); ++i) {
      if (elements_[i].is_open && elements_[i].role == Role::Action) fit_to_states(i);
    }
    doubt_minority();
    tell_velocities_from_deltas();
    judge_quaternions();
    const std::vector<Element> fitted = elements_;
    for (int64_t i = 0; i < width(); ++i) {
      if (elements_[i].is_open && elements_[i].role == Role::Action) elements_[i].role = judge_unfitted(fitted, i);
    }
  }

  void declare_in(Feature& feature) const {
    for (int64_t i = 0; i < width(); ++i) {
      if (elements_[i].is_open && elements_[i].role != Role::Action)
        declare_role(feature, {elements_[i].role, i, i + 1});
    }
    for (const RoleRun& run : rotations_) declare_role(feature, run);
  }

  /// Few steps fit anything by chance, and so may a lone element unless its fit is very good.
  void declare_evident_in(Feature& feature) const {
    const auto steps = std::ranges::count_if(series_.front(), [](double value) { return std::isfinite(value); });
    if (steps < 16) return;
    for (int64_t i = 0; i < width(); ++i) {
      const Element& element = elements_[i];
      if (element.fit == 0 || element.role == Role::Action || element.profile.lowest == element.profile.highest)
        continue;
      const auto alike = std::ranges::count_if(
          elements_, [&](const Element& other) { return other.fit > 0 && other.role == element.role; });
      if (element.fit > kVeryGoodFit || (steps >= 100 && alike >= 2)) declare_role(feature, {element.role, i, i + 1});
    }
    for (const RoleRun& run : rotations_) declare_role(feature, {run.role, run.first, run.end});
  }

  /// The runs that are called changes, and may well be something else.
  const std::vector<RoleRun>& doubts() const { return doubts_; }

  bool is_zero(const RoleRun& run) const {
    return std::all_of(elements_.begin() + run.first, elements_.begin() + run.end,
                       [](const Element& one) { return one.profile.is_zero(); });
  }

 private:
  struct Element {
    Role role;
    /// Whether its role is ours to find.
    bool is_open;
    bool is_gripper = false;
    Profile profile;
    /// Nothing but a name says that it is a delta or a velocity.
    bool is_named_change = false;
    /// The state that it follows, if any, and which element of it.
    const SampledFeature* state = nullptr;
    int64_t followed = 0;
    /// The state's change over one step, for each unit of the action.
    double gain = 0;
    /// How well it follows that state.
    double fit = 0;
  };

  int64_t width() const { return std::ssize(series_); }
  /// After a position or a pose, or after each of two.
  bool is_where_grippers_are(int64_t index) const {
    if (width() == 14) return index % 7 == 6;
    return index == width() - 1 && width() > 3 && width() % 3 != 0;
  }

  static bool is_change(Role role) { return role == Role::Delta || role == Role::Velocity; }
  bool is_declared(int64_t index) const {
    return std::ranges::any_of(
        feature_.roles, [&](const RoleRun& run) { return run.end == 0 || (run.first <= index && index < run.end); });
  }
  std::span<Element> elements_of(const RoleRun& run) {
    return std::span(elements_).subspan(run.first, run.end - run.first);
  }

  void take_rotation(const RoleRun& run) {
    for (Element& element : elements_of(run)) {
      element.role = Role::Delta;
      element.is_named_change = false;
    }
    (run.rotation == Rotation::None ? doubts_ : rotations_).push_back(run);
  }

  /// What fit_to_states() would make of an element that is not open.
  Element fitted_copy(int64_t index) {
    const Element before = elements_[index];
    fit_to_states(index);
    return std::exchange(elements_[index], before);
  }

  void take_held_rotations(const RoleRun& delta) {
    for (RoleRun run : find_held_rotations(feature_, delta, series_)) {
      if (is_declared(run.first)) {
        if (run.rotation != Rotation::None) take_rotation(run);
        continue;
      }
      // It may be an orientation that stays near to no turn, beside a change of position.
      int64_t targets = 0;
      for (int64_t i = run.first; i < run.end; ++i) {
        const Element fitted = fitted_copy(i);
        targets += fitted.role == Role::Target && fitted.fit > kNearlyExactFit ? 1 : 0;
      }
      if (targets >= 3 && series_.front().size() > 20) run = {Role::Action, run.first, run.end};
      take_rotation(run);
    }
  }

  /// Whether these three elements are called a delta, and by one of these words.
  bool is_named_turn(int64_t first, std::initializer_list<std::string_view> words) const {
    for (int64_t i = first; i < first + 3; ++i) {
      if (!elements_[i].is_named_change || elements_[i].role != Role::Delta || !is_named_with(feature_, i, words))
        return false;
    }
    // A feature's name may list a position too, which then comes first.
    return width() < 6 || first > 0 || !is_named_with(feature_, 3, words);
  }

  void take_named_rotations() {
    for (int64_t first = 0; first + 3 <= width() && is_float(feature_.dtype); ++first) {
      const bool is_in_place = first % 3 == 0 || first % 7 == 3;
      if (!is_in_place || !is_named_turn(first, {"rotvec", "rot_vec", "axis_angle", "axisangle", "rotation_vector"}))
        continue;
      const RoleRun run = {Role::Delta, first, first + 3, Rotation::AxisAngle};
      // Larger ones are not in radians.
      const bool is_small =
          std::ranges::all_of(elements_of(run), [](const Element& one) { return one.profile.size() < 3.2; });
      if (!are_differences(run.first, run.end))
        take_rotation(is_small ? run : RoleRun{Role::Action, run.first, run.end});
    }
  }

  /// Finds a gripper or a flag that no name gives away, by its place and by how its values differ from the others'.
  void review_named_change(int64_t index) {
    Element& element = elements_[index];
    const Profile& own = element.profile;
    const bool is_command = is_action(feature_);
    const bool is_gripper = element.is_gripper && !is_named_as_gripper(feature_.name) &&
                            !is_named_with({.name = element_names_of(feature_).at(index)}, 0, {"delta", "vel"});
    if (own.is_zero() || (!is_command && element.role == Role::Velocity) || (width() < 4 && !is_gripper)) return;

    double others = 0;
    const bool has_fractions = !std::ranges::all_of(elements_, [](const Element& one) { return one.profile.is_whole; });
    for (int64_t i = 0; i < width(); ++i) {
      const Profile& other = elements_[i].profile;
      if (i == index || (other.is_whole && has_fractions)) continue;
      others = std::max(others, other.size());
    }
    const bool is_in_place = is_gripper || is_where_grippers_are(index);
    const bool stands_out = own.size() > 5 * others;
    const bool is_choice = own.is_whole && (has_fractions ? is_in_place || stands_out : is_in_place && others == 0);
    if (!is_in_place && !is_choice) return;

    const Element fitted = fitted_copy(index);
    if (fitted.gain > 0) return;
    const bool has_one_sign = own.lowest >= 0 || own.highest <= 0;
    const bool is_level = is_gripper ? has_one_sign || own.is_switch : has_one_sign && stands_out;
    if (fitted.fit > kVeryGoodFit || (is_choice && !is_key(index)) || (is_level && (is_gripper || own.is_switch))) {
      element.role = is_command ? Role::Target : Role::State;
      element.is_open = true;
    } else if (is_choice || is_level) {
      doubts_.push_back({Role::Action, index, index + 1});
    }
  }

  /// Keys and relative grippers give -1, 0 and 1, with 0 for "no change".
  bool is_key(int64_t index) const {
    const Profile& own = elements_[index].profile;
    return own.is_whole && own.lowest == -1 && own.highest == 1 && std::ranges::count(series_[index], 0.0) > 0;
  }

  void fit_to_states(int64_t index) {
    Element& element = elements_[index];
    if (element.profile.is_zero()) return;
    const fitting::ActionElement action{series_[index], index, element.profile.lowest == element.profile.highest,
                                        element.is_gripper || element.is_named_change};
    const fitting::StateFits fits = fitting::best_fits(action, states_, fps_);
    const auto beats = [](double fit, double other) { return 2 * (1 - fit) + 1e-6 < 1 - other; };
    // A gripper opens and closes around the arm's motion, which is no reason to add up its commands.
    const bool may_be_gripper = element.is_gripper || element.profile.is_switch;
    if (fits.change > (may_be_gripper ? 0.9 : kGoodChangeFit) && beats(fits.change, fits.target) &&
        beats(fits.change, fits.equality)) {
      element.role = Role::Delta;
      element.gain = fits.gain;
      element.fit = fits.change;
    } else if (fits.equality > kNearlyExactFit || (fits.target > kGoodTargetFit && beats(fits.target, fits.change))) {
      element.role = Role::Target;
      element.state = fits.state;
      element.followed = fits.followed;
      element.fit = std::max(fits.target, fits.equality);
    }
  }

  void tell_velocities_from_deltas() {
    // At a few steps a second, a robot that reaches only a part of each delta looks the same.
    if (!fps_ || *fps_ < 5) return;
    int votes = 0;
    for (const Element& element : elements_) {
      if (element.gain > 0) votes += is_near(element.gain, 1 / *fps_) ? 1 : -1;
    }
    for (Element& element : elements_) {
      if (element.gain > 0 && votes > 0 && !is_near(element.gain, 1)) element.role = Role::Velocity;
    }
  }

  /// Among many elements of a state, one may fit by chance. So an element needs a very good fit to differ from most.
  void doubt_minority() {
    const auto count = [&](Role role) { return std::ranges::count(elements_, role, &Element::role); };
    if (count(Role::Target) == count(Role::Delta)) return;
    const Role minority = count(Role::Target) < count(Role::Delta) ? Role::Target : Role::Delta;
    for (int64_t i = 0; i < width(); ++i) {
      Element& element = elements_[i];
      if (element.role != minority || element.fit == 0 || element.fit > kVeryGoodFit) continue;
      if (minority == Role::Target && (element.is_gripper || is_where_grippers_are(i))) continue;
      element.role = Role::Action;
      element.gain = 0;
    }
  }

  /// A quaternion that find_rotations() did not explain must not be added up, whatever its elements seem to follow. It
  /// is an orientation, unless it stays as near to "no turn" as a change over one step would.
  void judge_quaternions() {
    for (int64_t first = 0; first + 4 <= width(); ++first) {
      const auto own = std::span(elements_).subspan(first, 4);
      const auto overlaps = [&](const RoleRun& run) { return run.first < first + 4 && first < run.end; };
      if (std::ranges::any_of(rotations_, overlaps) || !std::ranges::all_of(own, &Element::is_open)) continue;
      if (std::ranges::all_of(own, [](const Element& one) { return one.profile.is_whole; })) continue;
      if (!fitting::is_quaternion(series_, first)) continue;
      const bool may_be_change = (own.front().profile.lowest > 0.9 || own.back().profile.lowest > 0.9) &&
                                 std::ranges::count(own, Role::Target, &Element::role) < 2;
      for (Element& element : own) {
        element = {
            .role = may_be_change ? Role::Action : Role::Target, .is_open = !may_be_change, .profile = element.profile};
      }
    }
  }

  Role judge_unfitted(const std::vector<Element>& fitted, int64_t index) const {
    const Element& element = fitted[index];
    const Profile& own = element.profile;
    // The nearest element with a role speaks for this one. Grippers do not, since they often differ from the rest.
    int64_t nearest = -1;
    for (int64_t i = 0; i < width(); ++i) {
      const bool speaks =
          fitted[i].role != Role::Action && !fitted[i].is_gripper &&
          !(fitted[i].role == Role::Target && fitted[i].profile.is_switch && fitted[i].profile.is_whole);
      if (speaks && (nearest < 0 || std::abs(i - index) < std::abs(nearest - index))) nearest = i;
    }
    const Role beside = nearest < 0 ? Role::Action : fitted[nearest].role;
    const bool is_beside_change = is_change(beside);
    const bool is_last = index == width() - 1 || is_where_grippers_are(index);

    if (own.is_zero()) {
      if (element.is_gripper || (is_beside_change && is_last)) return Role::Action;
      return is_beside_change || beside == Role::Target ? beside : Role::Action;
    }
    if (is_key(index)) return Role::Action;
    // Beside what is called a change, a gripper's values that lie around zero may be changes too.
    const bool is_around_zero = own.lowest < 0 && own.highest > 0 && !own.is_switch && !own.is_whole;
    if (element.is_gripper && is_around_zero && nearest >= 0 && fitted[nearest].is_named_change) return Role::Action;
    // Other whole numbers are choices, which cannot be added up.
    if (own.is_whole || element.is_gripper) return Role::Target;
    if (is_beside_change) {
      const double ratio = own.size() / fitted[nearest].profile.size();
      if (own.is_switch && (is_last || ratio > 5)) return Role::Target;
      const bool is_like_change = own.lowest < 0 && own.highest > 0 && ratio < 30 && !is_where_grippers_are(index);
      return is_like_change ? beside : Role::Action;
    }
    if (beside != Role::Target) return Role::Action;
    // An action that goes on where the state ends may drive something else, such as a base.
    const Element& neighbour = fitted[nearest];
    const bool has_counterpart =
        neighbour.state == nullptr || neighbour.followed + index - nearest < std::ssize(neighbour.state->elements);
    return has_counterpart || (own.is_switch && own.lowest >= 0 && is_last && index == nearest + 1) ? Role::Target
                                                                                                    : Role::Action;
  }

  bool are_differences(int64_t first, int64_t end) const {
    return std::all_of(series_.begin() + first, series_.begin() + end,
                       [&](const Series& action) { return fitting::is_difference(action, states_); });
  }

  /// Finds the runs that turn an orientation in the state from each step to the next.
  void find_rotations() {
    const auto may_turn = [&](int64_t first, int64_t count) {
      const auto is_open = [](const Element& one) { return one.role == Role::Action; };
      return std::ranges::all_of(elements_of({.first = first, .end = first + count}), is_open) ||
             (count == 3 && is_named_turn(first, {"rot", "roll", "pitch", "yaw", "rpy", "euler", "orient", "axis"}));
    };
    bool has_any = false;
    for (int64_t first = 0; first + 3 <= width(); ++first) has_any |= may_turn(first, 3);
    if (!has_any || !is_float(feature_.dtype)) return;
    for (const RoleRun& run : fitting::fitted_rotations(series_, states_)) {
      if (!may_turn(run.first, run.end - run.first)) continue;
      if (width_of(run.rotation) == 3 && are_differences(run.first, run.end)) continue;
      take_rotation(run);
    }
  }

  const Feature& feature_;
  const std::optional<double> fps_;
  const std::vector<Series>& series_;
  const std::vector<SampledFeature>& states_;
  std::vector<Element> elements_;
  std::vector<RoleRun> rotations_;
  std::vector<RoleRun> doubts_;
};

}  // namespace

InferredActions infer_action_roles(DatasetPtr source) {
  const Sample sample = fitting::sample_signals(*source, fitting::kForEdits);
  if (sample.actions.empty()) return {std::move(source)};
  InferredActions result;
  DatasetInfo info = source->info();
  for (const SampledFeature& action : sample.actions) {
    const ActionInference inference(source->info(), action, sample.states);
    Feature& feature = info.schema.features[action.position];
    inference.declare_in(feature);
    for (const RoleRun& run : inference.doubts()) result.unexplained.emplace_back(action.position, run);
    for (const RoleRun& run : roles_of(feature)) {
      if (run.role == Role::Action && !inference.is_zero(run)) result.unexplained.emplace_back(action.position, run);
    }
  }
  result.dataset = with_info(std::move(source), std::move(info));
  return result;
}

DatasetInfo with_evident_roles(const Dataset& source) {
  const Sample sample = fitting::sample_signals(source, fitting::kForChecks);
  DatasetInfo info = source.info();
  for (const SampledFeature& action : sample.actions) {
    ActionInference(source.info(), action, sample.states).declare_evident_in(info.schema.features[action.position]);
  }
  return info;
}

Error unexplained_action(const Feature& feature, const RoleRun& run, std::string_view option) {
  const bool is_whole = run.end - run.first == value_count(feature.shape);
  const std::string name = is_whole ? feature.name : fmt::format("{}[{}:{}]", feature.name, run.first, run.end);
  return Error(ErrorKind::Usage, "{} must know whether {} is a target or a change, and the data does not tell", option,
               name)
      .advise(fmt::format(
          "Say which with --role {}, or with delta or velocity in place of target.{}", shell_quoted(name + "=target"),
          run.end - run.first < 3 ? "" : " A change of rotation also needs its form, as in delta:quaternion-xyzw."));
}

}  // namespace robospool
