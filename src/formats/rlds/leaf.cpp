#include "formats/rlds/leaf.h"

#include <algorithm>
#include <array>

#include "model/customary_names.h"
#include "model/feature_roles.h"

namespace robospool::rlds {
namespace {

std::string_view flat_suffix(const Leaf& leaf) { return leaf.length_list_count() > 0 ? "/ragged_flat_values" : ""; }

/// The step fields that RLDS defines, and the paraphrases of DROID and those who copied its layout.
constexpr auto kStandardRoles = std::to_array<std::pair<std::string_view, Role>>({
    {"steps/is_first", Role::FirstFlag},
    {"steps/is_last", Role::LastFlag},
    {"steps/is_terminal", Role::Outcome},
    {"steps/reward", Role::Reward},
    {"steps/discount", Role::Discount},
    {"steps/language_instruction_2", Role::FromTask},
    {"steps/language_instruction_3", Role::FromTask},
});

}  // namespace

bool Leaf::is_camera() const {
  return storage == Storage::Picture || (may_be_camera && scope == Scope::Step && sequences.empty() &&
                                         is_fixed(shape) && looks_like_picture(dtype, shape));
}

Shape Leaf::whole_shape() const {
  Shape whole = sequences;
  whole.insert(whole.end(), shape.begin(), shape.end());
  return whole;
}

ListKind Leaf::list_kind() const {
  if (storage != Storage::Values || !is_number(dtype)) return ListKind::Strings;
  return is_float(dtype) ? ListKind::Floats : ListKind::Integers;
}

bool Leaf::stores_shapes() const { return storage != Storage::Picture && std::ranges::count(shape, -1) > 1; }

size_t Leaf::length_list_count() const {
  return scope == Scope::Step || sequences.empty() ? sequences.size() : sequences.size() - 1;
}

std::string Leaf::values_key() const {
  return fmt::format("{}{}{}", key, stores_shapes() ? "/value" : "", flat_suffix(*this));
}

std::string Leaf::shapes_key() const { return fmt::format("{}/shape{}", key, flat_suffix(*this)); }

std::string Leaf::lengths_key(size_t list, bool of_shapes) const {
  return fmt::format("{}{}/ragged_row_lengths_{}", key, of_shapes ? "/shape" : stores_shapes() ? "/value" : "", list);
}

Feature feature_of(const Leaf& leaf) {
  const std::string_view name = std::string_view(leaf.key).substr(leaf.scope == Scope::Step ? kSteps.size() + 1 : 0);
  Feature feature{.name = leaf.is_camera() ? camera_name(name) : dotted_name(name),
                  .stored_name = leaf.key,
                  .scope = leaf.scope,
                  .dtype = leaf.dtype,
                  .shape = leaf.whole_shape(),
                  .any_bytes = leaf.dtype == DType::String};
  Declaration& declaration = feature.declarations[std::string(kFormatName)];
  declaration.name = leaf.key;
  if (leaf.is_camera()) {
    declaration.coding = leaf.storage == Storage::Picture ? leaf.coding : Coding::Raw;
    feature.camera = Camera{.coding = declaration.coding, .is_depth = leaf.dtype != DType::UInt8 && leaf.shape[2] == 1};
    feature.camera->is_exact =
        leaf.storage != Storage::Picture || leaf.holds_labels || is_named_as_label_picture(feature.name);
  }
  if (!leaf.class_names.empty() && leaf.is_class_label()) {
    if (role_of(feature) != Role::None) feature.roles = roles_of(feature);  // A flag of success is still that.
    feature.label_table = leaf.key;
  } else if (!leaf.class_names.empty()) {
    declaration.detail["class_names"] = leaf.class_names;  // Pixels are not renumbered, so merged sources must agree.
  }
  for (const auto& [key, role] : kStandardRoles) {
    if (leaf.key == key) try_declare_role(feature, {role});
  }
  return feature;
}

}  // namespace robospool::rlds
