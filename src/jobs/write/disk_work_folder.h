#pragma once

#include "jobs/write/work_folder.h"

namespace robospool {

/// The work folder on a local or mounted file system. Parts are written where they stay, locks are those of one file's
/// bytes, and the journal is a list of renames.
class DiskWorkFolder final : public WorkFolder {
 public:
  explicit DiskWorkFolder(const LocalPath& destination);

  LocalPath scratch() const override { return folder_; }
  void lock_plan(const Json& /*shared_plan*/) override { lock_.wait_for(kPlanLock); }
  bool try_lock_plan() override { return lock_.try_lock(kPlanLock); }
  void start_again() override;

  void discard(const std::vector<Part>& parts) override;
  LocalPath begin_part(const Part& part) override;
  void commit(const PartRecord& record) override;
  std::vector<std::optional<PartRecord>> find(const std::vector<Part>& parts) override;

  LocalPath begin_staging() override;
  std::optional<int64_t> publish(const Publication& publication) override;
  bool is_publishing() override { return is_publishing_in(destination()); }
  void resume_publishing() override;

  bool tidy(const std::vector<Part>& own_parts) override;
  void remove_if_unplanned() noexcept override;

 private:
  bool try_lock(FileLock::Range range) override { return lock_.try_lock(range); }
  void unlock(FileLock::Range range) override { lock_.unlock(range); }
  std::optional<std::string> read(const std::string& name) const override;
  void write(const std::string& name, std::string_view text) const override;

  static std::string name_of(const Part& part) { return fmt::format("{}/{:06}", kPartsFolder, part.number); }
  static std::string receipt_name(const Part& part) { return name_of(part) + ".json"; }
  static LocalPath lock_file_in(const LocalPath& folder);
  Journal list_moves(const Publication& publication) const;

  const LocalPath folder_;
  const LocalPath staging_;
  const bool made_destination_;
  FileLock lock_;
};

}  // namespace robospool
