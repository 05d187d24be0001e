#include "model/rotation.h"

#include <algorithm>
#include <cmath>

namespace robospool {
namespace {

using Vector3 = std::array<double, 3>;
/// Row by row.
using Matrix3 = std::array<double, 9>;

Quaternion unit_quaternion(double x, double y, double z, double w) {
  const double length = std::sqrt(x * x + y * y + z * z + w * w);
  return length == 0 ? Quaternion() : Quaternion{x / length, y / length, z / length, w / length};
}

Quaternion from_angles(double roll, double pitch, double yaw) {
  return Quaternion::from_vector({0, 0, yaw}) * Quaternion::from_vector({0, pitch, 0}) *
         Quaternion::from_vector({roll, 0, 0});
}

/// Each candidate is the quaternion times four times one of its components. The largest is the most exact.
Quaternion from_matrix(const double* m) {
  const std::array<Quaternion, 4> candidates = {{
      {m[7] - m[5], m[2] - m[6], m[3] - m[1], 1 + m[0] + m[4] + m[8]},
      {1 + m[0] - m[4] - m[8], m[1] + m[3], m[2] + m[6], m[7] - m[5]},
      {m[1] + m[3], 1 - m[0] + m[4] - m[8], m[5] + m[7], m[2] - m[6]},
      {m[2] + m[6], m[5] + m[7], 1 - m[0] - m[4] + m[8], m[3] - m[1]},
  }};
  const std::array sizes = {candidates[0].w, candidates[1].x, candidates[2].y, candidates[3].z};
  const Quaternion& best = candidates.at(std::ranges::max_element(sizes) - sizes.begin());
  return unit_quaternion(best.x, best.y, best.z, best.w);
}

/// Gram-Schmidt on the two rows, and their cross product for the third.
Quaternion from_two_rows(const double* rows) {
  const auto unit = [](const Vector3& v) {
    const double length = std::hypot(v[0], v[1], v[2]);
    return length == 0 ? v : Vector3{v[0] / length, v[1] / length, v[2] / length};
  };
  const Vector3 a = unit({rows[0], rows[1], rows[2]});
  const double along = a[0] * rows[3] + a[1] * rows[4] + a[2] * rows[5];
  const Vector3 b = unit({rows[3] - along * a[0], rows[4] - along * a[1], rows[5] - along * a[2]});
  const Vector3 c = {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
  return from_matrix(Matrix3{a[0], a[1], a[2], b[0], b[1], b[2], c[0], c[1], c[2]}.data());
}

Matrix3 matrix_of(const Quaternion& rotation) {
  const auto [x, y, z, w] = rotation;
  return {1 - 2 * (y * y + z * z), 2 * (x * y - z * w),     2 * (x * z + y * w),
          2 * (x * y + z * w),     1 - 2 * (x * x + z * z), 2 * (y * z - x * w),
          2 * (x * z - y * w),     2 * (y * z + x * w),     1 - 2 * (x * x + y * y)};
}

/// Roll, pitch and yaw. Where the pitch is a right angle only one of the others is free, and the yaw is 0.
Vector3 angles_of(const Quaternion& rotation) {
  const Matrix3 m = matrix_of(rotation);
  const double level = std::hypot(m[0], m[3]);
  const double pitch = std::atan2(-m[6], level);
  if (level < 1e-8) return {std::atan2(-m[5], m[4]), pitch, 0};
  return {std::atan2(m[7], m[8]), pitch, std::atan2(m[3], m[0])};
}

}  // namespace

Quaternion Quaternion::from_vector(const Vector3& vector) {
  const double angle = std::hypot(vector[0], vector[1], vector[2]);
  const double factor = angle == 0 ? 0 : std::sin(angle / 2) / angle;
  return {vector[0] * factor, vector[1] * factor, vector[2] * factor, std::cos(angle / 2)};
}

Vector3 Quaternion::vector() const {
  const double sine = std::hypot(x, y, z);
  const double factor = sine == 0 ? 0 : std::copysign(2 * std::atan2(sine, std::abs(w)) / sine, w);
  return {x * factor, y * factor, z * factor};
}

Quaternion Quaternion::scaled(double share) const {
  const Vector3 whole = vector();
  return from_vector({whole[0] * share, whole[1] * share, whole[2] * share});
}

Quaternion operator*(const Quaternion& second, const Quaternion& first) {
  const Quaternion& a = second;
  const Quaternion& b = first;
  return {a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y, a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x,
          a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w, a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z};
}

std::array<double, 3> turned(const Quaternion& rotation, const std::array<double, 3>& vector) {
  const Quaternion result = rotation * Quaternion{vector[0], vector[1], vector[2], 0} * rotation.inverse();
  return {result.x, result.y, result.z};
}

Quaternion read_rotation(Rotation form, const double* values) {
  switch (form) {
    case Rotation::None:
      break;
    case Rotation::AxisAngle:
      return Quaternion::from_vector({values[0], values[1], values[2]});
    case Rotation::Rpy:
      return from_angles(values[0], values[1], values[2]);
    case Rotation::Ypr:
      return from_angles(values[2], values[1], values[0]);
    case Rotation::QuaternionXyzw:
      return unit_quaternion(values[0], values[1], values[2], values[3]);
    case Rotation::QuaternionWxyz:
      return unit_quaternion(values[1], values[2], values[3], values[0]);
    case Rotation::SixD:
      return from_two_rows(values);
    case Rotation::Matrix:
      return from_matrix(values);
  }
  return {};
}

void write_rotation(Rotation form, const Quaternion& rotation, double* values) {
  const auto [x, y, z, w] = rotation;
  switch (form) {
    case Rotation::None:
      break;
    case Rotation::AxisAngle:
      std::ranges::copy(rotation.vector(), values);
      break;
    case Rotation::Rpy:
      std::ranges::copy(angles_of(rotation), values);
      break;
    case Rotation::Ypr:
      std::ranges::reverse_copy(angles_of(rotation), values);
      break;
    case Rotation::QuaternionXyzw:
      std::ranges::copy(std::array{x, y, z, w}, values);
      break;
    case Rotation::QuaternionWxyz:
      std::ranges::copy(std::array{w, x, y, z}, values);
      break;
    case Rotation::SixD:
    case Rotation::Matrix:
      std::copy_n(matrix_of(rotation).begin(), width_of(form), values);
      break;
  }
}

}  // namespace robospool
