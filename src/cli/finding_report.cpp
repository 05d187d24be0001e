#include "cli/finding_report.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.h"
#include "jobs/check/catalogue.h"
#include "views/episodes.h"

namespace robospool::cli {
namespace {

constexpr size_t kLongestList = 60;
constexpr size_t kLongestCommand = 1000;

/// Escapes line breaks, so that text from a dataset cannot pose as a line of the report.
std::string one_line(std::string_view text) { return replaced(printable(text), "\n", "\\n"); }

void print_line(std::string_view label, std::string_view text) { fmt::print("  {:<8}{}\n", label, one_line(text)); }

/// A finding, and the other features that have an identical one.
struct Cause {
  Finding finding;
  std::vector<std::string> other_features;
};

std::vector<Cause> causes_of(const std::vector<Finding>& findings) {
  const auto gist = [](const Finding& one) {
    return std::tie(one.code, one.severity, one.message, one.repair, one.episodes);
  };
  std::vector<Cause> causes;
  for (const Finding& finding : findings) {
    const auto same =
        std::ranges::find_if(causes, [&](const Cause& cause) { return gist(cause.finding) == gist(finding); });
    if (same == causes.end()) {
      causes.push_back({finding});
    } else {
      same->other_features.push_back(finding.place.feature);
    }
  }
  return causes;
}

std::string describe(Cause cause, const Path& root) {
  Finding& finding = cause.finding;
  if (finding.place.file.starts_with(root.str() + "/")) finding.place.file.erase(0, root.str().size() + 1);
  std::string text = to_string(finding);
  if (finding.episodes.size() > 1) {
    text += fmt::format(" ({} in all: {})", counted(std::ssize(finding.episodes), "episode"),
                        shortened(format_episode_list(finding.episodes), kLongestList));
  }
  if (!cause.other_features.empty()) text += fmt::format("; likewise '{}'", fmt::join(cause.other_features, "', '"));
  return one_line(text);
}

}  // namespace

void print_findings(const std::vector<Finding>& findings, const Path& root) {
  for (const Cause& cause : causes_of(findings)) {
    const Finding& finding = cause.finding;
    fmt::print("{} {}\n  {}\n", finding.severity == Severity::Error ? "error" : "warning", finding.code,
               describe(cause, root));
    print_line("Effect:", fault_of(finding.code).effect);
    if (!finding.repair.empty()) {
      print_line("Mend:", finding.repair.size() > kLongestCommand ? "--json has the command." : finding.repair);
    }
    if (finding.choices.size() > 1) {
      print_line("", fmt::format("(or with {})", fmt::join(std::span(finding.choices).subspan(1), ", or ")));
    }
    fmt::print("\n");
  }
}

int64_t count_printed(const std::vector<Finding>& findings, Severity severity) {
  return std::ranges::count_if(causes_of(findings),
                               [&](const Cause& cause) { return cause.finding.severity == severity; });
}

void list_findings(std::string_view heading, const std::vector<Finding>& findings, const Path& root) {
  if (!findings.empty()) fmt::print("{}\n", heading);
  for (const Cause& cause : causes_of(findings)) fmt::print("  {}: {}\n", cause.finding.code, describe(cause, root));
}

}  // namespace robospool::cli
