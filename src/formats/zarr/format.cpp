#include "formats/zarr/format.h"

#include <algorithm>

#include "arrays/dataset.h"
#include "formats/zarr/tree.h"

namespace robospool::zarr {
namespace {

bool is_group(const Path& folder) { return (folder / ".zgroup").is_file() || (folder / "zarr.json").is_file(); }

/// A zip file must be named, or say in its name what it holds.
std::optional<Path> recognise(const Path& path) {
  if (path.is_file()) return path.name().ends_with(".zip") ? std::optional(path) : std::nullopt;
  if (is_group(path)) return path;
  std::vector<Entry> entries = path.list();
  std::erase_if(entries, [](const Entry& entry) { return !entry.path.name().ends_with(".zarr.zip"); });
  return entries.size() == 1 ? std::optional(entries.front().path) : std::nullopt;
}

std::optional<arrays::Convention> find_convention(const arrays::Tree& tree) {
  if (!tree.open({"meta/episode_ends"})) return std::nullopt;
  return arrays::Convention{"replay-buffer", {.end_rows = "meta/episode_ends", .fields = {"meta/*"}}};
}

constexpr arrays::Container kContainer = {"zarr", [](const Path& root) { return std::vector{root}; }, open_tree,
                                          find_convention};

}  // namespace

Format format() { return arrays::format<kContainer>(recognise); }

const arrays::Container& container() { return kContainer; }

}  // namespace robospool::zarr
