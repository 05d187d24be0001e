// A chained hash table in a mapped file, for which all zeros is empty: the count of bytes given out, the buckets, and
// then the nodes, each followed by its value. A node is filled before one atomic exchange puts it in its bucket.

#include "loader/cache/memory_cache.h"

#include <atomic>
#include <cerrno>
#include <cstring>
#include <new>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "loader/streaming_copy.h"

namespace robospool {
namespace {

constexpr int64_t kCacheLine = 64;
/// MADV_POPULATE_WRITE, which came with Linux 5.14 and is missing from older headers.
constexpr int kPopulateForWriting = 23;

int64_t whole_lines(int64_t bytes) { return (bytes + kCacheLine - 1) / kCacheLine * kCacheLine; }

std::atomic_ref<int64_t> bytes_given_out(uint8_t* memory) {
  return std::atomic_ref(*reinterpret_cast<int64_t*>(memory));
}

/// Sealing makes processes that open it at once agree.
int64_t settled_size(int descriptor, int64_t wanted) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return 0;
  if (status.st_size == 0 && ftruncate(descriptor, wanted) != 0 && errno != EPERM) return 0;
  fcntl(descriptor, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK);
  return fstat(descriptor, &status) == 0 ? status.st_size : 0;
}

/// One call is quicker than a fault for each page, and fails where a fault would be a SIGBUS.
bool take_pages(uint8_t* start, int64_t size) {
  static const int64_t page = sysconf(_SC_PAGESIZE);
  const auto lead = static_cast<int64_t>(reinterpret_cast<uintptr_t>(start) % page);
  return size < page || madvise(start - lead, lead + size, kPopulateForWriting) == 0 || errno == EINVAL;
}

}  // namespace

struct MemoryCache::Node {
  Digest key;
  size_t size;
  /// The offset of the next in its bucket, or 0.
  int64_t next;
};

int make_cache_memory(int64_t size) {
  const int descriptor = memfd_create("robospool-cache", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (descriptor >= 0 && size > 0) settled_size(descriptor, size);
  return descriptor;
}

MemoryCache::MemoryCache(int descriptor, int64_t size, int64_t typical_value) {
  const int file = descriptor < 0 ? make_cache_memory() : descriptor;
  size = settled_size(file, size);
  buckets_ = size / typical_value + 1;
  first_ = kCacheLine + whole_lines(buckets_ * int64_t{sizeof(int64_t)});
  void* const mapped = size > first_ ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
  if (descriptor < 0 && file >= 0) close(file);
  if (mapped == MAP_FAILED) return;
  madvise(mapped, size, MADV_DONTDUMP);
  memory_ = static_cast<uint8_t*>(mapped);
  limit_ = size;
}

MemoryCache::~MemoryCache() {
  if (memory_ != nullptr) munmap(memory_, limit_);
}

int64_t MemoryCache::size() const { return memory_ == nullptr ? 0 : bytes_given_out(memory_).load(); }

int64_t& MemoryCache::bucket_of(const Digest& key) const {
  return reinterpret_cast<int64_t*>(memory_ + kCacheLine)[key.low % buckets_];
}

const MemoryCache::Node* MemoryCache::find(const Digest& key, size_t size) const {
  for (int64_t offset = memory_ == nullptr ? 0 : std::atomic_ref(bucket_of(key)).load(); offset != 0;) {
    const auto* node = reinterpret_cast<const Node*>(memory_ + offset);
    if (node->key == key && node->size == size) return node;
    offset = node->next;
  }
  return nullptr;
}

bool MemoryCache::read(const Digest& key, std::span<uint8_t> out, bool is_final) const {
  const Node* node = find(key, out.size());
  if (node == nullptr) return false;
  if (is_final) {
    streaming_copy(out.data(), reinterpret_cast<const uint8_t*>(node + 1), out.size());
  } else {
    std::memcpy(out.data(), node + 1, out.size());
  }
  return true;
}

bool MemoryCache::write(const Digest& key, std::span<const uint8_t> value) {
  if (memory_ == nullptr) return false;
  if (find(key, value.size()) != nullptr) return true;
  const int64_t bytes = whole_lines(static_cast<int64_t>(sizeof(Node) + value.size()));
  int64_t used = size();
  do {
    if (first_ + used + bytes > limit_) return false;
  } while (!bytes_given_out(memory_).compare_exchange_weak(used, used + bytes));
  const int64_t offset = first_ + used;
  if (!take_pages(memory_ + offset, bytes)) return false;

  const std::atomic_ref bucket(bucket_of(key));
  auto* node = new (memory_ + offset) Node{key, value.size(), 0};
  std::memcpy(memory_ + offset + sizeof(Node), value.data(), value.size());
  int64_t head = bucket.load();
  do {
    node->next = head;
  } while (!bucket.compare_exchange_weak(head, offset));
  return true;
}

}  // namespace robospool
