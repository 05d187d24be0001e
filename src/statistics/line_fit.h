#pragma once

#include <cmath>

namespace robospool {

/// The sums for a least-squares fit of y to x.
struct LineFit {
  double n = 0;
  double x = 0;
  double y = 0;
  double xx = 0;
  double yy = 0;
  double xy = 0;

  void add(double a, double b) {
    n += 1;
    x += a;
    y += b;
    xx += a * a;
    yy += b * b;
    xy += a * b;
  }
  void add_if_finite(double a, double b) {
    if (std::isfinite(a + b)) add(a, b);
  }

  /// The sums of the squared distances from the mean.
  double x_variation() const { return xx - x * x / n; }
  double y_variation() const { return yy - y * y / n; }
  /// Pearson's, or 0 if either side is constant or not finite.
  double correlation() const {
    const double product = x_variation() * y_variation();
    return product > 0 && std::isfinite(product) ? (xy - x * y / n) / std::sqrt(product) : 0;
  }

  /// That of the best y = gain * x.
  double gain() const { return xy / xx; }
  /// The sum of the squares of y - x.
  double squared_difference() const { return xx - 2 * xy + yy; }

  /// The squared correlation, or 0 if either side varies by no more than rounding does.
  double of_line() const {
    return x_variation() > 1e-10 * xx && y_variation() > 1e-10 * yy ? correlation() * correlation() : 0;
  }
  /// The same for y = gain * x, which a constant fits too.
  double of_proportion() const { return xx > 0 && yy > 0 ? xy * xy / (xx * yy) : 0; }
  /// The same for y = x.
  double of_equality() const { return xx > 0 ? 1 - squared_difference() / xx : 0; }
};

}  // namespace robospool
