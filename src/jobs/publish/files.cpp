#include "jobs/publish/files.h"

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/interrupt.h"
#include "formats/registry.h"
#include "jobs/write/destination.h"
#include "jobs/write/sources.h"
#include "model/carried_files.h"
#include "model/documents.h"
#include "model/recording.h"

namespace robospool {
namespace {

/// A format lists the metadata that it may have, as well as that which opening the dataset has found.
constexpr std::array kOptionalEndings = {".json", ".jsonl", ".txt"};
/// All in these folders describes the dataset, whichever tool wrote it.
constexpr std::array kCompanionFolders = {"meta/", "scores/", "LICENSES/"};
/// An editor's or a person's earlier copy of a file still has what they took out of it.
constexpr std::array kBackupEndings = {"~", ".bak", ".backup", ".old", ".orig", ".tmp"};

bool is_backup(const std::string& name) {
  return std::ranges::any_of(kBackupEndings, [&](const char* ending) { return name.ends_with(ending); });
}

void require_pushable(const Path& root) {
  if (!root.is_local() || !root.is_folder()) {
    throw Error(ErrorKind::Usage, "only a dataset in a local folder can be pushed")
        .at({.file = root.str()})
        .advise("robospool convert makes one of it.");
  }
  if (format_at(root).files != nullptr) return;
  throw Error(ErrorKind::Unsupported, "the files of these recordings cannot be told from others in their folder")
      .at({.file = root.str()})
      .advise("Make a dataset of them with robospool convert, and push that.");
}

void add_listed_files(const Path& root, FilesToPush& pushed) {
  for (const Path& file : files_of_dataset(root)) {
    check_interrupt();
    const bool is_optional = file.parent().name() == "meta" ||
                             std::ranges::count(kOptionalEndings, LocalPath(file.name()).extension().string()) > 0;
    if (is_optional && !file.is_file() && !file.is_link()) continue;
    if (is_backup(file.name())) continue;
    if (!stays_within(file, root)) {
      throw Error(ErrorKind::Usage, "a link leads from here out of the dataset's folder, to what may be private")
          .at({.file = file.str()})
          .advise("If that is meant to be published, put a copy in the link's place.");
    }
    const File is_whole(file, /*may_be_empty=*/is_optional);
    pushed.files.emplace(file.relative_to(root), file);
  }
}

/// `name` is taken from the top, or from the folder of a split that is a dataset by itself.
bool describes_dataset(const std::string& name, const std::map<std::string, Path>& listed) {
  const auto fits = [](const std::string& rest) {
    return (rest.find('/') == std::string::npos && is_document(rest)) ||
           std::ranges::any_of(kCompanionFolders, [&](const char* folder) { return rest.starts_with(folder); });
  };
  const std::string split = name.substr(0, name.find('/') + 1);
  const auto below = listed.lower_bound(split + kCompanionFolders[0]);
  const bool is_split = below != listed.end() && below->first.starts_with(split + kCompanionFolders[0]);
  return fits(name) || (is_split && fits(name.substr(split.size())));
}

/// A reader may find these by searching, or by paths in the rows. They may as well be left from a dropped episode.
void refuse_unlisted_data(const DatasetInfo& info, std::vector<std::string> left_out) {
  std::erase_if(left_out, [&](const std::string& name) {
    const auto is_its_camera = [&](const Feature& feature) {
      return feature.camera && name.find(feature.stored_name) != std::string::npos;
    };
    const bool is_table = name.ends_with(".parquet") && ("/" + name).find("/data/") != std::string::npos;
    return !is_table && !(name.ends_with(".mp4") && std::ranges::any_of(info.schema.features, is_its_camera));
  });
  if (left_out.empty()) return;
  throw Error(ErrorKind::Unsupported, "these files look like its data, but its metadata does not list them: {}",
              first_few(left_out))
      .at({.file = info.root.str()})
      .advise("Move them away if they are left over. Otherwise robospool convert writes a copy that can be pushed.");
}

}  // namespace

FilesToPush files_to_push(const DatasetInfo& info, Findings& findings) {
  const Path& root = info.root;
  require_pushable(root);
  if (info.episodes() == 0) throw Error(ErrorKind::Usage, "there is no episode to push").at({.file = root.str()});
  FilesToPush pushed;
  add_listed_files(root, pushed);
  const auto add = [&](const std::string& name, const Path& file, const Path& folder) {
    if (may_carry(file, folder, findings) && pushed.files.emplace(name, file).second) pushed.unlisted.insert(name);
  };

  std::vector<std::string> left_out;
  for (const Entry& entry : root.list(kDepthToPush)) {
    const std::string name = entry.path.relative_to(root);
    if (entry.type != Entry::Type::File || pushed.files.contains(name)) continue;
    if (describes_dataset(name, pushed.files) && !is_backup(name)) {
      add(name, entry.path, root);
    } else if (!name.starts_with(fmt::format("{}/", kRecordingFolderName))) {  // Opening the dataset tells of that.
      left_out.push_back(name);
    }
  }
  for (const Path& folder : folders_with_documents(root)) {
    for (const Entry& entry : folder.list()) {
      const std::string name = entry.path.name();
      if (entry.type == Entry::Type::File && is_document(name) && !is_backup(name)) add(name, entry.path, folder);
    }
  }
  refuse_unlisted_data(info, left_out);
  if (!left_out.empty()) {
    findings.warn("files-not-pushed", {.file = root.str()},
                  "these files are no part of the dataset, and are not uploaded: {}", first_few(left_out));
  }
  return pushed;
}

}  // namespace robospool
