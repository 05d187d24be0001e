#include "loader/rank_share.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace robospool {

/// Ranges differ by one step at most. Where that step would make one more batch, the shorter ranges split their
/// last batch in two. Batches of one cannot be split, so then the odd steps are dropped.
RankShare::RankShare(const Options& options)
    : batch_size_(options.batch_size), buffer_batches_(std::max<int64_t>(options.buffer_steps / batch_size_, 1)) {
  if (!options.steps) return;
  const int64_t steps = *options.steps;
  const int64_t ranks = options.ranks;
  const int64_t first = share_of(steps, options.rank, ranks);
  range_ = {first, share_of(steps, options.rank + 1, ranks) - first};
  const int64_t shortest = steps / ranks;
  if (shortest == 0) throw Error(ErrorKind::Usage, "{} are too few for {} ranks", counted(steps, "step"), ranks);
  const int64_t longest = (steps + ranks - 1) / ranks;
  batch_count_ =
      options.drop_last ? shortest / batch_size_ : std::min((longest + batch_size_ - 1) / batch_size_, shortest);
}

RankShare::Range RankShare::batch(int64_t number) const {
  const auto start = [&](int64_t batch) {
    const int64_t later_batches = batch_count_ ? *batch_count_ - batch : 0;
    return std::min(batch * batch_size_, range_.count - later_batches);
  };
  return {start(number), start(number + 1) - start(number)};
}

RankShare::Range RankShare::buffer_around(int64_t place) const {
  const int64_t steps = buffer_batches_ * batch_size_;
  const int64_t first = place - place % steps;
  return {first, std::min(steps, range_.count - first)};
}

}  // namespace robospool
