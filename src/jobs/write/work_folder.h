#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "jobs/write/file_lock.h"
#include "jobs/write/journal.h"
#include "model/writer.h"

namespace robospool {

/// A Receipt, with what the job itself keeps of a part.
struct PartRecord {
  Receipt receipt;
  /// For each camera, the episodes whose pictures were coded anew.
  std::vector<int64_t> recoded;
  /// For each camera, the frames of no episode that were copied along. See padding_of().
  std::vector<int64_t> lead_in_frames;
};

/// What makes a staged dataset the destination's.
struct Publication {
  StagedDataset staged;
  bool appends = false;
  /// Those of the dataset that it replaces.
  std::vector<LocalPath> old_files;
  /// As Provenance::consume.
  std::function<void(Journal&)> consume;
};

/// The hidden folder inside a destination that holds a job until it is whole: the plan, each part with its receipt, and
/// what is staged. No format's library looks into it. Every change is made so that a kill at any moment leaves a state
/// from which the job can go on. Locks last as long as this object, and hold across machines.
///
/// What is stored and locked is the same everywhere. How files get there is for DiskWorkFolder and BucketWorkFolder.
class WorkFolder {
 public:
  /// For a folder, which it makes if need be, or a bucket's URL. `threads` will write parts.
  static std::unique_ptr<WorkFolder> open(const LocalPath& destination, int threads);
  virtual ~WorkFolder() = default;

  const LocalPath& destination() const { return destination_; }
  static bool exists_in(const Path& destination);
  static bool exists_in(const LocalPath& folder) { return exists_in(Path::parse(folder.string())); }
  /// A folder on this machine with room for files that have no name.
  virtual LocalPath scratch() const = 0;

  /// Throws if another run holds any of these parts.
  void lock_parts(int64_t first, int64_t count);
  /// Throws if any other run is at work here.
  void lock_all();
  void unlock_parts() { unlock(kPartLocks); }
  /// Waits for its turn to look at the plan and take parts, so that runs which start together agree on it. Where turns
  /// are slow, a shard that finds `shared_plan` stored goes on without one.
  virtual void lock_plan(const Json& shared_plan) = 0;
  /// False if it is another run's turn.
  virtual bool try_lock_plan() = 0;
  void unlock_plan() { unlock(kPlanLock); }

  /// Null if none is stored. Throws Corrupt if it is damaged. Parts belong to the plan that was last read or stored.
  Json plan();
  void store_plan(const Json& plan);
  /// Forgets the plan and every part. Needs lock_all().
  virtual void start_again() = 0;

  /// Which episodes a filter drops, by a digest of all that this follows from. Empty if absent or damaged.
  std::optional<std::vector<bool>> verdicts(const std::string& key) const;
  void store_verdicts(const std::string& key, const std::vector<bool>& verdicts) const;

  /// How the job was last shared out, so that the missing shards can be named. 0 if it never was.
  int64_t shard_count() const;
  void note_shard_count(int64_t count) const;

  virtual void discard(const std::vector<Part>& parts) = 0;
  /// An empty local folder for a part, in place of whatever an earlier try left.
  virtual LocalPath begin_part(const Part& part) = 0;
  /// Stores the part's files, and then its receipt. That may still be under way when it returns.
  virtual void commit(const PartRecord& record) = 0;
  /// Waits until all that was committed or handed over is stored.
  virtual void flush() {}
  /// For each part, its record if it was committed, and its receipt and files are still as they were.
  virtual std::vector<std::optional<PartRecord>> find(const std::vector<Part>& parts) = 0;

  /// An empty local folder in which the dataset is put together, from the parts that find() last gave.
  virtual LocalPath begin_staging() = 0;
  /// A HandOver for the files in that folder.
  virtual void hand_over(const LocalPath& /*file*/) {}
  /// Stores a journal, carries it out, and removes the work folder. Needs lock_all(). Returns the dataset's size, where
  /// that is dear to find out afterwards.
  virtual std::optional<int64_t> publish(const Publication& publication) = 0;
  /// Whether an earlier publish() was cut short.
  virtual bool is_publishing() = 0;
  static bool is_publishing_in(const Path& destination);
  static bool is_publishing_in(const LocalPath& folder) { return is_publishing_in(Path::parse(folder.string())); }
  /// Completes that publish().
  virtual void resume_publishing() = 0;

  /// After a failure: removes what no later run can use. Returns whether any finished part may be left.
  virtual bool tidy(const std::vector<Part>& own_parts) = 0;
  /// Removes what was made for a job that never came to a plan, unless another run is at work here.
  virtual void remove_if_unplanned() noexcept = 0;

 protected:
  static constexpr const char* kPlanFile = "plan.json";
  static constexpr const char* kShardsFile = "shards.json";
  static constexpr const char* kPartsFolder = "parts";
  /// Locks are ranges of numbers: the first guards the making of the plan, and each later one a part.
  static constexpr FileLock::Range kPlanLock = {.first = 0, .length = 1};
  static constexpr FileLock::Range kPartLocks = {.first = 1};

  explicit WorkFolder(LocalPath destination) : destination_(std::move(destination)) {}

  virtual bool try_lock(FileLock::Range range) = 0;
  virtual void unlock(FileLock::Range range) = 0;
  Error busy() const;

  /// Names are paths below the work folder. A file that is absent has no text, and one is replaced whole or not at all.
  virtual std::optional<std::string> read(const std::string& name) const = 0;
  virtual void write(const std::string& name, std::string_view text) const = 0;

  /// What is read back is believed, so each file of the job carries a digest of its own content.
  void write_sealed(const std::string& name, Json object, int indent = -1) const;
  /// Null if it is absent. Throws Corrupt if it has changed.
  Json read_sealed(const std::string& name) const;
  Json read_unless_damaged(const std::string& name) const;

  /// The same for plans whose parts are the same. Empty for null.
  static std::string key_of_plan(Json plan);
  const std::string& plan_key() const { return plan_key_; }

  /// The name and size of each file in a part's local folder.
  static Json sizes_below(const LocalPath& folder);
  static Json receipt_of(const PartRecord& record);
  /// Empty unless it is a receipt of this version.
  static std::optional<PartRecord> record_from(const Json& receipt, const Part& part, const LocalPath& folder);

 private:
  const LocalPath destination_;
  std::string plan_key_;
};

}  // namespace robospool
