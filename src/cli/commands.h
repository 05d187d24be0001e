#pragma once

#include "cli/command.h"

namespace robospool::cli {

void add_inspect(Program& program);
void add_list(Program& program);
void add_convert(Program& program);
void add_finish(Program& program);
void add_push(Program& program);
void add_diff(Program& program);
void add_stats(Program& program);
void add_check(Program& program);
void add_repair(Program& program);
void add_index(Program& program);
void add_view(Program& program);
void add_sample(Program& program);

}  // namespace robospool::cli
