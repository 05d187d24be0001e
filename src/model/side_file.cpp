#include "model/side_file.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "base/file.h"
#include "base/limits.h"
#include "media/pixels.h"
#include "model/feature_json.h"
#include "model/feature_roles.h"

namespace robospool {
namespace {

constexpr int64_t kSideFileVersion = 1;
constexpr std::string_view kAttachmentFolder = "robospool-attachments";
constexpr const char* kWithoutIt = "Restore this file, or move it away to read the data as it is stored.";
/// Added by read_side_file(), and never stored.
constexpr std::string_view kFolderKey = "found_in";
/// In the order of Packing.
constexpr std::array<std::string_view, 3> kPackingNames = {"plain", "escaped", "json"};

Json placement_to_json(const Placement& placement) {
  Json json = feature_to_json(placement.feature);
  json["stored_name"] = placement.stored_name;
  if (placement.packing != Packing::Plain) json["packing"] = kPackingNames.at(static_cast<size_t>(placement.packing));
  if (placement.stored_dtype) json["stored_dtype"] = to_string(*placement.stored_dtype);
  return json;
}

Placement placement_from_json(const Json& json) {
  const auto packing = std::ranges::find(kPackingNames, text_member(json, "packing", kPackingNames[0]));
  if (packing == kPackingNames.end()) throw Error(ErrorKind::Corrupt, "a feature's packing is unknown");
  return {feature_from_json(json), text_member(json, "stored_name"),
          static_cast<Packing>(packing - kPackingNames.begin()), parse_dtype(text_member(json, "stored_dtype"))};
}

bool sizes_agree(int64_t left, int64_t right) { return left == right || left < 0 || right < 0; }

bool fits(const Placement& placement, const Feature& stored) {
  const Feature& feature = placement.feature;
  if (feature.camera || stored.camera) {
    const PictureShape declared = feature.picture_shape();
    const PictureShape found = stored.picture_shape();
    return feature.camera && stored.camera && is_sample_type(feature.dtype) &&
           sizes_agree(declared.height, found.height) && sizes_agree(declared.width, found.width) &&
           declared.channels <= std::max(4, found.channels);
  }
  if (placement.packing == Packing::JsonText) return stored.is_scalar_text();
  const auto is_bytes = [](DType dtype) { return dtype == DType::String || dtype == DType::Binary; };
  const DType expected = placement.stored_dtype.value_or(feature.dtype);
  if (stored.dtype != expected && !(is_bytes(stored.dtype) && is_bytes(expected))) return false;
  if (is_fixed(feature.shape) && is_fixed(stored.shape)) return value_count(feature.shape) == value_count(stored.shape);
  return std::ranges::equal(feature.shape, stored.shape, sizes_agree);
}

/// One feature of the restored schema, and the stored feature that it is read from.
struct Origin {
  Placement placement;
  size_t position;
};

/// What the stored dataset says of the feature now is truer than what the side file remembers.
Feature with_storage_of(Feature feature, const Feature& stored) {
  feature.stored_name = stored.stored_name;
  if (feature.camera) {
    feature.camera->coding = stored.camera->coding;
    feature.camera->pixel_format = stored.camera->pixel_format;
    feature.camera->depth_scale = stored.camera->depth_scale;
  }
  if (!stored.element_names.is_null()) feature.element_names = stored.element_names;
  if (!stored.label_table.empty()) feature.label_table = stored.label_table;
  feature.is_optional |= stored.is_optional;
  if (!stored.ranges.empty()) feature.ranges = stored.ranges;
  // A role in the side file may be the user's correction of what the format says, so it stays on top.
  const std::vector<RoleRun> remembered = std::exchange(feature.roles, {});
  for (const RoleRun& run : stored.roles) try_declare_role(feature, run);
  for (const RoleRun& run : remembered) try_declare_role(feature, run);
  for (const auto& [format, declaration] : stored.declarations) feature.declarations[format] = declaration;
  return feature;
}

std::vector<Origin> match_features(const DatasetInfo& stored, Findings& findings) {
  const std::vector<Feature>& features = stored.schema.features;
  std::map<std::pair<Scope, std::string>, size_t> unclaimed;
  for (size_t i = 0; i < features.size(); ++i) unclaimed[{features[i].scope, features[i].stored_name}] = i;

  std::vector<Origin> origins;
  std::set<std::pair<Scope, std::string>> names;
  for (const Json& entry : as_array(member(stored.side_file, "features"), "features")) {
    Placement placement = placement_from_json(entry);
    const auto found = unclaimed.find({placement.feature.scope, placement.stored_name});
    if (found == unclaimed.end()) continue;
    const Feature& counterpart = features[found->second];
    if (!fits(placement, counterpart)) {
      findings.warn("side-file-stale", {.feature = counterpart.name},
                    "it no longer fits what {} says of it, and is read as it is stored", kSideFileName);
      continue;
    }
    placement.feature = with_storage_of(std::move(placement.feature), counterpart);
    names.emplace(placement.feature.scope, placement.feature.name);
    origins.push_back({std::move(placement), found->second});
    unclaimed.erase(found);
  }
  for (size_t i = 0; i < features.size(); ++i) {
    const Feature& feature = features[i];
    if (unclaimed.contains({feature.scope, feature.stored_name}) && !names.contains({feature.scope, feature.name})) {
      origins.push_back({{feature, feature.stored_name}, i});
    }
  }
  return origins;
}

/// Nothing else is ever carried. Anything else could take the place of a file that a writer makes, or lie outside the
/// dataset.
bool is_attachment(std::string_view format, std::string_view name) {
  const bool is_word =
      !format.empty() && std::ranges::all_of(format, [](unsigned char c) { return std::isalnum(c) != 0; });
  return is_word && name.starts_with("meta/") && name.find("/..") == name.npos;
}

void restore_attachments(DatasetInfo& info, const Json& side) {
  for (const Json& entry : as_array(member(side, "attachments"), "attachments")) {
    const std::string format = text_member(entry, "format");
    const std::string name = text_member(entry, "name");
    if (format == info.format || !is_attachment(format, name)) continue;
    const Path source = Path::parse(text_member(side, kFolderKey)) / kAttachmentFolder / format / name;
    if (source.is_file()) info.companions.push_back({format, name, source});
  }
}

DatasetInfo restored_info(DatasetInfo info, const std::vector<Origin>& origins) {
  const Json side = std::exchange(info.side_file, Json());
  Schema schema{.task = text_member(side, "task")};
  for (const Origin& origin : origins) schema.features.push_back(origin.placement.feature);
  const auto task = schema.task_position();
  if (!schema.task.empty() && (!task || !schema.features[*task].is_scalar_text())) {
    schema.task = guess_task_feature(schema.features);
  }
  info.schema = std::move(schema);

  info.name = text_member(side, "name", info.name);
  if (info.description.empty()) info.description = text_member(side, "description");
  if (info.credits.license.empty()) info.credits.license = text_member(side, "license");
  if (info.credits.citation.empty()) info.credits.citation = text_member(side, "citation");
  if (info.credits.homepage.empty()) info.credits.homepage = text_member(side, "homepage");
  if (info.robot_type.empty()) info.robot_type = text_member(side, "robot_type");
  if (const auto fps = number_member(side, "fps"); fps && (!info.fps || info.fps_is_inferred)) {
    if (!(*fps > 0 && *fps <= limits::kFps)) throw Error(ErrorKind::Corrupt, "fps cannot be {}", *fps);
    info.fps = fps;
    info.fps_is_inferred = false;
  }
  if (info.tasks.empty()) {
    for (const Json& text : as_array(member(side, "tasks"), "tasks")) info.tasks.push_back(as_text(text, "a task"));
  }
  for (const auto& [format, declaration] : as_object(member(side, "declarations"), "declarations").items()) {
    info.declarations.try_emplace(format, declaration);
  }
  read_label_tables(side, info);
  restore_attachments(info, side);
  return info;
}

template <typename Work>
auto applying(const Json& side, const Work& work) try {
  return work();
} catch (Error& error) {
  throw error.at({.file = fmt::format("{}/{}", text_member(side, kFolderKey), kSideFileName)}).advise(kWithoutIt);
}

class RestoredDataset : public Dataset {
 public:
  RestoredDataset(DatasetPtr stored, Findings& findings)
      : stored_(std::move(stored)), origins_(match_features(stored_->info(), findings)) {
    info_ = restored_info(stored_->info(), origins_);
  }

  Episode read(int64_t episode, const ReadRequest& request) const override {
    return restored(stored_->read(episode, as_stored(request)), episode, request);
  }
  Episode read_span(int64_t episode, const StepRange& steps, const ReadRequest& request) const override {
    return restored(stored_->read_span(episode, steps, as_stored(request)), episode, request);
  }
  Extent extent(int64_t episode) const override { return stored_->extent(episode); }
  int64_t length(int64_t episode) const override { return stored_->length(episode); }

 private:
  ReadRequest as_stored(const ReadRequest& request) const {
    ReadRequest stored = request_for(stored_->schema(), {}, request.access);
    for (size_t i = 0; i < origins_.size(); ++i) stored.features[origins_[i].position] = request.wants(i);
    return stored;
  }

  Episode restored(Episode stored, int64_t episode, const ReadRequest& request) const {
    Episode result{stored.length, std::vector<Column>(origins_.size())};
    for (size_t i = 0; i < origins_.size(); ++i) {
      if (!request.wants(i)) continue;
      const Placement& placement = origins_[i].placement;
      Column& column = result.columns[i] = std::move(stored.columns[origins_[i].position]);
      if (placement.feature.camera) {
        column.clip = column.clip.declared_as(placement.feature.picture_shape());
      } else {
        column.values = within({.episode = episode, .feature = placement.feature.name},
                               [&] { return unpack(placement, column.values); });
      }
    }
    return result;
  }

  const DatasetPtr stored_;
  const std::vector<Origin> origins_;
};

}  // namespace

Json make_side_file(const DatasetInfo& info, std::span<const Placement> placements) {
  Json side = {{"version", kSideFileVersion}, {"name", info.name}, {"task", info.schema.task}};
  if (!info.description.empty()) side["description"] = info.description;
  if (!info.credits.license.empty()) side["license"] = info.credits.license;
  if (!info.credits.citation.empty()) side["citation"] = info.credits.citation;
  if (!info.credits.homepage.empty()) side["homepage"] = info.credits.homepage;
  if (!info.robot_type.empty()) side["robot_type"] = info.robot_type;
  if (info.fps) side["fps"] = plain_number(*info.fps);
  side["features"] = Json::array();
  for (const Placement& placement : placements) side["features"].push_back(placement_to_json(placement));
  const auto needs_task_table = [](const Placement& placement) {
    return placement.feature.refers_to_tasks && placement.feature.added_for.empty();
  };
  if (std::ranges::any_of(placements, needs_task_table)) side["tasks"] = info.tasks;
  for (const auto& [name, texts] : info.label_tables) side["label_tables"][name] = texts;
  for (const auto& [format, declaration] : info.declarations) side["declarations"][format] = declaration;
  for (const Companion& attachment : info.companions) {
    side["attachments"].push_back({{"format", attachment.format}, {"name", attachment.name}});
  }
  return side;
}

Json read_side_file(const Path& folder) {
  const Path path = folder / kSideFileName;
  if (!path.is_file()) return {};
  try {
    Json side = read_json(path);
    const int64_t version = as_integer(member(side, "version"), "version");
    if (version != kSideFileVersion) {
      throw Error(ErrorKind::Unsupported, "it has version {}, and this robospool reads version {}", version,
                  kSideFileVersion)
          .advise("Upgrade robospool.");
    }
    side[kFolderKey] = folder.str();
    return side;
  } catch (Error& error) {
    throw error.at({.file = path.str()}).advise(kWithoutIt);
  }
}

std::vector<Path> files_of_side_file(std::string_view format, const Path& root, const Path& side_folder) {
  const Json side = read_side_file(side_folder);
  if (side.is_null()) return {};
  std::vector<Path> files = {side_folder / kSideFileName};
  for (const Json& entry : as_array(member(side, "attachments"), "attachments")) {
    const std::string own_format = text_member(entry, "format");
    if (!is_attachment(own_format, text_member(entry, "name"))) continue;
    const Path home = own_format == format ? root : side_folder / kAttachmentFolder / own_format;
    files.push_back(home / text_member(entry, "name"));
  }
  return files;
}

void write_companions(const DatasetInfo& info, std::string_view format, const LocalPath& root,
                      const LocalPath& side_folder) {
  for (const Companion& attachment : info.companions) {
    const Path home = attachment.format == format
                          ? Path::parse(root.string())
                          : Path::parse(side_folder.string()) / kAttachmentFolder / attachment.format;
    const File source(attachment.source, /*may_be_empty=*/true);
    write_file((home / attachment.name).key(), view_of(source.map(0, source.size())));
  }
}

DatasetInfo apply_side_file(DatasetInfo stored, Findings& findings) {
  if (stored.side_file.is_null()) return stored;
  return applying(stored.side_file, [&] { return restored_info(stored, match_features(stored, findings)); });
}

DatasetPtr apply_side_file(DatasetPtr stored, Findings& findings) {
  if (stored->info().side_file.is_null()) return stored;
  return applying(stored->info().side_file, [&] { return std::make_shared<RestoredDataset>(stored, findings); });
}

}  // namespace robospool
