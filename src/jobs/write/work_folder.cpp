#include "jobs/write/work_folder.h"

#include <algorithm>

#include <fcntl.h>
#include <unistd.h>

#include "base/hash.h"
#include "model/publishing.h"

namespace robospool {
namespace fs = std::filesystem;
namespace {

constexpr int64_t kReceiptVersion = 1;
constexpr std::string_view kPlanFile = "plan.json";
constexpr std::string_view kShardsFile = "shards.json";
constexpr std::string_view kPartsFolder = "parts";
constexpr std::string_view kStagingFolder = "staging";
constexpr std::string_view kReplacedFolder = "replaced";

// Locks are bytes of one file: the first guards the making of the plan, and each later one a part.
constexpr int64_t kPlanByte = 0;
constexpr int64_t kFirstPartByte = 1;
constexpr int64_t kToTheEnd = 0;

/// What is read back is believed, so each file of the job carries a digest of its own content.
void write_sealed(const LocalPath& path, Json object, int indent = -1) {
  const std::string digest = digest_of(dump_json(object)).hex();
  object["digest"] = digest;
  replace_file(path, dump_json(object, indent));
}

/// Null if it is absent. Throws Corrupt if it has changed.
Json read_sealed(const LocalPath& path) {
  if (!fs::exists(path)) return {};
  Json object = read_json(Path::parse(path.string()));
  const Json digest = member(object, "digest");
  if (digest.is_string() && object.erase("digest") == 1 && digest == digest_of(dump_json(object)).hex()) return object;
  throw Error(ErrorKind::Corrupt, "it is damaged, or was edited").at({.file = path});
}

Json read_unless_damaged(const LocalPath& path) try { return read_sealed(path); } catch (const Error& error) {
  if (!is_damage(error)) throw;
  return {};
}

Json sizes_below(const LocalPath& folder) {
  const Path root = Path::parse(folder.string());
  Json sizes = Json::array();
  for (const Entry& entry : root.list(/*depth=*/8)) {
    if (entry.type == Entry::Type::File) sizes.push_back({entry.path.relative_to(root), entry.size});
  }
  return sizes;
}

/// What a user would see in the folder, with `first` in front if it is there.
std::vector<std::string> visible_names(const LocalPath& folder, const std::string& first) {
  std::vector<std::string> names;
  for (const Entry& entry : Path::parse(folder.string()).list()) names.push_back(entry.path.name());
  std::ranges::stable_partition(names, [&](const std::string& name) { return name == first; });
  return names;
}

Error busy(const LocalPath& destination) {
  return Error(ErrorKind::Io, "another run is writing here")
      .at({.file = destination})
      .advise("Wait for it to end, or choose another destination.");
}

}  // namespace

WorkFolder::WorkFolder(LocalPath destination)
    : destination_(std::move(destination)),
      folder_(destination_ / kWorkFolderName),
      made_destination_(!fs::exists(destination_)) {
  fs::create_directories(folder_ / kPartsFolder);
  lock_file_ = open((folder_ / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock_file_ < 0) throw system_error(errno, "cannot write here").at({.file = destination_});
}

WorkFolder::~WorkFolder() { close(lock_file_); }

bool WorkFolder::exists_in(const LocalPath& destination) {
  return fs::exists(destination / kWorkFolderName / kPlanFile) || is_publishing_in(destination);
}

bool WorkFolder::try_lock(int64_t offset, int64_t length, bool wait) const {
  struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = length};
  if (fcntl(lock_file_, wait ? F_OFD_SETLKW : F_OFD_SETLK, &range) == 0) return true;
  if (errno == EAGAIN || errno == EACCES) return false;
  throw system_error(errno, "cannot lock it").at({.file = destination_});
}

void WorkFolder::lock_parts(int64_t first, int64_t count) {
  if (count > 0 && !try_lock(kFirstPartByte + first, count, /*wait=*/false)) throw busy(destination_);
}

void WorkFolder::lock_all() {
  if (!try_lock(kFirstPartByte, kToTheEnd, /*wait=*/false)) throw busy(destination_);
}

void WorkFolder::lock_plan() { try_lock(kPlanByte, 1, /*wait=*/true); }

void WorkFolder::unlock(int64_t offset, int64_t length) const {
  struct flock range = {.l_type = F_UNLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = length};
  fcntl(lock_file_, F_OFD_SETLK, &range);
}

void WorkFolder::unlock_plan() { unlock(kPlanByte, 1); }

void WorkFolder::unlock_parts() { unlock(kFirstPartByte, kToTheEnd); }

Json WorkFolder::plan() const try {
  return read_sealed(folder_ / (fs::exists(folder_ / kDoneFile) ? kDoneFile : kPlanFile));
} catch (Error& error) {
  throw error.advise("Run the convert command again with --overwrite to start anew.");
}

void WorkFolder::store_plan(const Json& plan) { write_sealed(folder_ / kPlanFile, plan, 1); }

void WorkFolder::start_again() {
  // The plan goes last, so that no receipt is ever taken for one of the next plan's.
  fs::remove_all(folder_ / kPartsFolder);
  fs::remove(folder_ / kPlanFile);
  fs::create_directories(folder_ / kPartsFolder);
}

int64_t WorkFolder::shard_count() const {
  return integer_member(read_unless_damaged(folder_ / kShardsFile), "count").value_or(0);
}

void WorkFolder::note_shard_count(int64_t count) const { write_sealed(folder_ / kShardsFile, {{"count", count}}); }

LocalPath WorkFolder::part_folder(const Part& part) const {
  return folder_ / kPartsFolder / fmt::format("{:06}", part.number);
}

LocalPath WorkFolder::receipt_path(const Part& part) const { return part_folder(part).concat(".json"); }

LocalPath WorkFolder::begin_part(const Part& part) const {
  fs::remove(receipt_path(part));
  fs::remove_all(part_folder(part));
  fs::create_directories(part_folder(part));
  return part_folder(part);
}

void WorkFolder::commit(const PartRecord& record) const {
  const Receipt& receipt = record.receipt;
  sync_tree(receipt.folder);
  write_sealed(receipt_path(receipt.part), {{"version", kReceiptVersion},
                                            {"files", sizes_below(receipt.folder)},
                                            {"lengths", receipt.lengths},
                                            {"recoded", record.recoded},
                                            {"detail", receipt.detail}});
}

std::optional<PartRecord> WorkFolder::find(const Part& part) const {
  const Json json = read_unless_damaged(receipt_path(part));
  if (member(json, "version") != kReceiptVersion || member(json, "files") != sizes_below(part_folder(part))) return {};
  PartRecord record{{part, part_folder(part), {}, member(json, "detail")}};
  for (const Json& length : member(json, "lengths")) record.receipt.lengths.push_back(as_integer(length, "a length"));
  for (const Json& count : member(json, "recoded")) record.recoded.push_back(as_integer(count, "a count"));
  return record;
}

LocalPath WorkFolder::begin_staging() const {
  fs::remove_all(folder_ / kStagingFolder);
  fs::create_directories(folder_ / kStagingFolder);
  return folder_ / kStagingFolder;
}

void WorkFolder::publish(const StagedDataset& staged, const std::vector<std::string>& spared) const {
  const LocalPath staging = folder_ / kStagingFolder;
  Json moves = Json::array();
  const auto add = [&](const LocalPath& from, const LocalPath& to) {
    moves.push_back({from.lexically_relative(destination_).string(), to.lexically_relative(destination_).string()});
  };
  std::vector<std::string> entries;
  for (const StagedDataset::Move& move : staged.moves) {
    fs::create_directories(move.to.parent_path());
    add(move.from, move.to);
    if (move.to.parent_path() == staging) entries.push_back(move.to.filename());
  }
  std::ranges::copy(visible_names(staging, ""), std::back_inserter(entries));
  std::ranges::stable_partition(entries, [&](const std::string& name) { return name != staged.last_entry; });

  // An old dataset stops being one with the first move, and the new one starts with the last.
  fs::create_directories(folder_ / kReplacedFolder);
  for (const std::string& name : visible_names(destination_, staged.last_entry)) {
    if (std::ranges::count(spared, name) > 0 && std::ranges::count(entries, name) == 0) continue;
    add(destination_ / name, folder_ / kReplacedFolder / name);
  }
  for (const std::string& name : entries) add(staging / name, destination_ / name);
  sync_tree(staging);
  write_sealed(folder_ / kMovesFile, {{"moves", moves}});
  resume_publishing();
}

bool WorkFolder::is_publishing_in(const LocalPath& destination) {
  const LocalPath folder = destination / kWorkFolderName;
  return fs::exists(folder / kMovesFile) || fs::exists(folder / kDoneFile);
}

void WorkFolder::make_moves() const {
  const Path root = Path::parse(destination_.string());
  const Json moves = member(read_sealed(folder_ / kMovesFile), "moves");
  for (const Json& move : as_array(moves, "the list of moves")) {
    if (!move.is_array() || move.size() != 2) throw Error(ErrorKind::Corrupt, "a move must be two paths");
    const LocalPath from = (root / as_text(move[0], "a path")).key();
    const LocalPath to = (root / as_text(move[1], "a path")).key();
    if (fs::exists(fs::symlink_status(from)) && !fs::exists(fs::symlink_status(to))) fs::rename(from, to);
  }
  sync_to_disk(destination_);
  fs::rename(folder_ / kPlanFile, folder_ / kDoneFile);
  sync_to_disk(folder_);
}

void WorkFolder::resume_publishing() const {
  if (!fs::exists(folder_ / kDoneFile)) make_moves();
  for (const LocalPath& entry : std::vector<LocalPath>(fs::directory_iterator(folder_), {})) {
    if (entry.filename() != kDoneFile) fs::remove_all(entry);
  }
  fs::remove_all(folder_);
}

bool WorkFolder::tidy(const std::vector<Part>& own_parts) {
  if (is_publishing()) return true;
  std::error_code ignored;
  for (const Part& part : own_parts) {
    if (!fs::exists(receipt_path(part), ignored)) fs::remove_all(part_folder(part), ignored);
  }
  if (!try_lock(kFirstPartByte, kToTheEnd, /*wait=*/false)) return true;
  fs::remove_all(folder_ / kStagingFolder, ignored);
  if (!fs::is_empty(folder_ / kPartsFolder, ignored)) return true;
  fs::remove_all(folder_, ignored);
  if (made_destination_) fs::remove(destination_, ignored);
  return false;
}

}  // namespace robospool
