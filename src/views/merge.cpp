#include "views/merge.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include <arrow/array/util.h>

#include "base/arrow_status.h"
#include "base/file.h"
#include "model/columns.h"
#include "model/conform.h"
#include "model/task_numbers.h"
#include "views/merged_schema.h"

namespace robospool {
namespace {

void compare_rates(const std::vector<DatasetPtr>& sources, std::vector<Conflict>& conflicts) {
  std::vector<std::string> rates;
  double lowest = INFINITY;
  for (const DatasetPtr& source : sources) {
    const std::optional<double> fps = source->info().fps;
    rates.push_back(fps ? fmt::format("{:g}", *fps) : "unknown");
    lowest = std::min(lowest, fps.value_or(lowest));
  }
  const std::string difference = disagreement(sources, rates);
  if (difference.empty()) return;
  const bool lacks_rate = std::ranges::count(rates, "unknown") > 0;
  conflicts.push_back({"the rate is " + difference,
                       lacks_rate ? "--fps N declares the unknown one" : fmt::format("--resample {:g}", lowest)});
}

bool have_same_content(const Path& left, const Path& right) {
  const auto content = [](const Path& path) {
    const File file(path, /*may_be_empty=*/true);
    return file.map(0, file.size());
  };
  return content(left)->Equals(*content(right));
}

class MergedDataset : public Dataset {
 public:
  MergedDataset(const std::vector<DatasetPtr>& sources, Schema schema, Findings& findings) {
    info_ = sources.front()->info();
    info_.schema = std::move(schema);
    info_.tasks.clear();
    info_.splits = {{.name = "train", .episodes = 0, .steps = 0}};
    info_.bytes = 0;
    for (const DatasetPtr& source : sources) {
      Member& member = members_.emplace_back(Member{source, size()});
      for (const Feature& feature : info_.schema.features) {
        const bool is_task = feature.name == info_.schema.task;
        member.positions.push_back(is_task ? source->schema().task_position()
                                           : counterpart_of(feature, source->schema()));
      }
      add_description(source->info(), findings);
      add_attachments(source->info(), findings);
    }
    unite_tasks();
  }

  Episode read(int64_t episode, const ReadRequest& request) const override {
    const Member& member = member_with(episode);
    const Schema& own = member.dataset->schema();
    ReadRequest inner = request_for(own, {}, request.access);
    for (size_t i = 0; i < member.positions.size(); ++i) {
      if (request.wants(i) && member.positions[i]) inner.features[*member.positions[i]] = true;
    }
    const Episode stored = member.dataset->read(episode - member.first, inner);
    Episode result{stored.length, std::vector<Column>(member.positions.size())};
    for (size_t i = 0; i < member.positions.size(); ++i) {
      if (!request.wants(i)) continue;
      const Feature& feature = schema().features[i];
      const std::optional<size_t> position = member.positions[i];
      if (feature.name == schema().task && feature.scope == Scope::Step) {
        result.columns[i].values = tasks_of(own, stored);
      } else if (!position) {
        result.columns[i].values = ok(arrow::MakeArrayOfNull(feature.type(), 1));
      } else if (feature.camera) {
        result.columns[i] = stored.columns[*position];
      } else {
        result.columns[i].values = within(
            {.file = member.dataset->info().root.str(), .episode = episode - member.first, .feature = feature.name},
            [&] { return member.adapt(feature, stored.columns[*position].values); });
      }
    }
    return result;
  }

  Extent extent(int64_t episode) const override {
    const Member& member = member_with(episode);
    return member.dataset->extent(episode - member.first);
  }

  int64_t length(int64_t episode) const override {
    const Member& member = member_with(episode);
    return member.dataset->length(episode - member.first);
  }

 private:
  struct Member {
    DatasetPtr dataset;
    int64_t first;
    /// Where it has each merged feature.
    std::vector<std::optional<size_t>> positions;
    /// Where each of its tasks is in the merged table.
    std::vector<int64_t> task_numbers;

    ArrayPtr adapt(const Feature& feature, const ArrayPtr& values) const {
      if (!feature.refers_to_tasks) return conform(values, feature.type());
      // One that named no task must not come to name another source's.
      return renumber_tasks(values, feature, task_numbers, UnknownTask::BecomesNone);
    }
  };

  const Member& member_with(int64_t episode) const {
    return *std::prev(std::ranges::upper_bound(members_, episode, {}, &Member::first));
  }

  void add_description(const DatasetInfo& other, Findings& findings) {
    const auto add = [](std::optional<int64_t>& sum, std::optional<int64_t> more) {
      sum = sum && more ? std::optional(*sum + *more) : std::nullopt;
    };
    add(info_.splits.front().episodes, other.episodes().value_or(0));
    add(info_.splits.front().steps, other.steps());
    add(info_.bytes, other.bytes);
    info_.keep_unused_tasks &= other.keep_unused_tasks;
    info_.fps_is_inferred &= other.fps_is_inferred;
    info_.declarations.insert(other.declarations.begin(), other.declarations.end());
    if (info_.robot_type.empty()) info_.robot_type = other.robot_type;
    if (!other.robot_type.empty() && other.robot_type != info_.robot_type) {
      findings.warn("merge-robots-differ", {.file = other.root.str()},
                    "its robot is '{}', and the merged dataset's is '{}' unless --robot-type says otherwise",
                    other.robot_type, info_.robot_type);
    }
  }

  void add_attachments(const DatasetInfo& other, Findings& findings) {
    for (const Companion& attachment : other.companions) {
      const auto kept = std::ranges::find_if(info_.companions, [&](const Companion& one) {
        return one.format == attachment.format && one.name == attachment.name;
      });
      if (kept == info_.companions.end()) {
        info_.companions.push_back(attachment);
      } else if (kept->source != attachment.source && !have_same_content(kept->source, attachment.source)) {
        findings.warn("merge-files-differ", {.file = attachment.source.str()},
                      "it is left out, since the merged dataset takes {}, which differs", kept->source.str());
      }
    }
  }

  void unite_tasks() {
    std::unordered_map<std::string_view, int64_t> numbers;
    for (Member& member : members_) {
      for (const std::string& text : member.dataset->info().tasks) {
        const auto [entry, is_new] = numbers.try_emplace(text, std::ssize(info_.tasks));
        if (is_new) info_.tasks.push_back(text);
        member.task_numbers.push_back(entry->second);
      }
    }
  }

  std::vector<Member> members_;
};

}  // namespace

DatasetPtr merge_datasets(const std::vector<DatasetPtr>& sources, std::string_view consumer, Findings& findings) {
  std::vector<Conflict> conflicts;
  compare_rates(sources, conflicts);
  Schema schema = merge_schemas(sources, consumer, conflicts, findings);
  if (conflicts.empty()) return std::make_shared<MergedDataset>(sources, std::move(schema), findings);
  std::string list;
  for (const Conflict& conflict : conflicts) list += fmt::format("\n  {}\n    {}", conflict.cause, conflict.remedy);
  throw Error(ErrorKind::Usage, "the sources cannot be merged as they are:{}", list)
      .advise("Each option applies to every source that it fits. --keep names the features to merge all at once.");
}

}  // namespace robospool
