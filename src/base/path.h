#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace arrow::fs {
class FileSystem;
}

namespace robospool {

struct Entry;
class Snapshot;

/// A file or folder to read from, on any of Arrow's file systems. Readers reach storage through Path and File alone.
class Path {
 public:
  /// What a user typed. A relative path is taken from the working folder. As for the system, `link/..` is the folder
  /// above the link's target.
  static Path parse(std::string_view text);

  Path() = default;
  Path(std::shared_ptr<arrow::fs::FileSystem> file_system, std::string path);

  /// The same path, for reading a dataset as it is now. Through the result and every path made from it, stat() and File
  /// throw `source-changed` for a file that has since been written, replaced or removed. list() never does.
  Path pinned() const;

  /// The file at `relative` below this folder. It may come from a dataset: one that leaves the folder is refused.
  Path operator/(std::string_view relative) const;
  Path parent() const;
  std::string name() const;
  /// This path from `folder`, which must be above it.
  std::string relative_to(const Path& folder) const;

  /// As shown to users; parse() takes it back.
  const std::string& str() const { return path_; }
  bool is_local() const;

  Entry stat() const;
  bool is_file() const;
  bool is_folder() const;
  /// For an absent file whose absence means something, as a Zarr chunk's does. Throws `source-changed` if this path is
  /// pinned and its folder has gained or lost an entry since, so that the file may have been there.
  void require_was_absent() const;
  /// A symbolic link, whether or not it leads anywhere.
  bool is_link() const;
  /// What lies in this folder, down to `depth` folders below it, sorted by path. Names that start with a dot are left
  /// out, with all below them. A missing folder is empty, and a link to nothing is Absent. A link to a folder is
  /// followed, but no further one below it.
  std::vector<Entry> list(int depth = 0) const;

  arrow::fs::FileSystem& file_system() const { return *file_system_; }
  /// The name by which file_system() knows it.
  const std::string& key() const { return path_; }

  bool operator==(const Path& other) const { return str() == other.str(); }

 private:
  Path with_key(std::string key) const;
  Entry look_up() const;
  std::vector<Entry> children() const;
  void list_into(std::vector<Entry>& entries, int depth, bool follows_links) const;

  std::shared_ptr<arrow::fs::FileSystem> file_system_;
  std::string path_;
  std::shared_ptr<Snapshot> snapshot_;  // Null unless pinned.
};

/// Tells one version of a file from any other at the same path, even one of equal size and modification time.
/// It is the same on all machines that share a file system, which is why the device number is no part of it.
struct FileIdentity {
  int64_t size = 0;
  /// For a URL, the store's stamp: the time of writing, or a hash of the content.
  int64_t modified_ns = 0;
  /// The ctime, which no program can set. Zero for a URL.
  int64_t changed_ns = 0;
  /// Zero for a URL, and on file systems that make inode numbers up (FUSE, SMB).
  int64_t inode = 0;

  bool operator==(const FileIdentity&) const = default;
  /// As text, for fingerprints and cache keys.
  std::string str() const;
};

struct Entry {
  enum class Type { Absent, File, Folder };

  Path path;
  Type type = Type::Absent;
  int64_t size = 0;
  int64_t modified_ns = 0;
  /// Of a folder, only the inode.
  FileIdentity identity;
};

inline constexpr const char* kSourceChanged = "source-changed";

/// The Error for a file that is no longer what a dataset saw. Its kind is Io, so nothing passes over it as damage.
Error source_changed(const Path& file);

/// Whether `inner` is `outer` or lies below it, going by their names alone.
bool is_within(const std::filesystem::path& inner, const std::filesystem::path& outer);

/// Whether a file's content belongs to `folder`, wherever its links lead. In the Hub's cache, that includes the blobs
/// that a snapshot's files link to.
bool stays_within(const Path& file, const Path& folder);

}  // namespace robospool
