#include "formats/hdf5/format.h"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <set>

#include <dlfcn.h>

#include "arrays/dataset.h"
#include "base/interrupt.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "formats/hdf5/conventions.h"
#include "formats/hdf5/library/tree.h"

namespace robospool::hdf5 {
namespace {

bool is_hdf5(const Entry& entry) {
  const std::string name = lower_case(entry.path.name());
  return (entry.type == Entry::Type::File || (entry.type == Entry::Type::Absent && entry.path.is_link())) &&
         (name.ends_with(".hdf5") || name.ends_with(".h5"));
}

std::optional<Path> recognise(const Path& path) {
  return is_hdf5(path.stat()) || std::ranges::any_of(path.list(), is_hdf5) ? std::optional(path) : std::nullopt;
}

/// The same text for every path that leads to one folder.
std::string real_path(const Path& folder) {
  std::error_code failure;
  const std::string real = folder.is_local() ? std::filesystem::canonical(folder.key(), failure).string() : "";
  return real.empty() ? folder.str() : real;
}

/// A folder's own files come first, then those of each subfolder, all in counting order. Links to folders are followed
/// last, unless they lead above `root` or to a folder that is read already, as `latest -> tuesday` does.
std::vector<Path> list_files(const Path& root) {
  if (is_hdf5(root.stat())) return {root};
  std::vector<Path> files;
  std::set<std::string> visited;
  std::deque<Path> starts = {root};
  const auto add_folder = [&](const auto& self, const Path& folder, int64_t depth) -> void {
    if (!visited.insert(real_path(folder)).second) return;
    check_interrupt();
    limits::check(depth, limits::kNesting, "the nesting of folders");
    std::vector<Entry> entries = folder.list();
    std::ranges::sort(entries, arrays::counts_before, [](const Entry& entry) { return entry.path.name(); });
    for (const Entry& entry : entries) {
      if (is_hdf5(entry)) files.push_back(entry.path);
    }
    for (const Entry& entry : entries) {
      if (entry.type != Entry::Type::Folder) continue;
      if (!entry.path.is_link()) {
        self(self, entry.path, depth + 1);
      } else if (!is_within(real_path(root), real_path(entry.path))) {
        starts.push_back(entry.path);
      }
    }
  };
  for (; !starts.empty(); starts.pop_front()) add_folder(add_folder, starts.front(), 0);
  return files;
}

/// libhdf5 brings curl and TLS along, which would slow the start of every command. So library/ is a module of its own.
arrays::TreePtr open_tree(const Path& path) {
  static const auto open = [] {
    void* module = dlopen("$ORIGIN/librobospool_hdf5.so", RTLD_NOW);
    void* function = module != nullptr ? dlsym(module, "robospool_open_hdf5") : nullptr;
    if (function != nullptr) return reinterpret_cast<decltype(&robospool_open_hdf5)>(function);
    throw Error(ErrorKind::Io, "the HDF5 reader cannot be loaded: {}", dlerror()).advise("Install libhdf5.");
  }();
  arrays::TreePtr tree;
  open(File(path), tree);
  return tree;
}

constexpr arrays::Container kContainer = {"hdf5", list_files, open_tree, find_convention};

}  // namespace

Format format() { return arrays::format<kContainer>(recognise); }

const arrays::Container& container() { return kContainer; }

}  // namespace robospool::hdf5
