#include <algorithm>

#include "base/progress.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/shared_options.h"
#include "viewer/contact_sheet.h"
#include "viewer/overview.h"
#include "viewer/site.h"

namespace robospool::cli {
namespace {

struct ViewArguments {
  std::string path;
  viewer::ListenOptions listen;
  std::optional<int64_t> episode;
  std::string png;
  std::string marks;
  ViewOptions view;
  ReadArguments read;
};

int64_t position_of(int64_t number, const DatasetView& view) {
  const auto found = std::ranges::find(view.numbers, number);
  if (found != view.numbers.end()) return found - view.numbers.begin();
  throw Error(ErrorKind::Usage, "episode {} is not among the {} on view", number,
              counted(std::ssize(view.numbers), "episode"))
      .advise("Episodes are numbered from 0 in the chosen split, before any filter.");
}

void write_sheet(const ViewArguments& arguments, const DatasetView& view, Findings& findings) {
  const std::string title = fmt::format("{}: episode {}", viewer::name_of(view.dataset->info()), *arguments.episode);
  const Bytes sheet = viewer::contact_sheet(view.dataset, position_of(*arguments.episode, view), title, findings);
  write_file(arguments.png, view_of(sheet));
}

void serve(const ViewArguments& arguments, const viewer::Source& source, const DatasetView& view) {
  if (arguments.episode) position_of(*arguments.episode, view);
  viewer::HttpServer server(arguments.listen);
  Progress::enable(false);  // Background work shows its progress on the page instead.
  viewer::Marks marks(source, view, arguments.marks);
  viewer::Site site(source, view, marks);
  Progress::print(fmt::format("Showing {} of {}. Ctrl-C stops.", counted(view.dataset->size(), "episode"),
                              viewer::name_of(view.dataset->info())));
  Progress::print(marks.greeting());
  fmt::print("{}{}\n", server.url(), arguments.episode ? fmt::format("#/episode/{}", *arguments.episode) : "");
  fflush(stdout);
  server.run([&](const viewer::Request& request) { return site.answer(request); });
}

Status run_view(const ViewArguments& arguments) {
  if (!arguments.png.empty() && !arguments.episode) throw Error(ErrorKind::Usage, "--png needs --episode");
  const viewer::Source source{Path::parse(arguments.path), arguments.view, arguments.read.options()};
  const DatasetView view = make_view({source.path}, source.view, source.reading);
  if (arguments.png.empty()) {
    serve(arguments, source, view);
  } else {
    write_sheet(arguments, view, *source.reading.findings);
  }
  return Status::Done;
}

}  // namespace

void add_view(Program& program) {
  static ViewArguments arguments;
  Command command = program.add("view", "Look through a dataset in a browser, and label, cut and drop episodes",
                                {"robospool view droid/", "robospool view droid/ --episode 12 --png episode.png"});
  command.positional("PATH", arguments.path, "A dataset in any format");
  command.option("--port", "N", arguments.listen.port, "The port to listen on (default: the first free one from 8420)");
  command.option("--host", "ADDRESS", arguments.listen.host, "The address to listen on (default: 127.0.0.1)");
  command.option("--allow-host", "NAME", arguments.listen.allowed_hosts,
                 "A host name that browsers may use for this machine (may repeat)");
  command.option("--episode", "N", arguments.episode, "The episode to start at, or to draw");
  command.option("--png", "FILE", arguments.png, "Write the episode's contact sheet, and serve nothing");
  command.option("--marks", "FILE.csv", arguments.marks,
                 "The edit list to keep marks in (default: one under ~/.local/share/robospool)");
  add_view_options(command, arguments.view);
  arguments.read.add_to(command);
  command.on_run([] { return run_view(arguments); });
}

}  // namespace robospool::cli
