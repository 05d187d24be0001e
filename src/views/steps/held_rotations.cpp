// A quaternion has unit length, and a matrix has rows of unit length at right angles. The turn of one step is also near
// to no turn, which tells where a quaternion has its w.

#include "views/steps/held_rotations.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "base/text.h"
#include "model/feature_roles.h"

namespace robospool {
namespace {

/// Allows for values that were stored as float16 or with three decimals.
constexpr double kUnitSlack = 5e-3;
/// The mean of an element that is 1 for no turn, such as w, is above this for the turns of single steps.
constexpr double kNearOne = 0.9;

class HeldRotations {
 public:
  HeldRotations(const Feature& feature, const RoleRun& run, const std::vector<std::vector<double>>& elements)
      : feature_(feature), names_(element_names_of(feature)), run_(run), elements_(elements) {
    find_matrices();
    find_quaternions();
    doubt_named();
  }

  const std::vector<RoleRun>& found() const { return found_; }

 private:
  bool is_free(int64_t first, int64_t count) const {
    return first + count <= run_.end && std::ranges::none_of(found_, [&](const RoleRun& run) {
             return run.first < first + count && first < run.end;
           });
  }

  void add(int64_t first, int64_t count, Rotation form) {
    found_.push_back({form == Rotation::None ? Role::Action : Role::Delta, first, first + count, form});
  }

  /// Over the steps at which it is not zero.
  double mean_size(int64_t element) const {
    double sum = 0;
    double count = 0;
    for (const double value : elements_[element]) {
      if (!(std::abs(value) > 0)) continue;
      sum += std::abs(value);
      count += 1;
    }
    return count == 0 ? 0 : sum / count;
  }

  double dot(size_t step, int64_t left, int64_t right, int64_t count, int64_t stride) const {
    double sum = 0;
    for (int64_t i = 0; i < count * stride; i += stride) sum += elements_[left + i][step] * elements_[right + i][step];
    return sum;
  }

  /// How far the squared length of a vector strays from 1. Zeros are padding, but it must have something else too.
  double length_error(int64_t first, int64_t count, int64_t stride = 1) const {
    double error = -1;
    for (size_t step = 0; step < elements_[first].size(); ++step) {
      const double square = dot(step, first, first, count, stride);
      if (square > 0) error = std::max(error, std::abs(square - 1));
    }
    return error < 0 ? 1 : error;
  }

  /// Whether the two vectors of three that start here are both of unit length, or both padding, and at right angles.
  bool are_axes(int64_t left, int64_t right, int64_t stride = 1) const {
    if (std::max(length_error(left, 3, stride), length_error(right, 3, stride)) > kUnitSlack) return false;
    for (size_t step = 0; step < elements_[left].size(); ++step) {
      const double lengths = dot(step, left, left, 3, stride) - dot(step, right, right, 3, stride);
      if (std::abs(dot(step, left, right, 3, stride)) > kUnitSlack || std::abs(lengths) > 0.5) return false;
    }
    return true;
  }

  /// The diagonal keeps a window that is shifted by an element or two from passing for the matrix.
  bool is_small_turn(int64_t first, int64_t row_length) const {
    return std::min(mean_size(first), mean_size(first + row_length + 1)) > kNearOne;
  }

  void find_matrices() {
    for (const bool must_be_small : {true, false}) {
      for (int64_t i = run_.first; i < run_.end; ++i) {
        const auto fits = [&](int64_t count, int64_t row_length) {
          return is_free(i, count) && (!must_be_small || is_small_turn(i, row_length));
        };
        if (fits(9, 3) && are_axes(i, i + 3) && are_axes(i, i + 6) && are_axes(i + 3, i + 6)) {
          add(i, 9, must_be_small || is_named_as_matrix(i) ? Rotation::Matrix : Rotation::None);
        } else if (fits(12, 4) && are_axes(i, i + 4) && are_axes(i, i + 8)) {
          add(i, is_free(i, 16) ? 16 : 12, Rotation::None);  // A homogeneous transform.
        } else if (fits(6, 3) && are_axes(i, i + 3)) {
          add(i, 6, must_be_small || is_named_as_matrix(i) ? Rotation::SixD : Rotation::None);
        } else if (fits(6, 2) && are_axes(i, i + 1, 2)) {
          add(i, 6, Rotation::None);  // Two columns, row by row.
        }
      }
    }
  }

  bool is_named_as_matrix(int64_t i) const { return is_named_with(feature_, i, {"6d", "matrix", "rotmat", "rot_mat"}); }
  bool is_named_as_quaternion(int64_t i) const {
    return is_named_with(feature_, i, {"quat", "xyzw", "wxyz", "qx", "qy", "qz", "qw"});
  }

  Rotation order_of(int64_t first) const {
    const auto is_w = [&](int64_t i) {
      return !names_.empty() && (names_[i].ends_with('w') || names_[i].ends_with('W')) && !names_[i].ends_with("aw");
    };
    if (is_w(first) || is_named_with(feature_, first, {"wxyz"})) return Rotation::QuaternionWxyz;
    if (is_w(first + 3) || is_named_with(feature_, first, {"xyzw"})) return Rotation::QuaternionXyzw;
    if (mean_size(first) > kNearOne) return Rotation::QuaternionWxyz;
    return mean_size(first + 3) > kNearOne ? Rotation::QuaternionXyzw : Rotation::None;
  }

  /// A gripper at 1 beside three small changes has nearly unit length too, but it is exactly 1.
  bool has_flag(int64_t first) const {
    for (int64_t i = first; i < first + 4; ++i) {
      if (mean_size(i) == 1 && !is_named_as_quaternion(i)) return true;
    }
    return false;
  }

  /// Any window around a w is nearly of unit length, so the nearest wins. Of equals it is the last, since a position
  /// comes before its rotation.
  void find_quaternions() {
    std::vector<std::pair<double, int64_t>> windows;
    for (int64_t i = run_.end - 4; i >= run_.first; --i) {
      if (const double error = length_error(i, 4); error < kUnitSlack && !has_flag(i)) windows.emplace_back(error, i);
    }
    std::ranges::stable_sort(windows, {}, &std::pair<double, int64_t>::first);
    for (const auto& window : windows) {
      if (is_free(window.second, 4)) add(window.second, 4, order_of(window.second));
    }
  }

  /// What is named as a rotation and is none may be one that is not normalised. Only small values, which are
  /// differences of two rotations, are safe to sum.
  void doubt_named() {
    if (!found_.empty()) return;
    const auto is_named = [&](int64_t i) { return is_named_as_quaternion(i) || is_named_as_matrix(i); };
    for (int64_t first = run_.first, end = 0; first < run_.end; first = end + 1) {
      bool is_large = false;
      for (end = first; end < run_.end && is_named(end); ++end) is_large |= mean_size(end) > 0.5;
      if (is_large && end - first >= 4) add(first, end - first, Rotation::None);
    }
  }

  const Feature& feature_;
  const std::vector<std::string> names_;
  const RoleRun& run_;
  const std::vector<std::vector<double>>& elements_;
  std::vector<RoleRun> found_;
};

}  // namespace

std::vector<RoleRun> find_held_rotations(const Feature& feature, const RoleRun& run,
                                         const std::vector<std::vector<double>>& elements) {
  if (!is_float(feature.dtype)) return {};
  return HeldRotations(feature, run, elements).found();
}

bool is_named_with(const Feature& feature, int64_t element, std::initializer_list<std::string_view> parts) {
  const std::vector<std::string> names = element_names_of(feature);
  const std::string text = lower_case(names.empty() ? feature.name : feature.name + " " + names[element]);
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != std::string::npos; });
}

}  // namespace robospool
