#pragma once

#include <functional>

#include "arrays/layout.h"
#include "arrays/tree.h"

/// Finds the groups, arrays and episode boundaries that a layout describes.
namespace robospool::arrays {

/// The groups whose paths match a glob, part by part, in counting order.
std::vector<std::string> find_groups(const Tree& tree, const std::string& glob);

bool matches_any(const std::vector<std::string>& globs, const std::string& path);

/// A glob that matches only this path, as a TOML string.
std::string glob_for(const std::string& path);

/// False for a file in which nothing was recorded.
bool holds_arrays(const Tree& tree);

/// Called with each path from where the walk began. `array` is null for a group.
using Visitor = std::function<void(const std::string& path, const ArrayHandle& array)>;

/// Visits `group` and all below it, in counting order, but for what the globs in `skip` match.
void walk(const Tree& tree, const std::string& group, const std::vector<std::string>& skip, const Visitor& visit);

/// The row after each episode's last, in a group that holds episodes end to end. Empty if the layout has one episode to
/// a group. Rows after the last flag are an episode too.
std::vector<int64_t> find_episode_ends(const Tree& tree, const std::string& group, const ArrayLayout& layout);

}  // namespace robospool::arrays
