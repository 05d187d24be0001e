#include "base/remote/file_system.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <mutex>

#include <arrow/filesystem/filesystem.h>

#include "base/arrow_status.h"
#include "base/bytes.h"
#include "base/remote/catalogue.h"
#include "base/remote/per_process.h"
#include "base/remote/piece_cache.h"

namespace robospool::remote {
namespace {

using arrow::Result;
using arrow::Status;
using arrow::fs::FileInfo;
using arrow::fs::FileType;

/// How many of a numbered series of files are fetched ahead of a reader that goes through them in order.
constexpr int kFilesAhead = 4;
constexpr int kFoldersAhead = 8;

class RemoteHandle final : public arrow::io::RandomAccessFile {
 public:
  explicit RemoteHandle(RemoteFile file) : file_(std::move(file)) {}

  Result<int64_t> ReadAt(int64_t offset, int64_t length, bool allow_short_read, void* out) override {
    const int64_t count = count_at(offset, length);
    if (offset < 0 || length < 0 || (count < length && !allow_short_read)) return Status::Invalid("it is cut short");
    return as_result([&] {
      read_through_cache(file_, offset, count, static_cast<uint8_t*>(out));
      return count;
    });
  }
  Result<Bytes> ReadAt(int64_t offset, int64_t length, bool allow_short_read) override {
    ARROW_ASSIGN_OR_RAISE(Bytes bytes, arrow::AllocateBuffer(count_at(offset, length)));
    ARROW_RETURN_NOT_OK(ReadAt(offset, length, allow_short_read, bytes->mutable_data()));
    return bytes;
  }
  Result<int64_t> ReadAt(int64_t offset, int64_t length, void* out) override {
    return ReadAt(offset, length, true, out);
  }
  Result<Bytes> ReadAt(int64_t offset, int64_t length) override { return ReadAt(offset, length, true); }

  Result<int64_t> Read(int64_t length, void* out) override { return ReadAt(advance(length), length, out); }
  Result<Bytes> Read(int64_t length) override { return ReadAt(advance(length), length); }
  Status Seek(int64_t position) override {
    position_ = position;
    return {};
  }
  Result<int64_t> Tell() const override { return position_; }
  Result<int64_t> GetSize() override { return file_.object.size; }
  Status Close() override { return {}; }
  bool closed() const override { return false; }

 private:
  int64_t count_at(int64_t offset, int64_t length) const {
    return offset < 0 ? 0 : std::max<int64_t>(std::min(length, file_.object.size - offset), 0);
  }
  int64_t advance(int64_t length) { return std::exchange(position_, position_ + count_at(position_, length)); }

  const RemoteFile file_;
  int64_t position_ = 0;
};

bool differ_only_in_numbers(std::string left, std::string right) {
  for (std::string* key : {&left, &right}) std::erase_if(*key, [](unsigned char c) { return std::isdigit(c) != 0; });
  return left == right;
}

class RemoteFileSystem final : public arrow::fs::FileSystem {
 public:
  RemoteFileSystem(const Url& url, std::shared_ptr<Store> store, bool is_mounted)
      : top_(url.with_key("")),
        store_(std::move(store)),
        is_mounted_(is_mounted),
        root_(url.key),
        catalogue_(store_, root_) {}

  std::string type_name() const override { return "remote"; }
  bool Equals(const FileSystem& other) const override { return this == &other; }

  Result<FileInfo> GetFileInfo(const std::string& url) override {
    return as_result([&] {
      const auto object = find(url);
      return object ? info_of(*object) : FileInfo(url, FileType::NotFound);
    });
  }

  Result<arrow::fs::FileInfoVector> GetFileInfo(const arrow::fs::FileSelector& selector) override {
    if (selector.recursive) return Status::NotImplemented("folders are listed one by one");
    return as_result([&] {
      const auto listing =
          within({.file = selector.base_dir}, [&] { return catalogue_.list(key_of(selector.base_dir)); });
      arrow::fs::FileInfoVector infos;
      for (const Object& object : *listing) infos.push_back(info_of(object));
      return infos;
    });
  }

  Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenInputFile(const std::string& url) override {
    return as_result([&]() -> std::shared_ptr<arrow::io::RandomAccessFile> {
      const auto object = find(url);
      if (!object) throw Error(ErrorKind::Missing, "the file is missing");
      if (is_mounted_) {
        anticipate_namesakes(*object);
      } else if (is_below(object->key, root_)) {
        anticipate_series(*object);
      }
      return std::make_shared<RemoteHandle>(file_of(*object));
    });
  }

  Result<std::shared_ptr<arrow::io::InputStream>> OpenInputStream(const std::string& url) override {
    return OpenInputFile(url);
  }

  using Output = Result<std::shared_ptr<arrow::io::OutputStream>>;
  using Metadata = std::shared_ptr<const arrow::KeyValueMetadata>;
  Status CreateDir(const std::string& /*url*/, bool /*recursive*/) override { return read_only(); }
  Status DeleteDir(const std::string& /*url*/) override { return read_only(); }
  Status DeleteDirContents(const std::string& /*url*/, bool /*missing_dir_ok*/) override { return read_only(); }
  Status DeleteRootDirContents() override { return read_only(); }
  Status DeleteFile(const std::string& /*url*/) override { return read_only(); }
  Status Move(const std::string& /*from*/, const std::string& /*to*/) override { return read_only(); }
  Status CopyFile(const std::string& /*from*/, const std::string& /*to*/) override { return read_only(); }
  Output OpenOutputStream(const std::string& /*url*/, const Metadata& /*metadata*/) override { return read_only(); }
  Output OpenAppendStream(const std::string& /*url*/, const Metadata& /*metadata*/) override { return read_only(); }

 private:
  static Status read_only() { return Status::NotImplemented("URLs are only read"); }

  std::string key_of(const std::string& url) const { return url.substr(std::min(url.size(), top_.size() + 1)); }

  std::optional<Object> find(const std::string& url) {
    if (url != top_ && !is_below(url, top_)) return std::nullopt;
    return within({.file = url}, [&] { return catalogue_.find(key_of(url)); });
  }

  FileInfo info_of(const Object& object) const {
    FileInfo info(join_keys(top_, object.key), object.is_folder ? FileType::Directory : FileType::File);
    info.set_size(object.size);
    info.set_mtime(arrow::fs::TimePoint(std::chrono::nanoseconds(object.stamp)));
    return info;
  }

  RemoteFile file_of(const Object& object) const {
    return {store_, object, Hasher().add(top_).add(object.key).add(object.size).add(object.stamp).digest(),
            Hasher().add(top_).add(root_).digest()};
  }

  /// Whoever opens file 7 after file 6 will want file 8.
  void anticipate_series(const Object& opened) {
    const auto listing = catalogue_.list(parent_key(opened.key));
    const auto at = std::ranges::lower_bound(*listing, opened.key, {}, &Object::key);
    const auto is_in_series = [&](const Object& other) { return differ_only_in_numbers(other.key, opened.key); };
    if (at == listing->begin() || !is_in_series(at[-1]) || !was_read(file_of(at[-1]))) return;
    for (auto next = at; next != listing->end() && next - at <= kFilesAhead && is_in_series(*next); ++next) {
      anticipate(file_of(*next));
    }
  }

  /// Whoever opens 7/a will want 8/a.
  void anticipate_namesakes(const Object& opened) {
    const std::string folder = parent_key(opened.key);
    const auto folders = catalogue_.list(parent_key(folder));
    const auto at = std::ranges::lower_bound(*folders, folder, {}, &Object::key);
    for (auto next = at; next != folders->end() && next - at <= kFoldersAhead; ++next) {
      if (const auto file = catalogue_.find(next->key + opened.key.substr(folder.size()))) anticipate(file_of(*file));
    }
  }

  /// The URL of the bucket or repository.
  const std::string top_;
  const std::shared_ptr<Store> store_;
  const bool is_mounted_;
  const std::string root_;
  Catalogue catalogue_;
};

struct Mounts {
  std::mutex mutex;
  /// By URL.
  std::map<std::string, std::weak_ptr<RemoteFileSystem>> file_systems;
};

std::shared_ptr<RemoteFileSystem> mounted_above(const std::string& url) {
  auto& mounts = per_process<Mounts>();
  const std::lock_guard lock(mounts.mutex);
  std::erase_if(mounts.file_systems, [](const auto& entry) { return entry.second.expired(); });
  for (const auto& [top, file_system] : mounts.file_systems) {
    if (is_below(url, top)) return file_system.lock();
  }
  return nullptr;
}

}  // namespace

Path path_of(std::string_view url) {
  const Url parsed = Url::parse(url);
  std::string plain = parsed.with_key(parsed.key);
  if (auto mounted = mounted_above(plain)) return {std::move(mounted), std::move(plain)};
  auto store = parsed.scheme == "hf" ? open_hub_repository(parsed) : open_bucket(parsed);
  return {std::make_shared<RemoteFileSystem>(parsed, std::move(store), /*is_mounted=*/false), std::move(plain)};
}

std::shared_ptr<const void> mount(const Url& url, std::shared_ptr<Store> store) {
  const auto file_system = std::make_shared<RemoteFileSystem>(url, std::move(store), /*is_mounted=*/true);
  auto& mounts = per_process<Mounts>();
  const std::lock_guard lock(mounts.mutex);
  mounts.file_systems[url.with_key(url.key)] = file_system;
  return file_system;
}

}  // namespace robospool::remote
