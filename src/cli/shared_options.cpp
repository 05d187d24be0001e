#include "cli/shared_options.h"

#include "base/budget.h"
#include "base/progress.h"

namespace robospool::cli {

std::shared_ptr<Findings> printed_findings() {
  return std::make_shared<Findings>([](const Finding& finding) { Progress::print("warning: " + to_string(finding)); });
}

void add_resource_options(Command& command, Resources& resources) { command.options(options_of(resources)); }

void adopt_resources(const Resources& resources) {
  resources.validate();
  static Budget::Entry grant;
  grant = Budget::memory().grant(resources.memory);
}

void ReadArguments::add_to(Command& command) {
  command.section("Reading");
  command.options(options_of(values));
}

void ReadArguments::add_recipe_to(Command& command) { command.options(source_recipe_option(values)); }

ReadOptions ReadArguments::options() const {
  adopt_resources(values.resources);
  ReadOptions reading = values;
  reading.findings = printed_findings();
  return reading;
}

void add_view_options(Command& command, ViewOptions& view) {
  command.section("View (applied in this order)");
  command.options(options_of(view));
}

void WriteArguments::add_to(Command& command, const OptionTable& more) {
  command.section("Writing");
  command.required_option("-o,--output", "DST", destination, "The folder to write, or an s3:// or gs:// URL");
  command.options(output_options(values) + more);
  command.section("Pictures");
  command.options(options_of(values.coding));
}

WriteOptions WriteArguments::options(const ReadOptions& reading) const {
  WriteOptions result = values;
  result.destination = destination;
  result.resources = reading.resources;
  result.findings = reading.findings;
  return result;
}

}  // namespace robospool::cli
