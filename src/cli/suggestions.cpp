#include "cli/suggestions.h"

#include <algorithm>
#include <array>
#include <span>

#include <fmt/ranges.h>

#include "base/text.h"

namespace robospool::cli {
namespace {

/// What other tools call a thing, parted by spaces, and how it is said here.
struct Synonyms {
  std::string_view words;
  std::string_view meaning;
};

constexpr auto kCommandSynonyms = std::to_array<Synonyms>({
    {"merge concat combine join aggregate", "convert A B -o DST"},
    {"append add", "convert SRC -o DST --append"},
    {"export import transcode", "convert SRC -o DST --to FORMAT"},
    {"filter select", "convert SRC -o DST --where EXPR"},
    {"delete remove drop rm", "convert SRC -o DST --drop-episodes LIST"},
    {"edit cut relabel", "convert SRC -o DST --edits FILE"},
    {"trim", "convert SRC -o DST --trim A:B"},
    {"split", "convert SRC -o DST --make-split val=10%"},
    {"download pull", "convert hf://datasets/OWNER/NAME -o DST"},
    {"upload publish", "push DIR hf://datasets/OWNER/NAME"},
    {"info describe schema summary", "inspect PATH"},
    {"ls episodes scores", "list PATH"},
    {"validate verify lint doctor", "check PATH"},
    {"fix mend", "repair SRC -o DST"},
    {"compare", "diff A B"},
    {"show play replay visualize visualise viz serve label", "view PATH"},
    {"statistics", "stats PATH"},
    {"help", "--help"},
    {"version", "--version"},
});

constexpr auto kFlagSynonyms = std::to_array<Synonyms>({
    {"--format --target --output-format", "--to"},
    {"--dest --dst --destination --output-dir --out-dir", "--output"},
    {"--force -f", "--overwrite"},
    {"--filter", "--where"},
    {"--workers --num-workers --jobs -j", "--threads"},
    {"--delete-episodes --remove-episodes --exclude-episodes", "--drop-episodes"},
});

std::string_view meaning_among(std::span<const Synonyms> table, std::string_view word) {
  const auto row = std::ranges::find_if(
      table, [&](const Synonyms& one) { return std::ranges::count(split(one.words, ' '), word) > 0; });
  return row == table.end() ? "" : row->meaning;
}

/// How many letters are added, lost, changed or exchanged with a neighbour.
size_t slips_between(std::string_view typed, std::string_view meant) {
  std::vector table(typed.size() + 1, std::vector<size_t>(meant.size() + 1));
  for (size_t i = 0; i <= typed.size(); ++i) {
    for (size_t j = 0; j <= meant.size(); ++j) {
      size_t& slips = table[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      slips = std::min(
          {table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + (typed[i - 1] == meant[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && typed[i - 1] == meant[j - 2] && typed[i - 2] == meant[j - 1]) {
        slips = std::min(slips, table[i - 2][j - 2] + 1);
      }
    }
  }
  return table.back().back();
}

/// Names the closest of `known`, if any are close. The start of a word counts as one slip.
std::string suggest_closest(std::string_view word, const std::vector<std::string>& known) {
  const auto bare = [](std::string_view text) {
    return text.substr(std::min(text.find_first_not_of('-'), text.size()));
  };
  const std::string typed = replaced(lower_case(bare(word)), "_", "-");
  size_t fewest = typed.size() < 3 ? 0 : typed.size() < 6 ? 1 : 2;
  std::vector<std::string> closest;
  for (const std::string& candidate : known) {
    const std::string_view meant = bare(candidate);
    const size_t slips = meant.starts_with(typed) && meant != typed ? 1 : slips_between(typed, meant);
    if (slips < fewest) closest.clear();
    if (slips <= fewest) closest.push_back(candidate);
    fewest = std::min(fewest, slips);
  }
  return closest.empty() ? "" : fmt::format("Did you mean {}?", fmt::join(closest, " or "));
}

}  // namespace

std::string suggest_command(std::string_view word, const std::vector<std::string>& commands) {
  const std::string_view meaning = meaning_among(kCommandSynonyms, lower_case(word));
  return meaning.empty() ? suggest_closest(word, commands) : fmt::format("Did you mean: robospool {}", meaning);
}

std::string suggest_flag(std::string_view word, const std::vector<std::string>& flags) {
  const std::string_view meaning = meaning_among(kFlagSynonyms, replaced(word, "_", "-"));
  return std::ranges::count(flags, meaning) > 0 ? fmt::format("Did you mean {}?", meaning)
                                                : suggest_closest(word, flags);
}

}  // namespace robospool::cli
