#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/options.h"

namespace CLI {
class App;
}

namespace robospool::cli {

enum class Status { Done = 0, FoundFaults = 1, WrongUsage = 2, Failed = 3 };

/// One subcommand's arguments. It keeps CLI11, which is slow to compile, to one file.
/// The variables that arguments are read into must outlive the Program.
class Command {
 public:
  Command(CLI::App* app, Status* status) : app_(app), status_(status) {}

  /// Later options are listed under this heading.
  void section(std::string heading) { section_ = std::move(heading); }

  void positional(const std::string& name, std::string& value, const std::string& help);
  /// One or more.
  void positional(const std::string& name, std::vector<std::string>& values, const std::string& help);
  /// T is std::string, int, int64_t, double, an optional number, or a vector of strings for a flag that may repeat.
  template <typename T>
  void option(const std::string& flags, const std::string& placeholder, T& value, const std::string& help);
  void required_option(const std::string& flags, const std::string& placeholder, std::string& value,
                       const std::string& help);
  void flag(const std::string& flags, bool& value, const std::string& help);
  void options(const OptionTable& table);

  /// For use once it runs: by keyword, the values of those rows that were given.
  Json given(const OptionTable& table) const;
  void on_run(std::function<Status()> run);

 private:
  CLI::App* app_;
  Status* status_;
  std::string section_ = "Options";
};

class Program {
 public:
  /// The help starts with `description` and ends with `footer`.
  Program(const std::string& description, const std::string& footer);
  ~Program();

  /// `examples` are whole command lines.
  Command add(const std::string& name, const std::string& summary, const std::vector<std::string>& examples);

  /// Runs the chosen command. Mistakes in the arguments are reported here; Errors pass through.
  Status run(int argc, char** argv);

 private:
  std::unique_ptr<CLI::App> app_;
  Status status_ = Status::Done;
};

}  // namespace robospool::cli
