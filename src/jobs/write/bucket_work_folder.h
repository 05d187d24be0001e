#pragma once

#include <mutex>

#include "base/remote/bucket_folder.h"
#include "jobs/write/bucket_journal.h"
#include "jobs/write/leases.h"
#include "jobs/write/scratch_folder.h"
#include "jobs/write/uploads.h"
#include "jobs/write/work_folder.h"

namespace robospool {

/// The work folder in a bucket. A part is written to a scratch folder, and leaves the disk as it is uploaded. finish()
/// reads what it needs of the parts from the bucket, and the journal has the server copy their files into place.
///
/// A lock here can be lost, by a run that was stopped or cut off for a while. So no run writes a file that another
/// reads: a part's folder has the run in its name, and its receipt the plan. What does depend on the lock, which is to
/// start again or to publish, first confirms it.
class BucketWorkFolder final : public WorkFolder {
 public:
  /// It makes no request yet. At most `threads` parts are uploaded at once.
  BucketWorkFolder(const LocalPath& url, int threads);

  LocalPath scratch() const override { return scratch_.path(); }
  void lock_plan(const Json& shared_plan) override;
  bool try_lock_plan() override;
  void start_again() override;

  void discard(const std::vector<Part>& parts) override;
  LocalPath begin_part(const Part& part) override;
  void commit(const PartRecord& record) override;
  void flush() override { uploads_.finish(); }
  std::vector<std::optional<PartRecord>> find(const std::vector<Part>& parts) override;

  LocalPath begin_staging() override;
  void hand_over(const LocalPath& file) override;
  std::optional<int64_t> publish(const Publication& publication) override;
  bool is_publishing() override;
  void resume_publishing() override;

  bool tidy(const std::vector<Part>& own_parts) override;
  void remove_if_unplanned() noexcept override;

  /// Where a job without parts, such as a push, keeps the files that its journal copies. It is below the destination.
  static std::string folder_for(std::string_view purpose);
  /// As publish().
  void carry_out(const BucketJournal& journal);

 private:
  bool try_lock(FileLock::Range range) override { return leases_.holds(range) || leases_.try_lock(range); }
  void unlock(FileLock::Range range) override { leases_.unlock(range); }
  std::optional<std::string> read(const std::string& name) const override;
  void write(const std::string& name, std::string_view text) const override;

  std::string receipt_name(const Part& part) const;
  std::optional<PartRecord> read_record(const Part& part);
  /// Throws unless the locks are still held, or can be had again with the plan and the journal as they were.
  void confirm();
  Error overtaken() const;
  void replay(const BucketJournal& journal);
  void remove_all();

  const remote::BucketFolder bucket_;
  const int threads_;
  const ScratchFolder scratch_;
  const LocalPath staging_;
  Leases leases_;

  std::mutex confirming_;
  bool is_overtaken_ = false;
  /// The one that is being carried out, as stored.
  Json journal_;
  /// Asked once, since it changes only under the lock.
  std::optional<bool> is_publishing_;

  std::mutex mutex_;
  /// Those of the parts that find() last gave.
  remote::BucketFolder::Listing part_files_;
  std::shared_ptr<const void> mount_;
  BucketJournal staged_;
  Uploads uploads_;
};

}  // namespace robospool
