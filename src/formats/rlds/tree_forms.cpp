#include "formats/rlds/tree_forms.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/rlds/leaf.h"

namespace robospool::rlds {
namespace {

/// One of the messages that a node may hold, as of TFDS 4.9.
struct NodeKind {
  std::string_view content_key;
  std::string_view usual_class;
  std::string_view class_names;
  std::string_view fields;
};

constexpr auto kKinds = std::to_array<NodeKind>({
    {"featuresDict", "features_dict.FeaturesDict", "FeaturesDict", "features"},
    {"sequence", "sequence_feature.Sequence", "Sequence Dataset", "feature length"},
    {"tensor", "tensor_feature.Tensor", "Tensor Scalar", "shape dtype encoding minimum maximum optional"},
    {"text", "text_feature.Text", "Text", ""},
    {"image", "image_feature.Image", "Image LabeledImage", "shape dtype encodingFormat useColormap label"},
    {"video", "video_feature.Video", "Video", "shape dtype encodingFormat useColormap ffmpegExtraArgs"},
    {"classLabel", "class_label_feature.ClassLabel", "ClassLabel", "numClasses"},
    {"audio", "audio_feature.Audio", "Audio", "shape dtype fileFormat sampleRate encoding lazyDecode"},
    {"boundingBox", "bounding_boxes.BBoxFeature", "BBoxFeature", "shape dtype bboxFormat"},
    {"translation", "translation_feature.Translation", "Translation", "languages variableLanguagesPerExample"},
});

bool is_among(std::string_view word, std::string_view words) { return std::ranges::count(split(words, ' '), word) > 0; }

std::string full_class(std::string_view name) { return fmt::format("tensorflow_datasets.core.features.{}", name); }

/// The oldest form's content holds a Python constructor's arguments.
Json content_from_arguments(const NodeKind& kind, const Json& arguments) {
  if (kind.content_key == "featuresDict") return {{"features", arguments}};
  Json content = Json::object();
  if (kind.content_key == "sequence") content["length"] = "-1";
  if (kind.content_key == "video") content["dtype"] = "uint8";
  if (kind.content_key == "audio") content["encoding"] = "NONE";
  const Json named = with_camel_case_keys(arguments);
  for (const auto& [name, value] : named.items()) {
    if (value.is_null() || !is_among(name, kind.fields)) continue;
    content[name] = value;
    if (name != "shape") continue;
    std::vector<int64_t> shape;
    for (const Json& size : as_array(value, name)) shape.push_back(size.is_null() ? -1 : as_integer(size, name));
    content[name] = shape_to_json(shape);
  }
  return content;
}

/// The content of a class that is not TFDS's own stays opaque, as TFDS keeps it.
Json node_from_class(const std::string& python_class, Json content, bool is_message) {
  if (content.is_string()) content = parse_json(content.get<std::string>());
  const auto* kind = std::ranges::find_if(
      kKinds, [&](const NodeKind& one) { return is_among(split(python_class, '.').back(), one.class_names); });
  if (kind == kKinds.end()) return {{"pythonClassName", python_class}, {"jsonFeature", {{"json", dump_json(content)}}}};
  return {{"pythonClassName", python_class},
          {std::string(kind->content_key), is_message ? content : content_from_arguments(*kind, content)}};
}

Json node_in_todays_form(const Json& stored) {
  if (stored.contains("type") && stored.contains("content")) {
    return node_from_class(text_member(stored, "type"), stored["content"], !text_member(stored, "proto_cls").empty());
  }
  Json node = with_camel_case_keys(stored);
  if (node.contains("jsonFeature")) {
    return node_from_class(text_member(node, "pythonClassName"), member(node["jsonFeature"], "json"), false);
  }
  if (node.contains("scalar")) node["tensor"] = Json(node["scalar"]);
  return node;
}

Json expanded_translation(const Json& content) {
  const bool varies = flag_member(content, "variableLanguagesPerExample");
  const Json names = varies ? Json{"language", "translation"} : as_array(member(content, "languages"), "languages");
  Json texts = Json::object();
  for (const Json& name : names) texts[as_text(name, "a language")] = make_node("text", Json::object());
  Json node = make_node("featuresDict", {{"features", std::move(texts)}});
  return varies ? make_node("sequence", {{"feature", std::move(node)}, {"length", "-1"}}) : node;
}

Json modernised(const Json& stored, std::string_view name, int64_t depth, Flaws& flaws) {
  limits::check(depth, limits::kNesting, "the depth of the feature tree");
  Json node = node_in_todays_form(stored);
  const auto* kind = std::ranges::find_if(kKinds, [&](const NodeKind& one) { return node.contains(one.content_key); });
  if (kind == kKinds.end()) return node;
  const std::string key(kind->content_key);
  drop_unknown_keys(node, "pythonClassName description valueRange " + key, flaws);
  if (text_member(node, "pythonClassName").empty()) {
    flaws.emplace_back("a feature without a pythonClassName");
    const bool is_steps = depth == 1 && name == kSteps && key == "sequence";
    node["pythonClassName"] = full_class(is_steps ? kStepsClass : kind->usual_class);
  }
  Json& content = node[key] = with_camel_case_keys(node[key]);
  drop_unknown_keys(content, kind->fields, flaws);
  if (key == "translation") return expanded_translation(content);
  if (key == "sequence") {
    if (member(content, "length").is_null()) {
      flaws.emplace_back("a sequence without a length, which means a length of 0");
      content["length"] = "-1";
    }
    content["feature"] = modernised(member(content, "feature"), "", depth + 1, flaws);
  }
  if (key == "featuresDict" && !as_object(member(content, "features"), "features").empty()) {
    for (const auto& item : content["features"].items())
      item.value() = modernised(item.value(), item.key(), depth + 1, flaws);
  }
  return node;
}

}  // namespace

Json modernised(const Json& tree, Flaws& flaws) { return modernised(tree, "", 0, flaws); }

std::string camel_case(std::string_view key) {
  std::string camel;
  for (const std::string_view word : split(key, '_')) {
    const size_t start = camel.size();
    camel += word;
    if (start > 0 && !word.empty()) camel[start] = static_cast<char>(std::toupper(static_cast<uint8_t>(word[0])));
  }
  return camel;
}

Json with_camel_case_keys(const Json& object) {
  Json result = Json::object();
  for (const auto& [key, value] : as_object(object, "a description").items()) result[camel_case(key)] = value;
  return result;
}

void drop_unknown_keys(Json& object, std::string_view known, Flaws& flaws) {
  for (auto item = object.begin(); item != object.end();) {
    if (!item.key().empty() && is_among(item.key(), known)) {
      ++item;
    } else {
      flaws.push_back(fmt::format("the unknown key '{}'", item.key()));
      item = object.erase(item);
    }
  }
}

Json make_node(std::string_view content_key, Json content, std::string_view python_class) {
  if (python_class.empty()) python_class = std::ranges::find(kKinds, content_key, &NodeKind::content_key)->usual_class;
  return {{"pythonClassName", full_class(python_class)}, {std::string(content_key), std::move(content)}};
}

Json shape_to_json(const std::vector<int64_t>& shape) {
  Json json = Json::object();
  for (const int64_t size : shape) json["dimensions"].push_back(std::to_string(size));
  return json;
}

}  // namespace robospool::rlds
