#include "viewer/drop_command.h"

#include <algorithm>

#include "base/text.h"
#include "formats/registry.h"
#include "jobs/check/advice.h"
#include "views/episodes.h"

namespace robospool::viewer {
namespace {

/// Beside a local dataset, else in the working folder. It goes by the root, since a path may be "." or a metadata file.
std::string destination_for(const Path& path) {
  const Path root = root_of_dataset(path);
  const Path& folder = path.is_folder() && root.str().starts_with(path.str() + "/") ? path : root;
  return (folder.is_local() ? folder.str() : "./" + folder.name()) + "-reviewed";
}

std::string words_of(const std::string& flag, const Json& value) {
  if (value.is_boolean()) return " " + flag;
  std::string words;
  for (const Json& item : value.is_array() ? value : Json::array({value})) {
    const std::string text = item.is_string() ? item.get<std::string>() : dump_json(item);
    // A word that starts with a dash would be taken for the next flag.
    words += fmt::format(" {}{}{}", flag, text.starts_with('-') ? '=' : ' ', shell_quoted(text));
  }
  return words;
}

}  // namespace

std::string option_words(const Source& source) {
  Json options = to_json(source.view);
  options.update(source.reading.format.to_json());
  std::string words;
  for (const auto& option : options.items()) words += words_of(option.key(), option.value());
  return words;
}

DropCommand drop_command(Source source, const DatasetInfo& info, std::span<const int64_t> numbers) {
  ViewOptions& view = source.view;
  if (view.dedup) {
    // Dropping comes first, and would bring the dropped episode's hidden twin to light. So name those on view instead.
    view.dedup = false;
    view.where = view.drop_episodes = "";
    view.episodes = format_episode_list(numbers);
  }
  DropCommand command;
  command.already_dropped = std::exchange(view.drop_episodes, "");
  std::erase_if(command.already_dropped, [](unsigned char letter) { return letter <= ' '; });
  if (!command.already_dropped.empty()) command.already_dropped += ',';

  command.words = fmt::format("robospool convert {} -o {}{}{}", shell_quoted(source.path.str()),
                              shell_quoted(destination_for(source.path)), option_words(source), target_words(info));
  return command;
}

}  // namespace robospool::viewer
