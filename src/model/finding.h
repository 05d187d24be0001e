#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/fork_safe_mutex.h"

namespace robospool {

/// An Error makes the format's own library fail or misread, whether or not we can read past it.
enum class Severity { Warning, Error };

/// What `repair` can do about a finding, from best to worst.
enum class Remedy {
  Usual,     // Whatever the catalogue says of its code.
  Lossless,  // Every recorded value and picture is kept.
  Salvage,   // What is intact is kept, and the rest is listed.
  Choice,    // The user must decide, with a flag.
  None,
};

/// Something wrong or irregular in a dataset, or something that a user should know was done to it.
struct Finding {
  /// Stable, in lower case with hyphens: "column-type-drift".
  std::string code;
  Severity severity = Severity::Warning;
  std::string message;
  Place place;
  /// What would mend it, in a sentence. If it is empty, `check` puts the command there.
  std::string repair;
  /// How many times it was found. The rest describes the first of the worst.
  int64_t count = 1;
  Remedy remedy = Remedy::Usual;
  /// For a Choice: the options of `repair` for each way out, quoted for the shell.
  std::vector<std::string> choices;
  /// Every episode that it was found in, in order. Findings::add() puts that of the place here.
  std::vector<int64_t> episodes;
};

/// Where readers and writers report what they got past. Safe to use from many threads, and after fork().
class Findings {
 public:
  /// `listener` hears the first finding of each code and feature, as it happens.
  explicit Findings(std::function<void(const Finding&)> listener = {}) : listener_(std::move(listener)) {}

  /// Later findings of the same code and feature are only counted, so that a fault in every episode is told once.
  void add(Finding finding);
  /// For damage that was caught and passed over.
  void add(const Error& error) {
    add({error.code().empty() ? "file-unreadable" : error.code(), Severity::Error, error.cause(), error.place()});
  }

  template <typename... Args>
  void warn(std::string code, Place place, fmt::format_string<Args...> message, Args&&... args) {
    add({std::move(code), Severity::Warning, fmt::format(message, std::forward<Args>(args)...), std::move(place)});
  }

  template <typename... Args>
  void error(std::string code, Place place, fmt::format_string<Args...> message, Args&&... args) {
    add({std::move(code), Severity::Error, fmt::format(message, std::forward<Args>(args)...), std::move(place)});
  }

  std::vector<Finding> all() const;

 private:
  const std::function<void(const Finding&)> listener_;
  mutable ForkSafeMutex mutex_;
  std::map<std::pair<std::string, std::string>, size_t> positions_;
  std::vector<Finding> findings_;
};

/// "PLACE: MESSAGE"
std::string to_string(const Finding& finding);

}  // namespace robospool
