#include "loader/gatherer.h"

#include "base/parallel.h"
#include "loader/batch_builder.h"

namespace robospool {

Gatherer::Gatherer(BatchLayout layout, int64_t episode_memory, int64_t batch_memory, PictureCache::Storage pictures)
    : layout_(std::move(layout)),
      episodes_(layout_, episode_memory),
      buffers_(std::make_shared<BufferPool>(batch_memory)),
      pictures_(layout_, std::move(pictures)) {}

Batch Gatherer::gather(std::vector<Sample> samples, int threads) const {
  const int64_t size = std::ssize(samples);
  BatchBuilder builder(*this, std::move(samples), {size});
  parallel_for(builder.task_count(), threads, [&](int64_t task) { builder.run(task, *borrow_writer()); });
  Batch batch = std::move(builder.finish().front());
  if (!batch.damage.empty() && !layout_.options().skip_damage) throw Error(batch.damage.front());
  return batch;
}

std::shared_ptr<PictureWriter> Gatherer::borrow_writer() const {
  std::unique_ptr<PictureWriter> writer;
  if (const std::lock_guard lock(mutex_); !idle_writers_.empty()) {
    writer = std::move(idle_writers_.back());
    idle_writers_.pop_back();
  }
  if (!writer) writer = std::make_unique<PictureWriter>(pictures_);
  return {writer.release(), [this](PictureWriter* used) {
            const std::lock_guard lock(mutex_);
            idle_writers_.emplace_back(used);
          }};
}

}  // namespace robospool
