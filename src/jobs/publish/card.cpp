#include "jobs/publish/card.h"

#include <algorithm>
#include <array>

#include <arrow/array.h>
#include <fmt/ranges.h>

#include "base/hash.h"
#include "base/text.h"
#include "model/card_text.h"

namespace robospool {
namespace {

constexpr int64_t kTasksShown = 20;
constexpr int64_t kEpisodesAskedForTasks = 50;
/// The Hub refuses a card whose `license` it does not know. Any other licence is told in the card's text alone.
constexpr auto kHubLicences = std::to_array<std::string_view>(
    {"apache-2.0", "mit", "bsd-2-clause", "bsd-3-clause", "gpl-3.0", "cc0-1.0", "cc-by-4.0", "cc-by-sa-4.0",
     "cc-by-nc-4.0", "cc-by-nd-4.0", "cc-by-nc-sa-4.0", "cc-by-nc-nd-4.0", "cdla-permissive-2.0", "cdla-sharing-1.0",
     "odc-by", "odbl", "pddl", "unlicense"});

std::string licence_entry(const Credits& credits) {
  const std::string name = replaced(lower_case(trimmed(credits.license)), " ", "-");
  return std::ranges::count(kHubLicences, name) > 0 ? fmt::format("license: {}\n", name) : "";
}

std::string as_card_line(std::string_view text) { return shortened(replaced(trimmed(text), "\n", " "), 200) + "\n"; }

std::string tasks_section(const Dataset& dataset) {
  std::vector<std::string> tasks = dataset.info().tasks;
  const auto position = dataset.schema().task_position();
  const int64_t asked = tasks.empty() && position ? std::min(dataset.size(), kEpisodesAskedForTasks) : 0;
  for (int64_t number = 0; number < asked; ++number) {
    const Episode episode = dataset.read(number, request_for(dataset.schema(), {*position}, Access::Sparse));
    if (episode.length == 0) continue;
    const std::string task(static_cast<const arrow::StringArray&>(*tasks_of(dataset.schema(), episode)).GetView(0));
    if (std::ranges::count(tasks, task) == 0) tasks.push_back(task);
  }
  std::erase(tasks, "");
  std::string lines;
  const int64_t shown = std::min(std::ssize(tasks), kTasksShown);
  for (int64_t i = 0; i < shown; ++i) lines += as_card_line(tasks[i]);
  if (shown < std::ssize(tasks)) lines += fmt::format("... and {} more", format_count(std::ssize(tasks) - shown));
  const bool is_sample = asked > 0 && asked < dataset.size();
  return plain_section(is_sample ? fmt::format("Tasks of the first {} episodes", asked) : "Tasks", lines);
}

std::string overview(const Dataset& dataset, const std::string& title) {
  const DatasetInfo& info = dataset.info();
  const std::optional<int64_t> steps = info.steps();
  std::string text = steps ? card_summary(title, dataset.size(), *steps, info.fps) : "";
  if (text.empty())
    text = fmt::format("{} of robot data in the {} format.\n", counted(dataset.size(), "episode"), title);

  std::string cameras;
  for (const Feature& feature : info.schema.features) {
    if (feature.camera) cameras += as_card_line(feature.name);
  }
  std::string splits;
  for (const Split& split : info.splits) {
    splits += as_card_line(fmt::format("{}: {}", split.name, counted(split.episodes.value_or(0), "episode")));
  }
  return text + plain_section("Robot", info.robot_type) + plain_section("Cameras", cameras) +
         plain_section("Splits", info.splits.size() > 1 ? splits : "") + tasks_section(dataset);
}

/// A pushed card notes these of the author's two parts, as they were in the dataset's folder.
std::string mark_of(std::string_view part, const std::string& text) {
  return fmt::format(" {}:{}", part, digest_of(text).hex().substr(0, 12));
}

std::string mark_of(const ExtraFile& file) { return mark_of("file", fmt::format("{} {}", file.size, file.name)); }

std::string_view marks_of(std::string_view published) {
  const size_t start = std::min(published.find(kPushedStart), published.size());
  return published.substr(start, published.find('\n', start) - start);
}

std::string stated_licence(const Documents& card) {
  const std::vector<std::string> entries = header_entries(card.card_header);
  const auto found = std::ranges::find(entries, "license", key_of);
  return found == entries.end() ? "" : *found;
}

Documents authors_words(const Documents& ours, const Documents& theirs, std::string_view published,
                        Findings& findings) {
  const std::string_view marks = marks_of(published);
  const auto was_pushed = [&](std::string_view part, const std::string& text) {
    return marks.find(mark_of(part, text)) != marks.npos;
  };
  Documents kept = ours;
  std::vector<std::string> replaced_parts;
  if (was_pushed("header", ours.card_header)) {
    kept.card_header = theirs.card_header;
  } else if (!was_pushed("header", theirs.card_header)) {
    kept.card_header = with_missing_entries(ours.card_header, theirs.card_header);
    for (const std::string& entry : header_entries(theirs.card_header)) {
      if (std::ranges::count(header_entries(kept.card_header), entry) == 0) replaced_parts.push_back(key_of(entry));
    }
  }
  const bool is_edited_there = !was_pushed("text", theirs.card_text);
  if (is_edited_there && (ours.card_text.empty() || was_pushed("text", ours.card_text))) {
    kept.card_text = theirs.card_text;
  } else if (is_edited_there && ours.card_text.find(theirs.card_text) == std::string::npos) {
    replaced_parts.emplace_back("text");
  }
  if (!replaced_parts.empty()) {
    findings.warn("card-replaced", {},
                  "the card on the Hub differs from the folder's in its {}; the folder's is taken, and the other stays "
                  "in the repository's history",
                  fmt::to_string(fmt::join(replaced_parts, " and ")));
  }
  return kept;
}

}  // namespace

std::string card_to_publish(const Dataset& dataset, const FormatCard& format, std::string_view local,
                            std::string_view published, std::span<const ExtraFile> extras, Findings& findings) {
  DatasetInfo info = dataset.info();
  Documents ours = parse_card_text(local, info);
  ours.card_header = with_missing_entries(ours.card_header, licence_entry(info.credits));
  const Documents words = authors_words(ours, parse_card_text(published, info), published, findings);
  // The text must not go on naming a licence that the author has changed on the Hub.
  if (!stated_licence(ours).empty() && stated_licence(ours) != stated_licence(words)) info.credits.license.clear();

  std::string marks = mark_of("header", ours.card_header) + mark_of("text", ours.card_text);
  for (const ExtraFile& file : extras) marks += mark_of(file);
  const std::string summary = fmt::format("{}{} -->\n\n{}\n## Loading\n\n```python\n{}```\n", kPushedStart, marks,
                                          overview(dataset, format.title), format.loading);
  const GeneratedCard generated{.header = with_missing_entries(layout_header(local), format.header),
                                .summary = summary};
  return fmt::format("{}{}\n", compose_card(info, words, generated), kPushedEnd);
}

bool notes_extra_file(std::string_view published, const ExtraFile& file) {
  return marks_of(published).find(mark_of(file)) != std::string_view::npos;
}

}  // namespace robospool
