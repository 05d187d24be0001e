#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/index_store.h"
#include "base/resources.h"
#include "model/dataset.h"
#include "model/finding.h"
#include "model/format_settings.h"
#include "model/writer.h"

namespace robospool {

struct Examination;
struct Statistics;

/// An option that one format declares for itself. The commands and Python offer it along with their own.
struct FormatOption {
  enum class Use {
    Reading,  // Every job that reads has it, in ReadOptions::format.
    Repair,   // Only `repair` has it, also in ReadOptions::format.
    Writing,  // Every job that writes has it, in WriteSpec::format.
  };

  Use use;
  std::string flag;
  /// Stands for its text in the help. Empty for a switch.
  std::string placeholder;
  std::string help;
  /// The texts that it takes, if they are few.
  std::vector<std::string> choices;
};

struct ReadOptions {
  /// Hears of each irregularity that a reader got past.
  std::shared_ptr<Findings> findings = std::make_shared<Findings>();
  FormatSettings format;
  IndexStore index = IndexStore();
  Resources resources;
  /// A recipe's file, or empty. Its [source] table belongs to the format, which reads it or has no use for it.
  std::string recipe;
};

/// What became of a file of statistics that a dataset stores.
struct StatisticsUpdate {
  LocalPath file;
  bool has_changed = false;
  /// Where the old file is now, if there was one and it has changed.
  LocalPath kept_as;
};

/// The statistics of those step features that are to be measured, by name.
using Measure = std::function<std::map<std::string, Statistics>(const Dataset&)>;

/// All that the engine knows of a format. A reader gives the data as stored and leaves robospool.json in
/// DatasetInfo::side_file; the registry applies it.
struct Format {
  std::string name;
  /// The dataset that `path` is, or is a metadata file of: its folder, or the file itself for a lone shard.
  /// It looks at names and markers only, and does not search below.
  std::optional<Path> (*recognise)(const Path& path);
  /// From metadata, where the format has any: it then works without the data, and scans that only if it is small and
  /// local.
  DatasetInfo (*describe)(const Path& root, const ReadOptions& options);
  DatasetPtr (*open)(const Path& root, const ReadOptions& options);
  /// Empty for a format that is only read.
  std::vector<Target> targets;
  /// For `check` and `repair`, which use open() where it is null: reports what is wrong with the format's own
  /// structure, and opens the dataset with whatever can be mended, mended. model/examination.h has the contract.
  DatasetPtr (*examine)(const Path& root, const Examination& examination) = nullptr;
  /// Every file that the dataset's own metadata accounts for, present or not. Nothing else is ever deleted or replaced,
  /// so a pattern is no ground for listing a file unless the format's library would read it too. The card and the
  /// licence are the job's to judge. It opens no data file, and is null for a format that is only read.
  std::vector<Path> (*files)(const Path& root) = nullptr;
  /// Replaces the statistics that a local dataset stores, and keeps the old ones beside them. A feature that is not
  /// measured keeps its own. Null for a format that stores none.
  std::vector<StatisticsUpdate> (*update_statistics)(const Path& root, const ReadOptions& options,
                                                     const Measure& measure) = nullptr;
  std::vector<FormatOption> options;
  /// Whether its first target is what is written where there is no source to take a format from.
  bool is_default = false;
  /// The step features without which its library opens a dataset but cannot train on it.
  std::vector<std::string> policy_features;
  /// The step features that its writer makes up where the episodes lack them.
  std::vector<std::string> made_up_features;
};

}  // namespace robospool
