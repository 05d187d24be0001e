// Opening scans each recording once, and keeps the times of its messages and the places of its pictures. The numbers
// stay only as far as memory allows; a recording whose numbers have gone is scanned again when it is read.

#include "formats/log/dataset.h"

#include <algorithm>

#include "base/lru_cache.h"
#include "base/parallel.h"
#include "formats/log/columns.h"
#include "formats/log/draft.h"
#include "formats/log/episodes.h"
#include "formats/log/indexing.h"
#include "model/columns.h"

namespace robospool::logs {
namespace {

/// Numbers that keep a file open count as so much that few of them stay.
int64_t cost_of_numbers(const Numbers& numbers, int64_t memory) {
  constexpr int64_t kFilesInMemory = 256;
  return std::max(numbers.memory_size(), numbers.has_file() ? memory / kFilesInMemory : 0);
}

int64_t stored_size(const Recording& recording) {
  int64_t bytes = 0;
  for (const Path& file : recording.files) bytes += file.stat().size;
  return bytes;
}

std::string task_in_metadata(const RecordingIndex& recording) {
  const auto& metadata = recording.contents.metadata;
  for (const char* key : {"task", "lerobot.operator_prompt", "language_instruction", "instruction", "prompt"}) {
    if (const auto found = metadata.find(key); found != metadata.end()) return found->second;
  }
  return "";
}

std::string container_of(const Path& file) {
  const std::string name = file.name();
  return name.find(".mcap") != std::string::npos  ? "mcap"
         : name.find(".db3") != std::string::npos ? "ros2-sqlite"
                                                  : "ros1";
}

/// One bad take among many is more often moved away than mended.
Error with_offer_to_leave_out(const Error& fault) {
  Error error(fault.kind(), "{}", fault.cause());
  return error.at(fault.place())
      .classify(fault.code())
      .advise(fmt::format(
          "{}{}To do without this recording, move it out of the folder. `robospool check` lists all such recordings.",
          fault.advice(), fault.advice().empty() ? "" : "\n"));
}

class LogDataset : public Dataset {
 public:
  /// It has no features or episodes until lay_out().
  LogDataset(const Path& root, const ReadOptions& options, bool passes_over_damage)
      : settings_(read_settings(options)),
        findings_(options.findings),
        passes_over_damage_(passes_over_damage),
        numbers_(
            options.resources.memory / 4,
            [memory = options.resources.memory](const Numbers& one) { return cost_of_numbers(one, memory); },
            options.resources.threads) {
    const std::vector<Recording> found = find_recordings(root);
    if (found.empty()) throw Error(ErrorKind::Missing, "there is no log here").at({.file = root.str()});
    std::vector<std::optional<Error>> faults(found.size());
    recordings_.resize(found.size());
    parallel_for(std::ssize(found), options.resources.threads, [&](int64_t i) {
      try {
        numbers_.get(found[i].path.str(), [&] {
          IndexedRecording scan = index_recording(found[i], settings_);
          recordings_[i] = std::move(scan.index);
          return std::make_shared<const Numbers>(std::move(scan.numbers));
        });
      } catch (const Error& error) {
        if (!is_damage(error) || found.size() == 1) throw;
        if (!passes_over_damage) throw with_offer_to_leave_out(error);
        faults[i] = error;
      }
    });
    if (std::ranges::all_of(faults, &std::optional<Error>::has_value)) throw Error(faults.front().value());
    for (const std::optional<Error>& fault : faults) {
      if (fault) report_loss(*fault);
    }
    std::erase_if(recordings_, [](const RecordingIndex& one) { return one.recording.files.empty(); });
    const std::string name = root.name();
    info_ = {.format = kFormatName,
             .version = container_of(found.front().files.front()),
             .root = root,
             .name = name.substr(0, name.find('.', 1)),
             .bytes = 0};
    for (const RecordingIndex& one : recordings_) {
      sizes_.push_back(stored_size(one.recording));
      *info_.bytes += sizes_.back();
      for (const Finding& finding : one.contents.findings) findings_->add(finding);
    }
  }

  void lay_out() {
    choice_ = choose_streams(recordings_, settings_, *findings_);
    const double fps = choose_rate(recordings_, choice_, settings_);
    std::vector<Error> faults;
    for (size_t i = 0; i < recordings_.size(); ++i) {
      try {
        add_episodes(recordings_[i], i, markers_of(recordings_[i]), choice_, settings_, fps, episodes_, *findings_);
      } catch (Error& error) {
        error.at({.file = recordings_[i].recording.path.str()});
        if (!is_about_the_data(error)) throw;
        faults.push_back(error);
      }
    }
    if (episodes_.empty()) throw Error(faults.front());
    if (!faults.empty() && !passes_over_damage_) throw with_offer_to_leave_out(faults.front());
    for (const Error& fault : faults) report_loss(fault);
    add_features();
    steps_.resize(recordings_.size());
    info_.fps = fps;
    info_.splits = {{"train", std::ssize(episodes_), 0}};
    for (const EpisodeSteps& episode : episodes_) {
      steps_[episode.recording] += episode.grid.steps;
      *info_.splits[0].steps += episode.grid.steps;
    }
  }

  /// The counts are sums over the recordings, and a rate is their mean.
  Json topics() const {
    std::map<std::string, std::vector<const Topic*>> by_name;
    for (const RecordingIndex& recording : recordings_) {
      for (const auto& [name, topic] : recording.topics) by_name[name].push_back(&topic);
    }
    Json topics = Json::object();
    for (const auto& [name, all] : by_name) {
      int64_t messages = 0;
      double sum = 0;
      int rates = 0;
      for (const Topic* topic : all) {
        messages += topic->messages;
        sum += topic->rate.value_or(0);
        rates += topic->rate ? 1 : 0;
      }
      topics[name] = {{"type", text_or_null(all[0]->type)},
                      {"messages", messages},
                      {"rate", rates > 0 ? Json(sum / rates) : Json()}};
    }
    return topics;
  }

  /// By topic, the worst of the recordings.
  Json timing() const {
    Json timing = Json::object();
    for (const RecordingIndex& recording : recordings_) {
      for (const auto& [name, topic] : recording.topics) {
        const auto note = [&, &worst = timing[name]](const char* key, double seconds) {
          if (std::abs(seconds) >= std::abs(number_member(worst, key).value_or(0))) worst[key] = seconds;
        };
        note("longest_gap", topic.longest_gap);
        if (topic.skew) note("skew", *topic.skew);
      }
    }
    return timing;
  }

  Json draft() const {
    return settings_.streams.empty() && info_.fps ? Json(draft_recipe(choice_, *info_.fps)) : Json();
  }

  Extent extent(int64_t number) const override {
    const auto& [recording, grid] = episodes_.at(number);
    const double share = static_cast<double>(grid.steps) / static_cast<double>(steps_[recording]);
    return {grid.steps, static_cast<int64_t>(share * static_cast<double>(sizes_[recording]))};
  }

  Episode read(int64_t number, const ReadRequest& request) const override {
    const EpisodeSteps& steps = episodes_.at(number);
    const RecordingIndex& recording = recordings_[steps.recording];
    Episode episode{steps.grid.steps, std::vector<Column>(sources_.size())};
    std::shared_ptr<const Numbers> numbers;
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (!request.wants(i)) continue;
      const Place place{
          .file = recording.recording.path.str(), .episode = number, .feature = schema().features[i].name};
      within(place, [&] {
        if (sources_[i].kind == Source::Kind::Numbers && !numbers) numbers = numbers_of(recording);
        if (sources_[i].kind == Source::Kind::Frames) {
          episode.columns[i].clip = frames_at(steps.grid, *sources_[i].stream, recording).found_at(place);
        } else {
          episode.columns[i].values = values_of(sources_[i], steps.grid, recording, numbers.get());
        }
      });
    }
    return episode;
  }

 private:
  struct Source {
    enum class Kind { Numbers, Frames, Texts, SampleTimes, Task, Name };

    Kind kind;
    const ChosenStream* stream = nullptr;
  };

  void report_loss(const Error& fault) const {
    findings_->error("log-left-out", fault.place(), "the recording is left out: {}", fault.cause());
  }

  std::shared_ptr<const Numbers> numbers_of(const RecordingIndex& index) const {
    return numbers_.get(index.recording.path.str(), [&] {
      return std::make_shared<const Numbers>(index_recording(index.recording, settings_).numbers);
    });
  }

  std::vector<double> markers_of(const RecordingIndex& recording) const {
    if (settings_.marker_topic.empty()) return {};
    return numbers_of(recording)->read(require_series(recording, settings_.marker_topic, "").tracks.front().slot);
  }

  void add_features() {
    const auto add = [&](Feature feature, Source source) {
      info_.schema.features.push_back(std::move(feature));
      sources_.push_back(source);
    };
    for (const ChosenStream& stream : choice_.streams) {
      const bool is_text = stream.content == Series::Content::Text;
      add(stream.feature, {stream.feature.camera ? Source::Kind::Frames
                           : is_text             ? Source::Kind::Texts
                                                 : Source::Kind::Numbers,
                           &stream});
      if (stream.request.policy != streams::Policy::All) continue;
      add({.name = stream.feature.name + "_offsets", .dtype = DType::Float64, .shape = {-1}},
          {Source::Kind::SampleTimes, &stream});
    }
    if (!choice_.task_topic.empty() &&
        std::ranges::none_of(recordings_, [&](const RecordingIndex& one) { return task_track(one) != nullptr; })) {
      require_series(recordings_.front(), choice_.task_topic, "");
      throw Error(ErrorKind::Usage, "the task's topic {} does not hold a text", choice_.task_topic);
    }
    const auto states_task = [](const RecordingIndex& one) { return !task_in_metadata(one).empty(); };
    const bool has_task = !choice_.task_topic.empty() || std::ranges::any_of(recordings_, states_task);
    if (has_task && !schema().find("task")) {
      add({.name = "task", .stored_name = choice_.task_topic, .dtype = DType::String}, {Source::Kind::Task});
      report_missing_tasks();
    }
    add({.name = "recording_name", .scope = Scope::Episode, .dtype = DType::String}, {Source::Kind::Name});
    const auto task = schema().find("task");
    info_.schema.task =
        task && schema().features[*task].is_scalar_text() ? "task" : guess_task_feature(schema().features);
  }

  void report_missing_tasks() const {
    for (int64_t number = 0; number < std::ssize(episodes_); ++number) {
      const RecordingIndex& recording = recordings_[episodes_[number].recording];
      if (task_track(recording) != nullptr || !task_in_metadata(recording).empty()) continue;
      findings_->warn("task-text-empty", {.file = recording.recording.path.str(), .episode = number},
                      "unlike others, the recording states no task, so its instruction is empty unless one is given");
    }
  }

  const Track* task_track(const RecordingIndex& recording) const {
    const Series* series = recording.find(choice_.task_topic, "");
    const bool is_text = series != nullptr && series->content == Series::Content::Text && !series->tracks.empty();
    return is_text ? &series->tracks.front() : nullptr;
  }

  ArrayPtr values_of(const Source& source, const streams::Grid& grid, const RecordingIndex& recording,
                     const Numbers* numbers) const {
    if (source.kind == Source::Kind::Name) {
      const Path& path = recording.recording.path;
      const std::string name =
          path == info_.root || !info_.root.is_folder() ? path.name() : path.relative_to(info_.root);
      return text_column(std::array{std::string_view(name)});
    }
    if (source.kind == Source::Kind::Task) {
      if (const Track* track = task_track(recording)) return texts_at(grid, *track, streams::Policy::Hold);
      const std::string task = task_in_metadata(recording);
      return text_column(std::vector<std::string_view>(grid.steps, task));
    }
    if (source.kind == Source::Kind::Numbers) return numbers_at(grid, *source.stream, recording, *numbers);
    const Track& track = *tracks_of(*source.stream, recording).front();
    return source.kind == Source::Kind::Texts ? texts_at(grid, track, source.stream->request.policy)
                                              : sample_times_at(grid, track);
  }

  const Settings settings_;
  const std::shared_ptr<Findings> findings_;
  const bool passes_over_damage_;
  /// By the recording's path.
  mutable LruCache<std::string, Numbers> numbers_;
  std::vector<RecordingIndex> recordings_;
  /// For each recording.
  std::vector<int64_t> sizes_;
  std::vector<int64_t> steps_;
  Choice choice_;
  std::vector<EpisodeSteps> episodes_;
  /// For each feature.
  std::vector<Source> sources_;
};

}  // namespace

DatasetPtr open_logs(const Path& root, const ReadOptions& options, bool passes_over_damage) {
  auto dataset = std::make_shared<LogDataset>(root, options, passes_over_damage);
  dataset->lay_out();
  return dataset;
}

DatasetInfo describe_logs(const Path& root, const ReadOptions& options) {
  LogDataset dataset(root, options, /*passes_over_damage=*/true);
  DatasetInfo info = dataset.info();
  try {
    dataset.lay_out();
    info = dataset.info();
  } catch (const Error& error) {
    if (!is_about_the_data(error)) throw;
    options.findings->warn("log-left-out", error.place(), "no episode can be made: {}", error.cause());
  }
  info.declarations[kFormatName] = {{"topics", dataset.topics()}, {"draft_recipe", dataset.draft()}};
  info.declarations[kFormatName]["timing"] = dataset.timing();
  return info;
}

}  // namespace robospool::logs
