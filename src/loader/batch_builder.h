#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "loader/gatherer.h"

namespace robospool {

/// The work of filling a few batches, as tasks that any threads may run at once. The samples are visited in the
/// datasets' order and written to wherever they belong, so that neighbours in a video share its decoding even when
/// they go to different batches.
class BatchBuilder {
 public:
  /// The batches take the samples in turn. The Gatherer must outlive it.
  BatchBuilder(const Gatherer& gatherer, std::vector<Sample> samples, const std::vector<int64_t>& batch_sizes);

  /// At least one.
  int64_t task_count() const { return std::ssize(tasks_); }
  /// Once for each task. Damage is recorded for the samples that it affects; other failures are thrown.
  void run(int64_t task, PictureWriter& writer);
  /// Once all tasks have run: the batches, without their damaged samples.
  std::vector<Batch> finish();

 private:
  struct Visit {
    size_t source;
    int64_t episode;
    int64_t step;
    size_t sample;
    size_t batch;
    int64_t row;
    uint64_t seed;

    bool shares_episode(const Visit& other) const { return source == other.source && episode == other.episode; }
  };
  /// Visits first..end-1: one camera's pictures, or else all their other fields.
  struct Task {
    size_t first;
    size_t end;
    std::optional<size_t> camera;
  };

  void allocate_batch(int64_t size);
  void plan_tasks();
  void fill_values(int64_t task);
  void fill_field(const Field& field, const EpisodeData& episode, const Visit& visit);
  void fill_column(size_t column, const Field& field, const Field::Origin& origin, const EpisodeData& episode,
                   const Visit& visit, std::span<const int64_t> offsets);
  void fill_pictures(int64_t task, PictureWriter& writer);
  void fill_pictures_of(const Field::Origin& origin, int64_t task, PictureWriter& writer);
  int64_t goal_of(const Visit& visit, const EpisodeData& episode) const;
  bool can_fill(int64_t task, const Visit& visit, const EpisodeData& episode);
  void mark_damaged(int64_t task, size_t sample, Error error);

  template <typename T>
  T* cell(const Visit& visit, size_t column, int64_t count) {
    return batches_[visit.batch].columns[column].numbers->mutable_data_as<T>() + visit.row * count;
  }

  const Gatherer& gatherer_;
  const BatchLayout& layout_;
  const std::vector<Sample> samples_;
  std::vector<Visit> visits_;
  std::vector<Task> tasks_;
  std::vector<Batch> batches_;
  std::mutex mutex_;
  /// By sample and task, so that the one reported does not depend on timing.
  std::map<std::pair<size_t, int64_t>, Error> damage_;
};

}  // namespace robospool
