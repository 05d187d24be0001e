#pragma once

#include <string>

#include <sys/types.h>

#include "base/json.h"

/// Runs a module of the Python package as a script, with `job` as its argument. `extra` is the package's extra that the
/// module needs.
namespace robospool::cli {

/// In a child process.
pid_t start_python(const std::string& module, const std::string& extra, const Json& job);
/// In place of this process.
[[noreturn]] void become_python(const std::string& module, const std::string& extra, const Json& job);

}  // namespace robospool::cli
