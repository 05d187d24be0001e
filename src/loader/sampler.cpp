#include "loader/sampler.h"

#include <algorithm>

namespace robospool {

Sampler::Sampler(const Schedule& schedule, const Gatherer& gatherer, const Position& start, int threads)
    : schedule_(schedule),
      gatherer_(gatherer),
      start_(start),
      threads_(threads),
      epoch_key_(mixed(mixed(0, schedule.options().seed), start.epoch)),
      batch_(start.batch) {
  const auto [remainder, workers] = start.turn;
  batch_ += (remainder + workers - batch_ % workers) % workers;
  for (size_t source = 0; schedule.has_lengths() && source < gatherer.layout().sources().size(); ++source) {
    const uint64_t offset = mixed(~mixed(epoch_key_, source), UINT64_MAX - 1);
    const StartTable* starts = schedule.starts(source);
    Draws& draws =
        draws_.emplace_back(offset, starts != nullptr ? starts->counts(offset) : schedule.lengths(source).steps);
    if (schedule.options().shuffle != Shuffle::Stream) draws.order = schedule.order_of(draws.counts);
  }
  const auto add_cursor = [&](int64_t rank, int64_t ranks) {
    cursors_.emplace_back(rank, schedule.share(rank, ranks), mixed(~epoch_key_, rank));
  };
  if (!start.earlier_ranks) add_cursor(schedule.options().rank, schedule.options().world_size);
  for (int64_t rank = 0; rank < start.earlier_ranks.value_or(0); ++rank) add_cursor(rank, *start.earlier_ranks);
}

std::optional<int64_t> Sampler::batches_left_in_buffer() const {
  const int64_t buffer = cursors_.front().share.buffer_batches();
  if (buffer == 1) return std::nullopt;
  return (buffer - batch_ % buffer + start_.turn.workers - 1) / start_.turn.workers;
}

void Sampler::open_streams(RankCursor& cursor) {
  for (size_t source = 0; source < gatherer_.layout().sources().size(); ++source) {
    StepStream::Options stream{.source = source,
                               .key = mixed(epoch_key_, source),
                               .buffer_bytes = schedule_.stream_bytes(source),
                               .repeats = cursor.share.batch_count().has_value(),
                               .threads = threads_};
    if (schedule_.has_lengths()) {
      stream.lengths = &draws_[source].counts;
    } else {
      stream.part = cursor.rank;
      stream.parts = schedule_.options().world_size;
    }
    cursor.streams.emplace_back(gatherer_, stream, start_.bookmarks.empty() ? Bookmark() : start_.bookmarks.at(source));
  }
}

std::optional<Sample> Sampler::sample_at(RankCursor& cursor, int64_t place, std::vector<Error>& lost) {
  const uint64_t seed = mixed(cursor.key, place);
  const Shuffle shuffle = schedule_.options().shuffle;
  if (shuffle == Shuffle::Block) {
    const auto [first, count] = cursor.share.buffer_around(place);
    place = first + Permutation(count, mixed(~cursor.key, first))(place - first);
  }
  const auto [source, position] =
      schedule_.locate(place + (schedule_.has_lengths() ? cursor.share.first_position() : 0));
  std::optional<Sample> sample;
  if (shuffle == Shuffle::Stream) {
    if (cursor.streams.empty()) open_streams(cursor);
    sample = cursor.streams[source].at(position, lost);
  } else {
    // A source whose share exceeds its size goes round again, in a new order.
    const StepOrder& order = *draws_[source].order;
    sample = order.at(position % order.size(), mixed(mixed(epoch_key_, source), position / order.size()));
  }
  if (sample) {
    if (const StartTable* starts = schedule_.starts(source)) {
      sample->step = starts->step(sample->episode, sample->step, draws_[source].offset);
    }
    sample->source = source;
    sample->seed = seed;
  }
  return sample;
}

/// At an epoch's end there may be fewer samples than ranks. Every rank needs a batch, so some then have the same one.
std::vector<Sampler::Piece> Sampler::pieces_of_batch() {
  if (!start_.earlier_ranks) return {{&cursors_.front(), cursors_.front().share.batch(batch_)}};
  int64_t total = 0;
  for (const RankCursor& cursor : cursors_) total += cursor.share.batch(batch_).count;
  const OrderOptions& options = schedule_.options();
  const int64_t first = share_of(total, options.rank, options.world_size);
  const int64_t end = std::max(share_of(total, options.rank + 1, options.world_size), first + 1);
  std::vector<Piece> pieces;
  int64_t before = 0;
  for (RankCursor& cursor : cursors_) {
    const RankShare::Range places = cursor.share.batch(batch_);
    const int64_t from = std::max<int64_t>(first - before, 0);
    const int64_t to = std::min(end - before, places.count);
    if (from < to) pieces.push_back({&cursor, {places.first + from, to - from}});
    before += places.count;
  }
  return pieces;
}

std::optional<Sampler::Draw> Sampler::draw(std::vector<Sample>& samples) {
  const std::optional<int64_t> batch_count = cursors_.front().share.batch_count();
  if (batch_count && batch_ >= *batch_count) return std::nullopt;
  Draw draw;
  for (const auto& [cursor, places] : pieces_of_batch()) {
    for (int64_t i = 0; i < places.count; ++i, ++draw.size) {
      std::optional<Sample> sample = sample_at(*cursor, places.first + i, draw.lost);
      if (sample) {
        samples.push_back(std::move(*sample));
      } else if (batch_count) {
        throw draw.lost.empty() ? Error(ErrorKind::Usage, "this rank's episodes have no steps") : draw.lost.front();
      } else {
        break;
      }
    }
  }
  if (!batch_count && schedule_.options().drop_last && draw.size < schedule_.options().batch_size) {
    samples.resize(samples.size() - std::exchange(draw.size, 0));
  }
  if (draw.size == 0 && draw.lost.empty()) return std::nullopt;
  draw.after = {start_.epoch, batch_ + 1, {}, start_.earlier_ranks, start_.turn};
  if (!schedule_.has_lengths()) {
    for (const StepStream& stream : cursors_.front().streams) draw.after.bookmarks.push_back(stream.bookmark());
  }
  batch_ += start_.turn.workers;
  ++batches_drawn_;
  return draw;
}

}  // namespace robospool
