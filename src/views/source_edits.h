#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/dataset.h"
#include "model/finding.h"
#include "views/view_options.h"

/// The view options that edit each source before they merge. A rule goes to the sources that it fits.
namespace robospool {

using Sources = std::vector<DatasetPtr>;

/// Follows --fps. Where some sources lack a rate, it is meant for those alone.
void declare_rate(Sources& sources, double fps);

DatasetPtr with_robot(DatasetPtr source, const std::string& robot_type);

/// An edit list cuts before the features are edited, but must already follow what --role says of times and steps.
DatasetPtr with_roles_for_cuts(DatasetPtr source, std::vector<std::string> rules);

/// Follows --task-from, --keep, --drop, --rename and --role, in this order.
void edit_features(Sources& sources, const ViewOptions& view, Findings& findings);

void edit_cameras_of(Sources& sources, const PictureRules& rules, Findings& findings);

/// Follows --trim, --trim-idle and --resample, in this order.
DatasetPtr edit_steps(DatasetPtr dataset, const ViewOptions& view, const std::shared_ptr<Findings>& findings);

}  // namespace robospool
