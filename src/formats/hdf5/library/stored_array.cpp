#include "formats/hdf5/library/stored_array.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "arrays/chunks.h"
#include "base/error.h"
#include "base/limits.h"
#include "formats/hdf5/library/values.h"

namespace robospool::hdf5 {
namespace {

using arrays::Codec;
using Sizes = std::vector<hsize_t>;

std::optional<Codec> codec_of(H5Z_filter_t filter) {
  static const std::map<H5Z_filter_t, Codec> kCodecs = {{H5Z_FILTER_DEFLATE, Codec::Zlib},
                                                        {H5Z_FILTER_SHUFFLE, Codec::Shuffle},
                                                        {32000, Codec::Lzf},
                                                        {32001, Codec::Blosc},
                                                        {32015, Codec::Zstd}};
  return kCodecs.contains(filter) ? std::optional(kCodecs.at(filter)) : std::nullopt;
}

/// The library serves one thread at a time, so it only finds plain numbers and chunks. They are read outside it.
class StoredArray : public arrays::Array {
 public:
  StoredArray(Id dataset, hid_t creation, File file)
      : dataset_(std::move(dataset)), type_(Id(H5Dget_type(dataset_))), file_(std::move(file)) {
    dtype = type_.dtype;
    shape = shape_of(Id(H5Dget_space(dataset_)));
    const H5D_layout_t layout = H5Pget_layout(creation);
    if (layout == H5D_CHUNKED) learn_chunks(creation);
    if (layout == H5D_CONTIGUOUS && type_.is_native && H5Dget_storage_size(dataset_) > 0) {
      offset_ = limits::check(H5Dget_offset(dataset_), file_.size(), "an array's place in the file");
    }
  }

  Bytes read(int64_t first, int64_t count) const override {
    const int64_t size = size_of_rows(count, byte_width(dtype));
    if (offset_) {
      const int64_t row_size = size_of_rows(1, byte_width(dtype));
      return file_.read(*offset_ + limits::check_product(first, row_size, int64_t{1} << 60, "a row's place"), size);
    }
    if (decodes_chunks_) {
      return arrays::gather_rows(*this, chunk_shape_, first, count, [&](const Shape& at) { return load_chunk(at); });
    }
    const Session session;
    Bytes bytes = allocate_bytes(size);
    checked(read_by_library(first, count, bytes->mutable_data()));
    return bytes;
  }

  std::vector<std::string> read_texts(int64_t first, int64_t count) const override {
    if (is_number(dtype)) return Array::read_texts(first, count);
    const Session session;
    return receive_texts(type_, size_of_rows(count, 1), [&](void* out) { return read_by_library(first, count, out); });
  }

 private:
  void learn_chunks(hid_t creation) {
    Sizes sizes(H5S_MAX_RANK);
    sizes.resize(checked(H5Pget_chunk(creation, H5S_MAX_RANK, sizes.data())));
    chunk_shape_.assign(sizes.begin(), sizes.end());
    chunk_size_ = arrays::size_of_chunk(*this, chunk_shape_);
    if (!chunk_shape_.empty()) band_rows = chunk_shape_.front();
    unsigned options = 0;
    checked(H5Pget_chunk_opts(creation, &options));
    decodes_chunks_ = type_.is_native && options == 0;
    for (int i = 0; i < checked(H5Pget_nfilters(creation)); ++i) {
      std::array<char, 64> name{};
      const H5Z_filter_t filter =
          checked(H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr));
      const std::optional<Codec> codec = codec_of(filter);
      if (codec) codecs_.push_back(*codec);
      decodes_chunks_ &= codec.has_value();
      if (filter > H5Z_FILTER_SCALEOFFSET) plugin_ = fmt::format("'{}' ({})", name.data(), filter);
    }
  }

  herr_t read_box(const Sizes& corner, const Sizes& sizes, void* out) const {
    const Id in_file(H5Dget_space(dataset_));
    checked(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, corner.data(), nullptr, sizes.data(), nullptr));
    const Id in_memory(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
    return checked(H5Dread(dataset_, type_.in_memory, in_memory, in_file, H5P_DEFAULT, out));
  }

  herr_t read_by_library(int64_t first, int64_t count, void* out) const {
    if (!plugin_.empty()) {
      throw Error(ErrorKind::Unsupported, "it is compressed with the filter {}, which robospool cannot undo", plugin_)
          .advise(
              "Leave it out with --drop, or store it again with gzip. With the filter's plugin in FOLDER:\n"
              "HDF5_PLUGIN_PATH=FOLDER h5repack -f GZIP=4 OLD NEW");
    }
    if (shape.empty()) return H5Dread(dataset_, type_.in_memory, H5S_ALL, H5S_ALL, H5P_DEFAULT, out);
    if (size_of_rows(count, 1) == 0) return 0;
    Sizes corner(shape.size(), 0);
    Sizes sizes(shape.begin(), shape.end());
    corner[0] = first;
    sizes[0] = count;
    return read_box(corner, sizes, out);
  }

  Bytes load_chunk(const Shape& position) const {
    Sizes corner;
    for (size_t axis = 0; axis < position.size(); ++axis) corner.push_back(position[axis] * chunk_shape_[axis]);
    uint32_t skipped = 0;
    Bytes bytes;
    std::optional<int64_t> offset;
    {
      const Session session;
      hsize_t size = 0;
      if (H5Dget_chunk_storage_size(dataset_, corner.data(), &size) < 0 || size == 0) {
        throw_if_unreadable();
        // Either it was never written, and this gives the fill value, or this tells what is wrong.
        std::string value(byte_width(dtype), '\0');
        read_box(corner, Sizes(corner.size(), 1), value.data());
        return arrays::filled_chunk(value, chunk_size_);
      }
      if (size > file_.size()) throw Error(ErrorKind::Corrupt, "a chunk claims to be larger than the file");
      bytes = allocate_bytes(size);
      DeferredRead deferred(bytes);
      checked(H5Dread_chunk(dataset_, H5P_DEFAULT, corner.data(), &skipped, bytes->mutable_data()));
      offset = deferred.offset();
    }
    if (offset) file_.read_into(*offset, bytes->size(), bytes->mutable_data());
    for (size_t i = codecs_.size(); i-- > 0;) {
      if ((skipped >> i & 1) == 0) bytes = arrays::decode(codecs_[i], bytes, chunk_size_, byte_width(dtype));
    }
    if (bytes->size() != chunk_size_)
      throw Error(ErrorKind::Corrupt, "a chunk is not of the size that its shape needs");
    return bytes;
  }

  const Id dataset_;
  const ValueType type_;
  const File file_;
  /// Where the values lie, if they are one run of plain numbers.
  std::optional<int64_t> offset_;
  Shape chunk_shape_;
  int64_t chunk_size_ = 0;
  bool decodes_chunks_ = false;
  std::vector<Codec> codecs_;
  /// A filter that the library would look for outside itself.
  std::string plugin_;
};

}  // namespace

arrays::ArrayHandle open_stored_array(Id dataset, const File& file) {
  const Id creation(H5Dget_create_plist(dataset));
  // Before anything else is asked: even the shape of a virtual dataset comes from its sources.
  if (H5Pget_layout(creation) == H5D_VIRTUAL || checked(H5Pget_external_count(creation)) > 0) {
    throw Error(ErrorKind::Unsupported, "its values are virtual or lie in other files, which robospool never follows");
  }
  return std::make_shared<StoredArray>(std::move(dataset), creation, file);
}

}  // namespace robospool::hdf5
