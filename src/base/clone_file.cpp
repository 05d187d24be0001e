#include "base/clone_file.h"

#include <algorithm>

#include <arrow/io/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/interrupt.h"

namespace robospool {
namespace {

/// FICLONE. Its header, linux/fs.h, clashes with those of some versions of glibc.
constexpr unsigned long kCloneRequest = _IOW(0x94, 9, int);
constexpr int64_t kKernelCopyBytes = int64_t{64} << 20;
constexpr int64_t kOwnCopyBytes = int64_t{1} << 20;

/// Returns how many bytes the kernel has copied. Whatever stops it is left for a plain write to get past or report.
int64_t copy_in_kernel(int from, int to, int64_t size) {
  if (ioctl(to, kCloneRequest, from) == 0) return size;
  int64_t done = 0;
  while (done < size) {
    check_interrupt();
    const ssize_t count = copy_file_range(from, nullptr, to, nullptr, std::min(size - done, kKernelCopyBytes), 0);
    if (count <= 0) break;
    done += count;
  }
  return done;
}

}  // namespace

void clone_file(const File& from, const LocalPath& to) {
  const auto input =
      within({.file = from.path().str()}, [&] { return ok(arrow::io::ReadableFile::Open(from.path().key())); });
  within({.file = to}, [&] {
    const auto output = ok(arrow::io::FileOutputStream::Open(to));
    int64_t done = copy_in_kernel(input->file_descriptor(), output->file_descriptor(), from.size());
    for (; done < from.size(); done += kOwnCopyBytes) {
      check_interrupt();
      ok(output->Write(from.read(done, std::min(kOwnCopyBytes, from.size() - done))));
    }
    ok(output->Close());
  });
  from.require_unchanged();
}

}  // namespace robospool
