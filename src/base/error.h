#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <utility>

#include <fmt/core.h>

namespace robospool {

enum class ErrorKind {
  Usage,        // The request is wrong, whatever the data.
  Missing,      // A file or folder is absent, or was never downloaded.
  Unsupported,  // The data is sound, but beyond what we or the target can hold.
  Corrupt,      // The data contradicts its format or itself.
  Io,           // The system refused.
  Interrupted,  // The user asked to stop.
};

/// Where a fault lies. Each layer fills in what it knows.
struct Place {
  std::string file;
  std::optional<int64_t> offset;
  std::optional<int64_t> episode;
  std::optional<int64_t> step;
  std::string feature;
};

/// The one exception type. It reads "FILE, episode 3, feature 'x': CAUSE", with the advice on a line of its own.
class Error : public std::exception {
 public:
  template <typename... Args>
  Error(ErrorKind kind, fmt::format_string<Args...> cause, Args&&... args)
      : kind_(kind), cause_(fmt::format(cause, std::forward<Args>(args)...)), message_(cause_) {}

  /// Adds to the place. What an inner layer has said is more exact, and stays.
  Error& at(const Place& place);
  /// Says what the user can do next, unless an inner layer already has.
  Error& advise(std::string advice);
  /// Names the fault's code in docs/faults.md, unless an inner layer already has.
  Error& classify(std::string code);

  ErrorKind kind() const { return kind_; }
  const std::string& cause() const { return cause_; }
  const Place& place() const { return place_; }
  const std::string& advice() const { return advice_; }
  const std::string& code() const { return code_; }
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  void compose();

  ErrorKind kind_;
  std::string cause_;
  std::string message_;
  Place place_;
  std::string advice_;
  std::string code_;
};

/// Whether it tells of damage to a dataset, rather than of the request, the system or our own limits.
inline bool is_damage(const Error& error) {
  return error.kind() == ErrorKind::Corrupt || error.kind() == ErrorKind::Missing;
}

/// Whether some part of a dataset is damaged or beyond us, which the rest of it need not be.
inline bool is_about_the_data(const Error& error) { return is_damage(error) || error.kind() == ErrorKind::Unsupported; }

/// Runs `work`, adding `place` to any Error that leaves it.
template <typename Work>
decltype(auto) within(const Place& place, Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (Error& error) {
    error.at(place);
    throw;
  }
}

/// "FILE, episode 3, feature 'x'", or empty when nothing is known.
std::string to_string(const Place& place);

/// An interrupt, or a failure of a disk or server. It says nothing about the data and may be gone by the next read, so
/// code that passes over damage must not pass over this: the job would succeed with another result.
inline bool is_outage(const Error& error) {
  return error.kind() == ErrorKind::Interrupted || error.kind() == ErrorKind::Io;
}

}  // namespace robospool
