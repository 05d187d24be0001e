#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/scratch.h"

namespace robospool::fuzz {

/// One parser, with all that consumes what it accepts. It makes its own sound inputs, so that none are stored.
class Target {
 public:
  virtual ~Target() = default;

  /// run() takes each of these without an Error.
  virtual std::vector<std::string> seeds() const = 0;
  /// It may throw an Error. Any other exception is a fault.
  virtual void run(std::string_view input) = 0;

 protected:
  ScratchFolder scratch_;
};

struct NamedTarget {
  const char* name;
  std::unique_ptr<Target> (*make)();
};

template <typename Kind>
NamedTarget named(const char* name) {
  return {name, []() -> std::unique_ptr<Target> { return std::make_unique<Kind>(); }};
}

template <typename Number>
std::string little_endian(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// Of what users type.
std::vector<NamedTarget> text_targets();
/// Of what lies on the disk.
std::vector<NamedTarget> file_targets();
/// Of robot logs.
std::vector<NamedTarget> log_targets();
/// Of tables and arrays in folders.
std::vector<NamedTarget> array_targets();

inline std::vector<NamedTarget> all_targets() {
  std::vector<NamedTarget> targets = text_targets();
  for (const NamedTarget& target : file_targets()) targets.push_back(target);
  for (const NamedTarget& target : log_targets()) targets.push_back(target);
  for (const NamedTarget& target : array_targets()) targets.push_back(target);
  return targets;
}

}  // namespace robospool::fuzz
