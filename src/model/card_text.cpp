#include "model/card_text.h"

#include <algorithm>

#include "base/text.h"

namespace robospool {
namespace {

constexpr std::string_view kSummaryStart = "A robot-learning dataset in the ";
constexpr std::string_view kSummaryEnd = "[meta/info.json](meta/info.json) describes its features.\n";
/// These entries describe the files of one format, and these are what every format writes.
constexpr std::array kLayoutKeys = {"configs", "dataset_info"};
constexpr std::array kStockEntries = {"task_categories:\n- robotics\n", "tags:\n- LeRobot\n"};

/// Where the summary starts in a card, and its length.
std::optional<std::pair<size_t, size_t>> find_summary(std::string_view card) {
  const size_t start = card.find(kSummaryStart);
  const size_t line_end = card.find('\n', start);
  if (line_end == std::string::npos || !card.substr(0, line_end).ends_with(" frames a second.")) return std::nullopt;
  const size_t end = line_end + 1 + (card.substr(line_end + 1).starts_with(kSummaryEnd) ? kSummaryEnd.size() : 0);
  return std::pair(start, end - start);
}

/// The front matter, without its lines of dashes, and the Markdown.
std::pair<std::string, std::string> split_card(std::string_view card) {
  std::string text = replaced(card, "\r\n", "\n");
  const size_t first_end = text.find('\n');
  const size_t header_end = text.find("\n---", first_end);
  if (trimmed(std::string_view(text).substr(0, first_end)) != "---" || header_end == std::string::npos)
    return {"", text};
  std::string header = text.substr(first_end, header_end - first_end);
  return {std::move(header), text.erase(0, text.find('\n', header_end + 1))};
}

bool is_about_layout(const std::string& entry) { return std::ranges::count(kLayoutKeys, key_of(entry)) > 0; }

}  // namespace

std::vector<std::string> header_entries(std::string_view header) {
  std::vector<std::string> entries;
  for (const std::string_view line : split(header, '\n')) {
    if (line.empty() && entries.empty()) continue;
    if (entries.empty() || (!line.empty() && line[0] != ' ' && line[0] != '-')) entries.emplace_back();
    entries.back().append(line).push_back('\n');
  }
  for (std::string& entry : entries) entry.erase(entry.find_last_not_of('\n') + 2);
  return entries;
}

std::string key_of(const std::string& entry) { return entry.substr(0, entry.find(':')); }

bool has_key(std::string_view header, const std::string& key) {
  return std::ranges::count(header_entries(header), key, key_of) > 0;
}

std::string plain_section(std::string_view title, std::string_view text) {
  if (trimmed(text).empty()) return "";
  const std::string lines = printable(trimmed(replaced(text, "\r\n", "\n")));
  return fmt::format("\n## {}\n\n    {}\n", title, replaced(lines, "\n", "\n    "));
}

std::array<std::string, 4> plain_sections(const DatasetInfo& info) {
  return {plain_section("Description", info.description), plain_section("Licence", info.credits.license),
          plain_section("Homepage", info.credits.homepage), plain_section("Citation", info.credits.citation)};
}

std::string with_missing_entries(std::string header, std::string_view more) {
  for (const std::string& entry : header_entries(more)) {
    if (!has_key(header, key_of(entry))) header += entry;
  }
  return header;
}

std::string layout_header(std::string_view card) {
  std::string header;
  for (const std::string& entry : header_entries(split_card(card).first)) {
    if (is_about_layout(entry)) header += entry;
  }
  return header;
}

Documents parse_card_text(std::string_view card, const DatasetInfo& info) {
  Documents result;
  auto [header, text] = split_card(card);
  for (const std::string& entry : header_entries(header)) {
    if (!is_about_layout(entry) && std::ranges::count(kStockEntries, entry) == 0) result.card_header += entry;
  }
  const size_t pushed = text.find(kPushedStart);
  if (const size_t end = text.find(kPushedEnd, pushed); end != std::string::npos) {
    text.erase(pushed, end + kPushedEnd.size() - pushed);
  }
  text = with_summary(text, "");
  for (const std::string& section : plain_sections(info)) {
    if (const size_t start = text.find(section); start != std::string::npos) text.erase(start, section.size());
  }
  if (trimmed(text).empty() || trimmed(text) == trimmed(info.description)) return result;
  text.erase(text.find_last_not_of('\n') + 1);
  result.card_text = text.substr(text.find_first_not_of('\n')) + "\n";
  return result;
}

std::string compose_card(const DatasetInfo& info, const Documents& documents, const GeneratedCard& generated) {
  const std::string header = with_missing_entries(documents.card_header, generated.header);
  std::string card = header.empty() ? "" : fmt::format("---\n{}---\n\n", header);
  if (!documents.card_text.empty()) card += documents.card_text + "\n";
  card += generated.summary;
  for (const std::string& section : plain_sections(info)) card += section;
  return card;
}

std::string card_summary(std::string_view format_title, int64_t episodes, int64_t steps, std::optional<double> fps) {
  if (!fps) return "";
  return fmt::format("{}{} format: {} and {} at {} frames a second.\n", kSummaryStart, format_title,
                     counted(episodes, "episode"), counted(steps, "step"), *fps);
}

std::string with_summary(const std::string& card, std::string_view summary) {
  const auto found = find_summary(card);
  return found ? std::string(card).replace(found->first, found->second, summary) : card;
}

}  // namespace robospool
