#include "cli/ray.h"

#include <csignal>
#include <thread>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "jobs/convert.h"

namespace robospool::cli {
namespace {

namespace fs = std::filesystem;

/// pip puts the command beside the Python that it was installed for.
std::string own_python() {
  const fs::path beside = fs::read_symlink("/proc/self/exe").replace_filename("python3");
  return fs::exists(beside) ? beside.string() : "python3";
}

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
  std::vector<std::string> words = {own_python(), "-P", "-m", "robospool.ray", dump_json(job)};
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  if (const int failure = posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ)) {
    throw system_error(failure, "cannot start " + words[0]).advise("--ray needs Python with robospool[ray].");
  }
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
             {"destination", fs::absolute(writing.destination).string()},
             {"keywords", keywords},
             {"parts", plan.parts_to_share},
             {"episodes", plan.episodes - plan.resumed_episodes}});
  WriteSummary summary = finish_job(writing.destination, writing.resources, writing.findings);
  summary.resumed_episodes = plan.resumed_episodes;
  return summary;
}

}  // namespace robospool::cli
