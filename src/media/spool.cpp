#include "media/spool.h"

#include <algorithm>
#include <cstring>

namespace robospool {
namespace {

constexpr int64_t kSpoolHeadBytes = int64_t{8} << 20;

}  // namespace

int64_t Spool::append(std::string_view bytes) {
  std::unique_lock lock(mutex_);
  const int64_t offset = size_;
  size_ += std::ssize(bytes);
  if (size_ <= kSpoolHeadBytes) {
    head_.append(bytes);
    return offset;
  }
  if (!rest_) rest_.emplace("the coded pictures", folder_);
  const TemporaryFile& rest = *rest_;
  lock.unlock();
  rest.write(offset - std::ssize(head_), std::ssize(bytes), bytes.data());
  return offset;
}

void Spool::read_into(int64_t offset, int64_t length, void* out) const {
  const int64_t in_head = std::clamp<int64_t>(std::ssize(head_) - offset, 0, length);
  if (in_head > 0) std::memcpy(out, head_.data() + offset, in_head);
  if (in_head == length) return;
  rest_.value().read_into(offset + in_head - std::ssize(head_), length - in_head, static_cast<char*>(out) + in_head);
}

}  // namespace robospool
