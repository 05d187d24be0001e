#include <utility>

#include "formats/lerobot/write/split_files.h"
#include "formats/lerobot/write/statistics_file.h"

namespace robospool::lerobot::write {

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
    set_statistics(json, slot.key(), measured, slot.feature().camera.has_value(), layout.version);
  }
  return json;
}

}  // namespace robospool::lerobot::write
