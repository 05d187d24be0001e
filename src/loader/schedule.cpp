#include "loader/schedule.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/hash.h"
#include "base/text.h"

namespace robospool {
namespace {

constexpr int64_t kMostSteps = int64_t{1} << 50;
constexpr int64_t kMostBatchSize = 1 << 24;
constexpr int64_t kMostRanks = 1 << 20;
constexpr int64_t kDefaultShuffleMemory = 1'000'000'000;
/// The first batch waits for the whole buffer, so by default small samples do not fill its memory.
constexpr int64_t kDefaultBufferSteps = 4096;
constexpr int64_t kLeastBlockSteps = 8;
constexpr int64_t kMostBlockSteps = 64;

void require_within(std::string_view name, std::optional<int64_t> value, int64_t least, int64_t most) {
  if (!value || (*value >= least && *value <= most)) return;
  throw Error(ErrorKind::Usage, "{} must be from {} to {}, not {}", name, least, format_count(most), *value);
}

int64_t rounded_up(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

/// count * numerator / denominator, rounded down.
int64_t share_of(int64_t count, int64_t numerator, int64_t denominator) {
  return static_cast<int64_t>(static_cast<__int128>(count) * numerator / denominator);
}

bool states_lengths(const Source& source) {
  return source.dataset->size() == 0 || source.dataset->extent(0).steps.has_value();
}

Json name_of(Shuffle shuffle) {
  if (shuffle == Shuffle::Block) return "block";
  if (shuffle == Shuffle::Stream) return "stream";
  return shuffle == Shuffle::Uniform;
}

}  // namespace

Schedule::Schedule(const BatchLayout& layout, OrderOptions options, int threads) : options_(std::move(options)) {
  if (options_.weights.empty()) options_.weights = {1};
  validate(layout);
  const double weight = std::reduce(options_.weights.begin(), options_.weights.end());
  for (double& share : options_.weights) share /= weight;

  if (options_.shuffle == Shuffle::Block) {
    const int64_t spacing = std::min(layout.key_spacing(), kMostBlockSteps);
    block_steps_ = options_.block_steps.value_or(rounded_up(kLeastBlockSteps, spacing) * spacing);
    int64_t steps = options_.shuffle_memory.value_or(kDefaultShuffleMemory) / layout.sample_bytes();
    if (!options_.shuffle_memory) steps = std::min(steps, kDefaultBufferSteps);
    buffer_batches_ = std::max<int64_t>(steps / options_.batch_size, 1);
  }
  const bool must_count = !options_.epoch_steps && (options_.world_size > 1 || layout.sources().size() > 1);
  if (options_.shuffle != Shuffle::Stream || must_count || std::ranges::all_of(layout.sources(), states_lengths)) {
    measure(layout, threads);
  }
  if (has_lengths() || options_.epoch_steps) {
    const auto add = [](int64_t steps, const EpisodeLengths& lengths) { return steps + lengths.total(); };
    epoch_steps_ = options_.epoch_steps.value_or(std::accumulate(lengths_.begin(), lengths_.end(), int64_t{0}, add));
    share_among_ranks(epoch_steps_);
  }
  share_among_sources(epoch_steps_);
  make_signature(layout);
}

void Schedule::validate(const BatchLayout& layout) const {
  require_within("batch_size", options_.batch_size, 1, kMostBatchSize);
  require_within("world_size", options_.world_size, 1, kMostRanks);
  require_within("rank", options_.rank, 0, options_.world_size - 1);
  require_within("epoch_steps", options_.epoch_steps, 1, kMostSteps);
  require_within("block_steps", options_.block_steps, 1, kMostBatchSize);
  require_within("shuffle_memory", options_.shuffle_memory, 1, kMostSteps);
  if (options_.block_steps && options_.shuffle != Shuffle::Block) {
    throw Error(ErrorKind::Usage, "block_steps is only for shuffle=\"block\"");
  }
  if (options_.shuffle_memory && options_.shuffle != Shuffle::Block && options_.shuffle != Shuffle::Stream) {
    throw Error(ErrorKind::Usage, "shuffle_memory is only for shuffle=\"block\" and shuffle=\"stream\"");
  }
  const auto is_sound = [](double weight) { return weight > 0 && weight < 1e100; };
  if (options_.weights.size() != layout.sources().size() || !std::ranges::all_of(options_.weights, is_sound)) {
    throw Error(ErrorKind::Usage, "each dataset of a mixture needs a weight above 0");
  }
  for (const Source& source : layout.sources()) {
    const DatasetInfo& info = source.dataset->info();
    if (info.splits.size() > 1) {
      throw Error(ErrorKind::Usage, "the dataset has {} splits, and a loader takes one", info.splits.size())
          .at({.file = info.root.str()})
          .advise(fmt::format("Choose one, as in robospool.open(..., split=\"{}\").", info.splits.front().name));
    }
    const bool is_shared_out = options_.shuffle == Shuffle::Stream && options_.epoch_steps && !states_lengths(source);
    if (source.dataset->size() < (is_shared_out ? options_.world_size : 1)) {
      throw Error(ErrorKind::Usage, "the dataset has {}, too few for {}", counted(source.dataset->size(), "episode"),
                  counted(options_.world_size, "rank"))
          .at({.file = info.root.str()});
    }
  }
}

void Schedule::measure(const BatchLayout& layout, int threads) {
  const double start = static_cast<double>(options_.rank) / static_cast<double>(options_.world_size);
  for (const Source& source : layout.sources()) {
    const EpisodeLengths& lengths = lengths_.emplace_back(index_dataset(*source.dataset, threads, start));
    if (!lengths.damage.empty() && (!layout.options().skip_damage || lengths.total() == 0))
      throw Error(lengths.damage.front());
    if (lengths.total() == 0) {
      throw Error(ErrorKind::Usage, "the dataset has no steps").at({.file = source.dataset->info().root.str()});
    }
    if (options_.shuffle == Shuffle::Stream) continue;
    orders_.push_back(options_.shuffle == Shuffle::None ? StepOrder::in_order(lengths.steps)
                                                        : StepOrder::shuffled(lengths.steps, block_steps_));
  }
}

void Schedule::share_among_sources(int64_t steps) {
  double share = 0;
  int64_t given = 0;
  for (size_t i = 0; i + 1 < options_.weights.size(); ++i) {
    share += options_.weights[i];
    const int64_t so_far = std::min<int64_t>(std::llround(share * static_cast<double>(steps)), steps);
    source_steps_.push_back(so_far - std::exchange(given, so_far));
  }
  source_steps_.push_back(steps - given);
}

/// Ranges differ by one step at most. Where that step would make one more batch, the shorter ranges split their
/// last batch in two. Batches of one cannot be split, so then the odd steps are dropped.
void Schedule::share_among_ranks(int64_t steps) {
  const int64_t ranks = options_.world_size;
  const int64_t first = share_of(steps, options_.rank, ranks);
  rank_range_ = {first, share_of(steps, options_.rank + 1, ranks) - first};
  const int64_t shortest = steps / ranks;
  if (shortest == 0) throw Error(ErrorKind::Usage, "{} are too few for {} ranks", counted(steps, "step"), ranks);
  batch_count_ = options_.drop_last ? shortest / options_.batch_size
                                    : std::min(rounded_up(rounded_up(steps, ranks), options_.batch_size), shortest);
}

Schedule::Range Schedule::batch(int64_t number) const {
  const auto start = [&](int64_t batch) {
    const int64_t later_batches = batch_count_ ? *batch_count_ - batch : 0;
    return std::min(batch * options_.batch_size, rank_range_.count - later_batches);
  };
  return {start(number), start(number + 1) - start(number)};
}

/// Each source in turn takes evenly spaced positions from those that the sources before it have left.
std::pair<size_t, int64_t> Schedule::locate(int64_t place) const {
  int64_t position = place + (has_lengths() ? rank_range_.first : 0);
  int64_t left = epoch_steps_;
  size_t source = 0;
  for (; source + 1 < source_steps_.size(); ++source) {
    const int64_t taken = share_of(position, source_steps_[source], left);
    if (share_of(position + 1, source_steps_[source], left) > taken) return {source, taken};
    position -= taken;
    left -= source_steps_[source];
  }
  return {source, position};
}

Schedule::Range Schedule::buffer_around(int64_t place) const {
  const int64_t steps = buffer_batches_ * options_.batch_size;
  const int64_t first = place - place % steps;
  return {first, std::min(steps, rank_range_.count - first)};
}

int64_t Schedule::stream_bytes(size_t source) const {
  return std::llround(options_.weights[source] *
                      static_cast<double>(options_.shuffle_memory.value_or(kDefaultShuffleMemory)));
}

void Schedule::make_signature(const BatchLayout& layout) {
  Hasher data;
  for (size_t source = 0; source < layout.sources().size(); ++source) {
    data.add(layout.sources()[source].dataset->size()).add(source_steps_[source]);
    if (!has_lengths()) continue;
    for (const int64_t length : lengths_[source].steps) data.add(length);
  }
  signature_ = {{"shuffle", name_of(options_.shuffle)}, {"seed", options_.seed},
                {"batch_size", options_.batch_size},    {"drop_last", options_.drop_last},
                {"world_size", options_.world_size},    {"epoch_steps", or_null(options_.epoch_steps)}};
  if (!has_lengths()) signature_["rank"] = options_.rank;
  if (options_.shuffle == Shuffle::Block) {
    signature_["block_steps"] = block_steps_;
    signature_["buffer_batches"] = buffer_batches_;
  }
  if (options_.shuffle == Shuffle::Stream) signature_["shuffle_memory"] = or_null(options_.shuffle_memory);
  signature_["episodes_and_weights"] = data.digest().hex();
}

}  // namespace robospool
