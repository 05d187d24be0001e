#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

/// The spellings of features.json: a tree of nodes, today each `{"pythonClassName": ..., <content key>: {...}}`.
namespace robospool::rlds {

/// With this class TFDS gives the steps one by one, and not as columns.
inline constexpr std::string_view kStepsClass = "dataset_feature.Dataset";

/// What TFDS would refuse in a file that we can read, each as a phrase: "the unknown key 'fps'".
using Flaws = std::vector<std::string>;

/// A tree in any of the three forms that TFDS has written, in today's and without its flaws. A Translation becomes the
/// dictionary of texts that it is stored as.
Json modernised(const Json& tree, Flaws& flaws);

/// Protobuf's JSON writes keys in camelCase, and also reads them in snake_case.
std::string camel_case(std::string_view key);
/// It leaves the keys of inner objects alone.
Json with_camel_case_keys(const Json& object);

/// Removes the keys that are not among `known`, which has a space between each two.
void drop_unknown_keys(Json& object, std::string_view known, Flaws& flaws);

/// A node of the usual class for this content key, or of one from TFDS's features package, such as kStepsClass.
Json make_node(std::string_view content_key, Json content, std::string_view python_class = {});
Json shape_to_json(const std::vector<int64_t>& shape);

}  // namespace robospool::rlds
