#pragma once

#include <string>

#include "cli/command.h"
#include "jobs/read_options.h"
#include "jobs/write/write_options.h"
#include "views/view_options.h"

/// The groups of options that several commands have.
namespace robospool::cli {

/// Prints each finding to standard error as it happens.
std::shared_ptr<Findings> printed_findings();

void add_resource_options(Command& command, Resources& resources);
/// Validates them, and makes their memory the whole process's budget.
void adopt_resources(const Resources& resources);

struct ReadArguments {
  /// Adds the resource options too.
  void add_to(Command& command);
  /// For a command without view options.
  void add_recipe_to(Command& command);
  /// With findings that are printed.
  ReadOptions options() const;

  ReadOptions values;
};

void add_view_options(Command& command, ViewOptions& view);

struct WriteArguments {
  /// `more` is listed among the options for writing.
  void add_to(Command& command, const OptionTable& more = {});
  /// With the reader's resources and findings.
  WriteOptions options(const ReadOptions& reading) const;

  std::string destination;
  WriteOptions values;
};

}  // namespace robospool::cli
