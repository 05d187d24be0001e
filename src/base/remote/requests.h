#pragma once

#include <exception>
#include <functional>
#include <initializer_list>
#include <string>

/// What every request to a server has in common.
namespace robospool::remote {

/// A failure that may be gone by the next try: a dropped connection, a busy server, a rate limit.
struct TransientFailure : std::exception {
  explicit TransientFailure(std::string cause, double wait_seconds = 0)
      : cause(std::move(cause)), wait_seconds(wait_seconds) {}

  std::string cause;
  /// What the server asked for.
  double wait_seconds;
};

/// Calls `attempt` again after each TransientFailure, with growing pauses, $ROBOSPOOL_RETRIES times at most. Then the
/// failure is an Error of the kind Io. fork() and exit() wait for attempts under way, so that a child inherits no lock
/// of a network library and no such library is taken down while in use.
void with_retries(const std::function<void()>& attempt);

/// Sleeps for between half of `seconds` and all, unless it is interrupted.
void pause_about(double seconds);

/// For a lock whose holder may wait for a request: call it before registering that lock's own handlers for fork().
void guard_requests_against_fork();

/// Has exit() wait for the attempts under way before it takes down whatever has been set up so far.
void end_requests_at_exit();

/// The first of these environment variables that is not empty.
std::string setting(std::initializer_list<const char*> names, const std::string& otherwise = {});

}  // namespace robospool::remote
