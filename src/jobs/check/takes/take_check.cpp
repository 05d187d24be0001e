#include "jobs/check/takes/take_check.h"

#include <algorithm>
#include <mutex>
#include <tuple>

#include <fmt/ranges.h>

#include "base/text.h"
#include "jobs/check/takes/camera_lag.h"
#include "jobs/check/takes/camera_looks.h"
#include "jobs/check/takes/following.h"
#include "jobs/check/takes/near_copies.h"
#include "jobs/check/takes/pace.h"
#include "jobs/check/takes/seams.h"
#include "jobs/check/takes/stopped_camera.h"
#include "jobs/check/takes/task_slips.h"
#include "model/columns.h"

namespace robospool {

class TakeCheck::State {
 public:
  State(const Dataset& dataset, bool decodes, Findings& findings)
      : dataset_(dataset), info_(dataset.info()), decodes_(decodes), findings_(findings) {
    for (size_t i = 0; i < info_.schema.features.size(); ++i) {
      if (info_.schema.features[i].camera) impressions_[i].resize(dataset.size());
    }
  }

  /// Odd, so that a median is one episode's. Long episodes are fewer, since all are held at once.
  std::vector<int64_t> sample() const {
    constexpr int64_t kMostEpisodes = 31;
    constexpr int64_t kFewestEpisodes = 5;
    constexpr int64_t kMostSteps = 100'000;
    const int64_t steps = std::max<int64_t>(1, info_.steps().value_or(0));
    return takes::evenly_chosen(dataset_.size(),
                                std::clamp(kMostSteps * dataset_.size() / steps | 1, kFewestEpisodes, kMostEpisodes));
  }

  std::vector<Error> add(int64_t number, const Episode& episode, const Motion& motion) {
    std::vector<Error> damage;
    Take take{number, motion};
    for (const auto& [position, impressions] : impressions_) {
      try {
        watch(take, position, episode.columns[position].clip);
      } catch (Error& error) {
        if (!is_about_the_data(error)) throw;
        error.at({.episode = number, .feature = info_.schema.features[position].name});
        damage.push_back(is_damage(error) ? error.classify("picture-undecodable") : error);
      }
    }
    std::vector<int64_t> seams = takes::leaps_in(motion, info_);
    const bool leaps = !seams.empty();
    for (const int64_t step : take.scene_changes.value_or(std::vector<int64_t>())) {
      const auto is_near = [&](int64_t seam) { return std::abs(seam - step) <= takes::whole_steps(0.5, info_, 5); };
      if (std::ranges::none_of(seams, is_near)) seams.insert(std::ranges::lower_bound(seams, step), step);
    }
    {
      const std::lock_guard lock(mutex_);
      if (!following_) waiting_.emplace(number, motion);
      if (!seams.empty()) fused_[number] = {std::move(seams), leaps};
      note_task(number, episode);
    }
    if (following_) judge_numbers(number, motion);
    return damage;
  }

  void learn() {
    std::vector<const Motion*> sample;
    sample.reserve(waiting_.size());
    for (const auto& [number, motion] : waiting_) sample.push_back(&motion);
    following_.emplace(info_, sample);
    for (Finding& finding : following_->disorders()) findings_.add(std::move(finding));
    copies_.emplace(dataset_, sample);
    for (const auto& [number, motion] : waiting_) judge_numbers(number, motion);
    waiting_.clear();
  }

  TakeRemedies conclude(const std::set<int64_t>& repeats, int threads) {
    TakeRemedies remedies{.tasks = takes::report_task_slips(tasks_, findings_)};
    for (const auto& [number, fusion] : fused_) {
      // A joint that comes back to life leaps too.
      if (stalled_.contains(number)) continue;
      report(number, fusion);
      remedies.cuts[number] = fusion.seams;
      for (const int64_t seam : fusion.seams) spans_.push_back({"episode-fused", "", number, seam, seam + 1});
      mistimed_.insert(number);
    }
    remedies.originals = copies_->conclude(repeats, threads, findings_);
    for (const int64_t number : takes::report_looks(info_, impressions_, findings_)) mistimed_.insert(number);
    for (auto& [position, timings] : timings_) {
      std::erase_if(timings, [&](const takes::CameraTiming& timing) { return mistimed_.contains(timing.episode); });
      takes::report_camera_lags(info_, info_.schema.features[position], timings, findings_);
    }
    std::ranges::sort(spans_, {}, [](const FindingSpan& span) { return std::tie(span.episode, span.first, span.end); });
    remedies.spans = std::move(spans_);
    return remedies;
  }

 private:
  /// An episode whose cameras are being watched.
  struct Take {
    int64_t number;
    const Motion& motion;
    /// Worked out for the first camera that needs it.
    std::optional<std::vector<double>> pace = {};
    /// Those that all cameras so far have shown.
    std::optional<std::vector<int64_t>> scene_changes = {};
  };
  struct Fusion {
    std::vector<int64_t> seams;
    /// Whether the joints show any of them.
    bool leaps;
  };

  void watch(Take& take, size_t position, const Clip& clip) {
    if (clip.size() == 0 || (!decodes_ && !clip.video())) return;
    const Feature& feature = info_.schema.features[position];
    const bool has_levels = feature.dtype == DType::UInt8 && !feature.camera->is_depth && !clip.depth_scale() &&
                            role_of(feature) == Role::Picture;
    const takes::Footage footage = takes::footage_of(clip, has_levels, decodes_);
    if (!take.pace) take.pace = takes::pace_of(take.motion);
    const std::vector<double>& pace = *take.pace;
    const bool has_all_steps = clip.size() == take.motion.length();
    Place place{.file = clip.place().file, .episode = take.number, .feature = feature.name};

    if (const auto cut = takes::cut_near_an_end(footage); cut && clip.video() && !clip.depth_scale()) {
      place.step = cut;
      findings_.warn("video-cut-shifted", place,
                     "the scene changes at once, as if the pictures {} were another episode's",
                     2 * *cut < clip.size() ? "before this step" : "from this step on");
    }
    if (!has_all_steps) return;
    if (const auto stoppage = takes::stoppage_in(footage, take.motion, pace, info_)) {
      place.step = stoppage->steps.first;
      note_span("camera-blank-or-frozen", place, stoppage->steps);
      return findings_.warn("camera-blank-or-frozen", place, "{}", stoppage->message);
    }
    impressions_.at(position)[take.number] = takes::impression_of(footage, clip.coding());
    if (!has_levels) return;
    if (decodes_) {
      std::vector<int64_t> steps = takes::scene_changes_in(footage, pace);
      const auto is_unshared = [&](int64_t step) {
        return std::ranges::none_of(*take.scene_changes, [&](int64_t other) { return std::abs(other - step) <= 1; });
      };
      if (take.scene_changes) std::erase_if(steps, is_unshared);
      take.scene_changes = std::move(steps);
    }
    if (const auto timing = takes::timing_of(take.number, footage, pace, info_)) {
      const std::lock_guard lock(mutex_);
      timings_[position].push_back(*timing);
    }
  }

  void note_span(const std::string& code, const Place& place, Stretch steps) {
    const std::lock_guard lock(mutex_);
    spans_.push_back({code, place.feature, place.episode.value(), steps.first, steps.end});
  }

  void judge_numbers(int64_t number, const Motion& motion) {
    copies_->add(number, motion);
    for (auto& [finding, stall] : following_->judge(number, motion)) {
      {
        const std::lock_guard lock(mutex_);
        // The leaps between takes outweigh all other motion, in lags and correlations.
        const bool is_by_correlation = !finding.place.step && finding.code != "joint-offset";
        if (is_by_correlation && fused_.contains(number)) continue;
        mistimed_.insert(number);
        if (finding.place.step) stalled_.insert(number);
      }
      if (stall.size() > 0) note_span(finding.code, finding.place, stall);
      findings_.add(std::move(finding));
    }
  }

  /// Only of an episode that has one instruction throughout.
  void note_task(int64_t number, const Episode& episode) {
    const auto task = info_.schema.task_position();
    if (!task || !episode.columns[*task].values) return;
    const std::vector<std::string_view> texts = texts_of(episode.columns[*task].values);
    if (texts.empty() || std::ranges::count(texts, texts.front()) < std::ssize(texts)) return;
    tasks_[std::string(texts.front())].push_back(number);
  }

  void report(int64_t number, const Fusion& fusion) const {
    constexpr size_t kSeamsToName = 5;
    const std::span named = std::span(fusion.seams).first(std::min(kSeamsToName, fusion.seams.size()));
    findings_.warn(
        "episode-fused", {.episode = number, .step = named.front()}, "it seems to hold {} takes: {} at step{} {}{}",
        fusion.seams.size() + 1, fusion.leaps ? "several joints leap at once" : "the scene changes at once",
        named.size() > 1 ? "s" : "", fmt::join(named, ", "),
        named.size() < fusion.seams.size() ? fmt::format(" and {} more", fusion.seams.size() - named.size()) : "");
  }

  const Dataset& dataset_;
  const DatasetInfo& info_;
  const bool decodes_;
  Findings& findings_;
  // These are set by learn(). Each episode has a slot of its own in the last two.
  std::optional<takes::Following> following_;
  std::optional<takes::NearCopies> copies_;
  takes::Impressions impressions_;

  std::mutex mutex_;
  /// The sample, until learn().
  std::map<int64_t, Motion> waiting_;
  std::map<int64_t, Fusion> fused_;
  std::map<size_t, std::vector<takes::CameraTiming>> timings_;
  takes::TaskUses tasks_;
  std::vector<FindingSpan> spans_;
  /// Episodes in which joints stand for a while.
  std::set<int64_t> stalled_;
  /// Episodes with a fault that would also make their cameras seem out of step.
  std::set<int64_t> mistimed_;
};

TakeCheck::TakeCheck(const Dataset& dataset, bool decodes, Findings& findings)
    : state_(std::make_unique<State>(dataset, decodes, findings)) {}

TakeCheck::~TakeCheck() = default;

std::vector<int64_t> TakeCheck::sample() const { return state_->sample(); }

std::vector<Error> TakeCheck::add(int64_t number, const Episode& episode, const Motion& motion) {
  return state_->add(number, episode, motion);
}

void TakeCheck::learn() { state_->learn(); }

TakeRemedies TakeCheck::conclude(const std::set<int64_t>& repeats, int threads) {
  return state_->conclude(repeats, threads);
}

}  // namespace robospool
