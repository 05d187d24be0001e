#include "jobs/write/bucket_work_folder.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/remote/file_system.h"
#include "base/remote/requests.h"
#include "model/publishing.h"

namespace robospool {
namespace fs = std::filesystem;
namespace {

using remote::BucketFolder;

constexpr std::string_view kReceiptsFolder = "receipts";
constexpr int64_t kSmallStagedFile = 1 << 20;
constexpr double kLongestTurnPause = 4;

std::string in_work_folder(std::string_view name) { return remote::join_keys(kWorkFolderName, name); }

/// The files of finished parts, as their receipts list them. They never change.
class PartStore final : public remote::Store {
 public:
  PartStore(const remote::Url& url, const BucketFolder::Listing& files)
      : bucket_({.scheme = url.scheme, .container = url.container}) {
    for (const auto& [name, file] : files)
      files_.push_back({.key = remote::join_keys(url.key, name), .size = file.size});
  }

  std::vector<remote::Object> list(const std::string& /*folder*/) override { return files_; }
  bool lists_whole_trees() const override { return true; }
  std::optional<remote::Object> find(const std::string& /*key*/) override { return {}; }
  void read(const remote::Object& file, int64_t offset, int64_t length, uint8_t* out) override {
    bucket_.read(file, offset, length, out);
  }

 private:
  const BucketFolder bucket_;
  std::vector<remote::Object> files_;
};

}  // namespace

BucketWorkFolder::BucketWorkFolder(const LocalPath& url, int threads)
    : WorkFolder(url),
      bucket_(remote::Url::parse(url.native())),
      threads_(threads),
      staging_(scratch_.path() / "staging"),
      leases_(bucket_, in_work_folder("locks"), scratch_) {}

std::string BucketWorkFolder::folder_for(std::string_view purpose) {
  return in_work_folder(remote::join_keys(kPartsFolder, purpose));
}

std::optional<std::string> BucketWorkFolder::read(const std::string& name) const {
  return bucket_.read(in_work_folder(name));
}

void BucketWorkFolder::write(const std::string& name, std::string_view text) const {
  bucket_.write(in_work_folder(name), text);
}

void BucketWorkFolder::lock_plan(const Json& shared_plan) {
  const auto is_stored = [&] {
    return !shared_plan.is_null() && key_of_plan(read_unless_damaged(kPlanFile)) == key_of_plan(shared_plan);
  };
  for (double pause = 0.25; !is_stored() && !leases_.try_once(kPlanLock);
       pause = std::min(2 * pause, kLongestTurnPause)) {
    remote::pause_about(pause);
  }
}

bool BucketWorkFolder::try_lock_plan() {
  if (leases_.try_once(kPlanLock)) return true;
  // Many shards may be asking over and over.
  remote::pause_about(kLongestTurnPause / 2);
  return false;
}

void BucketWorkFolder::confirm() {
  const std::lock_guard lock(confirming_);
  if (is_overtaken_) throw overtaken();
  if (!leases_.has_lapsed()) return;
  // It stays set if a request fails, since the locks then look sound again.
  is_overtaken_ = true;
  if (!leases_.retake() || key_of_plan(read_unless_damaged(kPlanFile)) != plan_key() ||
      read_unless_damaged(std::string(kMovesFile)) != journal_) {
    throw overtaken();
  }
  is_overtaken_ = false;
}

Error BucketWorkFolder::overtaken() const {
  return Error(ErrorKind::Io, "this run was out of touch with the bucket for a while, and another has taken its place")
      .at({.file = destination()})
      .advise("Once that has ended, run this again if it is still needed.");
}

void BucketWorkFolder::start_again() {
  uploads_.wait();
  confirm();
  bucket_.remove_folder(folder_for(""));
  bucket_.remove(in_work_folder(kShardsFile));
  bucket_.remove(in_work_folder(kPlanFile));
}

std::string BucketWorkFolder::receipt_name(const Part& part) const {
  return fmt::format("{}/{}/{}-{:06}.json", kPartsFolder, kReceiptsFolder, plan_key(), part.number);
}

void BucketWorkFolder::discard(const std::vector<Part>& parts) {
  uploads_.wait();
  parallel_for(std::ssize(parts), BucketFolder::kRequests,
               [&](int64_t i) { bucket_.remove(in_work_folder(receipt_name(parts[i]))); });
}

LocalPath BucketWorkFolder::begin_part(const Part& part) {
  LocalPath folder = scratch_.path() / fmt::format("{:06}", part.number);
  fs::create_directories(folder);
  return folder;
}

void BucketWorkFolder::commit(const PartRecord& record) {
  const Part& part = record.receipt.part;
  Json receipt = receipt_of(record);
  receipt["run"] = scratch_.run();
  uploads_.start(threads_, [this, part, local = record.receipt.folder, receipt = std::move(receipt)] {
    confirm();
    const std::string folder = folder_for(fmt::format("{:06}-{}", part.number, scratch_.run()));
    const Json& files = receipt["files"];
    parallel_for(std::ssize(files), BucketFolder::kRequests, [&](int64_t i) {
      const std::string& name = as_text(files[i][0], "a path");
      bucket_.upload(remote::join_keys(folder, name), local / name);
      fs::remove(local / name);
    });
    write_sealed(receipt_name(part), receipt);
    fs::remove_all(local);
  });
}

std::optional<PartRecord> BucketWorkFolder::read_record(const Part& part) {
  const Json receipt = read_unless_damaged(receipt_name(part));
  const std::string folder = folder_for(fmt::format("{:06}-{}", part.number, text_member(receipt, "run")));
  std::optional<PartRecord> record = record_from(receipt, part, bucket_.url_of(folder).str());
  if (!record) return {};
  BucketFolder::Listing files = bucket_.list(folder);
  for (const Json& file : member(receipt, "files")) {
    const auto found = files.find(remote::join_keys(folder, as_text(file.at(0), "a path")));
    if (found == files.end() || found->second.size != file.at(1)) return {};
  }
  const std::lock_guard lock(mutex_);
  part_files_.merge(files);
  return record;
}

std::vector<std::optional<PartRecord>> BucketWorkFolder::find(const std::vector<Part>& parts) {
  part_files_.clear();
  const BucketFolder::Listing receipts = bucket_.list(folder_for(kReceiptsFolder));
  std::vector<std::optional<PartRecord>> records(parts.size());
  parallel_for(std::ssize(parts), 2 * BucketFolder::kRequests, [&](int64_t i) {
    if (receipts.contains(in_work_folder(receipt_name(parts[i])))) records[i] = read_record(parts[i]);
  });
  return records;
}

LocalPath BucketWorkFolder::begin_staging() {
  mount_ = remote::mount(bucket_.url_of(folder_for("")), std::make_shared<PartStore>(bucket_.url_of(""), part_files_));
  fs::create_directories(staging_);
  return staging_;
}

void BucketWorkFolder::hand_over(const LocalPath& file) {
  const std::string name = file.lexically_relative(staging_);
  const remote::Object staged = {.key = remote::join_keys(folder_for("staged-" + scratch_.run()), name),
                                 .size = static_cast<int64_t>(fs::file_size(file))};
  {
    const std::lock_guard lock(mutex_);
    staged_.copies[name] = staged;
  }
  uploads_.start(staged.size < kSmallStagedFile ? BucketFolder::kRequests : threads_, [this, file, staged] {
    bucket_.upload(staged.key, file);
    fs::remove(file);
  });
}

std::optional<int64_t> BucketWorkFolder::publish(const Publication& publication) {
  flush();
  for (const LocalPath& path : std::vector<LocalPath>(fs::recursive_directory_iterator(staging_), {})) {
    if (fs::is_regular_file(path)) hand_over(path);
  }
  flush();
  for (const StagedDataset::Move& move : publication.staged.moves) {
    staged_.copies[move.to.lexically_relative(staging_)] = part_files_.at(move.from.lexically_relative(destination()));
  }
  for (const LocalPath& file : publication.old_files) staged_.removals.insert(file.lexically_relative(destination()));
  carry_out(staged_);
  int64_t bytes = 0;
  for (const auto& [name, file] : staged_.copies) bytes += file.size;
  return bytes;
}

void BucketWorkFolder::carry_out(const BucketJournal& journal) {
  journal.require_possible(bucket_, bucket_.list(""));
  confirm();
  // Even a request that fails may have got through.
  is_publishing_ = true;
  write_sealed(std::string(kMovesFile), journal.to_json());
  journal_ = journal.to_json();
  replay(journal);
}

bool BucketWorkFolder::is_publishing() {
  if (!is_publishing_) is_publishing_ = read(std::string(kMovesFile)) || read(std::string(kDoneFile));
  return *is_publishing_;
}

void BucketWorkFolder::resume_publishing() {
  if (read(std::string(kDoneFile))) return remove_all();
  journal_ = read_sealed(std::string(kMovesFile));
  if (journal_.is_null()) throw overtaken();
  replay(within({.file = destination()}, [&] { return BucketJournal::from_json(journal_); }));
}

void BucketWorkFolder::replay(const BucketJournal& journal) {
  const BucketFolder::Listing files = bucket_.list("");
  const auto stored = files.find(in_work_folder(kMovesFile));
  if (stored == files.end()) throw overtaken();
  journal.replay(bucket_, files, stored->second.stamp, [this] { confirm(); });
  confirm();
  const Json plan = read_sealed(kPlanFile);
  write_sealed(std::string(kDoneFile), plan.is_null() ? Json::object() : plan);
  remove_all();
}

/// A folder's objects go in no order, so done.json stays until nothing is left that a later run would misread.
void BucketWorkFolder::remove_all() {
  const std::vector<std::function<void()>> steps = {[&] { bucket_.remove_folder(folder_for("")); },
                                                    [&] { bucket_.remove(in_work_folder(kMovesFile)); },
                                                    [&] { bucket_.remove(in_work_folder(kPlanFile)); }};
  parallel_for(std::ssize(steps), BucketFolder::kRequests, [&](int64_t i) { steps[i](); });
  leases_.abandon();
  bucket_.remove_folder(std::string(kWorkFolderName));
}

bool BucketWorkFolder::tidy(const std::vector<Part>& /*own_parts*/) try {
  uploads_.wait();
  if (is_publishing_.value_or(true)) return true;
  // The network may be what failed, so no request is repeated.
  const StopScope::Flag stop = true;
  const StopScope at_once(&stop);
  if (!leases_.try_once(kPartLocks) || !bucket_.list(folder_for(kReceiptsFolder)).empty()) return true;
  if (read(std::string(kMovesFile)) || read(std::string(kDoneFile))) return true;
  leases_.abandon();
  bucket_.remove_folder(std::string(kWorkFolderName));
  return false;
} catch (const Error&) {
  return true;
}

void BucketWorkFolder::remove_if_unplanned() noexcept try {
  const StopScope::Flag stop = true;
  const StopScope at_once(&stop);
  const auto is_in_use = [&] {
    return read(kPlanFile) || read(std::string(kMovesFile)) || read(std::string(kDoneFile));
  };
  if (is_in_use() || !leases_.try_once({}) || is_in_use()) return;
  leases_.abandon();
  bucket_.remove_folder(std::string(kWorkFolderName));
} catch (const std::exception&) {
  return;  // What stays is hidden, and harms no later job.
}

}  // namespace robospool
