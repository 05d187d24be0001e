#include "jobs/check/advice.h"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "base/text.h"
#include "formats/registry.h"
#include "jobs/check/catalogue.h"
#include "model/customary_names.h"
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

/// The options without which a command would read the dataset otherwise, or could not write it.
std::string options_for(const Dataset* dataset, const ReadOptions& reading) {
  std::string words = reading.recipe.empty() ? "" : " --recipe " + shell_quoted(reading.recipe);
  for (const auto& [flag, text] : reading.format.texts) {
    if (!text.empty()) words += fmt::format(" {} {}", flag, shell_quoted(text));
  }
  for (const auto& [flag, is_on] : reading.format.switches) {
    if (is_on) words += " " + flag;
  }
  return dataset == nullptr ? words : words + target_words(dataset->info());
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

/// What every command needs to get past the episodes that cannot be read, whatever else it mends.
class WayPastDamage {
 public:
  /// For a blocking finding whose choices have been weighed.
  void add(const Finding& finding) {
    if (!finding.choices.empty()) flags_.insert(finding.choices.front());
    if (finding.choices.empty() || finding.choices.front() == kDropDamaged) {
      episodes_.insert(finding.episodes.begin(), finding.episodes.end());
    }
  }

  /// Without what the finding itself chooses.
  std::string for_repair(const Finding& finding) const {
    return words_but(finding.choices.empty() ? "" : finding.choices.front());
  }

  /// With more episodes to drop, since a command takes one list of them.
  std::string for_convert(std::span<const int64_t> more = {}) const {
    std::vector<int64_t> episodes;
    std::ranges::set_union(episodes_, more, std::back_inserter(episodes));
    return words_but(kDropDamaged) + (episodes.empty() ? "" : " --drop-episodes " + format_episode_list(episodes));
  }

 private:
  std::string words_but(std::string_view left_out) const {
    std::string words;
    for (const std::string& flag : flags_) {
      if (flag != left_out) words += " " + flag;
    }
    return words;
  }

  std::set<std::string> flags_;
  std::set<int64_t> episodes_;
};

std::string repair_of(const Finding& finding, std::string repair, const std::string& convert,
                      const WayPastDamage& way_past, const DatasetInfo& info) {
  repair += way_past.for_repair(finding);
  if (!finding.choices.empty()) return repair + " " + finding.choices.front();
  if (finding.remedy == Remedy::Lossless || finding.remedy == Remedy::Salvage) return repair;
  std::string_view advice = fault_of(finding.code).advice;
  const std::vector<std::string> filled = splits_filled_by(finding, info);
  if (advice.ends_with("{episodes}") && std::ssize(finding.episodes) == info.episodes()) {
    if (finding.code != "camera-blank-or-frozen")
      return "It is in every episode, so look for the cause in how they were recorded.";
    advice = "{repair} --drop {feature}";
  } else if (advice.ends_with("{episodes}") && !filled.empty()) {
    if (finding.code != "episode-repeated" && finding.code != "episode-near-copy") {
      return fmt::format(
          "It is in every episode of the split {}, so look for a cause that they share before dropping any.",
          filled.front());
    }
    // A split of copies holds nothing out, so it is made anew from the episodes that stay.
    return fmt::format("{}{} --make-split {}", convert, way_past.for_convert(finding.episodes),
                       shell_quoted(filled.front() + "=10%"));
  }
  if (advice.ends_with("--drop {feature}") &&
      (finding.place.feature == kMainAction || finding.place.feature == kMainState)) {
    return "Trainers need this feature, so look for the cause in how it was recorded.";
  }
  if (advice == "{convert} --drop-episodes {episodes}") return convert + way_past.for_convert(finding.episodes);
  return fmt::format(fmt::runtime(advice), fmt::arg("repair", repair),
                     fmt::arg("convert", convert + way_past.for_convert()),
                     fmt::arg("episodes", format_episode_list(finding.episodes)),
                     fmt::arg("feature", feature_argument(finding.place.feature)));
}

/// " [splits: train, all of val]", or nothing where there is only one.
std::string splits_in_words(const Finding& finding, const DatasetInfo& info) {
  if (info.splits.size() < 2 || finding.episodes.empty()) return "";
  const std::vector<std::string> filled = splits_filled_by(finding, info);
  std::vector<std::string> names;
  for (const int64_t episode : finding.episodes) {
    std::string name = split_of(episode, info);
    if (std::ranges::count(filled, name) > 0) name.insert(0, "all of ");
    if (names.empty() || names.back() != name) names.push_back(std::move(name));
  }
  return fmt::format(" [split{}: {}]", names.size() > 1 ? "s" : "", fmt::join(names, ", "));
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

std::string target_words(const DatasetInfo& info) {
  if (!info.target.empty()) return "";
  std::vector<std::string> targets = target_names();
  targets.insert(targets.begin(), default_target().name);
  const auto fits = [&](const std::string& name) { return info.fps || !find_target(name).needs_fps; };
  const auto has_stills = [](const Feature& one) {
    return one.camera && !is_video(one.camera->coding.value_or(Coding::Raw));
  };
  return fmt::format(" --to {}{}", *std::ranges::find_if(targets, fits),
                     std::ranges::any_of(info.schema.features, has_stills) ? " --lossless" : "");
}

std::string convert_command(const Path& root, const Dataset* dataset, const ReadOptions& reading) {
  return command("convert", root, "-edited") + options_for(dataset, reading);
}

std::string split_of(int64_t episode, const DatasetInfo& info) {
  for (const Split& split : info.splits) {
    episode -= split.episodes.value();
    if (episode < 0) return split.name;
  }
  return "";
}

std::vector<std::string> splits_filled_by(const Finding& finding, const DatasetInfo& info) {
  std::vector<std::string> names;
  for (int64_t end = 0; const Split& split : info.splits) {
    const int64_t first = std::exchange(end, end + split.episodes.value());
    const int64_t found =
        std::ranges::lower_bound(finding.episodes, end) - std::ranges::lower_bound(finding.episodes, first);
    if (found > 0 && found == split.episodes) names.push_back(split.name);
  }
  return names;
}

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

std::string advise(std::vector<Finding>& findings, const Path& root, const Dataset* dataset, const ReadOptions& reading,
                   bool was_deep) {
  const int64_t episodes = dataset != nullptr ? dataset->size() : 0;
  const DatasetInfo nothing;
  const DatasetInfo& info = dataset != nullptr ? dataset->info() : nothing;
  const std::string options = options_for(dataset, reading);
  const std::string repair = command("repair", root, "-repaired") + options + (was_deep ? " --deep" : "");
  const std::string convert = convert_command(root, dataset, reading);
  std::ranges::sort(findings, {}, [](const Finding& one) {
    return std::tuple(one.severity != Severity::Error, rank_of(one.code), one.code, one.place.feature);
  });
  WayPastDamage way_past;
  for (Finding& finding : findings) {
    if (finding.remedy == Remedy::Usual) finding.remedy = fault_of(finding.code).remedy;
    // With no dataset to write, no command helps.
    if (episodes == 0) finding.remedy = Remedy::None;
    const bool blocks = std::ranges::count(finding.choices, kDropDamaged) > 0;
    weigh_dropping(finding, episodes);
    if (finding.remedy == Remedy::None) finding.choices.clear();
    if (blocks && finding.remedy != Remedy::None) way_past.add(finding);
  }
  bool can_mend = false;
  std::vector<std::string> flags;
  for (Finding& finding : findings) {
    finding.message += splits_in_words(finding, info);
    if (finding.repair.empty()) finding.repair = repair_of(finding, repair, convert, way_past, info);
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
