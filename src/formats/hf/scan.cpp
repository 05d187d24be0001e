#include "formats/hf/scan.h"

#include <algorithm>
#include <cmath>

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include "base/error.h"
#include "formats/hf/dense_rows.h"
#include "model/columns.h"
#include "model/customary_names.h"
#include "model/feature_roles.h"
#include "model/value_json.h"

namespace robospool::hf {
namespace {

/// A number or a text, alone or in a list of one.
bool is_single(const Feature& feature) {
  return !feature.camera && feature.dtype != DType::Other && (feature.shape.empty() || feature.shape == Shape{1});
}

/// Of the features that fit, the one whose name comes first in `names`.
template <typename Fits>
const Feature* likeliest(const std::vector<const Feature*>& features, std::span<const char* const> names, Fits fits) {
  const auto rank = [&](const Feature* feature) { return std::ranges::find(names, feature->name); };
  const Feature* best = nullptr;
  for (const Feature* feature : features) {
    if (is_single(*feature) && fits(*feature) && (best == nullptr || rank(feature) < rank(best))) best = feature;
  }
  return best;
}

bool marks_episodes(const Feature& feature) {
  const Role role = role_of(feature);
  return (role == Role::EpisodeNumber || role == Role::EpisodeName) && feature.dtype != DType::Bool;
}

bool counts_steps(const Feature& feature) { return role_of(feature) == Role::StepNumber && is_integer(feature.dtype); }

const Feature* chosen(const std::vector<const Feature*>& features, const std::string& name) {
  std::string choices;
  for (const Feature* feature : features) {
    if (!is_single(*feature)) continue;
    if (feature->name == name || feature->stored_name == name) return feature;
    choices += (choices.empty() ? "" : ", ") + feature->stored_name;
  }
  throw Error(ErrorKind::Usage, "no column of single numbers or texts is called '{}'", name)
      .advise(fmt::format("--episode-column takes one of: {}.", choices));
}

/// Each row's value as text, which is the same for equal numbers whatever their type in each file.
std::vector<std::string> spelled(const ArrayPtr& column) {
  const DType dtype = describe_type(column->type()).dtype;
  std::vector<std::string> keys;
  if (is_integer(dtype) && dtype != DType::UInt64 && !has_nulls(column)) {
    for (const int64_t number : numbers_as_integers(column)) keys.push_back(std::to_string(number));
  } else if (is_float(dtype)) {
    for (const double number : numbers_as_doubles(column)) keys.push_back(fmt::format("{}", number));
  } else if (dtype == DType::String) {
    for (const std::string_view text : texts_of(column)) keys.push_back(escape_text(text));
  } else {
    for (const Json& value : column_to_json(column)) keys.push_back(dump_json(value));
  }
  return keys;
}

void mark_rows(const ArrayPtr& episodes, const ArrayPtr& counters, int64_t first_row, ShardScan& scan) {
  const int64_t rows = (episodes ? episodes : counters)->length();
  std::vector<std::string> keys = episodes ? spelled(episodes) : std::vector<std::string>(rows);
  const bool has_counts = counters && is_number(describe_type(counters->type()).dtype);
  const std::vector<double> counts = has_counts ? numbers_as_doubles(counters) : std::vector<double>(rows, NAN);
  if (keys.size() != rows || counts.size() != rows) {
    throw Error(ErrorKind::Corrupt, "the column that marks episodes has other than one value in a row")
        .classify("column-type-drift");
  }
  for (int64_t i = 0; i < rows; ++i) {
    RowMark mark{std::move(keys[i]), std::isfinite(counts[i]) ? std::optional(counts[i]) : std::nullopt};
    if (first_row + i == 0) {
      scan.first = mark;
    } else if (mark.starts_episode_after(scan.last)) {
      scan.starts.push_back(first_row + i);
      scan.stray_count += static_cast<int64_t>(mark.counter > 1 && mark.counter < scan.last.counter);
    } else if (mark.counter && scan.last.counter && *mark.counter != *scan.last.counter + 1) {
      if (scan.jump_count++ == 0) scan.first_jump = first_row + i;
    }
    scan.last = std::move(mark);
  }
}

Json to_json(const RowMark& mark) { return {mark.episode, or_null(mark.counter)}; }

RowMark mark_from(const Json& stored) {
  return {stored[0], stored[1].is_null() ? std::nullopt : std::optional(stored[1].get<double>())};
}

/// Null unless all its rows have one shape.
Json measure(const Shard& shard, const ColumnPath& path) {
  struct Uneven {};
  std::optional<Shape> shape;
  try {
    shard.read({&path, 1}, 0, shard.row_count(), Checks::Sizes, [&](std::span<const ArrayPtr> piece) {
      const auto dense = dense_rows(piece[0]);
      if (!dense || (shape && shape != dense->shape)) throw Uneven();
      shape = dense->shape;
    });
  } catch (const Uneven&) {
    return nullptr;
  } catch (const Error& error) {
    // Reading the episode will report it.
    if (error.kind() != ErrorKind::Corrupt) throw;
  }
  return or_null(shape);
}

std::string scan_rows(const Shard& shard, const ScanPlan& plan) {
  std::vector<ColumnPath> markers;
  if (plan.episode) markers.push_back(*plan.episode);
  if (plan.counter) markers.push_back(*plan.counter);
  ShardScan scan;
  int64_t row = 0;
  shard.read(markers, 0, markers.empty() ? 0 : shard.row_count(), Checks::Full, [&](std::span<const ArrayPtr> piece) {
    mark_rows(plan.episode ? piece.front() : nullptr, plan.counter ? piece.back() : nullptr, row, scan);
    row += piece[0]->length();
  });
  Json shapes = Json::array();
  for (const ColumnPath& path : plan.measured) {
    shapes.push_back(shard.schema()->GetFieldIndex(path.front()) < 0 ? Json() : measure(shard, path));
  }
  return dump_json({{"starts", scan.starts},
                    {"jump_count", scan.jump_count},
                    {"first_jump", scan.first_jump},
                    {"stray_count", scan.stray_count},
                    {"first", to_json(scan.first)},
                    {"last", to_json(scan.last)},
                    {"shapes", shapes}});
}

}  // namespace

EpisodeMarkers find_markers(const std::vector<const Feature*>& features, const std::string& episode_column) {
  return {
      episode_column.empty() ? likeliest(features, kEpisodeNames, marks_episodes) : chosen(features, episode_column),
      likeliest(features, kCounterNames, counts_steps)};
}

EpisodeMarkers find_markers(const Schema& schema) {
  std::vector<const Feature*> steps;
  for (const Feature& feature : schema.features) {
    if (feature.scope == Scope::Step) steps.push_back(&feature);
  }
  return find_markers(steps);
}

bool RowMark::starts_episode_after(const RowMark& previous) const {
  if (episode != previous.episode) return true;
  // A number that repeats is a frame that was logged twice, unless it is the first: episodes may have one step.
  return counter && previous.counter && (*counter < *previous.counter || (*counter == 0 && *previous.counter == 0));
}

std::string ScanPlan::index_kind() const {
  return "hf-scan-2 " + dump_json(Json::array({or_null(episode), or_null(counter), measured}));
}

ShardScan scan_shard(const Shard& shard, const ScanPlan& plan, const IndexStore& index) {
  if (shard.row_count() == 0) return {};
  const Json stored =
      parse_json(view_of(index.get(shard.file(), plan.index_kind(), [&] { return scan_rows(shard, plan); })));
  ShardScan scan{stored["starts"],      stored["jump_count"],       stored["first_jump"],
                 stored["stray_count"], mark_from(stored["first"]), mark_from(stored["last"])};
  for (const Json& shape : stored["shapes"]) {
    scan.shapes.push_back(shape.is_null() ? std::nullopt : std::optional(shape.get<Shape>()));
  }
  return scan;
}

}  // namespace robospool::hf
