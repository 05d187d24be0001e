#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <string>

/// A made-up demonstration: an arm puts one of three balls on a plate. The table is z = 0, and lengths are in metres.
namespace robospool::sample {

struct Point {
  double x = 0;
  double y = 0;
  double z = 0;

  Point operator+(const Point& other) const { return {x + other.x, y + other.y, z + other.z}; }
  Point operator-(const Point& other) const { return {x - other.x, y - other.y, z - other.z}; }
  Point operator*(double factor) const { return {x * factor, y * factor, z * factor}; }
  double dot(const Point& other) const { return x * other.x + y * other.y + z * other.z; }
  double length() const { return std::sqrt(dot(*this)); }
};

/// From 0 to 1, and the same for the same arguments on every machine.
double uniform_random(uint64_t seed, uint64_t draw);

inline constexpr double kBallRadius = 0.03;
inline constexpr Point kShoulder = {0, 0.42, 0.17};

/// The scene at one step.
struct SceneState {
  Point elbow;
  Point wrist;
  /// Between the fingertips.
  Point hand;
  /// From 0, open, to 1, closed.
  double grip = 0;
  std::array<Point, 3> balls;
  Point plate;
  /// The ball that the task names.
  size_t chosen = 0;
  /// The hand's position, roll, pitch and yaw.
  std::array<double, 6> pose{};
  std::array<double, 7> joints{};
};

class Demonstration {
 public:
  Demonstration(uint64_t seed, int64_t length);

  uint64_t seed() const { return seed_; }
  int64_t length() const { return length_; }
  /// In some demonstrations the ball slips from the hand.
  bool succeeds() const { return succeeds_; }
  int64_t task_number() const { return task_number_; }
  std::string instruction() const;

  /// Past the end, everything rests.
  SceneState at(int64_t step) const;

 private:
  uint64_t seed_;
  int64_t length_;
  bool succeeds_;
  int64_t task_number_;
  SceneState start_;
};

}  // namespace robospool::sample
