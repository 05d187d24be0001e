#include "jobs/sample/demonstration.h"

#include <algorithm>
#include <numbers>
#include <string_view>

#include <fmt/core.h>

namespace robospool::sample {
namespace {

constexpr std::array<std::string_view, 3> kColours = {"red", "green", "blue"};
constexpr std::array<std::string_view, 4> kWordings = {"put the {} ball on the plate", "move the {} ball to the plate",
                                                       "pick up the {} ball and place it on the plate",
                                                       "serve the {} ball"};
constexpr double kLinkLength = 0.36;
constexpr Point kHandToWrist = {0, 0, 0.14};

/// When the hand has closed on the ball, when a failed demonstration drops it, and when a good one lets go.
constexpr double kGrasped = 0.4;
constexpr double kSlipped = 0.62;
constexpr double kReleased = 0.8;

struct Waypoint {
  double phase;
  Point hand;
  double grip;
};

Waypoint along_the_way(const SceneState& start, double phase) {
  const Point ball = start.balls[start.chosen];
  const Point rest = start.plate + Point{0, 0, kBallRadius};
  const Point lift = {0, 0, 0.13};
  const std::array<Waypoint, 9> way = {{{0, start.hand, 0},
                                        {0.22, ball + lift, 0},
                                        {0.34, ball, 0},
                                        {kGrasped, ball, 1},
                                        {0.52, ball + lift, 1},
                                        {0.7, rest + lift, 1},
                                        {kReleased, rest, 1},
                                        {0.86, rest, 0},
                                        {1, rest + lift, 0}}};
  const auto to = std::find_if(way.begin() + 1, way.end() - 1, [&](const Waypoint& one) { return one.phase >= phase; });
  const Waypoint& from = *(to - 1);
  const double share = (phase - from.phase) / (to->phase - from.phase);
  const double eased = share * share * (3 - 2 * share);
  return {phase, from.hand + (to->hand - from.hand) * eased, from.grip + (to->grip - from.grip) * eased};
}

/// Places two equal links, elbow up, between the shoulder and the wrist.
void solve_arm(SceneState& moment, double sway) {
  const Point reach = moment.wrist - kShoulder;
  const double heading = std::atan2(reach.x, -reach.y);
  const double bend = std::acos(std::min(1.0, reach.length() / (2 * kLinkLength)));
  const double rise = std::asin(reach.z / reach.length()) + bend;
  const Point upper_arm = {std::sin(heading) * std::cos(rise), -std::cos(heading) * std::cos(rise), std::sin(rise)};
  moment.elbow = kShoulder + upper_arm * kLinkLength;
  moment.pose = {moment.hand.x, moment.hand.y, moment.hand.z, sway, -sway / 2, heading};
  moment.joints = {heading, rise, sway, -2 * bend, -sway / 2, std::numbers::pi / 2 + rise - 2 * bend, sway - heading};
}

}  // namespace

double uniform_random(uint64_t seed, uint64_t draw) {
  uint64_t bits = seed * 0xD1342543DE82EF95 + (draw + 1) * 0x9E3779B97F4A7C15;  // SplitMix64's mixing follows.
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return static_cast<double>((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

Demonstration::Demonstration(uint64_t seed, int64_t length)
    : seed_(seed),
      length_(length),
      succeeds_(uniform_random(seed, 0) < 0.85),
      task_number_(static_cast<int64_t>(uniform_random(seed, 1) * kColours.size() * kWordings.size())) {
  uint64_t draw = 2;
  const auto near = [&](const Point& centre, double spread) {
    draw += 2;
    return centre + Point{2 * uniform_random(seed, draw) - 1, 2 * uniform_random(seed, draw + 1) - 1, 0} * spread;
  };
  start_.hand = near({0, 0.12, 0.24}, 0.05);
  start_.plate = near({0.2, 0, 0}, 0.05);
  start_.balls = {near({-0.26, 0.08, kBallRadius}, 0.035), near({-0.18, -0.08, kBallRadius}, 0.035),
                  near({-0.06, 0.03, kBallRadius}, 0.035)};
  start_.chosen = task_number_ % kColours.size();
}

std::string Demonstration::instruction() const {
  return fmt::format(fmt::runtime(kWordings[task_number_ / kColours.size()]), kColours[start_.chosen]);
}

SceneState Demonstration::at(int64_t step) const {
  const double phase =
      std::min(1.0, static_cast<double>(step) / static_cast<double>(std::max<int64_t>(1, length_ - 1)));
  const double sway = 0.06 * std::sin(9 * phase + 6 * uniform_random(seed_, 20));
  const Waypoint now = along_the_way(start_, phase);
  SceneState moment = start_;
  moment.hand = now.hand + Point{sway, -sway, sway} * 0.03;
  moment.grip = now.grip;
  moment.wrist = moment.hand + kHandToWrist;
  solve_arm(moment, sway);
  if (phase > kGrasped) {
    const double let_go = succeeds_ ? kReleased : kSlipped;
    Point& ball = moment.balls[moment.chosen];
    ball = along_the_way(start_, std::min(phase, let_go)).hand;
    ball.z = std::max(kBallRadius, ball.z - 4 * std::max(0.0, phase - let_go));
  }
  return moment;
}

}  // namespace robospool::sample
