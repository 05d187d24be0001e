#include "formats/rlds/write/writer.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "formats/rlds/metadata.h"
#include "formats/rlds/write/encode.h"
#include "formats/rlds/write/layout.h"
#include "model/columns.h"

namespace robospool::rlds {
namespace {

constexpr std::string_view kPartShard = "shard.tfrecord";

/// With an underscore for each character that is not a letter, a digit or one of `others`.
std::string word_of(std::string text, std::string_view others = {}) {
  for (char& letter : text) {
    const bool is_allowed = std::isalnum(static_cast<uint8_t>(letter)) != 0 || others.find(letter) != others.npos;
    if (!is_allowed) letter = '_';
  }
  return text.substr(0, 100);
}

std::string dataset_name(const WriteSpec& spec) {
  std::string name = word_of(text_member(member(declaration_of(spec.info), "info"), "name"));
  if (name.empty()) {
    name = word_of(spec.info.name.empty() ? spec.folder_name : spec.info.name);
    for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  }
  return !name.empty() && std::isalpha(name[0]) != 0 ? name : "dataset_" + name;
}

std::string dataset_version(const DatasetInfo& info) {
  const std::string version = text_member(member(declaration_of(info), "info"), "version");
  return is_valid_version(version) ? version : "1.0.0";
}

std::vector<std::string> split_names(const WriteSpec& spec) {
  std::vector<std::string> names;
  for (const Split& split : spec.info.splits) {
    std::string name = word_of(split.name, "-");
    if (name.find_first_not_of("_-") == std::string::npos) name.insert(0, "split");
    while (name == "all" || std::ranges::count(names, name) > 0) name += '_';
    if (name != split.name) {
      spec.findings->warn("split-renamed", {.feature = split.name},
                          "TFDS does not allow a split of this name, so it is '{}'", name);
    }
    names.push_back(std::move(name));
  }
  return names;
}

ArrayPtr flag_column(const Feature& flag, int64_t steps) {
  std::string values(steps, '\0');
  if (steps > 0) (flag.name == "is_first" ? values.front() : values.back()) = 1;
  return numbers_from_bytes(DType::Bool, bytes_of(std::move(values)));
}

class ShardWriter : public PartWriter {
 public:
  ShardWriter(const Layout& layout, Findings& findings, const LocalPath& folder)
      : layout_(layout), findings_(findings), out_(folder / kPartShard) {}

  void add(const Episode& episode) override {
    ExampleBuilder example;
    std::vector<ArrayPtr> kept;
    for (size_t i = 0; i < layout_.leaves.size(); ++i) {
      const Feature& feature = layout_.placements[i].feature;
      within({.feature = feature.name}, [&] {
        if (feature.camera) return encode_clip(layout_.leaves[i], episode.columns[i].clip, example);
        kept.push_back(is_made_up_flag(feature) ? flag_column(feature, episode.length)
                                                : pack(layout_.placements[i], episode.columns[i].values));
        if (!encode_column(layout_.leaves[i], kept.back(), example)) warn_inexact(feature, kept.back());
      });
    }
    payload_bytes_ += example.write(out_);
  }

  Json close() override {
    out_.close();
    return {{"payload_bytes", payload_bytes_}};
  }

 private:
  void warn_inexact(const Feature& feature, const ArrayPtr& column) {
    const bool is_null = has_nulls(column);
    findings_.warn(is_null ? "null-filled" : "float64-narrowed", {.feature = feature.name},
                   "TFDS will read {}; robospool reads the exact values, which are stored too",
                   is_null ? "NaN, zero or an empty value for each null" : "it rounded to float32, as it is declared");
  }

  const Layout& layout_;
  Findings& findings_;
  RecordWriter out_;
  int64_t payload_bytes_ = 0;
};

class RldsWriter : public Writer {
 public:
  explicit RldsWriter(const WriteSpec& spec)
      : spec_(spec), layout_(lay_out(spec.info)), name_(dataset_name(spec)), splits_(split_names(spec)) {}

  std::unique_ptr<PartWriter> begin_part(const Part& /*part*/, const LocalPath& folder) const override {
    return std::make_unique<ShardWriter>(layout_, *spec_.findings, folder);
  }

  StagedDataset finish(std::span<const Receipt> receipts, const LocalPath& staging, const Resources&) const override {
    StagedDataset staged{.last_entry = std::string(kInfoFile)};
    Json info = lasting_info();
    for (size_t split = 0; split < splits_.size(); ++split) {
      info["splits"].push_back(hand_over_split(split, receipts, staging, staged));
    }
    write_file(staging / kFeaturesFile, dump_json(tree_for(receipts), 4));
    write_companions(staging);
    write_file(staging / kSideFileName, dump_json(side_file(), 2));
    robospool::write_companions(spec_.info, kFormatName, staging, staging);
    write_file(staging / kInfoFile, dump_json(info, 2));
    return staged;
  }

 private:
  /// Without what the source declared as RLDS, which the files beside it now say better.
  Json side_file() const {
    DatasetInfo info = spec_.info;
    std::vector<Placement> placements = layout_.placements;
    info.declarations.erase(std::string(kFormatName));
    for (Placement& placement : placements) placement.feature.declarations.erase(std::string(kFormatName));
    return make_side_file(info, placements);
  }

  Json lasting_info() const {
    Json info = {{"name", name_}, {"version", dataset_version(spec_.info)}, {"fileFormat", kTfrecord}};
    if (!spec_.info.description.empty()) info["description"] = spec_.info.description;
    for (const auto& [field, value] : as_object(member(declaration_of(spec_.info), "info"), "info").items()) {
      if (!info.contains(field)) info[field] = value;
    }
    info["splits"] = Json::array();
    return info;
  }

  /// Returns the split's entry in dataset_info.json.
  Json hand_over_split(size_t split, std::span<const Receipt> receipts, const LocalPath& staging,
                       StagedDataset& staged) const {
    const auto is_own = [&](const Receipt& receipt) { return receipt.part.split == split; };
    const ShardNaming naming{std::string(kUsualTemplate), name_, splits_[split], std::string(kTfrecord),
                             std::ranges::count_if(receipts, is_own)};
    Json lengths = Json::array();
    int64_t bytes = 0;
    for (const Receipt& receipt : receipts) {
      if (!is_own(receipt)) continue;
      staged.moves.push_back({receipt.folder / kPartShard, staging / naming.name(std::ssize(lengths))});
      lengths.push_back(std::to_string(receipt.lengths.size()));
      bytes += as_integer(member(receipt.detail, "payload_bytes"), "payload_bytes");
    }
    return {{"name", splits_[split]},
            {"filepathTemplate", kUsualTemplate},
            {"numBytes", std::to_string(bytes)},
            {"shardLengths", std::move(lengths)}};
  }

  /// A declared number of steps stays only if every episode still has it.
  Json tree_for(std::span<const Receipt> receipts) const {
    Json tree = layout_.tree;
    Json& steps = tree["featuresDict"]["features"][std::string(kSteps)]["sequence"];
    const int64_t declared = integer_member(steps, "length").value_or(-1);
    const bool holds = std::ranges::all_of(receipts, [&](const Receipt& receipt) {
      return std::ranges::count(receipt.lengths, declared) == std::ssize(receipt.lengths);
    });
    steps["length"] = std::to_string(holds ? declared : -1);
    return tree;
  }

  void write_companions(const LocalPath& staging) const {
    const Json& declaration = declaration_of(spec_.info);
    for (const Leaf& leaf : layout_.leaves) {
      const Json& names = as_array(member(member(declaration, "labels"), leaf.key), "labels");
      if (leaf.labels_file.empty() || names.empty()) continue;
      std::string text;
      for (const Json& name : names) text += as_text(name, "a label") + "\n";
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

std::unique_ptr<Writer> make_writer(const WriteSpec& spec) { return std::make_unique<RldsWriter>(spec); }

}  // namespace robospool::rlds
