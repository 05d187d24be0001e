#include "jobs/write/sources.h"

#include <algorithm>
#include <set>

#include "base/hash.h"
#include "formats/registry.h"
#include "jobs/write/destination.h"
#include "model/recording.h"

namespace robospool {
namespace fs = std::filesystem;
namespace {

constexpr int kSourceDepth = 8;

std::vector<Entry> entries_of(const Path& root) {
  if (!root.is_folder()) return {root.stat()};
  std::vector<Entry> entries = root.list(kSourceDepth);
  const LocalPath recording = (root / kRecordingFolderName).key();
  std::erase_if(entries, [&](const Entry& entry) { return is_within(entry.path.key(), recording); });
  return entries;
}

std::string digest_of_entries(const Path& root, const std::vector<Entry>& entries) {
  Hasher hasher;
  for (const Entry& entry : entries) hasher.add(entry.path.relative_to(root)).add(entry.size).add(entry.modified_ns);
  return hasher.digest().hex();
}

bool overlap(const LocalPath& left, const LocalPath& right) { return is_within(left, right) || is_within(right, left); }

/// Those that its format says it is read from. Empty if the format does not tell, or the metadata is damaged.
std::set<LocalPath> files_read(const Path& root) try {
  std::set<LocalPath> files;
  for (const Path& file : files_of_dataset(root)) files.insert(file.key());
  return files;
} catch (const Error& error) {
  if (!is_about_the_data(error)) throw;
  return {};
}

}  // namespace

std::vector<Path> folders_with_documents(const Path& root) {
  const std::string name = root.name();
  const bool is_version =
      std::ranges::count(name, '.') == 2 && name.find_first_not_of("0123456789.") == std::string::npos;
  if (is_version && root.parent().is_folder()) return {root, root.parent()};
  return {root};
}

std::string fingerprint(const Path& source) {
  Hasher hasher;
  for (const Entry& entry : entries_of(source)) hasher.add(entry.path.relative_to(source)).add(entry.identity.str());
  return hasher.digest().hex();
}

SourceFiles::SourceFiles(const std::vector<Path>& roots) {
  for (const Path& root : roots) {
    Source& source = sources_.emplace_back(Source{root, entries_of(root)});
    if (!root.is_local()) continue;
    source.files = files_read(root);
    for (const Entry& entry : source.entries) {
      if (entry.type == Entry::Type::Absent || entry.path == root) continue;
      if (entry.path.is_link() && !stays_within(entry.path, root)) source.links.push_back(entry.path);
    }
  }
}

Json SourceFiles::fingerprints() const {
  Json digests = Json::array();
  for (const Source& source : sources_) digests.push_back(digest_of_entries(source.root, source.entries));
  return digests;
}

std::string SourceFiles::identities() const {
  Hasher hasher;
  for (const Source& source : sources_) {
    for (const Entry& entry : source.entries) {
      if (source.is_read_from(entry)) hasher.add(entry.identity.str());
    }
  }
  return hasher.digest().hex();
}

void SourceFiles::require_apart_from(const Path& destination, bool replaces) const {
  const auto real_name = [](const Path& path) {
    return path.is_local() ? fs::weakly_canonical(path.key()) : LocalPath(path.key());
  };
  const LocalPath real = real_name(destination);
  const auto refuse = [&](const Path& source, std::string_view how) {
    throw Error(ErrorKind::Usage, "the destination overlaps the source {}{}, which is never changed", source.str(), how)
        .at({.file = destination.str()})
        .advise("Choose a destination outside it.");
  };
  for (const Source& source : sources_) {
    if (overlap(real, real_name(source.root))) refuse(source.root, "");
    for (const Path& link : source.links) {
      const LocalPath target = fs::weakly_canonical(link.key());
      const bool is_harmed = is_within(target, real) && (replaces || link.is_folder());
      if (is_harmed || target == real) refuse(source.root, " by way of its link " + link.relative_to(source.root));
    }
  }
}

void SourceFiles::tell_of_links(Findings& findings) const {
  std::vector<std::string> names;
  for (const Source& source : sources_) {
    if (source.links.empty()) continue;
    const std::set<LocalPath>& files = source.files;
    for (const Path& link : source.links) {
      const auto below = files.lower_bound(link.key());
      if (is_document(link.name()) || !(files.empty() || (below != files.end() && is_within(*below, link.key()))))
        continue;
      names.push_back(fmt::format("{} -> {}", link.str(), fs::weakly_canonical(link.key()).string()));
    }
  }
  if (names.empty()) return;
  findings.warn("link-followed", {}, "data from outside the dataset's folder goes into the output, by these links: {}",
                first_few(names));
}

void SourceFiles::tell_of_other_files(Findings& findings) const {
  // Whether a table describes the episodes, and so is converted with them, is for its format to tell.
  static const std::set<LocalPath> kTables = {".parquet", ".arrow", ".json", ".jsonl", ".csv", ".tsv", ".lock"};
  for (const Source& source : sources_) {
    std::vector<std::string> names;
    for (const Entry& entry : source.entries) {
      if (entry.type != Entry::Type::File || source.is_read_from(entry) || !(entry.path.parent() == source.root))
        continue;
      const std::string name = entry.path.name();
      if (!is_document(name) && !kTables.contains(LocalPath(name).extension())) names.push_back(name);
    }
    if (names.empty()) continue;
    findings.warn("files-not-converted", {.file = source.root.str()},
                  "these files are no part of the dataset, and stay with the source: {}", first_few(names));
  }
}

void SourceFiles::add_documents(const DatasetInfo& info, Documents& documents, Findings& findings) const {
  for (const Source& source : sources_) {
    for (const Path& folder : folders_with_documents(source.root)) collect_documents(folder, info, documents, findings);
  }
}

void SourceFiles::require_unchanged() const {
  for (const Source& source : sources_) {
    if (source.root.str().starts_with("hf://")) continue;  // It is read from one commit.
    // A URL's listings are kept with its Path, so it takes a new one to look again.
    const Path root = Path::parse(source.root.str());
    for (const Entry& before : source.entries) {
      if (!source.is_read_from(before)) continue;
      const Entry now = (root / before.path.relative_to(source.root)).stat();
      if (now.identity != before.identity) throw source_changed(before.path);
    }
  }
}

}  // namespace robospool
