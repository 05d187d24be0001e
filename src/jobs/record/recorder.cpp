#include "jobs/record/recorder.h"

#include <algorithm>
#include <map>
#include <numeric>

#include <arrow/array/array_base.h>

#include "base/interrupt.h"
#include "base/output.h"
#include "base/text.h"
#include "formats/registry.h"
#include "jobs/record/episode_copy.h"
#include "jobs/record/outline.h"
#include "jobs/record/recording_folder.h"
#include "jobs/record/take.h"
#include "jobs/write/append.h"
#include "jobs/write/destination.h"
#include "jobs/write/sources.h"
#include "jobs/write/work_folder.h"
#include "media/video.h"
#include "model/recording.h"

namespace robospool {
namespace {

constexpr const char* kMeasuredTime = "timestamp";

LocalPath prepare_destination(const RecordOptions& options) {
  options.resources.validate();
  const WriteOptions writing = {
      .destination = options.destination, .overwrite = options.overwrite, .append = options.append};
  if (const Path given = Path::parse(options.destination.string()); !given.is_local()) {
    throw Error(ErrorKind::Usage, "a Writer records to a local or mounted folder, not a URL")
        .advise("Once it is closed: robospool push DIR " + shell_quoted(given.str()));
  }
  const Path path = find_destination(writing);
  LocalPath folder = path.key();
  const Place place = {.file = path.str()};
  if (WorkFolder::is_publishing_in(folder)) finish_job(folder, options.resources, options.findings);
  if (!options.overwrite && WorkFolder::exists_in(folder) && !holds_recording(path)) {
    throw Error(ErrorKind::Io, "the destination holds an unfinished conversion")
        .at(place)
        .advise("Complete it, or give it up by deleting " + shell_quoted((folder / kWorkFolderName).string()));
  }
  if (!options.append && !options.overwrite && is_dataset(path)) {
    throw Error(ErrorKind::Io, "the destination exists, and holds a dataset")
        .at(place)
        .advise("Choose another folder, or append to it, or overwrite it.");
  }
  approve_destination(path, writing, {});
  return folder;
}

}  // namespace

struct Recorder::State {
  State(const RecordOptions& given, const LocalPath& destination)
      : options(given), folder(destination, given.resources, given.findings), coder(given.resources) {
    options.destination = destination;
    const bool resumes = folder.episode_count() > 0;
    if (resumes && !options.append) throw unfinished_recording(destination, folder.episode_count());
    folder.refuse_to_replace();
    if (options.append && is_dataset(Path::parse(destination.string()))) {
      existing = open_for_append(destination, options.target, options.resources, options.findings);
    }
    const DatasetPtr saved = resumes ? folder.open_episodes().dataset : nullptr;
    outline = make_outline(options, existing, saved ? &saved->info() : nullptr);
    if (!resumes) folder.start({outline.info.target, outline.info.splits.front().name, options.append});
    prepare_room();
    start_take();
  }

  void require_no_steps() const {
    if (take->length() > 0)
      throw Error(ErrorKind::Usage, "an episode is in progress").advise("Save or discard it first.");
  }

  /// While nothing is stored, the cameras may still take the codings that let this source's pictures be copied.
  void adopt_codings(const Schema& source) {
    if (existing || folder.episode_count() > 0) return;
    RecordOptions adopted = options;
    for (Feature& feature : adopted.features) {
      const auto position = source.find(feature.name, feature.scope);
      if (!feature.camera || !position || !source.features[*position].camera) continue;
      const Camera& theirs = *source.features[*position].camera;
      feature.camera->is_exact |= theirs.is_exact;
      if (!theirs.is_edited && !(theirs.is_depth && theirs.coding && is_video(*theirs.coding)))
        feature.camera->coding = theirs.coding;
    }
    Outline fitting = make_outline(adopted, nullptr, nullptr);
    take.reset();
    outline = std::move(fitting);
    start_take();
  }

  /// Measured times need no declaration, but every episode must have them, and so the first. Returns whether this step
  /// declared them.
  bool declare_times(const Values& step) {
    if (!step.contains(kMeasuredTime) || outline.info.schema.find(kMeasuredTime, Scope::Step)) return false;
    if (existing || folder.episode_count() > 0 || take->length() > 0) {
      throw Error(ErrorKind::Usage, "the earlier steps have no measured times")
          .at({.feature = kMeasuredTime})
          .advise("Give a timestamp from a new dataset's first step on, or leave it out.");
    }
    // As the last feature, it moves no camera.
    outline.info.schema.features.push_back(
        options.features.emplace_back(Feature{.name = kMeasuredTime, .dtype = DType::Float64}));
    return true;
  }

  void forget_times() {
    options.features.pop_back();
    std::erase_if(outline.info.schema.features, [](const Feature& feature) { return feature.name == kMeasuredTime; });
  }

  /// Each video must have a frame for every step.
  void take_videos(const std::map<std::string, Path>& videos, int64_t steps) {
    Schema codings;
    std::map<std::string, Clip> clips;
    for (const auto& [name, path] : videos) {
      const auto video = Video::open(path);
      if (video->frame_count() != steps) {
        throw Error(ErrorKind::Usage, "the video has {}, and the episode {}", counted(video->frame_count(), "frame"),
                    counted(steps, "step"))
            .at({.file = path.str(), .feature = name});
      }
      std::vector<int64_t> frames(steps);
      std::iota(frames.begin(), frames.end(), 0);
      clips[name] = Clip::of_video(video, {video->height(), video->width()}, std::move(frames));
      codings.features.push_back({.name = name, .camera = Camera{.coding = video->coding()}});
    }
    adopt_codings(codings);
    for (const auto& entry : clips) {
      within({.file = videos.at(entry.first).str(), .feature = entry.first},
             [&] { take->set_clip(entry.first, entry.second); });
    }
  }

  /// The first time, it also names the links by which the source's data is read.
  const Documents& documents_of(const DatasetView& source) {
    std::vector<std::string> names;
    std::ranges::transform(source.paths, std::back_inserter(names), &Path::str);
    if (const auto known = source_documents.find(names); known != source_documents.end()) return known->second;
    std::vector<Path> roots;
    std::ranges::transform(source.paths, std::back_inserter(roots), root_of_dataset);
    const SourceFiles files(roots);
    files.tell_of_links(*options.findings);
    Documents documents;
    files.add_documents(source.dataset->info(), documents, *options.findings);
    return source_documents[names] = std::move(documents);
  }

  /// Later episodes keep the credits that a copy brought, and must agree with the types of its fields.
  void take_in(const DatasetInfo& copied) {
    outline.info.credits = copied.credits;
    for (const Feature& feature : copied.schema.features) {
      if (feature.scope == Scope::Step || outline.info.schema.find(feature.name, feature.scope)) continue;
      outline.info.schema.features.push_back(feature);
      outline.optional_fields.insert(feature.name);
    }
  }

  /// An episode field without a value is left out, and reads as null once the episodes are joined.
  void save(DatasetInfo info, Episode episode, const Documents& documents = {}) {
    for (size_t i = episode.columns.size(); i-- > 0;) {
      const ArrayPtr& values = episode.columns[i].values;
      if (info.schema.features[i].scope == Scope::Step || (values && values->IsValid(0))) continue;
      info.schema.features.erase(info.schema.features.begin() + static_cast<int64_t>(i));
      episode.columns.erase(episode.columns.begin() + static_cast<int64_t>(i));
    }
    on_disk([&] { folder.save(info, episode, documents); });
    start_take();
  }

  /// While the encoders keep up, a camera has one run being coded and one being filled.
  void prepare_room() const {
    std::vector<int64_t> sizes;
    for (const CameraPlan& camera : outline.cameras) {
      const int64_t size = outline.info.schema.features[camera.feature].picture_shape().byte_size();
      sizes.insert(sizes.end(), 2 * frames_in_run(camera.encoder), size);
    }
    coder.prepare_room(sizes);
  }

  void start_take() {
    coder.drop_waiting();
    take = std::make_unique<Take>(outline, coder);
  }

  RecordOptions options;
  RecordingFolder folder;
  BackgroundCoder coder;
  Outline outline;
  /// The dataset that the episodes will be added to, or null.
  DatasetPtr existing;
  std::unique_ptr<Take> take;
  std::map<std::vector<std::string>, Documents> source_documents;
};

Recorder::Recorder(const RecordOptions& options)
    : state_(on_disk([&] {
        const LocalPath destination = prepare_destination(options);
        return within({.file = destination}, [&] { return std::make_unique<State>(options, destination); });
      })) {}

Recorder::~Recorder() = default;

const DatasetInfo& Recorder::info() const { return state_->outline.info; }

int64_t Recorder::episode_count() const {
  return (state_->existing ? state_->existing->size() : 0) + state_->folder.episode_count();
}

int64_t Recorder::step_count() const { return state_->take->length(); }

void Recorder::add_step(const Values& step) {
  const bool declares_times = state_->declare_times(step);
  try {
    state_->take->add_step(step);
  } catch (...) {
    if (declares_times) state_->forget_times();
    throw;
  }
}

void Recorder::save_episode(const Values& fields) {
  if (step_count() == 0) throw Error(ErrorKind::Usage, "the episode has no step to save");
  state_->save(info(), state_->take->episode(fields));
}

void Recorder::discard_episode() { state_->start_take(); }

void Recorder::add_episode(std::span<const Values> steps, const Values& fields,
                           const std::map<std::string, Path>& videos) {
  state_->require_no_steps();
  const size_t declared = state_->options.features.size();
  try {
    if (!videos.empty()) state_->take_videos(videos, std::ssize(steps));
    for (const Values& step : steps) {
      check_interrupt();
      add_step(step);
    }
    save_episode(fields);
  } catch (...) {
    discard_episode();
    if (state_->options.features.size() > declared) state_->forget_times();
    throw;
  }
}

void Recorder::copy_episode(const DatasetView& source, int64_t episode, const Values& fields) {
  state_->require_no_steps();
  state_->adopt_codings(source.dataset->schema());
  const Schema* existing = state_->existing ? &state_->existing->schema() : nullptr;
  const EpisodeCopy copy = within({.episode = episode}, [&] {
    return copy_for(state_->outline, existing, source.dataset, episode, state_->take->given_fields(fields));
  });
  if (copy.episode.length == 0) throw Error(ErrorKind::Usage, "the episode has no step to save");
  state_->save(copy.info, copy.episode, state_->documents_of(source));
  state_->take_in(copy.info);
}

bool Recorder::replaces_dataset() const {
  return state_->folder.episode_count() > 0 && state_->folder.replaces_dataset();
}

void Recorder::abandon() { state_.reset(); }

std::optional<WriteSummary> Recorder::close() {
  discard_episode();
  std::optional<WriteSummary> summary;
  if (state_->folder.episode_count() > 0) {
    // Somebody else may have put a dataset there meanwhile.
    if (!state_->options.overwrite) state_->folder.refuse_to_replace();
    summary = on_disk([&] { return state_->folder.publish(); });
  }
  state_.reset();
  return summary;
}

}  // namespace robospool
