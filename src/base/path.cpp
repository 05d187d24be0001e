#include "base/path.h"

#include <algorithm>

#include <arrow/filesystem/localfs.h>

#include "base/arrow_status.h"
#include "base/interrupt.h"
#include "base/output.h"
#include "base/remote/file_system.h"
#include "base/snapshot.h"

namespace robospool {
namespace fs = std::filesystem;
namespace {

std::string without_final_slash(std::string path) {
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

Entry remote_entry(Path path, const arrow::fs::FileInfo& info) {
  if (info.IsDirectory()) return {std::move(path), Entry::Type::Folder};
  if (!info.IsFile()) return {std::move(path), Entry::Type::Absent};
  const int64_t stamp = info.mtime().time_since_epoch().count();
  return {std::move(path), Entry::Type::File, info.size(), stamp, {info.size(), stamp}};
}

}  // namespace

Path Path::parse(std::string_view text) {
  if (text.empty()) throw Error(ErrorKind::Usage, "the path is empty");
  if (text.find("://") != std::string_view::npos) return remote::path_of(text);
  static const auto local = std::make_shared<arrow::fs::LocalFileSystem>();
  return {local, normal_path(text)};
}

Path::Path(std::shared_ptr<arrow::fs::FileSystem> file_system, std::string path)
    : file_system_(std::move(file_system)), path_(std::move(path)) {}

Path Path::with_key(std::string key) const {
  Path other(file_system_, std::move(key));
  other.snapshot_ = snapshot_;
  return other;
}

Path Path::pinned() const {
  Path path = *this;
  // A remote file system keeps its own listings, and checks each read against them.
  if (is_local()) path.snapshot_ = std::make_shared<Snapshot>(path_);
  return path;
}

Path Path::operator/(std::string_view relative) const {
  const auto normal = fs::path(relative).lexically_normal();
  if (normal.empty() || normal == ".") return *this;
  if (normal.is_absolute() || *normal.begin() == ".." || relative.find('\0') != std::string_view::npos) {
    throw Error(ErrorKind::Corrupt, "the path '{}' leads out of the dataset's folder", relative).at({.file = str()});
  }
  return with_key(without_final_slash(path_ / normal));
}

Path Path::parent() const { return with_key(fs::path(path_).parent_path()); }

std::string Path::name() const { return fs::path(path_).filename(); }

std::string Path::relative_to(const Path& folder) const { return fs::path(path_).lexically_relative(folder.path_); }

bool Path::is_local() const { return file_system_->type_name() == "local"; }

Entry Path::look_up() const {
  if (!is_local()) return remote_entry(*this, ok(file_system_->GetFileInfo(path_)));
  const FileStatus status = status_of(path_);
  return {*this, status.type, status.identity.size, status.identity.modified_ns, status.identity};
}

Entry Path::stat() const {
  Entry entry = look_up();
  if (snapshot_ && !snapshot_->admits(entry)) throw source_changed(*this);
  return entry;
}

bool Path::is_file() const { return stat().type == Entry::Type::File; }

bool Path::is_folder() const { return stat().type == Entry::Type::Folder; }

void Path::require_was_absent() const {
  if (snapshot_ && !snapshot_->has_same_neighbours(path_)) throw source_changed(*this);
}

bool Path::is_link() const {
  std::error_code unreadable;
  return is_local() && fs::is_symlink(path_, unreadable);
}

std::vector<Entry> Path::children() const {
  std::vector<Entry> entries;
  if (!is_local()) {
    arrow::fs::FileSelector selector;
    selector.base_dir = path_;
    for (const auto& info : ok(file_system_->GetFileInfo(selector))) {
      if (!info.base_name().starts_with('.')) entries.push_back(remote_entry(with_key(info.path()), info));
    }
    return entries;
  }
  std::error_code failure;
  for (fs::directory_iterator at(path_, failure), end; !failure && at != end; at.increment(failure)) {
    if (at->path().filename().native().starts_with('.')) continue;
    Entry entry = with_key(at->path()).look_up();
    // A link to nothing stands for a file that was never downloaded.
    if (entry.type != Entry::Type::Absent || entry.path.is_link()) entries.push_back(std::move(entry));
  }
  if (failure) throw system_error(failure.value(), "cannot list the folder").at({.file = path_});
  if (snapshot_) snapshot_->remember_listing(path_, entries);
  return entries;
}

void Path::list_into(std::vector<Entry>& entries, int depth, bool follows_links) const {
  if (!follows_links) check_interrupt();  // A link may have led into a vast tree.
  for (Entry& entry : children()) {
    const bool descends = depth > 0 && entry.type == Entry::Type::Folder;
    if (descends && !entry.path.is_link()) {
      entry.path.list_into(entries, depth - 1, follows_links);
    } else if (descends && follows_links && !is_within(fs::canonical(path_), fs::canonical(entry.path.path_))) {
      entry.path.list_into(entries, depth - 1, /*follows_links=*/false);
    }
    entries.push_back(std::move(entry));
  }
}

std::vector<Entry> Path::list(int depth) const {
  std::vector<Entry> entries;
  if (look_up().type == Entry::Type::Folder) list_into(entries, depth, /*follows_links=*/true);
  std::ranges::sort(entries, {}, [](const Entry& entry) -> const std::string& { return entry.path.key(); });
  return entries;
}

std::string FileIdentity::str() const { return fmt::format("{} {} {} {}", size, modified_ns, changed_ns, inode); }

Error source_changed(const Path& file) {
  return Error(ErrorKind::Io, "the file has changed since the dataset was opened")
      .at({.file = file.str()})
      .classify(kSourceChanged)
      .advise("Open the dataset or run the command again, once nothing else is writing to it.");
}

bool is_within(const fs::path& inner, const fs::path& outer) {
  return std::mismatch(outer.begin(), outer.end(), inner.begin(), inner.end()).first == outer.end();
}

bool stays_within(const Path& file, const Path& folder) {
  if (!file.is_local()) return true;
  const fs::path content = fs::weakly_canonical(file.key());
  const fs::path root = fs::weakly_canonical(folder.key());
  const fs::path store = content.parent_path();
  return is_within(content, root) ||
         (store.filename() == "blobs" && is_within(root, store.parent_path() / "snapshots"));
}

}  // namespace robospool
