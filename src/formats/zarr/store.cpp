#include "formats/zarr/store.h"

#include <algorithm>
#include <exception>
#include <filesystem>
#include <map>
#include <optional>

#include <libdeflate.h>
#include <zip.h>

#include "arrays/library_lock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/lru_cache.h"
#include "base/path.h"

namespace robospool::zarr {
namespace {

constexpr int64_t kLeastMapped = 1 << 20;
constexpr int64_t kInflatedBytesKept = 256 << 20;

void require_size(const std::string& key, uint64_t size, int64_t limit) {
  if (size <= limit) return;
  throw Error(ErrorKind::Corrupt, "'{}' has {} bytes, where at most {} make sense", key, size, limit);
}

/// Where a part starts in a value of `whole` bytes.
int64_t start_of_part(const std::string& key, int64_t whole, int64_t offset, int64_t size) {
  const int64_t start = offset < 0 ? whole + offset : offset;
  if (start >= 0 && start <= whole && size <= whole - start) return start;
  throw Error(ErrorKind::Corrupt, "'{}' is cut short, or its index is damaged", key);
}

class FolderStore : public Store {
 public:
  explicit FolderStore(Path folder) : folder_(std::move(folder)) {}

  Bytes get(const std::string& key, int64_t limit) const override {
    const std::optional<File> file = open(key);
    if (!file) return nullptr;
    require_size(key, file->size(), limit);
    // Mappings are few, and a large chunk is often wanted only in part.
    return file->size() < kLeastMapped ? file->read(0, file->size()) : file->map(0, file->size());
  }

  Bytes get_part(const std::string& key, int64_t offset, int64_t size) const override {
    const std::optional<File> file = open(key);
    return file ? file->read(start_of_part(key, file->size(), offset, size), size) : nullptr;
  }

  std::vector<std::string> folders(const std::string& key) const override {
    std::vector<std::string> names;
    for (const Entry& entry : (folder_ / key).list()) {
      if (entry.type == Entry::Type::Folder) names.push_back(entry.path.name());
    }
    return names;
  }

 private:
  std::optional<File> open(const std::string& key) const {
    const Path path = folder_ / key;
    // A link to nothing stands for content that was never downloaded, not for a chunk that was never written.
    if (path.stat().type == Entry::Type::Absent && !path.is_link()) {
      path.require_was_absent();
      return std::nullopt;
    }
    File file(path);
    // A chunk that is not compressed could be any file of this machine.
    if (!stays_within(path, folder_))
      throw Error(ErrorKind::Corrupt, "'{}' is a link that leads out of the dataset", key);
    return file;
  }

  const Path folder_;
};

/// What libzip says of an entry.
struct ZipEntry {
  zip_stat_t stat;
  /// Where its bytes begin, if they are stored or deflated, and so can be read without libzip.
  std::optional<int64_t> offset;
};

/// Null unless it gives `size` bytes.
Bytes inflate_entry(const Bytes& stream, int64_t size) {
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  const Bytes bytes = allocate_bytes(size);
  const libdeflate_result result = libdeflate_deflate_decompress(inflater.get(), stream->data(), stream->size(),
                                                                 bytes->mutable_data(), size, nullptr);
  return result == LIBDEFLATE_SUCCESS ? bytes : nullptr;
}

/// libzip serves one thread at a time, so it only finds the entries. They are read and verified outside it.
class ZipStore : public Store {
 public:
  explicit ZipStore(const Path& path) : file_(path) {
    const arrays::LibraryLock lock;
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t* source = zip_source_function_create(serve, this, &error);
    archive_.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
    if (!archive_) {
      zip_source_free(source);
      const std::string why = zip_error_strerror(&error);
      zip_error_fini(&error);
      fail(why);
    }
    std::optional<std::string> top;
    for (int64_t i = 0, count = zip_get_num_entries(archive_.get(), 0); i < count; ++i) {
      const char* raw_name = zip_get_name(archive_.get(), i, ZIP_FL_ENC_RAW);
      const std::string name = raw_name != nullptr ? raw_name : "";
      entries_[name] = i;  // Zarr writes a key again by adding it again.
      const std::string folder = name.substr(0, name.rfind('/') + 1);
      const bool marks_group = name == folder + ".zgroup" || name == folder + "zarr.json";
      if (marks_group && (!top || folder.size() < top->size())) top = folder;
    }
    if (!top) throw Error(ErrorKind::Missing, "this zip file holds no Zarr group").advise("Unpack it first.");
    top_ = *top;
  }

  Bytes get(const std::string& key, int64_t limit) const override {
    const std::optional<ZipEntry> entry = find(key);
    if (!entry) return nullptr;
    const zip_stat_t& stat = entry->stat;
    require_size(key, stat.size, limit);
    if (entry->offset) {
      Bytes bytes = file_.read(*entry->offset, stat.comp_size);
      if (stat.comp_method == ZIP_CM_DEFLATE) bytes = inflate_entry(bytes, stat.size);
      if (bytes && libdeflate_crc32(0, bytes->data(), bytes->size()) == stat.crc) return bytes;
    }
    // It knows other methods, and tells what is wrong with a damaged entry.
    return read_by_library(key, stat);
  }

  Bytes get_part(const std::string& key, int64_t offset, int64_t size) const override {
    const std::optional<ZipEntry> entry = find(key);
    if (!entry) return nullptr;
    const int64_t start = start_of_part(key, entry->stat.size, offset, size);
    if (entry->offset && entry->stat.comp_method == ZIP_CM_STORE) return file_.read(*entry->offset + start, size);
    // What the zip file itself compresses can only be read from its start.
    const auto whole = inflated_.get(key, [&] { return get(key, limits::kInflatedBytes); });
    return bytes_of(std::string(std::string_view(*whole).substr(start, size)));
  }

  std::vector<std::string> folders(const std::string& key) const override {
    const std::string prefix = top_ + key + (key.empty() ? "" : "/");
    std::vector<std::string> names;
    for (auto entry = entries_.lower_bound(prefix); entry != entries_.end() && entry->first.starts_with(prefix);) {
      const size_t slash = entry->first.find('/', prefix.size());
      if (slash == std::string::npos) {
        ++entry;
        continue;
      }
      const std::string name = entry->first.substr(prefix.size(), slash - prefix.size());
      if (!name.empty() && !name.starts_with('.')) names.push_back(name);
      entry = entries_.lower_bound(prefix + name + static_cast<char>('/' + 1));
    }
    return names;
  }

 private:
  using Member = std::unique_ptr<zip_file_t, int (*)(zip_file_t*)>;

  std::optional<ZipEntry> find(const std::string& key) const {
    const auto index = entries_.find(top_ + key);
    if (index == entries_.end()) return std::nullopt;
    const arrays::LibraryLock lock;
    ZipEntry entry{};
    zip_stat_t& stat = entry.stat;
    if (zip_stat_index(archive_.get(), index->second, 0, &stat) < 0) fail(zip_strerror(archive_.get()));
    const bool is_stored = stat.comp_method == ZIP_CM_STORE && stat.comp_size == stat.size;
    if (stat.encryption_method != ZIP_EM_NONE || !(is_stored || stat.comp_method == ZIP_CM_DEFLATE)) return entry;
    // libzip has no call for an entry's offset, but asks us for the first byte.
    const Member member(zip_fopen_index(archive_.get(), index->second, ZIP_FL_COMPRESSED), zip_fclose);
    char first = 0;
    const bool has_byte = member && zip_fread(member.get(), &first, 1) == 1 && last_read_size_ == 1;
    if (failure_) fail({});
    if (has_byte && stat.comp_size <= file_.size() - (position_ - 1)) entry.offset = position_ - 1;
    return entry;
  }

  Bytes read_by_library(const std::string& key, const zip_stat_t& stat) const {
    const arrays::LibraryLock lock;
    const Member member(zip_fopen_index(archive_.get(), stat.index, 0), zip_fclose);
    if (!member) fail(zip_strerror(archive_.get()));
    // Reading on to the end has the checksum verified.
    const Bytes bytes = allocate_bytes(stat.size + 1);
    const bool is_whole = zip_fread(member.get(), bytes->mutable_data(), stat.size + 1) == stat.size &&
                          zip_fread(member.get(), bytes->mutable_data() + stat.size, 1) == 0;
    if (!is_whole) fail(fmt::format("'{}' is damaged ({})", key, zip_file_strerror(member.get())));
    return arrow::SliceBuffer(bytes, 0, stat.size);
  }

  [[noreturn]] void fail(const std::string& why) const {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    throw Error(ErrorKind::Corrupt, "the zip file cannot be read: {}", why);
  }

  int64_t read(void* out, uint64_t wanted) {
    const int64_t count = std::min<uint64_t>(wanted, file_.size() - position_);
    try {
      file_.read_into(position_, count, out);
    } catch (...) {
      failure_ = std::current_exception();
      return -1;
    }
    position_ += count;
    last_read_size_ = count;
    return count;
  }

  /// libzip's view of the File.
  static zip_int64_t serve(void* store, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    auto& self = *static_cast<ZipStore*>(store);
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_READ:
        return self.read(data, length);
      case ZIP_SOURCE_TELL:
        return self.position_;
      case ZIP_SOURCE_SEEK: {
        const int64_t to = zip_source_seek_compute_offset(self.position_, self.file_.size(), data, length, nullptr);
        if (to >= 0) self.position_ = to;
        return to < 0 ? -1 : 0;
      }
      case ZIP_SOURCE_STAT: {
        auto* stat = static_cast<zip_stat_t*>(data);
        stat->size = self.file_.size();
        stat->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      }
      case ZIP_SOURCE_ERROR:
        static_cast<int*>(data)[0] = ZIP_ER_READ;
        static_cast<int*>(data)[1] = EIO;
        return 2 * sizeof(int);
      default:
        return 0;
    }
  }

  const File file_;
  int64_t position_ = 0;
  int64_t last_read_size_ = 0;
  /// What the File threw, which could not pass through libzip.
  mutable std::exception_ptr failure_;
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive_{nullptr, zip_discard};
  std::map<std::string, int64_t> entries_;
  std::string top_;
  /// The compressed entries that get_part() read last.
  mutable LruCache<std::string, arrow::Buffer> inflated_{kInflatedBytesKept, std::mem_fn(&arrow::Buffer::size)};
};

}  // namespace

StorePtr open_store(const Path& path) {
  if (path.is_folder()) return std::make_shared<FolderStore>(path);
  return std::make_shared<ZipStore>(path);
}

}  // namespace robospool::zarr
