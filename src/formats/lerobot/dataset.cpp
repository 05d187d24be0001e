#include "formats/lerobot/dataset.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "formats/lerobot/companions/companions.h"
#include "formats/lerobot/description.h"
#include "formats/lerobot/episode_features.h"
#include "formats/lerobot/row_finder.h"
#include "formats/lerobot/stored_statistics.h"
#include "model/columns.h"
#include "table/picture_column.h"

namespace robospool::lerobot {
namespace {

/// Reading from front to back needs only the files at hand. Reading at random gains from every one that is kept.
constexpr int64_t kMemoryInOrder = 32 << 20;
constexpr int64_t kMostMemoryAtRandom = int64_t{2} << 30;

/// Of the episodes that list several tasks, how many are read to see whether their steps have them all.
constexpr int kTaskListsProbed = 16;

/// The footers and sample tables kept for one kind of access.
struct OpenFiles {
  OpenFiles(const Layout& layout, int64_t memory, int threads)
      : rows(layout, memory, threads),
        videos(memory, std::mem_fn(&Video::memory_size), threads * std::max<int64_t>(std::ssize(layout.videos), 1)) {}

  RowFinder rows;
  mutable LruCache<std::pair<const CameraVideos*, FileId>, Video> videos;
};

Clip embedded_clip(const Field& field, const EpisodeRows& rows, Access access, const Path& root) {
  const Feature& feature = field.feature;
  const Coding coding = feature.camera->coding.value_or(Coding::Png);
  const int64_t length = rows.size();
  const PictureShape shape = feature.picture_shape();
  const TypePtr type = field.storage == Storage::Pixels ? column_type(feature.dtype, feature.shape) : nullptr;
  if (access == Access::Sparse) {
    return Clip::of_stills(coding, shape, length, [rows, key = field.key, type, root](int64_t step) {
      const ArrayPtr row = rows.read_step(key, type, step);
      return type ? numbers_as_bytes(row) : picture_files(row, root).at(0);
    });
  }
  const ArrayPtr column = rows.read(field.key, type);
  if (!type) return Clip::of_stills(coding, shape, picture_files(column, root));
  return Clip::of_stills(coding, shape, length,
                         [column](int64_t step) { return numbers_as_bytes(slice_rows(column, step, 1)); });
}

void refuse_if_damaged(const EpisodeEntry& entry, std::string_view key) {
  for (const Error& error : entry.damage) {
    if (error.place().feature == key) throw Error(error);
  }
}

Column without_steps(const Feature& feature) {
  if (!feature.camera) return {concatenate({}, feature.type())};
  return {.clip = Clip::of_stills(Coding::Raw, feature.picture_shape(), std::vector<Bytes>())};
}

/// Earlier releases read labels in episodes.jsonl as JSON text, and their side files say so.
void forget_labels_as_text(DatasetInfo& info) {
  if (!member(info.side_file, "features").is_array()) return;
  std::erase_if(info.side_file["features"].get_ref<Json::array_t&>(), [&](const Json& entry) {
    if (member(entry, "dtype") != "string" || !member(entry, "declarations").contains(kJsonDeclaration)) return false;
    const auto stored = info.schema.find(text_member(entry, "stored_name"), Scope::Episode);
    return stored && !info.schema.features[*stored].is_scalar_text();
  });
}

/// The features are the fields, "task", the episode table's columns, kOtherTasks if any, and those of the keyed tables.
class LeRobotDataset final : public Dataset {
 public:
  LeRobotDataset(Layout layout, const ReadOptions& options)
      : layout_(std::move(layout)),
        findings_(options.findings),
        episode_features_(layout_),
        in_order_(layout_, kMemoryInOrder, options.resources.threads),
        at_random_(layout_, std::clamp(options.resources.memory / 4, kMemoryInOrder, kMostMemoryAtRandom),
                   options.resources.threads) {
    info_ = description_of(layout_.root, layout_.info, layout_.fields, layout_.tasks);
    std::ranges::copy(episode_features_.features(), std::back_inserter(info_.schema.features));
    if (!info_.schema.find(kOtherTasks) && may_have_other_tasks()) {
      other_tasks_ = info_.schema.features.size();
      info_.schema.features.push_back({.name = kOtherTasks,
                                       .stored_name = kOtherTasks,
                                       .scope = Scope::Episode,
                                       .dtype = DType::String,
                                       .shape = {-1},
                                       .is_optional = true});
    }
    forget_labels_as_text(info_);
    for (const auto& table : read_companions(layout_, info_)) {
      for (size_t i = 0; i < table->features().size(); ++i) table_features_.emplace_back(table, i);
    }
    info_.splits = splits_of(layout_.info, std::ssize(layout_.episodes), *findings_);
    // Episodes without steps join the split of the episode before them.
    int64_t position = 0;
    for (Split& split : info_.splits) {
      const int64_t first = position;
      split.steps = 0;
      for (int64_t left = *split.episodes; position < episode_features_.size(); ++position) {
        const EpisodeEntry* entry = entry_at(position);
        if (entry != nullptr && left-- == 0) break;
        if (entry != nullptr) *split.steps += entry->length;
      }
      split.episodes = position - first;
    }
  }

  Extent extent(int64_t episode) const override {
    const EpisodeEntry* entry = entry_at(episode);
    const int64_t steps = entry != nullptr ? entry->length : 0;
    return {steps, static_cast<int64_t>(layout_.bytes_per_step * static_cast<double>(steps))};
  }

  Episode read(int64_t episode, const ReadRequest& request) const override {
    const auto& features = schema().features;
    const size_t step_features = layout_.fields.size() + 1;
    const size_t first_of_tables = features.size() - table_features_.size();
    Episode result{*extent(episode).steps, std::vector<Column>(features.size())};
    std::optional<EpisodeRows> rows;
    for (size_t i = 0; i < features.size(); ++i) {
      if (!request.wants(i)) continue;
      if (i >= first_of_tables) {
        const auto& [table, position] = table_features_[i - first_of_tables];
        result.columns[i].values = within({.episode = episode}, [&table = table, position = position, this, episode] {
          return table->read(position, entry_at(episode));
        });
      } else if (i == other_tasks_) {
        const std::vector<std::string> texts =
            result.length > 0 ? other_tasks_of(episode, request.access) : std::vector<std::string>();
        result.columns[i].values = listed(text_column(std::vector<std::string_view>(texts.begin(), texts.end())),
                                          std::array{std::ssize(texts)});
      } else if (i >= step_features) {
        result.columns[i].values = episode_features_.value(i - step_features, episode);
      } else if (result.length == 0) {
        result.columns[i] = without_steps(features[i]);
      } else {
        if (!rows) rows = find_rows(episode, request.access);
        result.columns[i] = read_feature(i, episode, *rows, request.access);
      }
    }
    return result;
  }

  /// The columns of the data files, which may hold pictures, are read for those steps alone.
  Episode read_span(int64_t episode, const StepRange& steps, const ReadRequest& request) const override {
    const int64_t length = *extent(episode).steps;
    const int64_t first = std::clamp<int64_t>(steps.first, 0, length);
    const int64_t count = std::clamp(steps.end(), first, length) - first;
    if (count == 0 || count == length) return Dataset::read_span(episode, steps, request);
    const auto is_in_rows = [&](size_t i) {
      return i < layout_.fields.size() && layout_.fields[i].storage != Storage::Video;
    };
    ReadRequest others = request;
    others.features.resize(schema().features.size());
    for (size_t i = 0; i < others.features.size(); ++i) others.features[i] = request.wants(i) && !is_in_rows(i);
    Episode result = Dataset::read_span(episode, steps, others);
    std::optional<EpisodeRows> rows;
    for (size_t i = 0; i < layout_.fields.size(); ++i) {
      if (!request.wants(i) || !is_in_rows(i)) continue;
      if (!rows) rows = find_rows(episode, request.access).slice(first, count);
      result.columns[i] = read_feature(i, episode, *rows, request.access);
    }
    return result;
  }

 private:
  /// Null for an episode that is not in LeRobot's tables.
  const EpisodeEntry* entry_at(int64_t episode) const {
    const auto listed = episode_features_.listed_position(episode);
    return listed ? &layout_.episodes[*listed] : nullptr;
  }

  const OpenFiles& files_for(Access access) const { return access == Access::Whole ? in_order_ : at_random_; }

  EpisodeRows find_rows(int64_t episode, Access access) const {
    try {
      refuse_if_damaged(*entry_at(episode), {});
      return files_for(access).rows.find(*entry_at(episode), *findings_);
    } catch (Error& error) {
      if (!is_damage(error)) throw;
      error.at({.episode = episode})
          .advise(fmt::format("--drop-episodes {} leaves it out; 'robospool check' lists all that is wrong.", episode));
      throw;
    }
  }

  Column read_feature(size_t position, int64_t episode, const EpisodeRows& rows, Access access) const {
    const Feature& feature = schema().features[position];
    const EpisodeEntry& entry = *entry_at(episode);
    try {
      if (position == layout_.fields.size()) return {read_tasks(entry, rows)};
      const Field& field = layout_.fields[position];
      refuse_if_damaged(entry, field.key);
      if (field.storage == Storage::Column) return {rows.read(field.key, feature.type())};
      const Place place{.file = rows.file().str(), .episode = episode, .feature = feature.name};
      Column column{.clip = field.storage == Storage::Video
                                ? video_clip(field, episode, rows, access)
                                : embedded_clip(field, rows, access, layout_.root).found_at(place)};
      if (access == Access::Whole && field.storage != Storage::Pixels && rows.size() == entry.length)
        column.stored_statistics = statistics(field, entry);
      return column;
    } catch (Error& error) {
      if (!is_damage(error)) throw;
      error.at({.file = rows.file().str(), .episode = episode, .feature = feature.name})
          .advise(
              fmt::format("--drop {} or --drop-episodes {} leaves it out; 'robospool check' lists all that is wrong.",
                          shell_quoted(feature.name), episode));
      throw;
    }
  }

  Clip video_clip(const Field& field, int64_t episode, const EpisodeRows& rows, Access access) const {
    const CameraVideos& videos = layout_.videos.at(field.key);
    const Window& window = videos.windows[*episode_features_.listed_position(episode)];
    if (window.file == kNoFile) {
      throw Error(ErrorKind::Missing, "the episode table names no video for it, and the videos' lengths do not tell")
          .at({.file = (layout_.root / "videos").str()})
          .classify(videos.files.size() == 0 ? "file-missing" : "video-window-wrong");
    }
    const Path path = videos.files.path(window.file);
    const Place place{.file = path.str(), .episode = episode, .feature = field.key};
    return within(place, [&] {
      const auto video = files_for(access).videos.get({&videos, window.file}, [&] { return layout_.open_video(path); });
      PictureShape shape = field.feature.picture_shape();
      if (shape.is_fixed() && (video->height() != shape.height || video->width() != shape.width)) {
        throw Error(ErrorKind::Corrupt, "the video is {}x{}, but the camera's first is {}x{}", video->height(),
                    video->width(), shape.height, shape.width)
            .classify("feature-shape-mismatch");
      }
      shape.height = video->height();
      shape.width = video->width();
      const auto times = step_times(rows, entry_at(episode)->length, layout_.info.fps);
      auto frames = match_frames(*video, window, times, layout_.info.fps, place, *findings_);
      return Clip::of_video(video, shape, std::move(frames), field.feature.camera->depth_scale).found_at(place);
    });
  }

  ArrayPtr read_tasks(const EpisodeEntry& entry, const EpisodeRows& rows) const {
    if (!rows.has("task_index") && rows.has("task")) return rows.read("task", column_type(DType::String));
    std::vector<std::string> listed;
    if (rows.has("task_index") && !entry.takes_listed_task) {
      return text_column(task_texts(layout_, entry, rows.integers("task_index"), listed, *findings_));
    }
    if (entry.record != kNoRecord) listed = layout_.records->tasks(entry.record);
    if (listed.size() > 1) {
      throw Error(ErrorKind::Corrupt, "it has {} tasks, and no task_index says which is when", listed.size())
          .classify("task-index-dangling");
    }
    listed.resize(1);
    return text_column(std::vector<std::string_view>(entry.length, listed.front()));
  }

  std::vector<std::string> other_tasks_of(int64_t episode, Access access) const {
    const EpisodeEntry& entry = *entry_at(episode);
    std::vector<std::string> listed =
        entry.record != kNoRecord ? layout_.records->tasks(entry.record) : std::vector<std::string>();
    if (listed.size() <= 1) return {};
    const ArrayPtr own = read_feature(layout_.fields.size(), episode, find_rows(episode, access), access).values;
    const std::vector<std::string_view> texts = texts_of(own);
    std::erase_if(listed, [&](const std::string& text) { return std::ranges::find(texts, text) != texts.end(); });
    return listed;
  }

  /// False only where it is certain. An episode that cannot be read now has no tasks to lose.
  bool may_have_other_tasks() const {
    std::vector<bool> several;
    const auto unless_damaged = [](const auto& work) {
      try {
        work();
      } catch (const Error& error) {
        if (!is_about_the_data(error)) throw;
      }
    };
    unless_damaged([&] { several = layout_.records->lists_several_tasks(); });
    bool has_any = false;
    int probed = 0;
    for (int64_t episode = 0; episode < episode_features_.size() && !several.empty() && !has_any; ++episode) {
      const EpisodeEntry* entry = entry_at(episode);
      if (entry == nullptr || entry->record == kNoRecord || !several[entry->record]) continue;
      unless_damaged([&] { has_any = ++probed > kTaskListsProbed || !other_tasks_of(episode, Access::Whole).empty(); });
    }
    return has_any;
  }

  std::shared_ptr<const Statistics> statistics(const Field& field, const EpisodeEntry& entry) const {
    if (entry.record == kNoRecord || !layout_.trusts_statistics) return nullptr;
    try {
      return camera_statistics(layout_.records->statistics(entry.record, field.key, /*complete=*/true), field.feature,
                               entry.length);
    } catch (const Error& error) {
      if (is_outage(error)) throw;
      findings_->warn("stats-stale", error.place(), "the episodes' statistics cannot be read: {}", error.cause());
      return nullptr;
    }
  }

  const Layout layout_;
  const std::shared_ptr<Findings> findings_;
  const EpisodeFeatures episode_features_;
  const OpenFiles in_order_;
  const OpenFiles at_random_;
  std::optional<size_t> other_tasks_;
  /// A table, and a position among its features.
  std::vector<std::pair<std::shared_ptr<const KeyedTable>, size_t>> table_features_;
};

}  // namespace

DatasetPtr open_layout(Layout layout, const ReadOptions& options) {
  return std::make_shared<LeRobotDataset>(std::move(layout), options);
}

std::vector<std::string_view> task_texts(const Layout& layout, const EpisodeEntry& entry,
                                         std::span<const int64_t> indices, std::vector<std::string>& listed,
                                         Findings& findings) {
  const TaskTable& table = layout.tasks;
  std::set<int64_t> dangling;
  std::ranges::copy_if(indices, std::inserter(dangling, dangling.end()),
                       [&](int64_t index) { return !table.has(index); });
  if (!dangling.empty()) {
    const Place place{.file = table.file.str()};
    if (entry.record != kNoRecord) listed = layout.records->tasks(entry.record);
    for (const int64_t index : std::set(indices.begin(), indices.end())) {
      if (table.has(index)) std::erase(listed, table.texts[index]);
    }
    if (dangling.size() != 1 || listed.size() != 1) {
      throw Error(ErrorKind::Corrupt, "the task table has no task {}, and the episode's own list does not settle it",
                  *dangling.begin())
          .at(place)
          .classify("task-index-dangling");
    }
    findings.error("task-index-dangling", place,
                   "the table has no task {}, so episode_index {} takes its own listed task", *dangling.begin(),
                   entry.number);
  }
  std::vector<std::string_view> texts;
  texts.reserve(indices.size());
  for (const int64_t index : indices) texts.emplace_back(table.has(index) ? table.texts[index] : listed.front());
  return texts;
}

}  // namespace robospool::lerobot
