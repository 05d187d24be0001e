#include "formats/hf/write/writer.h"

#include <algorithm>
#include <numeric>
#include <regex>

#include "base/hash.h"
#include "formats/hf/dataset_card.h"
#include "formats/hf/layout.h"
#include "formats/hf/write/part_writer.h"
#include "table/table_writer.h"

namespace robospool::hf {
namespace {

constexpr int kIndent = 2;
constexpr size_t kFingerprintDigits = 16;

int64_t steps_in(const Receipt& receipt) { return std::reduce(receipt.lengths.begin(), receipt.lengths.end()); }

/// What both layouts share: a file of rows for each part, and a table of episodes for each split.
class TableSetWriter : public Writer {
 public:
  TableSetWriter(const WriteSpec& spec, Container container)
      : info_(spec.info), plan_(plan_table(info_)), container_(container) {
    // The library's own rule, which also keeps a name from leaving the folder.
    static const std::regex allowed(R"(\w+(\.\w+)*)");
    for (const Split& split : info_.splits) {
      if (split.name.size() < 200 && std::regex_match(split.name, allowed) && split.name != "all") continue;
      throw Error(ErrorKind::Unsupported, "datasets does not allow a split to be called '{}'", split.name)
          .advise("Write one split with --merge-splits.");
    }
  }

  std::unique_ptr<PartWriter> begin_part(const Part& part, const LocalPath& folder) const final {
    int64_t position = part.first_episode;
    for (size_t split = 0; split < part.split; ++split) position -= info_.splits[split].episodes.value();
    return make_part_writer(plan_, container_, position, folder);
  }

 protected:
  /// Writes a split's table of episodes, and returns those of its parts that have rows.
  std::vector<const Receipt*> gather(std::span<const Receipt> receipts, size_t split, const LocalPath& table) const {
    std::vector<EpisodeTable> tables;
    std::vector<const Receipt*> filled;
    for (const Receipt& receipt : receipts) {
      if (receipt.part.split != split) continue;
      tables.push_back(read_episode_table(Path::parse((receipt.folder / kPartEpisodes).string())));
      if (steps_in(receipt) > 0) filled.push_back(&receipt);
    }
    EpisodeTable joined = joined_tables(plan_, tables);
    for (const Receipt* receipt : filled) joined.file_rows.push_back(steps_in(*receipt));
    write_episode_table(table, joined);
    return filled;
  }

  void write_side_file(const DatasetInfo& info, const LocalPath& folder) const {
    write_file(folder / kSideFileName, dump_json(make_side_file(info, plan_.placements), kIndent));
    write_companions(info, kFormat, folder, folder);
  }

  /// What a source in this format said under `key`.
  Json declared(std::string_view key) const {
    const auto declaration = info_.declarations.find(kFormat);
    return declaration == info_.declarations.end() ? Json() : member(declaration->second, key);
  }

  const DatasetInfo info_;
  const TablePlan plan_;
  const Container container_;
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
      write_rows(gather(receipts, split, folder / kEpisodeTableFile), folder, staged);
      write_file(folder / kInfoFile, dump_json(dataset_info(), kIndent));
      DatasetInfo alone = info_;
      alone.splits = {info_.splits[split]};
      alone.companions.clear();
      write_side_file(alone, folder);
      names.push_back(info_.splits[split].name);
    }
    write_side_file(info_, staging);
    write_file(staging / kDictFile, dump_json({{"splits", names}}));
    return staged;
  }

 private:
  void write_rows(const std::vector<const Receipt*>& parts, const LocalPath& folder, StagedDataset& staged) const {
    Json files = Json::array();
    Hasher content;
    // The library needs a file to learn the columns from, even if there are no rows.
    const size_t count = std::max<size_t>(parts.size(), 1);
    for (size_t shard = 0; shard < count; ++shard) {
      const std::string name = fmt::format("data-{:05}-of-{:05}.arrow", shard, count);
      files.push_back({{"filename", name}});
      if (parts.empty()) {
        TableWriter::arrow_stream(folder / name, hf_schema(plan_.top_columns))->close();
      } else {
        staged.moves.push_back({parts[shard]->folder / kPartRows, folder / name});
        content.add(text_member(parts[shard]->detail, "digest"));
      }
    }
    const Json state = {
        {"_data_files", files},       {"_fingerprint", content.digest().hex().substr(0, kFingerprintDigits)},
        {"_format_columns", nullptr}, {"_format_kwargs", Json::object()},
        {"_format_type", nullptr},    {"_output_all_columns", false},
        {"_split", nullptr}};
    write_file(folder / kStateFile, dump_json(state, kIndent));
  }

  Json dataset_info() const {
    Json described = {{"description", info_.description}};
    for (const char* key : {"citation", "homepage", "license"})
      described[key] = declared(key).is_string() ? declared(key) : Json("");
    for (const HfColumn& column : plan_.top_columns) described["features"][column.name] = column.node;
    return described;
  }
};

class HubWriter final : public TableSetWriter {
 public:
  explicit HubWriter(const WriteSpec& spec) : TableSetWriter(spec, Container::Parquet) {
    for (const Split& split : info_.splits) {
      if (split.episodes == 0 || split.steps == 0) refuse_empty(split.name);
    }
  }

  StagedDataset finish(std::span<const Receipt> receipts, const LocalPath& staging,
                       const Resources& /*resources*/) const override {
    // `load_dataset` would take the Parquet files for a dataset even without the README.
    StagedDataset staged{.last_entry = "data"};
    Json data_files;
    Json counts;
    for (size_t split = 0; split < info_.splits.size(); ++split) {
      const std::string& name = info_.splits[split].name;
      const auto parts = gather(receipts, split, staging / hub_episode_table(name));
      if (parts.empty()) refuse_empty(name);
      int64_t rows = 0;
      int64_t bytes = 0;
      for (size_t shard = 0; shard < parts.size(); ++shard) {
        const std::string file = fmt::format("data/{}-{:05}-of-{:05}.parquet", name, shard, parts.size());
        staged.moves.push_back({parts[shard]->folder / kPartRows, staging / file});
        rows += steps_in(*parts[shard]);
        bytes += integer_member(parts[shard]->detail, "bytes").value_or(0);
      }
      data_files.push_back({{"split", name}, {"path", fmt::format("data/{}-*", name)}});
      counts.push_back({{"name", name}, {"num_bytes", bytes}, {"num_examples", rows}});
    }
    std::filesystem::create_directories(staging / "data");
    write_card(data_files, counts, staging / kCardFile);
    write_side_file(info_, staging);
    return staged;
  }

 private:
  [[noreturn]] static void refuse_empty(const std::string& split) {
    throw Error(ErrorKind::Unsupported, "split '{}' has no steps, and datasets cannot load an empty split from Parquet",
                split)
        .classify(kEmptySplit)
        .advise("Choose another with --split, or write --to hf.");
  }

  void write_card(const Json& data_files, const Json& counts, const LocalPath& path) const {
    const Json original = declared("card");
    const DatasetCard card{.configs = Json::array({{{"config_name", "default"}, {"data_files", data_files}}}),
                           .dataset_info = {{"splits", counts}},
                           .other_header = text_member(original, "header", "task_categories:\n- robotics\n"),
                           .body = text_member(original, "body", fmt::format("\n{}\n", info_.description))};
    write_file(path, text_of(card));
  }
};

}  // namespace

std::unique_ptr<Writer> make_disk_writer(const WriteSpec& spec) { return std::make_unique<DiskWriter>(spec); }

std::unique_ptr<Writer> make_hub_writer(const WriteSpec& spec) { return std::make_unique<HubWriter>(spec); }

}  // namespace robospool::hf
