#include "loader/schedule.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/hash.h"
#include "base/text.h"
#include "loader/start_rules.h"

namespace robospool {
namespace {

constexpr int64_t kMostSteps = int64_t{1} << 50;
constexpr int64_t kMostBatchSize = 1 << 24;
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

bool states_lengths(const Source& source) {
  return source.dataset->size() == 0 || source.dataset->extent(0).steps.has_value();
}

bool chooses_starts(const BatchLayout& layout) {
  return std::ranges::any_of(layout.sources(), [](const Source& source) { return !source.starts.empty(); });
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
    buffer_steps_ = options_.shuffle_memory.value_or(kDefaultShuffleMemory) / layout.sample_bytes();
    if (!options_.shuffle_memory) buffer_steps_ = std::min(buffer_steps_, kDefaultBufferSteps);
  }
  const bool must_count =
      chooses_starts(layout) || (!options_.epoch_steps && (options_.world_size > 1 || layout.sources().size() > 1));
  if (options_.shuffle != Shuffle::Stream || must_count || std::ranges::all_of(layout.sources(), states_lengths)) {
    measure(layout, threads);
  }
  epoch_steps_ = options_.epoch_steps;
  for (size_t source = 0; source < lengths_.size() && !options_.epoch_steps; ++source) {
    epoch_steps_ = epoch_steps_.value_or(0) + (starts_[source] ? starts_[source]->size() : lengths_[source].total());
  }
  own_share_ = share(options_.rank, options_.world_size);
  share_among_sources(epoch_steps_.value_or(INT64_MAX));
  sources_digest_ = digest_of_sources(layout);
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
    const bool is_shared_out = options_.shuffle == Shuffle::Stream && options_.epoch_steps && !states_lengths(source) &&
                               !chooses_starts(layout);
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
    EpisodeLengths& lengths = lengths_.emplace_back(index_dataset(*source.dataset, threads, start));
    if (!lengths.damage.empty() && (!layout.options().skip_damage || lengths.total() == 0))
      throw Error(lengths.damage.front());
    if (lengths.total() == 0) {
      throw Error(ErrorKind::Usage, "the dataset has no steps").at({.file = source.dataset->info().root.str()});
    }
    starts_.push_back(find_starts(source, layout.options(), lengths, threads));
  }
}

StepOrder Schedule::order_of(const std::vector<int64_t>& counts) const {
  return options_.shuffle == Shuffle::None ? StepOrder::in_order(counts) : StepOrder::shuffled(counts, block_steps_);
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

RankShare Schedule::share(int64_t rank, int64_t ranks) const {
  const int64_t batch_size = options_.batch_size * options_.world_size / ranks;
  return RankShare({epoch_steps_, rank, ranks, batch_size, options_.drop_last, buffer_steps_});
}

/// Each source in turn takes evenly spaced positions from those that the sources before it have left.
std::pair<size_t, int64_t> Schedule::locate(int64_t position) const {
  int64_t left = epoch_steps_.value_or(INT64_MAX);
  size_t source = 0;
  for (; source + 1 < source_steps_.size(); ++source) {
    const int64_t taken = share_of(position, source_steps_[source], left);
    if (share_of(position + 1, source_steps_[source], left) > taken) return {source, taken};
    position -= taken;
    left -= source_steps_[source];
  }
  return {source, position};
}

int64_t Schedule::stream_bytes(size_t source) const {
  return std::llround(options_.weights[source] *
                      static_cast<double>(options_.shuffle_memory.value_or(kDefaultShuffleMemory)));
}

std::string Schedule::digest_of_sources(const BatchLayout& layout) const {
  Hasher data;
  for (size_t source = 0; source < layout.sources().size(); ++source) {
    data.add(layout.sources()[source].dataset->size()).add(source_steps_[source]);
    if (!has_lengths()) continue;
    for (const int64_t length : lengths_[source].steps) data.add(length);
    if (starts_[source]) starts_[source]->add_to(data);
  }
  return data.digest().hex();
}

Json Schedule::signature(int64_t ranks) const {
  const RankShare first = share(0, ranks);
  Json signature = {
      {"shuffle", name_of(options_.shuffle)}, {"seed", options_.seed}, {"batch_size", first.batch_size()},
      {"drop_last", options_.drop_last},      {"world_size", ranks},   {"epoch_steps", or_null(options_.epoch_steps)}};
  if (!has_lengths()) signature["rank"] = options_.rank;
  if (options_.shuffle == Shuffle::Block) {
    signature["block_steps"] = block_steps_;
    signature["buffer_batches"] = first.buffer_batches();
  }
  if (options_.shuffle == Shuffle::Stream) signature["shuffle_memory"] = or_null(options_.shuffle_memory);
  signature["episodes_and_weights"] = sources_digest_;
  return signature;
}

}  // namespace robospool
