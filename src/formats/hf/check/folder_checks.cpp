#include <algorithm>
#include <array>
#include <regex>
#include <set>

#include "base/file.h"
#include "base/text.h"
#include "formats/hf/check/examine.h"
#include "formats/hf/dataset_card.h"
#include "formats/hf/hub_layout.h"
#include "formats/hf/ipc_message.h"

namespace robospool::hf {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr int kFolderDepth = 4;
constexpr const char* kCode = "hf-metadata-broken";

/// Null if it is unreadable, which finding the layout or this has then reported.
Json checked_json(const Path& path, Findings& findings) try {
  const File file(path);
  if (view_of(file.read(0, std::min(file.size(), std::ssize(kByteOrderMark)))) == kByteOrderMark) {
    findings.error(kCode, {path.str()}, "it starts with a byte-order mark, which datasets cannot parse");
  }
  return read_json(path);
} catch (const Error& error) {
  if (!is_damage(error)) throw;
  findings.error(kCode, {path.str()}, "{}", error.cause());
  return nullptr;
}

/// Letters beyond ASCII are allowed too.
bool is_split_name(std::string_view name) {
  return std::ranges::all_of(split(name, '.'), [](std::string_view word) {
    return !word.empty() && std::ranges::all_of(word, [](unsigned char letter) {
      return letter >= 0x80 || letter == '_' || std::isalnum(letter) != 0;
    });
  });
}

void check_version(const Json& info, const Place& place, Findings& findings) {
  static const std::regex pattern(R"(\d{1,9}\.\d{1,9}\.\d{1,9})");
  const Json& stated = member(info, "version");
  const Json& version = stated.is_object() ? member(stated, "version_str") : stated;
  if (!version.is_string() || std::regex_match(version.get_ref<const std::string&>(), pattern)) return;
  findings.error(kCode, place, "its version is {}, not x.y.z", shortened(dump_json(version), 40));
}

void check_state(const Path& folder, const Json& features, Findings& findings) {
  const Json state = checked_json(folder / kStateFile, findings);
  const Place place{(folder / kStateFile).str()};
  if (state.is_null()) return;
  for (const char* key :
       {"_fingerprint", "_format_columns", "_format_kwargs", "_format_type", "_output_all_columns", "_split"}) {
    if (!state.contains(key)) findings.error(kCode, place, "it lacks the key '{}'", key);
  }
  static constexpr auto kFormats =
      std::to_array<std::string_view>({"python", "arrow", "pa", "pyarrow", "numpy", "np", "pandas", "pd", "polars",
                                       "pl", "torch", "pt", "pytorch", "tensorflow", "tf", "jax", "custom"});
  const Json& format = member(state, "_format_type");
  if (format.is_string() && std::ranges::count(kFormats, format.get<std::string>()) == 0) {
    findings.error(kCode, place, "'_format_type' is {}, which is no format", shortened(dump_json(format), 40));
  }
  const Json& name = member(state, "_split");
  // A slice such as train[:10%] is saved as it was asked for, and is accepted.
  if (name.is_string() &&
      std::ranges::any_of(split(name.get_ref<const std::string&>(), '+'),
                          [](std::string_view part) { return !is_split_name(part.substr(0, part.find('['))); })) {
    findings.error(kCode, place, "'_split' is {}, which cannot name a split", shortened(dump_json(name), 40));
  }
  for (const Json& column : member(state, "_format_columns")) {
    if (column.is_string() && features.is_object() && !features.contains(column.get<std::string>())) {
      findings.error(kCode, place, "'_format_columns' names {}, which is not a column", dump_json(column));
    }
  }
}

void check_shards(const SplitFiles& split, Findings& findings) {
  std::set<std::string> listed;
  for (const ShardFile& shard : split.shards) {
    const Path& path = shard.entry.path;
    listed.insert(path.str());
    try {
      if (has_file_magic(File(path))) {
        findings.error("arrow-file-format", {path.str()}, "it is in Arrow's file format (Feather), not a stream");
      }
    } catch (const Error& error) {
      if (!is_damage(error)) throw;
    }
  }
  for (const Entry& file : arrow_files_in(*split.folder)) {
    if (listed.contains(file.path.str())) continue;
    findings.warn("file-orphan", {file.path.str()}, "{} does not list it, so its rows are not read", kStateFile);
  }
}

}  // namespace

void check_hub_folder(const Path& root, const Layout& layout, Findings& findings) {
  const Path card = root / kCardFile;
  if (!root.is_folder() || !card.is_file()) return;
  for (const SplitFiles& split : layout.splits) {
    if (is_split_name(split.name)) continue;
    findings.add({.code = kCode,
                  .severity = Severity::Error,
                  .message = fmt::format("'{}' cannot name a split, which takes letters, digits and _", split.name),
                  .place = {card.str()},
                  .repair = "Rename the split in README.md.",
                  .remedy = Remedy::None});
  }
  const Json configs = as_list(parse_card(read_text(card)).configs);
  if (configs.empty()) return;
  const Json& config = configs[default_config(configs)];
  std::vector<std::string> patterns;
  for (const Json& entry : as_list(member(config, "data_files"))) {
    for (const Json& pattern : as_list(entry.is_object() ? member(entry, "path") : entry)) {
      if (pattern.is_string()) patterns.push_back(pattern);
    }
  }
  // The library takes a split's files of any other kind for Parquet too, unless it knows them as its own.
  const Path base = root / text_member(config, "data_dir");
  for (const Entry& file : base.list(kFolderDepth)) {
    const std::string name = file.path.name();
    if (file.type != Entry::Type::File || is_parquet(file.path) || name == kCardFile || name == kInfoFile) continue;
    const std::string path = file.path.relative_to(base);
    if (std::ranges::none_of(patterns, [&](const std::string& pattern) { return matches_pattern(pattern, path); }))
      continue;
    findings.error("file-stray", {file.path.str()}, "a pattern in {} matches it, so datasets takes it for a shard",
                   kCardFile);
  }
}

void check_folders(const Path& root, const Layout& layout, Findings& findings) {
  for (const SplitFiles& split : layout.splits) {
    if (!split.folder) continue;
    const Json info = checked_json(*split.folder / kInfoFile, findings);
    check_version(info, {(*split.folder / kInfoFile).str()}, findings);
    check_state(*split.folder, member(info, "features"), findings);
    check_shards(split, findings);
  }
  if (!root.is_folder() || !(root / kDictFile).is_file()) return;
  checked_json(root / kDictFile, findings);
  for (const std::string& name : saved_folders_in(root)) {
    if (std::ranges::count(layout.splits, name, &SplitFiles::name) > 0) continue;
    findings.warn("file-orphan", {(root / name).str()}, "{} does not list this split, so it is not read", kDictFile);
  }
}

}  // namespace robospool::hf
