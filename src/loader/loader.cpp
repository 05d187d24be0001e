// Joins the loader's parts and divides the memory among them. The Schedule says which steps go where in an epoch, the
// Sampler draws them, the Gatherer reads and decodes them, and the Prefetcher does so ahead of the consumer.

#include "loader/loader.h"

#include <algorithm>

#include <unistd.h>

#include "base/text.h"

namespace robospool {
namespace {

/// Version 1 lacks only what is optional in version 2.
constexpr int64_t kStateVersion = 2;
constexpr int64_t kMostCount = int64_t{1} << 50;

/// Small batches are made many at a time, up to these sizes, so that threads seldom have to wake each other.
constexpr int64_t kRoundBytes = 4 << 20;
constexpr int64_t kRoundSamples = 2048;
constexpr int64_t kRoundsAhead = 4;
constexpr int64_t kSamplesAheadPerThread = 16;
/// The episode cache's size where the dataset is so large that a bigger cache would rarely hit.
constexpr int64_t kFleetingEpisodeBytes = 64 << 20;

/// Half of the memory is for batches.
PrefetchPlan pace_of(const Schedule& schedule, const BatchLayout& layout, const Resources& resources) {
  const int64_t batch_size = schedule.options().batch_size;
  const int64_t batch_bytes = batch_size * layout.sample_bytes();
  const int64_t affordable = std::max<int64_t>(resources.memory / 2 / batch_bytes, 1);
  int64_t round = std::max<int64_t>(std::min(kRoundBytes / batch_bytes, kRoundSamples / batch_size), 1);
  // A round that begins within a group of pictures decodes the start of that group again.
  if (schedule.options().shuffle == Shuffle::None) round = std::max(round, 4 * layout.key_spacing() / batch_size);
  int64_t ahead = std::max(kRoundsAhead * round, kSamplesAheadPerThread * resources.threads / batch_size);
  if (const int64_t buffer = schedule.buffer_batches(); buffer > 1 && !layout.cameras().empty()) {
    // A buffer that does not fit is made in equal parts, each of which decodes most of its blocks.
    const int64_t parts = (buffer + affordable - 1) / affordable;
    round = (buffer + parts - 1) / parts;
    ahead = 2 * round;
  } else {
    round = std::clamp<int64_t>(affordable / 2, 1, round);
  }
  return {resources.threads, round, std::clamp(ahead, round, affordable)};
}

int64_t episode_memory(const Schedule& schedule, const BatchLayout& layout, int64_t memory) {
  if (!schedule.has_lengths()) return 0;
  int64_t steps = 0;
  for (size_t source = 0; source < layout.sources().size(); ++source) steps += schedule.lengths(source).total();
  const bool is_hopeless = steps / 4 > memory / (layout.number_bytes() + 1);
  return is_hopeless ? std::min(memory, kFleetingEpisodeBytes) : memory;
}

/// What batches and episodes leave of the memory. A quarter is set aside for the datasets' own caches and the decoders.
int64_t picture_memory(const Schedule& schedule, const BatchLayout& layout, int64_t memory, int64_t for_batches,
                       int64_t for_episodes) {
  int64_t numbers = 0;
  int64_t streams = 0;
  for (size_t source = 0; source < layout.sources().size(); ++source) {
    if (schedule.has_lengths()) numbers += schedule.lengths(source).total() * layout.number_bytes();
    if (schedule.options().shuffle == Shuffle::Stream) streams += 2 * schedule.stream_bytes(source);
  }
  return std::max<int64_t>(memory / 4 * 3 - for_batches - std::min(numbers, for_episodes) - streams, 0);
}

/// The order must not depend on the memory budget, so a shuffle buffer that exceeds it is refused, not shrunk. It
/// counts twice, since the next buffer is read while one is in use. Returns what the buffers take.
int64_t require_room_for_streams(const Schedule& schedule, const BatchLayout& layout, int64_t streams, int64_t memory) {
  int64_t needed = 0;
  for (size_t source = 0; source < layout.sources().size(); ++source) {
    const Dataset& dataset = *layout.sources()[source].dataset;
    const int64_t most = 2 * schedule.stream_bytes(source);
    int64_t bytes = 0;
    for (int64_t episode = 0; episode < dataset.size() && bytes < most; ++episode)
      bytes += dataset.extent(episode).bytes;
    needed += streams * std::min(bytes, most);
  }
  if (needed <= memory) return needed;
  throw Error(ErrorKind::Usage, "the stream's buffers take {}, but memory is {}", format_bytes(needed),
              format_bytes(memory))
      .advise(streams == 1
                  ? "Give more memory, or a shuffle_memory of less than half of it."
                  : "Until this epoch ends, a rank streams for several of the earlier ones. Give more memory.");
}

int64_t count_in(const Json& value, std::string_view what, int64_t most = kMostCount) {
  if (value.is_number_integer() && value >= 0 && value <= most) return value.get<int64_t>();
  throw Error(ErrorKind::Usage, "the state's {} cannot be {}", what, shortened(dump_json(value), 40));
}

std::vector<Bookmark> bookmarks_in(const Json& list, size_t streams) {
  const auto is_triple = [](const Json& bookmark) { return bookmark.is_array() && bookmark.size() == 3; };
  if (!list.is_array() || (!list.empty() && list.size() != streams) || !std::ranges::all_of(list, is_triple)) {
    throw Error(ErrorKind::Usage, "the state's bookmarks cannot be {}", shortened(dump_json(list), 40));
  }
  std::vector<Bookmark> bookmarks;
  for (const Json& at : list) {
    bookmarks.push_back({count_in(at[0], "bookmark"), count_in(at[1], "bookmark"), count_in(at[2], "bookmark")});
  }
  return bookmarks;
}

Turn turn_in(const Json& pair) {
  if (pair.is_null()) return {};
  if (!pair.is_array() || pair.size() != 2) {
    throw Error(ErrorKind::Usage, "the state's worker cannot be {}", shortened(dump_json(pair), 40));
  }
  const int64_t workers = count_in(pair[1], "worker", kMostRanks);
  return {count_in(pair[0], "worker", workers - 1), workers};
}

}  // namespace

Loader::Loader(std::vector<Source> sources, const LoaderOptions& options) : memory_(options.resources.memory) {
  options.resources.validate();
  // First, so that it serves the indexing of a dataset behind a URL.
  std::shared_ptr<DiskCache> disk = open_disk_cache(options.cache);
  const bool streams = options.order.shuffle == Shuffle::Stream;
  BatchLayout layout(std::move(sources), options.batch, streams ? Access::Whole : Access::Sparse);
  schedule_ = std::make_unique<const Schedule>(layout, options.order, options.resources.threads);
  const int64_t for_streams = streams ? require_room_for_streams(*schedule_, layout, 1, memory_) : 0;
  prefetch_plan_ = pace_of(*schedule_, layout, options.resources);
  // The pool also takes back the batches that the consumer held, so it is larger than those made ahead.
  const int64_t batch_bytes = options.order.batch_size * layout.sample_bytes();
  const int64_t for_batches = (prefetch_plan_.batches_ahead + 2) * batch_bytes;
  const int64_t for_episodes = episode_memory(*schedule_, layout, memory_ / 2);
  const int64_t for_pictures = picture_memory(*schedule_, layout, memory_, for_batches, for_episodes);
  gatherer_ = std::make_unique<const Gatherer>(std::move(layout), for_episodes, for_batches,
                                               PictureCache::Storage{options.cache, std::move(disk), for_pictures});
  // A cache whose size was given comes on top of the budget.
  const int64_t cached = options.cache.memory ? 0 : std::min(for_pictures, gatherer_->pictures().counts().limit);
  claim_ = Budget::memory().claim(for_batches + for_streams + cached);
}

Json Loader::save(const Position& position) const {
  Json bookmarks = Json::array();
  for (const auto& [cycle, episodes, steps] : position.bookmarks) bookmarks.push_back({cycle, episodes, steps});
  Json state = {{"version", kStateVersion},
                {"epoch", position.epoch},
                {"batch", position.batch},
                {"bookmarks", bookmarks},
                {"order", schedule_->signature(position.earlier_ranks.value_or(schedule_->options().world_size))}};
  if (position.turn.workers > 1) state["worker"] = {position.turn.remainder, position.turn.workers};
  return state;
}

/// The number of ranks in a state's order, if these can go on from where those stopped.
int64_t Loader::ranks_of(const Json& order) const {
  const OrderOptions& own = schedule_->options();
  const int64_t ranks = count_in(member(order, "world_size"), "world_size", kMostRanks);
  if (ranks == own.world_size) return ranks;
  const int64_t batch_size = count_in(member(order, "batch_size"), "batch_size", INT32_MAX);
  if (ranks * batch_size != own.world_size * own.batch_size) {
    throw Error(ErrorKind::Usage, "the state has a world_size of {} and a batch_size of {}, and this loader {} and {}",
                ranks, batch_size, own.world_size, own.batch_size)
        .advise(
            fmt::format("Keep their product at {}, or begin an epoch afresh with set_epoch().", ranks * batch_size));
  }
  if (!schedule_->has_lengths() || order.contains("rank")) {
    throw Error(ErrorKind::Usage, "a stream without the episodes' lengths resumes only with its world_size, {}", ranks)
        .advise("Begin an epoch afresh with set_epoch().");
  }
  return ranks;
}

Position Loader::restore(const Json& state) const {
  const Json& version = member(state, "version");
  if (version.is_null()) throw Error(ErrorKind::Usage, "this is not the state of a loader");
  if (version != 1 && version != kStateVersion) {
    throw Error(ErrorKind::Usage, "the state has version {}, and this robospool reads up to version {}",
                shortened(dump_json(version), 40), kStateVersion);
  }
  const Json& order = member(state, "order");
  const int64_t ranks = ranks_of(order);
  const Json signature = schedule_->signature(ranks);
  for (const auto& [name, value] : signature.items()) {
    const Json& saved = member(order, name);
    if (saved == value) continue;
    throw Error(ErrorKind::Usage, "the state is of another order: its {} is {}, and this loader's is {}", name,
                shortened(dump_json(saved), 40), dump_json(value))
        .advise("Make the loader as it was made then, or begin an epoch afresh with set_epoch().");
  }
  const OrderOptions& own = schedule_->options();
  const int64_t most_batches = schedule_->share(0, ranks).batch_count().value_or(kMostCount / own.batch_size);
  Position position{count_in(member(state, "epoch"), "epoch", INT64_MAX),
                    count_in(member(state, "batch"), "batch", most_batches),
                    bookmarks_in(member(state, "bookmarks"), schedule_->has_lengths() ? 0 : own.weights.size())};
  position.turn = turn_in(member(state, "worker"));
  // The workers of one pass may have given different numbers of batches, and must yet agree on the division.
  if (ranks == own.world_size || (position.batch == 0 && position.turn.workers == 1)) return position;
  position.earlier_ranks = ranks;
  if (own.shuffle == Shuffle::Stream) {
    require_room_for_streams(*schedule_, gatherer_->layout(), (ranks + own.world_size - 1) / own.world_size, memory_);
  }
  return position;
}

bool Loader::is_at_end(const Position& position) const {
  const int64_t ranks = position.earlier_ranks.value_or(schedule_->options().world_size);
  return position.batch == schedule_->share(0, ranks).batch_count();
}

void Pass::stop() {
  // A child has the parent's locks as they stood and none of its threads, so it can only abandon them.
  if (process_ != getpid()) std::ignore = prefetcher_.release();
  prefetcher_.reset();
}

Prefetcher& Pass::prefetcher() {
  if (!prefetcher_ || process_ != getpid()) {
    stop();
    process_ = getpid();
    prefetcher_ =
        std::make_unique<Prefetcher>(loader_->schedule(), loader_->gatherer(), position_, loader_->prefetch_plan());
  }
  return *prefetcher_;
}

std::optional<Pass::Step> Pass::next() {
  std::optional<Prefetcher::Delivery> delivery = prefetcher().take();
  if (!delivery) return std::nullopt;
  Step step{std::move(delivery->batch), std::move(delivery->draw.lost)};
  const std::vector<Error>& damage = step.lost_episodes.empty() ? step.batch.damage : step.lost_episodes;
  if (!damage.empty() && !loader_->gatherer().layout().options().skip_damage) {
    stop();
    throw Error(damage.front());
  }
  position_ = std::move(delivery->draw.after);
  return step;
}

}  // namespace robospool
