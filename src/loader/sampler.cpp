#include "loader/sampler.h"

namespace robospool {

Sampler::Sampler(const Schedule& schedule, const Gatherer& gatherer, const Position& start, int threads)
    : schedule_(schedule),
      epoch_(start.epoch),
      batch_(start.batch),
      epoch_key_(mixed(mixed(0, schedule.options().seed), start.epoch)),
      rank_key_(mixed(~epoch_key_, schedule.options().rank)) {
  const OrderOptions& options = schedule.options();
  if (options.shuffle != Shuffle::Stream) return;
  for (size_t source = 0; source < gatherer.layout().sources().size(); ++source) {
    StepStream::Options stream{.source = source,
                               .key = mixed(epoch_key_, source),
                               .buffer_bytes = schedule.stream_bytes(source),
                               .repeats = schedule.batch_count().has_value(),
                               .threads = threads};
    if (schedule.has_lengths()) {
      stream.lengths = &schedule.lengths(source).steps;
    } else {
      stream.part = options.rank;
      stream.parts = options.world_size;
    }
    streams_.emplace_back(gatherer, stream, start.bookmarks.empty() ? Bookmark() : start.bookmarks.at(source));
  }
}

std::optional<Sample> Sampler::sample_at(int64_t place, std::vector<Error>& lost) {
  const uint64_t crop_seed = mixed(rank_key_, place);
  if (schedule_.options().shuffle == Shuffle::Block) {
    const auto [first, count] = schedule_.buffer_around(place);
    place = first + Permutation(count, mixed(~rank_key_, first))(place - first);
  }
  const auto [source, position] = schedule_.locate(place);
  std::optional<Sample> sample;
  if (streams_.empty()) {
    // A source whose share exceeds its size goes round again, in a new order.
    const StepOrder& order = schedule_.order(source);
    sample = order.at(position % order.size(), mixed(mixed(epoch_key_, source), position / order.size()));
  } else {
    sample = streams_[source].at(position, lost);
  }
  if (sample) {
    sample->source = source;
    sample->crop_seed = crop_seed;
  }
  return sample;
}

std::optional<Sampler::Draw> Sampler::draw(std::vector<Sample>& samples) {
  if (batch_ == schedule_.batch_count()) return std::nullopt;
  const auto [first, count] = schedule_.batch(batch_);
  Draw draw;
  for (; draw.size < count; ++draw.size) {
    std::optional<Sample> sample = sample_at(first + draw.size, draw.lost);
    if (sample) {
      samples.push_back(std::move(*sample));
    } else if (schedule_.batch_count()) {
      throw draw.lost.empty() ? Error(ErrorKind::Usage, "this rank's episodes have no steps") : draw.lost.front();
    } else {
      break;
    }
  }
  if (!schedule_.batch_count() && schedule_.options().drop_last && draw.size < count) {
    samples.resize(samples.size() - std::exchange(draw.size, 0));
  }
  if (draw.size == 0 && draw.lost.empty()) return std::nullopt;
  draw.after = {epoch_, ++batch_};
  if (!schedule_.has_lengths()) {
    for (const StepStream& stream : streams_) draw.after.bookmarks.push_back(stream.bookmark());
  }
  return draw;
}

}  // namespace robospool
