#include "views/merge.h"

#include <algorithm>
#include <cmath>

#include "base/file.h"
#include "model/segments.h"
#include "views/merged_schema.h"

namespace robospool {
namespace {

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

void add_companions(DatasetInfo& info, const DatasetInfo& other, Findings& findings) {
  for (const Companion& companion : other.companions) {
    const auto kept = std::ranges::find_if(info.companions, [&](const Companion& one) {
      return one.format == companion.format && one.name == companion.name;
    });
    if (kept == info.companions.end()) {
      info.companions.push_back(companion);
    } else if (kept->source != companion.source && !have_same_content(kept->source, companion.source)) {
      findings.warn("merge-files-differ", {.file = companion.source.str()},
                    "it is left out, since the merged dataset takes {}, which differs", kept->source.str());
    }
  }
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
                  "its robot is '{}', and the merged dataset's is '{}' unless --robot-type says otherwise",
                  other.robot_type, info.robot_type);
  }
}

}  // namespace

DatasetPtr merge_datasets(const std::vector<DatasetPtr>& sources, std::string_view consumer, Findings& findings) {
  Infos infos;
  double lowest_rate = INFINITY;
  for (const DatasetPtr& source : sources) {
    infos.push_back(&source->info());
    lowest_rate = std::min(lowest_rate, source->info().fps.value_or(lowest_rate));
  }
  std::vector<Conflict> conflicts;
  compare_rates(infos, lowest_rate, conflicts);
  DatasetInfo info = *infos.front();
  info.schema = merge_schemas(infos, consumer, conflicts, findings);
  if (!conflicts.empty()) {
    throw Error(ErrorKind::Usage, "the sources cannot be merged as they are:{}", listed_conflicts(conflicts))
        .advise("Each option applies to every source that it fits. --keep names the features to merge all at once.");
  }
  info.tasks.clear();
  info.label_tables.clear();
  info.splits = {{.name = "train", .episodes = 0}};
  info.bytes = 0;
  for (const DatasetInfo* other : infos) {
    *info.splits.front().episodes += other->episodes().value_or(0);
    info.bytes = info.bytes && other->bytes ? std::optional(*info.bytes + *other->bytes) : std::nullopt;
    info.keep_unused_tasks &= other->keep_unused_tasks;
    info.fps_is_inferred &= other->fps_is_inferred;
    info.declarations.insert(other->declarations.begin(), other->declarations.end());
    add_origin(info, *other, findings);
    add_companions(info, *other, findings);
  }
  return concatenate_datasets(std::move(info), sources);
}

DatasetPtr fit_to(DatasetPtr source, const DatasetInfo& existing, Findings& findings) {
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

}  // namespace robospool
