#include "jobs/write/destination.h"

#include <algorithm>
#include <optional>
#include <set>

#include <fmt/ranges.h>

#include "base/hash.h"
#include "base/path.h"
#include "base/remote/bucket_folder.h"
#include "base/text.h"
#include "formats/registry.h"
#include "jobs/write/file_lock.h"
#include "jobs/write/work_folder.h"
#include "model/recording.h"

namespace robospool {
namespace fs = std::filesystem;
namespace {

Path path_of(const LocalPath& path) { return Path::parse(path.string()); }

/// What a card may repeat without being an author's.
DatasetInfo description_in(const Path& folder) try {
  if (!is_dataset(folder) || format_at(folder).targets.empty()) return {};
  return describe_dataset(folder, ReadOptions());
} catch (const Error& error) {
  if (!is_about_the_data(error)) throw;
  return {};
}

/// With links of any kind, but without a recording.
std::vector<LocalPath> files_on_disk(const LocalPath& folder, bool& has_hidden) {
  std::vector<LocalPath> files;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    const bool is_hidden = entry->path().filename().string().starts_with('.');
    if (is_hidden || entry->path() == folder / kRecordingFolderName) {
      has_hidden |= is_hidden;
      entry.disable_recursion_pending();
    } else if (entry->is_symlink() || !entry->is_directory()) {
      files.push_back(entry->path());
    }
  }
  return files;
}

std::vector<LocalPath> files_in_bucket(const Path& folder) {
  constexpr int kAnyDepth = 512;  // A key has at most 1,024 bytes.
  std::vector<LocalPath> files;
  for (const Entry& entry : folder.list(kAnyDepth)) {
    if (entry.type == Entry::Type::File) files.emplace_back(entry.path.key());
  }
  return files;
}

Error foreign_files(const LocalPath& folder, const std::vector<LocalPath>& files) {
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const LocalPath& file : files) names.push_back(file.lexically_relative(folder));
  return Error(ErrorKind::Io, "the destination holds {}, which no dataset here accounts for", first_few(names))
      .at({.file = folder});
}

/// Python's pathlib makes "s3:/lab" of "s3://lab", and that would fill the local disk.
void refuse_url_with_one_slash(std::string_view text) {
  for (const std::string_view start : {"s3:/", "gs:/", "hf:/"}) {
    if (!text.starts_with(start) || text.substr(start.size()).starts_with('/')) continue;
    throw Error(ErrorKind::Usage, "the destination '{}' looks like a URL that has lost a slash", text)
        .advise(fmt::format("Write {}/{}, in Python as a str and not a Path. For a local folder, put ./ before it.",
                            start, text.substr(start.size())));
  }
}

}  // namespace

std::string first_few(const std::vector<std::string>& names) {
  constexpr size_t kNamed = 10;
  const std::string list =
      fmt::to_string(fmt::join(names.begin(), names.begin() + std::min(kNamed, names.size()), ", "));
  return names.size() <= kNamed ? list : fmt::format("{} and {} more", list, format_count(std::ssize(names) - kNamed));
}

Path folder_or_bucket(const LocalPath& destination) {
  refuse_url_with_one_slash(destination.native());
  Path path = path_of(destination);
  if (!path.is_local() && !remote::is_bucket_url(path.str())) {
    throw Error(ErrorKind::Usage, "the destination must be a folder or a bucket, not a URL of the Hub")
        .advise("Write to a folder, and then: robospool push DIR " + shell_quoted(path.str()));
  }
  if (path.is_file()) {
    throw Error(ErrorKind::Io, "the destination exists, and is a file")
        .at({.file = path.str()})
        .advise("Choose another.");
  }
  return path;
}

std::vector<Path> replaceable_files(const Path& root, std::string_view place) try {
  if (!is_dataset(root) || format_at(root).targets.empty()) return {};
  return files_of_dataset(root);
} catch (Error& error) {
  if (!is_about_the_data(error)) throw;
  throw error.advise(fmt::format(
      "Without its metadata, the files of the dataset there cannot be told from others. Delete it yourself, or choose "
      "another {}.",
      place));
}

FolderContent sort_out(const Path& root, const Documents& kept) {
  FolderContent content;
  if (!root.is_folder()) return content;
  const LocalPath folder = root.key();
  const DatasetInfo info = description_in(root);
  std::set<LocalPath> listed;
  for (const Path& file : replaceable_files(root, "folder")) listed.insert(file.key());
  // A card or a licence lies at the top, or in the folder of a split that is a dataset by itself.
  const auto is_spare_document = [&](const LocalPath& file) {
    const LocalPath home = file.parent_path();
    const auto below = listed.upper_bound(home);
    const bool is_placed =
        home == folder || (home.parent_path() == folder && below != listed.end() && is_within(*below, home));
    const Path path = root / file.lexically_relative(folder).string();
    return is_placed && path.is_file() && is_redundant_document(path, info, kept);
  };
  for (const LocalPath& path : root.is_local() ? files_on_disk(folder, content.has_hidden) : files_in_bucket(root)) {
    const bool is_ours = listed.contains(path) || is_spare_document(path);
    (is_ours ? content.own : content.foreign).push_back(path);
  }
  std::ranges::sort(content.own);
  std::ranges::sort(content.foreign);
  return content;
}

void approve_destination(const Path& folder, const WriteOptions& options, const Documents& kept) {
  const bool has_dataset = is_dataset(folder);
  if ((has_dataset && options.append) || WorkFolder::is_publishing_in(folder)) return;
  const bool is_resumed = WorkFolder::exists_in(folder);
  if (!has_dataset && (is_resumed || holds_recording(folder))) return;
  if (has_dataset && !options.overwrite && !is_resumed) {
    throw Error(ErrorKind::Io, "the destination exists, and holds a dataset")
        .at({.file = folder.str()})
        .advise(folder.is_local() ? "Choose another folder, or add to it with --append, or replace it with --overwrite."
                                  : "Choose another folder, or replace it with --overwrite.");
  }
  const FolderContent content = sort_out(folder, kept);
  if (content.foreign.empty()) return;
  throw foreign_files(folder.key(), content.foreign)
      .advise(has_dataset ? "Move them away, or choose another folder: only a dataset's own files are ever replaced."
                          : "Choose a new or empty folder: only a dataset is ever replaced.");
}

Error unfinished_recording(const LocalPath& folder, int64_t episodes) {
  return Error(ErrorKind::Io, "an unfinished recording is here, with {} saved", counted(episodes, "episode"))
      .at({.file = folder})
      .advise(fmt::format("Go on with it in a Writer that appends, or make a dataset of it: robospool finish {}\n"
                          "To give it up, delete {}",
                          shell_quoted(folder.string()), shell_quoted((folder / kRecordingFolderName).string())));
}

void refuse_recording(const Path& path) {
  if (!path.is_local()) return;
  const LocalPath folder = path.key();
  const LocalPath recording = folder / kRecordingFolderName;
  if (FileLock::is_held(recording / kRecordingLockName)) {
    throw Error(ErrorKind::Io, "a Writer is recording here").at({.file = folder}).advise("Wait until it is closed.");
  }
  const auto saved = saved_episodes(path);
  if (saved.empty() || WorkFolder::is_publishing_in(folder)) return;
  throw unfinished_recording(folder, std::ssize(saved));
}

std::string fingerprint_of_destination(const LocalPath& folder) {
  const Path root = path_of(folder);
  if (!is_dataset(root)) return "";
  Hasher hasher;
  for (const Path& file : files_of_dataset(root)) {
    const Entry entry = file.stat();
    hasher.add(file.relative_to(root)).add(entry.size).add(entry.modified_ns);
  }
  return hasher.digest().hex();
}

}  // namespace robospool
