#pragma once

#include "formats/folders/series.h"
#include "model/finding.h"

/// What is particular to the recordings of DROID, AgiBot World and Diffusion Policy.
namespace robospool::folders {

/// Safe to use from many threads.
class LayoutRules {
 public:
  virtual ~LayoutRules() = default;

  /// Before the series are named.
  virtual void amend(Contents& /*contents*/, const EpisodeFiles& /*episode*/) const {}
  /// As match_steps().
  virtual void match(Contents& contents, std::optional<double> rate, const Place& place, Findings& findings) const;

  std::string name = "plain";
  /// With what the layout adds to the user's.
  SourceOptions options;
  /// Where the layout has one rate, whatever its videos say.
  std::optional<double> fps;
  /// The field that holds the instruction, unless it has a customary name.
  std::string task;
  bool uses_clocks = true;
};

/// It may add to the listing, and take files out of its episodes.
std::unique_ptr<const LayoutRules> rules_for(const Path& root, Listing& listing, const ArrayFiles& arrays,
                                             SourceOptions options);

}  // namespace robospool::folders
