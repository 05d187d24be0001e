#include "formats/lerobot/description.h"

#include <algorithm>
#include <numeric>

#include <fmt/ranges.h>

#include "base/file.h"
#include "base/text.h"
#include "formats/lerobot/companions/companions.h"
#include "formats/lerobot/companions/modality.h"
#include "formats/lerobot/groot_target.h"
#include "model/documents.h"
#include "model/side_file.h"

namespace robospool::lerobot {
namespace {

/// The value of `license:` in the card's front matter, which is a name or a list of names.
std::string licence_on_card(const Path& root) try {
  const Path file = root / kCardName;
  if (!file.is_file() || !stays_within(file, root)) return {};
  const std::string card = read_text(file);
  const std::vector<std::string_view> lines = split(card, '\n');
  if (trimmed(lines.front()) != "---") return {};
  std::vector<std::string_view> names;
  bool is_in_entry = false;
  for (auto line = lines.begin() + 1; line != lines.end() && trimmed(*line) != "---"; ++line) {
    std::string_view value = trimmed(line->substr(0, line->find(" #")));
    const bool starts_entry = line->starts_with("license:");
    is_in_entry = starts_entry || (is_in_entry && value.starts_with("- "));
    if (!is_in_entry) continue;
    value.remove_prefix(starts_entry ? std::string_view("license:").size() : 1);
    for (const std::string_view name : split(value, ',')) {
      constexpr std::string_view kMarks = " []'\"";
      const size_t first = name.find_first_not_of(kMarks);
      if (first != name.npos) names.push_back(name.substr(first, name.find_last_not_of(kMarks) + 1 - first));
    }
  }
  return fmt::to_string(fmt::join(names, ", "));
} catch (const Error& error) {
  if (!is_about_the_data(error)) throw;
  return {};
}

/// The side file may say that the tasks were made from another feature. Once they are reworded, they are their own.
void keep_reworded_tasks(Json& side_file, const TaskTable& tasks) {
  const Json& written = member(side_file, "task_table");
  if (tasks.texts.empty() || !written.is_string() || written == digest_of_tasks(tasks.texts)) return;
  side_file["task"] = "task";
  if (!member(side_file, "features").is_array()) return;
  for (Json& feature : side_file["features"]) {
    if (member(feature, "name") == "task") feature.erase("added_for");
  }
}

/// lerobot has other back ends than its own files. Early datasets in Lance do not say so in info.json.
std::string storage_of(const Layout& layout) {
  const auto is_lance = [](const Entry& entry) { return entry.path.name().ends_with(".lance"); };
  return text_member(layout.info.extras, "storage_format",
                     std::ranges::any_of(layout.root.list(), is_lance) ? "lance" : "lerobot");
}

}  // namespace

DatasetInfo description_of(const Path& root, const Info& info, const std::vector<Field>& fields,
                           const TaskTable& tasks) {
  DatasetInfo described{.format = "lerobot",
                        .version = info.version,
                        .target = info.is_v3() ? "lerobot" : "lerobot-v2.1",
                        .root = root,
                        .name = root.name(),
                        .robot_type = info.robot_type,
                        .fps = info.fps};
  described.companions = list_companions(root);
  const bool is_groot = std::ranges::count(described.companions, kModalityFile, &Companion::name) > 0;
  for (const Field& field : fields) {
    Feature& feature = described.schema.features.emplace_back(field.feature);
    // Elsewhere an annotation may be any number, such as a rating.
    if (feature.name.starts_with("annotation.") && !is_groot) feature.refers_to_tasks = false;
    // lerobot itself overwrites a column of this name with the text from the task table.
    if (feature.name == "task") feature.name = feature.stored_name = "source.task";
  }
  described.schema.features.push_back({.name = "task", .stored_name = "task", .dtype = DType::String});
  described.schema.task = "task";
  described.tasks = tasks.texts;
  described.declarations["lerobot"] = info.extras;
  described.side_file = read_side_file(root / "meta");
  if (is_groot && !info.is_v3() && member(described.side_file, kWrittenForKey) == kGrootTarget) {
    described.target = kGrootTarget;
  }
  keep_reworded_tasks(described.side_file, tasks);
  // After a merge the side file has the licences of all the sources, and the card's front matter only the first.
  const std::string licence = licence_on_card(root);
  const Json& remembered = member(described.side_file, "license");
  if (!remembered.is_string() || remembered.get<std::string>().find(licence) == std::string::npos) {
    described.credits.license = licence;
  }
  return described;
}

void refuse_bare_metadata(const Layout& layout) {
  const int64_t episodes = std::max(layout.info.total_episodes.value_or(0), std::ssize(layout.episodes));
  const auto is_first_file_there = [&] { return layout.data_files.size() > 0 && layout.data_files.path(0).is_file(); };
  if (episodes == 0 || (!layout.episodes.empty() && (is_first_file_there() || (layout.root / "data").is_folder())))
    return;
  if (const std::string storage = storage_of(layout); storage != "lerobot") {
    throw Error(ErrorKind::Unsupported, "its rows and videos are stored as '{}', and only Parquet and MP4 can be read",
                shortened(storage, 60))
        .at({.file = layout.root.str()})
        .classify("format-unsupported")
        .advise("Use the dataset that it was made from, which has data/ and videos/.");
  }
  throw Error(ErrorKind::Missing, "there is only metadata here, and no data for its {}", counted(episodes, "episode"))
      .at({.file = layout.root.str()})
      .classify("file-missing")
      .advise("Download the whole dataset.");
}

void compare_totals(const Layout& layout, Findings& findings) {
  const Info& info = layout.info;
  const auto compare = [&](Severity severity, std::string_view key, std::optional<int64_t> declared, int64_t found) {
    if (declared == found) return;
    findings.add(
        {"info-totals-mismatch",
         severity,
         fmt::format("{} is {}, but the tables have {}", key, declared ? std::to_string(*declared) : "absent", found),
         {.file = info.file.str()}});
  };
  const std::vector<int64_t> lengths = layout.lengths();
  compare(Severity::Error, "total_episodes", info.total_episodes, std::ssize(lengths));
  if (!info.is_v3() && info.total_videos) {
    compare(Severity::Warning, "total_videos", info.total_videos, std::ssize(lengths) * std::ssize(layout.videos));
  }
  if (!info.is_v3() && info.total_chunks && !lengths.empty()) {
    compare(Severity::Warning, "total_chunks", info.total_chunks, layout.episodes.back().number / info.chunks_size + 1);
  }
  compare(Severity::Error, "total_frames", info.total_frames, std::reduce(lengths.begin(), lengths.end()));
  if (const int64_t tasks = std::ranges::count(layout.tasks.known, true); tasks > 0) {
    // lerobot only asks whether there are any.
    compare(info.total_tasks > 0 ? Severity::Warning : Severity::Error, "total_tasks", info.total_tasks, tasks);
  }
}

}  // namespace robospool::lerobot
