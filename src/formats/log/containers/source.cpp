#include "formats/log/containers/source.h"

#include <algorithm>

#include "base/file.h"
#include "base/limits.h"
#include "base/lru_cache.h"
#include "base/resources.h"
#include "base/temporary_file.h"
#include "formats/log/containers/damage.h"
#include "formats/log/containers/inflate.h"

namespace robospool::logs {
namespace {

constexpr int64_t kKeptSourceBytes = int64_t{1} << 30;
constexpr int64_t kKeptSources = 16;
constexpr int64_t kInflatedFileBytes = int64_t{1} << 38;

class FileSource final : public Source {
 public:
  explicit FileSource(const Path& path) : file_(path) {}

  int64_t size() const override { return file_.size(); }
  void read_into(int64_t offset, int64_t length, void* out) const override { file_.read_into(offset, length, out); }

 private:
  const File file_;
};

class InflatedSource final : public Source {
 public:
  explicit InflatedSource(const Source& packed) {
    Window window(packed);
    int64_t offset = 0;
    const auto next = [&] {
      const int64_t length = std::min(packed.size() - offset, int64_t{1} << 20);
      offset += length;
      return window.at(offset - length, length);
    };
    is_cut_ = !inflate_stream("zstd", next, [&](std::string_view piece) { append(piece); });
  }

  int64_t size() const override { return size_; }
  bool is_cut() const override { return is_cut_; }

  void read_into(int64_t offset, int64_t length, void* out) const override { file_.read_into(offset, length, out); }

 private:
  void append(std::string_view piece) {
    const int64_t end = limits::check(size_ + std::ssize(piece), kInflatedFileBytes, "the file's inflated size");
    file_.write(size_, std::ssize(piece), piece.data());
    size_ = end;
  }

  const TemporaryFile file_{"the inflated log"};
  int64_t size_ = 0;
  bool is_cut_ = false;
};

}  // namespace

std::string cache_key(const Path& path) { return path.str() + '\n' + path.stat().identity.str(); }

SourcePtr open_source(const Path& path) {
  const bool is_packed = path.name().ends_with(".zstd");
  // Opening a local file costs no more than looking at it, and a kept descriptor would outlive the dataset.
  if (!is_packed && path.is_local()) return std::make_shared<FileSource>(path);
  // What is inflated lies in a temporary file, not in memory.
  static auto& kept = *new LruCache<std::string, Source>(
      nullptr, kKeptSourceBytes,
      [](const Source& source) { return std::max(source.size(), kKeptSourceBytes / kKeptSources); },
      Resources::available_threads());
  return kept.get(cache_key(path), [&]() -> SourcePtr {
    if (!is_packed) return std::make_shared<FileSource>(path);
    return std::make_shared<InflatedSource>(FileSource(path));
  });
}

std::string_view Window::at(int64_t offset, int64_t length) {
  if (offset < 0 || length < 0 || length > size() - offset) throw Damage{"a record runs past the end of the file"};
  if (length == 0) return {};
  if (offset < start_ || offset + length > start_ + held_) {
    limits::check(length, limits::kInflatedBytes, "the size of a chunk or message");
    const int64_t wanted = std::min(std::max(length, read_ahead_), size() - offset);
    held_ = 0;
    if (!buffer_ || buffer_->size() < wanted) buffer_ = allocate_bytes(wanted);
    source_.read_into(offset, wanted, buffer_->mutable_data());
    start_ = offset;
    held_ = wanted;
  }
  return view_of(buffer_).substr(offset - start_, length);
}

}  // namespace robospool::logs
