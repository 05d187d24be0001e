#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/temporary_file.h"

namespace robospool::logs {

/// The numbers of a recording's tracks, each sample after sample in a slot of its own. They are most of what a scan
/// finds, so those of a long recording go to a temporary file. Once it is filled, threads may read it at once.
class Numbers {
 public:
  /// Returns the new slot.
  size_t add_slot();
  void append(size_t slot, std::span<const double> values);
  void replace(size_t slot, std::span<const double> values);

  int64_t size(size_t slot) const;
  std::vector<double> read(size_t slot, int64_t first, int64_t count) const;
  std::vector<double> read(size_t slot) const { return read(slot, 0, size(slot)); }

  int64_t memory_size() const;
  bool has_file() const { return file_ != nullptr; }

 private:
  struct Slot {
    /// Where its first numbers lie in the file, in blocks of one size.
    std::vector<int64_t> blocks;
    std::vector<double> rest;
  };

  void write_blocks(Slot& slot);

  std::vector<Slot> slots_;
  int64_t appended_ = 0;
  std::unique_ptr<TemporaryFile> file_;
  int64_t file_size_ = 0;
};

}  // namespace robospool::logs
