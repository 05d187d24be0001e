#pragma once

namespace robospool::cli {

/// The whole command. Returns its exit status.
int run_command(int argc, char** argv) noexcept;

}  // namespace robospool::cli
