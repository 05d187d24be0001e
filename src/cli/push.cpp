#include "cli/commands.h"
#include "cli/python.h"

namespace robospool::cli {

void add_push(Program& program) {
  static std::string folder;
  static std::string url;
  static bool is_dry_run = false;
  static bool is_public = false;
  static bool squashes = false;
  const OptionTable options = {
      {"--dry-run", "", &is_dry_run, "Only tell what would be uploaded and removed"},
      {"--public", "", &is_public, "Make a new repository of the Hub public"},
      {"--squash", "", &squashes, "Erase the repository's history, which holds what was removed or replaced"}};
  Command command = program.add(
      "push", "Publish a dataset on the Hugging Face Hub",
      {"robospool push cups hf://datasets/me/cups --dry-run", "robospool push cups hf://datasets/me/cups --public"});
  command.positional("DIR", folder, "A dataset in a local folder");
  command.positional("URL", url, "hf://datasets/OWNER/NAME");
  command.options(options);
  command.on_run([command, options]() -> Status {
    become_python("robospool._hub", "hub", {{"source", folder}, {"url", url}, {"keywords", command.given(options)}});
  });
}

}  // namespace robospool::cli
