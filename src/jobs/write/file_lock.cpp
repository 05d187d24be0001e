#include "jobs/write/file_lock.h"

#include <fcntl.h>
#include <unistd.h>

namespace robospool {
namespace {

struct flock request(short type, FileLock::Range range) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = range.first, .l_len = range.length};
}

}  // namespace

FileLock::FileLock(LocalPath file)
    : file_(std::move(file)), descriptor_(open(file_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw system_error(errno, "cannot write here").at({.file = file_.parent_path()});
}

FileLock::~FileLock() { close(descriptor_); }

bool FileLock::lock(Range range, bool waits) {
  struct flock wanted = request(F_WRLCK, range);
  if (fcntl(descriptor_, waits ? F_OFD_SETLKW : F_OFD_SETLK, &wanted) == 0) return true;
  if (errno == EAGAIN || errno == EACCES) return false;
  throw system_error(errno, "cannot lock it").at({.file = file_});
}

void FileLock::unlock(Range range) {
  struct flock released = request(F_UNLCK, range);
  fcntl(descriptor_, F_OFD_SETLK, &released);
}

bool FileLock::is_held(const LocalPath& file) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  struct flock holder = request(F_WRLCK, {});
  const bool is_locked = fcntl(descriptor, F_OFD_GETLK, &holder) == 0 && holder.l_type != F_UNLCK;
  close(descriptor);
  return is_locked;
}

}  // namespace robospool
