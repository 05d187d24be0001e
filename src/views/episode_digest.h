#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/resources.h"
#include "model/dataset.h"
#include "table/sheet.h"
#include "views/dataset_view.h"

/// Ties a row of an edit list to the episode that it was written for, whatever has since happened to the numbers.
namespace robospool {

inline constexpr std::string_view kDigestColumn = "episode_digest";

/// Of the episode's length and numbers, or of its first camera if no number changes. Tasks, fields and counters take no
/// part. It starts with a letter, so that no spreadsheet takes it for a number. Edit lists store it, so another way to
/// work it out needs another letter.
std::string digest_of_episode(const Dataset& dataset, int64_t episode);

/// Of the stored episode that this episode of `view` was made from.
std::string digest_of_stored_episode(const DatasetView& view, int64_t episode);

/// The episodes that an edit list meets, by the numbers of `view`, which was made of `path` with `options`.
DatasetView stored_episodes(const Path& path, const ViewOptions& options, const DatasetView& view, ReadOptions reading);

/// The rows with a digest that is not that of the episode which they name, or which name none. `episodes` has the
/// episode of the sources that each number stands for.
std::vector<const Sheet::Row*> rows_for_other_episodes(const Sheet& list, const std::vector<DatasetView>& sources,
                                                       const std::vector<int64_t>& episodes,
                                                       const Resources& resources);

/// Throws Usage if there is such a row.
void require_same_episodes(const Sheet& list, const std::vector<DatasetView>& sources,
                           const std::vector<int64_t>& episodes, const Resources& resources);

}  // namespace robospool
