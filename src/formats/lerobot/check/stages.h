#pragma once

#include <map>
#include <set>
#include <string>

#include "formats/lerobot/layout.h"
#include "model/examination.h"

/// The stages of an examination. They run in the order of this file: rows and packets are the evidence, and each stage
/// judges what is derived from those before it. Episodes are positions in Layout::episodes.
namespace robospool::lerobot {

/// What the stages share.
struct CheckState {
  const Examination& examination;
  Findings& findings;
  /// It is mended as the stages go.
  Layout layout;
  /// Whether episodes were added, lost or changed in length. Totals, ranges and overall statistics are then wrong as a
  /// matter of course, and not worth a finding.
  bool is_disturbed = false;
  /// Whether the files of another layout lie among this one's.
  bool has_other_layout = false;
  /// The lengths that the table gave and the rows contradict, by episode_index.
  std::map<int64_t, int64_t> stated_lengths;
  /// Those that are declared and have no video at all.
  std::set<std::string> absent_cameras;

  int threads() const { return examination.reading.resources.threads; }

  /// Reports a fault of `place.episode` that `flag` gets past. Unless that `is_chosen`, the episode cannot be read.
  void offer(const std::string& code, const Place& place, const std::string& message, std::string flag, bool is_chosen);
};

/// Opens every data file, rebuilding lost footers, and settles which episodes there are and where their rows lie.
void place_rows(CheckState& state);

/// Opens every video, salvaging those cut short, and settles where each episode's frames lie.
void place_frames(CheckState& state);

/// Compares each episode's index columns, timestamps, frames, tasks and statistics with what the metadata says.
void audit_episodes(CheckState& state);

/// What info.json says of the features, beyond what reading them depends on.
void audit_declarations(CheckState& state);
/// Stray files and loosely spelled metadata, which only lerobot minds.
void audit_folder(const Layout& layout, Findings& findings);
/// What a data file says of its own columns to the `datasets` library.
void audit_annotations(const Layout& layout, const ParquetFile& table, Findings& findings);

}  // namespace robospool::lerobot
