#include "views/turned.h"

namespace robospool {

void require_like_turns(const std::vector<const Dataset*>& datasets) {
  std::map<std::string, const Dataset*> upright;
  for (const Dataset* dataset : datasets) {
    for (const Feature& feature : dataset->schema().features) {
      const Declaration* turn = feature.declaration(kTurned);
      if (turn != nullptr && turn->detail == Json(kTurnedUpright)) upright.emplace(feature.name, dataset);
    }
  }
  for (const Dataset* dataset : datasets) {
    // Only what was read from files of arrays has this field. Of other pictures nothing is known.
    if (!dataset->schema().find("source_episode", Scope::Episode)) continue;
    for (const Feature& feature : dataset->schema().features) {
      if (!upright.contains(feature.name) || feature.declaration(kTurned) != nullptr) continue;
      throw Error(ErrorKind::Usage, "its pictures are as they were stored, but a recipe turns those of {}",
                  upright.at(feature.name)->info().root.str())
          .at({.file = dataset->info().root.str(), .feature = feature.name})
          .advise(
              "Turn both, by --recipe libero for HDF5 files or --rotate 180 for a copy, or neither, by --recipe none.");
    }
  }
}

}  // namespace robospool
