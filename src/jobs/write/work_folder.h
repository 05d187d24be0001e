#pragma once

#include <cstdint>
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

/// The hidden folder inside a destination that holds a job until it is whole: the plan, each part with its receipt, and
/// the staging folder. No format's library looks into it. Every change is made so that a kill at any moment leaves a
/// state from which the job can go on. Locks last as long as this object, and hold across machines.
class WorkFolder {
 public:
  /// Makes it, and the destination, if need be.
  explicit WorkFolder(LocalPath destination);

  const LocalPath& destination() const { return destination_; }
  static bool exists_in(const LocalPath& destination);

  /// Throws if another run holds any of these parts.
  void lock_parts(int64_t first, int64_t count);
  /// Throws if any other run is at work here.
  void lock_all();
  void unlock_parts();
  /// Waits for its turn to look at the plan and take parts, so that runs which start together agree on it.
  void lock_plan();
  /// False if it is another run's turn.
  bool try_lock_plan();
  void unlock_plan();

  /// Null if none is stored. Throws Corrupt if it is damaged.
  Json plan() const;
  void store_plan(const Json& plan);
  /// Forgets the plan and every part. Needs lock_all().
  void start_again();

  /// Which episodes a filter drops, by a digest of all that this follows from. Empty if absent or damaged.
  std::optional<std::vector<bool>> verdicts(const std::string& key) const;
  void store_verdicts(const std::string& key, const std::vector<bool>& verdicts) const;

  /// How the job was last shared out, so that the missing shards can be named. 0 if it never was.
  int64_t shard_count() const;
  void note_shard_count(int64_t count) const;

  void discard_part(const Part& part) const;
  /// An empty folder for a part, in place of whatever an earlier try left.
  LocalPath begin_part(const Part& part) const;
  /// Puts the part's files on disk, and then its receipt.
  void commit(const PartRecord& record) const;
  /// Empty unless the part was committed, and its receipt and files are still as they were.
  std::optional<PartRecord> find(const Part& part) const;

  /// An empty folder in which the dataset is put together.
  LocalPath begin_staging() const;
  /// An empty list of moves, for publish().
  Journal begin_journal() const;
  /// Stores the moves, makes them, and removes the work folder. Needs lock_all().
  void publish(const Journal& journal) const;
  /// Whether an earlier publish() was cut short.
  bool is_publishing() const { return is_publishing_in(destination_); }
  static bool is_publishing_in(const LocalPath& destination);
  /// Completes that publish().
  void resume_publishing() const;

  /// After a failure: removes what no later run can use. Returns whether any finished part is left.
  bool tidy(const std::vector<Part>& own_parts);
  /// Removes what was made for a job that never came to a plan, unless another run is at work here.
  void remove_if_unplanned() noexcept;

 private:
  LocalPath verdicts_path(const std::string& key) const;
  LocalPath part_folder(const Part& part) const;
  LocalPath receipt_path(const Part& part) const;

  const LocalPath destination_;
  const LocalPath folder_;
  const bool made_destination_;
  FileLock lock_;
};

}  // namespace robospool
