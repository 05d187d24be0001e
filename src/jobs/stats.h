#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"
#include "base/resources.h"
#include "model/dataset.h"
#include "model/finding.h"
#include "statistics/statistics.h"

namespace robospool {

class NumberSpool;

struct StatsOptions {
  /// Names of step features, or empty for all that have statistics: cameras, and numbers of a fixed shape.
  std::vector<std::string> features;
  /// How many frames of each camera are decoded. 0 leaves cameras out.
  int64_t frames = 500;
  /// Leaves out the episodes whose numbers cannot be read.
  bool skips_damage = false;
};

OptionTable options_of(StatsOptions& stats);

struct FeatureStatistics {
  Feature feature;
  Statistics statistics;
  /// The loader's rule by which its values were made relative, or null.
  Json relative;
};

struct DatasetStatistics {
  /// Those that have steps.
  int64_t episodes = 0;
  int64_t steps = 0;
  /// In the schema's order.
  std::vector<FeatureStatistics> features;

  /// Null if it was not measured.
  const FeatureStatistics* find(std::string_view name) const;
};

/// Positions in the schema, in its order. Throws Usage for a named feature that has no statistics.
std::vector<size_t> features_to_measure(const Schema& schema, const StatsOptions& options);

/// Measures one feature in another way than step by step, once the numbers have been read.
struct OwnMeasure {
  /// A second feature of dense numbers that the spool must hold.
  std::optional<size_t> also_reads;
  std::function<Statistics(const NumberSpool&)> run;
};

/// Exact for numbers, whatever the threads and memory. Cameras are sampled, and 8-bit ones are scaled to 0..1.
/// The dataset's numbers are read once, into a temporary file. `own` goes by position in the schema.
DatasetStatistics measure_dataset(const Dataset& dataset, const StatsOptions& options, const Resources& resources,
                                  const std::map<size_t, OwnMeasure>& own = {});

/// Warns of each feature with values that are not finite.
void report_left_out(const DatasetStatistics& statistics, Findings& findings);

/// {"schema": 1, "episodes", "steps", "features": {NAME: {"min", ..., "q99", "not_finite"}}}, and "relative" where
/// a feature is.
Json to_json(const DatasetStatistics& statistics);

}  // namespace robospool
