#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "formats/rlds/leaf.h"
#include "model/dataset.h"

/// Finds where each list and picture lies in a record without parsing the values, so that one step can be read alone.
namespace robospool::rlds {

/// A number for each Example key that a dataset's leaves may use.
class KeyTable {
 public:
  /// One leaf's keys.
  struct Slots {
    size_t values = 0;
    size_t shapes = 0;
    size_t exact = 0;
    std::vector<size_t> lengths;
  };

  explicit KeyTable(std::vector<Leaf> leaves);

  const std::vector<Leaf>& leaves() const { return leaves_; }
  const Slots& slots(size_t leaf) const { return slots_[leaf]; }
  const std::map<std::string, size_t, std::less<>>& numbers() const { return numbers_; }
  /// Whether a key belongs to one of the leaves, even if it is never read.
  bool accounts_for(std::string_view key) const;
  /// The leaves from which an episode's length can be told, cheapest first.
  const std::vector<size_t>& step_counters() const { return step_counters_; }
  /// Differs between tables that would map a record differently.
  std::string fingerprint() const;

 private:
  size_t add(const std::string& key);

  std::vector<Leaf> leaves_;
  std::vector<Slots> slots_;
  std::map<std::string, size_t, std::less<>> numbers_;
  std::vector<size_t> step_counters_;
};

/// A payload that is in memory, or else is read as it is looked at.
class Payload {
 public:
  explicit Payload(Bytes whole) : size_(whole->size()), window_(std::move(whole)) {}
  Payload(const File& file, const RecordSpan& record) : file_(&file), start_(record.offset), size_(record.size) {}

  int64_t size() const { return size_; }
  /// The range must lie in the payload. The view lives until the next call.
  std::string_view peek(int64_t offset, int64_t length);

 private:
  const File* file_ = nullptr;
  int64_t start_ = 0;
  int64_t size_ = 0;
  Bytes window_;
  int64_t window_offset_ = 0;
};

/// Where each list and each picture lies in one payload, at four bytes a picture. It is stored as it is in the index.
class RecordMap {
 public:
  struct Region {
    ListKind kind = ListKind::Absent;
    uint32_t offset = 0;
    uint32_t size = 0;
    /// For a camera, its run of the map's bounds.
    uint32_t first_bound = 0;
    uint32_t bound_count = 0;
  };

  /// Walks the Example's structure. It reads the values of one small list, to count the steps, and no picture file.
  /// Cameras that `request` does not want are not divided into frames.
  static RecordMap scan(Payload& payload, const KeyTable& keys, const ReadRequest& request = {});

  /// From bytes() of a map made with a table of the same fingerprint.
  explicit RecordMap(Bytes bytes) : bytes_(std::move(bytes)) {}
  const Bytes& bytes() const { return bytes_; }

  int64_t steps() const { return header().steps; }
  const Region& region(size_t slot) const { return regions()[slot]; }
  /// Frame i of a camera lies between bounds i and i + 1.
  std::span<const uint32_t> bounds(size_t slot) const;

 private:
  /// The regions follow it, and then the bounds.
  struct Header {
    uint32_t steps;
    uint32_t region_count;
  };

  const Header& header() const { return *bytes_->data_as<Header>(); }
  const Region* regions() const { return reinterpret_cast<const Region*>(&header() + 1); }

  Bytes bytes_;
};

/// The lists that have values and that no leaf accounts for, by key.
std::map<std::string, RecordMap::Region> unknown_lists(Payload& payload, const KeyTable& keys);

}  // namespace robospool::rlds
