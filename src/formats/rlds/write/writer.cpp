#include "formats/rlds/write/writer.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "formats/rlds/metadata.h"
#include "formats/rlds/version_folder.h"
#include "formats/rlds/write/append.h"
#include "formats/rlds/write/shard_writer.h"
#include "model/published_name.h"
#include "model/unused_tasks.h"

namespace robospool::rlds {
namespace {

/// tfds.builder turns any other name into this form, and would then look in another folder.
void require_tfds_name(const std::string& name) {
  const bool has_capital = std::ranges::any_of(name, [](char letter) { return letter >= 'A' && letter <= 'Z'; });
  if (name.empty() || (name == word_of(name) && std::isalpha(name[0]) != 0 && !has_capital)) return;
  throw Error(ErrorKind::Usage, "TFDS cannot find a dataset named '{}'", name)
      .advise("Give --name up to 100 small letters, digits and underscores, with a letter first.");
}

void tell_of_other_instruction(const Layout& layout, Findings& findings) {
  const auto task = layout.schema.task_position();
  if (!task || layout.placements[*task].stored_name == kInstructionKey) return;
  if (std::ranges::count(layout.placements, kInstructionKey, &Placement::stored_name) == 0) return;
  findings.warn("instruction-differs", {.feature = layout.schema.task},
                "it is the task, but trainers read the feature language_instruction; --rename or --drop that one");
}

void tell_of_no_instruction(const Layout& layout, Findings& findings) {
  if (!layout.schema.task.empty()) return;
  findings.warn("no-task", {},
                "the source has no instruction, and OpenVLA passes over episodes without one; give one with --task");
}

std::string dataset_name(const WriteSpec& spec) {
  if (std::string given = spec.format.text(kNameFlag); !given.empty()) return given;
  std::string name = word_of(text_member(member(declaration_of(spec.info), "info"), "name"));
  if (name.empty()) name = lower_case(word_of(spec.info.name.empty() ? spec.folder_name : spec.info.name));
  return !name.empty() && std::isalpha(name[0]) != 0 ? name : "dataset_" + name;
}

std::string dataset_version(const WriteSpec& spec) {
  if (!spec.format.text(kNameFlag).empty() && is_valid_version(spec.folder_name)) return spec.folder_name;
  const std::string version = text_member(member(declaration_of(spec.info), "info"), "version");
  return is_valid_version(version) ? version : "1.0.0";
}

/// The model's credits win over those that the source once declared, of which they were made.
void add_credits(const Credits& credits, Json& info) {
  if (!credits.citation.empty()) info["citation"] = credits.citation;
  if (!credits.license.empty()) info["redistributionInfo"]["license"] = credits.license;
  if (!credits.homepage.empty()) info["location"]["urls"][0] = credits.homepage;
}

class RldsWriter : public Writer {
 public:
  explicit RldsWriter(const WriteSpec& spec)
      : spec_(spec), layout_(lay_out(spec.info)), name_(dataset_name(spec)), splits_(split_names(spec)) {
    tell_of_other_instruction(layout_, *spec.findings);
    if (is_named()) tell_of_no_instruction(layout_, *spec.findings);
  }

  std::unique_ptr<PartWriter> begin_part(const Part& /*part*/, const LocalPath& folder) const override {
    return make_shard_writer(layout_, *spec_.findings, folder);
  }

  StagedDataset finish(std::span<const Receipt> receipts, const LocalPath& staging, const Resources&) const override {
    StagedDataset staged{.last_entry = std::string(kInfoFile)};
    Json info = lasting_info();
    for (size_t split = 0; split < splits_.size(); ++split) {
      info["splits"].push_back(stage_split(split, receipts, staging, staged));
    }
    write_file(staging / kFeaturesFile, dump_json(with_true_length(layout_.tree, receipts), 4));
    write_labels_and_metadata(staging);
    write_file(staging / kSideFileName, dump_json(side_file(), 2));
    write_companions(spec_.info, kFormatName, staging, staging);
    write_file(staging / kInfoFile, dump_json(info, 2));
    const std::string folder = version_folder_for(spec_.folder_name, name_, dataset_version(spec_));
    if (is_named() && !folder.empty()) stage_version_folder(staging, folder, layout_.leaves);
    return staged;
  }

 private:
  bool is_named() const { return !spec_.format.text(kNameFlag).empty(); }

  Json side_file() const {
    Json side = side_file_of(spec_.info, layout_);
    if (is_named()) side["name"] = name_;
    if (is_named() ? published_name(spec_.info) != name_ : published_name(spec_.info).empty())
      side[kMadeUpNameKey] = name_;
    return side;
  }

  /// The fields of dataset_info.json that do not depend on the shards.
  Json lasting_info() const {
    Json info = {{"name", name_}, {"version", dataset_version(spec_)}, {"fileFormat", kTfrecord}};
    if (!spec_.info.description.empty()) info["description"] = spec_.info.description;
    for (const auto& [field, value] : as_object(member(declaration_of(spec_.info), "info"), "info").items()) {
      if (!info.contains(field)) info[field] = value;
    }
    add_credits(spec_.info.credits, info);
    info["splits"] = Json::array();
    return info;
  }

  /// Returns the split's entry in dataset_info.json.
  Json stage_split(size_t split, std::span<const Receipt> receipts, const LocalPath& staging,
                   StagedDataset& staged) const {
    const ShardNaming naming{std::string(kUsualTemplate), name_, splits_[split], std::string(kTfrecord),
                             count_parts(receipts, split)};
    const StagedShards shards = stage_shards(receipts, split, naming, staging, staged);
    return {{"name", splits_[split]},
            {"filepathTemplate", kUsualTemplate},
            {"numBytes", std::to_string(shards.payload_bytes)},
            {"shardLengths", shards.lengths}};
  }

  void write_labels_and_metadata(const LocalPath& staging) const {
    const Json& declaration = declaration_of(spec_.info);
    for (const Leaf& leaf : layout_.leaves) {
      if (leaf.class_names.empty()) continue;
      std::string text;
      for (const std::string& name : leaf.class_names) text += name + "\n";
      write_file(staging / leaf.labels_file, text);
    }
    if (declaration.contains("metadata")) write_file(staging / kFreeMetadataFile, text_member(declaration, "metadata"));
  }

  const WriteSpec spec_;
  const Layout layout_;
  const std::string name_;
  const std::vector<std::string> splits_;
};

}  // namespace

SupportedCodings supported_codings(const Feature& camera) {
  const bool suits_jpeg = camera.dtype == DType::UInt8 && (camera.shape[2] == 1 || camera.shape[2] == 3);
  const bool is_filmed = camera.camera->coding && is_video(*camera.camera->coding) && camera.is_colour_camera();
  SupportedCodings supported{.usual = {Coding::Png}, .fallback = is_filmed ? Coding::Jpeg : Coding::Png};
  if (suits_jpeg) supported.usual.push_back(Coding::Jpeg);
  supported.possible = supported.usual;
  // Other bare pixels would be read back as a tensor.
  if (is_fixed(camera.shape) && looks_like_picture(camera.dtype, camera.shape))
    supported.possible.push_back(Coding::Raw);
  return supported;
}

std::unique_ptr<Writer> make_writer(const WriteSpec& spec) {
  require_tfds_name(spec.format.text(kNameFlag));
  if (spec.existing) return without_unused_tasks(spec, make_appender);
  return without_unused_tasks(
      spec, [](const WriteSpec& given) -> std::unique_ptr<Writer> { return std::make_unique<RldsWriter>(given); });
}

}  // namespace robospool::rlds
