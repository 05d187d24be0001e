#pragma once

#include <memory>
#include <string_view>

#include "formats/hf/write/table_plan.h"
#include "model/writer.h"
#include "table/episode_table.h"
#include "table/table_writer.h"

namespace robospool::hf {

enum class Container { ArrowStream, Parquet };

std::unique_ptr<TableWriter> create_shard(Container container, const LocalPath& path, const SchemaPtr& schema);

/// The two files in a part's folder.
inline constexpr std::string_view kPartRows = "rows";
inline constexpr std::string_view kPartEpisodes = "episodes";

/// `first_position` is that of the part's first episode within its split. `plan` must outlive the result, whose close()
/// returns the "bytes" of the file of rows and, for a stream, its "digest".
std::unique_ptr<PartWriter> make_part_writer(const TablePlan& plan, Container container, int64_t first_position,
                                             const LocalPath& folder);

/// Tables with a column for each of the plan's episode features, end to end.
EpisodeTable joined_tables(const TablePlan& plan, const std::vector<EpisodeTable>& tables);

}  // namespace robospool::hf
