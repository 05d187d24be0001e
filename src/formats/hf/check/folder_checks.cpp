#include <algorithm>
#include <set>

#include "base/file.h"
#include "formats/hf/check/examine.h"
#include "formats/hf/ipc_message.h"

namespace robospool::hf {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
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

void check_state(const Path& folder, const Json& features, Findings& findings) {
  const Json state = checked_json(folder / kStateFile, findings);
  const Place place{(folder / kStateFile).str()};
  if (state.is_null()) return;
  for (const char* key :
       {"_fingerprint", "_format_columns", "_format_kwargs", "_format_type", "_output_all_columns", "_split"}) {
    if (!state.contains(key)) findings.error(kCode, place, "it lacks the key '{}'", key);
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

void check_folders(const Path& root, const Layout& layout, Findings& findings) {
  for (const SplitFiles& split : layout.splits) {
    if (!split.folder) continue;
    check_state(*split.folder, member(checked_json(*split.folder / kInfoFile, findings), "features"), findings);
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
