#include "formats/rlds/write/shard_writer.h"

#include <algorithm>
#include <cctype>

#include <arrow/array/array_base.h>

#include "formats/rlds/write/encode.h"
#include "model/columns.h"
#include "model/conform.h"

namespace robospool::rlds {
namespace {

constexpr std::string_view kPartShard = "shard.tfrecord";

bool is_all_null(const ArrayPtr& column) { return !column || column->null_count() == column->length(); }

ArrayPtr flag_column(const Feature& flag, int64_t steps) {
  std::vector<double> values(steps);
  if (steps > 0) (flag.name == "is_first" ? values.front() : values.back()) = 1;
  return shaped(number_column(values, flag.dtype), flag.shape, steps);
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
      const Leaf& leaf = layout_.leaves[i];
      within({.feature = feature.name}, [&] {
        if (feature.camera) return encode_clip(leaf, episode.columns[i].clip, example);
        ArrayPtr values = i < episode.columns.size() ? episode.columns[i].values : nullptr;
        if (is_boundary_flag(feature) && (feature.added_for == kFormatName || is_all_null(values))) {
          values = flag_column(feature, episode.length);
        }
        const bool may_be_absent = leaf.is_optional && (leaf.scope == Scope::Episode || !leaf.is_declared);
        if (may_be_absent && is_all_null(values)) return;
        kept.push_back(stored_column(layout_.placements[i], leaf, values));
        if (!encode_column(leaf, kept.back(), example)) warn_inexact(feature, kept.back());
      });
    }
    if (layout_.task_copy)
      encode_column(*layout_.task_copy, kept.emplace_back(tasks_of(layout_.schema, episode)), example);
    payload_bytes_ += example.write(out_);
  }

  Json close() override {
    out_.close();
    return {{"payload_bytes", payload_bytes_}};
  }

 private:
  static ArrayPtr stored_column(const Placement& placement, const Leaf& leaf, const ArrayPtr& values) {
    ArrayPtr packed = pack(placement, values);
    if (placement.packing != Packing::Plain || placement.feature.shape == leaf.whole_shape()) return packed;
    return conform(packed, column_type(placement.feature.dtype, leaf.whole_shape()));
  }

  void warn_inexact(const Feature& feature, const ArrayPtr& column) {
    const bool is_null = has_nulls(column);
    findings_.warn(is_null ? "null-filled" : "float64-narrowed", {.feature = feature.name},
                   "TFDS will read {}; robospool reads the exact values, which are stored too",
                   is_null ? "NaN, zero or an empty value for each null" : "it rounded to float32");
  }

  const Layout& layout_;
  Findings& findings_;
  RecordWriter out_;
  int64_t payload_bytes_ = 0;
};

}  // namespace

std::unique_ptr<PartWriter> make_shard_writer(const Layout& layout, Findings& findings, const LocalPath& folder) {
  return std::make_unique<ShardWriter>(layout, findings, folder);
}

std::string word_of(std::string text, std::string_view others) {
  for (char& letter : text) {
    const bool is_allowed = std::isalnum(static_cast<uint8_t>(letter)) != 0 || others.find(letter) != others.npos;
    if (!is_allowed) letter = '_';
  }
  return text.substr(0, 100);
}

std::vector<std::string> split_names(const WriteSpec& spec, const std::vector<Split>& existing) {
  std::vector<std::string> names;
  for (const Split& split : spec.info.splits) {
    std::string name = split.name;
    if (std::ranges::count(existing, name, &Split::name) == 0) {
      name = word_of(name, "-");
      if (name.find_first_not_of("_-") == std::string::npos) name.insert(0, "split");
      while (name == "all" || std::ranges::count(names, name) > 0) name += '_';
    }
    if (name != split.name) {
      spec.findings->warn("split-renamed", {.feature = split.name},
                          "TFDS does not allow a split of this name, so it is '{}'", name);
    }
    names.push_back(std::move(name));
  }
  return names;
}

int64_t count_parts(std::span<const Receipt> receipts, size_t split) {
  return std::ranges::count(receipts, split, [](const Receipt& receipt) { return receipt.part.split; });
}

StagedShards stage_shards(std::span<const Receipt> receipts, size_t split, const ShardNaming& naming,
                          const LocalPath& staging, StagedDataset& staged) {
  StagedShards shards;
  int64_t next = naming.count - count_parts(receipts, split);
  for (const Receipt& receipt : receipts) {
    if (receipt.part.split != split) continue;
    staged.moves.push_back({receipt.folder / kPartShard, staging / naming.name(next++)});
    shards.lengths.push_back(std::to_string(receipt.lengths.size()));
    shards.payload_bytes += as_integer(member(receipt.detail, "payload_bytes"), "payload_bytes");
  }
  return shards;
}

Json with_true_length(Json tree, std::span<const Receipt> receipts) {
  Json& steps = tree["featuresDict"]["features"][std::string(kSteps)]["sequence"];
  const int64_t declared = integer_member(steps, "length").value_or(-1);
  const bool holds = std::ranges::all_of(receipts, [&](const Receipt& receipt) {
    return std::ranges::count(receipt.lengths, declared) == std::ssize(receipt.lengths);
  });
  if (declared >= 0 && !holds) steps["length"] = "-1";
  return tree;
}

Json side_file_of(DatasetInfo info, const Layout& layout) {
  std::vector<Placement> placements = layout.placements;
  info.declarations.erase(std::string(kFormatName));
  for (Placement& placement : placements) placement.feature.declarations.erase(std::string(kFormatName));
  Json side = make_side_file(info, placements);
  if (layout.task_copy) side[kTaskCopyKey] = true;
  return side;
}

}  // namespace robospool::rlds
