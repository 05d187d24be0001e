#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/options.h"
#include "jobs/check/finding_span.h"
#include "jobs/listing.h"
#include "model/format.h"

namespace robospool {

struct CheckOptions {
  /// Verifies every checksum and decodes every picture.
  bool deep = false;
  /// Codes to leave out of the report.
  std::vector<std::string> ignore;
  /// The file to which the proposed edits of a stored dataset are written, if any.
  std::string edits;
};

OptionTable options_of(CheckOptions& check);

struct CheckReport {
  Path root;
  /// Empty if too little is left to open the dataset.
  std::string format;
  int64_t episodes = 0;
  int64_t steps = 0;
  /// Each cause once, worst first, with its remedy and its repair filled in.
  std::vector<Finding> findings;
  /// The steps of stalls, stopped cameras and seams, in every episode that has them.
  std::vector<FindingSpan> spans;
  /// What was not looked at, and so may still be damaged: "pictures" and "checksums", unless the check was deep.
  std::vector<std::string> unverified;
  /// The one command that mends all that `repair` can mend of the errors, or empty.
  std::string repair;
  /// The drops, cuts and tasks that the findings call for, as they were written to the options' file. It has no
  /// columns, and nothing was written, if the dataset must be repaired before an edit list can apply.
  Listing edits;
  /// The command that applies an edit list to the dataset, but for the list's name.
  std::string apply_edits;

  int64_t count(Severity severity) const;
};

/// Finds what is wrong with a dataset of any format, and changes nothing. Damage is a finding; only a wrong request, a
/// failing system or a path with no dataset is thrown. Findings gather in `reading.findings` as they are made, where
/// another thread may watch them, so it should start empty.
CheckReport check(const Path& path, const CheckOptions& options, const ReadOptions& reading);

/// The checks of values and pictures alone, for a view. No finding names a command to mend it, since those take the
/// stored dataset and its episode numbers.
CheckReport check(const Dataset& dataset, const CheckOptions& options, const ReadOptions& reading);

/// What `check --json` prints.
Json to_json(const CheckReport& report);
Json to_json(const Finding& finding);

}  // namespace robospool
