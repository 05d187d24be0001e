#include "model/finding.h"

#include <algorithm>
#include <mutex>

namespace robospool {
namespace {

/// The lowest episode breaks a tie, so that the outcome does not depend on which thread came first.
bool describes_better(const Finding& fresh, const Finding& known) {
  const auto gravity = [](const Finding& finding) { return std::pair(finding.severity, finding.remedy); };
  if (gravity(fresh) != gravity(known)) return gravity(fresh) > gravity(known);
  return fresh.place.episode && known.place.episode && fresh.place.episode < known.place.episode;
}

void note_episode(std::vector<int64_t>& episodes, int64_t episode) {
  const auto at = std::ranges::lower_bound(episodes, episode);
  if (at == episodes.end() || *at != episode) episodes.insert(at, episode);
}

void merge(Finding& known, Finding fresh) {
  for (const int64_t episode : fresh.episodes) note_episode(known.episodes, episode);
  known.count += fresh.count;
  if (!describes_better(fresh, known)) return;
  fresh.episodes = std::move(known.episodes);
  fresh.count = known.count;
  known = std::move(fresh);
}

}  // namespace

void Findings::add(Finding finding) {
  if (finding.place.episode) note_episode(finding.episodes, *finding.place.episode);
  {
    const std::lock_guard lock(mutex_);
    const auto [position, is_new] = positions_.try_emplace({finding.code, finding.place.feature}, findings_.size());
    if (!is_new) return merge(findings_[position->second], std::move(finding));
    findings_.push_back(finding);
  }
  if (listener_) listener_(finding);
}

std::vector<Finding> Findings::all() const {
  const std::lock_guard lock(mutex_);
  return findings_;
}

std::string to_string(const Finding& finding) {
  const std::string where = to_string(finding.place);
  return where.empty() ? finding.message : where + ": " + finding.message;
}

}  // namespace robospool
