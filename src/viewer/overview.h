#pragma once

#include <span>
#include <string>

#include "jobs/check/finding_span.h"
#include "viewer/apply_command.h"
#include "views/dataset_view.h"

namespace robospool::viewer {

/// What the dataset calls itself, else its folder.
std::string name_of(const DatasetInfo& info);

/// All that the page needs before anything else. It comes from metadata, and reads no episode.
Json describe_overview(const Source& source, const DatasetView& view);

/// The role of each element, by the position of each plotted feature, with what a few episodes show of the actions.
Json describe_evident_roles(const Dataset& dataset);

/// For a log, {"type", "messages", "rate", "longest_gap", "skew"} by topic. It scans the log again. Else empty.
Json describe_topics(const Source& source, const DatasetInfo& opened);

/// The findings of `check` on the source, each with the positions of its episodes on view. Those that concern only
/// other episodes are left out. `spans` are in the order of their episodes.
Json describe_findings(std::span<const Finding> findings, std::span<const FindingSpan> spans, const DatasetView& view);

}  // namespace robospool::viewer
