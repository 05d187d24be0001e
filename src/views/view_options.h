#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "model/format.h"
#include "views/pictures.h"

namespace robospool {

/// How to look at a dataset. Every command and the Python API take the same options, spelled as users type them, and
/// apply them in this order. docs/editing.md describes each.
struct ViewOptions {
  /// The rate, where the source does not state one.
  std::optional<double> fps;
  std::string robot_type;

  std::string split;
  /// A file, or a JSON list of rows.
  std::string edits;
  std::string episodes;
  std::string drop_episodes;
  std::string where;
  bool dedup = false;

  /// A built-in recipe's name, a TOML file, or "none". If empty, a built-in one applies where its consumer reads.
  std::string recipe;
  std::string task_from;
  std::vector<std::string> keep;
  std::vector<std::string> drop;
  std::vector<std::string> rename;
  std::vector<std::string> role;

  std::string trim;
  bool trim_idle = false;
  std::optional<double> idle_tolerance;
  std::optional<double> resample;
  PictureRules pictures;

  std::string task;
  std::vector<std::string> task_for;
  std::vector<std::string> reword_task;
  std::string task_map;

  bool merge_splits = false;
  std::vector<std::string> make_split;
  std::optional<int64_t> split_seed;
};

/// Whether they set or reword any task.
bool edits_tasks(const ViewOptions& options);

OptionTable options_of(ViewOptions& view);

/// The options that are set, by their flags.
Json to_json(const ViewOptions& options);

/// From an object whose keys are flags or keywords. Null leaves an option unset. Besides what to_json() writes, it
/// takes what is natural in Python: episodes=[0, 3], trim=[5, null], resize=[224, 224], keep="action", rename={"a":
/// "b"}, make_split={"val": 0.1, "test": [3, 7]}. Throws Usage for an unknown key or a value of the wrong type.
ViewOptions view_options_from_json(const Json& json);

/// to_json(), and a digest of each file that the options name. A job that resumes must have the same.
Json conditions_of(const ViewOptions& options);

}  // namespace robospool
