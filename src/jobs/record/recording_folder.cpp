#include "jobs/record/recording_folder.h"

#include <array>

#include "base/output.h"
#include "base/text.h"
#include "formats/registry.h"
#include "jobs/write/destination.h"
#include "jobs/write/work_folder.h"
#include "model/recording.h"

namespace robospool {
namespace fs = std::filesystem;
namespace {

constexpr int64_t kTermsVersion = 1;
constexpr std::string_view kSavingFolder = ".saving";
constexpr std::string_view kIndexFolder = ".index";
/// All that is ours in the folder, beside the episodes.
constexpr std::array kOwnEntries = {kSavingFolder, kIndexFolder, kRecordingTermsName, kRecordingLockName};

Path as_path(const LocalPath& path) { return Path::parse(path.string()); }

class OneEpisode final : public Dataset {
 public:
  OneEpisode(DatasetInfo info, Episode episode) : episode_(std::move(episode)) { info_ = std::move(info); }

  Episode read(int64_t /*episode*/, const ReadRequest& /*request*/) const override { return episode_; }
  Extent extent(int64_t /*episode*/) const override { return {episode_.length}; }

 private:
  const Episode episode_;
};

LocalPath lock_file_of(const LocalPath& folder) {
  fs::create_directories(folder);
  return folder / kRecordingLockName;
}

/// Without the file, the terms are those under which nothing is lost.
RecordingFolder::Terms read_terms(const LocalPath& folder) try {
  const Json json = read_json(as_path(folder / kRecordingTermsName));
  if (integer_member(json, "version").value_or(kTermsVersion) != kTermsVersion) {
    throw Error(ErrorKind::Usage, "another version of robospool began this recording").at({.file = folder});
  }
  return {text_member(json, "to"), text_member(json, "split"), member(json, "appends") != false};
} catch (const Error& error) {
  if (!is_about_the_data(error)) throw;
  return {};
}

Error still_recording(const LocalPath& destination) {
  return Error(ErrorKind::Io, "another writer is recording here")
      .at({.file = destination})
      .advise("Close it, or end the process that opened it and any that it started.");
}

/// It writes nothing in the destination, whose disk may be full.
WriteSummary copy_recording(const LocalPath& destination, const FinishOptions& options) {
  const LocalPath folder = destination / kRecordingFolderName;
  if (FileLock::is_held(folder / kRecordingLockName)) throw still_recording(destination);
  const RecordingFolder::Terms terms = read_terms(folder);
  const SavedEpisodes saved = open_saved_episodes(as_path(destination), terms.target, terms.split,
                                                  {.findings = options.findings, .resources = options.resources});
  return write_dataset(saved.dataset, {.sources = {as_path(folder)}, .documents = saved.documents},
                       {.destination = options.elsewhere,
                        .overwrite = options.overwrite,
                        .resources = options.resources,
                        .findings = options.findings});
}

}  // namespace

RecordingFolder::RecordingFolder(const LocalPath& destination, const Resources& resources,
                                 std::shared_ptr<Findings> findings)
    : destination_(destination),
      folder_(destination / kRecordingFolderName),
      made_destination_(!fs::exists(destination)),
      resources_(resources),
      findings_(std::move(findings)),
      lock_(lock_file_of(folder_)) {
  if (!lock_.try_lock({})) throw still_recording(destination_);
  const auto saved = saved_episodes(as_path(destination_));
  if (saved.empty()) return;
  terms_ = read_terms(folder_);
  episode_count_ = std::ssize(saved);
  next_number_ = saved.rbegin()->first + 1;
}

RecordingFolder::~RecordingFolder() {
  if (episode_count_ > 0) return;
  std::error_code ignored;
  for (const std::string_view name : kOwnEntries) fs::remove_all(folder_ / name, ignored);
  fs::remove(folder_, ignored);
  if (made_destination_) fs::remove(destination_, ignored);
}

bool RecordingFolder::replaces_dataset() const { return !terms_.appends && is_dataset(as_path(destination_)); }

void RecordingFolder::refuse_to_replace() const {
  if (!replaces_dataset()) return;
  const std::string command = "robospool finish " + shell_quoted(destination_.string());
  throw Error(ErrorKind::Usage, "an unfinished recording of {} was to replace the dataset here",
              counted(episode_count_, "episode"))
      .at({.file = destination_})
      .advise(fmt::format("To replace it: {0} --overwrite\nTo keep both: {0} -o FOLDER", command));
}

void RecordingFolder::start(const Terms& terms) {
  terms_ = terms;
  const Json json = {
      {"version", kTermsVersion},
      {"note", "Each folder here is a saved episode. `robospool finish` on the folder above joins them."},
      {"to", terms.target},
      {"split", terms.split},
      {"appends", terms.appends}};
  replace_file(folder_ / kRecordingTermsName, dump_json(json, 2));
  sync_to_disk(destination_);
}

SavedEpisodes RecordingFolder::open_episodes() const {
  return open_saved_episodes(
      as_path(destination_), terms_.target, terms_.split,
      {.findings = findings_, .index = IndexStore(folder_ / kIndexFolder), .resources = resources_});
}

void RecordingFolder::save(const DatasetInfo& info, const Episode& episode, const Documents& documents) {
  // A format may name its files after their folder.
  const LocalPath saving = folder_ / kSavingFolder / destination_.filename();
  fs::remove_all(saving.parent_path());
  write_dataset(std::make_shared<OneEpisode>(info, episode), {.documents = documents},
                {.destination = saving, .target = info.target, .resources = resources_, .findings = findings_});
  fs::rename(saving, folder_ / fmt::format("{}{:06}", kSavedEpisodePrefix, next_number_));
  ++next_number_;
  ++episode_count_;
  sync_to_disk(folder_);
}

/// An episode's folder to which somebody has added a file stays, under a name that is no longer an episode's.
void RecordingFolder::remove_in(Journal& journal, const Documents& kept) const {
  for (const auto& [number, episode] : saved_episodes(as_path(destination_))) {
    const FolderContent content = sort_out(episode, kept);
    if (content.foreign.empty() && !content.has_hidden) {
      journal.remove(episode.key());
      continue;
    }
    LocalPath renamed = folder_ / ("finished-" + episode.name());
    while (fs::exists(fs::symlink_status(renamed))) renamed += "-again";
    journal.move(episode.key(), renamed);
  }
  for (const std::string_view name : kOwnEntries) journal.remove(folder_ / name);
}

WriteSummary RecordingFolder::publish() {
  const bool replaces = replaces_dataset();
  const SavedEpisodes saved = open_episodes();
  const DatasetPtr& episodes = saved.dataset;
  const auto consume = [&](Journal& journal) {
    if (std::ssize(saved_episodes(as_path(destination_))) != episodes->size()) {
      throw Error(ErrorKind::Io, "episodes were added or removed while they were being joined").at({.file = folder_});
    }
    remove_in(journal, saved.documents);
  };
  try {
    return write_dataset(episodes, {.documents = saved.documents, .consume = consume},
                         {.destination = destination_,
                          .target = episodes->info().target,
                          .overwrite = replaces,
                          .append = !replaces && is_dataset(as_path(destination_)),
                          .resources = resources_,
                          .findings = findings_});
  } catch (const Error& error) {
    if (WorkFolder::is_publishing_in(destination_)) throw;
    throw Error(error.kind(), "{}", error.cause())
        .at(error.place())
        .classify(error.code())
        .advise(fmt::format(
            "{}\nThe saved episodes are kept. To make a dataset of them elsewhere: robospool finish {} -o FOLDER",
            error.advice(), shell_quoted(destination_.string())));
  }
}

WriteSummary finish_folder(const LocalPath& destination, const FinishOptions& options) {
  return on_disk([&] {
    const LocalPath folder = as_path(destination).key();
    const bool has_episodes = !WorkFolder::is_publishing_in(folder) && !saved_episodes(as_path(folder)).empty();
    if (!options.elsewhere.empty()) {
      if (has_episodes) return copy_recording(folder, options);
      throw Error(ErrorKind::Usage, "only a recording can be finished elsewhere, and none has saved an episode here")
          .at({.file = folder});
    }
    if (!has_episodes && (WorkFolder::exists_in(folder) || !holds_recording(as_path(folder)))) {
      return finish_job(folder, options.resources, options.findings);
    }
    RecordingFolder recording(folder, options.resources, options.findings);
    if (recording.episode_count() == 0) {
      throw Error(ErrorKind::Missing, "the recording here stopped before it had saved an episode").at({.file = folder});
    }
    if (!options.overwrite) recording.refuse_to_replace();
    return recording.publish();
  });
}

}  // namespace robospool
