#include "base/remote/bucket_folder.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/python.h"
#include "cli/shared_options.h"
#include "jobs/publish/bucket.h"

namespace robospool::cli {
namespace {

Status run_bucket_push(const std::string& folder, const std::string& url, bool is_dry_run) {
  const PushReport report = push_to_bucket(Path::parse(folder), url, is_dry_run, {.findings = printed_findings()});
  if (is_dry_run) {
    for (const std::string& name : report.uploaded) fmt::print("upload {}\n", printable(name));
    for (const std::string& name : report.removed) fmt::print("remove {}\n", printable(name));
  }
  fmt::print("{} {} ({}) and {} {}; {} had not changed.\n", is_dry_run ? "Would upload" : "Uploaded",
             counted(std::ssize(report.uploaded), "file"), format_bytes(report.uploaded_bytes),
             is_dry_run ? "remove" : "removed", format_count(std::ssize(report.removed)),
             format_count(report.unchanged));
  return Status::Done;
}

}  // namespace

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
      "push", "Publish a dataset on the Hugging Face Hub, or in a bucket",
      {"robospool push cups hf://datasets/me/cups --dry-run", "robospool push cups hf://datasets/me/cups --public"});
  command.positional("DIR", folder, "A dataset in a local folder");
  command.positional("URL", url, "hf://datasets/OWNER/NAME, s3://BUCKET/PATH or gs://BUCKET/PATH");
  command.options(options);
  command.on_run([command, options]() -> Status {
    if (remote::is_bucket_url(url)) {
      if (is_public || squashes)
        throw Error(ErrorKind::Usage, "--public and --squash are for the Hub, not for a bucket");
      return run_bucket_push(folder, url, is_dry_run);
    }
    become_python("robospool._hub", "hub", {{"source", folder}, {"url", url}, {"keywords", command.given(options)}});
  });
}

}  // namespace robospool::cli
