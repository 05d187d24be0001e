// A forest of random projection trees. Each tree halves the points again and again, along the line between two of
// them, and the points that end in one leaf are all compared. Close points share a leaf in most trees.

#include "views/scores/nearest.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <numeric>
#include <random>

#include "base/interrupt.h"
#include "base/parallel.h"

namespace robospool::scores {
namespace {

constexpr int64_t kMostForExactSearch = 2048;
constexpr int64_t kTrees = 8;
constexpr size_t kLeafSize = 96;

/// Separate sums let the compiler use vector instructions.
template <typename Term>
float sum_of_terms(std::span<const float> left, std::span<const float> right, const Term& term) {
  std::array<float, 16> sums{};
  size_t i = 0;
  for (; i + sums.size() <= left.size(); i += sums.size()) {
    for (size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += term(left[i + lane], right[i + lane]);
  }
  for (; i < left.size(); ++i) sums[0] += term(left[i], right[i]);
  return std::reduce(sums.begin(), sums.end());
}

/// The lower number breaks a tie, so that the order of the offers does not matter.
void offer(Neighbour& best, const Neighbour& other) {
  if (std::pair(other.squared_distance, other.point) < std::pair(best.squared_distance, best.point)) best = other;
}

/// Points, each with its place along the last line.
using Members = std::span<std::pair<float, int64_t>>;

class Tree {
 public:
  Tree(std::span<const float> points, int64_t width, int64_t seed)
      : points_(points), width_(width), random_(seed), nearest_(points.size() / width) {}

  std::vector<Neighbour> search(size_t leaf_size) && {
    std::vector<std::pair<float, int64_t>> members(nearest_.size());
    for (int64_t i = 0; i < std::ssize(members); ++i) members[i].second = i;
    divide(members, leaf_size);
    return std::move(nearest_);
  }

 private:
  std::span<const float> point(int64_t number) const { return points_.subspan(number * width_, width_); }

  void divide(Members members, size_t leaf_size) {
    check_interrupt();
    if (members.size() <= leaf_size) return compare_all(members);
    const std::span<const float> from = point(members[random_() % members.size()].second);
    const std::span<const float> to = point(members[random_() % members.size()].second);
    std::vector<float> line(width_);
    std::ranges::transform(to, from, line.begin(), std::minus());
    for (auto& [place, number] : members) place = sum_of_terms(point(number), line, std::multiplies());
    std::ranges::sort(members);
    divide(members.first(members.size() / 2), leaf_size);
    divide(members.subspan(members.size() / 2), leaf_size);
  }

  void compare_all(Members members) {
    for (size_t i = 0; i < members.size(); ++i) {
      for (size_t j = 0; j < i; ++j) {
        const int64_t one = members[i].second;
        const int64_t other = members[j].second;
        const float distance =
            sum_of_terms(point(one), point(other), [](float a, float b) { return (a - b) * (a - b); });
        offer(nearest_[one], {other, distance});
        offer(nearest_[other], {one, distance});
      }
    }
  }

  const std::span<const float> points_;
  const int64_t width_;
  std::mt19937_64 random_;
  std::vector<Neighbour> nearest_;
};

}  // namespace

std::vector<Neighbour> nearest_neighbours(std::span<const float> points, int64_t width, int threads) {
  const int64_t count = std::ssize(points) / width;
  if (count <= kMostForExactSearch) return Tree(points, width, 0).search(count);
  std::vector<Neighbour> nearest(count);
  std::mutex mutex;
  parallel_for(kTrees, threads, [&](int64_t tree) {
    const std::vector<Neighbour> found = Tree(points, width, tree).search(kLeafSize);
    const std::lock_guard lock(mutex);
    for (int64_t i = 0; i < count; ++i) offer(nearest[i], found[i]);
  });
  return nearest;
}

}  // namespace robospool::scores
