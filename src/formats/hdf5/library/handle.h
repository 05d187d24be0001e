#pragma once

#include <optional>
#include <utility>

#include <hdf5.h>

#include "arrays/library_lock.h"
#include "base/file.h"

namespace robospool::hdf5 {

/// Every call into libhdf5 is made while one of these lives. The library then prints nothing.
class Session {
 public:
  Session() { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

 private:
  arrays::LibraryLock lock_;
};

/// While it lives, a read that would fill all of `buffer` is only noted, to be made after the Session.
class DeferredRead {
 public:
  explicit DeferredRead(const Bytes& buffer);
  DeferredRead(const DeferredRead&) = delete;
  ~DeferredRead();

  /// Whether this is that read.
  bool take(int64_t offset, int64_t size, const void* out);
  /// Empty if the library has filled the buffer in another way.
  std::optional<int64_t> offset() const { return offset_; }

 private:
  const Bytes buffer_;
  std::optional<int64_t> offset_;
};

/// Throws what the file threw during the last call, if it did. For a call whose failure may also be an answer.
void throw_if_unreadable();

/// Throws the reason for which the last call failed.
[[noreturn]] void throw_last_error();

template <typename Result>
Result checked(Result result) {
  if (result < 0) throw_last_error();
  return result;
}

/// Owns one of the library's identifiers, of any kind.
class Id {
 public:
  Id() = default;
  explicit Id(hid_t id) : id_(checked(id)) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Id& operator=(Id&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Id() {
    const Session session;
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }

 private:
  hid_t id_ = -1;
};

/// The library reads `file` through it and can open no other. It takes no lock on it, and keeps no position in it.
Id open_through(const File& file);

}  // namespace robospool::hdf5
