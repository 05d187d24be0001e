#include "viewer/apply_command.h"

#include <algorithm>

#include "base/text.h"
#include "formats/registry.h"
#include "jobs/check/advice.h"
#include "views/episodes.h"

namespace robospool::viewer {
namespace {

/// Linux takes no argument over 128 KiB.
constexpr size_t kNumbersInArgument = 10'000;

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

/// The options that leave out every episode which is not on view.
std::string words_for_hidden(const DatasetView& view, int64_t numbered) {
  std::vector<bool> is_shown(numbered);
  for (const int64_t number : view.numbers) is_shown[number] = true;
  std::vector<int64_t> hidden;
  for (int64_t number = 0; number < numbered; ++number) {
    if (!is_shown[number]) hidden.push_back(number);
  }
  std::string words;
  for (size_t first = 0; first < hidden.size(); first += kNumbersInArgument) {
    const auto some = std::span(hidden).subspan(first, std::min(kNumbersInArgument, hidden.size() - first));
    words += words_of("--drop-episodes", format_episode_list(some));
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

std::string apply_command(Source source, const DatasetView& view, int64_t numbered, const std::string& file,
                          const std::set<std::string>& columns) {
  ViewOptions& options = source.view;
  options.edits = file;
  // Filters come after the edit list. They would judge its pieces and labels, and a dropped episode would bring its
  // hidden twin to light or change who is drawn for a split. So the command names the episodes instead.
  const bool only_drops = columns.size() == columns.count("drop") && options.where.find("score") == std::string::npos;
  const bool shows_made_split = !options.split.empty() && options.split != "all" && view.numbered_split.empty();
  std::string hidden;
  if (options.dedup || shows_made_split || (!options.where.empty() && !only_drops)) {
    options.dedup = false;
    options.where = options.drop_episodes = "";
    hidden = words_for_hidden(view, numbered);
  }
  if (shows_made_split) {
    options.split.clear();
    options.make_split.clear();
    options.split_seed.reset();
  }
  for (const std::string& column : columns) {
    const bool is_label = column.ends_with("success") || column.ends_with("note");
    if (is_label && !options.keep.empty()) options.keep.push_back(column);
  }
  return fmt::format("robospool convert {} -o {}{}{}{}", shell_quoted(source.path.str()),
                     shell_quoted(destination_for(source.path)), option_words(source), hidden,
                     target_words(view.dataset->info()));
}

}  // namespace robospool::viewer
