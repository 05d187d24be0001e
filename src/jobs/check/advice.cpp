#include "jobs/check/advice.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.h"
#include "jobs/check/catalogue.h"
#include "views/episodes.h"

namespace robospool {
namespace {

constexpr std::string_view kDropDamaged = "--drop-damaged";

/// A name as a glob that matches only it, in one word of a shell command.
std::string feature_argument(std::string_view name) {
  std::string glob;
  for (const char letter : name) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos || (glob.empty() && letter == '-'))
      glob += '\\';
    glob += letter;
  }
  return shell_quoted(glob);
}

std::string command(std::string_view name, const Path& root, std::string_view suffix) {
  const std::string destination = fmt::format("{}{}", root.is_local() ? root.str() : root.name(), suffix);
  return fmt::format("robospool {} {} -o {}", name, shell_quoted(root.str()), shell_quoted(destination));
}

/// Chooses the remedy for episodes that cannot be read. Dropping them is offered only if some would be left.
void weigh_dropping(Finding& finding, int64_t episodes) {
  if (std::erase(finding.choices, kDropDamaged) == 0) return;
  const bool spares_some = std::ssize(finding.episodes) < episodes;
  if (spares_some && finding.remedy == Remedy::Salvage) return;
  if (spares_some) finding.choices.emplace(finding.choices.begin(), kDropDamaged);
  if (!finding.place.feature.empty()) finding.choices.push_back("--drop " + feature_argument(finding.place.feature));
  finding.remedy = finding.choices.empty() ? Remedy::None : Remedy::Choice;
}

std::string repair_of(const Finding& finding, const std::string& repair, const Path& root, int64_t episodes) {
  if (!finding.choices.empty()) return repair + " " + finding.choices.front();
  if (finding.remedy == Remedy::Lossless || finding.remedy == Remedy::Salvage) return repair;
  std::string_view advice = fault_of(finding.code).advice;
  if (advice.ends_with("{episodes}") && std::ssize(finding.episodes) == episodes) {
    advice = finding.place.feature.empty() ? "" : "{repair} --drop {feature}";
  }
  return fmt::format(fmt::runtime(advice), fmt::arg("repair", repair),
                     fmt::arg("convert", command("convert", root, "-edited")),
                     fmt::arg("episodes", format_episode_list(finding.episodes)),
                     fmt::arg("feature", feature_argument(finding.place.feature)));
}

Finding finding_of(const Error& error, Remedy remedy) {
  const std::string otherwise = error.kind() == ErrorKind::Unsupported ? "format-unsupported" : "file-unreadable";
  return {.code = error.code().empty() ? otherwise : error.code(),
          .severity = Severity::Error,
          .message = error.cause(),
          .place = error.place(),
          .remedy = remedy};
}

}  // namespace

Finding blocking_finding(const Error& error) {
  Finding finding = finding_of(error, Remedy::Choice);
  const Remedy usual = fault_of(finding.code).remedy;
  if (usual == Remedy::Salvage || usual == Remedy::None) finding.remedy = usual;
  if (usual != Remedy::None) finding.choices = {std::string(kDropDamaged)};
  return finding;
}

Finding fatal_finding(const Error& error) {
  Finding finding = finding_of(error, Remedy::None);
  finding.repair = error.advice();
  return finding;
}

std::string advise(std::vector<Finding>& findings, const Path& root, int64_t episodes, bool was_deep) {
  const std::string repair = command("repair", root, "-repaired") + (was_deep ? " --deep" : "");
  std::ranges::sort(findings, {}, [](const Finding& one) {
    return std::tuple(one.severity != Severity::Error, rank_of(one.code), one.code, one.place.feature);
  });
  bool can_mend = false;
  std::vector<std::string> flags;
  for (Finding& finding : findings) {
    if (finding.remedy == Remedy::Usual) finding.remedy = fault_of(finding.code).remedy;
    // With no dataset to write, no command helps.
    if (episodes == 0) finding.remedy = Remedy::None;
    weigh_dropping(finding, episodes);
    if (finding.remedy == Remedy::None) finding.choices.clear();
    if (finding.repair.empty()) finding.repair = repair_of(finding, repair, root, episodes);
    if (finding.severity != Severity::Error || finding.remedy == Remedy::None) continue;
    can_mend = true;
    if (!finding.choices.empty() && std::ranges::count(flags, finding.choices.front()) == 0) {
      flags.push_back(finding.choices.front());
    }
  }
  flags.insert(flags.begin(), repair);
  return can_mend ? fmt::format("{}", fmt::join(flags, " ")) : "";
}

}  // namespace robospool
