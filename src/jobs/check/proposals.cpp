#include "jobs/check/proposals.h"

#include <algorithm>
#include <map>

#include "base/interrupt.h"
#include "jobs/check/advice.h"
#include "jobs/check/catalogue.h"
#include "model/columns.h"
#include "model/feature_roles.h"
#include "views/episodes.h"
#include "views/steps/action_roles.h"
#include "views/steps/motion.h"

namespace robospool {
namespace {

/// What is to become of one episode.
struct Proposal {
  /// The codes that call for dropping it, and for the rest.
  std::vector<std::string> reasons_to_drop;
  std::vector<std::string> reasons_to_edit;
  /// Where its pieces start, but for the first.
  std::vector<int64_t> seams;
  /// Without the rest at either end.
  std::optional<StepRange> kept;
  std::string task;
};

using Proposals = std::map<int64_t, Proposal>;

void note_reason(std::vector<std::string>& reasons, const std::string& code) {
  if (std::ranges::count(reasons, code) == 0) reasons.push_back(code);
}

bool calls_for_dropping(const Finding& finding, int64_t episode, const ScanResult& scanned) {
  if (finding.severity == Severity::Error && (scanned.damage.contains(episode) || finding.code == "value-not-finite")) {
    return finding.remedy != Remedy::Lossless;
  }
  return fault_of(finding.code).advice.ends_with("--drop-episodes {episodes}");
}

/// Cuts as --trim-idle does, but keeps every step with a reward, which an edit list would not carry over.
void propose_trims(const DatasetPtr& source, const Finding& idle, Proposals& proposals) {
  const DatasetPtr dataset = infer_action_roles(source).dataset;
  const Schema& schema = dataset->schema();
  const MotionDetector detector(schema, kIdleTolerance);
  ReadRequest request = request_for(schema, detector.features(), Access::Sparse);
  std::vector<size_t> rewards;
  for (size_t i = 0; i < schema.features.size(); ++i) {
    const Feature& feature = schema.features[i];
    if (feature.scope != Scope::Step || !feature.is_dense_numbers() || !has_role(feature, Role::Reward)) continue;
    rewards.push_back(i);
    request.features[i] = true;
  }
  for (const int64_t number : idle.episodes) {
    check_interrupt();
    Episode episode;
    std::optional<StepRange> moving;
    try {
      episode = dataset->read(number, request);
      moving = detector.moving_steps(episode);
    } catch (const Error& error) {
      // Where the action's role is in doubt, so is the cut.
      if (is_about_the_data(error) || error.kind() == ErrorKind::Usage) continue;
      throw;
    }
    if (!moving) {
      note_reason(proposals[number].reasons_to_drop, idle.code);
      continue;
    }
    int64_t first = moving->first;
    int64_t end = moving->end();
    for (const size_t position : rewards) {
      const std::vector<double> values = numbers_as_doubles(episode.columns[position].values);
      for (int64_t i = 0; i < std::ssize(values); ++i) {
        if (values[i] == 0) continue;
        first = std::min(first, i * episode.length / std::ssize(values));
        end = std::max(end, i * episode.length / std::ssize(values) + 1);
      }
    }
    if (end - first == episode.length) continue;
    proposals[number].kept = {first, end - first};
    note_reason(proposals[number].reasons_to_edit, idle.code);
  }
}

/// A copy stays if its steps would otherwise be lost, as when it was trimmed to leave out its original's fault.
void spare_last_copies(const std::map<int64_t, int64_t>& originals, Proposals& proposals) {
  const auto is_kept = [&](int64_t episode) { return proposals[episode].reasons_to_drop.empty(); };
  for (const auto& [copy, original] : originals) {
    int64_t holder = original;
    for (size_t left = originals.size(); left > 0 && !is_kept(holder) && originals.contains(holder); --left) {
      holder = originals.at(holder);
    }
    if (!is_kept(holder)) std::erase(proposals[copy].reasons_to_drop, "episode-near-copy");
  }
}

void spare_splits(const Dataset& dataset, Proposals& proposals) {
  for (const EpisodeGroup& split : groups_of(dataset)) {
    const auto is_dropped = [&](int64_t episode) {
      return proposals.contains(episode) && !proposals[episode].reasons_to_drop.empty();
    };
    if (!std::ranges::all_of(split.episodes, is_dropped)) continue;
    for (const int64_t episode : split.episodes) proposals[episode].reasons_to_drop.clear();
  }
}

Listing rows_of(const Proposals& proposals) {
  Listing listing = {{"episode"}, {"start"}, {"end"}, {"task"}, {"drop"}, {"findings"}};
  const auto add_row = [&](const std::vector<Json>& cells) {
    for (size_t i = 0; i < cells.size(); ++i) listing[i].cells.push_back(cells[i]);
  };
  for (const auto& [episode, proposal] : proposals) {
    if (!proposal.reasons_to_drop.empty()) {
      add_row({episode, nullptr, nullptr, nullptr, true, proposal.reasons_to_drop});
      continue;
    }
    if (proposal.reasons_to_edit.empty()) continue;
    const std::optional<StepRange>& kept = proposal.kept;
    std::vector<Json> bounds = {kept ? Json(kept->first) : Json()};
    for (const int64_t seam : proposal.seams) {
      if (!kept || (seam > kept->first && seam < kept->end())) bounds.emplace_back(seam);
    }
    bounds.push_back(kept ? Json(kept->end()) : Json());
    for (size_t i = 1; i < bounds.size(); ++i) {
      add_row({episode, bounds[i - 1], bounds[i], text_or_null(proposal.task), nullptr, proposal.reasons_to_edit});
    }
  }
  return listing;
}

}  // namespace

Listing propose_edits(const DatasetPtr& dataset, const std::vector<Finding>& findings, const ScanResult& scanned) {
  Proposals proposals;
  for (const Finding& finding : findings) {
    if (finding.code == "episode-idle") propose_trims(dataset, finding, proposals);
    const std::vector<std::string> filled = splits_filled_by(finding, dataset->info());
    for (const int64_t episode : finding.episodes) {
      Proposal& proposal = proposals[episode];
      if (finding.code == "episode-fused" && scanned.remedies.cuts.contains(episode)) {
        proposal.seams = scanned.remedies.cuts.at(episode);
        note_reason(proposal.reasons_to_edit, finding.code);
      } else if (finding.code == "task-text-slip" && scanned.remedies.tasks.contains(episode)) {
        proposal.task = scanned.remedies.tasks.at(episode);
        note_reason(proposal.reasons_to_edit, finding.code);
      } else if (calls_for_dropping(finding, episode, scanned) &&
                 std::ranges::count(filled, split_of(episode, dataset->info())) == 0) {
        note_reason(proposal.reasons_to_drop, finding.code);
      }
    }
  }
  for (auto& [episode, proposal] : proposals) {
    // The cut is what makes it as long as the others.
    if (proposal.kept || !proposal.seams.empty()) std::erase(proposal.reasons_to_drop, "episode-length-outlier");
  }
  spare_last_copies(scanned.remedies.originals, proposals);
  spare_splits(*dataset, proposals);
  return rows_of(proposals);
}

}  // namespace robospool
