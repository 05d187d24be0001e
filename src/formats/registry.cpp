// Finds the dataset that a path means, and opens it in its format. Each format is asked whether the path is its own.
// If none says so, the folders below are searched level by level, and what is found is taken if it is one dataset.

#include "formats/registry.h"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "base/text.h"
#include "formats/folders/format.h"
#include "formats/hdf5/format.h"
#include "formats/hf/format.h"
#include "formats/lerobot/format.h"
#include "formats/log/dataset.h"
#include "formats/log/format.h"
#include "formats/rlds/format.h"
#include "formats/zarr/format.h"
#include "model/carried_files.h"
#include "model/examination.h"
#include "model/publishing.h"
#include "model/recording.h"
#include "model/side_file.h"

namespace robospool {
namespace {

constexpr int kSearchDepth = 4;
constexpr size_t kFoldersSearched = 256;

struct Location {
  const Format* format;
  Path root;
};

std::optional<Location> recognise(const Path& path) {
  for (const Format& format : all_formats()) {
    if (auto root = format.recognise(path)) return Location{&format, std::move(*root)};
  }
  return std::nullopt;
}

/// The numbers of a folder named like "1.0.1", or none.
std::vector<int64_t> version_of(const Path& folder) {
  const std::string name = folder.name();
  std::vector<int64_t> numbers;
  for (const std::string_view piece : split(name, '.')) {
    const auto number = parse_integer(piece);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers.size() == 3 ? numbers : std::vector<int64_t>();
}

/// Whether they are logs, as in a folder for each day, and none lies too deep to be read from `path`.
bool are_one_series_of_logs(const Path& path, const std::vector<Location>& found) {
  const auto is_log = [](const Location& one) { return one.format->name == logs::kFormatName; };
  if (!std::ranges::all_of(found, is_log)) return false;
  std::set<std::string> reached;
  for (const Path& file : found.front().format->files(path)) reached.insert(file.str());
  return std::ranges::all_of(found, [&](const Location& one) {
    return std::ranges::all_of(one.format->files(one.root),
                               [&](const Path& file) { return reached.contains(file.str()); });
  });
}

/// One dataset, the newest of several versions of one, or several folders of logs together.
Location choose(const Path& path, const std::vector<Location>& found) {
  const auto is_version = [&](const Location& one) {
    return one.root.parent() == found.front().root.parent() && !version_of(one.root).empty();
  };
  if (found.size() == 1 || std::ranges::all_of(found, is_version)) {
    return std::ranges::max(found, {}, [](const Location& one) { return version_of(one.root); });
  }
  if (are_one_series_of_logs(path, found)) return {found.front().format, path};
  std::string names;
  for (const Location& one : found) names += (names.empty() ? "" : ", ") + one.root.relative_to(path);
  throw Error(ErrorKind::Usage, "this folder holds {} datasets", found.size())
      .at({.file = path.str()})
      .advise("Name one of them: " + shortened(names, 1000));
}

/// The datasets nearest below a folder, and any of the same format in the deeper folders beside them, so that none is
/// passed over in silence. What lies beside the versions of one dataset is not searched.
std::vector<Location> search_below(const Path& path) {
  std::vector<Location> found;
  std::vector level = {path};
  size_t searched = 0;
  for (int depth = 0; depth < kSearchDepth && (found.empty() || version_of(found[0].root).empty()); ++depth) {
    const Format* const nearest = found.empty() ? nullptr : found[0].format;
    std::vector<Path> next;
    for (const Path& folder : level) {
      for (const Entry& entry : folder.list()) {
        if (entry.type != Entry::Type::Folder) continue;
        if (++searched > kFoldersSearched)
          return found.size() > 1 || nearest != nullptr ? found : std::vector<Location>();
        auto location = recognise(entry.path);
        if (!location) {
          next.push_back(entry.path);
        } else if (nearest == nullptr || location->format == nearest) {
          found.push_back(std::move(*location));
        }
      }
    }
    level = std::move(next);
  }
  return found;
}

std::string finish_command(const Path& folder) { return "robospool finish " + shell_quoted(folder.str()); }

Error unfinished(const Path& folder) {
  return Error(ErrorKind::Missing, "this is an unfinished conversion, not yet a dataset")
      .at({.file = folder.str()})
      .advise("Run the same convert command again to complete it, or: " + finish_command(folder));
}

/// For an absent path that may have been typed as "owner/name".
std::string hub_advice(const Path& path) {
  if (!path.is_local()) return "";
  std::error_code ignored;
  const std::string name = LocalPath(path.str()).lexically_relative(std::filesystem::current_path(ignored)).string();
  if (std::ranges::count(name, '/') != 1 || name.starts_with('.')) return "";
  return fmt::format("For a dataset on the Hugging Face Hub, write hf://datasets/{}", name);
}

/// `path` may be the repository, or the folder of a split.
bool is_half_pushed(const Path& path) {
  if (!path.str().starts_with("hf://") || !path.is_folder()) return false;
  return (path / kUnfinishedPushName).is_file() || (path.parent() / kUnfinishedPushName).is_file();
}

Location locate(const Path& path) {
  if (path.stat().type == Entry::Type::Absent) {
    throw Error(ErrorKind::Missing, "there is no such file or folder")
        .at({.file = path.str()})
        .advise(hub_advice(path));
  }
  if (is_half_published(path)) throw unfinished(path);
  if (is_half_pushed(path)) {
    throw Error(ErrorKind::Missing, "a push to this repository has not ended, so it may hold parts of two datasets")
        .at({.file = path.str()})
        .advise("Read an earlier tag or commit, or run the same push again to complete it.");
  }
  if (auto location = recognise(path)) return *location;
  if (holds_recording(path)) {
    throw Error(ErrorKind::Missing, "this is a recording that has not been closed, and so not yet a dataset")
        .at({.file = path.str()})
        .advise("If it has ended, this makes a dataset of the episodes saved: " + finish_command(path));
  }
  if (const auto found = search_below(path); !found.empty()) return choose(path, found);
  if ((path / kWorkFolderName).is_folder()) throw unfinished(path);
  std::string names;
  for (const Format& format : all_formats()) names += (names.empty() ? "" : ", ") + format.name;
  throw Error(ErrorKind::Missing, "there is no dataset here in a format that robospool reads ({})", names)
      .at({.file = path.str()})
      .advise("Name the folder that holds its metadata, such as meta/info.json or dataset_info.json.");
}

/// The dataset of another format that a lone file lies in, as one of LeRobot's Parquet files does.
std::optional<Location> owner_of(const Location& location) {
  const Path data = location.root.parent().parent();
  if (data.name() != "data" || !location.root.is_file()) return std::nullopt;
  const auto owner = recognise(data.parent());
  return owner && owner->format != location.format ? owner : std::nullopt;
}

/// As locate(), and warns of data that reading this location will leave out.
Location locate(const Path& path, Findings& findings) {
  Location location = locate(path.pinned());
  if (const auto owner = owner_of(location)) {
    findings.warn("lone-shard", {.file = location.root.str()},
                  "it is read as a plain table, without the cameras and tasks of the {} dataset in {}",
                  owner->format->name, owner->root.str());
  }
  if (location.format->name == hdf5::container().name || location.format->name == zarr::container().name) {
    folders::warn_of_videos_beside(location.root, findings);
  }
  if (holds_recording(location.root)) {
    findings.warn(std::string(kUnfinishedRecordingCode), {.file = location.root.str()},
                  "the episodes of a recording that has not been closed are left out; once it has ended, run: {}",
                  finish_command(location.root));
  }
  return location;
}

DatasetPtr with_side_file(DatasetPtr stored, Findings& findings) {
  DatasetPtr dataset = apply_side_file(std::move(stored), findings);
  DatasetInfo info = dataset->info();
  const size_t refused =
      std::erase_if(info.companions, [&](const Companion& one) { return !may_carry(one.source, info.root, findings); });
  return refused == 0 ? dataset : with_info(dataset, std::move(info));
}

}  // namespace

const std::vector<Format>& all_formats() {
  // Asked in this order whether a path is theirs.
  static const std::vector<Format> formats = {
      rlds::format(), lerobot::format(), folders::format({hdf5::container(), zarr::container()}),
      hf::format(),   zarr::format(),    hdf5::format(),
      logs::format()};
  return formats;
}

DatasetInfo describe_dataset(const Path& path, const ReadOptions& options) {
  const auto [format, root] = locate(path, *options.findings);
  return apply_side_file(format->describe(root, options), *options.findings);
}

DatasetPtr open_dataset(const Path& path, const ReadOptions& options) {
  const auto [format, root] = locate(path, *options.findings);
  return with_side_file(format->open(root, options), *options.findings);
}

DatasetPtr examine_dataset(const Path& path, const Examination& examination) {
  const auto [format, root] = locate(path, *examination.reading.findings);
  const ReadOptions& options = examination.reading;
  return with_side_file(format->examine ? format->examine(root, examination) : format->open(root, options),
                        *options.findings);
}

Path root_of_dataset(const Path& path) { return locate(path).root; }

bool is_dataset(const Path& folder) {
  if (!folder.is_folder()) return false;
  const auto location = recognise(folder);
  return location && location->root == folder;
}

const Format& format_at(const Path& folder) { return *recognise(folder).value().format; }

std::vector<Path> files_of_dataset(const Path& folder) {
  const auto files = is_dataset(folder) ? format_at(folder).files : nullptr;
  return files != nullptr ? files(folder) : std::vector<Path>();
}

const Target& find_target(std::string_view name) {
  for (const Format& format : all_formats()) {
    const auto target = std::ranges::find(format.targets, name, &Target::name);
    if (target != format.targets.end()) return *target;
  }
  const std::string what = name.empty() ? "the source's format" : fmt::format("'{}'", name);
  throw Error(ErrorKind::Usage, "robospool does not write {}", what)
      .advise(fmt::format("Choose a format with --to: {}", fmt::join(target_names(), ", ")));
}

const Format& format_of(const Target& target) {
  return *std::ranges::find(all_formats(), target.format, &Format::name);
}

const Target& default_target() { return std::ranges::find_if(all_formats(), &Format::is_default)->targets.front(); }

std::vector<std::string> target_names() {
  std::vector<std::string> names;
  for (const Format& format : all_formats()) {
    for (const Target& target : format.targets) names.push_back(target.name);
  }
  return names;
}

OptionTable format_options(FormatOption::Use use, FormatSettings& settings) {
  OptionTable table;
  for (const Format& format : all_formats()) {
    for (const FormatOption& option : format.options) {
      // Formats may share a flag.
      if (option.use != use || std::ranges::count(table, option.flag, &Option::flag) > 0) continue;
      const auto variable = option.placeholder.empty() ? Option::Variable(&settings.switches[option.flag])
                                                       : Option::Variable(&settings.texts[option.flag]);
      table.push_back({option.flag, option.placeholder, variable, option.help, {.choices = option.choices}});
    }
  }
  return table;
}

}  // namespace robospool
