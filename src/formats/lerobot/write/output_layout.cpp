#include "formats/lerobot/write/output_layout.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <arrow/type.h>

#include "formats/lerobot/companions/keyed_table.h"
#include "formats/lerobot/dataset.h"
#include "formats/lerobot/episode_records.h"
#include "formats/lerobot/write/existing.h"
#include "model/columns.h"
#include "model/customary_names.h"
#include "model/feature_roles.h"
#include "statistics/statistics.h"
#include "table/hf_features.h"

namespace robospool::lerobot::write {
namespace {

constexpr std::string_view kTask = "task";
constexpr size_t kHighestRank = 5;

std::optional<BuiltIn> built_in_named(std::string_view name) {
  const auto found = std::ranges::find(kBuiltInNames, name);
  if (found == kBuiltInNames.end()) return std::nullopt;
  return static_cast<BuiltIn>(found - kBuiltInNames.begin());
}

Placement made_up(std::string_view name) {
  Feature feature{.name = std::string(name), .dtype = DType::Int64, .added_for = std::string(kFormat)};
  if (name == kTask) feature.dtype = DType::String;
  if (name == "timestamp") feature.dtype = DType::Float32;
  feature.refers_to_tasks = name == "task_index";
  return {feature, feature.name};
}

/// A feature that is read back from the built-in column `name`.
Placement placed_on(const Feature& feature, std::string_view name) {
  const DType dtype = made_up(name).feature.dtype;
  return {feature, std::string(name), Packing::Plain, dtype == feature.dtype ? std::nullopt : std::optional(dtype)};
}

std::string wanted_key(const Feature& feature) {
  const Declaration* declaration = feature.declaration(kFormat);
  const bool is_declared = declaration != nullptr && !declaration->name.empty();
  const std::string& key = is_declared ? declaration->name : feature.name;
  if (feature.scope != Scope::Step) return key;
  // A policy takes whatever starts so for an input.
  const bool shows_future = !is_declared && key.starts_with("observation") && is_named_as_next(key);
  return (shows_future ? "next_" : "") + dotted_name(key);
}

bool is_one_number(const Feature& feature) {
  return feature.is_dense_numbers() && feature.dtype != DType::Bool && value_count(feature.shape) == 1;
}

/// Where a feature goes if the writer makes it anew, so that it needs no slot.
std::optional<Placement> remade(const Feature& feature, const Schema& schema) {
  if (feature.scope != Scope::Step) return std::nullopt;
  const std::optional<BuiltIn> built_in = built_in_named(feature.name);
  if (feature.added_for == kFormat && (built_in || feature.name == kTask)) return made_up(feature.name);
  if (feature.name == kTask && schema.task == kTask) {
    return Placement{feature, feature.name, feature.any_bytes ? Packing::EscapedText : Packing::Plain};
  }
  const Declaration* declaration = feature.declaration(kFormat);
  const bool is_renumbered = built_in >= BuiltIn::EpisodeIndex && declaration != nullptr &&
                             declaration->name == feature.name && is_one_number(feature);
  return is_renumbered ? std::optional(placed_on(feature, feature.name)) : std::nullopt;
}

/// lerobot gives these two keys their types, whatever info.json says.
bool is_language_key(std::string_view key) { return key == "language_persistent" || key == "language_events"; }

/// Whether a structure came from LeRobot, and can go back as it is.
bool is_native_structure(const Feature& feature) {
  return feature.dtype == DType::Other && feature.declaration(kFormat) != nullptr &&
         !hf_node(feature.type()).is_null() && feature.type()->ToString().find("dictionary<") == std::string::npos;
}

bool is_language(const Feature& feature) {
  return is_language_key(wanted_key(feature)) && is_native_structure(feature);
}

bool is_reserved(const std::string& key, const Feature& feature) {
  if (feature.scope == Scope::Step) {
    return built_in_named(key) || key == kTask || (is_language_key(key) && !is_language(feature));
  }
  return is_own_episode_column(key);
}

bool is_filled(const Shape& shape) {
  return std::ranges::all_of(shape, [](int64_t size) { return size > 0; });
}

/// lerobot loads whole numbers as int64.
bool fit_int64(const ArrayPtr& unsigned_values) {
  const ArrayPtr as_signed = numbers_from_bytes(DType::Int64, numbers_as_bytes(unsigned_values));
  return std::ranges::all_of(numbers_as_integers(as_signed), [](int64_t value) { return value >= 0; });
}

/// lerobot makes a tensor of each step value but a lone text, and the episode list of v2.1 is JSON.
bool fits_plainly(const Feature& feature, Version version) {
  if (feature.scope == Scope::Episode && version == Version::V30) {
    return feature.dtype != DType::Other || is_native_structure(feature);
  }
  if (feature.scope == Scope::Episode) {
    return (is_number(feature.dtype) || feature.dtype == DType::String) && feature.shape.empty();
  }
  if (feature.dtype == DType::String) return feature.shape.empty() || feature.shape == Shape{1};
  if (is_number(feature.dtype)) return is_filled(feature.shape) && feature.shape.size() <= kHighestRank;
  return version == Version::V30 && is_language(feature);
}

bool is_other_tasks(const Feature& feature) {
  return feature.name == kOtherTasks && feature.scope == Scope::Episode && feature.dtype == DType::String &&
         feature.shape.size() == 1 && feature.declaration(kFormat) == nullptr;
}

Slot slot_for(const Feature& feature, size_t position, Version version) {
  Slot slot{position, {feature, wanted_key(feature)}};
  if (feature.camera) return slot;
  if (feature.declaration(kTableDeclaration) != nullptr) slot.stored_in = StoredIn::KeyedTable;
  if (is_other_tasks(feature)) slot.stored_in = StoredIn::TaskList;
  slot.is_json_list =
      version == Version::V21 && feature.scope == Scope::Episode && is_list_of_labels(feature, slot.key());
  if (slot.stored_in != StoredIn::Column || slot.is_json_list) return slot;
  if (feature.scope == Scope::Step && is_one_number(feature)) slot.namesake = built_in_named(slot.key());
  if (!fits_plainly(feature, version)) {
    slot.placement.packing = pack_as_json(feature);
    slot.is_packed_in_parts = true;
  } else if (feature.any_bytes) {
    slot.placement.packing = Packing::EscapedText;
  } else if (feature.scope == Scope::Episode && version == Version::V21) {
    // JSON has one kind of integer and one of float.
    const DType read_back = is_integer(feature.dtype) ? DType::Int64
                            : is_float(feature.dtype) ? DType::Float64
                                                      : feature.dtype;
    if (read_back != feature.dtype) slot.placement.stored_dtype = read_back;
  }
  return slot;
}

/// Those that can have the key they want get it first.
void make_keys_unique(std::vector<Slot>& slots) {
  std::set<std::string> taken;
  std::vector<Slot*> displaced;
  for (Slot& slot : slots) {
    if (is_reserved(slot.key(), slot.feature()) || !taken.insert(slot.key()).second) displaced.push_back(&slot);
  }
  for (Slot* slot : displaced) {
    do {
      slot->placement.stored_name.insert(0, "source.");
    } while (!taken.insert(slot->key()).second);
  }
}

/// Gives a slot the packing that its column already has.
void follow_existing_column(Slot& slot, const ExistingFolder& folder) {
  const Feature& feature = slot.feature();
  slot.is_existing = true;
  if (feature.camera) return;
  slot.is_packed_in_parts = folder.is_packed_as_json(slot.key(), feature.scope);
  slot.is_json_list &= !slot.is_packed_in_parts;
  slot.placement.packing = slot.is_packed_in_parts ? Packing::JsonText
                           : feature.any_bytes     ? Packing::EscapedText
                                                   : Packing::Plain;
}

void require_same_storage(const Slot& slot, const Field& field) {
  const auto name = [](bool is_video, bool is_array) { return is_video ? "video" : is_array ? "arrays" : "pictures"; };
  const std::string_view stored = name(field.storage == Storage::Video, field.storage == Storage::Pixels);
  const std::string_view given = name(slot.is_video(), slot.is_pixel_array());
  if (stored == given) return;
  throw Error(ErrorKind::Usage, "the dataset holds it as {}, so the new episodes cannot have it as {}", stored, given)
      .at({.feature = slot.feature().name})
      .advise("Leave out --codec and --lossless.");
}

/// The step columns of an existing dataset are fixed: each gets a slot, and no other slot is written.
void follow_existing_steps(std::vector<Slot>& steps, const Schema& schema, const ExistingFolder& folder) {
  for (Slot& slot : steps) {
    if (slot.stored_in != StoredIn::Column) continue;
    if (const Field* field = folder.field(slot.key())) {
      follow_existing_column(slot, folder);
      if (slot.feature().camera) require_same_storage(slot, *field);
      slot.namesake.reset();
    } else if (slot.namesake) {
      slot.is_redundant = true;
    } else {
      throw Error(ErrorKind::Unsupported, "the episodes already here have no such column")
          .at({.file = folder.layout.root.str(), .feature = slot.feature().name})
          .advise("Leave it out with --drop.");
    }
  }
  for (const Feature& feature : schema.features) {
    const std::string key = wanted_key(feature);
    if (feature.scope != Scope::Step || built_in_named(key) || folder.field(key) == nullptr) continue;
    if (std::ranges::count(steps, key, &Slot::key) > 0 || !is_bookkeeping(role_of(feature))) continue;
    follow_existing_column(steps.emplace_back(Slot{std::nullopt, {feature, key}}), folder);
    steps.back().is_packed_in_parts = false;
  }
}

/// A key names a folder of videos.
void require_folder_name(const Slot& slot) {
  if (!slot.key().empty() && slot.key()[0] != '.' && slot.key().find('\0') == std::string::npos) return;
  throw Error(ErrorKind::Unsupported, "its name cannot be that of a folder of videos")
      .at({.feature = slot.key()})
      .advise("Give it another with --rename.");
}

/// A declared limit that makes no sense is not worth stopping for: it says nothing about the data.
int64_t declared_limit(const Json& declared, std::string_view key, int64_t unit, int64_t otherwise) {
  const Json& value = member(declared, key);
  const double limit = value.is_number() ? std::round(value.get<double>() * static_cast<double>(unit)) : 0;
  return limit >= 1 && limit < 1e15 ? static_cast<int64_t>(limit) : otherwise * unit;
}

double required_rate(const DatasetInfo& info) {
  if (info.fps) return *info.fps;
  throw Error(ErrorKind::Usage, "LeRobot needs a frame rate, and the source has none").advise("Give it with --fps.");
}

}  // namespace

bool Slot::is_video() const { return feature().camera && robospool::is_video(feature().camera->coding.value()); }

bool Slot::is_pixel_array() const { return feature().camera && feature().camera->coding == Coding::Raw; }

bool Slot::is_language() const { return write::is_language(feature()); }

bool Slot::has_statistics() const {
  return feature().camera ||
         (feature().is_dense_numbers() && stored_in == StoredIn::Column && !is_packed_as_json() && !is_redundant);
}

bool Slot::is_numbered_late() const { return !source || (feature().refers_to_tasks && !is_packed_as_json()); }

int64_t Slot::dimensions() const {
  if (!stored_statistics_shape.empty()) return value_count(stored_statistics_shape);
  const int64_t declared = dimensions_of(feature().shape);
  return declared > 0 ? declared : 3;  // A camera whose channels vary.
}

Shape Slot::statistics_shape() const {
  if (!stored_statistics_shape.empty()) return stored_statistics_shape;
  return feature().camera && !is_pixel_array() ? Shape{dimensions(), 1, 1} : Shape{dimensions()};
}

ArrayPtr Slot::packed(const ArrayPtr& values) const {
  return is_packed_in_parts || placement.packing == Packing::Plain ? values : pack(placement, values);
}

OutputLayout::OutputLayout(WriteSpec write_spec, Version format_version)
    : spec(std::move(write_spec)), version(format_version), fps(required_rate(spec.info)) {
  const Schema& schema = spec.info.schema;
  for (size_t i = 0; i < schema.features.size(); ++i) {
    const Feature& feature = schema.features[i];
    if (remade(feature, schema)) continue;
    (feature.scope == Scope::Step ? steps : fields).push_back(slot_for(feature, i, version));
  }
  make_keys_unique(steps);
  make_keys_unique(fields);
  for (const Slot& slot : steps) {
    if (slot.is_video()) require_folder_name(slot);
  }
  if (spec.existing) {
    existing = std::make_shared<const ExistingDataset>(spec.existing->info().root, spec.info.splits);
    follow_existing_steps(steps, spec.existing->schema(), existing->any_folder());
  }
  for (const std::string_view name : kBuiltInNames) steps.push_back({std::nullopt, made_up(name)});
  if (existing) {
    const ExistingFolder& folder = existing->any_folder();
    for (Slot& slot : steps) {
      if (const Field* field = folder.field(slot.key())) slot.stored_statistics_shape = folder.statistics_shape(*field);
    }
    for (Slot& slot : fields) {
      if (folder.has_episode_column(slot.key())) follow_existing_column(slot, folder);
    }
  }

  if (const auto found = spec.info.declarations.find(kFormat); found != spec.info.declarations.end()) {
    declared = found->second;
  }
  chunks_size = declared_limit(declared, "chunks_size", 1, 1000);
  data_file_bytes =
      spec.file_bytes > 0 ? spec.file_bytes : declared_limit(declared, "data_files_size_in_mb", kMiB, 100);
  video_file_bytes =
      spec.file_bytes > 0 ? spec.file_bytes : declared_limit(declared, "video_files_size_in_mb", kMiB, 200);
}

std::vector<Placement> OutputLayout::placements() const {
  const Schema& schema = spec.info.schema;
  std::vector<Placement> result;
  auto next_step = steps.begin();
  auto next_field = fields.begin();
  for (const Feature& feature : schema.features) {
    if (auto placement = remade(feature, schema)) {
      result.push_back(std::move(*placement));
      continue;
    }
    const Slot& slot = *(feature.scope == Scope::Step ? next_step : next_field)++;
    if (slot.stored_in == StoredIn::KeyedTable || slot.is_json_list) continue;
    result.push_back(slot.is_redundant ? placed_on(feature, kBuiltInNames[static_cast<size_t>(slot.namesake.value())])
                                       : slot.placement);
  }
  for (; next_step != steps.end() - kBuiltInNames.size(); ++next_step) result.push_back(next_step->placement);
  // A column of ours whose name belongs to a feature of the source is left unplaced, which hides it.
  const auto add_unless_taken = [&](std::string_view name) {
    const auto takes_it = [&](const Placement& placement) {
      return placement.feature.scope == Scope::Step &&
             (placement.feature.name == name || placement.stored_name == name);
    };
    if (std::ranges::none_of(result, takes_it)) result.push_back(made_up(name));
  };
  std::ranges::for_each(kBuiltInNames, add_unless_taken);
  add_unless_taken(kTask);
  return result;
}

bool can_stay_plain(const Slot& slot, const ArrayPtr& values, Version version) {
  const Feature& feature = slot.feature();
  const bool is_field = feature.scope == Scope::Episode;
  if (slot.is_packed_in_parts || slot.is_json_list || slot.stored_in != StoredIn::Column ||
      feature.dtype == DType::Other)
    return true;
  if (is_field && (version == Version::V30 || slot.is_existing)) return true;
  // A null in the episode list has no type, which matters only to a field from elsewhere.
  if (has_nulls(values)) return is_field && feature.declaration(kFormat) != nullptr;
  if (feature.dtype == DType::UInt64) return fit_int64(values);
  // JSON has no word for NaN.
  return !is_field || !is_float(feature.dtype) || std::isfinite(numbers_as_doubles(values).at(0));
}

}  // namespace robospool::lerobot::write
