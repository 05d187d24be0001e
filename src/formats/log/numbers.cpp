#include "formats/log/numbers.h"

#include <algorithm>

namespace robospool::logs {
namespace {

constexpr int64_t kNumberBytes = sizeof(double);
constexpr int64_t kNumbersInBlock = 4096;
/// A recording with no more than these needs no file: 16 MiB.
constexpr int64_t kMostNumbersHeld = int64_t{2} << 20;

}  // namespace

size_t Numbers::add_slot() {
  slots_.emplace_back();
  return slots_.size() - 1;
}

void Numbers::append(size_t slot, std::span<const double> values) {
  Slot& own = slots_[slot];
  own.rest.insert(own.rest.end(), values.begin(), values.end());
  appended_ += std::ssize(values);
  if (appended_ > kMostNumbersHeld && std::ssize(own.rest) >= kNumbersInBlock) write_blocks(own);
}

void Numbers::replace(size_t slot, std::span<const double> values) {
  appended_ -= size(slot);
  slots_[slot] = {};
  append(slot, values);
}

void Numbers::write_blocks(Slot& slot) {
  if (!file_) file_ = std::make_unique<TemporaryFile>("the log's numbers");
  const int64_t blocks = std::ssize(slot.rest) / kNumbersInBlock;
  file_->write(file_size_, blocks * kNumbersInBlock * kNumberBytes, slot.rest.data());
  for (int64_t i = 0; i < blocks; ++i, file_size_ += kNumbersInBlock * kNumberBytes) slot.blocks.push_back(file_size_);
  slot.rest = std::vector(slot.rest.begin() + blocks * kNumbersInBlock, slot.rest.end());
}

int64_t Numbers::size(size_t slot) const {
  return std::ssize(slots_.at(slot).blocks) * kNumbersInBlock + std::ssize(slots_[slot].rest);
}

std::vector<double> Numbers::read(size_t slot, int64_t first, int64_t count) const {
  const Slot& own = slots_.at(slot);
  const int64_t in_file = std::ssize(own.blocks) * kNumbersInBlock;
  std::vector<double> values(count);
  int64_t done = 0;
  while (done < count && first + done < in_file) {
    const int64_t skipped = (first + done) % kNumbersInBlock;
    const int64_t taken = std::min(count - done, kNumbersInBlock - skipped);
    const int64_t offset = own.blocks[(first + done) / kNumbersInBlock] + skipped * kNumberBytes;
    file_->read_into(offset, taken * kNumberBytes, &values[done]);
    done += taken;
  }
  if (done < count) std::copy_n(own.rest.begin() + (first + done - in_file), count - done, &values[done]);
  return values;
}

int64_t Numbers::memory_size() const {
  size_t count = 0;
  for (const Slot& slot : slots_) count += slot.blocks.capacity() + slot.rest.capacity();
  return static_cast<int64_t>(count) * kNumberBytes;
}

}  // namespace robospool::logs
