// The folder holds GROUP/AB/VALUE for each value, a ledger with the bytes of them all, and an empty file whose locks
// tell which groups are in use. A value's file is its bytes and then a checksum of them and their key. It is written in
// place and never synced: all who write it write the same bytes, and a torn one fails its checksum and is written
// again.

#include "base/disk_cache.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <thread>
#include <vector>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/interrupt.h"

namespace robospool {
namespace {

/// The number is the format's version.
constexpr const char* kCacheFolder = "robospool-cache-1";
constexpr const char* kLedgerFile = "size";
constexpr const char* kUsersFile = "users";
constexpr size_t kGroupDigits = 32;
constexpr int64_t kDiskBlock = 4096;
/// One search for unused groups serves many writes.
constexpr int64_t kEvictedAtOnce = 16 << 20;
constexpr std::chrono::seconds kPauseWhenFull(10);
/// A process that is suspended while it holds the ledger must not stop the others.
constexpr std::chrono::seconds kLedgerPatience(1);
/// A ledger that has not changed for this long counts no value that is still being written.
constexpr std::chrono::minutes kLedgerAtRest(10);
/// Keys spread a group's values evenly over this many folders.
constexpr int64_t kFoldersInGroup = 256;

class OpenDescriptor {
 public:
  OpenDescriptor(const LocalPath& path, int flags) : number_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  OpenDescriptor(const OpenDescriptor&) = delete;
  ~OpenDescriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }

 private:
  const int number_;
};

int64_t blocks_for(uintmax_t bytes) { return (static_cast<int64_t>(bytes) + kDiskBlock - 1) / kDiskBlock * kDiskBlock; }

Digest checksum_of(const DiskCache::Key& key, std::span<const uint8_t> value) {
  const Digest content = digest_of({reinterpret_cast<const char*>(value.data()), value.size()});
  return {content.high ^ key.value.high, content.low ^ key.value.low};
}

/// Reads or writes a whole value and its checksum.
template <typename Transfer>
bool transfer_value(Transfer transfer, const OpenDescriptor& file, std::span<const uint8_t> value, Digest& checksum) {
  const std::array<iovec, 2> parts{{{const_cast<uint8_t*>(value.data()), value.size()}, {&checksum, sizeof checksum}}};
  return file.get() >= 0 &&
         transfer(file.get(), parts.data(), 2) == static_cast<ssize_t>(value.size() + sizeof checksum);
}

struct flock lock_for_group(int16_t type, uint64_t high) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(high >> 2), .l_len = 1};
}

struct GroupFolder {
  std::filesystem::file_time_type used_at;
  LocalPath path;
  uint64_t high;
};

std::vector<GroupFolder> groups_in(const LocalPath& folder) {
  std::vector<GroupFolder> groups;
  std::error_code failure;
  for (std::filesystem::directory_iterator at(folder, failure), end; at != end; at.increment(failure)) {
    const std::string name = at->path().filename();
    if (name.size() != kGroupDigits || at->is_symlink(failure)) continue;
    GroupFolder& group = groups.emplace_back(GroupFolder{at->last_write_time(failure), at->path(), 0});
    std::from_chars(name.data(), name.data() + kGroupDigits / 2, group.high, 16);
  }
  return groups;
}

/// Calls `visit(path, bytes)` for each value until that returns false, and returns whether it never did.
template <typename Visit>
bool visit_values(const LocalPath& group, const Visit& visit) {
  std::error_code failure;
  for (std::filesystem::recursive_directory_iterator at(group, failure), end; at != end; at.increment(failure)) {
    const uintmax_t bytes = at->file_size(failure);
    if (!failure && !visit(at->path(), blocks_for(bytes))) return false;
  }
  return true;
}

/// In all groups, or only in that folder of each.
int64_t bytes_of_values(const LocalPath& folder, const char* part = "") {
  int64_t bytes = 0;
  for (const GroupFolder& group : groups_in(folder)) {
    visit_values(group.path / part, [&](const LocalPath& /*path*/, int64_t more) { return (bytes += more) >= 0; });
  }
  return bytes;
}

}  // namespace

/// The count of stored bytes, locked for as long as this lives. A value is counted before it is written and after it is
/// deleted, so a kill can only leave the count too high. A count that is damaged is made again.
class DiskCache::Ledger {
 public:
  explicit Ledger(const LocalPath& folder) : file_(folder / kLedgerFile, O_RDWR | O_CREAT) {
    const Clock::time_point deadline = Clock::now() + kLedgerPatience;
    while (flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK || Clock::now() > deadline) return;
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
    Record record{};
    if (pread(file_.get(), &record, sizeof record, 0) == sizeof record && record == record_of(record.bytes)) {
      bytes_ = record.bytes;
      return;
    }
    set(bytes_of_values(folder));
  }
  /// Closing would not unlock it if a child has been forked meanwhile.
  ~Ledger() { flock(file_.get(), LOCK_UN); }

  /// Empty if it cannot be locked or written.
  std::optional<int64_t> bytes() const { return bytes_; }

  bool set(int64_t bytes) {
    const Record record = record_of(std::max<int64_t>(bytes, 0));
    const bool is_written = pwrite(file_.get(), &record, sizeof record, 0) == sizeof record;
    bytes_ = is_written ? std::optional(record.bytes) : std::nullopt;
    return is_written;
  }

  /// Takes off values that something else has deleted, such as a cleaner of /tmp. Counting millions of files is slow,
  /// so it is done only if a sample shows an eighth to be missing. Returns whether the count has fallen.
  bool forget_lost_values(const LocalPath& folder) {
    std::error_code failure;
    const auto changed_at = std::filesystem::last_write_time(folder / kLedgerFile, failure);
    if (failure || std::filesystem::file_time_type::clock::now() - changed_at < kLedgerAtRest) return false;
    const int64_t held = bytes_.value_or(0);
    const bool looks_whole = bytes_of_values(folder, "00") * kFoldersInGroup >= held - held / 8;
    const int64_t found = looks_whole ? held : bytes_of_values(folder);
    return set(found) && found < held;
  }

 private:
  struct Record {
    int64_t bytes;
    Digest checksum;

    bool operator==(const Record&) const = default;
  };
  static Record record_of(int64_t bytes) {
    return {bytes, digest_of({reinterpret_cast<const char*>(&bytes), sizeof bytes})};
  }

  const OpenDescriptor file_;
  std::optional<int64_t> bytes_;
};

DiskCache::DiskCache(const LocalPath& folder, std::optional<int64_t> limit) : folder_(folder / kCacheFolder) {
  std::error_code failure;
  std::filesystem::create_directories(folder_, failure);
  if (!failure) users_ = open((folder_ / kUsersFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (users_ < 0) {
    const int number = failure ? failure.value() : errno;
    if (number == ENOSPC || number == EDQUOT) return;
    throw Error(ErrorKind::Io, "cannot keep a cache here: {}", std::generic_category().message(number))
        .at({.file = folder})
        .advise("Give cache a folder on a local disk that you may write to.");
  }
  const std::filesystem::space_info space = std::filesystem::space(folder_, failure);
  limit_ = limit ? *limit : ((failure ? 0 : static_cast<int64_t>(space.available)) + size()) / 2;
}

DiskCache::~DiskCache() {
  if (users_ >= 0) close(users_);
}

int64_t DiskCache::size() const { return Ledger(folder_).bytes().value_or(0); }

LocalPath DiskCache::path_of(const Key& key) const {
  const std::string name = key.value.hex();
  return fmt::format("{}/{}/{}/{}", folder_.native(), key.group.hex(), name.substr(0, 2), name.substr(2));
}

void DiskCache::use(const Digest& group) {
  const std::lock_guard lock(mutex_);
  if (!groups_.insert(group).second) return;
  struct flock shared = lock_for_group(F_RDLCK, group.high);
  fcntl(users_, F_OFD_SETLK, &shared);
  utimensat(AT_FDCWD, (folder_ / group.hex()).c_str(), nullptr, 0);
}

bool DiskCache::read(const Key& key, std::span<uint8_t> out) {
  use(key.group);
  const OpenDescriptor file(path_of(key), O_RDONLY);
  Digest checksum;
  return transfer_value(readv, file, out, checksum) && checksum == checksum_of(key, out);
}

bool DiskCache::write(const Key& key, std::span<const uint8_t> value, int64_t headroom) {
  use(key.group);
  const LocalPath path = path_of(key);
  const auto write_to = [&](const OpenDescriptor& file) {
    Digest checksum = checksum_of(key, value);
    return transfer_value(writev, file, value, checksum);
  };
  // One that is there has been counted. It is damaged, or another is writing it too.
  if (const OpenDescriptor existing(path, O_WRONLY | O_NOFOLLOW); existing.get() >= 0) return write_to(existing);

  const int64_t bytes = blocks_for(value.size() + sizeof(Digest));
  if (bytes + headroom > limit_ || (bytes + headroom >= refused_ && Clock::now() < retry_at_.load())) return false;
  const auto refuse = [&](int64_t least) {
    refused_ = least;
    retry_at_ = Clock::now() + kPauseWhenFull;
    return false;
  };
  if (!reserve(bytes, headroom)) return refuse(bytes + headroom);
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  const OpenDescriptor file(path, O_WRONLY | O_CREAT | O_EXCL);
  const bool is_anothers = file.get() < 0 && errno == EEXIST;
  if (file.get() >= 0 && write_to(file)) return true;
  if (file.get() >= 0) unlink(path.c_str());
  release(bytes);
  return is_anothers || refuse(0);
}

/// Much may have to go, as after the limit was lowered, so the ledger is let go between shares of it.
bool DiskCache::reserve(int64_t bytes, int64_t headroom) {
  for (;;) {
    Ledger ledger(folder_);
    if (!ledger.bytes()) return false;
    const int64_t held = *ledger.bytes();
    if (held + bytes + headroom <= limit_) return ledger.set(held + bytes);
    if (ledger.forget_lost_values(folder_)) continue;
    const int64_t freed = evict(std::min(kEvictedAtOnce, limit_ / 8 + 1));
    if (freed == 0) return false;
    ledger.set(held - freed);
    check_interrupt();
  }
}

void DiskCache::release(int64_t bytes) {
  if (Ledger ledger(folder_); ledger.bytes()) ledger.set(*ledger.bytes() - bytes);
}

/// Deletes at least this much of the groups that are not in use, if there is as much. Returns what it has deleted.
int64_t DiskCache::evict(int64_t bytes) const {
  // A lock is hidden from the descriptor that holds it.
  const OpenDescriptor users(folder_ / kUsersFile, O_RDWR);
  std::vector<GroupFolder> groups = groups_in(folder_);
  std::ranges::sort(groups, {}, &GroupFolder::used_at);
  int64_t freed = 0;
  for (const GroupFolder& group : groups) {
    struct flock exclusive = lock_for_group(F_WRLCK, group.high);
    if (fcntl(users.get(), F_OFD_GETLK, &exclusive) != 0 || exclusive.l_type != F_UNLCK) continue;
    const bool is_empty = visit_values(group.path, [&](const LocalPath& path, int64_t size) {
      if (unlink(path.c_str()) == 0) freed += size;
      return freed < bytes;
    });
    if (!is_empty) break;
    std::error_code ignored;
    std::filesystem::remove_all(group.path, ignored);
  }
  return freed;
}

}  // namespace robospool
