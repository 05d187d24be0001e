#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "jobs/write/camera_plan.h"
#include "model/format.h"

namespace robospool {

/// One of `count` processes that share a job, numbered from 0.
struct Shard {
  int64_t index = 0;
  int64_t count = 1;
};

/// A new option is a field here and a row in write_options.cpp.
struct WriteOptions {
  /// A folder, or an s3:// or gs:// URL.
  LocalPath destination;
  /// A Target's name. The default is the dataset's own format and version.
  std::string target;
  CodingOptions coding;
  /// About this much input or output, whichever is more, makes one part.
  int64_t part_bytes = 512'000'000;
  std::optional<int64_t> part_episodes;
  /// As WriteSpec::file_bytes.
  int64_t file_bytes = 0;
  /// Replaces a dataset, or an unfinished job with another plan.
  bool overwrite = false;
  /// Adds the episodes to the dataset at the destination, if there is one.
  bool append = false;
  /// The values of the formats' own options for writing.
  FormatSettings format;
  /// Writes only this share of the parts, and leaves the rest to finish_job().
  std::optional<Shard> shard;
  /// Stores the plan and writes no part, so that shards can start from it. The summary has no steps.
  bool only_plans = false;
  Resources resources;
  std::shared_ptr<Findings> findings = std::make_shared<Findings>();
};

/// The options of every job that writes: which files are made, and how pictures are coded in them.
OptionTable output_options(WriteOptions& writing);
OptionTable options_of(CodingOptions& coding);
/// Those that only `convert` has.
OptionTable conversion_options(WriteOptions& writing);
/// All three.
OptionTable options_of(WriteOptions& writing);

}  // namespace robospool
