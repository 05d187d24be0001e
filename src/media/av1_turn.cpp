#include "media/av1_turn.h"

#include <chrono>
#include <cstdlib>
#include <mutex>
#include <thread>

#include <dlfcn.h>
#include <unistd.h>

#include "base/fork_safe_mutex.h"

namespace robospool {
namespace {

struct Av1Round {
  pid_t process = 0;
  int waiting = 0;
  int coding = 0;
};

ForkSafeMutex av1_library;
ForkSafeMutex av1_round_guard;
Av1Round av1_round;

bool refills_its_tables() {
  const auto version = reinterpret_cast<const char* (*)()>(dlsym(RTLD_DEFAULT, "svt_av1_get_version"));
  return version == nullptr || version()[0] != 'v' || std::strtol(version() + 1, nullptr, 10) < 4;
}

/// Waits until `is_due`, and then adds to the counts. It polls, since a condition variable does not survive fork().
void count_when(bool (*is_due)(const Av1Round&), int waiting, int coding) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    const std::scoped_lock lock(av1_round_guard);
    if (av1_round.process != getpid()) av1_round = {.process = getpid()};  // A child has none of its parent's encoders.
    if (!is_due(av1_round)) continue;
    av1_round.waiting += waiting;
    av1_round.coding += coding;
    return;
  }
}

bool at_once(const Av1Round& /*any*/) { return true; }
bool none_codes(const Av1Round& round) { return round.coding == 0; }
/// Nobody starts while another waits to open, unless the round is under way and that one has missed it.
bool may_start(const Av1Round& round) { return round.waiting == 0 || round.coding > 0; }

}  // namespace

int Av1Turn::open() {
  const auto open_alone = [&] {
    const std::scoped_lock lock(av1_library);
    return avcodec_open2(codec_.get(), codec_->codec, nullptr);
  };
  if (!refills_its_tables()) return open_alone();

  count_when(at_once, /*waiting=*/1, /*coding=*/0);
  count_when(none_codes, /*waiting=*/0, /*coding=*/0);
  const int status = open_alone();
  count_when(at_once, /*waiting=*/-1, /*coding=*/0);
  count_when(may_start, /*waiting=*/0, /*coding=*/1);
  is_in_round_ = true;
  return status;
}

Av1Turn::~Av1Turn() {
  {
    const std::scoped_lock lock(av1_library);
    codec_.reset();
  }
  if (is_in_round_) count_when(at_once, /*waiting=*/0, /*coding=*/-1);
}

}  // namespace robospool
