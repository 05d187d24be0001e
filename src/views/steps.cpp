#include "views/steps.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "base/limits.h"
#include "base/text.h"
#include "views/step_numbers.h"
#include "views/steps/action_roles.h"
#include "views/steps/editor.h"
#include "views/steps/motion.h"

namespace robospool {
namespace {

/// Keeps a product of rates that should be whole from landing on the wrong side.
constexpr double kRoundingSlack = 1e-6;

using EditorPtr = std::shared_ptr<const StepEditor>;

/// Keeps `steps` of an episode, which has been read from its step `offset` on.
StepMap map_of_cut(const StepEditor& editor, const StepRange& steps, int64_t offset, int64_t old_length) {
  const StepRange rows = {steps.first - offset, steps.count};
  StepMap map{std::vector<int64_t>(rows.count), rows.end(), rows, offset, old_length, editor.fps(), editor.fps()};
  std::iota(map.shown.begin(), map.shown.end(), rows.first);
  return map;
}

class TrimRule final : public StepRule {
 public:
  /// A negative bound counts from the end. `findings`, if any, hears of episodes that lose all their steps.
  TrimRule(EditorPtr editor, int64_t first, int64_t end, std::shared_ptr<Findings> findings)
      : editor_(std::move(editor)), first_(first), end_(end), findings_(std::move(findings)) {}

  Extent extent(Extent whole) const override {
    if (whole.steps) whole.steps = range(*whole.steps).count;
    return whole;
  }

  Episode read(const Dataset& source, int64_t episode, const ReadRequest& request) const override {
    // Where the length is not known, finding it would cost as much as reading the whole episode.
    const std::optional<int64_t> known = source.extent(episode).steps;
    if (known && range(*known).count == *known) return source.read(episode, request);
    const ReadRequest wide = editor_->widened(request);
    StepRange span = range(known.value_or(0));
    if (span.end() < known && editor_->needs_next_row()) ++span.count;
    const Episode rows = known ? source.read_span(episode, span, wide) : source.read(episode, wide);
    const int64_t length = known.value_or(rows.length);
    StepRange steps = range(length);
    steps.count = std::min(steps.count, rows.length);
    if (findings_ && length > 0 && steps.count == 0) {
      findings_->warn("trimmed-to-nothing", {.episode = episode},
                      "--trim leaves none of its {}; --where 'length > {}' drops such episodes",
                      counted(length, "step"), length);
    }
    const StepMap map = map_of_cut(*editor_, steps, known ? steps.first : 0, length);
    return within({.episode = episode}, [&] { return editor_->apply(rows, map, request); });
  }

 private:
  StepRange range(int64_t length) const {
    const auto resolve = [&](int64_t bound) {
      return std::clamp<int64_t>(bound < 0 ? bound + length : bound, 0, length);
    };
    return {resolve(first_), std::max<int64_t>(0, resolve(end_) - resolve(first_))};
  }

  const EditorPtr editor_;
  const int64_t first_;
  const int64_t end_;
  const std::shared_ptr<Findings> findings_;
};

/// For the episodes of one source, whose cuts it remembers.
class IdleRule final : public StepRule {
 public:
  IdleRule(const Dataset& source, double tolerance, std::shared_ptr<Findings> findings)
      : editor_(source.info()),
        detector_(source.schema(), tolerance),
        findings_(std::move(findings)),
        known_(source.size()) {
    if (!detector_.features().empty()) return;
    throw Error(ErrorKind::Usage, "--trim-idle watches states and actions, and no feature is known to be one")
        .advise("Name one with --role NAME=state.");
  }

  Extent extent(Extent whole) const override { return {.bytes = whole.bytes}; }

  int64_t length(const Dataset& source, int64_t episode) const override { return kept_steps(source, episode).count; }

  Episode read(const Dataset& source, int64_t episode, const ReadRequest& request) const override {
    const StepRange steps = kept_steps(source, episode);
    if (steps.count == source.extent(episode).steps) return source.read(episode, request);
    const Episode rows = source.read(episode, editor_.widened(request));
    StepMap map = map_of_cut(editor_, steps, 0, rows.length);
    map.preserved = {0, rows.length};
    return within({.episode = episode}, [&] { return editor_.apply(rows, map, request); });
  }

 private:
  /// A StepRange small enough to be shared without a lock.
  struct alignas(8) KnownRange {
    int32_t first = 0;
    /// -1 until it has been found.
    int32_t count = -1;
  };

  StepRange kept_steps(const Dataset& source, int64_t episode) const {
    KnownRange known = known_.at(episode);
    if (known.count >= 0) return {known.first, known.count};
    const Episode motion = source.read(episode, request_for(source.schema(), detector_.features(), Access::Sparse));
    const std::optional<StepRange> moving =
        within({.episode = episode}, [&] { return detector_.moving_steps(motion); });
    const StepRange steps = moving.value_or(StepRange{0, motion.length});
    const KnownRange found = {static_cast<int32_t>(steps.first), static_cast<int32_t>(steps.count)};
    if (known_[episode].compare_exchange_strong(known, found)) report(episode, motion.length, moving);
    return steps;
  }

  /// Once for each episode. The total follows when all have been seen.
  void report(int64_t episode, int64_t length, const std::optional<StepRange>& moving) const {
    if (!moving && length > 1) {
      findings_->warn("never-moves", {.episode = episode}, "nothing moves, so --trim-idle leaves it whole");
    } else if (moving && moving->count < length) {
      findings_->warn("idle-trimmed", {.episode = episode}, "--trim-idle keeps {}:{} of its {}", moving->first,
                      moving->end(), counted(length, "step"));
      steps_cut_ += length - moving->count;
      ++episodes_cut_;
    }
    steps_seen_ += length;
    if (++episodes_seen_ < std::ssize(known_) || episodes_cut_ < 2) return;
    findings_->warn("idle-total", {}, "--trim-idle cuts {} of {}, from {} of {}", format_count(steps_cut_),
                    counted(steps_seen_, "step"), format_count(episodes_cut_), counted(episodes_seen_, "episode"));
  }

  const StepEditor editor_;
  const MotionDetector detector_;
  const std::shared_ptr<Findings> findings_;
  mutable std::vector<std::atomic<KnownRange>> known_;
  mutable std::atomic<int64_t> episodes_seen_ = 0;
  mutable std::atomic<int64_t> episodes_cut_ = 0;
  mutable std::atomic<int64_t> steps_seen_ = 0;
  mutable std::atomic<int64_t> steps_cut_ = 0;
};

class ResampleRule final : public StepRule {
 public:
  ResampleRule(const DatasetInfo& source, double fps) : editor_(source), fps_(fps), stride_(source.fps.value() / fps) {}

  Extent extent(Extent whole) const override {
    if (whole.steps) whole.steps = count(*whole.steps);
    return whole;
  }

  Episode read(const Dataset& source, int64_t episode, const ReadRequest& request) const override {
    const Episode rows = source.read(episode, editor_.widened(request));
    StepMap map{
        std::vector<int64_t>(count(rows.length)), rows.length, {0, rows.length}, 0, rows.length, editor_.fps(), fps_};
    for (int64_t step = 0; step < map.size(); ++step) {
      const double nearest = std::ceil(static_cast<double>(step) * stride_ - 0.5 - kRoundingSlack);
      map.shown[step] = std::min(static_cast<int64_t>(nearest), rows.length - 1);
    }
    return within({.episode = episode}, [&] { return editor_.apply(rows, map, request); });
  }

 private:
  int64_t count(int64_t length) const {
    const double steps = std::ceil((static_cast<double>(length) - kRoundingSlack) / stride_);
    return limits::check(static_cast<int64_t>(std::clamp(steps, 0.0, 1e18)), limits::kEpisodeSteps,
                         "the length of a resampled episode");
  }

  const StepEditor editor_;
  const double fps_;
  /// Old steps to a new one.
  const double stride_;
};

}  // namespace

DatasetPtr trim_steps(DatasetPtr source, std::string_view range, std::shared_ptr<Findings> findings) {
  const auto sides = split(range, ':');
  const auto bound = [](std::string_view side, int64_t otherwise) {
    return trimmed(side).empty() ? otherwise : parse_integer(trimmed(side));
  };
  const std::optional<int64_t> first = bound(sides.front(), 0);
  const std::optional<int64_t> end = bound(sides.back(), limits::kEpisodeSteps);
  if (sides.size() != 2 || !first || !end) {
    throw Error(ErrorKind::Usage, "--trim takes a range of steps, not '{}'", range)
        .advise("5: drops the first five, :-10 the last ten, and :100 keeps the first hundred.");
  }
  if (*end == 0 || (*first >= *end && (*first < 0) == (*end < 0))) {
    throw Error(ErrorKind::Usage, "--trim {} keeps no step", range).advise("A:B keeps the steps from A to before B.");
  }
  DatasetInfo info = with_cameras_recut(*first == 0 ? source->info() : with_steps_renumbered(source->info()));
  const auto rule = std::make_shared<TrimRule>(std::make_shared<StepEditor>(info), *first, *end, std::move(findings));
  return with_steps(std::move(source), rule, std::move(info));
}

DatasetPtr trim_idle_steps(DatasetPtr source, double tolerance, std::shared_ptr<Findings> findings) {
  if (!(tolerance >= 0 && tolerance < 0.5)) {
    throw Error(ErrorKind::Usage, "--idle-tolerance must be from 0 to below 0.5, not {}", tolerance);
  }
  const DatasetPtr inferred = infer_action_roles(std::move(source)).dataset;
  const auto rule = std::make_shared<IdleRule>(*inferred, tolerance, std::move(findings));
  return with_steps(inferred, rule, with_cameras_recut(with_steps_renumbered(inferred->info())));
}

DatasetPtr resample_steps(DatasetPtr source, double fps) {
  if (!(fps > 0 && fps <= limits::kFps)) throw Error(ErrorKind::Usage, "--resample cannot be {}", fps);
  const Place place = {.file = source->info().root.str()};
  if (!source->info().fps) {
    throw Error(ErrorKind::Usage, "--resample needs the rate that the source has, and it states none")
        .at(place)
        .advise("Declare it with --fps.");
  }
  if (source->info().fps == fps) return source;
  const InferredActions inferred = infer_action_roles(std::move(source));
  DatasetInfo info = with_cameras_recut(with_steps_renumbered(inferred.dataset->info()));
  if (!inferred.unexplained.empty()) {
    const auto& [position, run] = inferred.unexplained.front();
    throw unexplained_action(info.schema.features[position], run, "--resample").at(place);
  }
  const auto rule = std::make_shared<ResampleRule>(info, fps);
  info.fps = fps;
  info.fps_is_inferred = false;
  return with_steps(inferred.dataset, rule, std::move(info));
}

StepCutter::StepCutter(const DatasetInfo& source) : editor_(std::make_shared<StepEditor>(source)) {}

std::shared_ptr<const StepRule> StepCutter::rule(const StepRange& steps) const {
  return std::make_shared<TrimRule>(editor_, steps.first, steps.end(), nullptr);
}

DatasetInfo with_cameras_recut(DatasetInfo info) {
  for (Feature& feature : info.schema.features) {
    if (feature.camera) feature.camera->is_recut = true;
  }
  return info;
}

}  // namespace robospool
