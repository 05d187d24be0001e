#include "formats/rlds/check/examine.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/rlds/check/episodes.h"
#include "formats/rlds/reader.h"

namespace robospool::rlds {
namespace {

bool has_byte_order_mark(const Path& path) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  const File file(path, /*may_be_empty=*/true);
  return view_of(file.read(0, std::min<int64_t>(file.size(), kMark.size()))) == kMark;
}

void report_flaws(Metadata& metadata, Findings& findings) {
  std::string message;
  for (const std::string_view name : {kInfoFile, kFeaturesFile}) {
    Flaws& flaws = metadata.flaws[name];
    const Path file = metadata.folder / name;
    if (unless_damaged([&] { return has_byte_order_mark(file); }) == true) flaws.emplace_back("a byte-order mark");
    for (const std::string& flaw : std::set(flaws.begin(), flaws.end())) {
      message += fmt::format("{}{} in {}", message.empty() ? "TFDS does not accept " : ", nor ", flaw, name);
    }
  }
  if (message.empty()) return;
  findings.error("tfds-metadata-invalid", {.file = metadata.folder.str()}, "{}", shortened(message, 500));
}

/// Octo and OpenVLA trust this file for as long as it exists. Its values are of steps that the trainer's own code has
/// transformed and filtered, so only a count that is too high can be judged.
void report_stale_statistics(const Path& file, int64_t episodes, Findings& findings) {
  const auto counted_then = unless_damaged([&] { return integer_member(read_json(file), "num_trajectories"); });
  if (!counted_then || *counted_then <= episodes) return;
  findings.add({.code = "stats-stale",
                .message = fmt::format("these statistics are of {}, but the dataset has only {}",
                                       counted(**counted_then, "episode"), episodes),
                .place = {.file = file.str()},
                .repair = "Move the file away, and the trainer computes it again.",
                .remedy = Remedy::Lossless});
}

void report_other_files(const Metadata& metadata, Findings& findings) {
  std::set<std::string> listed;
  for (const Shard& shard : metadata.shards) listed.insert(shard.path.str());
  for (const Entry& entry : metadata.folder.list()) {
    const std::string name = entry.path.name();
    if (is_trainers_statistics(name)) {
      report_stale_statistics(entry.path, metadata.info.episodes().value(), findings);
    } else if (is_shard_name(name) && !listed.contains(entry.path.str())) {
      findings.add(
          {.code = "file-orphan",
           .message = "dataset_info.json does not list this shard, so its episodes are neither read nor copied",
           .place = {.file = entry.path.str()},
           .repair = "Move it away if it is left over. To take it in, move dataset_info.json away and repair.",
           .remedy = Remedy::None});
    }
  }
}

void report_narrowed_floats(const Metadata& metadata, Findings& findings) {
  // What we write has the exact values too.
  if (!metadata.info.side_file.is_null()) return;
  std::vector<std::string> names;
  for (const Leaf& leaf : metadata.leaves) {
    if (leaf.dtype == DType::Float64 && leaf.storage == Storage::Values) names.push_back(feature_of(leaf).name);
  }
  if (names.empty()) return;
  findings.warn("float64-narrowed", {.file = (metadata.folder / kFeaturesFile).str()},
                "'{}'{} declared as float64 but stored in lists of float32, so the further digits are gone", names[0],
                names.size() == 1 ? " is" : fmt::format(" and {} are", counted(std::ssize(names) - 1, "other")));
}

}  // namespace

DatasetPtr examine(const Path& root, const Examination& examination) {
  Findings& findings = examination.findings();
  const bool is_folder = root.is_folder();
  Metadata metadata = read_metadata(root, findings, is_folder ? examine_listing(root, findings) : Json());
  if (metadata.obstacle) throw Error(*metadata.obstacle);
  report_flaws(metadata, findings);
  examine_shards(metadata, examination);
  examine_leaves(metadata, examination);
  report_narrowed_floats(metadata, findings);
  if (is_folder) report_other_files(metadata, findings);
  return with_episode_checks(dataset_of(std::move(metadata), examination.reading), examination.reading.findings);
}

}  // namespace robospool::rlds
