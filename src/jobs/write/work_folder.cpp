#include "jobs/write/work_folder.h"

#include "base/hash.h"
#include "base/text.h"
#include "model/publishing.h"

namespace robospool {
namespace fs = std::filesystem;
namespace {

constexpr int64_t kReceiptVersion = 1;
constexpr int64_t kVerdictsVersion = 1;
constexpr std::string_view kPlanFile = "plan.json";
constexpr std::string_view kShardsFile = "shards.json";
constexpr std::string_view kPartsFolder = "parts";
constexpr std::string_view kStagingFolder = "staging";
constexpr std::string_view kReplacedFolder = "replaced";

// Locks are bytes of one file: the first guards the making of the plan, and each later one a part.
constexpr FileLock::Range kPlanByte = {.first = 0, .length = 1};
constexpr FileLock::Range kPartBytes = {.first = 1};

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

LocalPath lock_file_in(const LocalPath& folder) {
  fs::create_directories(folder / kPartsFolder);
  return folder / "lock";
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
      made_destination_(!fs::exists(destination_)),
      lock_(lock_file_in(folder_)) {}

bool WorkFolder::exists_in(const LocalPath& destination) {
  return fs::exists(destination / kWorkFolderName / kPlanFile) || is_publishing_in(destination);
}

void WorkFolder::lock_parts(int64_t first, int64_t count) {
  if (count > 0 && !lock_.try_lock({kPartBytes.first + first, count})) throw busy(destination_);
}

void WorkFolder::lock_all() {
  if (!lock_.try_lock(kPartBytes)) throw busy(destination_);
}

void WorkFolder::unlock_parts() { lock_.unlock(kPartBytes); }

void WorkFolder::lock_plan() { lock_.wait_for(kPlanByte); }

bool WorkFolder::try_lock_plan() { return lock_.try_lock(kPlanByte); }

void WorkFolder::unlock_plan() { lock_.unlock(kPlanByte); }

Json WorkFolder::plan() const try {
  return read_sealed(folder_ / (fs::exists(folder_ / kDoneFile) ? kDoneFile : kPlanFile));
} catch (Error& error) {
  throw error.advise("To start anew, delete " + shell_quoted(folder_.string()) + ", or convert with --overwrite.");
}

void WorkFolder::store_plan(const Json& plan) { write_sealed(folder_ / kPlanFile, plan, 1); }

void WorkFolder::start_again() {
  // The plan goes last, so that no receipt is ever taken for one of the next plan's.
  fs::remove_all(folder_ / kPartsFolder);
  fs::remove(folder_ / kShardsFile);
  fs::remove(folder_ / kPlanFile);
  fs::create_directories(folder_ / kPartsFolder);
}

LocalPath WorkFolder::verdicts_path(const std::string& key) const { return folder_ / ("verdicts-" + key + ".json"); }

std::optional<std::vector<bool>> WorkFolder::verdicts(const std::string& key) const {
  const Json json = read_unless_damaged(verdicts_path(key));
  if (member(json, "version") != kVerdictsVersion) return {};
  std::vector<bool> verdicts;
  for (const char flag : text_member(json, "dropped")) verdicts.push_back(flag == '1');
  return verdicts;
}

void WorkFolder::store_verdicts(const std::string& key, const std::vector<bool>& verdicts) const {
  std::string flags;
  for (const bool is_dropped : verdicts) flags += is_dropped ? '1' : '0';
  // A run that was stopped while this one waited may have removed it.
  fs::create_directories(folder_);
  write_sealed(verdicts_path(key), {{"version", kVerdictsVersion}, {"dropped", flags}});
}

int64_t WorkFolder::shard_count() const {
  return integer_member(read_unless_damaged(folder_ / kShardsFile), "count").value_or(0);
}

void WorkFolder::note_shard_count(int64_t count) const { write_sealed(folder_ / kShardsFile, {{"count", count}}); }

LocalPath WorkFolder::part_folder(const Part& part) const {
  return folder_ / kPartsFolder / fmt::format("{:06}", part.number);
}

LocalPath WorkFolder::receipt_path(const Part& part) const { return part_folder(part).concat(".json"); }

void WorkFolder::discard_part(const Part& part) const {
  fs::remove(receipt_path(part));
  fs::remove_all(part_folder(part));
}

LocalPath WorkFolder::begin_part(const Part& part) const {
  discard_part(part);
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
                                            {"lead_in_frames", record.lead_in_frames},
                                            {"detail", receipt.detail}});
}

std::optional<PartRecord> WorkFolder::find(const Part& part) const {
  const Json json = read_unless_damaged(receipt_path(part));
  if (member(json, "version") != kReceiptVersion || member(json, "files") != sizes_below(part_folder(part))) return {};
  PartRecord record{{part, part_folder(part), {}, member(json, "detail")}};
  for (const Json& length : member(json, "lengths")) record.receipt.lengths.push_back(as_integer(length, "a length"));
  for (const Json& count : member(json, "recoded")) record.recoded.push_back(as_integer(count, "a count"));
  for (const Json& count : member(json, "lead_in_frames"))
    record.lead_in_frames.push_back(as_integer(count, "a count"));
  record.lead_in_frames.resize(record.recoded.size());
  return record;
}

LocalPath WorkFolder::begin_staging() const {
  fs::remove_all(folder_ / kStagingFolder);
  fs::create_directories(folder_ / kStagingFolder);
  return folder_ / kStagingFolder;
}

Journal WorkFolder::begin_journal() const {
  fs::create_directories(folder_ / kReplacedFolder);
  return {destination_, folder_ / kReplacedFolder};
}

void WorkFolder::publish(const Journal& journal) const {
  sync_tree(folder_ / kStagingFolder);
  write_sealed(folder_ / kMovesFile, journal.to_json());
  resume_publishing();
}

bool WorkFolder::is_publishing_in(const LocalPath& destination) {
  const LocalPath folder = destination / kWorkFolderName;
  return fs::exists(folder / kMovesFile) || fs::exists(folder / kDoneFile);
}

void WorkFolder::resume_publishing() const {
  if (!fs::exists(folder_ / kDoneFile)) {
    Journal::replay(read_sealed(folder_ / kMovesFile), destination_);
    fs::rename(folder_ / kPlanFile, folder_ / kDoneFile);
    sync_to_disk(folder_);
  }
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
  if (!lock_.try_lock(kPartBytes)) return true;
  fs::remove_all(folder_ / kStagingFolder, ignored);
  if (!fs::is_empty(folder_ / kPartsFolder, ignored)) return true;
  fs::remove_all(folder_, ignored);
  if (made_destination_) fs::remove(destination_, ignored);
  return false;
}

void WorkFolder::remove_if_unplanned() noexcept try {
  if (!try_lock_plan() || exists_in(destination_) || !lock_.try_lock(kPartBytes)) return;
  fs::remove_all(folder_);
  if (made_destination_ && fs::is_empty(destination_)) fs::remove(destination_);
} catch (const std::exception&) {
  return;  // What stays is hidden, and harms no later job.
}

}  // namespace robospool
