#include "formats/rlds/feature_tree.h"

#include "base/limits.h"
#include "base/text.h"

namespace robospool::rlds {
namespace {

int64_t parse_size(const Json& value) {
  const int64_t size = as_integer(value, "a size");
  return size == -1 ? size : limits::check(size, limits::kValuesPerStep, "a declared size");
}

Shape parse_shape(const Json& content) {
  Shape shape;
  for (const Json& size : as_array(member(member(content, "shape"), "dimensions"), "dimensions")) {
    shape.push_back(parse_size(size));
  }
  limits::check(std::ssize(shape), limits::kNesting, "a shape's rank");
  int64_t values = 1;
  for (const int64_t size : shape) {
    if (size > 0) values = limits::check_product(values, size, limits::kValuesPerStep, "a tensor's size");
  }
  return shape;
}

DType parse_type(const Json& content, std::string_view otherwise) {
  const std::string name = text_member(content, "dtype", otherwise);
  if (name == "string" || name == "str" || name == "object") return DType::String;
  const auto dtype = parse_dtype(name);
  if (!dtype || !is_number(*dtype)) throw Error(ErrorKind::Unsupported, "the dtype '{}' cannot be read", name);
  return *dtype;
}

void parse_tensor(const Json& content, Leaf& leaf, std::string_view default_dtype = {}) {
  leaf.shape = parse_shape(content);
  leaf.dtype = parse_type(content, default_dtype);
  leaf.is_optional |= flag_member(content, "optional");
  const std::string encoding = lower_case(text_member(content, "encoding"));
  if (encoding.empty() || encoding == "none") return;
  if ((encoding != "bytes" && encoding != "zlib") || leaf.dtype == DType::String) {
    throw Error(ErrorKind::Unsupported, "{} with the encoding '{}' cannot be read", to_string(leaf.dtype), encoding);
  }
  leaf.storage = encoding == "bytes" ? Storage::Bytes : Storage::Zlib;
}

void parse_image(const Json& content, Leaf& leaf) {
  if (leaf.scope == Scope::Episode || !leaf.sequences.empty()) {
    leaf.dtype = DType::Binary;
    return;
  }
  leaf.storage = Storage::Picture;
  leaf.holds_labels = content.contains("label") || flag_member(content, "useColormap");
  leaf.shape = parse_shape(content);
  leaf.dtype = parse_type(content, "uint8");
  leaf.coding = parse_coding(text_member(content, "encodingFormat"));
  if (leaf.coding != Coding::Jpeg && leaf.coding != Coding::Png) leaf.coding.reset();
  const bool is_pixel = leaf.dtype == DType::UInt8 || leaf.dtype == DType::UInt16 || leaf.dtype == DType::Float32;
  if (!is_pixel || leaf.shape.size() != 3 || leaf.shape[2] == 0 || leaf.shape[2] > 4) {
    throw Error(ErrorKind::Corrupt, "an Image cannot be {} {}", to_string(leaf.dtype), to_string(leaf.shape));
  }
  for (const int64_t side : leaf.shape) {
    if (side != -1) limits::check(side, limits::kPictureSide, "a picture's side");
  }
}

void parse_labels(const Json& content, const std::string& file_stem, Leaf& leaf) {
  leaf.labels_file = file_stem + ".labels.txt";
  leaf.label_count = integer_member(content, "numClasses").value_or(0);
}

Leaf parse_leaf(const Json& node, Leaf leaf, const std::string& file_stem) {
  if (node.contains("tensor")) {
    parse_tensor(node["tensor"], leaf);
  } else if (node.contains("text")) {
    leaf.dtype = DType::String;
  } else if (node.contains("image")) {
    parse_image(node["image"], leaf);
    if (node["image"].contains("label")) parse_labels(node["image"]["label"], file_stem, leaf);
  } else if (node.contains("video")) {
    const Json& sizes = as_array(member(member(node["video"], "shape"), "dimensions"), "dimensions");
    leaf.sequences.push_back(sizes.empty() ? -1 : parse_size(sizes[0]));
    leaf.dtype = DType::Binary;
  } else if (node.contains("classLabel")) {
    leaf.dtype = DType::Int64;
    parse_labels(node["classLabel"], file_stem, leaf);
  } else if (flag_member(member(node, "audio"), "lazyDecode")) {
    leaf.dtype = DType::Binary;
  } else if (node.contains("audio")) {
    parse_tensor(node["audio"], leaf, "int64");
  } else if (node.contains("boundingBox")) {
    leaf.shape = {4};
  } else {
    throw Error(ErrorKind::Unsupported, "only its own Python code can read the feature class '{}'",
                text_member(node, "pythonClassName"));
  }
  return leaf;
}

/// A leaf that we cannot read does not stand in the way of the others.
Leaf parse_leaf_or_refuse(const Json& node, Leaf leaf, const std::string& file_stem) {
  try {
    return parse_leaf(node, leaf, file_stem);
  } catch (Error& error) {
    error.at({.feature = leaf.key});
    if (error.kind() != ErrorKind::Unsupported) throw;
    leaf.dtype = DType::Binary;
    leaf.refusal = error.advise("Leave the feature out with --drop.");
    return leaf;
  }
}

/// `above` has what the nodes above this one say of its leaves.
void collect(const Json& node, Leaf above, const std::string& file_stem, std::vector<Leaf>& leaves) {
  if (node.contains("featuresDict")) {
    for (const auto& [name, child] : as_object(member(node["featuresDict"], "features"), "features").items()) {
      Leaf below = above;
      below.key = above.key.empty() ? name : above.key + "/" + name;
      const bool is_steps = above.key.empty() && name == kSteps && has_steps(node);
      if (is_steps) below.scope = Scope::Step;
      collect(is_steps ? child["sequence"]["feature"] : child, std::move(below),
              (file_stem.empty() ? "" : file_stem + "-") + replaced(name, "/", "."), leaves);
    }
  } else if (node.contains("sequence")) {
    const Json& description = member(node, "description");
    if (above.scope == Scope::Episode && above.sequences.empty() && description == Json(kOptionalDescription)) {
      above.is_optional = true;
    } else {
      above.sequences.push_back(parse_size(member(node["sequence"], "length")));
    }
    collect(member(node["sequence"], "feature"), std::move(above), file_stem, leaves);
  } else {
    leaves.push_back(parse_leaf_or_refuse(node, std::move(above), file_stem));
    limits::check(std::ssize(leaves), limits::kFeatures, "the number of features");
  }
}

}  // namespace

const Json& steps_sequence(const Json& tree) {
  return member(member(member(member(tree, "featuresDict"), "features"), kSteps), "sequence");
}

bool has_steps(const Json& tree) { return member(steps_sequence(tree), "feature").contains("featuresDict"); }

std::vector<Leaf> leaves_of(const Json& tree) {
  std::vector<Leaf> leaves;
  collect(tree, {.scope = Scope::Episode}, "", leaves);
  return leaves;
}

}  // namespace robospool::rlds
