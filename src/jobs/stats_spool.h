#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "base/temporary_file.h"
#include "model/episode.h"
#include "model/schema.h"

namespace robospool {

/// Some features' numbers, in a temporary file that has no name and so cannot be left behind. Exact quantiles take
/// several passes, which this spares a source that may be remote, or mostly pictures.
class NumberSpool {
 public:
  /// `features` are positions in the schema, of dense numbers.
  NumberSpool(const Schema& schema, const std::vector<size_t>& features, int64_t episodes);
  NumberSpool(const NumberSpool&) = delete;

  /// From many threads, in any order.
  void store(int64_t number, const Episode& episode);
  /// Once all are stored, from many threads: visits a feature's values in the order of the episodes, some steps at a
  /// time. `feature` is a position in the constructor's list. Null has become NaN, and they last until `visit` returns.
  void replay(size_t feature, const std::function<void(const ArrayPtr&)>& visit) const;
  /// Likewise, one episode's values of the feature at this position in the schema.
  std::vector<double> read(int64_t episode, size_t position) const;

  int64_t length(int64_t episode) const { return records_[episode].steps; }

 private:
  struct Field {
    size_t position;
    /// The narrower float that holds the values as well as Float64 does.
    DType dtype;
    int64_t values_per_step;
    /// Of one step, in the fields before this one.
    int64_t bytes_before;

    int64_t step_bytes() const { return values_per_step * byte_width(dtype); }
  };
  /// An episode's fields lie one after another.
  struct Record {
    int64_t offset = 0;
    int64_t steps = 0;
  };

  std::vector<Field> fields_;
  int64_t step_bytes_ = 0;
  std::vector<Record> records_;
  TemporaryFile file_{"the numbers"};
  std::atomic<int64_t> size_ = 0;
};

}  // namespace robospool
