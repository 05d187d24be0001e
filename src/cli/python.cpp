#include "cli/python.h"

#include <spawn.h>
#include <unistd.h>

#include "base/output.h"

namespace robospool::cli {
namespace {

/// The working folder may be a dataset's, so nothing is imported from it. Python 3.10 has no flag for that.
constexpr const char* kPythonLauncher = R"(import sys
sys.path[:] = filter(None, sys.path)
import importlib.util, runpy
module, advice = sys.argv.pop(1), sys.argv.pop(1)
if importlib.util.find_spec("robospool") is None:
    print(f"error: {sys.executable} does not have robospool's package\n  {advice}", file=sys.stderr)
    sys.exit(3)
runpy.run_module(module, run_name="__main__", alter_sys=True)
)";

/// pip puts the command beside the Python that it was installed for.
std::string own_python() {
  const LocalPath beside = std::filesystem::read_symlink("/proc/self/exe").replace_filename("python3");
  return std::filesystem::exists(beside) ? beside.string() : "python3";
}

class PythonCall {
 public:
  PythonCall(const std::string& module, const std::string& extra, const Json& job)
      : advice_(fmt::format("This needs Python with: pip install 'robospool[{}]'", extra)),
        words_{own_python(), "-c", kPythonLauncher, module, advice_, dump_json(job)} {
    for (std::string& word : words_) arguments_.push_back(word.data());
    arguments_.push_back(nullptr);
  }
  PythonCall(const PythonCall&) = delete;

  char* const* arguments() const { return arguments_.data(); }
  Error failure(int number) const { return system_error(number, "cannot start " + words_[0]).advise(advice_); }

 private:
  const std::string advice_;
  std::vector<std::string> words_;
  std::vector<char*> arguments_;
};

}  // namespace

pid_t start_python(const std::string& module, const std::string& extra, const Json& job) {
  const PythonCall call(module, extra, job);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, call.arguments()[0], nullptr, nullptr, call.arguments(), environ);
  if (failure != 0) throw call.failure(failure);
  return child;
}

void become_python(const std::string& module, const std::string& extra, const Json& job) {
  const PythonCall call(module, extra, job);
  execvp(call.arguments()[0], call.arguments());
  throw call.failure(errno);
}

}  // namespace robospool::cli
