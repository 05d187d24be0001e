#pragma once

#include <memory>
#include <string>
#include <vector>

#include "formats/lerobot/companions/keyed_table.h"
#include "model/dataset.h"

/// The files beside the data that describe it. Each that we understand is read into the model, where edits keep it
/// true, and write/companion_files.h makes it anew. The others stay Companions, which are copied as long as they can be
/// true.
namespace robospool::lerobot {

/// In DatasetInfo::declarations: the episodes and tasks that the Companions were written for.
inline constexpr const char* kSourceDeclaration = "lerobot-source";

/// The files of meta/ that are not LeRobot's own, or ours.
std::vector<Companion> list_companions(const Path& root);

/// Moves what can be understood from `info.companions` into its features, label tables and declarations. The features
/// of the tables that it returns are added last, in their order.
std::vector<std::shared_ptr<const KeyedTable>> read_companions(const Layout& layout, DatasetInfo& info);

/// Whether `info` still has the episodes and steps that its companions were written for.
bool has_source_episodes(const DatasetInfo& info, int64_t episodes, int64_t steps);
/// Whether each task number still means what it meant to them.
bool has_source_tasks(const DatasetInfo& info, const std::vector<std::string>& tasks, int64_t episodes);

/// Whether reading makes this declaration anew from the files, so that LeRobot's side file must not keep it.
bool is_companion_declaration(std::string_view name);

}  // namespace robospool::lerobot
