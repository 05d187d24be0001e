#include "jobs/check/mending.h"

#include <cmath>

#include "model/columns.h"
#include "views/features.h"
#include "views/pictures.h"
#include "views/view.h"

namespace robospool {
namespace {

/// Returns whether it changed anything.
bool fill_gaps(std::vector<double>& values, int64_t steps) {
  const int64_t dimensions = std::ssize(values) / steps;
  bool has_changed = false;
  for (int64_t dimension = 0; dimension < dimensions; ++dimension) {
    const auto at = [&](int64_t step) -> double& { return values[step * dimensions + dimension]; };
    for (int64_t before = -1, after = 0; after <= steps; ++after) {
      if (after < steps && !std::isfinite(at(after))) continue;
      if (before < 0 && after == steps) break;
      const double from = at(before < 0 ? after : before);
      const double to = at(after == steps ? before : after);
      for (int64_t step = before + 1; step < after; ++step) {
        at(step) = std::lerp(from, to, static_cast<double>(step - before) / static_cast<double>(after - before));
        has_changed = true;
      }
      before = after;
    }
  }
  return has_changed;
}

class Interpolated final : public View {
 public:
  explicit Interpolated(DatasetPtr source) : View(std::move(source)) {}

  Episode read(int64_t number, const ReadRequest& request) const override {
    Episode episode = source_->read(number, request);
    for (size_t i = 0; i < episode.columns.size() && episode.length > 0; ++i) {
      const Feature& feature = schema().features[i];
      ArrayPtr& column = episode.columns[i].values;
      if (!column || feature.scope != Scope::Step || !feature.is_dense_numbers() || !is_float(feature.dtype)) continue;
      // A step without a score or a label is not damaged.
      if (feature.is_optional) continue;
      std::vector<double> values = numbers_as_doubles(column);
      if (fill_gaps(values, episode.length)) {
        column = shaped(number_column(values, feature.dtype), feature.shape, episode.length);
      }
    }
    return episode;
  }
};

}  // namespace

DatasetPtr with_gaps_interpolated(DatasetPtr source) { return std::make_shared<Interpolated>(std::move(source)); }

DatasetPtr with_channels_swapped(DatasetPtr source, const std::vector<std::string>& globs) {
  const std::vector<bool> matched = match_features(source->schema(), globs);
  std::vector<size_t> cameras;
  for (size_t i = 0; i < matched.size(); ++i) {
    const Feature& feature = source->schema().features[i];
    if (matched[i] && feature.camera && feature.shape.back() >= 3) cameras.push_back(i);
  }
  if (cameras.empty()) throw Error(ErrorKind::Usage, "--swap-channels matches no colour camera");
  return edit_pictures(std::move(source), cameras, {.swaps_channels = true});
}

}  // namespace robospool
