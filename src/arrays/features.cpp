#include "arrays/features.h"

#include <map>

namespace robospool::arrays {

std::string step_feature_name(std::string_view path, bool is_camera) {
  static const std::map<std::string, std::string> kFirstParts = {
      {"obs", "observation"}, {"observations", "observation"},  {"actions", "action"},
      {"rewards", "reward"},  {"next_obs", "next_observation"}, {"next_observations", "next_observation"}};
  std::string name = dotted_name(path);
  const size_t dot = name.find('.');
  if (const auto usual = kFirstParts.find(name.substr(0, dot)); usual != kFirstParts.end()) {
    name.replace(0, dot, usual->second);
  }
  if (is_camera)
    return name.starts_with("next_observation.") ? "next_" + camera_name(name.substr(5)) : camera_name(name);
  if (name == "observation" || name == "state" || path == "observations/qpos") return "observation.state";
  return name == "next_observation" ? "next_observation.state" : name;
}

void widen(Feature& feature, DType dtype, const Shape& shape) {
  if (feature.dtype != dtype && is_number(dtype) && is_number(feature.dtype)) {
    feature.dtype = is_float(dtype) || is_float(feature.dtype) ? DType::Float64 : DType::Int64;
  }
  if (shape.size() != feature.shape.size()) return;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (feature.shape[axis] != shape[axis]) feature.shape[axis] = -1;
  }
}

}  // namespace robospool::arrays
