#include "views/merge.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <set>

#include "base/file.h"
#include "base/output.h"
#include "model/columns.h"
#include "model/conform.h"
#include "model/feature_roles.h"
#include "model/segments.h"
#include "model/sweep.h"
#include "views/derived.h"
#include "views/element_order.h"
#include "views/features.h"
#include "views/merged_schema.h"
#include "views/steps/action_roles.h"
#include "views/view.h"

namespace robospool {
namespace {

/// How far a timestamp may lie from its step's time and still say nothing more.
constexpr double kTimestampSlack = 1e-4;

/// `wanted` is the rate that the advice names.
void compare_rates(const Infos& sources, double wanted, std::vector<Conflict>& conflicts) {
  std::vector<std::string> rates;
  rates.reserve(sources.size());
  for (const DatasetInfo* source : sources)
    rates.push_back(source->fps ? fmt::format("{:g}", *source->fps) : "unknown");
  const std::string difference = disagreement(sources, rates);
  if (difference.empty()) return;
  const bool lacks_rate = std::ranges::count(rates, "unknown") > 0;
  conflicts.push_back({"the rate is " + difference,
                       lacks_rate ? "--fps N declares the unknown one" : fmt::format("--resample {:g}", wanted)});
}

std::string listed_conflicts(const std::vector<Conflict>& conflicts) {
  std::string list;
  for (const Conflict& conflict : conflicts) list += fmt::format("\n  {}\n    {}", conflict.cause, conflict.remedy);
  return list;
}

/// Adds `more` to a list of texts with `separator` between them, unless it is there already.
void add_once(std::string& list, const std::string& more, const std::string& separator) {
  if (more.empty() || (separator + list + separator).find(separator + more + separator) != std::string::npos) return;
  list += list.empty() ? more : separator + more;
}

bool have_same_content(const Path& left, const Path& right) {
  const auto content = [](const Path& path) {
    const File file(path, /*may_be_empty=*/true);
    return file.map(0, file.size());
  };
  return content(left)->Equals(*content(right));
}

/// A second file of one name gets its source's number: notes.txt, notes-2.txt.
void add_companions(DatasetInfo& info, const DatasetInfo& other, size_t number, Findings& findings) {
  for (Companion companion : other.companions) {
    const auto has_name = [&](const Companion& one) {
      return one.format == companion.format && one.name == companion.name;
    };
    const auto kept = std::ranges::find_if(info.companions, has_name);
    if (kept != info.companions.end()) {
      if (kept->source == companion.source || have_same_content(kept->source, companion.source)) continue;
      const size_t stem_end = companion.name.size() - LocalPath(companion.name).extension().string().size();
      while (std::ranges::any_of(info.companions, has_name))
        companion.name.insert(stem_end, fmt::format("-{}", number));
      findings.warn("merge-files-differ", {.file = companion.source.str()}, "it differs from {}, so it is kept as {}",
                    kept->source.str(), companion.name);
    }
    info.companions.push_back(std::move(companion));
  }
}

/// Whether any timestamp is other than its step's number over the rate.
bool has_measured_times(const Dataset& dataset, size_t feature) {
  if (!dataset.info().fps || !dataset.schema().features[feature].is_dense_numbers()) return true;
  const ReadRequest request = request_for(dataset.schema(), {feature}, Access::Sparse);
  std::atomic<bool> is_measured = false;
  sweep(dataset, dataset.size(), Resources().threads, [&](int64_t episode) {
    if (is_measured) return;
    const std::vector<double> times = numbers_as_doubles(dataset.read(episode, request).columns[feature].values);
    for (size_t step = 0; step < times.size(); ++step) {
      const double regular = static_cast<double>(step) / *dataset.info().fps;
      const double float32_error = 0x1p-23 * regular;
      if (!(std::abs(times[step] - regular) <= kTimestampSlack + float32_error)) is_measured = true;
    }
  });
  return is_measured;
}

/// Bookkeeping that another dataset lacks is left out, since writers make their own. They cannot make an episode's name
/// or a measured time, so this marks those as optional, which keeps them.
DatasetPtr with_recorded_bookkeeping_kept(DatasetPtr source, const Infos& others) {
  DatasetInfo info = source->info();
  for (size_t i = 0; i < info.schema.features.size(); ++i) {
    Feature& feature = info.schema.features[i];
    const Role role = role_of(feature);
    if ((role != Role::EpisodeName && role != Role::Time) || !feature.added_for.empty()) continue;
    const auto lacks_it = [&](const DatasetInfo* other) {
      const std::optional<size_t> position = counterpart_of(feature, other->schema);
      return !position || (role == Role::Time && !other->schema.features[*position].added_for.empty());
    };
    if (std::ranges::none_of(others, lacks_it)) continue;
    feature.is_optional |= role == Role::EpisodeName || has_measured_times(*source, i);
  }
  return with_info(std::move(source), std::move(info));
}

/// A dataset names one robot, so the episodes of any other say which is theirs.
DatasetPtr with_robot_field(DatasetPtr source) {
  const std::string robot = source->info().robot_type;
  if (robot.empty() || source->schema().find("robot_type")) return source;
  return derive_feature(std::move(source), {.name = "robot_type", .scope = Scope::Episode, .dtype = DType::String}, {},
                        [robot](const Episode&) { return text_column(std::vector<std::string_view>{robot}); });
}

/// As much of the end of its path as no other source has.
std::string telling_name(const Path& root, const Infos& sources) {
  const std::string& path = root.str();
  for (size_t slash = path.rfind('/'); slash != std::string::npos && slash > 0; slash = path.rfind('/', slash - 1)) {
    const auto ends_alike = [&](const DatasetInfo* other) {
      return other->root != root && other->root.str().ends_with(path.substr(slash));
    };
    if (std::ranges::none_of(sources, ends_alike)) return path.substr(slash + 1);
  }
  return path;
}

/// An episode's file is named from its own dataset's folder, and another source may have one of the same name.
DatasetPtr with_source_field(DatasetPtr source, const Infos& sources) {
  const Path& root = source->info().root;
  const bool is_alone = std::ranges::all_of(sources, [&](const DatasetInfo* other) { return other->root == root; });
  const Schema& schema = source->schema();
  const bool names_files =
      schema.find("source_episode", Scope::Episode) || schema.find("recording_name", Scope::Episode);
  if (is_alone || !names_files || schema.find("source_dataset")) return source;
  const std::string name = telling_name(root, sources);
  return derive_feature(std::move(source), {.name = "source_dataset", .scope = Scope::Episode, .dtype = DType::String},
                        {}, [name](const Episode&) { return text_column(std::vector<std::string_view>{name}); });
}

bool have_other_robots(const Infos& sources) {
  std::set<std::string_view> robots = {""};
  for (const DatasetInfo* source : sources) robots.insert(source->robot_type);
  return robots.size() > 2;
}

Infos infos_of(const std::vector<DatasetPtr>& sources) {
  Infos infos;
  infos.reserve(sources.size());
  for (const DatasetPtr& source : sources) infos.push_back(&source->info());
  return infos;
}

/// Adds who made `other`, on what terms and with which robot.
void add_origin(DatasetInfo& info, const DatasetInfo& other, Findings& findings) {
  add_once(info.description, other.description, "\n\n");
  add_once(info.credits.license, other.credits.license, " AND ");
  add_once(info.credits.citation, other.credits.citation, "\n\n");
  add_once(info.credits.homepage, other.credits.homepage, " ");
  if (info.robot_type.empty()) info.robot_type = other.robot_type;
  if (!other.robot_type.empty() && other.robot_type != info.robot_type) {
    findings.warn("merge-robots-differ", {.file = other.root.str()},
                  "its robot is '{}' and the dataset's is '{}', so the episode field robot_type tells them apart",
                  other.robot_type, info.robot_type);
  }
}

/// A column named `index` may mean anything, unless it stands beside the numbers of the episode and the step.
bool counts_rows(const Feature& feature, const Schema& schema) {
  const auto has = [&](Role role) {
    return std::ranges::any_of(schema.features, [&](const Feature& other) { return role_of(other) == role; });
  };
  return role_of(feature) == Role::RowNumber &&
         (!feature.added_for.empty() || !feature.roles.empty() || (has(Role::EpisodeNumber) && has(Role::StepNumber)));
}

class Renumbered : public View {
 public:
  explicit Renumbered(DatasetPtr source) : View(std::move(source)) {
    for (size_t i = 0; i < schema().features.size(); ++i) {
      const Feature& feature = schema().features[i];
      const bool is_row = counts_rows(feature, schema());
      if (is_row || role_of(feature) == Role::EpisodeNumber) counters_.emplace_back(i, is_row);
    }
    for (const Split& split : info_.splits) {
      for (int64_t position = 0, row = 0; position < *split.episodes; ++position) {
        const int64_t steps = source_->extent(std::ssize(starts_)).steps.value_or(0);
        starts_.push_back({position, row});
        row += steps;
      }
    }
  }

  Episode read(int64_t episode, const ReadRequest& request) const override {
    Episode result = source_->read(episode, request);
    for (const auto& [i, is_row] : counters_) {
      if (!request.wants(i)) continue;
      const Feature& feature = schema().features[i];
      std::vector<int64_t> numbers(feature.scope == Scope::Step ? result.length : 1, starts_.at(episode).position);
      if (is_row) std::iota(numbers.begin(), numbers.end(), starts_[episode].row);
      result.columns[i].values = within({.episode = episode, .feature = feature.name},
                                        [&] { return conform(integer_column(numbers), feature.type()); });
    }
    return result;
  }

 private:
  /// Within an episode's split.
  struct Start {
    int64_t position;
    int64_t row;
  };

  std::vector<Start> starts_;
  /// Their positions, and whether they count rows rather than episodes.
  std::vector<std::pair<size_t, bool>> counters_;
};

}  // namespace

DatasetPtr merge_datasets(const std::vector<DatasetPtr>& originals, std::string_view consumer, Findings& findings) {
  const Infos original_infos = infos_of(originals);
  const bool names_robots = have_other_robots(original_infos);
  std::vector<DatasetPtr> sources;
  double lowest_rate = INFINITY;
  for (const DatasetPtr& source : with_elements_in_one_order(originals, findings)) {
    const DatasetPtr named = with_source_field(names_robots ? with_robot_field(source) : source, original_infos);
    sources.push_back(with_recorded_bookkeeping_kept(named, original_infos));
    lowest_rate = std::min(lowest_rate, source->info().fps.value_or(lowest_rate));
  }
  const Infos infos = infos_of(sources);
  std::vector<Conflict> conflicts;
  compare_rates(infos, lowest_rate, conflicts);
  DatasetInfo info = *infos.front();
  info.schema = merge_schemas(infos, consumer, conflicts);
  if (!conflicts.empty()) {
    throw Error(ErrorKind::Usage, "the sources cannot be merged as they are:{}", listed_conflicts(conflicts))
        .advise("Each option applies to every source that it fits. --keep names the features to merge all at once.");
  }
  info.tasks.clear();
  info.label_tables.clear();
  info.splits = {{.name = "train", .episodes = 0}};
  info.bytes = 0;
  for (size_t i = 0; i < infos.size(); ++i) {
    const DatasetInfo* other = infos[i];
    *info.splits.front().episodes += other->episodes().value_or(0);
    info.bytes = info.bytes && other->bytes ? std::optional(*info.bytes + *other->bytes) : std::nullopt;
    info.keep_unused_tasks &= other->keep_unused_tasks;
    info.fps_is_inferred &= other->fps_is_inferred;
    info.declarations.insert(other->declarations.begin(), other->declarations.end());
    add_origin(info, *other, findings);
    add_companions(info, *other, i + 1, findings);
  }
  return concatenate_datasets(std::move(info), sources);
}

DatasetPtr fit_to(DatasetPtr source, const DatasetInfo& existing, Findings& findings) {
  if (have_other_robots({&existing, &source->info()})) source = with_robot_field(source);
  source = with_recorded_bookkeeping_kept(with_elements_ordered(source, existing.schema, findings), {&existing});
  const DatasetInfo& own = source->info();
  std::vector<Conflict> conflicts;
  if (existing.fps) compare_rates({&existing, &own}, *existing.fps, conflicts);
  DatasetInfo info = existing;
  info.schema = fit_schema(own, existing, conflicts);
  if (!conflicts.empty()) {
    throw Error(ErrorKind::Usage, "the episodes cannot be appended as they are:{}", listed_conflicts(conflicts))
        .advise("The options change the new episodes only. To change both, merge them into a new dataset.");
  }
  add_origin(info, own, findings);
  info.bytes = own.bytes;
  info.splits = own.splits;
  return concatenate_datasets(std::move(info), {std::move(source)});
}

void require_like_actions(const std::vector<const Dataset*>& datasets, std::string_view verb) {
  std::vector<DatasetInfo> evident;
  evident.reserve(datasets.size());
  Infos infos;
  infos.reserve(datasets.size());
  std::vector<DatasetPtr> borrowed;
  borrowed.reserve(datasets.size());
  for (const Dataset* dataset : datasets) borrowed.emplace_back(DatasetPtr(), dataset);
  Findings unheard;
  for (const DatasetPtr& dataset : with_elements_in_one_order(borrowed, unheard))
    infos.push_back(&evident.emplace_back(with_evident_roles(*dataset)));
  std::vector<Conflict> conflicts;
  compare_roles(infos, conflicts);
  if (conflicts.empty()) return;
  throw Error(ErrorKind::Usage, "the episodes cannot be {} as they are:{}", verb, listed_conflicts(conflicts))
      .advise("A role that is not declared was found by comparing the action with the state.");
}

DatasetPtr renumber_episodes(DatasetPtr source) {
  std::vector<bool> kept;
  for (const Feature& feature : source->schema().features) {
    kept.push_back(source->info().steps() || !counts_rows(feature, source->schema()));
  }
  return std::make_shared<Renumbered>(select_features(std::move(source), kept));
}

}  // namespace robospool
