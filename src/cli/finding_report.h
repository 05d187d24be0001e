#pragma once

#include <string_view>
#include <vector>

#include "base/path.h"
#include "model/finding.h"

namespace robospool::cli {

/// On standard output, a paragraph for each cause: what and where, what it does to training, and what mends it.
/// Files are named from `root`.
void print_findings(const std::vector<Finding>& findings, const Path& root);

/// A line for each cause under a heading, if there are any.
void list_findings(std::string_view heading, const std::vector<Finding>& findings, const Path& root);

/// How many of this severity those print, where features with one finding in common count once.
int64_t count_printed(const std::vector<Finding>& findings, Severity severity);

}  // namespace robospool::cli
