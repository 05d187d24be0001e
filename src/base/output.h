#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "base/error.h"

namespace arrow::io {
class OutputStream;
}

namespace robospool {

/// A path on local or mounted storage, where Path may also be a URL.
using LocalPath = std::filesystem::path;

/// Absolute, and without `.`, `..` or a final slash. Links are kept, except where a `..` steps out of one: that leads
/// to the folder above its target, as it does for the system.
LocalPath normal_path(const LocalPath& path);

/// The Error for an errno value, with advice where there is any (a full disk, too many open files).
Error system_error(int number, std::string_view action);

/// A new or emptied file, with the folders above it. Its Close() can fail, and must be called.
std::shared_ptr<arrow::io::OutputStream> create_file(const LocalPath& path);

void write_file(const LocalPath& path, std::string_view content);

/// Leaves the old content or the new, even after a power cut, and whoever else is doing the same.
void replace_file(const LocalPath& path, std::string_view content);

/// Waits until a file, or a folder's list of names, is on the disk.
void sync_to_disk(const LocalPath& path);
/// The same for a folder and everything below it.
void sync_tree(const LocalPath& folder);

/// Runs `work`, and turns the standard library's failures on files into ours.
template <typename Work>
decltype(auto) on_disk(const Work& work) {
  try {
    return work();
  } catch (const std::filesystem::filesystem_error& failure) {
    throw system_error(failure.code().value(), "cannot write").at({.file = failure.path1()});
  }
}

}  // namespace robospool
