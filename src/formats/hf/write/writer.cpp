#include "formats/hf/write/writer.h"

#include <algorithm>

#include "formats/hf/dataset_card.h"
#include "formats/hf/layout.h"
#include "formats/hf/write/split_metadata.h"
#include "model/unused_tasks.h"

namespace robospool::hf {
namespace {

/// What both layouts share: a file of rows for each part, and a table of episodes for each split.
class TableSetWriter : public Writer {
 public:
  TableSetWriter(const WriteSpec& spec, Container container)
      : info_(spec.info), documents_(spec.documents), plan_(plan_table(info_)), container_(container) {
    for (const Split& split : info_.splits) require_new_split(split, container);
    restore_declared_credits();
  }

  std::unique_ptr<PartWriter> begin_part(const Part& part, const LocalPath& folder) const final {
    return make_part_writer(plan_, container_, position_in_split(part, info_), folder);
  }

 protected:
  DatasetInfo info_;
  Documents documents_;
  const TablePlan plan_;
  const Container container_;

 private:
  /// Side files from before DatasetInfo::credits hold them, and the card, in this format's declaration.
  void restore_declared_credits() {
    const auto found = info_.declarations.find(kFormat);
    if (found == info_.declarations.end()) return;
    const Json& declared = found->second;
    if (info_.credits.license.empty()) info_.credits.license = text_member(declared, "license");
    if (info_.credits.citation.empty()) info_.credits.citation = text_member(declared, "citation");
    if (info_.credits.homepage.empty()) info_.credits.homepage = text_member(declared, "homepage");
    if (documents_.card_header.empty()) documents_.card_header = text_member(member(declared, "card"), "header");
    if (documents_.card_text.empty()) documents_.card_text = text_member(member(declared, "card"), "body");
  }
};

class DiskWriter final : public TableSetWriter {
 public:
  explicit DiskWriter(const WriteSpec& spec) : TableSetWriter(spec, Container::ArrowStream) {}

  StagedDataset finish(std::span<const Receipt> receipts, const LocalPath& staging,
                       const Resources& /*resources*/) const override {
    StagedDataset staged{.last_entry = std::string(kDictFile)};
    Json names = Json::array();
    for (size_t split = 0; split < info_.splits.size(); ++split) {
      const LocalPath folder = staging / info_.splits[split].name;
      const SplitParts parts = parts_of_split(receipts, split, plan_);
      write_episode_table(folder / kEpisodeTableFile, parts.episodes);
      std::vector<std::string> files;
      for (const Receipt* part : parts.with_rows) {
        files.push_back(fmt::format("data-{:05}-of-{:05}.arrow", files.size(), parts.with_rows.size()));
        staged.moves.push_back({part->folder / kPartRows, folder / files.back()});
      }
      write_state(nullptr, files, parts, plan_, folder);
      write_json(folder / kInfoFile, dataset_info());
      write_json(folder / kSideFileName, split_side_file(info_, plan_.placements));
      names.push_back(info_.splits[split].name);
    }
    write_json(staging / kSideFileName, make_side_file(info_, plan_.placements));
    write_companions(info_, kFormat, staging, staging);
    write_card(info_, documents_, staging);
    write_file(staging / kDictFile, dump_json({{"splits", names}}));
    return staged;
  }

 private:
  Json dataset_info() const {
    return {{"description", info_.description},
            {"citation", info_.credits.citation},
            {"homepage", info_.credits.homepage},
            {"license", info_.credits.license},
            {"features", own_features(*plan_.schema)}};
  }
};

class HubWriter final : public TableSetWriter {
 public:
  explicit HubWriter(const WriteSpec& spec) : TableSetWriter(spec, Container::Parquet) {}

  StagedDataset finish(std::span<const Receipt> receipts, const LocalPath& staging,
                       const Resources& /*resources*/) const override {
    // `load_dataset` would take the Parquet files for a dataset even without the README.
    StagedDataset staged{.last_entry = "data"};
    Json data_files;
    Json counts;
    for (size_t split = 0; split < info_.splits.size(); ++split) {
      const std::string& name = info_.splits[split].name;
      const SplitParts parts = parts_of_split(receipts, split, plan_);
      if (parts.with_rows.empty()) refuse_empty_split(name);
      write_episode_table(staging / hub_episode_table(name), parts.episodes);
      for (size_t shard = 0; shard < parts.with_rows.size(); ++shard) {
        const std::string file = fmt::format("data/{}-{:05}-of-{:05}.parquet", name, shard, parts.with_rows.size());
        staged.moves.push_back({parts.with_rows[shard]->folder / kPartRows, staging / file});
      }
      data_files.push_back({{"split", yaml_scalar(name)}, {"path", fmt::format("data/{}-*", name)}});
      counts.push_back({{"name", yaml_scalar(name)}, {"num_bytes", parts.bytes}, {"num_examples", parts.rows}});
    }
    std::filesystem::create_directories(staging / "data");
    const Json entries = {{"task_categories", Json::array({"robotics"})},
                          {"configs", Json::array({{{"config_name", "default"}, {"data_files", data_files}}})},
                          {"dataset_info", {{"splits", counts}}}};
    write_card(info_, documents_, staging, {.header = to_yaml(entries)});
    write_json(staging / kSideFileName, make_side_file(info_, plan_.placements));
    write_companions(info_, kFormat, staging, staging);
    return staged;
  }
};

template <typename NewWriter>
std::unique_ptr<Writer> writer_or_appender(const WriteSpec& spec) {
  return spec.existing ? make_appender(spec) : std::make_unique<NewWriter>(spec);
}

}  // namespace

std::unique_ptr<Writer> make_disk_writer(const WriteSpec& spec) {
  return without_unused_tasks(spec, writer_or_appender<DiskWriter>);
}

std::unique_ptr<Writer> make_hub_writer(const WriteSpec& spec) {
  return without_unused_tasks(spec, writer_or_appender<HubWriter>);
}

}  // namespace robospool::hf
