#include <algorithm>
#include <utility>

#include <arrow/array/array_base.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "formats/lerobot/own_files.h"
#include "formats/lerobot/row_finder.h"
#include "formats/lerobot/stored_statistics.h"
#include "formats/lerobot/write/split_files.h"
#include "formats/lerobot/write/statistics_file.h"
#include "model/columns.h"
#include "model/feature_roles.h"

namespace robospool::lerobot::write {
namespace {

/// The footers of data files kept while an existing folder is read from front to back.
constexpr int64_t kFooterMemory = int64_t{8} << 20;

void add_existing_numbers(const SplitOutput& output, std::map<size_t, StatisticsAccumulator>& accumulators) {
  const Layout& stored = output.existing->layout;
  const RowFinder finder(stored, kFooterMemory);
  Findings ignored;
  for (const EpisodeEntry& entry : stored.episodes) {
    check_interrupt();
    if (entry.length == 0) continue;
    const EpisodeRows rows = within({.episode = entry.number}, [&] { return finder.find(entry, ignored); });
    for (auto& [slot, accumulator] : accumulators) {
      const Field* field = output.existing->field(output.layout.steps[slot].key());
      if (field != nullptr && rows.has(field->key)) accumulator.add(rows.read(field->key, field->feature.type()));
    }
  }
}

/// What the existing folder has stored of a camera: for the whole, else for each episode.
Statistics existing_camera_statistics(const ExistingFolder& existing, const Json& overall, const Slot& slot) {
  Statistics stored = parse_statistics(member(overall, slot.key()));
  if (stored.mean.empty()) {
    for (const EpisodeEntry& entry : existing.layout.episodes) {
      const Json listed = existing.layout.records->statistics(entry.record, slot.key(), /*complete=*/true);
      if (const auto one = lerobot::camera_statistics(listed, slot.feature(), entry.length)) pool(stored, *one);
    }
  }
  const bool is_whole = !stored.mean.empty() && !stored.min.empty() && !stored.max.empty() && !stored.std.empty();
  return is_whole ? with_dimensions(std::move(stored), slot.dimensions()) : Statistics();
}

/// Old pictures are never decoded, so their stored statistics are joined with the new ones, each weighted by its steps.
/// That is exact for the moments. The quantiles become the weighted mean of the two.
Statistics join_camera_statistics(Statistics old, int64_t old_steps, Statistics added, int64_t added_steps) {
  if (old.mean.empty()) return added;
  const int64_t sampled_frames = std::min(old.count, old_steps) + added.count;
  old.count = old_steps;
  added.count = added_steps;
  Statistics all = old;
  pool(all, added);
  all.count = sampled_frames;
  all.quantiles = old.quantiles;
  const double share = static_cast<double>(added_steps) / static_cast<double>(old_steps + added_steps);
  for (size_t q = 0; q < all.quantiles.size(); ++q) {
    for (size_t i = 0; i < std::min(all.quantiles[q].size(), added.quantiles[q].size()); ++i) {
      all.quantiles[q][i] += share * (added.quantiles[q][i] - all.quantiles[q][i]);
    }
  }
  return all;
}

/// The source's method, for an action whose elements may have been chosen or reordered since.
std::optional<RelativeActions> fit_to_action(RelativeActions method, const Feature& action, const Feature& state) {
  const int64_t width = value_count(action.shape);
  if (value_count(state.shape) < width) return std::nullopt;
  const std::vector<std::string> names = element_names_of(action);
  std::vector<bool> is_relative;
  for (const std::string& name : names) {
    const int64_t earlier = std::ranges::find(method.names, name) - method.names.begin();
    if (earlier < std::min(std::ssize(method.names), method.width()))
      is_relative.push_back(method.is_relative[earlier]);
  }
  if (std::ssize(is_relative) == width) method.is_relative = std::move(is_relative);
  return method.width() == width ? std::optional(method) : std::nullopt;
}

std::optional<size_t> number_slot(const OutputLayout& layout, const std::string& key) {
  const auto slot = std::ranges::find(layout.steps, key, &Slot::key);
  if (slot == layout.steps.end() || !slot->has_statistics() || slot->feature().camera) return std::nullopt;
  return slot - layout.steps.begin();
}

/// A policy that is trained on relative actions would silently be misled by absolute statistics, so in v3.0 they never
/// take the place of relative ones.
void keep_action_relative(const SplitOutput& output, SlotStatistics& statistics) {
  const OutputLayout& layout = output.layout;
  const auto declared = layout.spec.info.declarations.find(kRelativeDeclaration);
  const ActionColumns columns = main_action_columns();
  const std::optional<size_t> action = number_slot(layout, columns.action);
  if (declared == layout.spec.info.declarations.end() || !action) return;
  if (layout.version == Version::V21) return warn_of_absolute_statistics(*layout.spec.findings);
  const std::optional<size_t> state = number_slot(layout, columns.state);
  const RelativeActions stored = RelativeActions::from_json(declared->second);
  const auto method =
      state ? fit_to_action(stored, layout.steps[*action].feature(), layout.steps[*state].feature()) : std::nullopt;
  Statistics& measured = statistics[*action] =
      method ? measure_relative(*method, columns, episodes_of(output, columns)) : Statistics();
  if (measured.count > 0) return;
  statistics.erase(*action);
  layout.spec.findings->warn(
      "companion-left-out", {.feature = columns.action},
      "its statistics were relative to {}, and are left out, since {}; 'robospool stats --write' gives absolute ones",
      columns.state,
      method ? fmt::format("no episode has a whole chunk of {}", counted(method->chunk_size, "step"))
             : "the two no longer match");
}

/// Replaces the entries that the existing file has, and keeps a copy of it.
void update_existing_statistics(const SplitOutput& output, SlotStatistics statistics) {
  const ExistingFolder& existing = *output.existing;
  const Path& root = existing.layout.root;
  const bool has_file = (root / kStatisticsFile).is_file();
  if (!has_file && existing.layout.info.version == "v2.1") return;  // Its lerobot keeps only those of each episode.
  Json all = sound_statistics(root);
  for (auto& [position, measured] : statistics) {
    const Slot& slot = output.layout.steps[position];
    if (!slot.feature().camera) continue;
    measured = join_camera_statistics(existing_camera_statistics(existing, all, slot), existing.steps, measured,
                                      output.split.steps);
  }
  const Json measured = statistics_json(output.layout, statistics);
  for (const auto& [key, entry] : measured.items()) {
    // lerobot's own tools stop at statistics under such a key, unless they are a camera's.
    const Field* field = existing.field(key);
    const bool is_left_out = field == nullptr || (!field->feature.camera && key.find("image") != std::string::npos);
    if (all.contains(key) || !is_left_out) all[key] = entry;
  }
  write_file(output.root / kStatisticsFile, statistics_text(std::move(all), output.layout.version));
  if (has_file) keep_old_statistics(root, kStatisticsFile, output.root);
}

}  // namespace

SlotStatistics measure_slots(const SplitOutput& output, std::span<const size_t> slots, int64_t memory) {
  const auto values_in = [&](size_t slot) { return value_count(output.layout.steps[slot].feature().shape); };
  int64_t values = 0;
  for (const size_t slot : slots) values += values_in(slot);
  std::map<size_t, StatisticsAccumulator> unfinished;
  for (const size_t slot : slots) {
    unfinished.try_emplace(slot, output.layout.steps[slot].dimensions(), memory * values_in(slot) / values);
  }
  SlotStatistics result;
  PartReader reader(output.assembly);
  while (!unfinished.empty()) {
    if (output.existing != nullptr) add_existing_numbers(output, unfinished);
    for (const NumberedEpisode& episode : output.split.episodes) {
      reader.read_steps(episode, [&](const std::vector<ArrayPtr>& columns) {
        for (auto& [slot, accumulator] : unfinished) accumulator.add(columns[slot]);
      });
    }
    for (auto& [slot, accumulator] : unfinished) {
      if (!accumulator.next_pass()) result[slot] = accumulator.result();
    }
    std::erase_if(unfinished, [&](const auto& entry) { return result.contains(entry.first); });
  }
  return result;
}

ForEachEpisode episodes_of(const SplitOutput& output, const ActionColumns& columns) {
  const std::optional<size_t> action = number_slot(output.layout, columns.action);
  const std::optional<size_t> state = number_slot(output.layout, columns.state);
  if (!action || !state) return {};
  return [&output, columns, action, state](const EpisodeVisit& visit) {
    if (output.existing != nullptr) lerobot::episodes_of(output.existing->layout, columns)(visit);
    PartReader reader(output.assembly);
    for (const NumberedEpisode& episode : output.split.episodes) {
      std::vector<ArrayPtr> actions;
      std::vector<ArrayPtr> states;
      reader.read_steps(episode, [&](const std::vector<ArrayPtr>& batch) {
        actions.push_back(batch[*action]);
        states.push_back(batch[*state]);
      });
      visit(concatenate(actions, actions.front()->type()), concatenate(states, states.front()->type()));
    }
  };
}

void add_camera_quantiles(const SplitOutput& output, SlotStatistics& cameras) {
  PixelSamples merged;
  std::optional<size_t> last_part;
  for (const NumberedEpisode& episode : output.split.episodes) {
    if (cameras.empty() || std::exchange(last_part, episode.part) == episode.part) continue;
    for (const auto& [slot, pixels] : read_pixel_samples(output.assembly.parts[episode.part].receipt->folder)) {
      merged[slot].merge(pixels);
    }
  }
  for (auto& [slot, statistics] : cameras) {
    if (!output.assembly.cameras.at(slot).has_pixels) continue;
    statistics.quantiles = camera_statistics(output.layout.steps[slot], merged[slot]).quantiles;
  }
}

Json statistics_json(const OutputLayout& layout, const SlotStatistics& statistics) {
  Json json = Json::object();
  for (const auto& [position, measured] : statistics) {
    const Slot& slot = layout.steps[position];
    set_statistics(json, slot.key(), measured, slot.statistics_shape(), layout.version);
  }
  return json;
}

void write_statistics(const SplitOutput& output, SlotStatistics statistics) {
  for (const auto& [slot, measured] : statistics) {
    if (measured.not_finite == 0) continue;
    output.layout.spec.findings->warn("not-finite", {.feature = output.layout.steps[slot].feature().name},
                                      "its statistics leave out values that are NaN or infinite ({})",
                                      measured.not_finite);
  }
  keep_action_relative(output, statistics);
  if (output.existing != nullptr) return update_existing_statistics(output, std::move(statistics));
  const Version version = output.layout.version;
  // GR00T N1.5 discards the whole file for one entry without quantiles.
  std::erase_if(statistics,
                [&](const auto& entry) { return version == Version::V21 && entry.second.quantiles.front().empty(); });
  write_file(output.root / kStatisticsFile, statistics_text(statistics_json(output.layout, statistics), version));
}

}  // namespace robospool::lerobot::write
