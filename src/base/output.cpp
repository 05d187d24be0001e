#include "base/output.h"

#include <random>
#include <system_error>

#include <arrow/io/file.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/arrow_status.h"

namespace robospool {

LocalPath normal_path(const LocalPath& path) {
  LocalPath normal;
  for (const LocalPath& name : std::filesystem::absolute(path)) {
    if (name.empty() || name == ".") continue;
    if (name != "..") {
      normal /= name;
      continue;
    }
    std::error_code failure;
    if (std::filesystem::is_symlink(normal, failure)) {
      const LocalPath target = std::filesystem::canonical(normal, failure);
      if (failure) throw system_error(failure.value(), "cannot follow the link").at({.file = normal});
      normal = target;
    }
    normal = normal.parent_path();
  }
  return normal;
}

Error system_error(int number, std::string_view action) {
  Error error(number == ENOENT ? ErrorKind::Missing : ErrorKind::Io, "{}: {}", action,
              std::generic_category().message(number));
  if (number == ENOSPC || number == EDQUOT) error.advise("The disk is full. Free some space and run this again.");
  if (number == EMFILE) error.advise("Raise the limit on open files (ulimit -n).");
  return error;
}

std::shared_ptr<arrow::io::OutputStream> create_file(const LocalPath& path) {
  return within({.file = path}, [&] {
    std::error_code failure;
    std::filesystem::create_directories(std::filesystem::absolute(path).parent_path(), failure);
    if (failure) throw system_error(failure.value(), "cannot make its folder");
    return ok(arrow::io::FileOutputStream::Open(path));
  });
}

void write_file(const LocalPath& path, std::string_view content) {
  within({.file = path}, [&] {
    const auto file = create_file(path);
    ok(file->Write(content));
    ok(file->Close());
  });
}

void replace_file(const LocalPath& path, std::string_view content) {
  const LocalPath folder = std::filesystem::absolute(path).parent_path();
  const LocalPath draft = folder / fmt::format(".{}.{:08x}", path.filename().string(), std::random_device()());
  try {
    write_file(draft, content);
    sync_to_disk(draft);
    if (rename(draft.c_str(), path.c_str()) != 0) throw system_error(errno, "cannot replace it").at({.file = path});
  } catch (const Error&) {
    unlink(draft.c_str());
    throw;
  }
  sync_to_disk(folder);
}

void sync_to_disk(const LocalPath& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int failure = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
  if (descriptor >= 0) close(descriptor);
  // EINVAL: the file system has nothing to sync for this kind of file.
  if (failure != 0 && failure != EINVAL) throw system_error(failure, "cannot write it to disk").at({.file = path});
}

void sync_tree(const LocalPath& folder) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) sync_to_disk(entry.path());
  sync_to_disk(folder);
}

}  // namespace robospool
