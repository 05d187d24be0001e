// What robospool reads past without a word, and lerobot does not: stray files, and metadata that is spelled loosely.

#include <algorithm>
#include <array>
#include <regex>

#include <arrow/filesystem/filesystem.h>

#include "base/arrow_status.h"
#include "base/file.h"
#include "base/text.h"
#include "formats/lerobot/check/stages.h"

namespace robospool::lerobot {
namespace {

constexpr const char* kInvalid = "lerobot-metadata-invalid";

/// From `folder`, in order. Unlike Path::list(), it has those whose names start with a dot.
std::vector<std::string> all_files_below(const Path& folder, int depth) {
  if (!folder.is_folder()) return {};
  arrow::fs::FileSelector selector;
  selector.base_dir = folder.key();
  std::vector<std::string> names;
  for (const arrow::fs::FileInfo& file : ok(folder.file_system().GetFileInfo(selector))) {
    const std::string name = file.base_name();
    if (file.IsFile()) names.push_back(name);
    if (!file.IsDirectory() || depth == 0) continue;
    for (const std::string& below : all_files_below(folder / name, depth - 1)) {
      names.push_back(fmt::format("{}/{}", name, below));
    }
  }
  std::ranges::sort(names);
  return names;
}

/// The loader of v3 takes every */*.parquet, hidden or not. That of v2 takes every file that is not hidden, but for
/// those that `datasets` knows as its own. Parquet files in plain sight are place_rows()'s to judge.
bool is_taken_for_data(const std::string& name, bool is_v3) {
  static constexpr auto kPassedOver = std::to_array<std::string_view>(
      {"README.md", "config.json", "dataset_info.json", "dataset_infos.json", "dummy_data.zip", "dataset_dict.json"});
  const std::vector<std::string_view> parts = split(name, '/');
  const bool is_hidden = std::ranges::any_of(parts, [](std::string_view part) { return part.starts_with('.'); });
  if (is_v3) return is_hidden && parts.size() == 2 && name.ends_with(".parquet");
  return !is_hidden && !name.ends_with(".parquet") && std::ranges::count(kPassedOver, parts.back()) == 0 &&
         std::none_of(parts.begin(), parts.end() - 1, [](std::string_view part) { return part.starts_with("__"); });
}

void audit_strays(const Layout& layout, Findings& findings) {
  std::vector<std::string> strays;
  for (const std::string folder : {"data", "meta/episodes"}) {
    if (!layout.info.is_v3() && folder != "data") continue;
    for (const std::string& name : all_files_below(layout.root / folder, 2)) {
      if (is_taken_for_data(name, layout.info.is_v3())) strays.push_back(fmt::format("{}/{}", folder, name));
    }
  }
  if (strays.empty()) return;
  const bool are_from_macos =
      std::ranges::all_of(strays, [](const std::string& name) { return name.find("/._") != std::string::npos; });
  findings.add({.code = "file-stray",
                .severity = Severity::Error,
                .message = fmt::format("lerobot takes this file for one of the dataset's{}",
                                       strays.size() > 1 ? fmt::format(", and {} more", strays.size() - 1) : ""),
                .place = {.file = fmt::format("{}/{}", layout.root.str(), strays.front())},
                .repair = are_from_macos && layout.root.is_local() ? fmt::format("find {} -type f -name '._*' -delete",
                                                                                 shell_quoted(layout.root.str() + "/"))
                                                                   : ""});
}

/// Python's parser of JSON takes no byte-order mark, and that of JSON Lines no blank line.
void audit_texts(const Layout& layout, Findings& findings) {
  for (const std::string_view name :
       {"info.json", "stats.json", "episodes.jsonl", "tasks.jsonl", "episodes_stats.jsonl"}) {
    const Path path = layout.root / "meta" / name;
    const bool has_lines = name.ends_with('l');
    const bool is_read = has_lines ? !layout.info.is_v3() : name == "info.json" || layout.info.version != "v2.1";
    if (!is_read || !path.is_file()) continue;
    const File file(path, /*may_be_empty=*/true);
    const Bytes bytes = file.read(0, has_lines ? file.size() : std::min<int64_t>(file.size(), 3));
    if (!has_lines) {
      if (view_of(bytes) == "\xEF\xBB\xBF") findings.error(kInvalid, {path.str()}, "it starts with a byte-order mark");
      continue;
    }
    std::vector<std::string_view> lines = split(view_of(bytes), '\n');
    if (lines.back().empty()) lines.pop_back();
    const auto blank = std::ranges::find_if(lines, [](std::string_view line) { return trimmed(line).empty(); });
    if (blank != lines.end()) findings.error(kInvalid, {path.str()}, "line {} is blank", blank - lines.begin() + 1);
  }
}

/// Each in words.
std::vector<std::string> flaws_of_info(const Json& stated, bool is_v3) {
  std::vector<std::string> flaws;
  const auto require = [&](const char* key, std::string_view wanted, const auto& holds) {
    const Json& value = member(stated, key);
    if (value.is_null() || holds(value)) return;
    flaws.push_back(fmt::format("{} is {}, not {}", key, shortened(dump_json(value), 40), wanted));
  };
  const auto is_whole = [](const Json& value) { return value.is_number_integer(); };
  const auto is_positive = [](const Json& value) { return value.is_number() && value > 0; };
  require("codebase_version", "a version in quotes", [](const Json& value) {
    static const std::regex version(R"(v?\d{1,9}(\.\d{1,9}){0,3})");
    return value.is_string() && std::regex_match(value.get_ref<const std::string&>(), version);
  });
  require("fps", "a number", is_positive);
  require("total_episodes", "an integer", is_whole);
  require("chunks_size", "a positive number", is_positive);
  if (is_v3) {
    require("total_frames", "an integer", is_whole);
    require("data_files_size_in_mb", "a positive number", is_positive);
    require("video_files_size_in_mb", "a positive number", is_positive);
  }
  for (const auto& [key, entry] : member(stated, "features").items()) {
    const Json& dtype = member(entry, "dtype");
    const Json& shape = member(entry, "shape");
    if (!dtype.is_string()) flaws.push_back(fmt::format("'{}' has no dtype", key));
    const bool may_be_empty = !is_v3 || dtype == "video" || dtype == "image" || dtype == "language";
    if (shape.is_null() ||
        (shape.is_array() && (may_be_empty || !shape.empty()) && std::ranges::none_of(shape, &Json::is_string))) {
      continue;
    }
    flaws.push_back(fmt::format("the shape of '{}' is {}, not a list of sizes", key, shortened(dump_json(shape), 40)));
  }
  return flaws;
}

}  // namespace

void audit_folder(const Layout& layout, Findings& findings) {
  audit_strays(layout, findings);
  for (const std::string& flaw : flaws_of_info(read_json(layout.info.file), layout.info.is_v3())) {
    findings.error(kInvalid, {layout.info.file.str()}, "{}", flaw);
  }
  audit_texts(layout, findings);
}

}  // namespace robospool::lerobot
