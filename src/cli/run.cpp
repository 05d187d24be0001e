#include "cli/run.h"

#include <csignal>
#include <cstdio>
#include <new>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "cli/commands.h"

namespace robospool::cli {
namespace {

/// The first signal lets the job clean up. A second ends the process at once; jobs resume after either.
void request_stop(int signal_number) {
  set_interrupted(true);
  std::signal(signal_number, SIG_DFL);
}

Status run(int argc, char** argv) {
  Program program(
      "Converts, checks, edits and shows robot-learning datasets: RLDS, LeRobot, Hugging Face Arrow, HDF5 and Zarr.");
  add_inspect(program);
  add_convert(program);
  add_finish(program);
  add_diff(program);
  add_check(program);
  add_repair(program);
  add_index(program);
  add_view(program);
  add_sample(program);
  add_stats(program);
  return program.run(argc, argv);
}

Status fail(std::string_view message, Status status = Status::Failed) {
  Progress::print(fmt::format("error: {}", message));
  return status;
}

Status run_and_report(int argc, char** argv) {
  try {
    const Status status = run(argc, argv);
    return fflush(stdout) == 0 ? status : fail("cannot write to standard output");
  } catch (const Error& error) {
    return fail(error.what(), error.kind() == ErrorKind::Usage ? Status::WrongUsage : Status::Failed);
  } catch (const std::bad_alloc&) {
    return fail("out of memory\n  Try a smaller --memory or fewer --threads.");
  } catch (const std::exception& error) {
    return fail(error.what());
  }
}

}  // namespace

int run_command(int argc, char** argv) noexcept {  // NOLINT(bugprone-exception-escape): run_and_report() catches them.
  std::signal(SIGINT, request_stop);
  std::signal(SIGTERM, request_stop);
  // A file that outgrows its limit is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  Progress::enable(true);
  return static_cast<int>(run_and_report(argc, argv));
}

}  // namespace robospool::cli
