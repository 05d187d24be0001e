#include "loader/step_stream.h"

#include <algorithm>

#include "base/interrupt.h"
#include "base/parallel.h"

namespace robospool {
namespace {

/// Small episodes mix well enough long before they fill a buffer, and the first batch waits for all of them.
constexpr int64_t kMostEpisodes = 1024;
/// Threads that read from a server mostly wait.
constexpr int kLeastRemoteReaders = 16;

}  // namespace

StepStream::StepStream(const Gatherer& gatherer, const Options& options, Bookmark start)
    : gatherer_(gatherer),
      options_(options),
      dataset_(*gatherer.layout().sources()[options.source].dataset),
      start_(start) {
  order_episodes();
  if (start_.episodes >= std::ssize(order_)) throw Error(ErrorKind::Usage, "the state lies past the dataset's end");
}

/// Each rank keeps the same episodes in every cycle, so that two ranks never give the same step.
void StepStream::order_episodes() {
  const std::vector<int64_t> starts = dataset_.info().shard_starts();
  const int64_t shards = std::ssize(starts) - 1;
  const int64_t first = options_.part * dataset_.size() / options_.parts;
  const int64_t end = (options_.part + 1) * dataset_.size() / options_.parts;
  const Permutation shuffle(shards, mixed(options_.key, options_.parts > 1 ? 0 : start_.cycle));
  order_.clear();
  for (int64_t i = 0, position = 0; i < shards; ++i) {
    const int64_t shard = shuffle(i);
    for (int64_t episode = starts[shard]; episode < starts[shard + 1]; ++episode, ++position) {
      if (position >= first && position < end) order_.push_back(episode);
    }
  }
}

std::span<const int64_t> StepStream::numbers_from(int64_t first) const {
  const int64_t most = std::min(std::ssize(order_) - first, kMostEpisodes);
  int64_t count = 0;
  for (int64_t bytes = 0; count < most; ++count) {
    bytes += dataset_.extent(order_[first + count]).bytes;
    if (count > 0 && bytes > options_.buffer_bytes) break;
  }
  return std::span(order_).subspan(first, count);
}

StepStream::Episodes StepStream::read(std::span<const int64_t> numbers) const {
  Episodes episodes(numbers.size());
  const int threads = std::max(options_.threads, dataset_.info().root.is_local() ? 1 : kLeastRemoteReaders);
  parallel_for(std::ssize(numbers), threads, [&](int64_t i) {
    if (options_.lengths != nullptr && (*options_.lengths)[numbers[i]] == 0) return;
    episodes[i] = gatherer_.episodes().whole(options_.source, numbers[i]);
  });
  return episodes;
}

StepStream::Episodes StepStream::take_or_read(std::span<const int64_t> numbers) {
  return ahead_.valid() ? ahead_.get() : read(numbers);
}

void StepStream::read_ahead() {
  const int64_t next = start_.episodes + std::ssize(buffer_->numbers);
  if (ahead_.valid() || next == std::ssize(order_)) return;
  ahead_ = std::async(std::launch::async, [this, numbers = numbers_from(next), stop = StopScope::current()] {
    const StopScope scope(stop);
    return read(numbers);
  });
}

void StepStream::open_buffer(std::vector<Error>& lost) {
  check_interrupt();
  const std::span<const int64_t> numbers = numbers_from(start_.episodes);
  // What was read ahead belongs to this buffer, and must not be left for the next.
  Episodes episodes = options_.lengths == nullptr || ahead_.valid() ? take_or_read(numbers) : Episodes();
  std::vector<int64_t> lengths;
  for (size_t i = 0; i < numbers.size(); ++i) {
    lengths.push_back(options_.lengths != nullptr ? (*options_.lengths)[numbers[i]] : episodes[i]->length);
    if (options_.lengths == nullptr && episodes[i]->damage) lost.push_back(*episodes[i]->damage);
  }
  buffer_ = {numbers, StepRanges(lengths), std::move(episodes)};
}

/// Returns whether another buffer follows.
bool StepStream::leave_buffer() {
  Bookmark next{start_.cycle, start_.episodes + std::ssize(buffer_->numbers), start_.steps + buffer_->steps.size()};
  const bool ends_lap = next.episodes == std::ssize(order_);
  if (ends_lap && (!options_.repeats || next.steps == 0)) return false;
  buffer_.reset();
  start_ = ends_lap ? Bookmark{next.cycle + 1, 0, next.steps} : next;
  if (ends_lap) order_episodes();
  return true;
}

std::optional<Sample> StepStream::at(int64_t position, std::vector<Error>& lost) {
  if (position < start_.steps) throw Error(ErrorKind::Usage, "the state's place in the stream lies past its batch");
  if (!buffer_) open_buffer(lost);
  for (int64_t steps_before_lap = -1; position >= start_.steps + buffer_->steps.size(); open_buffer(lost)) {
    if (!leave_buffer()) return std::nullopt;
    const bool has_dried_up = start_.episodes == 0 && std::exchange(steps_before_lap, start_.steps) == start_.steps;
    if (has_dried_up) return std::nullopt;
  }
  if (buffer_->episodes.empty()) buffer_->episodes = take_or_read(buffer_->numbers);
  const int64_t size = buffer_->steps.size();
  // By then the batches under way have let go of the buffer before.
  if (position - start_.steps >= size / 4) read_ahead();
  const Permutation shuffle(size, mixed(mixed(~options_.key, start_.cycle), start_.episodes));
  Sample sample = buffer_->steps.at(shuffle(position - start_.steps));
  sample.data = buffer_->episodes[sample.episode];
  sample.episode = buffer_->numbers[sample.episode];
  return sample;
}

}  // namespace robospool
