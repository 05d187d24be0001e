#include "arrays/file_set.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace robospool::arrays {
namespace {

// Each may hold a descriptor.
constexpr int64_t kOpenFiles = 32;
constexpr int64_t kOpenArrays = 128;
constexpr int64_t kMostBandBytes = int64_t{1} << 29;
/// Chunks that are tall and narrow, as h5py chooses for long arrays, are decoded several times rather than held whole.
constexpr int64_t kLargestBand = int64_t{1} << 27;
constexpr int64_t kBytesPerEntry = 512;

}  // namespace

FileSet::FileSet(std::vector<Path> paths, Opener opener, const Resources& resources)
    : paths_(std::move(paths)),
      opener_(opener),
      trees_(&Budget::open_files(), std::max<int64_t>(kOpenFiles, resources.threads)),
      arrays_(&Budget::open_files(), std::max<int64_t>(kOpenArrays, 4L * resources.threads)),
      bands_(
          std::min(resources.memory / 2, kMostBandBytes),
          [](const arrow::Buffer& band) { return band.size() + kBytesPerEntry; }, resources.threads) {}

TreePtr FileSet::tree(size_t file) const {
  return trees_.get(file, [&] { return within({.file = paths_[file].str()}, [&] { return opener_(paths_[file]); }); });
}

ArrayHandle FileSet::array(const Locator& locator) const {
  return arrays_.get(locator, [&] { return tree(locator.file)->open(locator.address); });
}

Bytes FileSet::rows(const Locator& locator, const Array& array, int64_t first, int64_t count,
                    bool is_random_access) const {
  if (array.band_rows == 1 || count == array.rows() || (is_random_access && array.can_pick_rows)) {
    return array.read(first, count);
  }
  const int64_t row_bytes = array.size_of_rows(1, byte_width(array.dtype));
  Bytes out = allocate_bytes(array.size_of_rows(count, byte_width(array.dtype)));
  const int64_t band_rows = std::clamp<int64_t>(kLargestBand / std::max<int64_t>(row_bytes, 1), 1, array.band_rows);
  for (int64_t row = first; row < first + count;) {
    const int64_t start = row - row % band_rows;
    const int64_t end = std::min(start + band_rows, array.rows());
    const auto band = bands_.get({locator, start}, [&] { return array.read(start, end - start); });
    if (band->size() != (end - start) * row_bytes) throw Error(ErrorKind::Io, "the file changed while it was read");
    const int64_t taken = std::min(end, first + count) - row;
    std::memcpy(out->mutable_data() + (row - first) * row_bytes, band->data() + (row - start) * row_bytes,
                taken * row_bytes);
    row += taken;
  }
  return out;
}

}  // namespace robospool::arrays
