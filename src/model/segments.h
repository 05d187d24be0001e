#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "model/dataset.h"

/// The one view that makes episodes out of other datasets' episodes. Choosing, dropping, trimming, resampling,
/// splitting, labelling and merging each come down to a list of segments.
namespace robospool {

/// Says which steps of a source's episode a segment has, and makes them. Many segments and threads may share one.
class StepRule {
 public:
  virtual ~StepRule() = default;

  /// The segment's extent, from that of the whole episode. Its steps are unknown if the rule has to read to know them.
  virtual Extent extent(Extent whole) const = 0;
  virtual int64_t length(const Dataset& source, int64_t episode) const {
    return extent({.steps = source.length(episode)}).steps.value();
  }
  /// `request` and the result are in the source's schema.
  virtual Episode read(const Dataset& source, int64_t episode, const ReadRequest& request) const = 0;
};

/// By the feature's position in the view: one row of its type, which a step feature has at every step.
using Overrides = std::map<size_t, ArrayPtr>;

/// One episode of the view.
struct Segment {
  size_t source = 0;
  int64_t episode = 0;
  /// Null for all the steps, as they are.
  std::shared_ptr<const StepRule> steps;
  /// Values that stand in for the source's, or null.
  std::shared_ptr<const Overrides> overrides;
};

/// Whether an episode can do without the feature. An episode field or an optional feature is then null, and a list of
/// records for each step, such as LeRobot's language columns, is empty.
bool may_be_absent(const Feature& feature);

/// The segments as a dataset that `info` describes. Its splits say how many segments each takes; their steps are
/// counted where they are not given.
///
/// Features are matched by name and scope, and take the types in `info`. Every source must have all but those that
/// may_be_absent() and the task, which comes from whichever feature holds the source's.
/// The tables in `info` gain the entries that only the sources have, and numbers that refer to them are changed to
/// suit.
DatasetPtr join_segments(DatasetInfo info, std::vector<DatasetPtr> sources, std::vector<Segment> segments);

/// All the episodes of the sources, one source after another, as join_segments() gives them.
DatasetPtr concatenate_datasets(DatasetInfo info, std::vector<DatasetPtr> sources);

/// Every episode of `source` under one rule. `info` is the source's, with whatever the rule changes in it.
DatasetPtr with_steps(DatasetPtr source, const std::shared_ptr<const StepRule>& rule, DatasetInfo info);

}  // namespace robospool
