#pragma once

#include "arrays/container.h"
#include "model/format.h"

/// A Dataset over files of plain arrays. Opening indexes their episodes and features (episode_index.h); reading then
/// fetches only the rows that are asked for (file_set.h).
namespace robospool::arrays {

/// As Format::open. The layout is the files' convention, as far as the [source] table of ReadOptions::recipe does not
/// say otherwise.
DatasetPtr open(const Container& container, const Path& root, const ReadOptions& options);

/// As Format::examine.
DatasetPtr examine(const Container& container, const Path& root, const Examination& examination);

/// As Format::files.
std::vector<Path> files(const Container& container, const Path& root);

/// A format that is only read.
template <const Container& kContainer>
Format format(decltype(Format::recognise) recognise) {
  return {
      .name = kContainer.name,
      .recognise = recognise,
      .describe = [](const Path& root, const ReadOptions& options) { return open(kContainer, root, options)->info(); },
      .open = [](const Path& root, const ReadOptions& options) { return open(kContainer, root, options); },
      .examine = [](const Path& root, const Examination& asked) { return examine(kContainer, root, asked); },
      .files = [](const Path& root) { return files(kContainer, root); }};
}

}  // namespace robospool::arrays
