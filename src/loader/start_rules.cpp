#include "loader/start_rules.h"

#include <algorithm>
#include <cmath>

#include "base/progress.h"
#include "model/columns.h"
#include "model/sweep.h"
#include "views/steps/action_roles.h"
#include "views/steps/motion.h"

namespace robospool {
namespace {

/// As --trim-idle has it by default.
constexpr double kMotionTolerance = 0.02;

size_t one_number_each(const Schema& schema, const std::string& name, std::string_view option) {
  const size_t position = schema.require(name);
  const Feature& feature = schema.features[position];
  if (feature.is_dense_numbers() && value_count(feature.shape) == 1) return position;
  throw Error(ErrorKind::Usage, "{} needs one number for each step or episode, and '{}' is {} {}", option, name,
              to_string(feature.dtype), to_string(feature.shape));
}

/// StartRules bound to a dataset.
class StartFinder {
 public:
  StartFinder(const Source& source, const BatchOptions& options) : dataset_(source.dataset), rules_(source.starts) {
    if (rules_.needs_motion) {
      dataset_ = infer_action_roles(dataset_).dataset;
      read_ = motion_.emplace(dataset_->schema(), kMotionTolerance).features();
    }
    const Schema& schema = dataset_->schema();
    for (const std::string& name : rules_.flags) {
      read_.push_back(flags_.emplace_back(one_number_each(schema, name, "starts")));
      if (schema.features[flags_.back()].dtype == DType::Bool) continue;
      throw Error(ErrorKind::Usage, "starts takes a boolean feature, and '{}' is not one", name)
          .advise("Weigh the steps by it with sample_weights=, or compare it in a function given to map().");
    }
    if (!rules_.weights.empty())
      read_.push_back(weights_.emplace(one_number_each(schema, rules_.weights, "sample_weights")));
    for (const auto& [name, offsets] : options.windows) {
      if (!rules_.needs_whole_windows || offsets.empty()) continue;
      steps_before_ = std::max(steps_before_, -std::ranges::min(offsets));
      steps_after_ = std::max(steps_after_, std::ranges::max(offsets));
    }
  }

  std::vector<StartTable::Run> runs_of(int64_t episode, int64_t length) const {
    std::vector<double> weights(length, 1);
    keep_only(weights, {{steps_before_, length - steps_after_ - steps_before_}});
    for (const auto& ranges : rules_.ranges) keep_only(weights, ranges.at(episode));
    if (!read_.empty() && std::ranges::count(weights, 0) < length) {
      follow_values(weights, dataset_->read(episode, request_for(dataset_->schema(), read_, Access::Sparse)));
    }
    std::vector<StartTable::Run> runs;
    for (int64_t step = 0; step < length; ++step) {
      if (weights[step] == 0) continue;
      if (step == 0 || weights[step] != weights[step - 1]) runs.push_back({{step, 0}, weights[step]});
      ++runs.back().steps.count;
    }
    return runs;
  }

 private:
  static void keep_only(std::vector<double>& weights, const std::vector<StepRange>& ranges) {
    std::vector<double> kept(weights.size());
    for (const StepRange& range : ranges) {
      for (int64_t step = range.first; step < std::min(range.end(), std::ssize(kept)); ++step)
        kept[step] = weights[step];
    }
    weights = std::move(kept);
  }

  /// One for each of `steps`. Null is NaN.
  std::vector<double> numbers_of(const Episode& episode, size_t position, size_t steps) const {
    const Feature& feature = dataset_->schema().features[position];
    std::vector<double> values = numbers_as_doubles(episode.columns[position].values);
    if (feature.scope == Scope::Episode && values.size() == 1) values.resize(steps, values.front());
    if (values.size() == steps) return values;
    throw Error(ErrorKind::Corrupt, "it has {} values for {} steps", values.size(), steps)
        .at({.feature = feature.name});
  }

  void follow_values(std::vector<double>& weights, const Episode& episode) const {
    if (motion_) keep_only(weights, {motion_->moving_steps(episode).value_or(StepRange())});
    for (const size_t flag : flags_) {
      const std::vector<double> values = numbers_of(episode, flag, weights.size());
      for (size_t step = 0; step < weights.size(); ++step) weights[step] *= values[step] == 1 ? 1 : 0;
    }
    if (!weights_) return;
    const std::vector<double> values = numbers_of(episode, *weights_, weights.size());
    for (int64_t step = 0; step < std::ssize(weights); ++step) {
      if (weights[step] == 0) continue;
      weights[step] = values[step];
      if (std::isfinite(values[step]) && values[step] >= 0) continue;
      throw Error(ErrorKind::Usage, "a sample's weight cannot be {}", values[step])
          .at({.step = step, .feature = rules_.weights})
          .advise("Weights are finite and at least 0. Make them so with map(), or leave such steps out with starts=.");
    }
  }

  DatasetPtr dataset_;
  const StartRules& rules_;
  std::optional<MotionDetector> motion_;
  std::vector<size_t> flags_;
  std::optional<size_t> weights_;
  std::vector<size_t> read_;
  int64_t steps_before_ = 0;
  int64_t steps_after_ = 0;
};

}  // namespace

std::optional<StartTable> find_starts(const Source& source, const BatchOptions& options, EpisodeLengths& lengths,
                                      int threads) {
  if (source.starts.empty()) return std::nullopt;
  const Dataset& dataset = *source.dataset;
  return within({.file = dataset.info().root.str()}, [&] {
    const StartFinder finder(source, options);
    std::vector<std::vector<StartTable::Run>> runs(dataset.size());
    std::vector<std::unique_ptr<Error>> damage(dataset.size());
    Progress progress("Finding starts", dataset.size());
    sweep(dataset, dataset.size(), threads, [&](int64_t episode) {
      try {
        runs[episode] = finder.runs_of(episode, lengths.steps[episode]);
      } catch (Error& error) {
        error.at({.episode = episode});
        if (!options.skip_damage || !is_about_the_data(error)) throw;
        damage[episode] = std::make_unique<Error>(error);
      }
      progress.advance();
    });
    for (const std::unique_ptr<Error>& error : damage) {
      if (error) lengths.damage.push_back(*error);
    }
    return StartTable(runs);
  });
}

}  // namespace robospool
