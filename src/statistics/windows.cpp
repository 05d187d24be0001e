// The windows of a million steps are gigabytes of numbers, so they are never stored, but made again in each pass, a
// block at a time. Threads first share out a block's windows and write them by dimension, and then share out the
// dimensions, each of which has an accumulator of its own. Blocks end where the data says, whatever the resources.

#include "statistics/windows.h"

#include <algorithm>
#include <memory>

#include "base/bytes.h"
#include "base/interrupt.h"
#include "base/limits.h"
#include "base/parallel.h"
#include "model/columns.h"

namespace robospool {
namespace {

constexpr int64_t kMostWindowMemory = int64_t{128} << 20;
constexpr int64_t kBlockValues = 1 << 20;
/// Of a block, the share that one thread makes at a time.
constexpr int64_t kTaskValues = 1 << 15;

class WindowAccumulator {
 public:
  WindowAccumulator(const WindowRule& rule, int64_t dimensions, const Resources& resources)
      : rule_(rule), threads_(resources.threads) {
    limits::check(dimensions, limits::kMeasuredDimensions, "the number of dimensions to measure");
    limits::check(rule.size(), limits::kValuesPerStep, "the number of values in a window");
    const int64_t memory = std::min(resources.memory, kMostWindowMemory) / dimensions;
    dimensions_.reserve(dimensions);
    for (int64_t i = 0; i < dimensions; ++i) dimensions_.push_back({StatisticsAccumulator(1, memory)});
    block_ = allocate_bytes((kBlockValues + rule.size()) * int64_t{sizeof(double)});
  }

  void add(Trajectory given) {
    const auto trajectory = std::make_shared<const Trajectory>(std::move(given));
    for (const int64_t start : trajectory->starts) {
      waiting_.push_back({trajectory, start});
      if (std::ssize(waiting_) * rule_.size() >= kBlockValues) measure_block();
    }
    // Long episodes with few starts would otherwise pile up.
    values_held_ += std::ssize(trajectory->values) + std::ssize(trajectory->states);
    if (values_held_ >= kBlockValues) measure_block();
  }

  bool next_pass() {
    measure_block();
    for_open_dimensions([](Dimension& one, int64_t) { one.is_open = one.accumulator.next_pass(); });
    return std::ranges::any_of(dimensions_, &Dimension::is_open);
  }

  Statistics result() const {
    Statistics all;
    for (const Dimension& dimension : dimensions_) {
      const Statistics one = dimension.accumulator.result();
      for (const auto list : {&Statistics::min, &Statistics::max, &Statistics::mean, &Statistics::std}) {
        (all.*list).push_back((one.*list).front());
      }
      for (size_t i = 0; i < kQuantiles.size(); ++i) all.quantiles[i].push_back(one.quantiles[i].front());
      all.not_finite += one.not_finite;
      // A tensor gives a dimension several values at each step.
      all.count = one.count / std::max<int64_t>(1, rule_.width / std::ssize(dimensions_));
    }
    return all;
  }

 private:
  struct Dimension {
    StatisticsAccumulator accumulator;
    bool is_open = true;
  };
  struct Window {
    std::shared_ptr<const Trajectory> trajectory;
    int64_t start;
  };

  void for_open_dimensions(const std::function<void(Dimension&, int64_t)>& work) {
    parallel_for(std::ssize(dimensions_), threads_, [&](int64_t i) {
      if (dimensions_[i].is_open) work(dimensions_[i], i);
    });
  }

  void measure_block() {
    values_held_ = 0;
    if (waiting_.empty()) return;
    check_interrupt();
    const int64_t windows = std::ssize(waiting_);
    const int64_t at_once = std::max<int64_t>(1, kTaskValues / rule_.size());
    parallel_for((windows + at_once - 1) / at_once, threads_,
                 [&](int64_t task) { write_windows(task * at_once, std::min(windows, (task + 1) * at_once)); });
    const int64_t bytes = windows * rule_.size() / std::ssize(dimensions_) * int64_t{sizeof(double)};
    for_open_dimensions([&](Dimension& dimension, int64_t i) {
      dimension.accumulator.add(numbers_from_bytes(DType::Float64, arrow::SliceBuffer(block_, i * bytes, bytes)));
    });
    waiting_.clear();
  }

  void write_windows(int64_t first, int64_t end) const {
    thread_local std::vector<double> scratch;
    scratch.resize((end - first) * rule_.size());
    const std::span<double> rows = scratch;
    for (int64_t i = first; i < end; ++i) {
      rule_.write(*waiting_[i].trajectory, waiting_[i].start, &rows[(i - first) * rule_.size()]);
    }
    const int64_t dimensions = std::ssize(dimensions_);
    const int64_t per_window = rule_.size() / dimensions;
    for (int64_t dimension = 0; dimension < dimensions; ++dimension) {
      double* to = block_->mutable_data_as<double>() + (dimension * std::ssize(waiting_) + first) * per_window;
      for (int64_t i = dimension; i < std::ssize(rows); i += dimensions) *to++ = rows[i];
    }
  }

  const WindowRule& rule_;
  int threads_;
  std::vector<Dimension> dimensions_;
  std::vector<Window> waiting_;
  int64_t values_held_ = 0;
  /// The waiting windows' values, one dimension after another.
  Bytes block_;
};

}  // namespace

void WindowRule::write(const Trajectory& trajectory, int64_t start, double* rows) const {
  const int64_t last = std::ssize(trajectory.values) / width - 1;
  double* to = rows;
  for (const int64_t offset : offsets) {
    to = std::copy_n(&trajectory.values[std::clamp<int64_t>(start + offset, 0, last) * width], width, to);
  }
  if (make_relative) make_relative(&trajectory.states[start * state_width], rows, std::ssize(offsets));
}

Statistics measure_windows(const WindowRule& rule, int64_t dimensions, const ForEachTrajectory& episodes,
                           const Resources& resources) {
  WindowAccumulator accumulator(rule, dimensions, resources);
  do {
    episodes([&](Trajectory trajectory) { accumulator.add(std::move(trajectory)); });
  } while (accumulator.next_pass());
  return accumulator.result();
}

}  // namespace robospool
