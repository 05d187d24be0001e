#include "jobs/index.h"

#include <filesystem>
#include <set>

#include <unistd.h>

#include "base/progress.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/shared_options.h"
#include "views/dataset_view.h"

namespace robospool::cli {
namespace {

struct IndexArguments {
  std::string path;
  ViewOptions view;
  bool as_json = false;
  ReadArguments read;
};

/// Other commands can work without keeping their indexes, but keeping them is all that this one is for.
void require_writable(const LocalPath& folder) {
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (!failure && access(folder.c_str(), W_OK) == 0) return;
  throw system_error(failure ? failure.value() : errno, "indexes cannot be kept here")
      .at({.file = folder.string()})
      .advise("Name another folder with --cache-dir or ROBOSPOOL_CACHE.");
}

Status run_index(const IndexArguments& arguments) {
  const ReadOptions reading = arguments.read.options();
  require_writable(reading.index.folder());
  const DatasetPtr dataset = open_view({Path::parse(arguments.path)}, arguments.view, reading);
  const EpisodeLengths lengths = index_dataset(*dataset, reading.resources.threads);
  std::set<std::string> damaged_files;
  for (const Error& error : lengths.damage) {
    if (damaged_files.insert(error.place().file).second) Progress::print(fmt::format("error: {}", error.what()));
  }
  if (arguments.as_json) {
    fmt::print("{}", dump_json(to_json(lengths), 2));
  } else {
    const int64_t damaged = std::ssize(lengths.damage);
    fmt::print("Ready for training: {}, {}.{}\nIndexes, where the format needs any, are in {}\n",
               counted(dataset->size() - damaged, "episode"), counted(lengths.total(), "step"),
               damaged == 0 ? "" : fmt::format(" {} could not be indexed.", counted(damaged, "episode")),
               printable(reading.index.folder().string()));
  }
  return lengths.damage.empty() ? Status::Done : Status::Failed;
}

}  // namespace

void add_index(Program& program) {
  static IndexArguments arguments;
  Command command = program.add("index", "Find episodes' lengths and offsets ahead of training",
                                {"robospool index droid/", "robospool index droid/ --cache-dir /scratch/index"});
  command.positional("PATH", arguments.path, "A dataset");
  command.option("--split", "SPLIT", arguments.view.split, "Only one split, or slices as in TFDS: train[:10%]");
  command.flag("--json", arguments.as_json, "Print JSON");
  arguments.read.add_to(command);
  command.on_run([] { return run_index(arguments); });
}

}  // namespace robospool::cli
