#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/finding.h"

namespace robospool::takes {

/// The episodes of each instruction.
using TaskUses = std::map<std::string, std::vector<int64_t>, std::less<>>;

/// Instructions that differ from a commoner one only in case, spaces or punctuation, or by a slip of the keyboard in
/// one word. Returns the instruction that was meant, by episode.
std::map<int64_t, std::string> report_task_slips(const TaskUses& uses, Findings& findings);

}  // namespace robospool::takes
