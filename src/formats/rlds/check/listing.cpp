#include <algorithm>
#include <map>

#include "base/text.h"
#include "formats/rlds/check/examine.h"

namespace robospool::rlds {
namespace {

constexpr std::string_view kShardInfix = ".tfrecord-";
constexpr int64_t kMostShards = 100'000;

/// The shards in a folder that are named alike: NAME-SPLIT.tfrecord-00000, with or without -of-00003.
/// Appended shards have numbers past that count.
std::vector<ShardNaming> find_series(const Path& folder) {
  std::map<std::pair<std::string, int64_t>, ShardNaming> series;
  for (const Entry& entry : folder.list()) {
    const std::string name = entry.path.name();
    const size_t dash = name.find('-');
    const size_t infix = name.rfind(kShardInfix);
    if (infix == std::string::npos || dash >= infix) continue;
    const auto words = split(std::string_view(name).substr(infix + kShardInfix.size()), '-');
    const bool has_count = words.size() == 3 && words[1] == "of";
    const int64_t index = parse_integer(words[0]).value_or(kMostShards);
    if (index >= kMostShards || (!has_count && words.size() != 1)) continue;
    const int64_t count = has_count ? parse_integer(words[2]).value_or(0) : index + 1;
    if (index < 0 || count <= 0 || count > kMostShards) continue;
    const std::string stem = name.substr(0, infix + kShardInfix.size());
    ShardNaming& naming = series[{stem, has_count ? count : 0}];
    naming = {stem + (has_count ? "{SHARD_X_OF_Y}" : "{SHARD_INDEX}"), name.substr(0, dash),
              name.substr(dash + 1, infix - dash - 1), std::string(kTfrecord),
              std::max({count, index + 1, naming.count})};
    if (has_count && naming.count > count) naming.pattern = fmt::format("{}{{SHARD_INDEX}}-of-{}", stem, words[2]);
  }
  std::vector<ShardNaming> found;
  found.reserve(series.size());
  for (auto& [key, naming] : series) found.push_back(std::move(naming));
  return found;
}

/// A shard that cannot be opened holds the place of one episode, so that it is reported.
Json count_records(const Path& folder, const ShardNaming& naming) {
  Json lengths = Json::array();
  for (int64_t i = 0; i < naming.count; ++i) {
    const auto file = unless_damaged([&] { return File(folder / naming.name(i), /*may_be_empty=*/true); });
    lengths.push_back(file ? find_pieces(*file).size() : 1);
  }
  return lengths;
}

/// Null unless the names leave one reading.
Json info_from_names(const Path& folder, const std::vector<ShardNaming>& series) {
  const auto is_ambiguous = [&](const ShardNaming& one) {
    return one.dataset != series[0].dataset || std::ranges::count(series, one.split, &ShardNaming::split) > 1;
  };
  if (series.empty() || std::ranges::any_of(series, is_ambiguous)) return {};
  Json info = {{"name", series[0].dataset}, {"version", is_valid_version(folder.name()) ? folder.name() : "1.0.0"}};
  for (const ShardNaming& naming : series) {
    info["splits"].push_back({{"name", naming.split},
                              {"filepathTemplate", naming.pattern},
                              {"shardLengths", count_records(folder, naming)}});
  }
  return info;
}

bool has_any_file(const Path& folder, const ShardNaming& naming) {
  for (int64_t i = 0; i < naming.count; ++i) {
    if ((folder / naming.name(i)).is_file()) return true;
  }
  return false;
}

/// Points a split that leads to no file at the one series that bears its name, if there is one.
void relist_split(Json& split, const std::string& dataset, const Path& folder, const std::vector<ShardNaming>& series,
                  Findings& findings) {
  const ShardNaming stated = naming_of(split, dataset, std::string(kTfrecord));
  if (std::ranges::count(series, stated.split, &ShardNaming::split) != 1 || has_any_file(folder, stated)) return;
  const ShardNaming& found = *std::ranges::find(series, stated.split, &ShardNaming::split);
  findings.error("tfrecord-shard-misnamed", {.file = (folder / kInfoFile).str()},
                 "the split '{}' lists {}, but its shards are named like {}", stated.split,
                 stated.count == 0 ? "no shards" : stated.name(0), found.name(0));
  split["filepathTemplate"] = found.pattern;
  if (found.count == stated.count) return;
  split["shardLengths"] = count_records(folder, found);
  split.erase("numBytes");
}

}  // namespace

Json examine_listing(const Path& folder, Findings& findings) {
  const std::vector<ShardNaming> series = find_series(folder);
  return within({.file = (folder / kInfoFile).str()}, [&] {
    Json info;
    try {
      info = with_camel_case_keys(read_json(folder / kInfoFile));
    } catch (const Error& error) {
      if (is_damage(error)) info = info_from_names(folder, series);
      if (info.is_null()) throw;
      findings.add({.code = error.code().empty() ? "tfds-metadata-invalid" : error.code(),
                    .severity = Severity::Error,
                    .message = error.cause() + "; the splits can be counted from the shards",
                    .place = {.file = (folder / kInfoFile).str()},
                    .remedy = Remedy::Lossless});
      return info;
    }
    if (as_array(member(info, "splits"), "splits").empty()) return info;
    for (Json& split : info["splits"]) {
      split = with_camel_case_keys(split);
      relist_split(split, text_member(info, "name"), folder, series, findings);
    }
    return info;
  });
}

}  // namespace robospool::rlds
