#include "views/steps.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "base/limits.h"
#include "base/text.h"
#include "model/columns.h"
#include "model/feature_roles.h"
#include "views/motion.h"
#include "views/view.h"

namespace robospool {
namespace {

/// How far lerobot lets a timestamp lie from its step's time.
constexpr double kTimeTolerance = 1e-4;
/// Keeps a product of rates that should be whole from landing on the wrong side.
constexpr double kRoundingSlack = 1e-6;

using Steps = std::vector<int64_t>;

Steps steps_in(const StepRange& range) {
  Steps steps(range.count);
  std::iota(steps.begin(), steps.end(), range.first);
  return steps;
}

/// Whether these are neighbours, which can be had without a copy.
bool is_run(const Steps& steps) {
  const auto jumps = [](int64_t step, int64_t next) { return next != step + 1; };
  return !steps.empty() && std::ranges::adjacent_find(steps, jumps) == steps.end();
}

/// `count` values at the new rate, if `values` keep the old one from their first on. Others were measured, and stay.
std::optional<std::vector<double>> recounted(const std::vector<double>& values, double old_rate, double new_rate,
                                             size_t count) {
  const auto at = [&](size_t step, double rate) { return values.front() + static_cast<double>(step) / rate; };
  for (size_t step = 0; step < values.size(); ++step) {
    const double float32_error = 0x1p-23 * static_cast<double>(step) / old_rate;
    if (!(std::abs(values[step] - at(step, old_rate)) <= kTimeTolerance + float32_error)) return std::nullopt;
  }
  std::vector<double> result(count);
  for (size_t step = 0; step < count; ++step) result[step] = at(step, new_rate);
  return result;
}

/// The chosen steps' flags, with that of the old first or last step on the new one alone.
std::vector<double> with_flag_moved(const std::vector<double>& flags, const Steps& steps, bool to_first) {
  const int64_t marked = to_first ? 0 : std::ssize(flags) - 1;
  std::vector<double> result;
  for (const int64_t step : steps) result.push_back(step == marked ? 0 : flags[step]);
  (to_first ? result.front() : result.back()) = flags[marked];
  return result;
}

class StepSelection : public View {
 public:
  Episode read(int64_t episode, const ReadRequest& request) const override {
    Episode result = source_->read(episode, request);
    const Steps steps = choose(episode, result.length);
    if (std::ssize(steps) == result.length && is_run(steps) && info_.fps == source_->info().fps) return result;
    result.length = std::ssize(steps);
    for (size_t i = 0; i < result.columns.size(); ++i) {
      const Feature& feature = schema().features[i];
      if (!request.wants(i) || feature.scope != Scope::Step) continue;
      Column& column = result.columns[i];
      column = feature.camera ? Column{.clip = column.clip.take(steps)} : Column{take(feature, column.values, steps)};
    }
    return result;
  }

  Extent extent(int64_t episode) const override {
    Extent extent = source_->extent(episode);
    if (extent.steps) extent.steps = count(*extent.steps);
    return extent;
  }

  int64_t length(int64_t episode) const override {
    const int64_t before = source_->length(episode);
    const std::optional<int64_t> after = count(before);
    return after ? *after : std::ssize(choose(episode, before));
  }

 protected:
  explicit StepSelection(DatasetPtr source) : View(std::move(source)) {
    for (Feature& feature : info_.schema.features) {
      if (feature.camera) feature.camera->is_recut = true;
    }
  }

  /// The source's steps that the episode keeps, in order.
  virtual Steps choose(int64_t episode, int64_t length) const = 0;
  /// How many those are, if the length alone tells.
  virtual std::optional<int64_t> count(int64_t length) const = 0;
  /// Whether the feature marks the episode's last step, whichever that now is.
  virtual bool marks_end(const Feature& feature) const { return role_of(feature) == Role::LastFlag; }

  /// For a subclass's constructor to end with.
  void count_steps() {
    int64_t first = 0;
    for (Split& split : info_.splits) {
      split.steps = 0;
      for (int64_t i = 0; i < *split.episodes && split.steps; ++i) {
        const std::optional<int64_t> steps = extent(first + i).steps;
        split.steps = steps ? std::optional(*split.steps + *steps) : std::nullopt;
      }
      first += *split.episodes;
    }
  }

 private:
  ArrayPtr take(const Feature& feature, const ArrayPtr& values, const Steps& steps) const {
    const auto remade = steps.empty() ? std::nullopt : remake(feature, values, steps);
    if (!remade) return is_run(steps) ? slice_rows(values, steps.front(), std::ssize(steps)) : take_rows(values, steps);
    return shaped(number_column(*remade, feature.dtype), feature.shape, std::ssize(steps));
  }

  std::optional<std::vector<double>> remake(const Feature& feature, const ArrayPtr& values, const Steps& steps) const {
    const Role role = role_of(feature);
    if (role == Role::StepNumber) return recounted(numbers_as_doubles(values), 1, 1, steps.size());
    if (role == Role::Time && info_.fps && is_float(feature.dtype)) {
      return recounted(numbers_as_doubles(values), *source_->info().fps, *info_.fps, steps.size());
    }
    if ((role == Role::FirstFlag || marks_end(feature)) && !has_nulls(values)) {
      return with_flag_moved(numbers_as_doubles(values), steps, role == Role::FirstFlag);
    }
    return std::nullopt;
  }
};

class Trimmed final : public StepSelection {
 public:
  Trimmed(DatasetPtr source, int64_t first, int64_t end, std::shared_ptr<Findings> findings)
      : StepSelection(std::move(source)), first_(first), end_(end), findings_(std::move(findings)) {
    count_steps();
  }

 private:
  StepRange range(int64_t length) const {
    const auto resolve = [&](int64_t bound) {
      return std::clamp<int64_t>(bound < 0 ? bound + length : bound, 0, length);
    };
    return {resolve(first_), std::max<int64_t>(0, resolve(end_) - resolve(first_))};
  }

  Steps choose(int64_t episode, int64_t length) const override {
    if (length > 0 && range(length).count == 0) {
      findings_->warn("trimmed-to-nothing", {.episode = episode},
                      "--trim leaves none of its {}; --where 'length > {}' drops such episodes",
                      counted(length, "step"), length);
    }
    return steps_in(range(length));
  }

  std::optional<int64_t> count(int64_t length) const override { return range(length).count; }

  const int64_t first_;
  const int64_t end_;
  const std::shared_ptr<Findings> findings_;
};

class IdleTrimmed final : public StepSelection {
 public:
  IdleTrimmed(DatasetPtr source, double tolerance, std::shared_ptr<Findings> findings)
      : StepSelection(std::move(source)),
        features_(motion_features(schema())),
        tolerance_(tolerance),
        findings_(std::move(findings)),
        known_(size()) {
    if (features_.empty()) {
      throw Error(ErrorKind::Usage, "--trim-idle watches `action` and `observation.state`, and there is neither")
          .advise("Give a feature one of those names with --rename or a recipe.");
    }
    count_steps();
  }

 private:
  /// A StepRange small enough to be shared without a lock. Zero stands for one not yet found.
  struct alignas(8) KnownRange {
    int32_t first;
    int32_t count;
  };

  Steps choose(int64_t episode, int64_t length) const override {
    if (length < 2) return steps_in({0, length});
    KnownRange known = known_.at(episode);
    if (known.count == 0) {
      const Episode motion = source_->read(episode, request_for(schema(), features_, Access::Sparse));
      const std::optional<StepRange> moving = moving_steps(motion, features_, tolerance_);
      if (!moving)
        findings_->warn("never-moves", {.episode = episode}, "nothing moves, so --trim-idle leaves it whole");
      const StepRange range = moving.value_or(StepRange{0, length});
      known_[episode] = known = {static_cast<int32_t>(range.first), static_cast<int32_t>(range.count)};
    }
    return steps_in({known.first, known.count});
  }

  std::optional<int64_t> count(int64_t /*length*/) const override { return std::nullopt; }

  const std::vector<size_t> features_;
  const double tolerance_;
  const std::shared_ptr<Findings> findings_;
  mutable std::vector<std::atomic<KnownRange>> known_;
};

class Resampled final : public StepSelection {
 public:
  Resampled(DatasetPtr source, double fps) : StepSelection(std::move(source)), stride_(info_.fps.value() / fps) {
    info_.fps = fps;
    info_.fps_is_inferred = false;
    count_steps();
  }

 private:
  Steps choose(int64_t /*episode*/, int64_t length) const override {
    Steps steps(count(length).value());
    for (size_t i = 0; i < steps.size(); ++i) {
      const double nearest = std::ceil(static_cast<double>(i) * stride_ - 0.5 - kRoundingSlack);
      steps[i] = std::min(static_cast<int64_t>(nearest), length - 1);
    }
    return steps;
  }

  std::optional<int64_t> count(int64_t length) const override {
    const double steps = std::ceil((static_cast<double>(length) - kRoundingSlack) / stride_);
    return limits::check(static_cast<int64_t>(std::clamp(steps, 0.0, 1e18)), limits::kEpisodeSteps,
                         "the length of a resampled episode");
  }

  /// The episode still ends as it did, even if its very last step is passed over.
  bool marks_end(const Feature& feature) const override {
    const bool is_done_flag = feature.name == "is_terminal" || feature.name == "next.done" || feature.name == "done";
    return StepSelection::marks_end(feature) ||
           (is_done_flag && feature.is_dense_numbers() && value_count(feature.shape) == 1);
  }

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
  return std::make_shared<Trimmed>(std::move(source), *first, *end, std::move(findings));
}

DatasetPtr trim_idle_steps(DatasetPtr source, double tolerance, std::shared_ptr<Findings> findings) {
  if (!(tolerance >= 0 && tolerance < 0.5)) {
    throw Error(ErrorKind::Usage, "--idle-tolerance must be from 0 to below 0.5, not {}", tolerance);
  }
  return std::make_shared<IdleTrimmed>(std::move(source), tolerance, std::move(findings));
}

DatasetPtr resample_steps(DatasetPtr source, double fps, Findings& findings) {
  if (!(fps > 0 && fps <= limits::kFps)) throw Error(ErrorKind::Usage, "--resample cannot be {}", fps);
  const std::optional<double> rate = source->info().fps;
  if (!rate) {
    throw Error(ErrorKind::Usage, "--resample needs the rate that the source has, and it states none")
        .at({.file = source->info().root.str()})
        .advise("Declare it with --fps.");
  }
  if (*rate == fps) return source;
  findings.warn("resampled", {},
                "going from {:g} to {:g} steps a second takes the nearest step: deltas and rewards of single steps are "
                "not summed or divided",
                *rate, fps);
  return std::make_shared<Resampled>(std::move(source), fps);
}

}  // namespace robospool
