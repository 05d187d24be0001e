#include "table/reopened_file.h"

#include <mutex>

#include "base/arrow_status.h"

namespace robospool {

std::shared_ptr<const File> ReopenedFile::open() {
  if (const std::lock_guard lock(mutex_); auto file = file_.lock()) return file;
  auto file = std::make_shared<const File>(path_);
  const std::lock_guard lock(mutex_);
  if (identity_.value_or(file->identity()) != file->identity()) throw source_changed(path_);
  identity_ = file->identity();
  file_ = file;
  return file;
}

arrow::Result<int64_t> ReopenedFile::ReadAt(int64_t offset, int64_t length, bool allow_short_read, void* out) {
  return as_result([&] { return ok(open()->handle()->ReadAt(offset, length, allow_short_read, out)); });
}

arrow::Result<Bytes> ReopenedFile::ReadAt(int64_t offset, int64_t length, bool allow_short_read) {
  return as_result([&] { return ok(open()->handle()->ReadAt(offset, length, allow_short_read)); });
}

arrow::Result<int64_t> ReopenedFile::GetSize() {
  return as_result([&] { return open()->size(); });
}

}  // namespace robospool
