#include "jobs/sample/sample.h"

#include "cli/commands.h"
#include "cli/shared_options.h"
#include "cli/write_report.h"

namespace robospool::cli {

void add_sample(Program& program) {
  static SampleOptions sample;
  static WriteArguments write;
  static Resources resources;
  Command command = program.add("sample", "Make up a dataset to try things on",
                                {"robospool sample -o droid-sample --like droid --episodes 20",
                                 "robospool sample -o filmed --like ur5e --footage kitchen.mp4"});
  command.option("--like", "NAME", sample.like, "Whose schema: droid, toto, ur5e, frames or tactile (default: droid)");
  command.option("--episodes", "N", sample.episodes, "How many (default: 10)");
  command.option("--steps", "N", sample.steps, "The length of each (default: varying around the real dataset's)");
  command.option("--seed", "N", sample.seed, "Another seed gives other episodes");
  command.option("--picture-size", "HxW", sample.picture_size, "In place of the real dataset's");
  command.option("--footage", "FILE", sample.footage, "An MP4 file to show in place of the made-up scene (may repeat)");
  add_resource_options(command, resources);
  write.add_to(command);
  command.on_run([] {
    adopt_resources(resources);
    const WriteOptions writing = write.options({.findings = printed_findings(), .resources = resources});
    return report_writing(write.destination, [&] { return write_sample(sample, writing); });
  });
}

}  // namespace robospool::cli
