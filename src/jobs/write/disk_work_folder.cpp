#include "jobs/write/disk_work_folder.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/file.h"
#include "model/publishing.h"

namespace robospool {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kStagingFolder = "staging";
constexpr std::string_view kReplacedFolder = "replaced";

/// Two datasets may share a folder by a link. Libraries find video by its name, but tables by a pattern, so a new table
/// in that folder would become part of both.
void refuse_shared_folders(const LocalPath& staging, const StagedDataset& staged, const LocalPath& destination) {
  std::vector<LocalPath> files(fs::recursive_directory_iterator(staging), {});
  for (const StagedDataset::Move& move : staged.moves) files.push_back(move.to);
  for (const LocalPath& file : files) {
    const LocalPath link = destination / *file.lexically_relative(staging).begin();
    if (fs::is_directory(file) || file.extension() == ".mp4" || !fs::is_symlink(link) || !fs::is_directory(link))
      continue;
    const LocalPath other = fs::canonical(link).parent_path() / staged.last_entry;
    if (!fs::exists(other) || fs::equivalent(other, destination / staged.last_entry)) continue;
    throw Error(ErrorKind::Io, "this link leads into the dataset in {}, which new files would damage",
                fs::canonical(link).parent_path().string())
        .at({.file = link})
        .advise("Append to that dataset, or replace the link with a copy of its folder.");
  }
}

/// A file that is replaced keeps its mode, and a new one is no more open than the most private of those.
void keep_permissions(const LocalPath& staging, const StagedDataset& staged, const LocalPath& destination) {
  fs::perms withheld = fs::perms::none;
  std::map<LocalPath, fs::perms> kept;
  for (const std::string& name : staged.replaced) {
    const fs::file_status old = fs::status(destination / name);
    if (!fs::is_regular_file(old)) continue;
    kept[staging / name] = old.permissions();
    withheld |= ~old.permissions() & (fs::perms::group_all | fs::perms::others_all);
  }
  const auto set_mode = [&](const LocalPath& file, const LocalPath& staged_as) {
    // Some file systems have no modes.
    std::error_code ignored;
    const auto own = kept.find(staged_as);
    fs::permissions(file, own != kept.end() ? own->second : fs::status(file).permissions() & ~withheld, ignored);
  };
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(staging)) {
    if (entry.is_regular_file()) set_mode(entry, entry);
  }
  for (const StagedDataset::Move& move : staged.moves) set_mode(move.from, move.to);
}

}  // namespace

DiskWorkFolder::DiskWorkFolder(const LocalPath& destination)
    : WorkFolder(destination),
      folder_(destination / kWorkFolderName),
      staging_(folder_ / kStagingFolder),
      made_destination_(!fs::exists(destination)),
      lock_(lock_file_in(folder_)) {}

LocalPath DiskWorkFolder::lock_file_in(const LocalPath& folder) {
  fs::create_directories(folder / kPartsFolder);
  return folder / "lock";
}

std::optional<std::string> DiskWorkFolder::read(const std::string& name) const {
  if (!fs::exists(folder_ / name)) return {};
  return read_text(Path::parse((folder_ / name).string()));
}

void DiskWorkFolder::write(const std::string& name, std::string_view text) const { replace_file(folder_ / name, text); }

void DiskWorkFolder::start_again() {
  // The plan goes last, so that no receipt is ever taken for one of the next plan's.
  fs::remove_all(folder_ / kPartsFolder);
  fs::remove(folder_ / kShardsFile);
  fs::remove(folder_ / kPlanFile);
  fs::create_directories(folder_ / kPartsFolder);
}

void DiskWorkFolder::discard(const std::vector<Part>& parts) {
  for (const Part& part : parts) {
    fs::remove(folder_ / receipt_name(part));
    fs::remove_all(folder_ / name_of(part));
  }
}

LocalPath DiskWorkFolder::begin_part(const Part& part) {
  discard({part});
  fs::create_directories(folder_ / name_of(part));
  return folder_ / name_of(part);
}

void DiskWorkFolder::commit(const PartRecord& record) {
  sync_tree(record.receipt.folder);
  write_sealed(receipt_name(record.receipt.part), receipt_of(record));
}

std::vector<std::optional<PartRecord>> DiskWorkFolder::find(const std::vector<Part>& parts) {
  std::vector<std::optional<PartRecord>> records;
  records.reserve(parts.size());
  for (const Part& part : parts) {
    const Json receipt = read_unless_damaged(receipt_name(part));
    const LocalPath folder = folder_ / name_of(part);
    const bool is_intact = !receipt.is_null() && member(receipt, "files") == sizes_below(folder);
    records.push_back(is_intact ? record_from(receipt, part, folder) : std::nullopt);
  }
  return records;
}

LocalPath DiskWorkFolder::begin_staging() {
  fs::remove_all(staging_);
  fs::create_directories(staging_);
  return staging_;
}

/// An old dataset stops being one with the first move, and the new one starts with the last.
Journal DiskWorkFolder::list_moves(const Publication& publication) const {
  const StagedDataset& staged = publication.staged;
  const LocalPath last_entry = destination() / staged.last_entry;
  fs::create_directories(folder_ / kReplacedFolder);
  Journal journal(destination(), folder_ / kReplacedFolder);
  std::set<LocalPath> entries;
  for (const StagedDataset::Move& move : staged.moves) {
    fs::create_directories(move.to.parent_path());
    journal.move(move.from, move.to);
    if (move.to.parent_path() == staging_) entries.insert(move.to);
  }
  entries.insert(fs::directory_iterator(staging_), {});

  std::set<LocalPath> replaceable;
  if (publication.appends) {
    refuse_shared_folders(staging_, staged, destination());
    keep_permissions(staging_, staged, destination());
    for (const std::string& name : staged.replaced) replaceable.insert(destination() / name);
  }
  std::vector<LocalPath> old_files = publication.old_files;
  std::ranges::stable_partition(old_files, [&](const LocalPath& file) { return is_within(file, last_entry); });
  for (const LocalPath& file : old_files) journal.remove(file);
  for (const LocalPath& entry : entries) journal.add(entry, destination() / entry.filename(), replaceable);
  if (!staged.last_entry.empty()) journal.end_with(last_entry);
  return journal;
}

std::optional<int64_t> DiskWorkFolder::publish(const Publication& publication) {
  Journal journal = list_moves(publication);
  if (publication.consume) publication.consume(journal);
  sync_tree(staging_);
  write_sealed(std::string(kMovesFile), journal.to_json());
  resume_publishing();
  return {};
}

void DiskWorkFolder::resume_publishing() {
  if (!fs::exists(folder_ / kDoneFile)) {
    Journal::replay(read_sealed(std::string(kMovesFile)), destination());
    fs::rename(folder_ / kPlanFile, folder_ / kDoneFile);
    sync_to_disk(folder_);
  }
  for (const LocalPath& entry : std::vector<LocalPath>(fs::directory_iterator(folder_), {})) {
    if (entry.filename() != kDoneFile) fs::remove_all(entry);
  }
  fs::remove_all(folder_);
}

bool DiskWorkFolder::tidy(const std::vector<Part>& own_parts) {
  if (is_publishing()) return true;
  std::error_code ignored;
  for (const Part& part : own_parts) {
    if (!fs::exists(folder_ / receipt_name(part), ignored)) fs::remove_all(folder_ / name_of(part), ignored);
  }
  if (!lock_.try_lock(kPartLocks)) return true;
  fs::remove_all(staging_, ignored);
  if (!fs::is_empty(folder_ / kPartsFolder, ignored)) return true;
  fs::remove_all(folder_, ignored);
  if (made_destination_) fs::remove(destination(), ignored);
  return false;
}

void DiskWorkFolder::remove_if_unplanned() noexcept try {
  if (!try_lock_plan() || exists_in(destination()) || !lock_.try_lock(kPartLocks)) return;
  fs::remove_all(folder_);
  if (made_destination_ && fs::is_empty(destination())) fs::remove(destination());
} catch (const std::exception&) {
  return;  // What stays is hidden, and harms no later job.
}

}  // namespace robospool
