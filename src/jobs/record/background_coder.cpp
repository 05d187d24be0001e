#include "jobs/record/background_coder.h"

#include <algorithm>
#include <utility>

#include <sys/resource.h>

namespace robospool {
namespace {

constexpr int kExtraNiceness = 5;

/// On Linux each thread has a priority of its own, and 0 names the calling one.
void give_way() { setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + kExtraNiceness); }

}  // namespace

BackgroundCoder::BackgroundCoder(const Resources& resources)
    : memory_(resources.memory), pictures_(std::make_shared<BufferPool>(memory_)) {
  for (int i = 0; i < resources.threads; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  }
}

void BackgroundCoder::prepare_room(const std::vector<int64_t>& sizes) const {
  std::vector<Bytes> touched;
  int64_t total = 0;
  for (const int64_t size : sizes) {
    total += size;
    if (total > memory_) break;
    std::fill_n(touched.emplace_back(room_for_picture(size))->mutable_data(), size, 0);
  }
}

std::shared_future<Clip> BackgroundCoder::submit(Clip clip, int64_t bytes, const EncoderSettings& settings) {
  // The future keeps the task's function, so the pictures move out of it, to be freed once they are coded.
  std::packaged_task<Clip()> work(
      [clip = std::move(clip), settings]() mutable { return recode(std::exchange(clip, {}), settings); });
  std::shared_future<Clip> coded = work.get_future();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return bytes_in_hand_ == 0 || bytes_in_hand_ + bytes <= memory_; });
  bytes_in_hand_ += bytes;
  waiting_.push_back({std::move(work), bytes});
  changed_.notify_all();
  return coded;
}

void BackgroundCoder::drop_waiting() {
  const std::lock_guard lock(mutex_);
  for (const Task& task : waiting_) bytes_in_hand_ -= task.bytes;
  waiting_.clear();
}

void BackgroundCoder::serve(const std::stop_token& stop) {
  give_way();
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    Task task = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    task.work();
    lock.lock();
    bytes_in_hand_ -= task.bytes;
    changed_.notify_all();
  }
}

}  // namespace robospool
