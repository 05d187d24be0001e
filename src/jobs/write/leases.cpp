#include "jobs/write/leases.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "base/remote/requests.h"
#include "base/text.h"

namespace robospool {
namespace {

/// These are part of the stored format: every version must agree on them.
constexpr double kLeaseSeconds = 15;
/// Its holder trusts a claim for less, since servers round times and a request is some time under way.
constexpr double kTrustedSeconds = 10;
constexpr std::chrono::seconds kRenewalInterval{3};
constexpr double kWatchingPause = 0.5;
constexpr int kMostUnlistedClaims = 5;

/// Unlike steady_clock, it goes on while the machine sleeps.
double seconds_since_boot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

bool holds_number(FileLock::Range range, int64_t number) {
  return number >= range.first && (range.length == 0 || number - range.first < range.length);
}

}  // namespace

Leases::Leases(const remote::BucketFolder& bucket, std::string folder, const ScratchFolder& scratch)
    : bucket_(bucket), folder_(std::move(folder)), scratch_(scratch), keeper_([this] { keep_up(); }) {}

Leases::~Leases() {
  stop();
  // No request is repeated. A claim that stays runs out.
  const StopScope at_once(&is_ending_);
  try {
    for (const auto& [name, held] : held_) bucket_.remove(name);
    for (const std::string& name : released_) bucket_.remove(name);
  } catch (const std::exception&) {
    return;
  }
}

void Leases::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_all();
  if (keeper_.joinable()) keeper_.join();
}

void Leases::abandon() {
  stop();
  held_.clear();
  released_.clear();
}

/// A claim is named RUN.SERIAL.FIRST.LENGTH.
bool Leases::stands_in_way(const std::string& name, Range range) const {
  const std::vector<std::string_view> words = split(std::string_view(name).substr(name.rfind('/') + 1), '.');
  if (words.size() != 4 || words[0] == scratch_.run()) return false;
  const Range other = {std::max<int64_t>(parse_integer(words[2]).value_or(0), 0), parse_integer(words[3]).value_or(0)};
  return (holds_number(range, other.first) || holds_number(other, range.first)) &&
         !scratch_.has_ended(std::string(words[0]));
}

Leases::Rivals Leases::claim(Range range) {
  for (int tries = 0; tries < kMostUnlistedClaims; ++tries) {
    std::unique_lock lock(mutex_);
    const std::string name =
        fmt::format("{}/{}.{}.{}.{}", folder_, scratch_.run(), claims_made_++, range.first, range.length);
    lock.unlock();
    const double started = seconds_since_boot();
    bucket_.write(name, "");
    const remote::BucketFolder::Listing claims = bucket_.list(folder_);
    // A run that ends removes the whole folder.
    const auto own = claims.find(name);
    if (own == claims.end()) continue;
    Rivals rivals;
    for (const auto& [other, object] : claims) {
      const double age = 1e-9 * static_cast<double>(own->second.stamp - object.stamp);
      if (age <= kLeaseSeconds && stands_in_way(other, range)) rivals[other] = {object.stamp, age};
    }
    if (rivals.empty()) {
      lock.lock();
      held_[name] = {range, started + kTrustedSeconds};
    } else {
      bucket_.remove(name);
    }
    return rivals;
  }
  throw Error(ErrorKind::Io, "the server does not list what was just written, so runs could not exclude each other")
      .advise("Write to a folder, and upload it with the server's own tools.");
}

bool Leases::is_any_alive(const Rivals& rivals) const {
  const double started = seconds_since_boot();
  for (bool is_any_left = true; is_any_left;) {
    remote::pause_about(kWatchingPause);
    const remote::BucketFolder::Listing claims = bucket_.list(folder_);
    is_any_left = false;
    for (const auto& [name, rival] : rivals) {
      const auto now = claims.find(name);
      if (now == claims.end()) continue;
      if (now->second.stamp != rival.stamp) return true;
      is_any_left |= rival.age + seconds_since_boot() - started <= kLeaseSeconds;
    }
  }
  return false;
}

bool Leases::try_lock(Range range) {
  for (Rivals rivals = claim(range); !rivals.empty(); rivals = claim(range)) {
    if (is_any_alive(rivals)) return false;
  }
  return true;
}

bool Leases::holds(Range range) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(held_, [&](const auto& entry) {
    const Range& own = entry.second.range;
    const int64_t last = range.length == 0 ? INT64_MAX : range.first + range.length - 1;
    return holds_number(own, range.first) && holds_number(own, last);
  });
}

void Leases::unlock(Range range) {
  const std::lock_guard lock(mutex_);
  std::erase_if(held_, [&](const auto& entry) {
    if (!holds_number(range, entry.second.range.first)) return false;
    released_.push_back(entry.first);
    return true;
  });
  changed_.notify_all();
}

bool Leases::has_lapsed() {
  const std::lock_guard lock(mutex_);
  const double now = seconds_since_boot();
  return std::ranges::any_of(held_, [&](const auto& entry) { return now > entry.second.valid_until; });
}

bool Leases::retake() {
  std::unique_lock lock(mutex_);
  const std::map<std::string, Held> lapsed = held_;
  lock.unlock();
  for (const auto& [name, held] : lapsed) {
    if (!try_lock(held.range)) return false;
    const std::lock_guard again(mutex_);
    held_.erase(name);
    released_.push_back(name);
  }
  return true;
}

/// A claim that has lapsed stays so for its holder, since another run may have come and gone meanwhile.
void Leases::write_again(const std::string& name) {
  const double started = seconds_since_boot();
  bucket_.write(name, "");
  const std::lock_guard lock(mutex_);
  const auto found = held_.find(name);
  if (found == held_.end() || seconds_since_boot() > found->second.valid_until) return;
  found->second.valid_until = started + kTrustedSeconds;
}

void Leases::keep_up() {
  const StopScope scope(&is_ending_);
  std::unique_lock lock(mutex_);
  auto due = std::chrono::steady_clock::now() + kRenewalInterval;
  while (true) {
    const bool is_due = !changed_.wait_until(lock, due, [&] { return is_ending_ || !released_.empty(); });
    if (is_ending_) return;
    const std::map<std::string, Held> held = is_due ? held_ : std::map<std::string, Held>();
    const std::vector<std::string> released = std::exchange(released_, {});
    if (is_due) due = std::chrono::steady_clock::now() + kRenewalInterval;
    lock.unlock();
    try {
      for (const auto& [name, one] : held) write_again(name);
      for (const std::string& name : released) bucket_.remove(name);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the claims run out, and has_lapsed() tells.
    }
    lock.lock();
  }
}

}  // namespace robospool
