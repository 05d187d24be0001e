#include "formats/rlds/write/layout.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include <fmt/ranges.h>

#include "base/text.h"
#include "formats/rlds/feature_tree.h"
#include "formats/rlds/metadata.h"
#include "formats/rlds/tree_forms.h"
#include "model/customary_names.h"
#include "model/writer.h"

namespace robospool::rlds {
namespace {

using LeavesByKey = std::map<std::string, Leaf>;

constexpr std::string_view kCameraPrefix = "observation.images.";

Json dictionary_node() { return make_node("featuresDict", {{"features", Json::object()}}); }

Json sequence_node(Json feature, int64_t length, std::string_view python_class = {}) {
  return make_node("sequence", {{"feature", std::move(feature)}, {"length", std::to_string(length)}}, python_class);
}

Json tensor_node(DType dtype, const Shape& shape, std::string_view encoding) {
  return make_node("tensor", {{"shape", shape_to_json(shape)}, {"dtype", to_string(dtype)}, {"encoding", encoding}});
}

Json& children_of(Json& dictionary) { return dictionary["featuresDict"]["features"]; }
Json& steps_of(Json& tree) { return children_of(tree)[std::string(kSteps)]["sequence"]["feature"]; }

Json empty_tree() {
  Json tree = dictionary_node();
  children_of(tree)[std::string(kSteps)] = sequence_node(dictionary_node(), -1, kStepsClass);
  return tree;
}

Json camera_node(const Feature& feature) {
  const Coding coding = feature.camera->coding.value();
  if (coding == Coding::Raw) return tensor_node(feature.dtype, feature.shape, "bytes");
  const int64_t channels = feature.shape[2];
  if (feature.dtype == DType::Float32 && channels != 1) {
    throw Error(ErrorKind::Unsupported, "RLDS holds float pictures only if they have one channel")
        .at({.feature = feature.name})
        .advise("Leave it out with --drop.");
  }
  Json content = {{"shape", shape_to_json(feature.shape)}, {"dtype", to_string(feature.dtype)}};
  if (channels > 0) content["encodingFormat"] = to_string(coding);  // TFDS takes none with unknown channels.
  return make_node("image", std::move(content));
}

Json values_node(const Feature& feature) {
  const Shape& shape = feature.shape;
  const auto after_varying = std::find(shape.rbegin(), shape.rend(), -1).base();
  const Shape fixed(after_varying, shape.end());
  Shape varying(shape.begin(), after_varying);
  const bool is_hollow = value_count(fixed) == 0;
  // TFDS gives a dense tensor for this, which is handier than the ragged one that it gives for a Sequence.
  if (is_number(feature.dtype) && varying.size() == 1 && !is_hollow) return tensor_node(feature.dtype, shape, "bytes");

  Json node;
  if (is_number(feature.dtype)) {
    // A list of floats has only 32 bits to each, and a list without values cannot tell its steps. But trainers leave
    // the steps undecoded, and would get bytes there as text.
    const bool needs_bytes = (feature.dtype == DType::Float64 && feature.scope == Scope::Episode) || is_hollow;
    node = tensor_node(feature.dtype, fixed, needs_bytes ? "bytes" : "none");
  } else if (feature.dtype == DType::String && fixed.empty()) {
    node = make_node("text", Json::object());
  } else {
    node = tensor_node(DType::String, fixed, "none");
  }
  // TFDS cannot read Sequences within each other unless two of them vary, counting `steps`.
  if (feature.scope == Scope::Episode && std::ranges::count(varying, -1) == 1) std::ranges::fill(varying, -1);
  for (auto size = varying.rbegin(); size != varying.rend(); ++size) {
    node = sequence_node(std::move(node), *size);
  }
  return node;
}

Json node_for(const Placement& placement) {
  if (placement.feature.camera) return camera_node(placement.feature);
  if (placement.packing == Packing::JsonText) return values_node({.dtype = DType::String});
  return values_node(placement.feature);
}

bool fits(const Feature& feature, const Leaf& leaf) {
  if (leaf.refusal) return false;
  if (feature.camera || leaf.is_camera()) return feature.camera && leaf.is_camera();
  return feature.scope == leaf.scope && feature.dtype == leaf.dtype && feature.shape == leaf.whole_shape();
}

/// Whether a feature that no longer fits its leaf can take the leaf's place under another node.
bool can_replace(const Feature& feature, const Leaf& leaf) {
  return !leaf.refusal && !feature.camera && !leaf.is_camera() && feature.scope == leaf.scope && leaf.sequences.empty();
}

void replace_node(Json& node, Json replacement) {
  if (node.contains("description")) replacement["description"] = node["description"];
  node = std::move(replacement);
}

/// Brings a camera's old node up to date with the pictures that will be written.
void refit_camera(Json& node, const Feature& feature, const Leaf& leaf) {
  const bool is_raw = feature.camera->coding == Coding::Raw;
  const bool is_alike =
      is_raw != (leaf.storage == Storage::Picture) && feature.dtype == leaf.dtype && feature.shape[2] == leaf.shape[2];
  if (is_alike && feature.camera->coding == feature.declaration(kFormatName)->coding) {
    node[is_raw ? "tensor" : "image"]["shape"] = shape_to_json(feature.shape);
    return;
  }
  replace_node(node, camera_node(feature));
}

/// Keeps the leaves for which `keep(key, node)` holds. Returns whether the node itself stays.
template <typename Keep>
bool prune(Json& node, const std::string& key, const Keep& keep) {
  if (node.contains("sequence")) return prune(node["sequence"]["feature"], key, keep) || key == kSteps;
  if (!node.contains("featuresDict")) return keep(key, node);
  if (member(node["featuresDict"], "features").empty()) return true;
  Json& children = children_of(node);
  for (auto child = children.begin(); child != children.end();) {
    const bool stays = prune(child.value(), key.empty() ? child.key() : key + "/" + child.key(), keep);
    child = stays ? std::next(child) : children.erase(child);
  }
  return !children.empty();
}

/// The key that a feature's name suggests, for one that no old tree declares.
std::string natural_key(const Feature& feature, const Schema& schema) {
  std::string name = feature.name;
  if (feature.camera && name.starts_with(kCameraPrefix)) {
    const std::string shorter = "observation." + name.substr(kCameraPrefix.size());
    if (!schema.find(shorter, feature.scope)) name = shorter;
  }
  const bool is_step_task = name == "task" && name == schema.task && feature.scope == Scope::Step;
  if (is_step_task && !schema.find("language_instruction")) return std::string(kInstructionKey);
  return (feature.scope == Scope::Step ? "steps/" : "") + replaced(name, ".", "/");
}

/// Adds new leaves to a tree, as deep in dictionaries as their keys and the other leaves allow.
class LeafInserter {
 public:
  /// No dictionary is made at one of `leaf_keys`, and no leaf at one of `taken`.
  LeafInserter(Json& tree, std::set<std::string> leaf_keys, std::set<std::string> taken)
      : tree_(tree), leaf_keys_(std::move(leaf_keys)), taken_(std::move(taken)) {
    leaf_keys_.insert("robospool");  // See Leaf::exact_key().
  }

  /// Returns the key that it got.
  std::string insert(Scope scope, std::string_view wanted, Json node) {
    std::string above = scope == Scope::Step ? "steps/" : "";
    std::string_view rest = wanted.substr(above.size());
    Json* children = &children_of(scope == Scope::Step ? steps_of(tree_) : tree_);
    for (size_t slash = rest.find('/'); slash > 0 && slash < rest.size() - 1; slash = rest.find('/')) {
      const std::string name(rest.substr(0, slash));
      if (leaf_keys_.contains(above + name)) break;
      if (!children->contains(name)) (*children)[name] = dictionary_node();
      if (!(*children)[name].contains("featuresDict")) break;
      children = &children_of((*children)[name]);
      above += name + "/";
      rest.remove_prefix(slash + 1);
    }
    const std::string stem = replaced(rest, "/", ".");
    std::string name = stem;
    for (int n = 2; name.empty() || children->contains(name) || taken_.contains(above + name); ++n) {
      name = fmt::format("{}_{}", stem, n);
    }
    (*children)[name] = std::move(node);
    return *taken_.insert(above + name).first;
  }

 private:
  Json& tree_;
  std::set<std::string> leaf_keys_;
  std::set<std::string> taken_;
};

LeavesByKey leaves_by_key(const Json& tree) {
  LeavesByKey leaves;
  for (Leaf& leaf : leaves_of(tree)) leaves[leaf.key] = std::move(leaf);
  return leaves;
}

/// A ClassLabel's are its feature's table, to which a merge may have added. Others are as they were read.
std::vector<std::string> class_names_for(const Leaf& leaf, const Feature& feature, const DatasetInfo& info) {
  std::vector<std::string> names;
  if (leaf.labels_file.empty()) return names;
  if (const auto* table = info.table_of(feature); leaf.is_class_label() && table != nullptr) names = *table;
  if (names.empty()) {
    for (const Json& name : as_array(member(member(declaration_of(info), "labels"), leaf.key), "labels")) {
      names.push_back(as_text(name, "a label"));
    }
  }
  for (const std::string& name : names) {
    if (!name.empty() && trimmed(name) == name && name.find('\n') == name.npos) continue;
    throw Error(ErrorKind::Unsupported, "a file of labels cannot hold the class name {}", dump_json(name))
        .at({.feature = feature.name})
        .advise("Leave it out with --drop, or write another format.");
  }
  return names;
}

/// Prunes the tree to the features that it declares, and gives those their keys. A dictionary of actions gives way to
/// a feature named `action`, which trainers seek under that key.
void keep_declared(Layout& layout, const LeavesByKey& declared, const DatasetInfo& info) {
  const auto action = info.schema.find(kMainAction, Scope::Step);
  const Declaration* of_action = action ? info.schema.features[*action].declaration(kFormatName) : nullptr;
  const bool has_new_action = action && (of_action == nullptr || !declared.contains(of_action->name));
  std::map<std::string, const Placement*> kept;
  for (Placement& placement : layout.placements) {
    const Declaration* declaration = placement.feature.declaration(kFormatName);
    const auto leaf = declaration ? declared.find(declaration->name) : declared.end();
    if (leaf == declared.end() || (has_new_action && leaf->first.starts_with("steps/action/"))) continue;
    if (!fits(placement.feature, leaf->second) && !can_replace(placement.feature, leaf->second)) continue;
    if (kept.emplace(leaf->first, &placement).second) placement.stored_name = leaf->first;
  }
  prune(layout.tree, "", [&](const std::string& key, Json& node) {
    const auto found = kept.find(key);
    if (found == kept.end()) return false;
    const Feature& feature = found->second->feature;
    if (feature.camera) refit_camera(node, feature, declared.at(key));
    if (!fits(feature, declared.at(key))) replace_node(node, node_for(*found->second));
    if (node.contains("classLabel")) {
      const size_t classes = class_names_for(declared.at(key), feature, info).size();
      if (classes > 0) node["classLabel"]["numClasses"] = std::to_string(classes);
    }
    return true;
  });
}

void insert_the_rest(Layout& layout, const Schema& schema) {
  std::set<std::string> leaf_keys;
  std::set<std::string> taken;
  for (const Placement& placement : layout.placements) {
    leaf_keys.insert(placement.stored_name.empty() ? natural_key(placement.feature, schema) : placement.stored_name);
    taken.insert(placement.stored_name);
  }
  LeafInserter inserter(layout.tree, std::move(leaf_keys), std::move(taken));
  for (Placement& placement : layout.placements) {
    if (!placement.stored_name.empty()) continue;
    const Feature& feature = placement.feature;
    placement.stored_name = inserter.insert(feature.scope, natural_key(feature, schema), node_for(placement));
  }
}

/// RLDS asks for both flags, but a dataset that was RLDS without one goes back as it was.
void add_flags(Layout& layout, const Schema& schema, const LeavesByKey& declared) {
  const bool has_step_features = std::ranges::count(schema.features, Scope::Step, &Feature::scope) > 0;
  for (const std::string name : {"is_first", "is_last"}) {
    const bool did_without = !declared.empty() && !declared.contains("steps/" + name) && has_step_features;
    if (did_without || schema.find(name, Scope::Step)) continue;
    layout.placements.push_back({{.name = name, .dtype = DType::Bool, .added_for = std::string(kFormatName)}});
  }
}

/// Trainers need an instruction in the steps, if only an empty one. A dataset that was RLDS without goes back as it
/// was.
bool add_task_copy(Json& tree, const DatasetInfo& info, const LeavesByKey& declared) {
  const auto task = info.schema.task_position();
  const bool was_rlds = task ? info.schema.features[*task].declaration(kFormatName) != nullptr : !declared.empty();
  if (was_rlds && !flag_member(declaration_of(info), kTaskCopyKey)) return false;
  const std::string name(kInstructionKey.substr(kSteps.size() + 1));
  return children_of(steps_of(tree)).emplace(name, values_node({.dtype = DType::String})).second;
}

/// TFDS has an `optional` flag, but older releases refuse a file with it, and newer ones read an absent value as false
/// or as the lowest number. Every release reads an absent Sequence as empty.
Json optional_node(Json node) {
  Json sequence = sequence_node(std::move(node), -1);
  sequence["description"] = kOptionalDescription;
  return sequence;
}

Placement placement_of_new_field(const Feature& feature) {
  if (feature.scope == Scope::Step) {
    throw Error(ErrorKind::Unsupported, "the episodes that the dataset has lack this step feature")
        .at({.feature = feature.name})
        .advise(fmt::format("Leave it out with --drop {}.", shell_quoted(feature.name)));
  }
  // optional_node() must not be around another Sequence, since that changes how the values are stored.
  const bool is_plain = feature.dtype != DType::Other && !values_node(feature).contains("sequence");
  return {feature, "", is_plain ? Packing::Plain : pack_as_json(feature)};
}

/// The leaf that the reader inferred for a key which features.json lacks.
Leaf undeclared_leaf(const Feature& feature) {
  return {.key = feature.stored_name,
          .scope = feature.scope,
          .shape = feature.shape,
          .dtype = feature.dtype,
          .is_optional = true,
          .is_declared = false};
}

Placement placement_in(const Leaf& leaf, const Feature& feature) {
  if (leaf.refusal) throw Error(*leaf.refusal);
  if (feature.camera && (feature.camera->coding == Coding::Raw) == (leaf.storage == Storage::Picture)) {
    throw Error(ErrorKind::Usage, "the dataset holds this camera as {}, and so must the new episodes",
                leaf.storage == Storage::Picture ? "picture files" : "bare pixels")
        .at({.feature = feature.name});
  }
  const bool holds_one_text = leaf.dtype == DType::String && leaf.whole_shape().empty();
  const bool is_one_text = (feature.dtype == DType::String || feature.dtype == DType::Binary) && feature.shape.empty();
  return {feature, leaf.key, holds_one_text && !is_one_text ? Packing::JsonText : Packing::Plain};
}

}  // namespace

const Json& declaration_of(const DatasetInfo& info) {
  static const Json kNone;
  const auto found = info.declarations.find(kFormatName);
  return found == info.declarations.end() ? kNone : found->second;
}

bool is_boundary_flag(const Feature& feature) {
  return (feature.name == "is_first" || feature.name == "is_last") && feature.scope == Scope::Step &&
         is_number(feature.dtype) && (feature.shape.empty() || feature.shape == Shape{1});
}

Layout extend_layout(Json tree, const Schema& existing, const DatasetInfo& info) {
  const Schema& schema = info.schema;
  Layout layout{.tree = std::move(tree), .schema = schema};
  const auto current_leaves = [&] {
    Flaws ignored;
    return leaves_by_key(modernised(layout.tree, ignored));
  };
  LeavesByKey unfilled = current_leaves();
  std::set<std::string> keys;
  for (const Feature& feature : existing.features) keys.insert(feature.stored_name);
  LeafInserter inserter(layout.tree, keys, keys);

  for (const Feature& feature : schema.features) {
    if (const auto position = existing.find(feature.name, feature.scope)) {
      const Feature& old = existing.features[*position];
      const auto declared = unfilled.extract(old.stored_name);
      layout.leaves.push_back(declared ? declared.mapped() : undeclared_leaf(old));
      if (layout.leaves.back().is_class_label())
        require_known_classes(feature, std::max<int64_t>(layout.leaves.back().label_count, 0), info);
      layout.placements.push_back(placement_in(layout.leaves.back(), feature));
    } else {
      Placement& placement = layout.placements.emplace_back(placement_of_new_field(feature));
      placement.stored_name =
          inserter.insert(Scope::Episode, natural_key(feature, schema), optional_node(node_for(placement)));
      layout.leaves.push_back(current_leaves().at(placement.stored_name));
    }
  }
  for (const auto& [key, leaf] : unfilled) {
    if (key == kInstructionKey && flag_member(declaration_of(info), kTaskCopyKey)) {
      layout.task_copy = leaf;
      continue;
    }
    if (!is_boundary_flag(feature_of(leaf))) {
      throw Error(ErrorKind::Unsupported, "the new episodes lack '{}', which features.json declares", key);
    }
    layout.leaves.push_back(leaf);
    layout.placements.push_back({feature_of(leaf), key});
  }
  return layout;
}

Layout lay_out(const DatasetInfo& info) {
  const Json& old_tree = member(declaration_of(info), "features");
  Flaws mended;
  Layout layout{.tree = has_steps(old_tree) ? modernised(old_tree, mended) : empty_tree(), .schema = info.schema};
  const LeavesByKey declared = leaves_by_key(layout.tree);
  for (const Feature& feature : info.schema.features) {
    layout.placements.push_back({feature, "", feature.dtype == DType::Other ? pack_as_json(feature) : Packing::Plain});
  }
  add_flags(layout, info.schema, declared);
  keep_declared(layout, declared, info);
  insert_the_rest(layout, info.schema);
  const bool copies_task = add_task_copy(layout.tree, info, declared);
  const LeavesByKey leaves = leaves_by_key(layout.tree);
  if (copies_task) layout.task_copy = leaves.at(std::string(kInstructionKey));
  for (const Placement& placement : layout.placements) {
    Leaf& leaf = layout.leaves.emplace_back(leaves.at(placement.stored_name));
    leaf.class_names = class_names_for(leaf, placement.feature, info);
  }
  return layout;
}

}  // namespace robospool::rlds
