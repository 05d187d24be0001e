#include "base/snapshot.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <mutex>

#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/output.h"

namespace robospool {
namespace {

/// The magic numbers of FUSE, CIFS, SMB2, FAT and exFAT, where a file's inode number may change between two looks.
constexpr std::array<uint32_t, 5> kMakeUpInodes = {0x65735546, 0xFF534D42, 0xFE534D42, 0x4D44, 0x2011BAB0};

/// Set on meeting a ctime in the future. A file server's clock then runs ahead of ours, and the two cannot be compared.
std::atomic<bool> clocks_disagree = false;

int64_t nanoseconds_of(const timespec& time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

int64_t wall_clock_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// `describe` is statfs() or fstatfs() on the file. It is asked once for each device.
template <typename Describe>
FileStatus to_status(const struct stat& raw, const Describe& describe) {
  thread_local std::unordered_map<dev_t, bool> has_stable_inodes;
  const auto [known, is_new] = has_stable_inodes.try_emplace(raw.st_dev, true);
  if (struct statfs system{}; is_new && describe(&system) == 0) {
    known->second = std::ranges::count(kMakeUpInodes, static_cast<uint32_t>(system.f_type)) == 0;
  }
  const int64_t inode = known->second ? static_cast<int64_t>(raw.st_ino) : 0;
  if (S_ISDIR(raw.st_mode)) return {Entry::Type::Folder, {.inode = inode}};
  if (!S_ISREG(raw.st_mode)) return {};
  return {Entry::Type::File, {raw.st_size, nanoseconds_of(raw.st_mtim), nanoseconds_of(raw.st_ctim), inode}};
}

std::string folder_above(const std::string& path) { return path.substr(0, path.rfind('/')); }

}  // namespace

FileStatus status_of(const std::string& path) {
  struct stat raw{};
  if (stat(path.c_str(), &raw) == 0) {
    return to_status(raw, [&](struct statfs* system) { return statfs(path.c_str(), system); });
  }
  if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP) return {};
  throw system_error(errno, "cannot look at it").at({.file = path});
}

FileStatus status_of(int descriptor) {
  struct stat raw{};
  if (fstat(descriptor, &raw) != 0) throw system_error(errno, "cannot look at the open file");
  return to_status(raw, [&](struct statfs* system) { return fstatfs(descriptor, system); });
}

Snapshot::Snapshot(std::string root) : root_(std::move(root)), taken_ns_(wall_clock_ns()) {
  if (const FileStatus status = status_of(root_); status.type != Entry::Type::Absent) remember(root_, status);
}

std::optional<FileStatus> Snapshot::recall(const std::string& path) {
  const size_t key = std::hash<std::string>()(path);
  const std::lock_guard lock(mutex_);
  const auto found = seen_.find(key);
  return found == seen_.end() ? std::nullopt : std::optional(found->second);
}

void Snapshot::remember(const std::string& path, const FileStatus& status) {
  const size_t key = std::hash<std::string>()(path);
  const std::lock_guard lock(mutex_);
  seen_.try_emplace(key, status);
}

bool Snapshot::is_later(int64_t changed_ns) const {
  if (changed_ns <= taken_ns_) return false;
  if (changed_ns > wall_clock_ns()) clocks_disagree = true;
  return !clocks_disagree;
}

/// Whether it is a link that was made, or a folder that was renamed, after the snapshot. A folder that only gained an
/// entry has its mtime set along with its ctime.
bool Snapshot::was_put_in_place_later(const std::string& path) const {
  struct stat raw{};
  if (lstat(path.c_str(), &raw) != 0) return false;
  const int64_t changed = nanoseconds_of(raw.st_ctim);
  return (S_ISLNK(raw.st_mode) || changed != nanoseconds_of(raw.st_mtim)) && is_later(changed);
}

/// Walks up from `path` to the nearest folder that has been seen before.
bool Snapshot::has_same_folders(const std::string& path) {
  if (path.size() <= root_.size() || !path.starts_with(root_) || path[root_.size()] != '/') return true;
  const std::string folder = folder_above(path);
  const FileStatus status = status_of(folder);
  if (const auto earlier = recall(folder)) return *earlier == status;
  if (was_put_in_place_later(folder) || !has_same_folders(folder)) return false;
  if (status.type == Entry::Type::Folder) remember(folder, status);
  return true;
}

bool Snapshot::admits(const Entry& entry) {
  const std::string& path = entry.path.key();
  const FileStatus status{entry.type, entry.identity};
  if (const auto earlier = recall(path)) return *earlier == status;
  if (!has_same_folders(path)) return false;
  if (entry.type == Entry::Type::Absent) return true;
  if (is_later(entry.identity.changed_ns) || was_put_in_place_later(path)) return false;
  remember(path, status);
  return true;
}

bool Snapshot::has_same_neighbours(const std::string& path) const {
  struct stat raw{};
  for (std::string folder = folder_above(path); !folder.empty(); folder = folder_above(folder)) {
    if (stat(folder.c_str(), &raw) == 0) return !is_later(nanoseconds_of(raw.st_ctim));
  }
  return true;
}

/// What is not remembered here fails admits() if it is ever used.
void Snapshot::remember_listing(const std::string& folder, std::span<const Entry> entries) {
  if (entries.empty() || !has_same_folders(folder + "/.")) return;
  for (const Entry& entry : entries) {
    const bool is_new = entry.type == Entry::Type::File ? is_later(entry.identity.changed_ns)
                                                        : was_put_in_place_later(entry.path.key());
    if (!is_new && entry.type != Entry::Type::Absent) remember(entry.path.key(), {entry.type, entry.identity});
  }
}

}  // namespace robospool
