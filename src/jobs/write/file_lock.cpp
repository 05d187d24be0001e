#include "jobs/write/file_lock.h"

#include <array>
#include <fstream>
#include <tuple>

#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"

namespace robospool {
namespace {

struct flock request(short type, FileLock::Range range) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = range.first, .l_len = range.length};
}

bool lacks_locks(int failure) {
  return failure == ENOLCK || failure == ENOSYS || failure == EOPNOTSUPP || failure == EINVAL;
}

/// "HOST NAMESPACE PID START", which no later process has. Empty if there is no such process on this machine.
std::string process_name(int64_t pid) {
  std::string status;
  if (!std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), status)) return {};
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::error_code ignored;
  const std::string pids = std::filesystem::read_symlink("/proc/self/ns/pid", ignored);
  constexpr size_t kStartTime = 20;
  return fmt::format("{} {} {} {}", host.data(), pids, pid,
                     split(std::string_view(status).substr(status.rfind(')')), ' ').at(kStartTime));
}

/// The first name in a lock's file whose process has not ended, for all that this machine can tell.
std::string claimant_of(const LocalPath& file) {
  const std::string own_name = process_name(getpid());
  const std::vector<std::string_view> own = split(own_name, ' ');
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() != 4 || own.size() != 4) continue;
    const bool is_local = words[0] == own[0] && words[1] == own[1];
    if (!is_local || process_name(parse_integer(words[2]).value_or(0)) == line) return line;
  }
  return {};
}

Error claimed_by(const std::string& claimant, const LocalPath& file) {
  return Error(ErrorKind::Io, "this file system has no locks, so it takes one run at a time, and another on {} is here",
               shortened(claimant.substr(0, claimant.find(' ')), 100))
      .at({.file = file.parent_path()})
      .advise(fmt::format("Wait for it to end, or if it was killed, delete {}\n"
                          "  Shards and Ray need locks: mount Lustre with -o flock, and NFS with its lock service.",
                          shell_quoted(file.string())));
}

}  // namespace

FileLock::FileLock(LocalPath file)
    : file_(std::move(file)), descriptor_(open(file_.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw system_error(errno, "cannot write here").at({.file = file_.parent_path()});
}

FileLock::~FileLock() {
  if (!claimed_.empty()) drop_claim();
  close(descriptor_);
}

bool FileLock::lock(Range range, bool waits) {
  struct flock wanted = request(F_WRLCK, range);
  if (fcntl(descriptor_, waits ? F_OFD_SETLKW : F_OFD_SETLK, &wanted) == 0) return true;
  if (errno == EAGAIN || errno == EACCES) return false;
  if (!lacks_locks(errno)) throw system_error(errno, "cannot lock it").at({.file = file_});
  if (claimed_.empty()) claim();
  claimed_.insert(range.first);
  return true;
}

void FileLock::claim() {
  if (const std::string other = claimant_of(file_); !other.empty()) throw claimed_by(other, file_);
  const std::string own = process_name(getpid());
  const std::string line = own + "\n";
  if (write(descriptor_, line.data(), line.size()) != std::ssize(line) || fsync(descriptor_) != 0) {
    throw system_error(errno, "cannot write here").at({.file = file_.parent_path()});
  }
  // Of two that come at once, the one whose line came first goes on.
  if (const std::string first = claimant_of(file_); first != own) throw claimed_by(first, file_);
}

void FileLock::drop_claim() {
  // A forked child leaves its parent's claim. One that cannot be wiped ends with its process.
  if (claimant_of(file_) == process_name(getpid())) std::ignore = ftruncate(descriptor_, 0);
}

void FileLock::unlock(Range range) {
  struct flock released = request(F_UNLCK, range);
  fcntl(descriptor_, F_OFD_SETLK, &released);
  const auto is_released = [&](int64_t first) {
    return first >= range.first && (range.length == 0 || first < range.first + range.length);
  };
  if (std::erase_if(claimed_, is_released) > 0 && claimed_.empty()) drop_claim();
}

bool FileLock::is_held(const LocalPath& file) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  struct flock holder = request(F_WRLCK, {});
  const bool is_locked =
      fcntl(descriptor, F_OFD_GETLK, &holder) == 0 ? holder.l_type != F_UNLCK : !claimant_of(file).empty();
  close(descriptor);
  return is_locked;
}

}  // namespace robospool
