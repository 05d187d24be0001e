#include "formats/zarr/tree.h"

#include "base/error.h"
#include "base/json.h"
#include "base/limits.h"
#include "formats/zarr/stored_array.h"
#include "model/columns.h"
#include "model/value_json.h"

namespace robospool::zarr {
namespace {

/// A list or an object stays JSON text.
arrays::ArrayHandle attribute_of(const Json& value) {
  if (value.is_null()) return nullptr;
  if (value.is_string() || value.is_structured()) {
    return arrays::hold_texts(DType::String, {}, {value.is_string() ? value.get<std::string>() : dump_json(value)});
  }
  const DType dtype = value.is_boolean() ? DType::Bool : value.is_number_float() ? DType::Float64 : DType::Int64;
  return arrays::hold_numbers(dtype, {}, numbers_as_bytes(column_from_json(Json::array({value}), column_type(dtype))));
}

class ZarrTree : public arrays::Tree {
 public:
  explicit ZarrTree(StorePtr store) : store_(std::move(store)), is_version_3_(!metadata("", "zarr.json").is_null()) {
    if (!array_metadata("").is_null()) {
      throw Error(ErrorKind::Usage, "this is one Zarr array, not a group").advise("Name the group that it is in.");
    }
  }

  std::vector<std::string> members(const std::string& path) const override {
    return array_metadata(path).is_null() ? store_->folders(path) : std::vector<std::string>();
  }

  std::vector<std::string> attributes(const std::string& path) const override {
    const Json attributes = attributes_at(path);
    std::vector<std::string> names;
    for (const auto& attribute : as_object(attributes, "attributes").items()) names.push_back(attribute.key());
    return names;
  }

  arrays::ArrayHandle open(const arrays::Address& address) const override {
    if (!address.attribute.empty()) return attribute_of(member(attributes_at(address.path), address.attribute));
    const Json array = array_metadata(address.path);
    if (array.is_null()) return nullptr;
    return open_stored_array(store_, address.path,
                             is_version_3_ ? describe_version_3(array) : describe_version_2(array));
  }

 private:
  /// Null if it is absent.
  Json metadata(const std::string& path, const std::string& name) const {
    const Bytes text = store_->get(arrays::joined(path, name), limits::kMetadataBytes);
    return text ? parse_json(view_of(text)) : Json();
  }

  /// Null unless an array is there.
  Json array_metadata(const std::string& path) const {
    Json node = metadata(path, is_version_3_ ? "zarr.json" : ".zarray");
    if (is_version_3_ && text_member(node, "node_type") != "array") return {};
    return node;
  }

  Json attributes_at(const std::string& path) const {
    if (!is_version_3_) return metadata(path, ".zattrs");
    return member(metadata(path, "zarr.json"), "attributes");
  }

  const StorePtr store_;
  const bool is_version_3_;
};

}  // namespace

arrays::TreePtr open_tree(const Path& path) { return std::make_shared<ZarrTree>(open_store(path)); }

}  // namespace robospool::zarr
