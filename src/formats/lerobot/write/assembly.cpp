#include "formats/lerobot/write/assembly.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <unordered_map>

#include "base/interrupt.h"
#include "formats/lerobot/episode_features.h"
#include "formats/lerobot/write/existing.h"
#include "model/columns.h"
#include "model/conform.h"
#include "model/feature_roles.h"
#include "model/task_numbers.h"

namespace robospool::lerobot::write {
namespace {

void number_episodes(Assembly& assembly, const ExistingFolder* existing) {
  const int64_t first_number = existing != nullptr ? std::ssize(existing->layout.episodes) : 0;
  const int64_t first_position = existing != nullptr ? EpisodeFeatures(existing->layout).size() : 0;
  const int64_t first_index = existing != nullptr ? existing->steps : 0;
  const std::vector<Split>& splits = assembly.layout.spec.info.splits;
  const size_t first_split = assembly.layout.existing ? assembly.parts.at(0).receipt->part.split : 0;
  for (const Split& split : std::span(splits).subspan(first_split, assembly.layout.existing ? 1 : splits.size())) {
    assembly.splits.push_back({split.name});
  }
  for (size_t part = 0; part < assembly.parts.size(); ++part) {
    const Receipt& receipt = *assembly.parts[part].receipt;
    NumberedSplit& split = assembly.splits.at(receipt.part.split - first_split);
    for (int64_t row = 0; row < std::ssize(receipt.lengths); ++row) {
      const int64_t length = receipt.lengths[row];
      const int64_t listed = std::ssize(split.episodes);
      const NumberedEpisode episode{.part = part,
                                    .row = row,
                                    .length = length,
                                    .position = first_position + listed + std::ssize(split.empty_episodes),
                                    .number = first_number + listed,
                                    .first_index = first_index + split.steps};
      (length > 0 ? split.episodes : split.empty_episodes).push_back(episode);
      split.steps += length;
    }
  }
  for (const NumberedSplit& split : assembly.splits) {
    if (split.steps > 0) continue;
    throw Error(ErrorKind::Unsupported, "the split '{}' has no steps, and lerobot cannot open a dataset without any",
                split.name)
        .classify(kEmptySplit)
        .advise("Choose another with --split, or a --trim that leaves some.");
  }
}

void number_tasks(Assembly& assembly, const ExistingFolder* existing) {
  const DatasetInfo& info = assembly.layout.spec.info;
  std::unordered_map<std::string_view, int64_t> numbers;
  if (existing != nullptr) {
    const TaskTable& table = existing->layout.tasks;
    assembly.tasks = table.texts;
    for (int64_t task = 0; task < std::ssize(table.texts); ++task) {
      if (table.has(task)) numbers.try_emplace(table.texts[task], task);
    }
  }
  const auto number_of = [&](const std::string& text) {
    const auto [entry, is_new] = numbers.try_emplace(text, std::ssize(assembly.tasks));
    if (is_new) assembly.tasks.push_back(text);
    return entry->second;
  };
  std::set<std::string_view> used;
  for (const NumberedPart& part : assembly.parts) {
    used.insert(part.record.tasks.begin(), part.record.tasks.end());
    for (const int64_t task : part.record.referenced_tasks) used.insert(info.tasks.at(task));
  }
  // The splits of one dataset share their tasks, but a dataset has no use for those that appended episodes lack.
  const bool keeps_all = existing == nullptr && (info.keep_unused_tasks || assembly.layout.existing);
  for (const std::string& text : info.tasks) {
    // In another format's side file, an empty text holds the place of a task that was dropped.
    const bool is_gap = text.empty() && info.format != "lerobot";
    assembly.source_task_numbers.push_back((keeps_all && !is_gap) || used.contains(text) ? number_of(text) : -1);
  }
  for (NumberedPart& part : assembly.parts) {
    std::ranges::transform(part.record.tasks, std::back_inserter(part.task_numbers), number_of);
  }
  if (assembly.tasks == std::vector<std::string>{""}) {
    assembly.layout.spec.findings->warn("no-task", {},
                                        "the source has no instruction, so every task is empty; give one with --task");
  }
}

void join_cameras(Assembly& assembly) {
  for (const NumberedPart& part : assembly.parts) {
    for (const auto& [slot, camera] : part.record.cameras) {
      CameraRecord& all =
          assembly.cameras.try_emplace(slot, CameraRecord{camera.shape, camera.depth_scale}).first->second;
      require_same_depth_scale(assembly.layout.steps.at(slot), all.depth_scale, camera.depth_scale);
      all.has_quantiles &= camera.has_quantiles;
      all.has_pixels &= camera.has_pixels;
    }
  }
}

void settle_packing(Assembly& assembly, Slot& slot) {
  const auto asks_for_it = [&](const NumberedPart& part) { return part.record.to_pack.contains(slot.source.value()); };
  if (!slot.source || std::ranges::none_of(assembly.parts, asks_for_it)) return;
  slot.placement.packing = pack_as_json(slot.feature());
  slot.placement.stored_dtype.reset();
  slot.namesake.reset();
  if (slot.feature().scope == Scope::Episode) return;
  assembly.layout.spec.findings->warn(
      "stored-as-json", {.feature = slot.feature().name},
      "some values are missing or beyond int64, which lerobot cannot load, so it is stored as JSON text");
}

bool have_same_numbers(const ArrayPtr& left, const ArrayPtr& right) {
  constexpr auto kBits = [](double value) { return std::bit_cast<uint64_t>(value); };
  return std::ranges::equal(numbers_as_doubles(left), numbers_as_doubles(right), {}, kBits, kBits);
}

void find_redundant_slots(Assembly& assembly) {
  OutputLayout& layout = assembly.layout;
  std::vector<size_t> candidates;
  for (size_t i = 0; i < layout.steps.size(); ++i) {
    if (layout.steps[i].namesake) candidates.push_back(i);
  }
  PartReader reader(assembly);
  for (const NumberedSplit& split : assembly.splits) {
    for (const NumberedEpisode& episode : split.episodes) {
      if (candidates.empty()) return;
      reader.read_steps(episode, [&](const std::vector<ArrayPtr>& columns) {
        std::erase_if(candidates, [&](size_t i) {
          return !have_same_numbers(columns[i], columns[layout.position_of(layout.steps[i].namesake.value())]);
        });
      });
    }
  }
  // One column can stand for one feature only.
  std::set<BuiltIn> claimed;
  for (const size_t i : candidates) {
    layout.steps[i].is_redundant = claimed.insert(layout.steps[i].namesake.value()).second;
  }
}

ArrayPtr counting_from(int64_t first, int64_t count) {
  std::vector<int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return integer_column(numbers);
}

ArrayPtr timestamps(int64_t first_frame, int64_t count, double fps, DType dtype) {
  std::vector<double> seconds(count);
  for (int64_t i = 0; i < count; ++i) seconds[i] = static_cast<double>(first_frame + i) / fps;
  return number_column(seconds, dtype);
}

/// A bookkeeping column, for `count` steps of an episode from step `first` on.
ArrayPtr counted_column(const Feature& feature, const NumberedEpisode& episode, int64_t first,
                        std::span<const int64_t> tasks, double fps) {
  const int64_t count = std::ssize(tasks);
  const auto flag_at = [&](int64_t step) {
    std::vector<int64_t> flags(count);
    if (step >= first && step < first + count) flags[step - first] = 1;
    return integer_column(flags);
  };
  switch (role_of(feature)) {
    case Role::Time:
      return timestamps(first, count, fps, feature.dtype);
    case Role::StepNumber:
      return counting_from(first, count);
    case Role::RowNumber:
      return counting_from(episode.first_index + first, count);
    case Role::FirstFlag:
      return flag_at(0);
    case Role::LastFlag:
      return flag_at(episode.length - 1);
    case Role::EpisodeName:
    case Role::EpisodeNumber: {
      const std::string name = std::to_string(episode.number);
      return is_number(feature.dtype) ? integer_column(std::vector(count, episode.number))
                                      : text_column(std::vector<std::string_view>(count, name));
    }
    default:
      return integer_column(tasks);
  }
}

}  // namespace

Assembly::Assembly(OutputLayout first_layout, std::span<const Receipt> receipts, const ExistingFolder* existing)
    : layout(std::move(first_layout)) {
  for (const Receipt& receipt : receipts) {
    parts.push_back({&receipt, within({.file = receipt.folder}, [&] { return record_from_json(receipt.detail); })});
  }
  number_episodes(*this, existing);
  number_tasks(*this, existing);
  join_cameras(*this);
  for (Slot& slot : layout.steps) settle_packing(*this, slot);
  for (Slot& slot : layout.fields) settle_packing(*this, slot);
  if (!layout.existing) find_redundant_slots(*this);
}

void PartReader::move_to(size_t part) {
  check_interrupt();
  if (part_ == part) return;
  part_ = part;
  steps_file_.reset();
  episodes_file_.reset();
}

void PartReader::read_steps(const NumberedEpisode& episode, const Visit& visit) {
  const OutputLayout& layout = assembly_.layout;
  const NumberedPart& part = assembly_.parts[episode.part];
  move_to(episode.part);
  if (!steps_file_) {
    std::set<size_t> unwanted;
    for (size_t i = 0; i < layout.steps.size() && !reads_pictures_; ++i) {
      const Slot& slot = layout.steps[i];
      if (slot.source && slot.feature().camera && !slot.is_video()) unwanted.insert(i);
    }
    steps_file_.emplace(part.receipt->folder / kStepsFile, types_in_steps_file(layout), std::move(unwanted));
  }
  int64_t first = 0;
  for (const Batch& batch : assembly_.record_of(episode).steps) {
    std::vector<ArrayPtr> columns = steps_file_->read(batch);
    std::vector<int64_t> tasks = numbers_as_integers(columns.back());
    columns.pop_back();
    for (int64_t& task : tasks) task = part.task_numbers.at(task);
    for (size_t i = 0; i < columns.size(); ++i) {
      const Slot& slot = layout.steps[i];
      if (slot.feature().refers_to_tasks && !slot.is_packed_in_parts) {
        columns[i] = renumber_tasks(columns[i], slot.feature(), assembly_.source_task_numbers);
      }
    }
    for (const Slot& slot : std::span(layout.steps).subspan(columns.size())) {
      columns.push_back(within({.feature = slot.feature().name}, [&] {
        return conform(counted_column(slot.feature(), episode, first, tasks, layout.fps), slot.feature().type());
      }));
    }
    visit(columns);
    first += std::ssize(tasks);
  }
}

PartReader::Summary PartReader::read_summary(const NumberedEpisode& episode) {
  const OutputLayout& layout = assembly_.layout;
  move_to(episode.part);
  if (!episodes_file_) {
    episodes_file_.emplace(assembly_.parts[episode.part].receipt->folder / kEpisodesFile,
                           types_in_episodes_file(layout));
  }
  const std::vector<ArrayPtr> columns = episodes_file_->read(assembly_.record_of(episode).summary);
  Summary summary{.statistics = statistics_from_column(columns.back())};
  for (size_t i = 0; i < layout.fields.size(); ++i) {
    const Slot& slot = layout.fields[i];
    const bool is_task = slot.feature().refers_to_tasks && !slot.is_packed_in_parts;
    summary.fields.push_back(
        slot.packed(is_task ? renumber_tasks(columns[i], slot.feature(), assembly_.source_task_numbers) : columns[i]));
  }
  return summary;
}

}  // namespace robospool::lerobot::write
