#include "cli/ray.h"

#include <csignal>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "cli/python.h"
#include "jobs/convert.h"

namespace robospool::cli {
namespace {

namespace fs = std::filesystem;

/// Waits for the child. If this process is interrupted meanwhile, the child is stopped too.
bool succeeds(pid_t child) {
  int status = 0;
  try {
    while (waitpid(child, &status, WNOHANG) == 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      check_interrupt();
    }
  } catch (const Error&) {
    kill(child, SIGTERM);
    waitpid(child, &status, 0);
    throw;
  }
  return status == 0;
}

void run_tasks(const Json& job) {
  const pid_t child = start_python("robospool.ray", "ray", job);
  if (succeeds(child)) return;
  throw Error(ErrorKind::Io, "the cluster did not write every part")
      .advise("The finished parts are kept: the same command goes on from them, with --ray or without.");
}

}  // namespace

WriteSummary convert_on_ray(const std::string& address, const std::vector<Path>& sources, const ViewOptions& view,
                            const ReadOptions& reading, WriteOptions writing, Json keywords) {
  if (writing.shard) throw Error(ErrorKind::Usage, "--ray shares the work out itself, so it takes no --shard");
  writing.only_plans = true;
  const WriteSummary plan = convert(sources, view, reading, writing);

  keywords.update(to_json(view));
  Json paths = Json::array();
  for (const Path& source : sources) paths.push_back(source.str());
  run_tasks({{"address", address},
             {"sources", paths},
             {"destination", Path::parse(writing.destination.string()).str()},
             {"keywords", keywords},
             {"parts", plan.parts_to_share},
             {"episodes", plan.episodes - plan.resumed_episodes}});
  WriteSummary summary = finish_job(writing.destination, writing.resources, writing.findings);
  summary.resumed_episodes = plan.resumed_episodes;
  return summary;
}

}  // namespace robospool::cli
