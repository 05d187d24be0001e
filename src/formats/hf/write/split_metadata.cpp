#include "formats/hf/write/split_metadata.h"

#include <numeric>
#include <regex>

#include "base/hash.h"
#include "formats/hf/layout.h"

namespace robospool::hf {
namespace {

constexpr int kIndent = 2;
constexpr size_t kFingerprintDigits = 16;
constexpr size_t kLongestSplitName = 199;

}  // namespace

void require_new_split(const Split& split, Container container) {
  // The library's own rule, which also keeps a name from leaving the folder.
  static const std::regex allowed(R"(\w+(\.\w+)*)");
  if (split.name.size() > kLongestSplitName || !std::regex_match(split.name, allowed) || split.name == "all") {
    throw Error(ErrorKind::Unsupported, "datasets does not allow a split to be called '{}'", split.name)
        .advise("Write one split with --merge-splits.");
  }
  if (container == Container::Parquet && (split.episodes == 0 || split.steps == 0)) refuse_empty_split(split.name);
}

void refuse_empty_split(const std::string& name) {
  throw Error(ErrorKind::Unsupported, "split '{}' has no steps, and datasets cannot load an empty split from Parquet",
              name)
      .classify(kEmptySplit)
      .advise("Choose another with --split, or write --to hf.");
}

int64_t position_in_split(const Part& part, const DatasetInfo& info) {
  int64_t position = part.first_episode;
  for (size_t split = 0; split < part.split; ++split) position -= info.splits[split].episodes.value();
  return position;
}

SplitParts parts_of_split(std::span<const Receipt> receipts, size_t split, const TablePlan& plan) {
  SplitParts parts;
  std::vector<EpisodeTable> tables;
  std::vector<int64_t> file_rows;
  for (const Receipt& receipt : receipts) {
    if (receipt.part.split != split) continue;
    tables.push_back(read_episode_table(Path::parse((receipt.folder / kPartEpisodes).string())));
    const int64_t rows = std::reduce(receipt.lengths.begin(), receipt.lengths.end());
    if (rows == 0) continue;
    parts.with_rows.push_back(&receipt);
    file_rows.push_back(rows);
    parts.rows += rows;
    parts.bytes += integer_member(receipt.detail, "bytes").value_or(0);
  }
  parts.episodes = joined_tables(plan, tables);
  parts.episodes.file_rows = std::move(file_rows);
  return parts;
}

void write_state(Json state, std::vector<std::string> files, const SplitParts& parts, const TablePlan& plan,
                 const LocalPath& folder) {
  if (state.is_null()) {
    state = {{"_data_files", Json::array()},
             {"_fingerprint", nullptr},
             {"_format_columns", nullptr},
             {"_format_kwargs", Json::object()},
             {"_format_type", nullptr},
             {"_output_all_columns", false},
             {"_split", nullptr}};
  }
  if (files.empty() && state["_data_files"].empty()) {
    files.emplace_back("data-00000-of-00001.arrow");
    create_shard(Container::ArrowStream, folder / files.back(), plan.schema)->close();
  }
  for (const std::string& file : files) state["_data_files"].push_back({{"filename", file}});
  // The library keys its caches of `map` and `filter` on the fingerprint, so it must change with the rows.
  Hasher content;
  if (!state["_fingerprint"].is_null()) content.add(dump_json(state["_fingerprint"]));
  for (const Receipt* part : parts.with_rows) content.add(text_member(part->detail, "digest"));
  state["_fingerprint"] = content.digest().hex().substr(0, kFingerprintDigits);
  write_json(folder / kStateFile, state);
}

Json split_side_file(DatasetInfo info, std::span<const Placement> placements) {
  info.companions.clear();
  return make_side_file(info, placements);
}

void write_json(const LocalPath& path, const Json& value) { write_file(path, dump_json(value, kIndent)); }

}  // namespace robospool::hf
