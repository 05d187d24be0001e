#include <algorithm>
#include <span>

#include "base/parallel.h"
#include "base/text.h"
#include "formats/rlds/check/examine.h"

namespace robospool::rlds {
namespace {

/// What the headers of one shard tell.
struct Survey {
  /// Reading the episodes of a shard that cannot be opened will report it.
  bool is_present = false;
  int64_t bytes = 0;
  std::vector<Stretch> stretches;

  int64_t records() const {
    return std::ranges::count_if(stretches, [](const Stretch& one) { return one.record.has_value(); });
  }
  bool is_damaged() const {
    return std::ranges::any_of(stretches, [](const Stretch& one) { return one.damage.has_value(); });
  }
};

Survey survey_of(const Shard& shard) {
  const auto file = unless_damaged([&] { return File(shard.path, /*may_be_empty=*/shard.episodes == 0); });
  return file ? Survey{true, file->size(), find_stretches(*file)} : Survey();
}

void report_lossless(Findings& findings, Place place, std::string message) {
  findings.add({.code = "tfrecord-damaged",
                .severity = Severity::Error,
                .message = std::move(message),
                .place = std::move(place),
                .remedy = Remedy::Lossless});
}

/// Shares the episodes that have no record among the damaged stretches, so that later ones keep their numbers.
void place_lost_episodes(std::vector<Stretch>& stretches, int64_t lost) {
  Stretch* last = nullptr;
  for (Stretch& stretch : stretches) {
    if (stretch.record) continue;
    stretch.episodes = std::clamp<int64_t>(lost--, 0, 1);
    last = &stretch;
  }
  if (last != nullptr && lost > 0) last->episodes += lost;
}

/// `is_split_whole` says that a shard with too few records was miscounted, and not cut at the end of one.
void settle(Shard& shard, Survey survey, bool is_split_whole, Findings& findings) {
  const int64_t lost = shard.episodes - survey.records();
  if (!survey.is_present || (lost == 0 && !survey.is_damaged())) return;
  const Error miscount = miscounted(shard, survey.records());
  if (lost < 0 || (lost > 0 && is_split_whole)) {
    report_lossless(findings, miscount.place(), miscount.cause());
  } else if (lost > 0 && std::ssize(survey.stretches) == survey.records()) {
    survey.stretches.push_back({.damage = miscount});
  }
  place_lost_episodes(survey.stretches, lost);
  for (const Stretch& stretch : survey.stretches) {
    if (!stretch.damage || (!stretch.record && stretch.episodes > 0)) continue;
    report_lossless(findings, stretch.damage->place(),
                    stretch.damage->cause() + (stretch.record ? ", but the rest of it is whole"
                                                              : ", but every listed episode lies elsewhere"));
  }
  shard.salvage = std::make_shared<const Salvage>(std::move(survey.stretches));
  shard.episodes = shard.salvage->episodes();
}

/// Whether a split's shards are sound, and hold all of its episodes or all of its bytes.
bool is_whole(const Split& split, std::optional<int64_t> stated_bytes, std::span<const Survey> surveys) {
  int64_t records = 0;
  int64_t bytes = 0;
  for (const Survey& survey : surveys) {
    if (survey.is_damaged()) return false;
    records += survey.records();
    bytes += survey.bytes - kFramingBytes * survey.records();
  }
  return records >= split.episodes || bytes == stated_bytes;
}

}  // namespace

void examine_shards(Metadata& metadata, const Examination& examination) {
  std::vector<Shard>& shards = metadata.shards;
  std::vector<Survey> surveys(shards.size());
  parallel_for(std::ssize(shards), examination.reading.resources.threads,
               [&](int64_t i) { surveys[i] = survey_of(shards[i]); });
  size_t next = 0;
  int64_t episodes = 0;
  for (size_t position = 0; position < metadata.info.splits.size(); ++position) {
    Split& split = metadata.info.splits[position];
    const bool is_split_whole = is_whole(split, metadata.payload_bytes[position],
                                         std::span(surveys).subspan(next, split.shard_episodes.size()));
    split.episodes = 0;
    for (int64_t& length : split.shard_episodes) {
      Shard& shard = shards[next];
      settle(shard, std::move(surveys[next++]), is_split_whole, examination.findings());
      shard.first_episode = episodes;
      length = shard.episodes;
      episodes += length;
      *split.episodes += length;
    }
  }
}

}  // namespace robospool::rlds
