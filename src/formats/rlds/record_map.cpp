#include "formats/rlds/record_map.h"

#include <algorithm>

#include "base/hash.h"
#include "base/limits.h"
#include "formats/rlds/wire.h"

namespace robospool::rlds {
namespace {

using Region = RecordMap::Region;

// A local read costs what it copies, and a remote one its round trip.
constexpr int64_t kLocalWindow = 256;
constexpr int64_t kRemoteWindow = 4 << 20;

/// The list elements that one step takes, or 0 if that cannot be told.
int64_t elements_per_step(const Leaf& leaf) {
  if (leaf.refusal || !leaf.is_declared) return 0;
  if (leaf.length_list_count() > 0 || leaf.storage != Storage::Values) return 1;
  return is_fixed(leaf.shape) ? value_count(leaf.shape) : 0;
}

/// The length-delimited fields of one message.
class Fields {
 public:
  Fields(Payload& payload, int64_t offset, int64_t size) : payload_(payload), next_(offset), end_(offset + size) {}

  bool next() {
    while (next_ < end_) {
      const int64_t room = end_ - next_;
      const WireField field = first_field(payload_.peek(next_, std::min(room, kMostHeadBytes)), room);
      number_ = field.number;
      offset_ = next_ + field.offset;
      next_ = offset_ + field.size;
      if (field.type == WireType::Delimited) return true;
    }
    return false;
  }

  uint64_t number() const { return number_; }
  uint32_t offset() const { return offset_; }
  uint32_t size() const { return next_ - offset_; }
  uint32_t end() const { return next_; }
  Fields inner() const { return {payload_, offset(), size()}; }
  std::string_view body() const { return payload_.peek(offset(), size()); }

 private:
  static constexpr int64_t kMostHeadBytes = 2 * kMostVarintBytes;

  Payload& payload_;
  int64_t next_;
  int64_t end_;
  int64_t offset_ = 0;
  uint64_t number_ = 0;
};

/// Where the list of one entry of the Example's map lies. Its key goes to `key`.
Region parse_entry(Fields entry, std::string& key) {
  key.clear();
  Region region{.kind = ListKind::Untyped};
  while (entry.next()) {
    if (entry.number() == 1) key = entry.body();
    if (entry.number() != 2) continue;
    for (Fields list = entry.inner(); list.next();) {
      if (list.number() < 1 || list.number() > 3) continue;
      region = {static_cast<ListKind>(list.number()), list.offset(), list.size()};
    }
  }
  return region;
}

template <typename Take>
void for_each_entry(Payload& payload, const Take& take) {
  std::string key;
  for (Fields example(payload, 0, payload.size()); example.next();) {
    if (example.number() != 1) continue;
    for (Fields entries = example.inner(); entries.next();) {
      if (entries.number() != 1) continue;
      const Region region = parse_entry(entries.inner(), key);
      take(key, region);
    }
  }
}

void bound_strings(Payload& payload, const Region& region, std::vector<uint32_t>& bounds) {
  bounds.push_back(region.offset);
  for (Fields strings(payload, region.offset, region.size); strings.next();) {
    if (strings.number() == 1) bounds.push_back(strings.end());
  }
}

/// A plain Tensor of pixels is one run of varints, and its frames can only be found by counting them.
void bound_varints(Payload& payload, const Region& region, int64_t per_frame, std::vector<uint32_t>& bounds) {
  Fields run(payload, region.offset, region.size);
  if (!run.next() || run.end() != region.offset + region.size || run.offset() - region.offset > 6) {
    throw Error(ErrorKind::Unsupported, "a tensor of pixels is not stored as one packed list");
  }
  uint32_t position = run.offset();
  bounds.push_back(position);
  int64_t left = per_frame;
  for (const char byte : run.body()) {
    ++position;
    left -= (byte & 0x80) == 0 ? 1 : 0;
    if (left > 0) continue;
    bounds.push_back(position);
    left = per_frame;
  }
  if (bounds.back() != position) {
    throw Error(ErrorKind::Corrupt, "the pixels do not make whole pictures").classify("feature-shape-mismatch");
  }
}

void bound_frames(Payload& payload, const Leaf& leaf, Region& region, std::vector<uint32_t>& bounds) {
  if (region.size == 0 || region.kind != leaf.list_kind()) return;
  region.first_bound = bounds.size();
  if (leaf.storage == Storage::Values) {
    within({.feature = leaf.key}, [&] { bound_varints(payload, region, value_count(leaf.shape), bounds); });
  } else {
    bound_strings(payload, region, bounds);
  }
  region.bound_count = bounds.size() - region.first_bound;
}

int64_t count_elements(Payload& payload, const Region& region) {
  if (region.size == 0) return 0;
  if (region.kind == ListKind::Strings) {
    std::vector<uint32_t> bounds;
    bound_strings(payload, region, bounds);
    return std::ssize(bounds) - 1;
  }
  const List list{region.kind, payload.peek(region.offset, region.size)};
  return region.kind == ListKind::Floats ? std::ssize(floats_of(list)) : std::ssize(integers_of(list));
}

int64_t count_steps(Payload& payload, const KeyTable& keys, const std::vector<Region>& regions) {
  for (const size_t leaf : keys.step_counters()) {
    const KeyTable::Slots& slots = keys.slots(leaf);
    const Region& region = regions[slots.lengths.empty() ? slots.values : slots.lengths[0]];
    if (region.kind == ListKind::Absent) continue;
    const int64_t steps = count_elements(payload, region) / elements_per_step(keys.leaves()[leaf]);
    return limits::check(steps, limits::kEpisodeSteps, "the number of steps");
  }
  throw Error(ErrorKind::Corrupt, "the record has none of the step features that features.json declares")
      .classify("column-type-drift")
      .advise("See that features.json and the shards belong to the same dataset.");
}

template <typename T>
void append(std::string& out, std::span<const T> values) {
  out.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

}  // namespace

KeyTable::KeyTable(std::vector<Leaf> leaves) : leaves_(std::move(leaves)) {
  for (size_t i = 0; i < leaves_.size(); ++i) {
    const Leaf& leaf = leaves_[i];
    Slots& slots = slots_.emplace_back(Slots{.values = add(leaf.values_key())});
    if (leaf.stores_shapes()) slots.shapes = add(leaf.shapes_key());
    if (!leaf.is_camera()) slots.exact = add(leaf.exact_key());
    for (size_t list = 0; list < leaf.length_list_count(); ++list) slots.lengths.push_back(add(leaf.lengths_key(list)));
    if (leaf.scope == Scope::Step && elements_per_step(leaf) > 0) step_counters_.push_back(i);
  }
  std::ranges::stable_sort(step_counters_, {}, [&](size_t i) {
    return std::tuple(leaves_[i].is_camera(), elements_per_step(leaves_[i]), leaves_[i].dtype);
  });
}

size_t KeyTable::add(const std::string& key) {
  const auto [entry, is_new] = numbers_.emplace(key, numbers_.size());
  if (!is_new) throw Error(ErrorKind::Corrupt, "two features are both stored as '{}'", key);
  return entry->second;
}

bool KeyTable::accounts_for(std::string_view key) const {
  if (numbers_.contains(key) || key.starts_with(kExactPrefix)) return true;
  return std::ranges::any_of(leaves_, [&](const Leaf& leaf) {
    // A custom class may use any keys below its own, and a tensor that stores its shapes repeats its lengths there.
    const bool has_more_keys = leaf.refusal || leaf.stores_shapes();
    return key == leaf.key || (has_more_keys && key.starts_with(leaf.key + "/"));
  });
}

std::string KeyTable::fingerprint() const {
  Hasher hasher;
  for (const Leaf& leaf : leaves_) {
    hasher.add(leaf.values_key()).add(to_string(leaf.whole_shape())).add(to_string(leaf.dtype));
    hasher.add(static_cast<int64_t>(leaf.storage))
        .add(std::ssize(leaf.sequences))
        .add(static_cast<int64_t>(leaf.is_camera()));
  }
  return hasher.digest().hex();
}

std::string_view Payload::peek(int64_t offset, int64_t length) {
  if (!window_ || offset < window_offset_ || offset + length > window_offset_ + window_->size()) {
    const int64_t window = file_->path().is_local() ? kLocalWindow : kRemoteWindow;
    window_ = file_->read(start_ + offset, std::min(std::max(length, window), size_ - offset));
    window_offset_ = offset;
  }
  return view_of(window_).substr(offset - window_offset_, length);
}

std::map<std::string, Region> unknown_lists(Payload& payload, const KeyTable& keys) {
  std::map<std::string, Region> lists;
  for_each_entry(payload, [&](const std::string& key, const Region& region) {
    if (region.size > 0 && !keys.accounts_for(key)) lists[key] = region;
  });
  return lists;
}

RecordMap RecordMap::scan(Payload& payload, const KeyTable& keys, const ReadRequest& request) {
  std::vector<Region> regions(keys.numbers().size());
  for_each_entry(payload, [&](const std::string& key, const Region& region) {
    if (const auto slot = keys.numbers().find(key); slot != keys.numbers().end()) regions[slot->second] = region;
  });
  std::vector<uint32_t> bounds;
  for (size_t i = 0; i < keys.leaves().size(); ++i) {
    const Leaf& leaf = keys.leaves()[i];
    if (leaf.is_camera() && request.wants(i)) bound_frames(payload, leaf, regions[keys.slots(i).values], bounds);
  }
  const Header header{static_cast<uint32_t>(count_steps(payload, keys, regions)),
                      static_cast<uint32_t>(regions.size())};
  std::string bytes;
  append<Header>(bytes, {&header, 1});
  append<Region>(bytes, regions);
  append<uint32_t>(bytes, bounds);
  return RecordMap(bytes_of(std::move(bytes)));
}

std::span<const uint32_t> RecordMap::bounds(size_t slot) const {
  const auto* all = reinterpret_cast<const uint32_t*>(regions() + header().region_count);
  return {all + region(slot).first_bound, region(slot).bound_count};
}

}  // namespace robospool::rlds
