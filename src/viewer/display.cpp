#include "viewer/display.h"

#include <algorithm>
#include <array>
#include <tuple>

#include <fmt/ranges.h>

#include "model/customary_names.h"
#include "model/feature_roles.h"

namespace robospool::viewer {
namespace {

constexpr double kPlottedVectorSize = 64;
constexpr double kPlottedMatrixSize = 16;
constexpr double kHeatMapSize = 1 << 18;

/// Actions come first, then states, then other observations; within each, the one that trainers take, then vectors.
std::tuple<int, bool, bool> plot_rank(const Feature& feature) {
  const int kind = is_action(feature) ? 0 : has_role(feature, Role::State) ? 1 : is_observation(feature) ? 2 : 3;
  return {kind, feature.name != kMainAction && feature.name != kMainState, value_count(feature.shape) == 1};
}

std::string subscripts(int64_t element, const Shape& shape) {
  Shape position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; element /= shape[axis]) position[axis] = element % shape[axis];
  return fmt::format("[{}]", fmt::join(position, ","));
}

}  // namespace

Display display_of(const Feature& feature) {
  if (feature.camera) return Display::Camera;
  if (feature.scope == Scope::Episode) return Display::Field;
  if (!feature.is_dense_numbers()) return Display::Text;
  double size = 1;
  for (const int64_t side : feature.shape) size *= static_cast<double>(side);
  if (size == 0 || size > kHeatMapSize || is_bookkeeping(role_of(feature))) return Display::Text;
  return size <= (feature.shape.size() > 1 ? kPlottedMatrixSize : kPlottedVectorSize) ? Display::Plot
                                                                                      : Display::HeatMap;
}

std::string_view to_string(Display display) {
  return std::array{"camera", "plot", "heat-map", "text", "field"}.at(static_cast<size_t>(display));
}

std::vector<size_t> features_shown_as(const Schema& schema, Display display) {
  std::vector<size_t> positions;
  for (size_t i = 0; i < schema.features.size(); ++i) {
    if (display_of(schema.features[i]) == display) positions.push_back(i);
  }
  if (display == Display::Plot) {
    std::ranges::stable_sort(positions, {}, [&](size_t i) { return plot_rank(schema.features[i]); });
  }
  return positions;
}

std::vector<std::string> element_labels(const Feature& feature) {
  const int64_t count = value_count(feature.shape);
  std::vector<std::string> labels = element_names_of(feature);
  for (std::string& label : labels) {
    // Some writers put the feature's name before each element's own.
    if (label.starts_with(feature.name + "_")) label.erase(0, feature.name.size() + 1);
  }
  if (std::ssize(labels) == count) return labels;
  labels.clear();
  for (int64_t i = 0; i < count; ++i) labels.push_back(count == 1 ? "" : subscripts(i, feature.shape));
  return labels;
}

}  // namespace robospool::viewer
