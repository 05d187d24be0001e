#include "formats/zarr/stored_array.h"

#include <algorithm>
#include <cstring>

#include <isa-l/crc.h>

#include "base/error.h"
#include "base/limits.h"
#include "base/lru_cache.h"
#include "formats/zarr/jpeg_xl.h"

namespace robospool::zarr {
namespace {

constexpr int64_t kChecksumBytes = 4;
constexpr int64_t kIndexBytesKept = 1 << 20;

/// An entry of a shard's index. A chunk that was never written has all bits set.
struct ChunkPlace {
  int64_t offset;
  int64_t size;
};

/// Verifies the CRC32C at the end, and takes it off.
Bytes without_checksum(const Bytes& bytes, std::string_view what) {
  const int64_t size = bytes->size() - kChecksumBytes;
  if (size >= 0) {
    uint32_t running = ~uint32_t{0};
    for (int64_t at = 0, piece = 1 << 30; at < size; at += piece) {
      running = crc32_iscsi(const_cast<uint8_t*>(bytes->data()) + at, std::min(piece, size - at), running);
    }
    uint32_t stated = 0;
    std::memcpy(&stated, bytes->data() + size, kChecksumBytes);
    if (stated == ~running) return arrow::SliceBuffer(bytes, 0, size);
  }
  throw Error(ErrorKind::Corrupt, "{} is damaged or cut short: its checksum is wrong", what);
}

/// Puts the values of a chunk that is stored with its axes in another order into row-major order.
Bytes in_row_major_order(const Bytes& stored, const Shape& shape, const Shape& axes, int width) {
  Shape strides(shape.size());
  int64_t stride = width;
  for (size_t i = axes.size(); i-- > 0; stride *= shape[axes[i]]) strides[axes[i]] = stride;
  Bytes out = allocate_bytes(stored->size());
  Shape position(shape.size(), 0);
  for (int64_t to = 0, from = 0; to < out->size(); to += width) {
    std::memcpy(out->mutable_data() + to, stored->data() + from, width);
    for (size_t axis = shape.size(); axis-- > 0;) {
      from += strides[axis];
      if (++position[axis] < shape[axis]) break;
      from -= strides[axis] * std::exchange(position[axis], 0);
    }
  }
  return out;
}

class ZarrArray : public arrays::Array {
 public:
  ZarrArray(StorePtr store, std::string path, Description description)
      : store_(std::move(store)), path_(std::move(path)), own_(std::move(description)) {
    dtype = own_.dtype;
    shape = own_.shape;
    chunk_size_ = arrays::size_of_chunk(*this, own_.chunk_shape);
    if (shape.empty()) return;
    band_rows = own_.chunk_shape.front();
    can_pick_rows = own_.codec == arrays::Codec::Blosc && !own_.is_swapped && !own_.has_inner_checksum &&
                    own_.axes.empty() && std::equal(shape.begin() + 1, shape.end(), own_.chunk_shape.begin() + 1);
  }

  Bytes read(int64_t first, int64_t count) const override {
    if (!own_.obstacle.empty()) {
      throw Error(ErrorKind::Unsupported, "it is stored with {}, which robospool cannot undo", own_.obstacle)
          .advise("Leave it out with --drop, or store it again with Blosc, zstd or gzip.");
    }
    if (can_pick_rows && count < band_rows && first % band_rows + count <= band_rows) {
      Shape position(shape.size(), 0);
      position[0] = first / band_rows;
      const int64_t row_size = chunk_size_ / band_rows;
      const Bytes coded = stored_chunk(position);
      if (coded) return arrays::decode_blosc_part(coded, chunk_size_, first % band_rows * row_size, count * row_size);
    }
    return arrays::gather_rows(*this, own_.chunk_shape, first, count, [&](const Shape& at) { return load_chunk(at); });
  }

 private:
  /// No codec makes data much larger, though a picture of noise may grow.
  int64_t most_stored() const { return chunk_size_ + (own_.is_jpeg_xl ? chunk_size_ : chunk_size_ / 8) + 4096; }

  std::string key_of(const Shape& position) const {
    std::string name = own_.key_prefix;
    for (const int64_t number : position) name += (name.empty() ? "" : own_.separator) + std::to_string(number);
    return arrays::joined(path_, name.empty() ? "0" : name);
  }

  /// Empty for a shard that was never written.
  Bytes read_index(const std::string& key, const Description::Shards& shards) const {
    int64_t size = sizeof(ChunkPlace);
    for (const int64_t n : shards.chunks)
      size = limits::check_product(size, n, limits::kMetadataBytes, "a shard's index");
    if (shards.has_index_checksum) size += kChecksumBytes;
    const Bytes index = store_->get_part(key, shards.has_index_first ? 0 : -size, size);
    if (!index) return allocate_bytes(0);
    return shards.has_index_checksum ? without_checksum(index, fmt::format("the shard '{}'", key)) : index;
  }

  Bytes chunk_in_shard(const Shape& position, const Description::Shards& shards) const {
    Shape shard = position;
    for (size_t axis = 0; axis < shard.size(); ++axis) shard[axis] /= shards.chunks[axis];
    const std::string key = key_of(shard);
    const auto index = indexes_.get(key, [&] { return read_index(key, shards); });
    if (index->size() == 0) return nullptr;
    int64_t entry = 0;
    for (size_t axis = 0; axis < shard.size(); ++axis) {
      entry = entry * shards.chunks[axis] + position[axis] % shards.chunks[axis];
    }
    ChunkPlace place{};
    std::memcpy(&place, index->data() + entry * sizeof place, sizeof place);
    if (place.offset == -1 && place.size == -1) return nullptr;
    if (place.offset < 0 || place.size < 0 || place.size > most_stored()) {
      throw Error(ErrorKind::Corrupt, "the index of the shard '{}' is damaged", key);
    }
    Bytes chunk = store_->get_part(key, place.offset, place.size);
    if (!chunk) throw Error(ErrorKind::Io, "the file changed while it was read");
    return chunk;
  }

  /// Still compressed. Null if it was never written.
  Bytes stored_chunk(const Shape& position) const {
    const Bytes chunk =
        own_.shards ? chunk_in_shard(position, *own_.shards) : store_->get(key_of(position), most_stored());
    return chunk && own_.has_outer_checksum ? without_checksum(chunk, "a chunk") : chunk;
  }

  Bytes load_chunk(const Shape& position) const {
    Bytes chunk = stored_chunk(position);
    if (!chunk) return arrays::filled_chunk(own_.fill, chunk_size_);
    const int width = byte_width(dtype);
    if (own_.codec) {
      chunk = arrays::decode(*own_.codec, chunk, chunk_size_ + (own_.has_inner_checksum ? kChecksumBytes : 0), width);
    }
    if (own_.has_inner_checksum) chunk = without_checksum(chunk, "a chunk");
    if (own_.is_jpeg_xl) {
      Shape stored = own_.chunk_shape;
      for (size_t i = 0; i < own_.axes.size(); ++i) stored[i] = own_.chunk_shape[own_.axes[i]];
      chunk = decode_jpeg_xl(chunk, dtype, stored);
    }
    if (chunk->size() != chunk_size_)
      throw Error(ErrorKind::Corrupt, "a chunk is not of the size that its shape needs");
    if (!own_.axes.empty()) chunk = in_row_major_order(chunk, own_.chunk_shape, own_.axes, width);
    if (own_.is_swapped) {
      std::string swapped = chunk->ToString();
      for (auto value = swapped.begin(); value != swapped.end(); value += width) std::reverse(value, value + width);
      return bytes_of(std::move(swapped));
    }
    return chunk;
  }

  const StorePtr store_;
  const std::string path_;
  const Description own_;
  int64_t chunk_size_ = 0;
  mutable LruCache<std::string, arrow::Buffer> indexes_{kIndexBytesKept,
                                                        [](const arrow::Buffer& index) { return index.size() + 512; }};
};

}  // namespace

arrays::ArrayHandle open_stored_array(StorePtr store, std::string path, Description description) {
  return std::make_shared<ZarrArray>(std::move(store), std::move(path), std::move(description));
}

}  // namespace robospool::zarr
