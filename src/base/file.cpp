#include "base/file.h"

#include <atomic>
#include <chrono>

#include <arrow/filesystem/filesystem.h>
#include <arrow/io/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arrow_status.h"
#include "base/limits.h"
#include "base/output.h"
#include "base/snapshot.h"

namespace robospool {
namespace {

constexpr std::string_view kLfsHeader = "version https://git-lfs";
constexpr int64_t kLfsPointerBytes = 1024;
/// A look costs as much as copying a small picture, so a run of them shares one.
constexpr std::chrono::microseconds kMappingCheckInterval{50};

bool is_deleted(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && status.st_nlink == 0;
}

/// A local file that looks at its identity after each read. Writing sets the times before it changes any byte.
class CheckedHandle final : public arrow::io::RandomAccessFile {
 public:
  CheckedHandle(Path path, const FileIdentity& identity)
      : path_(std::move(path)), identity_(identity), file_(ok(arrow::io::ReadableFile::Open(path_.key()))) {
    if (status_of(descriptor()).identity != identity_) throw source_changed(path_);
  }

  int descriptor() const { return file_->file_descriptor(); }

  void require_unchanged() const {
    FileIdentity now = status_of(descriptor()).identity;
    // Deleting or replacing a file sets its ctime, but leaves its content to those who have it open.
    if (now != identity_ && is_deleted(descriptor())) now.changed_ns = identity_.changed_ns;
    if (now != identity_) throw source_changed(path_);
  }

  arrow::Result<int64_t> ReadAt(int64_t offset, int64_t length, bool allow_short_read, void* out) override {
    return checked(file_->ReadAt(offset, length, allow_short_read, out));
  }
  arrow::Result<Bytes> ReadAt(int64_t offset, int64_t length, bool allow_short_read) override {
    return checked(file_->ReadAt(offset, length, allow_short_read));
  }
  arrow::Result<int64_t> ReadAt(int64_t offset, int64_t length, void* out) override {
    return ReadAt(offset, length, true, out);
  }
  arrow::Result<Bytes> ReadAt(int64_t offset, int64_t length) override { return ReadAt(offset, length, true); }
  arrow::Result<int64_t> Read(int64_t length, void* out) override { return checked(file_->Read(length, out)); }
  arrow::Result<Bytes> Read(int64_t length) override { return checked(file_->Read(length)); }
  arrow::Status Seek(int64_t position) override { return file_->Seek(position); }
  arrow::Result<int64_t> Tell() const override { return file_->Tell(); }
  arrow::Result<int64_t> GetSize() override { return identity_.size; }
  arrow::Status Close() override { return file_->Close(); }
  bool closed() const override { return file_->closed(); }

 private:
  template <typename T>
  arrow::Result<T> checked(arrow::Result<T> result) const {
    return as_result([&] {
      require_unchanged();
      return ok(std::move(result));
    });
  }

  const Path path_;
  const FileIdentity identity_;
  const std::shared_ptr<arrow::io::ReadableFile> file_;
};

class Mapping final : public arrow::Buffer {
 public:
  Mapping(void* address, int64_t length, const File& file)
      : Buffer(static_cast<const uint8_t*>(address), length),
        address_(address),
        path_(file.path()),
        identity_(file.identity()) {}
  ~Mapping() override { munmap(address_, size_); }

  /// A file that was removed or replaced lives on in the mapping, so only the same inode can have changed.
  void require_unchanged() const {
    const auto now = std::chrono::steady_clock::now();
    if (now - checked_at_.load(std::memory_order_relaxed) < kMappingCheckInterval) return;
    const FileStatus status = status_of(path_.key());
    if (status.type == Entry::Type::File && status.identity.inode == identity_.inode && status.identity != identity_) {
      throw source_changed(path_);
    }
    checked_at_.store(now, std::memory_order_relaxed);
  }

 private:
  void* const address_;
  const Path path_;
  const FileIdentity identity_;
  mutable std::atomic<std::chrono::steady_clock::time_point> checked_at_;
};

Error placeholder(std::string_view what) {
  return Error(ErrorKind::Missing, "the content was never downloaded: this is {}", what)
      .classify("file-placeholder")
      .advise("Download the file again (in a Git clone: git lfs pull).");
}

Error absence(const Path& path) {
  if (path.is_link()) return placeholder("a link to nothing");
  return Error(ErrorKind::Missing, "the file is missing").classify("file-missing");
}

}  // namespace

File::File(Path path, bool may_be_empty) : path_(std::move(path)) {
  within({.file = path_.str()}, [&] {
    const Entry entry = path_.stat();
    if (entry.type != Entry::Type::File) throw absence(path_);
    identity_ = entry.identity;
    handle_ = path_.is_local() ? std::make_shared<CheckedHandle>(path_, identity_)
                               : ok(path_.file_system().OpenInputFile(path_.key()));
    refuse_placeholder(may_be_empty);
  });
}

void File::require_unchanged() const {
  if (const auto* local = dynamic_cast<const CheckedHandle*>(handle_.get())) local->require_unchanged();
}

void File::refuse_placeholder(bool may_be_empty) const {
  if (size() == 0 && !may_be_empty) throw placeholder("an empty file");
  if (size() > 0 && size() < kLfsPointerBytes && view_of(read(0, size())).starts_with(kLfsHeader)) {
    throw placeholder("a Git LFS pointer");
  }
}

void File::require_range(int64_t offset, int64_t length) const {
  if (offset >= 0 && length >= 0 && length <= size() - offset) return;
  throw Error(ErrorKind::Corrupt, "the file is cut short: it has {} bytes, and {} are needed here", size(), length)
      .at({.file = path_.str(), .offset = offset});
}

Bytes File::read(int64_t offset, int64_t length) const {
  require_range(offset, length);
  Bytes bytes = allocate_bytes(length);
  read_into(offset, length, bytes->mutable_data());
  return bytes;
}

void File::read_into(int64_t offset, int64_t length, void* out) const {
  require_range(offset, length);
  const auto count = handle_->ReadAt(offset, length, out);
  if (count.ok() && *count == length) return;
  within({.file = path_.str(), .offset = offset}, [&] {
    ok(count.status());
    throw source_changed(path_);
  });
}

Bytes File::map(int64_t offset, int64_t length) const {
  const auto* local = dynamic_cast<const CheckedHandle*>(handle_.get());
  if (local == nullptr || length == 0) return read(offset, length);
  require_range(offset, length);
  local->require_unchanged();
  const int64_t lead = offset % sysconf(_SC_PAGESIZE);
  void* address = mmap(nullptr, lead + length, PROT_READ, MAP_SHARED, local->descriptor(), offset - lead);
  if (address == MAP_FAILED) throw system_error(errno, "cannot map the file").at({.file = path_.str()});
  return arrow::SliceBuffer(std::make_shared<Mapping>(address, lead + length, *this), lead, length);
}

void require_unchanged(const Bytes& bytes) {
  const arrow::Buffer* owner = bytes.get();
  while (owner != nullptr && owner->parent()) owner = owner->parent().get();
  if (const auto* mapping = dynamic_cast<const Mapping*>(owner)) mapping->require_unchanged();
}

std::string read_text(const Path& path) {
  const File file(path, /*may_be_empty=*/true);
  within({.file = path.str()}, [&] { limits::check(file.size(), limits::kMetadataBytes, "the file's size"); });
  std::string text(file.size(), '\0');
  file.read_into(0, file.size(), text.data());
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

}  // namespace robospool
