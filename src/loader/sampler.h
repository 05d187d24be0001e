#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "loader/schedule.h"
#include "loader/step_stream.h"

namespace robospool {

/// Which of a rank's batches one of its workers makes: those whose number leaves `remainder` when divided by `workers`.
struct Turn {
  int64_t remainder = 0;
  int64_t workers = 1;
};

/// The place before a batch.
struct Position {
  int64_t epoch = 0;
  int64_t batch = 0;
  /// By source, for a stream without lengths: where it may begin to read. With none, that is its start.
  std::vector<Bookmark> bookmarks;
  /// How many ranks began the epoch, if not as many as there are now.
  std::optional<int64_t> earlier_ranks;
  Turn turn;
};

/// Draws one rank's batches of one epoch, from any position on. For one thread at a time.
///
/// An epoch that another number of ranks began keeps their division. The batches that they would have had at each step
/// are laid end to end, and the present ranks take equal parts of that.
class Sampler {
 public:
  struct Draw {
    int64_t size = 0;
    /// Episodes that a stream found damaged on the way.
    std::vector<Error> lost;
    Position after;
  };

  /// The Schedule and the Gatherer must outlive it. `threads` read a stream's episodes.
  Sampler(const Schedule& schedule, const Gatherer& gatherer, const Position& start, int threads);

  int64_t batches_drawn() const { return batches_drawn_; }
  /// How many more it draws from the present buffer of Shuffle::Block. None without such buffers.
  std::optional<int64_t> batches_left_in_buffer() const;
  /// Appends the next batch's samples. None at the end of the epoch.
  std::optional<Draw> draw(std::vector<Sample>& samples);

 private:
  /// What one of the ranks that began the epoch draws from.
  struct RankCursor {
    int64_t rank;
    RankShare share;
    uint64_t key;
    /// By source. They are opened when first needed.
    std::deque<StepStream> streams;
  };
  /// What this epoch draws from a source whose lengths are known.
  struct Draws {
    /// For the source's StartTable.
    uint64_t offset;
    /// By episode.
    std::vector<int64_t> counts;
    /// Not for Stream.
    std::optional<StepOrder> order;
  };
  struct Piece {
    RankCursor* cursor;
    RankShare::Range places;
  };

  std::vector<Piece> pieces_of_batch();
  void open_streams(RankCursor& cursor);
  std::optional<Sample> sample_at(RankCursor& cursor, int64_t place, std::vector<Error>& lost);

  const Schedule& schedule_;
  const Gatherer& gatherer_;
  const Position start_;
  const int threads_;
  const uint64_t epoch_key_;
  int64_t batch_;
  int64_t batches_drawn_ = 0;
  /// By source.
  std::vector<Draws> draws_;
  /// This rank's own, or else those of all the earlier ranks.
  std::deque<RankCursor> cursors_;
};

}  // namespace robospool
