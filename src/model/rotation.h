#pragma once

#include <array>

#include "model/role.h"

/// Arithmetic on rotations, in whichever form a dataset stores them.
namespace robospool {

/// Of unit length.
struct Quaternion {
  double x = 0;
  double y = 0;
  double z = 0;
  double w = 1;

  /// From an axis that has the angle as its length.
  static Quaternion from_vector(const std::array<double, 3>& vector);
  /// The reverse, with an angle of at most pi.
  std::array<double, 3> vector() const;
  Quaternion inverse() const { return {-x, -y, -z, w}; }
  /// This share of the turn, about the same axis.
  Quaternion scaled(double share) const;
};

/// `second` after `first`, both about the fixed axes.
Quaternion operator*(const Quaternion& second, const Quaternion& first);
std::array<double, 3> turned(const Quaternion& rotation, const std::array<double, 3>& vector);

/// From width_of(form) values, which need not be normalised. All zeros are no rotation in every form.
Quaternion read_rotation(Rotation form, const double* values);
void write_rotation(Rotation form, const Quaternion& rotation, double* values);

}  // namespace robospool
