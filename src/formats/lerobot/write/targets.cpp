#include "formats/lerobot/write/targets.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <set>

#include "base/budget.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "formats/lerobot/groot_target.h"
#include "formats/lerobot/own_files.h"
#include "formats/lerobot/split_folders.h"
#include "formats/lerobot/write/companion_files.h"
#include "formats/lerobot/write/groot.h"
#include "formats/lerobot/write/part_writer.h"
#include "formats/lerobot/write/split_files.h"
#include "model/customary_names.h"
#include "model/rewriting_writer.h"

namespace robospool::lerobot {
namespace write {
namespace {

/// More would only spare a few passes over the numbers.
constexpr int64_t kStatisticsMemory = int64_t{192} << 20;
/// What a thread holds while it writes a data file.
constexpr int64_t kThreadMemory = int64_t{48} << 20;

/// The slots of numbers, shared out so that each group has about as many values.
std::vector<std::vector<size_t>> group_number_slots(const OutputLayout& layout, int count) {
  std::vector<std::vector<size_t>> groups(count);
  std::vector<int64_t> loads(count);
  for (size_t i = 0; i < layout.steps.size(); ++i) {
    const Slot& slot = layout.steps[i];
    if (!slot.has_statistics() || slot.feature().camera) continue;
    const auto lightest = std::ranges::min_element(loads);
    *lightest += value_count(slot.feature().shape);
    groups[lightest - loads.begin()].push_back(i);
  }
  std::erase_if(groups, [](const std::vector<size_t>& group) { return group.empty(); });
  return groups;
}

/// Writes the data files and the episode table, and meanwhile measures the split.
SlotStatistics write_tables(const SplitOutput& output, const Resources& resources, const HandOver& hand_over) {
  const int64_t statistics_memory = std::min(resources.memory / 4, kStatisticsMemory);
  const int64_t affordable = (resources.memory - statistics_memory) / kThreadMemory;
  const int threads = static_cast<int>(std::clamp<int64_t>(affordable, 1, resources.threads));
  const Budget::Entry claim = Budget::memory().claim(2 * statistics_memory + threads * kThreadMemory);
  // The episode table is one long job, so some threads work for it alone.
  const int episode_helpers = threads / 4;
  const auto groups = group_number_slots(output.layout, threads - episode_helpers);
  const int64_t group_memory = statistics_memory / std::ssize(groups);
  std::vector<SlotStatistics> measured(groups.size() + 1);

  std::vector<std::function<void()>> jobs = {[&] {
    measured.back() = write_episodes(output, 1 + episode_helpers);
    add_camera_quantiles(output, measured.back());
  }};
  for (size_t i = 0; i < groups.size(); ++i) {
    jobs.emplace_back([&, i] { measured[i] = measure_slots(output, groups[i], group_memory); });
  }
  // These are the short jobs, so they go last.
  for (const DataFilePlan& file : output.files.data_files) {
    jobs.emplace_back([&output, &file, &hand_over] {
      write_data_file(output, file);
      hand_over(output.root / file.name.path);
    });
  }
  Progress progress("Writing tables", std::ssize(jobs), "table");
  parallel_for(std::ssize(jobs), threads - episode_helpers, [&](int64_t job) {
    jobs[job]();
    progress.advance();
  });

  SlotStatistics all;
  for (SlotStatistics& some : measured) all.merge(some);
  return all;
}

void write_split(const SplitOutput& output, const Resources& resources, const HandOver& hand_over,
                 std::vector<StagedDataset::Move>& moves) {
  // Companions go first, so that none can replace a file of the dataset.
  const std::vector<Companion> companions = write_companion_files(output);
  write_dataset_card(output);
  write_statistics(output, write_tables(output, resources, hand_over));
  write_empty_episodes(output);
  write_tasks(output);
  write_side_file(output, companions);
  write_info(output);
  for (const auto& [slot, video] : output.files.videos) {
    for (const VideoFilePlan& file : video.files) moves.push_back({file.source, output.root / file.name.path});
  }
}

void write_split_list(const LocalPath& staging, const std::vector<std::string>& names) {
  write_file(staging / kSplitListName, dump_json({{"version", kSplitListVersion}, {"splits", names}}, 2));
}

/// Adds the staged metadata that takes the place of an existing file. A data file never does.
void list_replaced_files(const SplitOutput& output, const LocalPath& staging, std::vector<std::string>& replaced) {
  std::set<std::string> data_files;
  for (const DataFilePlan& file : output.files.data_files) data_files.insert(file.name.path);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(output.root)) {
    const std::string name = entry.path().lexically_relative(output.root);
    if (entry.is_regular_file() && !data_files.contains(name) && (output.existing->layout.root / name).is_file()) {
      replaced.push_back(entry.path().lexically_relative(staging));
    }
  }
}

void require_folder_names(const std::vector<Split>& splits) {
  for (const Split& split : splits) {
    const std::string& name = split.name;
    if (!name.empty() && name[0] != '.' && name != kSplitListName && name.find_first_of({'/', '\0'}) == name.npos)
      continue;
    throw Error(ErrorKind::Unsupported, "the split '{}' cannot be a folder of that name", name)
        .advise("Choose one split with --split, or join them with --merge-splits.");
  }
}

void tell_of_next_pictures(const OutputLayout& layout) {
  for (const Slot& slot : layout.steps) {
    const std::string& name = slot.feature().name;
    if (!slot.feature().camera || !is_named_as_next(name)) continue;
    layout.spec.findings->warn(
        "next-pictures", {.feature = name}, "it shows the next step, {}; --drop {} leaves it out",
        slot.is_pixel_array() ? "so it is stored as arrays, which take much room but are no input of a policy"
                              : "and was stored as a camera, so lerobot's policies take it as an input",
        shell_quoted(name));
  }
}

class LeRobotWriter final : public RewritingWriter {
 public:
  explicit LeRobotWriter(OutputLayout layout) : layout_(std::move(layout)) {
    const std::vector<Split>& splits = layout_.spec.info.splits;
    if (layout_.existing ? !layout_.existing->split_folders.empty() : splits.size() > 1) require_folder_names(splits);
    tell_of_next_pictures(layout_);
  }

  std::unique_ptr<PartWriter> begin_part(const Part& /*part*/, const LocalPath& folder) const override {
    return make_part_writer(layout_, folder);
  }

  StagedDataset finish_handing_over(std::span<const Receipt> receipts, const LocalPath& staging,
                                    const Resources& resources, const HandOver& hand_over) const override {
    return layout_.existing ? stage_addition(receipts, staging, resources)
                            : stage_whole(receipts, staging, resources, hand_over);
  }

 private:
  StagedDataset stage_whole(std::span<const Receipt> receipts, const LocalPath& staging, const Resources& resources,
                            const HandOver& hand_over) const {
    const Assembly assembly(layout_, receipts);
    // lerobot ignores the splits in info.json, and would train on them all.
    const bool has_folders = assembly.splits.size() > 1;
    StagedDataset staged{.last_entry = std::string(has_folders ? kSplitListName : "meta")};
    std::vector<std::string> names;
    for (const NumberedSplit& split : assembly.splits) {
      write_split({assembly, assembly.layout, split, nullptr, FilePlan(assembly, split, nullptr),
                   has_folders ? staging / split.name : staging},
                  resources, hand_over, staged.moves);
      names.push_back(split.name);
    }
    if (has_folders) write_split_list(staging, names);
    return staged;
  }

  /// Each folder has its own numbering, so each split is assembled alone.
  StagedDataset stage_addition(std::span<const Receipt> receipts, const LocalPath& staging,
                               const Resources& resources) const {
    const ExistingDataset& existing = *layout_.existing;
    const std::vector<Split>& splits = layout_.spec.info.splits;
    std::vector<std::string> names = existing.split_folders;
    StagedDataset staged;
    for (size_t i = 0; i < splits.size(); ++i) {
      const auto split_of = [](const Receipt& receipt) { return receipt.part.split; };
      const auto parts = std::ranges::equal_range(receipts, i, {}, split_of);
      if (parts.empty()) continue;
      const ExistingFolder* folder = existing.folder_of(splits[i].name);
      const Assembly assembly(layout_, {parts.begin(), parts.end()}, folder);
      const NumberedSplit& split = assembly.splits.front();
      const SplitOutput output{assembly,
                               assembly.layout,
                               split,
                               folder,
                               FilePlan(assembly, split, folder),
                               existing.split_folders.empty() ? staging : staging / split.name};
      write_split(output, resources, keep_in_place, staged.moves);
      if (folder != nullptr) {
        list_replaced_files(output, staging, staged.replaced);
      } else {
        names.push_back(split.name);
      }
      staged.last_entry = (output.root / kInfoFile).lexically_relative(staging);
    }
    if (names != existing.split_folders) {
      write_split_list(staging, names);
      staged.replaced.emplace_back(staged.last_entry = kSplitListName);
    }
    return staged;
  }

  const OutputLayout layout_;
};

/// A policy takes every image and video for an input, whatever its name. An array it does not.
SupportedCodings codings_of_next_pictures(const Feature& camera) {
  if (looks_like_picture(camera.dtype, camera.shape)) return {{Coding::Raw}, {Coding::Raw}, Coding::Raw};
  throw Error(ErrorKind::Unsupported, "it shows the next step, and lerobot's policies would take it as an input")
      .advise(fmt::format("Leave it out with --drop {}, or --rename it if it is meant to be one.",
                          shell_quoted(camera.name)));
}

template <Version kVersion>
SupportedCodings supported_codings(const Feature& camera) {
  const Declaration* declaration = camera.declaration(kFormat);
  const bool was_camera = declaration != nullptr && declaration->coding.value_or(Coding::Raw) != Coding::Raw;
  if (is_named_as_next(camera.name) && !was_camera) return codings_of_next_pictures(camera);
  // What LeRobot declared as a tensor stays one.
  if (declaration != nullptr && declaration->coding == Coding::Raw && camera.picture_shape().is_fixed()) {
    Feature undeclared = camera;
    undeclared.declarations.clear();
    SupportedCodings result = supported_codings<kVersion>(undeclared);
    result.possible.push_back(Coding::Raw);
    return result;
  }
  if (camera.is_colour_camera()) {
    const std::vector videos = {Coding::H264, Coding::Hevc,  Coding::Av1,
                                Coding::Vp9,  Coding::Mpeg4, Coding::OtherVideo};
    SupportedCodings result{videos, videos, Coding::H264, kVersion == Version::V30};
    result.possible.insert(result.possible.end(), {Coding::Jpeg, Coding::Png, Coding::Tiff});
    return result;
  }
  const bool is_float = camera.dtype == DType::Float32;
  SupportedCodings result{.usual = {Coding::Tiff},
                          .fallback = is_float ? Coding::Tiff : Coding::Png,
                          .starts_inside_group = kVersion == Version::V30};
  if (!is_float) result.usual.push_back(Coding::Png);
  if (camera.dtype == DType::UInt8) result.usual.push_back(Coding::Jpeg);
  // The loader of v2.1 would take a depth video's codes for colours.
  const std::optional<Coding> coding = camera.camera.value().coding;
  if (coding && is_video(*coding) && (kVersion == Version::V30 || camera.dtype == DType::UInt8)) {
    result.usual.push_back(*coding);
  }
  result.possible = result.usual;
  if (is_float) result.possible.push_back(Coding::Png);
  return result;
}

template <Version kVersion>
Target target(std::string_view name) {
  return {.name = std::string(name),
          .format = std::string(kFormat),
          .needs_fps = true,
          .wants_pixel_statistics = true,
          .supported_codings = supported_codings<kVersion>,
          .make_writer = [](const WriteSpec& spec) -> std::unique_ptr<Writer> {
            return std::make_unique<LeRobotWriter>(OutputLayout(spec, kVersion));
          }};
}

Target groot_target() {
  Target groot = target<Version::V21>(kGrootTarget);
  groot.supported_codings = [](const Feature& camera) {
    SupportedCodings supported = supported_codings<Version::V21>(camera);
    // Not all of GR00T's decoders read other video.
    if (supported.fallback == Coding::H264 && !camera.camera->is_exact) {
      supported.possible = supported.usual = {Coding::H264};
    }
    return supported;
  };
  groot.make_writer = [](const WriteSpec& spec) -> std::unique_ptr<Writer> {
    OutputLayout layout(with_modality(spec), Version::V21);
    layout.is_for_groot = true;
    return std::make_unique<LeRobotWriter>(std::move(layout));
  };
  return groot;
}

}  // namespace
}  // namespace write

std::vector<Target> targets() {
  return {write::target<write::Version::V30>("lerobot"), write::target<write::Version::V21>("lerobot-v2.1"),
          write::groot_target()};
}

}  // namespace robospool::lerobot
