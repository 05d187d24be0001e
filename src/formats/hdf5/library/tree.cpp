#include "formats/hdf5/library/tree.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "formats/hdf5/library/stored_array.h"
#include "formats/hdf5/library/values.h"

namespace robospool::hdf5 {
namespace {

using Names = std::vector<std::string>;

template <typename Info>
herr_t add_name(hid_t /*owner*/, const char* name, const Info* /*info*/, void* names) {
  static_cast<Names*>(names)->emplace_back(name);
  return 0;
}

arrays::ArrayHandle read_attribute(hid_t owner, const std::string& name) {
  if (checked(H5Aexists(owner, name.c_str())) == 0) return nullptr;
  const Id attribute(H5Aopen(owner, name.c_str(), H5P_DEFAULT));
  const ValueType type(Id(H5Aget_type(attribute)));
  const Shape shape = shape_of(Id(H5Aget_space(attribute)));
  const int64_t count = value_count(shape);
  const auto read = [&](void* out) { return count == 0 ? 0 : H5Aread(attribute, type.in_memory, out); };
  if (!is_number(type.dtype)) return arrays::hold_texts(type.dtype, shape, receive_texts(type, count, read));
  const Bytes numbers = allocate_bytes(count * byte_width(type.dtype));
  checked(read(numbers->mutable_data()));
  return arrays::hold_numbers(type.dtype, shape, numbers);
}

class Hdf5Tree : public arrays::Tree {
 public:
  explicit Hdf5Tree(File file) : file_(std::move(file)), top_(open_through(file_)), links_(H5Pcreate(H5P_LINK_ACCESS)) {
    const auto refuse = [](const char*, const char*, const char*, const char*, unsigned*, hid_t, void* met) {
      *static_cast<bool*>(met) = true;
      return -1;
    };
    checked(H5Pset_elink_cb(links_, refuse, &met_external_link_));
  }

  Names members(const std::string& path) const override {
    const Session session;
    Names names;
    if (const auto group = find(path); group && H5Iget_type(*group) == H5I_GROUP) {
      checked(H5Literate(*group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add_name<H5L_info_t>, &names));
    }
    return names;
  }

  Names attributes(const std::string& path) const override {
    const Session session;
    Names names;
    if (const auto owner = find(path)) {
      checked(H5Aiterate2(*owner, H5_INDEX_NAME, H5_ITER_INC, nullptr, add_name<H5A_info_t>, &names));
    }
    // The library's own links between an array and its dimension scales, which are read as arrays.
    std::erase_if(names, [](const std::string& name) { return name == "DIMENSION_LIST" || name == "REFERENCE_LIST"; });
    return names;
  }

  arrays::ArrayHandle open(const arrays::Address& address) const override {
    const Session session;
    std::optional<Id> object = find(address.path);
    if (!object) return nullptr;
    if (!address.attribute.empty()) return read_attribute(*object, address.attribute);
    return H5Iget_type(*object) == H5I_DATASET ? open_stored_array(std::move(*object), file_) : nullptr;
  }

 private:
  /// Empty if there is nothing of that name, which a damaged file must not pass for.
  std::optional<Id> find(const std::string& path) const {
    met_external_link_ = false;
    const hid_t object = H5Oopen(top_, ("/" + path).c_str(), links_);
    if (object >= 0) return Id(object);
    throw_if_unreadable();
    if (met_external_link_) {
      throw Error(ErrorKind::Unsupported, "'/{}' is a link to another file, which robospool never follows", path);
    }
    const size_t slash = path.rfind('/');
    const std::string parent = slash == std::string::npos ? "" : path.substr(0, slash);
    if (!path.empty() && std::ranges::count(members(parent), path.substr(slash + 1)) == 0) return std::nullopt;
    return Id(H5Oopen(top_, ("/" + path).c_str(), links_));
  }

  const File file_;
  const Id top_;
  const Id links_;
  mutable bool met_external_link_ = false;
};

}  // namespace
}  // namespace robospool::hdf5

void robospool_open_hdf5(const robospool::File& file, robospool::arrays::TreePtr& tree) {
  const robospool::hdf5::Session session;
  tree = std::make_shared<robospool::hdf5::Hdf5Tree>(file);
}
