#include "formats/lerobot/check/examine.h"

#include <algorithm>

#include "formats/lerobot/check/stages.h"
#include "formats/lerobot/dataset.h"
#include "formats/lerobot/description.h"
#include "formats/lerobot/episode_features.h"
#include "formats/lerobot/options.h"
#include "formats/lerobot/split_folders.h"

namespace robospool::lerobot {
namespace {

bool has_code(const std::vector<Finding>& findings, std::string_view code) {
  return std::ranges::count(findings, code, &Finding::code) > 0;
}

Info as_other_layout(Info info) {
  info.version = info.is_v3() ? "v2.1" : "v3.0";
  info.data_path = info.video_path = "";
  return info;
}

/// Whether every file that this layout's episode table names is there.
bool is_complete(const Path& root, const Info& info) {
  Findings ignored;
  Layout layout = read_tables(root, info, /*skips_damage=*/true, ignored);
  find_videos(layout, ignored);
  const auto is_there = [](const FileSet& files) {
    for (FileId id = 0; id < files.size(); ++id) {
      if (!files.path(id).is_file()) return false;
    }
    return files.size() > 0;
  };
  return !layout.episodes.empty() && is_there(layout.data_files) &&
         std::ranges::all_of(layout.videos, [&](const auto& camera) { return is_there(camera.second.files); });
}

/// For a folder with the episode tables of both layouts.
Info choose_layout(const Path& root, const Info& declared, const Examination& examination, Findings& findings) {
  Info other = as_other_layout(declared);
  const Place place{.file = declared.file.str()};
  if (!is_complete(root, other)) {
    findings.warn("layout-version-mismatch", place, "an incomplete {} layout lies beside the {} one that it declares",
                  other.version, declared.version);
    return declared;
  }
  if (!is_complete(root, declared)) {
    findings.error("layout-version-mismatch", place, "it declares {}, but only the files of {} are complete",
                   declared.version, other.version);
    return other;
  }
  const std::string chosen = examination.choices().text(kLayoutChoice);
  const std::string message = "the folder holds the whole of both layouts, v2.1 and v3.0";
  if (chosen.empty() && examination.is_for_repair) {
    throw Error(ErrorKind::Corrupt, "{}", message).at(place).advise("Choose with --layout v2.1 or --layout v3.0.");
  }
  findings.add({.code = "layout-version-mismatch",
                .severity = Severity::Error,
                .message = message,
                .place = place,
                .remedy = Remedy::Choice,
                .choices = {declared.is_v3() ? "--layout v3.0" : "--layout v2.1", "--layout " + other.version}});
  return chosen == other.version ? other : declared;
}

/// What reading the tables reports, less what the later stages can tell better.
Layout read_what_is_left(const Path& root, Info info, Findings& findings) {
  Findings early;
  Layout layout = read_tables(root, std::move(info), /*skips_damage=*/true, early);
  for (Finding& finding : early.all()) {
    if (finding.code != "episode-index-gap") findings.add(std::move(finding));
  }
  return layout;
}

/// A model that was trained on the old numbers still needs them.
DatasetPtr with_old_statistics(DatasetPtr dataset) {
  DatasetInfo info = dataset->info();
  for (const auto& [stem, ending] : {std::pair{"meta/stats", ".json"}, {"meta/episodes_stats", ".jsonl"}}) {
    const Companion old{"lerobot", fmt::format("{}.before-repair{}", stem, ending),
                        info.root / (std::string(stem) + ending)};
    if (old.source.is_file() && std::ranges::count(info.companions, old.name, &Companion::name) == 0) {
      info.companions.push_back(old);
    }
  }
  return with_info(std::move(dataset), std::move(info));
}

/// Whether a finding only follows from another that a later stage made.
bool is_effect(const Finding& finding, const std::vector<Finding>& found) {
  if (finding.code == "episode-file-pointer-wrong") {
    return finding.place.file.ends_with("info.json") && has_code(found, "layout-version-mismatch");
  }
  const auto is_of_lost_rows = [](const Finding& one) { return std::ranges::count(one.choices, "--close-gaps") > 0; };
  return (finding.code == "stats-stale" || finding.code == "video-frames-surplus") &&
         std::ranges::any_of(found, is_of_lost_rows);
}

/// Hands the causes on, with episodes numbered as the whole dataset has them.
void pass_on(const std::vector<Finding>& found, const std::vector<int64_t>& numbers, Findings& findings) {
  for (Finding finding : found) {
    if (is_effect(finding, found)) continue;
    if (finding.place.episode) finding.place.episode = numbers.at(*finding.place.episode);
    for (int64_t& episode : finding.episodes) episode = numbers.at(episode);
    findings.add(std::move(finding));
  }
}

DatasetPtr examine_one(const Path& root, const Examination& examination, int64_t first_episode) {
  Findings findings;
  Info info = read_info(root, findings);
  const bool has_both = (root / "meta/episodes.jsonl").is_file() && (root / "meta/episodes").is_folder();
  if (has_both) info = choose_layout(root, info, examination, findings);
  CheckState state{examination, findings, read_what_is_left(root, std::move(info), findings)};
  state.has_other_layout = has_both;
  Layout& layout = state.layout;

  place_rows(state);
  place_frames(state);
  audit_episodes(state);
  audit_declarations(state);
  audit_folder(layout, findings);
  if (!state.is_disturbed) compare_totals(layout, findings);
  if (!state.is_disturbed || layout.info.splits.size() > 1)
    splits_of(layout.info, std::ssize(layout.episodes), findings);

  const EpisodeFeatures order(layout);
  std::vector<int64_t> numbers;
  for (int64_t episode = 0; episode < order.size(); ++episode) {
    if (order.listed_position(episode)) numbers.push_back(first_episode + episode);
  }
  const std::vector<Finding> found = findings.all();
  pass_on(found, numbers, examination.findings());

  // All that reading can report has been reported.
  ReadOptions quietly = examination.reading;
  quietly.findings = std::make_shared<Findings>();
  const bool changes_statistics = state.is_disturbed || std::ranges::any_of(found, [](const Finding& one) {
                                    return one.code.starts_with("stats-");
                                  });
  const DatasetPtr dataset = open_layout(std::move(layout), quietly);
  return changes_statistics ? with_old_statistics(dataset) : dataset;
}

}  // namespace

void CheckState::offer(const std::string& code, const Place& place, const std::string& message, std::string flag,
                       bool is_chosen) {
  findings.add({.code = code,
                .severity = Severity::Error,
                .message = message,
                .place = place,
                .remedy = Remedy::Choice,
                .choices = {"--drop-damaged", std::move(flag)}});
  if (is_chosen) return;
  layout.episodes[place.episode.value()].damage.push_back(
      Error(ErrorKind::Corrupt, "{}", message).at(place).classify(code));
}

DatasetPtr examine(const Path& root, const Examination& examination) {
  const std::vector<std::string> names = split_folders(root);
  if (names.empty()) return examine_one(root, examination, 0);
  std::vector<DatasetPtr> parts;
  int64_t episodes = 0;
  for (const std::string& name : names)
    episodes += parts.emplace_back(examine_one(root / name, examination, episodes))->size();
  return join_splits(root, names, std::move(parts));
}

}  // namespace robospool::lerobot
