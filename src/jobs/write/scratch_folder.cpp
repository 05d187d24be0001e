#include "jobs/write/scratch_folder.h"

#include <array>
#include <fstream>
#include <random>

#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/remote/requests.h"

namespace robospool {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kScratchPrefix = "robospool-";
constexpr std::string_view kScratchLock = "lock";
/// It is made once the lock is held.
constexpr std::string_view kScratchFiles = "files";

std::string short_name(const Hasher& hasher) { return hasher.digest().hex().substr(0, 10) + "-"; }

Error no_scratch(int number, const LocalPath& parent) {
  return system_error(number, "cannot keep files here on their way to the bucket")
      .at({.file = parent})
      .advise("Set ROBOSPOOL_SCRATCH to another folder.");
}

/// /tmp is often memory, and /var/tmp seldom.
LocalPath scratch_parent() {
  LocalPath parent = normal_path(remote::setting({"ROBOSPOOL_SCRATCH", "TMPDIR"}, "/var/tmp"));
  std::error_code failure;
  fs::create_directories(parent, failure);
  if (failure) throw no_scratch(failure.value(), parent);
  return parent;
}

std::string name_of_host() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return short_name(Hasher().add(host.data()).add(geteuid()));
}

/// Containers may share a host's name, and each have another folder at one path.
std::string name_of_place(const LocalPath& parent) {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  struct stat status{};
  stat(parent.c_str(), &status);
  return short_name(
      Hasher().add(boot).add(static_cast<int64_t>(status.st_dev)).add(static_cast<int64_t>(status.st_ino)));
}

std::string random_name() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}", source(), source());
}

}  // namespace

ScratchFolder::ScratchFolder()
    : parent_(scratch_parent()),
      host_(name_of_host()),
      place_(host_ + name_of_place(parent_)),
      run_(place_ + random_name()),
      files_(folder_of(run_) / kScratchFiles),
      lock_(make_folder() / kScratchLock) {
  lock_.wait_for({});
  sweep();
  fs::create_directory(files_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(folder_of(run_), ignored);
}

LocalPath ScratchFolder::folder_of(const std::string& run) const {
  return parent_ / (std::string(kScratchPrefix) + run);
}

LocalPath ScratchFolder::make_folder() const {
  if (mkdir(folder_of(run_).c_str(), 0700) != 0) throw no_scratch(errno, parent_);
  return folder_of(run_);
}

bool ScratchFolder::has_ended(const std::string& run) const {
  return run.starts_with(place_) && !FileLock::is_held(folder_of(run) / kScratchLock);
}

void ScratchFolder::sweep() const {
  // Another host's locks may not show here.
  const std::string own = std::string(kScratchPrefix) + host_;
  std::error_code ignored;
  for (const LocalPath& folder : std::vector<LocalPath>(fs::directory_iterator(parent_, ignored), {})) {
    struct stat status{};
    const bool is_ours = folder.filename().native().starts_with(own) && lstat(folder.c_str(), &status) == 0 &&
                         S_ISDIR(status.st_mode) && status.st_uid == geteuid();
    if (is_ours && fs::exists(folder / kScratchFiles, ignored) && !FileLock::is_held(folder / kScratchLock)) {
      fs::remove_all(folder, ignored);
    }
  }
}

}  // namespace robospool
