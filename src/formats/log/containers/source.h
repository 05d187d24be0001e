#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/path.h"

namespace robospool::logs {

/// A container's bytes, at any offset. Safe from many threads and after fork().
class Source {
 public:
  virtual ~Source() = default;

  virtual int64_t size() const = 0;
  /// The range must lie within size().
  virtual void read_into(int64_t offset, int64_t length, void* out) const = 0;
  /// Whether the wrapping shows that bytes are missing, whatever the container says.
  virtual bool is_cut() const { return false; }
};

using SourcePtr = std::shared_ptr<const Source>;

/// A file whose name ends in .zstd has no random access, so it is inflated into a nameless file in $TMPDIR. The last
/// few of those are kept.
SourcePtr open_source(const Path& path);

/// Tells this version of a file from all other files, for the caches.
std::string cache_key(const Path& path);

/// Reads a Source in large pieces for a caller that asks for small ones.
class Window {
 public:
  explicit Window(const Source& source, int64_t read_ahead = int64_t{1} << 20)
      : source_(source), read_ahead_(read_ahead) {}

  /// Valid until the next call. Throws Damage past the end.
  std::string_view at(int64_t offset, int64_t length);
  int64_t size() const { return source_.size(); }

 private:
  const Source& source_;
  const int64_t read_ahead_;
  Bytes buffer_;
  int64_t start_ = 0;
  int64_t held_ = 0;
};

}  // namespace robospool::logs
