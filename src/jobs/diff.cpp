#include "jobs/diff.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include <arrow/type.h>

#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "jobs/episode_matching.h"
#include "model/columns.h"
#include "model/conform.h"
#include "model/feature_roles.h"
#include "model/sweep.h"
#include "model/task_numbers.h"
#include "model/value_json.h"
#include "views/content.h"

namespace robospool {
namespace {

struct FeaturePair {
  size_t left;
  size_t right;
};

using Kind = Difference::Kind;
using Side = size_t FeaturePair::*;

std::string type_of(const Feature& feature) {
  return fmt::format("{}{} {}", feature.camera ? "pictures of " : "", to_string(feature.dtype),
                     to_string(feature.shape));
}

bool have_same_type(const Feature& left, const Feature& right) {
  if (left.camera || right.camera) return left.camera && right.camera && left.dtype == right.dtype;
  return left.type()->Equals(*right.type());
}

/// Instructions are compared as tasks, whatever features hold them.
bool needs_counterpart(const Schema& schema, const Feature& feature) {
  return feature.added_for.empty() && feature.name != schema.task;
}

std::vector<FeaturePair> pair_features(const Schema& left, const Schema& right, std::vector<Difference>& differences) {
  std::vector<FeaturePair> pairs;
  std::vector is_paired(right.features.size(), false);
  for (size_t i = 0; i < left.features.size(); ++i) {
    const Feature& ours = left.features[i];
    const auto theirs = std::ranges::find_if(
        right.features, [&](const Feature& other) { return other.name == ours.name && other.scope == ours.scope; });
    if (theirs == right.features.end()) {
      if (needs_counterpart(left, ours)) differences.push_back({.message = "only in A", .feature = ours.name});
      continue;
    }
    const size_t position = theirs - right.features.begin();
    is_paired[position] = true;
    const bool is_made_up = !ours.added_for.empty() || !theirs->added_for.empty();
    if (is_made_up && (is_bookkeeping(role_of(ours)) || ours.name == "task")) continue;
    if (have_same_type(ours, *theirs)) {
      pairs.push_back({i, position});
    } else {
      differences.push_back(
          {.message = fmt::format("{} in A, {} in B", type_of(ours), type_of(*theirs)), .feature = ours.name});
    }
  }
  for (size_t i = 0; i < right.features.size(); ++i) {
    if (is_paired[i] || !needs_counterpart(right, right.features[i])) continue;
    differences.push_back({.message = "only in B", .feature = right.features[i].name});
  }
  return pairs;
}

ReadRequest request_of(const Schema& schema, const std::vector<FeaturePair>& pairs, Side side, Access access) {
  ReadRequest request = request_for(schema, {}, access);
  for (const FeaturePair& pair : pairs) request.features[pair.*side] = true;
  if (const auto task = schema.task_position()) request.features[*task] = true;
  return request;
}

/// Pictures are left out, since a conversion may have coded them anew.
std::vector<EpisodeMark> mark_episodes(const Dataset& dataset, std::vector<FeaturePair> features, Side side,
                                       const Resources& resources) {
  const Schema& schema = dataset.schema();
  std::erase_if(features, [&](const FeaturePair& pair) {
    const Feature& feature = schema.features[pair.*side];
    return feature.camera || (is_bookkeeping(role_of(feature)) && role_of(feature) != Role::EpisodeName);
  });
  // The features that most surely tell one episode from another get the first say.
  std::ranges::stable_partition(features, [&](const FeaturePair& pair) {
    return is_float(schema.features[pair.*side].dtype) && !schema.features[pair.*side].shape.empty();
  });
  std::vector<EpisodeMark> marks;
  for (const Split& split : dataset.info().splits) {
    for (int64_t position = 0; position < *split.episodes; ++position) marks.push_back({split.name, position});
  }
  const ReadRequest request = request_of(schema, features, side, Access::Sparse);
  Progress progress("Matching episodes", dataset.size());
  sweep(dataset, dataset.size(), resources.threads, [&](int64_t i) {
    const Episode episode = dataset.read(i, request);
    for (const FeaturePair& pair : features) {
      marks[i].hashes.push_back(digest_of_values(episode.columns[pair.*side].values).low);
    }
    marks[i].hashes.push_back(digest_of_values(tasks_of(schema, episode)).low);
    progress.advance(1, episode.length);
  });
  return marks;
}

EpisodePlace place_of(const EpisodeMark& mark) { return {mark.split, mark.position}; }

std::string describe(const EpisodePlace& place) {
  return fmt::format("split {}, episode {}", place.split, place.episode);
}

std::vector<Difference> rearrangements(const std::vector<EpisodeMark>& left, const std::vector<EpisodeMark>& right,
                                       const std::vector<EpisodeMatch>& matches) {
  std::vector is_kept(left.size(), false);
  std::vector is_old(right.size(), false);
  for (const EpisodeMatch& match : matches) is_kept[match.left] = is_old[match.right] = true;
  std::vector<Difference> differences;
  for (size_t i = 0; i < left.size(); ++i) {
    if (!is_kept[i]) differences.push_back({"only in A", Kind::Removed, place_of(left[i])});
  }
  for (size_t i = 0; i < right.size(); ++i) {
    if (!is_old[i]) differences.push_back({"only in B", Kind::Added, std::nullopt, place_of(right[i])});
  }
  for (const EpisodeMatch& match : matches) {
    const EpisodePlace now = place_of(right[match.right]);
    if (match.is_moved)
      differences.push_back({"in B it is " + describe(now), Kind::Moved, place_of(left[match.left]), now});
  }
  return differences;
}

std::optional<Difference> compare_values(const ArrayPtr& left, const ArrayPtr& right, const Feature& feature) {
  if (same_values(left, right)) return std::nullopt;
  int64_t row = 0;
  while (row + 1 < length_of(left) && same_values(slice_rows(left, row, 1), slice_rows(right, row, 1))) ++row;
  const auto show = [&](const ArrayPtr& column) {
    return has_json_form(feature.type()) ? shortened(dump_json(value_to_json(column, row)), 60) : "one value";
  };
  return Difference{.message = fmt::format("{} in A, {} in B", show(left), show(right)),
                    .step = feature.scope == Scope::Step ? std::optional(row) : std::nullopt,
                    .feature = feature.name};
}

/// B's values of a feature. Labels get the numbers that A has for the same names, or one that A does not use.
ArrayPtr numbered_as_in_left(const ArrayPtr& values, const DatasetInfo& left, const DatasetInfo& right,
                             const FeaturePair& pair) {
  const Feature& feature = right.schema.features[pair.right];
  const std::vector<std::string>* ours = left.table_of(left.schema.features[pair.left]);
  const std::vector<std::string>* theirs = right.table_of(feature);
  if (ours == nullptr || theirs == nullptr || *ours == *theirs) return values;
  std::unordered_map<std::string_view, int64_t> positions;
  for (size_t i = 0; i < ours->size(); ++i) positions.try_emplace((*ours)[i], i);
  std::vector<int64_t> numbers;
  numbers.reserve(theirs->size());
  for (const std::string& name : *theirs) numbers.push_back(positions.try_emplace(name, ours->size()).first->second);
  return renumber_tasks(values, feature, numbers);
}

/// Any change to labels or depth is a change of meaning. Bare pixels are exact too, but may be a camera's, which the
/// user chose to code with loss.
bool must_be_identical(const Feature& left, const Feature& right) {
  if (role_of(left) == Role::Depth || role_of(right) == Role::Depth) return true;
  const bool has_bare_pixels = left.camera->coding == Coding::Raw || right.camera->coding == Coding::Raw;
  return !has_bare_pixels && (role_of(left) == Role::LabelPicture || role_of(right) == Role::LabelPicture);
}

std::optional<Difference> judge_pictures(const CameraLikeness& likeness, bool is_exact, const DiffOptions& options) {
  if (likeness.is_identical()) return std::nullopt;
  const auto difference = [&](int64_t step, const std::string& how) {
    return Difference{.message = "the pictures differ" + how, .step = step, .feature = likeness.name};
  };
  const double min_psnr = options.min_psnr.value_or(DiffOptions::kDefaultPsnr);
  const std::string psnr = std::isfinite(likeness.worst_psnr) ? fmt::format(" ({:.1f} dB)", likeness.worst_psnr) : "";
  if (options.exact || likeness.worst_psnr < min_psnr) return difference(likeness.worst_step, psnr);
  // A user who gives a tolerance means it for every camera.
  if (!options.min_psnr && is_exact) return difference(likeness.worst_step, psnr);
  if (!options.min_psnr && likeness.lossless_change) {
    return difference(*likeness.lossless_change, ", and both are stored without loss");
  }
  const BlockError& block = likeness.worst_block;
  const double allowed_share = std::max(1.0, std::pow(10, (DiffOptions::kDefaultPsnr - min_psnr) / 20));
  if (block.share <= allowed_share) return std::nullopt;
  return difference(likeness.worst_block_step,
                    fmt::format(" near row {}, column {}, by more than compression explains", block.top, block.left));
}

DiffReport compare_episodes(const Dataset& left, const Dataset& right, const EpisodeMatch& episodes,
                            const std::vector<FeaturePair>& features, const DiffOptions& options) {
  const Episode ours = left.read(episodes.left, request_of(left.schema(), features, &FeaturePair::left, Access::Whole));
  const Episode theirs =
      right.read(episodes.right, request_of(right.schema(), features, &FeaturePair::right, Access::Whole));
  DiffReport report{.steps = ours.length};
  const auto note = [&](std::optional<Difference> difference) {
    if (difference) report.differences.push_back(std::move(*difference));
  };
  if (ours.length != theirs.length) {
    note(Difference{fmt::format("{} in A, {} in B", counted(ours.length, "step"), theirs.length)});
    return report;
  }
  bool has_compared_tasks = false;
  for (const FeaturePair& pair : features) {
    const Feature& feature = left.schema().features[pair.left];
    has_compared_tasks |= feature.name == left.schema().task && feature.name == right.schema().task;
    if (feature.refers_to_tasks && right.schema().features[pair.right].refers_to_tasks) {
      // task_index says no more than the task does.
      if (role_of(feature) == Role::TaskNumber) continue;
      note(compare_values(meaning_of(left.info(), pair.left, ours), meaning_of(right.info(), pair.right, theirs),
                          feature));
      continue;
    }
    if (!feature.camera) {
      note(compare_values(ours.columns[pair.left].values,
                          numbered_as_in_left(theirs.columns[pair.right].values, left.info(), right.info(), pair),
                          feature));
      continue;
    }
    CameraLikeness likeness = within({.episode = episodes.left, .feature = feature.name}, [&] {
      return compare_clips(ours.columns[pair.left].clip, theirs.columns[pair.right].clip);
    });
    likeness.name = feature.name;
    note(judge_pictures(likeness, must_be_identical(feature, right.schema().features[pair.right]), options));
    report.cameras.push_back(std::move(likeness));
  }
  if (!has_compared_tasks) {
    note(compare_values(tasks_of(left.schema(), ours), tasks_of(right.schema(), theirs),
                        {.name = "task", .dtype = DType::String}));
  }
  return report;
}

}  // namespace

OptionTable options_of(DiffOptions& diff) {
  return {{"--min-psnr", "DB", &diff.min_psnr,
           fmt::format("How close each pair of colour pictures must be (default: {})", DiffOptions::kDefaultPsnr)},
          {"--exact", "", &diff.exact, "Pictures must decode to the same pixels"}};
}

DiffReport diff(const Dataset& left, const Dataset& right, const DiffOptions& options, const Resources& resources) {
  if (options.exact && options.min_psnr) throw Error(ErrorKind::Usage, "give --exact or --min-psnr, not both");
  DiffReport report;
  const auto ours = left.info().fps;
  const auto theirs = right.info().fps;
  if (ours && theirs && std::abs(*ours - *theirs) > 1e-6 * *ours) {
    report.differences.push_back({fmt::format("{:g} steps a second in A, {:g} in B", *ours, *theirs)});
  }
  std::vector<FeaturePair> features = pair_features(left.schema(), right.schema(), report.differences);
  const std::vector<EpisodeMark> our_marks = mark_episodes(left, features, &FeaturePair::left, resources);
  const std::vector<EpisodeMark> their_marks = mark_episodes(right, features, &FeaturePair::right, resources);
  const std::vector<EpisodeMatch> matches = match_episodes(our_marks, their_marks);
  const std::vector<Difference> rearranged = rearrangements(our_marks, their_marks, matches);
  std::ranges::copy(rearranged, std::back_inserter(report.differences));
  // The renumbering that follows from those is not news.
  std::erase_if(features, [&](const FeaturePair& pair) {
    const Role role = role_of(left.schema().features[pair.left]);
    return !rearranged.empty() && (role == Role::RowNumber || role == Role::EpisodeNumber);
  });
  report.features = std::ssize(features);
  report.episodes = std::ssize(matches);

  std::vector<DiffReport> results(matches.size());
  Progress progress("Comparing", report.episodes);
  const Resources half{resources.threads, resources.memory / 2};
  const int threads = std::min(threads_for_whole_episodes(left, half), threads_for_whole_episodes(right, half));
  parallel_for(report.episodes, threads, [&](int64_t i) {
    results[i] = compare_episodes(left, right, matches[i], features, options);
    for (Difference& difference : results[i].differences) {
      difference.kind = Kind::Changed;
      difference.in_left = place_of(our_marks[matches[i].left]);
      difference.in_right = place_of(their_marks[matches[i].right]);
    }
    progress.advance(1, results[i].steps);
  });
  const auto counts_rows = [&](const std::string& name) {
    const auto position = left.schema().find(name, Scope::Step);
    return position && role_of(left.schema().features[*position]) == Role::RowNumber;
  };
  bool has_shifted_rows = false;
  for (DiffReport& result : results) {
    report.steps += result.steps;
    for (Difference& difference : result.differences) {
      // Only a difference in length has no feature, and it shifts the number of every later row.
      has_shifted_rows |= difference.feature.empty();
      if (!has_shifted_rows || !counts_rows(difference.feature)) report.differences.push_back(std::move(difference));
    }
    for (size_t i = 0; i < result.cameras.size(); ++i) {
      if (i == report.cameras.size()) report.cameras.push_back({result.cameras[i].name});
      report.cameras[i].merge(result.cameras[i]);
    }
  }
  return report;
}

std::string_view to_string(Kind kind) {
  constexpr std::array kNames = {"dataset", "removed", "added", "moved", "changed"};
  return kNames.at(static_cast<size_t>(kind));
}

std::string to_string(const Difference& difference) {
  std::string where = to_string(Place{.step = difference.step, .feature = difference.feature});
  if (difference.kind != Kind::Dataset) where = describe(difference.place()) + (where.empty() ? "" : ", ") + where;
  return where.empty() ? difference.message : where + ": " + difference.message;
}

Json to_json(const DiffReport& report) {
  Json differences = Json::array();
  for (const Difference& one : report.differences) {
    const bool has_place = one.kind != Kind::Dataset;
    differences.push_back(
        {{"kind", to_string(one.kind)},
         {"split", has_place ? Json(one.place().split) : Json()},
         {"episode", has_place ? Json(one.place().episode) : Json()},
         {"in_b", one.in_right ? Json{{"split", one.in_right->split}, {"episode", one.in_right->episode}} : Json()},
         {"step", or_null(one.step)},
         {"feature", one.feature.empty() ? Json() : Json(one.feature)},
         {"message", one.message}});
  }
  Json cameras = Json::object();
  for (const CameraLikeness& one : report.cameras) {
    cameras[one.name] = {{"identical", one.is_identical()}, {"psnr", one.psnr()}, {"worst_psnr", one.worst_psnr}};
  }
  return {{"schema", 1},           {"same", report.differences.empty()}, {"episodes", report.episodes},
          {"steps", report.steps}, {"cameras", std::move(cameras)},      {"differences", std::move(differences)}};
}

}  // namespace robospool
