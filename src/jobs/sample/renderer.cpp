#include "jobs/sample/renderer.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace robospool::sample {
namespace {

using Colour = std::array<float, 3>;

constexpr std::array<Colour, 3> kBallColours = {{{214, 52, 44}, {58, 168, 84}, {48, 96, 208}}};
constexpr Colour kShell = {232, 233, 236};
constexpr Colour kMetal = {58, 62, 70};

/// A pinhole camera without roll.
struct PinholeCamera {
  PinholeCamera(const Point& from, const Point& towards, int rows, int columns)
      : position(from), height(rows), width(columns), focal(0.55 * (rows + columns)) {
    forward = (towards - from) * (1 / (towards - from).length());
    right = Point{forward.y, -forward.x, 0} * (1 / std::hypot(forward.x, forward.y));
    down = {-forward.z * right.y, forward.z * right.x, forward.x * right.y - forward.y * right.x};
  }

  /// Column, row, and pixels to the metre at that distance.
  Point project(const Point& point) const {
    const Point ray = point - position;
    const double scale = focal / std::max(0.02, ray.dot(forward));
    return {width / 2.0 + ray.dot(right) * scale, height / 2.0 + ray.dot(down) * scale, scale};
  }

  Point position, forward, right, down;
  int height, width;
  double focal;
};

PinholeCamera lens_for(Viewpoint viewpoint, const SceneState& moment, int height, int width) {
  if (viewpoint == Viewpoint::Wrist) {
    return {moment.hand + Point{0, -0.13, 0.17}, moment.hand + Point{0, 0.02, 0}, height, width};
  }
  const double side = viewpoint == Viewpoint::Left ? -1 : viewpoint == Viewpoint::Right ? 1 : 0;
  return {{0.62 * side, -0.8 + 0.25 * side * side, 0.58}, {0, 0.1, 0.15}, height, width};
}

/// Smooth noise from 0 to 1, with one bump to the unit.
float bumps(float x, float y) {
  static const std::vector<float> lattice = [] {
    std::vector<float> values(size_t{256} * 256);
    for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(uniform_random(1, i));
    return values;
  }();
  constexpr float kOrigin = 4096;  // Makes truncation round down.
  const auto column = static_cast<int>(x + kOrigin);
  const auto row = static_cast<int>(y + kOrigin);
  const auto along = [&, share = x + kOrigin - column](int line) {
    const float* values = &lattice[(line & 255) * 256];
    return values[column & 255] * (1 - share) + values[(column + 1) & 255] * share;
  };
  const float share = y + kOrigin - row;
  return along(row) * (1 - share) + along(row + 1) * share;
}

/// A wooden table in front of a plastered wall.
Colour room_colour(const Point& eye, const Point& ray) {
  constexpr double kWall = 0.62;
  const Point spot = eye + ray * (-eye.z / std::min(ray.z, -0.02));
  if (spot.y < kWall) {
    const auto x = static_cast<float>(spot.x);
    const auto y = static_cast<float>(spot.y);
    const float grain = 0.2F * bumps(5 * x, 70 * y + 3 * bumps(6 * x, 6 * y)) + 0.12F * bumps(60 * x, 330 * y);
    const float light = (0.78F + grain) / (1 + 0.35F * (x * x + y * y));
    return {206 * light, 160 * light, 112 * light};
  }
  const Point wall = eye + ray * ((kWall - eye.y) / std::max(ray.y, 0.02));
  const auto x = static_cast<float>(wall.x);
  const auto z = static_cast<float>(wall.z);
  const float light = (0.82F + 0.05F * bumps(4 * x, 4 * z) + 0.07F * bumps(130 * x, 130 * z)) / (1 + 0.12F * x * x);
  return z < 0.04 ? Colour{236 * light, 236 * light, 232 * light} : Colour{168 * light, 186 * light, 198 * light};
}

void paint_room(const PinholeCamera& camera, uint8_t* pixel) {
  for (int row = 0; row < camera.height; ++row) {
    const Point middle = camera.forward * camera.focal + camera.down * (row - camera.height / 2.0);
    for (int column = 0; column < camera.width; ++column) {
      const Point ray = (middle + camera.right * (column - camera.width / 2.0)) * (1 / camera.focal);
      for (const float value : room_colour(camera.position, ray)) *pixel++ = static_cast<uint8_t>(value);
    }
  }
}

/// A cylinder with round ends, or a ball where they meet.
struct Capsule {
  Point from;
  Point to;
  double radius;
  Colour colour;
};

/// How a shape's outline is filled: with a highlight, with one colour lying on the table, or with a soft shadow there.
enum class Shading { Round, Flat, Shadow };

void paint(const PinholeCamera& camera, const Capsule& capsule, Shading shading, uint8_t* pixels) {
  const Point from = camera.project(capsule.from);
  const Point to = camera.project(capsule.to);
  const double squash = shading == Shading::Round ? 1 : (camera.position.z / (capsule.from - camera.position).length());
  const Point axis = {to.x - from.x, (to.y - from.y) / squash, 0};
  const double reach = capsule.radius * std::max(from.z, to.z) + 1;
  const auto bound = [](double value, int size) { return static_cast<int>(std::clamp<double>(value, 0, size)); };
  const int left = bound(std::min(from.x, to.x) - reach, camera.width);
  const int right = bound(std::max(from.x, to.x) + reach, camera.width);
  const int bottom = bound(std::max(from.y, to.y) + reach * squash, camera.height);
  const double inverse_square = 1 / (axis.dot(axis) + 1e-9);
  for (int row = bound(std::min(from.y, to.y) - reach * squash, camera.height); row < bottom; ++row) {
    const double below = (row - from.y) / squash;
    for (int column = left; column < right; ++column) {
      const Point offset = {column - from.x, below, 0};
      const double share = std::clamp(offset.dot(axis) * inverse_square, 0.0, 1.0);
      const double radius = capsule.radius * (from.z + (to.z - from.z) * share);
      const Point outward = offset - axis * share;
      if (outward.dot(outward) >= radius * radius) continue;
      const double rim = outward.length() / radius;
      const double cover = shading == Shading::Shadow ? 0.45 * (1 - rim * rim) : std::min(1.0, (1 - rim) * radius);
      const double light = shading == Shading::Round
                               ? 0.5 + 0.4 * std::sqrt(1 - rim * rim) - 0.16 * (outward.x + outward.y) / radius
                               : (rim < 0.68 ? 0.9 : 0.97);
      uint8_t* pixel = pixels + 3 * (int64_t{row} * camera.width + column);
      for (int c = 0; c < 3; ++c)
        pixel[c] = static_cast<uint8_t>(pixel[c] + (capsule.colour[c] * light - pixel[c]) * cover);
    }
  }
}

std::vector<Capsule> rods_of(const SceneState& moment, Viewpoint viewpoint) {
  std::vector<Capsule> rods;
  rods.reserve(moment.balls.size());
  for (size_t i = 0; i < moment.balls.size(); ++i) {
    rods.push_back({moment.balls[i], moment.balls[i], kBallRadius, kBallColours[i]});
  }
  const Point palm = moment.hand + Point{0, 0, 0.06};
  const Point gap = {kBallRadius + 0.007 + 0.02 * (1 - moment.grip), 0, 0};
  rods.push_back({palm - gap, moment.hand - gap, 0.007, kMetal});
  rods.push_back({palm + gap, moment.hand + gap, 0.007, kMetal});
  if (viewpoint == Viewpoint::Wrist) return rods;
  rods.push_back({palm - gap, palm + gap, 0.016, kMetal});
  rods.push_back({moment.wrist, palm + Point{0, 0, 0.025}, 0.028, kShell});
  rods.push_back({moment.elbow, moment.wrist, 0.034, kShell});
  rods.push_back({kShoulder, moment.elbow, 0.042, kShell});
  rods.push_back({{kShoulder.x, kShoulder.y, 0.02}, kShoulder, 0.056, kMetal});
  return rods;
}

void add_sensor_noise(uint64_t seed, uint8_t* values, int64_t count) {
  constexpr int64_t kRun = 4096;
  static const std::vector<int8_t> noise = [] {
    std::vector<int8_t> levels(16 * kRun);
    for (size_t i = 0; i < levels.size(); ++i)
      levels[i] = static_cast<int8_t>(4 * (uniform_random(2, i) - uniform_random(3, i)));
    return levels;
  }();
  for (int64_t first = 0; first < count; first += kRun) {
    const int8_t* levels = &noise[static_cast<size_t>(uniform_random(seed, first) * 15 * kRun)];
    for (int64_t i = 0, end = std::min(kRun, count - first); i < end; ++i) {
      values[first + i] = static_cast<uint8_t>(std::clamp(values[first + i] + levels[i], 0, 255));
    }
  }
}

}  // namespace

Bytes Renderer::render(const Demonstration& demonstration, int64_t step) const {
  const SceneState moment = demonstration.at(step);
  const PinholeCamera camera = lens_for(viewpoint_, moment, height_, width_);
  Bytes picture = allocate_bytes(int64_t{3} * height_ * width_);
  uint8_t* pixels = picture->mutable_data();
  if (viewpoint_ == Viewpoint::Wrist) {
    paint_room(camera, pixels);
  } else {
    std::call_once(room_painted_, [&] {
      room_.resize(picture->size());
      paint_room(camera, room_.data());
    });
    std::memcpy(pixels, room_.data(), room_.size());
  }

  paint(camera, {moment.plate, moment.plate, 0.09, kShell}, Shading::Flat, pixels);
  std::vector<Capsule> rods = rods_of(moment, viewpoint_);
  const auto cast = [](const Point& point) { return Point{point.x + 0.3 * point.z, point.y + 0.15 * point.z, 0}; };
  for (const Capsule& capsule : rods)
    paint(camera, {cast(capsule.from), cast(capsule.to), 1.3 * capsule.radius, {}}, Shading::Shadow, pixels);
  std::ranges::stable_sort(rods, {},
                           [&](const Capsule& capsule) { return camera.project((capsule.from + capsule.to) * 0.5).z; });
  for (const Capsule& capsule : rods) paint(camera, capsule, Shading::Round, pixels);
  add_sensor_noise(demonstration.seed() + step, pixels, picture->size());
  return picture;
}

}  // namespace robospool::sample
