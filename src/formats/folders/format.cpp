#include "formats/folders/format.h"

#include <algorithm>

#include "arrays/cameras.h"
#include "arrays/dataset.h"
#include "arrays/walk.h"
#include "base/text.h"
#include "formats/folders/dataset.h"
#include "formats/folders/numpy_tree.h"

namespace robospool::folders {
namespace {

/// Set once, before the Format exists, whose members are plain functions.
const arrays::Container* hdf5_container = nullptr;
const arrays::Container* zarr_container = nullptr;

arrays::TreePtr open_any_tree(const Path& path) {
  const std::string name = lower_case(path.name());
  if (name.ends_with(".npz") || name.ends_with(".npy")) return open_numpy_tree(path);
  return (name == kReplayBuffer ? zarr_container : hdf5_container)->open(path);
}

/// Whether a file needs nothing beside it: it has a known layout, and many episodes or cameras of its own. A video
/// beside such a file is a preview.
bool stands_alone(const Path& path, bool has_cameras_beside) {
  const arrays::FileSet files({path}, open_any_tree, {});
  const std::optional<arrays::Convention> known = hdf5_container->find_convention(*files.tree(0));
  if (!known) return false;
  if (!has_cameras_beside || !known->layout.episodes.value_or("").empty() || !known->layout.end_flags.empty())
    return true;
  bool has_camera = false;
  arrays::walk(*files.tree(0), "", known->layout.skip, [&](const std::string& name, const arrays::ArrayHandle& array) {
    has_camera = has_camera || (array && !array->shape.empty() && array->rows() > 0 &&
                                arrays::find_camera({0, {name}}, *array, files, name, arrays::Declared::Nothing));
  });
  return has_camera;
}

/// Whether the format of its tables reads this folder as a dataset of its own.
bool belongs_to_its_tables(const EpisodeFiles& episode) {
  const Source* numbered = numbered_table(episode);
  if (numbered != nullptr && (numbered->kind == Source::Kind::Hdf5 || numbered->kind == Source::Kind::Parquet)) {
    return true;
  }
  const auto file = std::ranges::find(episode.sources, Source::Kind::Hdf5, &Source::kind);
  try {
    return file != episode.sources.end() &&
           stands_alone(file->path, std::ranges::any_of(episode.sources, &Source::is_camera));
  } catch (const Error& error) {
    // Opening tells of it.
    if (!is_about_the_data(error)) throw;
    return false;
  }
}

std::optional<Path> recognise(const Path& path) {
  if (!path.is_folder() || (path / ".zgroup").is_file()) return std::nullopt;
  const Listing listing = list_episodes(path, {}, /*is_glance=*/true);
  if (listing.layout == Layout::DiffusionPolicy) return path;
  if (listing.has_other_datasets || listing.episodes.empty()) return std::nullopt;
  return belongs_to_its_tables(listing.episodes.front()) ? std::nullopt : std::optional(path);
}

void require_one_episode(const EpisodeFiles& episode) {
  const Source* numbered = numbered_table(episode);
  if (numbered == nullptr) return;
  throw Error(ErrorKind::Unsupported, "{} is one of several numbered tables, which may be episodes, steps or sensors",
              numbered->name)
      .at({.file = episode.folder.str()})
      .advise(
          "Give each episode a folder, with one table for each sensor. If they are sensors already, or the episodes\n"
          "are the folders below, give --recipe a file whose [source] has folders = \"GLOB\" for the episodes' "
          "folders.");
}

DatasetPtr open(const Path& root, const ReadOptions& options) {
  const SourceOptions source = read_source_options(options.recipe);
  if (source.is_for_arrays) {
    warn_of_videos_beside(root, *options.findings);
    const bool is_buffer = (root / kReplayBuffer).is_folder();
    if (is_buffer) return arrays::open(*zarr_container, root / kReplayBuffer, options);
    if (!hdf5_container->list_files(root).empty()) return arrays::open(*hdf5_container, root, options);
    throw Error(ErrorKind::Usage, "the recipe's [source] places episodes inside HDF5 files, and there are none")
        .at({.file = root.str()})
        .advise("folders = \"GLOB\" names the folders that are episodes.");
  }
  Listing listing = list_episodes(root, source);
  if (listing.episodes.empty() && listing.layout != Layout::DiffusionPolicy) {
    throw Error(ErrorKind::Usage, "no folder matches the recipe's '{}'", source.folders).at({.file = root.str()});
  }
  if (source.folders.empty()) std::ranges::for_each(listing.episodes, require_one_episode);
  return open_episodes(root, std::move(listing), source, open_any_tree, options);
}

}  // namespace

Format format(const Containers& containers) {
  hdf5_container = &containers.hdf5;
  zarr_container = &containers.zarr;
  return {.name = "folders",
          .recognise = recognise,
          .describe = [](const Path& root, const ReadOptions& options) { return open(root, options)->info(); },
          .open = open};
}

void warn_of_videos_beside(const Path& root, Findings& findings) {
  const bool is_part = root.is_file() || root.name() == kReplayBuffer;
  if (is_part && !root.is_local()) return;
  const Path folder = is_part ? root.parent() : root;
  const std::vector<Path> videos = videos_near(folder);
  if (videos.empty()) return;
  findings.warn("file-left-out", {.file = root.str()}, "it is read without the {} beside it, such as {}{}",
                counted(std::ssize(videos), "video"), videos.front().relative_to(folder),
                is_part && recognise(folder) ? "; to read them as cameras, name the folder " + folder.str() : "");
}

}  // namespace robospool::folders
