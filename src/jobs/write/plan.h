#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jobs/write/camera_plan.h"
#include "model/writer.h"

namespace robospool {

/// The condition that only an appending job has: a digest of the files of the dataset that it adds to.
inline constexpr const char* kExistingFiles = "the destination's files";

/// All that decides what a job writes. It follows from the input and the options alone, never from the number of
/// threads or machines, and it is stored, so that other runs can resume the job, share it or finish it.
struct Plan {
  std::string target;
  WriteSpec spec;
  std::vector<Part> parts;
  /// The inputs, options and codec versions, by the name that a user knows each by.
  Json conditions;
  /// Whether the user has agreed to the replacing of a dataset in the destination.
  bool may_replace = false;
};

Json to_json(const Plan& plan);
Plan plan_from_json(const Json& json);

/// The names of whatever differs between a stored plan and a new one.
std::vector<std::string> differences(const Json& stored, const Json& fresh);

/// An estimate of the bytes that an episode has as read, or will have as written, whichever is more.
class EpisodeWeigher {
 public:
  EpisodeWeigher(const Dataset& dataset, const std::vector<CameraPlan>& cameras);

  int64_t weigh(int64_t episode) const;

 private:
  const Dataset& dataset_;
  double stored_step_bytes_ = 0;
  double written_step_bytes_ = 0;
};

/// Cuts each split into even runs of episodes, of at most about `part_bytes` and, if given, `part_episodes`.
std::vector<Part> cut_into_parts(const Dataset& dataset, const EpisodeWeigher& weigher, int64_t part_bytes,
                                 std::optional<int64_t> part_episodes);

}  // namespace robospool
