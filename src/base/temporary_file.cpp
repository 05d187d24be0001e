#include "base/temporary_file.h"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

#include "base/output.h"

namespace robospool {

TemporaryFile::TemporaryFile(std::string content, std::string folder)
    : content_(std::move(content)), folder_(std::move(folder)) {
  std::error_code code;
  std::string name =
      (folder_.empty() ? std::filesystem::temp_directory_path(code) : LocalPath(folder_)) / "robospool-XXXXXX";
  if (code) throw failure(code.value());
  descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0) throw failure(errno);
  unlink(name.c_str());
}

TemporaryFile::~TemporaryFile() { close(descriptor_); }

Error TemporaryFile::failure(int number) const {
  if (!folder_.empty()) return system_error(number, "cannot keep " + content_).at({.file = folder_});
  return Error(ErrorKind::Io, "cannot keep {} in a temporary file: {}", content_,
               std::generic_category().message(number))
      .advise("Set TMPDIR to a folder with more room.");
}

/// Repeats pread or pwrite, which may each do only some of the work.
template <typename Transfer, typename Byte>
void TemporaryFile::transfer_all(Transfer transfer, int64_t offset, int64_t size, Byte* bytes) const {
  for (int64_t done = 0; done < size;) {
    const ssize_t count = transfer(descriptor_, bytes + done, size - done, offset + done);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) throw failure(count < 0 ? errno : EIO);
    done += count;
  }
}

void TemporaryFile::write(int64_t offset, int64_t size, const void* bytes) const {
  transfer_all(pwrite, offset, size, static_cast<const char*>(bytes));
}

void TemporaryFile::read_into(int64_t offset, int64_t size, void* bytes) const {
  transfer_all(pread, offset, size, static_cast<char*>(bytes));
}

}  // namespace robospool
