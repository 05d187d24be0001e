#include "formats/lerobot/write/part_writer.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include <arrow/array/array_base.h>
#include <arrow/util/byte_size.h>

#include "base/arrow_status.h"
#include "formats/lerobot/write/existing.h"
#include "formats/lerobot/write/part_record.h"
#include "media/frame_reader.h"
#include "media/video.h"
#include "media/video_writer.h"
#include "media/whole_file.h"
#include "model/columns.h"
#include "model/value_json.h"
#include "table/picture_column.h"

namespace robospool::lerobot::write {
namespace {

/// Past 1,024 s, lerobot's comparison of times in float32 rejects frames of a perfect file.
constexpr double kLongestVideoSeconds = 1000;
/// An episode is one batch, and so one row group, unless it is larger than this.
constexpr int64_t kBatchBytes = int64_t{16} << 20;
constexpr int64_t kSampledFrames = 8;
/// A video that fills less than one part in so many of a file is joined with its neighbours, and not cloned.
constexpr int64_t kSmallestClonedShare = 20;

int64_t packet_bytes(const Clip& clip) {
  const Video& video = *clip.video();
  int64_t bytes = 0;
  for (int64_t i = 0; i < clip.size(); ++i) bytes += video.packets()[video.packet_of(clip.source_frame(i))].size;
  return bytes;
}

/// When appending, a source's own timestamps or step numbers have no column but the built-in one.
void require_built_in_values(const Slot& slot, const ArrayPtr& values, double fps) {
  constexpr double kTolerance = 1e-4;  // lerobot's, for timestamps.
  if (slot.namesake != BuiltIn::Timestamp && slot.namesake != BuiltIn::FrameIndex) return;
  const std::vector<double> numbers = numbers_as_doubles(values);
  for (int64_t step = 0; step < std::ssize(numbers); ++step) {
    const double counted = static_cast<double>(step) / (slot.namesake == BuiltIn::Timestamp ? fps : 1);
    if (!(std::abs(numbers[step] - counted) > kTolerance + 1e-7 * counted)) continue;
    throw Error(ErrorKind::Unsupported,
                "it is {:g} where LeRobot counts {:g}, and the dataset has no column to keep it in", numbers[step],
                counted)
        .at({.step = step})
        .advise(fmt::format("--drop {} has it counted anew.", slot.feature().name));
  }
}

class LeRobotPartWriter final : public PartWriter {
 public:
  LeRobotPartWriter(const OutputLayout& layout, const LocalPath& folder)
      : layout_(layout),
        slots_(layout.steps.begin(), std::ranges::find(layout.steps, std::optional<size_t>(), &Slot::source)),
        folder_(folder),
        steps_file_(folder / kStepsFile),
        episodes_file_(folder / kEpisodesFile) {}

  void add(const Episode& episode) override {
    EpisodeRecord record;
    std::vector<Statistics> statistics(slots_.size());
    if (episode.length > 0) {
      std::vector<ArrayPtr> columns(slots_.size());
      for (size_t i = 0; i < slots_.size(); ++i) {
        const Slot& slot = slots_[i];
        const Column& column = episode.columns[slot.source.value()];
        within({.feature = slot.feature().name}, [&] {
          if (slot.feature().camera) {
            statistics[i] = add_camera(i, column);
            return;
          }
          columns[i] = checked_values(slot, slot.is_language() ? with_camera_keys(column.values) : column.values);
          if (slot.is_numbered_late()) note_references(column.values);
          if (slot.has_statistics()) statistics[i] = statistics_of(column.values, slot.dimensions());
        });
      }
      columns.push_back(task_numbers(episode));
      record.steps = write_steps(episode, columns);
    }
    record.summary = write_summary(episode, statistics);
    record_.episodes.push_back(std::move(record));
  }

  Json close() override {
    for (const auto& [slot, video] : videos_) video->close();
    steps_file_.close();
    episodes_file_.close();
    write_pixel_samples(folder_, pixels_);
    return record_to_json(record_);
  }

 private:
  ArrayPtr checked_values(const Slot& slot, const ArrayPtr& values) {
    if (slot.is_redundant) {
      require_built_in_values(slot, values, layout_.fps);
    } else if (!can_stay_plain(slot, values, layout_.version)) {
      if (slot.is_existing) {
        throw Error(ErrorKind::Unsupported, "some values are missing or beyond int64, which lerobot cannot load");
      }
      record_.to_pack.insert(slot.source.value());
    }
    return slot.is_packed_in_parts ? pack(slot.placement, values) : values;
  }

  /// The rows of a language column name the camera that they are about, which may have been renamed.
  ArrayPtr with_camera_keys(const ArrayPtr& language) const {
    std::map<std::string, std::string> keys;
    for (const Slot& slot : slots_) {
      const Feature& feature = slot.feature();
      if (feature.camera && !feature.stored_name.empty() && feature.stored_name != slot.key()) {
        keys[feature.stored_name] = slot.key();
      }
    }
    if (keys.empty() || !has_json_form(language->type())) return language;
    Json steps = column_to_json(language);
    for (Json& rows : steps) {
      for (Json& row : rows) {
        const Json& camera = member(row, "camera");
        const auto renamed = camera.is_string() ? keys.find(camera) : keys.end();
        if (renamed != keys.end()) row["camera"] = renamed->second;
      }
    }
    return column_from_json(steps, language->type());
  }

  void note_references(const ArrayPtr& values) {
    for (const double task : numbers_as_doubles(values)) {
      if (task >= 0 && task < static_cast<double>(layout_.spec.info.tasks.size())) {
        record_.referenced_tasks.insert(static_cast<int64_t>(task));
      }
    }
  }

  ArrayPtr task_numbers(const Episode& episode) {
    const ArrayPtr column = tasks_of(layout_.spec.info.schema, episode);
    const std::vector<std::string_view> texts = texts_of(column);
    std::vector<int64_t> numbers(texts.size());
    for (size_t i = 0; i < texts.size(); ++i) {
      if (i > 0 && texts[i] == texts[i - 1]) {
        numbers[i] = numbers[i - 1];
        continue;
      }
      const auto [entry, is_new] = task_numbers_.try_emplace(escape_text(texts[i]), std::ssize(record_.tasks));
      if (is_new) record_.tasks.push_back(entry->first);
      numbers[i] = entry->second;
    }
    return integer_column(numbers);
  }

  Statistics add_camera(size_t position, const Column& column) {
    const Slot& slot = slots_[position];
    const Clip& clip = column.clip;
    if (!record_.cameras.contains(position)) record_.cameras[position] = {shape_of_frame(clip, 0), clip.depth_scale()};
    CameraRecord& camera = record_.cameras[position];
    require_same_depth_scale(slot, camera.depth_scale, clip.depth_scale());
    if (layout_.existing) {
      require_same_depth_scale(slot, layout_.existing->any_folder().field(slot.key())->feature.camera->depth_scale,
                               clip.depth_scale());
    }
    if (slot.is_video()) add_video(position, clip, camera);

    const Statistics* stored = column.stored_statistics.get();
    // An existing episode table may have columns for quantiles.
    const bool can_use_stored = stored != nullptr && std::ssize(stored->mean) == slot.dimensions() &&
                                !slot.is_pixel_array() && !(layout_.existing && stored->quantiles.front().empty());
    auto pixels = column.pixels;
    // lerobot takes an array's statistics for those of all its values.
    if (slot.is_pixel_array()) pixels = std::make_shared<PixelHistogram>(sample_pixels(clip, clip.size()));
    if (!pixels && !can_use_stored) pixels = std::make_shared<PixelHistogram>(sample_pixels(clip, kSampledFrames));
    if (pixels) pixels_[position].merge(*pixels);
    const Statistics statistics = can_use_stored ? *stored : camera_statistics(slot, *pixels);
    camera.has_pixels &= pixels != nullptr;
    camera.has_quantiles &= std::ranges::none_of(statistics.quantiles, &std::vector<double>::empty);
    return with_dimensions(statistics, slot.dimensions());
  }

  bool has_room(const VideoWriter& video, const Clip& clip) const {
    const int64_t frames = video.frame_count() + padding_of(clip).value().before + clip.size();
    return layout_.version == Version::V30 && video.accepts(clip) &&
           static_cast<double>(frames) <= kLongestVideoSeconds * layout_.fps &&
           video.byte_count() + packet_bytes(clip) <= layout_.video_file_bytes;
  }

  /// Every episode of a file gets the same answer, whichever part it is in.
  bool clones(const Video& video) {
    if (!is_kept_whole(video)) return false;
    if (layout_.version == Version::V21) return true;
    const auto [known, is_new] = clones_.try_emplace(video.file_name());
    if (is_new) {
      const int64_t bytes = packet_bytes_of(video);
      known->second = layout_.spec.file_bytes == 0 && bytes <= layout_.video_file_bytes &&
                      bytes >= layout_.video_file_bytes / kSmallestClonedShare &&
                      static_cast<double>(video.frame_count()) <= kLongestVideoSeconds * layout_.fps;
    }
    return known->second;
  }

  /// Ends the camera's file, and names the next, which starts with this episode.
  LocalPath next_video_file(size_t position, CameraRecord& camera) {
    if (const auto open = videos_.extract(position)) open.mapped()->close();
    video_ends_[position] = 0;
    camera.file_starts.push_back(std::ssize(record_.episodes));
    return folder_ / video_file_name(position, std::ssize(camera.file_starts) - 1);
  }

  /// Returns where the clip starts in its file. A file is cloned by the part that has its first episode.
  int64_t place_video(size_t position, const Clip& clip, CameraRecord& camera) {
    const bool is_whole_file = clip.size() == clip.video()->frame_count();
    if ((is_whole_file || layout_.version == Version::V30) && clones(*clip.video())) {
      if (clip.source_frame(0) == 0) clone_video(*clip.video(), next_video_file(position, camera));
      return clip.source_frame(0);
    }
    if (videos_.contains(position) && has_room(*videos_[position], clip)) {
      videos_[position]->append(clip);
    } else {
      const LocalPath file = next_video_file(position, camera);
      videos_[position] = std::make_unique<VideoWriter>(file, layout_.fps, clip);
      if (!camera.first_with_sound && clip.has_sound()) camera.first_with_sound = std::ssize(record_.episodes);
    }
    return videos_[position]->last_clip_start();
  }

  void add_video(size_t position, const Clip& clip, CameraRecord& camera) {
    const int64_t row = std::ssize(record_.episodes);
    const int64_t start = place_video(position, clip, camera);
    if (start != std::exchange(video_ends_[position], start + clip.size())) camera.padded_starts[row] = start;
    if (static_cast<double>(clip.size()) > kLongestVideoSeconds * layout_.fps) {
      layout_.spec.findings->warn("long-episode", {},
                                  "an episode lasts over {} s; lerobot may need a larger tolerance_s to read its end",
                                  kLongestVideoSeconds);
    }
  }

  /// Pictures are gathered batch by batch, so their size is judged by the first.
  int64_t rows_per_batch(const Episode& episode, const std::vector<ArrayPtr>& columns) const {
    int64_t row_bytes = 1;
    for (size_t i = 0; i < slots_.size(); ++i) {
      if (columns[i]) {
        row_bytes += ok(arrow::util::ReferencedBufferSize(*columns[i])) / episode.length;
      } else if (!slots_[i].is_video()) {
        row_bytes += episode.columns[slots_[i].source.value()].clip.still(0)->size();
      }
    }
    return std::max<int64_t>(1, kBatchBytes / row_bytes);
  }

  std::vector<Batch> write_steps(const Episode& episode, const std::vector<ArrayPtr>& columns) {
    std::vector<Batch> batches;
    const int64_t batch_rows = rows_per_batch(episode, columns);
    for (int64_t first = 0; first < episode.length; first += batch_rows) {
      const int64_t rows = std::min(batch_rows, episode.length - first);
      std::vector<ArrayPtr> pieces(columns.size());
      for (size_t i = 0; i < columns.size(); ++i) {
        if (columns[i]) {
          pieces[i] = slice_rows(columns[i], first, rows);
        } else if (!slots_[i].is_video()) {
          const Clip clip = episode.columns[slots_[i].source.value()].clip.slice(first, rows);
          pieces[i] = slots_[i].is_pixel_array() ? pixel_column(clip, slots_[i].feature()) : picture_column(clip);
        }
      }
      batches.push_back(steps_file_.write(std::move(pieces), rows));
    }
    return batches;
  }

  Batch write_summary(const Episode& episode, const std::vector<Statistics>& statistics) {
    std::vector<ArrayPtr> columns;
    columns.reserve(layout_.fields.size() + 1);
    for (const Slot& slot : layout_.fields) {
      columns.push_back(checked_values(slot, episode.columns[slot.source.value()].values));
      if (slot.is_numbered_late()) note_references(columns.back());
    }
    columns.push_back(statistics_to_column(statistics));
    return episodes_file_.write(std::move(columns), 1);
  }

  const OutputLayout& layout_;
  /// The step slots that come from the source.
  const std::span<const Slot> slots_;
  const LocalPath folder_;
  BatchFileWriter steps_file_;
  BatchFileWriter episodes_file_;
  std::map<size_t, std::unique_ptr<VideoWriter>> videos_;
  /// By step slot: the frame after the last episode in the open file.
  std::map<size_t, int64_t> video_ends_;
  /// By the name of a source's file.
  std::map<std::string, bool> clones_;
  std::unordered_map<std::string, int64_t> task_numbers_;
  PixelSamples pixels_;
  PartRecord record_;
};

}  // namespace

std::unique_ptr<PartWriter> make_part_writer(const OutputLayout& layout, const LocalPath& folder) {
  return std::make_unique<LeRobotPartWriter>(layout, folder);
}

}  // namespace robospool::lerobot::write
