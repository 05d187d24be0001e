#include "formats/folders/policies.h"

#include <numeric>

#include "base/text.h"
#include "model/columns.h"
#include "model/feature_roles.h"

namespace robospool::folders {
namespace {

using streams::Policy;

void blend(Series& series, const streams::Grid& grid, Contents& contents) {
  Feature& feature = series.feature;
  std::vector<int64_t> quaternions;
  for (const RoleRun& run : roles_of(feature)) {
    if (run.rotation == Rotation::QuaternionXyzw || run.rotation == Rotation::QuaternionWxyz) {
      quaternions.push_back(run.first);
    }
  }
  if (quaternions.empty()) quaternions = streams::quaternions_among(element_names_of(feature));
  const std::vector<double> rows =
      streams::interpolate(series.clock->times, numbers_as_doubles(series.read({0, series.rows}, false).values),
                           value_count(feature.shape), grid, quaternions);
  if (!is_float(feature.dtype)) feature.dtype = DType::Float64;
  hold_rows(series, shaped(number_column(rows, feature.dtype), feature.shape, grid.steps));
  std::iota(series.picks.begin(), series.picks.end(), 0);
  contents.memory += std::ssize(rows) * static_cast<int64_t>(sizeof(double));
}

}  // namespace

Policy policy_of(const Series& series, const SourceOptions& options) {
  Policy chosen = Policy::Hold;
  size_t longest = 0;
  for (const auto& [glob, policy] : options.policies) {
    if (glob.size() <= longest || !matches_glob(glob, series.feature.name)) continue;
    chosen = policy;
    longest = glob.size();
  }
  return chosen;
}

void align_series(Series& series, Policy policy, const streams::Grid& grid, Contents& contents) {
  const Feature& feature = series.feature;
  const bool has_numbers = !feature.camera && feature.is_dense_numbers();
  if (policy == Policy::Linear && (!has_numbers || feature.dtype == DType::Bool || is_action(feature))) {
    throw Error(ErrorKind::Usage, "only a sensor's numbers can be aligned by \"linear\"")
        .at({.feature = feature.name})
        .advise("Pictures, commands, flags and text take \"hold\" or \"nearest\".");
  }
  if (policy == Policy::All && !has_numbers) {
    throw Error(ErrorKind::Usage, "only numbers of a fixed shape can be aligned by \"all\"")
        .at({.feature = feature.name});
  }
  series.picks = streams::pick(series.clock->times, grid, policy);
  if (policy == Policy::All) series.bounds = streams::sample_bounds(series.clock->times, grid);
  if (policy == Policy::Linear) blend(series, grid, contents);
  contents.memory += std::ssize(series.picks) * static_cast<int64_t>(sizeof(int64_t));
}

void add_offsets(Contents& contents, const streams::Grid& grid) {
  std::vector<Series> added;
  for (const Series& series : contents.series) {
    if (series.bounds.empty()) continue;
    Series& offsets = added.emplace_back(Series{.stem = series.stem, .file = series.file, .picks = series.picks});
    offsets.feature = {.name = series.feature.name + "_offsets", .dtype = DType::Float64};
    offsets.bounds = series.bounds;
    for (int64_t& bound : offsets.bounds) bound -= series.bounds.front();
    hold_rows(offsets, number_column(streams::sample_offsets(series.clock->times, grid)));
    contents.memory += (offsets.rows + 3 * grid.steps) * static_cast<int64_t>(sizeof(double));
  }
  std::ranges::move(added, std::back_inserter(contents.series));
}

}  // namespace robospool::folders
