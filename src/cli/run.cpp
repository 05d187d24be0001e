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

constexpr const char* kDescription =
    "Converts, checks, edits and shows robot-learning datasets: LeRobot, RLDS, Hugging Face Arrow, HDF5, Zarr,\n"
    "robot logs (MCAP and ROS bags), and folders of videos and tables. A PATH may be hf://, s3://, gs:// or "
    "https://.\n";

constexpr const char* kTour = R"(Examples:
  robospool sample -o demo                                       Make up a dataset to try these on
  robospool view demo                                            Watch its episodes in a browser
  robospool convert demo -o out --to rlds                        Write another format
  robospool convert recordings/ -o out --to lerobot --fps 30     Turn robot logs into a dataset
  robospool convert monday tuesday -o week                       Merge datasets
  robospool convert demo -o out --trim-idle --resize 224x224     Edit steps and pictures
  robospool list demo --where 'score.idle_share > 0.3'           Find episodes by their fields and scores
  robospool check demo --edits fixes.csv                         Find bad takes, and propose drops and cuts
  robospool convert demo -o clean --edits fixes.csv              Apply them
  robospool push clean hf://datasets/me/cups                     Publish a dataset

robospool COMMAND --help lists a command's options. To train or record, import robospool in Python.)";

/// The first signal lets the job clean up. A second ends the process at once; jobs resume after either.
void request_stop(int signal_number) {
  set_interrupted(true);
  std::signal(signal_number, SIG_DFL);
}

Status run(int argc, char** argv) {
  Program program(kDescription, kTour);
  add_inspect(program);
  add_list(program);
  add_convert(program);
  add_finish(program);
  add_push(program);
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
