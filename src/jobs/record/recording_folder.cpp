#include "jobs/record/recording_folder.h"

#include <algorithm>
#include <array>
#include <chrono>

#include <fcntl.h>
#include <unistd.h>

#include "base/on_disk.h"
#include "base/text.h"
#include "formats/registry.h"
#include "jobs/record/appended.h"
#include "jobs/write/work_folder.h"
#include "model/recording.h"

namespace robospool {
namespace fs = std::filesystem;
namespace {

constexpr int64_t kTermsVersion = 1;
constexpr std::string_view kTermsFile = "recording.json";
constexpr std::string_view kSavingFolder = ".saving";
constexpr std::string_view kIndexFolder = ".index";

/// What a dataset may have beside its folders, and not under the same name once it is written again.
constexpr std::array kShardPatterns = {"*.tfrecord*", "*.array_record*", "*.arrow",
                                       "*.parquet",   "state.json",      "dataset_info.json"};

Path as_path(const LocalPath& path) { return Path::parse(path.string()); }

class OneEpisode final : public Dataset {
 public:
  OneEpisode(DatasetInfo info, Episode episode) : episode_(std::move(episode)) { info_ = std::move(info); }

  Episode read(int64_t /*episode*/, const ReadRequest& /*request*/) const override { return episode_; }
  Extent extent(int64_t /*episode*/) const override { return {episode_.length}; }

 private:
  const Episode episode_;
};

}  // namespace

std::vector<std::string> spared_entries(const LocalPath& destination) {
  std::vector<std::string> names;
  for (const Entry& entry : as_path(destination).list()) {
    const std::string name = entry.path.name();
    const auto matches = [&](const char* pattern) { return matches_glob(pattern, name); };
    if (name != kRecordingFolderName && std::ranges::none_of(kShardPatterns, matches)) names.push_back(name);
  }
  return names;
}

RecordingFolder::RecordingFolder(const LocalPath& destination, const Resources& resources,
                                 std::shared_ptr<Findings> findings)
    : destination_(destination),
      folder_(destination / kRecordingFolderName),
      made_destination_(!fs::exists(destination)),
      resources_(resources),
      findings_(std::move(findings)) {
  fs::create_directories(folder_);
  lock_file_ = ::open((folder_ / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock_file_ < 0) throw system_error(errno, "cannot write here").at({.file = destination_});
  try {
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (fcntl(lock_file_, F_OFD_SETLK, &whole) != 0) {
      throw Error(ErrorKind::Io, "another writer is recording here")
          .advise("Close it, or end the process that opened it and any that it started.");
    }
    if (!fs::exists(folder_ / kTermsFile)) return;
    const Json json = read_json(as_path(folder_ / kTermsFile));
    if (integer_member(json, "version") != kTermsVersion) {
      throw Error(ErrorKind::Unsupported, "another version of robospool began this recording");
    }
    terms_ = {text_member(json, "to"), text_member(json, "split"), flag_member(json, "appends")};
    for (const Entry& entry : as_path(folder_).list()) episode_count_ += entry.type == Entry::Type::Folder ? 1 : 0;
  } catch (Error& error) {
    close(lock_file_);
    throw error.at({.file = destination_});
  }
}

RecordingFolder::~RecordingFolder() {
  std::error_code ignored;
  if (episode_count_ == 0) {
    fs::remove_all(folder_, ignored);
    if (made_destination_) fs::remove(destination_, ignored);
  }
  close(lock_file_);
}

bool RecordingFolder::exists_in(const LocalPath& destination) {
  return fs::is_directory(destination / kRecordingFolderName);
}

LocalPath RecordingFolder::episode_folder(int64_t number) const {
  return folder_ / fmt::format("episode-{:06}", number);
}

void RecordingFolder::start(const Terms& terms) {
  // Each goes in one move, from the last, so that what a kill leaves is still a recording.
  while (episode_count_ > 0) {
    fs::remove_all(folder_ / kSavingFolder);
    fs::rename(episode_folder(--episode_count_), folder_ / kSavingFolder);
  }
  terms_ = terms;
  const Json json = {
      {"version", kTermsVersion},
      {"note", "Each folder here is a saved episode. `robospool finish` on the folder above joins them."},
      {"to", terms.target},
      {"split", terms.split},
      {"appends", terms.appends}};
  replace_file(folder_ / kTermsFile, dump_json(json, 2));
  sync_to_disk(destination_);
}

DatasetPtr RecordingFolder::open(const LocalPath& folder) const {
  const auto all_but_this_recording = std::make_shared<Findings>([findings = findings_](const Finding& finding) {
    if (finding.code != kUnfinishedRecordingCode) findings->add(finding);
  });
  return open_dataset(as_path(folder), {all_but_this_recording, {}, IndexStore(folder_ / kIndexFolder), resources_});
}

DatasetPtr RecordingFolder::open_episode(int64_t number) const { return open(episode_folder(number)); }

DatasetPtr RecordingFolder::open_earlier() const { return open(destination_); }

void RecordingFolder::save(const DatasetInfo& info, const Episode& episode) {
  // A format may name its files after their folder.
  const LocalPath saving = folder_ / kSavingFolder / destination_.filename();
  fs::remove_all(saving.parent_path());
  write_dataset(std::make_shared<OneEpisode>(info, episode), {},
                {.destination = saving, .target = terms_.target, .resources = resources_, .findings = findings_});
  fs::rename(saving, episode_folder(episode_count_));
  ++episode_count_;
  sync_to_disk(folder_);
}

WriteSummary RecordingFolder::publish() {
  std::vector<DatasetPtr> episodes(episode_count_);
  for (int64_t number = 0; number < episode_count_; ++number) episodes[number] = open_episode(number);
  const DatasetPtr whole = appended(terms_.appends ? open_earlier() : nullptr, terms_.split, std::move(episodes));
  const bool replaces = !terms_.appends && is_dataset(as_path(destination_));
  // Parts of an earlier try may be of other episodes, for all that the plan can tell.
  const Json this_try = {{"the time", std::chrono::system_clock::now().time_since_epoch().count()}};
  return write_dataset(whole, {.options = this_try},
                       {.destination = destination_,
                        .target = terms_.target,
                        .overwrite = true,
                        .spared = replaces ? std::vector<std::string>() : spared_entries(destination_),
                        .resources = resources_,
                        .findings = findings_});
}

WriteSummary finish_folder(const LocalPath& destination, const Resources& resources,
                           const std::shared_ptr<Findings>& findings) {
  return on_disk([&] {
    const LocalPath folder = as_path(destination).key();
    if (!RecordingFolder::exists_in(folder) || WorkFolder::is_publishing_in(folder)) {
      return finish_job(folder, resources, findings);
    }
    RecordingFolder recording(folder, resources, findings);
    if (recording.episode_count() > 0) return recording.publish();
    throw Error(ErrorKind::Missing, "the recording here stopped before it had saved an episode").at({.file = folder});
  });
}

}  // namespace robospool
