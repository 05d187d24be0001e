#pragma once

#include <memory>
#include <vector>

#include "formats/hf/layout.h"
#include "formats/hf/row_table.h"
#include "model/format.h"
#include "table/episode_table.h"

/// Opens a dataset's shards, and tells which of them lost rows.
namespace robospool::hf {

/// What to do about a file that is missing or lacks some of its rows.
enum class OnLoss { Stop, Report };

/// Opens and indexes every shard. `stored` is from read_episode_tables().
std::shared_ptr<const RowTable> open_table(const Layout& layout, const std::vector<EpisodeTable>& stored,
                                           const ReadOptions& options, OnLoss on_loss);

}  // namespace robospool::hf
