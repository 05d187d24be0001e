#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jobs/write/write_job.h"
#include "model/examination.h"

namespace robospool {

/// Each is a flag of `repair`. Without any, only what loses nothing, or only what is already lost, is done.
struct RepairOptions {
  /// Decodes every picture first, so that damage inside them is found.
  bool deep = false;
  /// Leaves out the episodes that cannot be read.
  bool drop_damaged = false;
  /// Numbered as `check` numbers them.
  std::string drop_episodes;
  /// Globs of features.
  std::vector<std::string> drop;
  std::vector<std::string> swap_channels;
  /// "interpolate", or "drop" for the episodes.
  std::string not_finite;
};

OptionTable options_of(RepairOptions& repair);
/// With the formats' own, whose values are part of the reading.
OptionTable repair_options(RepairOptions& repair, ReadOptions& reading);

struct RepairReport {
  /// Episodes that were left out for one reason.
  struct Loss {
    /// A code, or "--drop-episodes".
    std::string reason;
    std::vector<int64_t> episodes;
  };

  /// The source's findings that a check of the result no longer makes, and that have a remedy or were left out.
  std::vector<Finding> mended;
  /// The others that it no longer makes. They hold for the result, which has lost the evidence.
  std::vector<Finding> unmended;
  std::vector<Loss> lost;
  /// What a check of the result finds.
  std::vector<Finding> remaining;
  WriteSummary written;
};

/// Reads `source` as `check` does, writes what that gives, and checks the result. The source is never changed. Throws,
/// naming the flags and writing nothing, where a choice is left to make. Findings go to the report, not to `reading`.
RepairReport repair(const Path& source, const RepairOptions& options, const ReadOptions& reading,
                    const WriteOptions& writing);

/// What `repair --json` prints.
Json to_json(const RepairReport& report);

}  // namespace robospool
