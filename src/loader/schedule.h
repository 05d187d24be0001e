#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "jobs/index.h"
#include "loader/rank_share.h"
#include "loader/start_table.h"
#include "loader/step_order.h"

namespace robospool {

inline constexpr int64_t kMostRanks = 1 << 20;

enum class Shuffle { None, Uniform, Block, Stream };

struct OrderOptions {
  int64_t batch_size = 1;
  Shuffle shuffle = Shuffle::Uniform;
  int64_t seed = 0;
  bool drop_last = false;
  int64_t rank = 0;
  int64_t world_size = 1;
  /// The sources' shares of the steps. Empty for one source.
  std::vector<double> weights;
  /// The steps in an epoch, over all ranks. The default is as many as the sources have.
  std::optional<int64_t> epoch_steps;
  /// The neighbours that Block keeps together. The default suits the video's key frames.
  std::optional<int64_t> block_steps;
  /// The size of the buffer: decoded samples for Block, and stored episodes for Stream.
  std::optional<int64_t> shuffle_memory;
};

/// The arithmetic that all epochs share. An epoch is a line of positions. Each source has its share of them, spread
/// evenly, and each rank a range of them, which it cuts into batches. Immutable.
class Schedule {
 public:
  /// It indexes the sources, unless they are streamed and their lengths do not matter. Throws Usage.
  Schedule(const BatchLayout& layout, OrderOptions options, int threads);

  const OrderOptions& options() const { return options_; }
  /// Whether the episodes' lengths are known. Without them each rank streams its own share of the episodes.
  bool has_lengths() const { return !lengths_.empty(); }
  const EpisodeLengths& lengths(size_t source) const { return lengths_[source]; }
  /// Null if every step of the source is drawn once.
  const StartTable* starts(size_t source) const {
    return has_lengths() && starts_[source] ? &*starts_[source] : nullptr;
  }
  /// The order of so many draws from each episode. Not for Stream.
  StepOrder order_of(const std::vector<int64_t>& counts) const;

  /// What one of `ranks` ranks has, if their batches together are as large as those of these ranks.
  RankShare share(int64_t rank, int64_t ranks) const;
  /// The same for every rank. None if the epoch ends when its stream does.
  std::optional<int64_t> batch_count() const { return own_share_.batch_count(); }
  /// The batches among which Block mixes its blocks; otherwise 1.
  int64_t buffer_batches() const { return own_share_.buffer_batches(); }
  /// The source at a position of the epoch, and the position in that source's own order.
  std::pair<size_t, int64_t> locate(int64_t position) const;

  /// What Stream holds of a source at a time.
  int64_t stream_bytes(size_t source) const;

  /// All that a position depends on in an epoch that `ranks` ranks began, by the options' names in Python.
  Json signature(int64_t ranks) const;

 private:
  void validate(const BatchLayout& layout) const;
  void measure(const BatchLayout& layout, int threads);
  void share_among_sources(int64_t steps);
  std::string digest_of_sources(const BatchLayout& layout) const;

  OrderOptions options_;
  std::vector<EpisodeLengths> lengths_;
  std::vector<std::optional<StartTable>> starts_;
  std::vector<int64_t> source_steps_;
  std::optional<int64_t> epoch_steps_;
  int64_t block_steps_ = 1;
  int64_t buffer_steps_ = 0;
  RankShare own_share_;
  std::string sources_digest_;
};

}  // namespace robospool
