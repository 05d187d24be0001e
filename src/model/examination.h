#pragma once

#include "model/format.h"

namespace robospool {

/// What Format::examine is asked. It serves `check` and `repair` alike, so that the two cannot disagree.
///
/// - It reports each fault of the format's own structure to `reading.findings`, and not that fault's effects.
/// - It returns the dataset as it should have been. Repair writes just that, so whatever reading gets past is mended.
/// - An episode beyond mending stays in its place, and reading it throws a classified Error, with the feature if only
///   one is harmed. The job finds those by itself. Repair leaves them out unasked if the catalogue calls their code a
///   Salvage, and otherwise with --drop-damaged. Only what has no place among the episodes need be reported as lost.
/// - Where nothing can be read it throws, and that Error is the finding.
///
/// Values, pictures and quality are the job's to check, for every format.
struct Examination {
  ReadOptions reading;
  /// Whether to read every byte and verify every checksum: under `check --deep`, and always for `repair`.
  bool is_thorough = false;
  bool is_for_repair = false;

  Findings& findings() const { return *reading.findings; }
  /// The decisions that the user has made with the format's options for repair.
  const FormatSettings& choices() const { return reading.format; }
};

}  // namespace robospool
