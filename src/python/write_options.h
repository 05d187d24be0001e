#pragma once

#include "jobs/write/write_job.h"
#include "python/bridge.h"

namespace robospool::python {

/// From the keywords of robospool.convert.
inline WriteOptions write_options_of(std::string_view destination, const Json& options) {
  WriteOptions writing = {.destination = destination,
                          .only_plans = flag_member(options, "only_plan"),
                          .resources = resources_of(options),
                          .findings = warned_findings()};
  assign_known(options_of(writing), options);
  return writing;
}

/// The fields of robospool.Written.
inline Json summary_json(const WriteSummary& summary) {
  Json cameras = Json::object();
  for (const auto& camera : summary.cameras) {
    cameras[camera.name] = {{"coding", to_string(camera.coding)},
                            {"recoded_episodes", camera.recoded},
                            {"is_lossy", camera.is_lossy},
                            {"lead_in_frames", camera.lead_in_frames}};
  }
  return {{"format", summary.target},
          {"episodes", summary.episodes + (summary.is_whole ? summary.earlier_episodes : 0)},
          {"steps", !summary.is_whole       ? Json(summary.steps)
                    : summary.earlier_steps ? Json(summary.steps + *summary.earlier_steps)
                                            : Json()},
          {"earlier_episodes", summary.earlier_episodes},
          {"resumed_episodes", summary.resumed_episodes},
          {"is_whole", summary.is_whole},
          {"cameras", std::move(cameras)},
          {"_parts_to_share", summary.parts_to_share}};
}

}  // namespace robospool::python
