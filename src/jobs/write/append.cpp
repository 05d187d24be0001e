#include "jobs/write/append.h"

#include "base/text.h"
#include "formats/registry.h"
#include "jobs/write/destination.h"
#include "jobs/write/work_folder.h"
#include "model/recording.h"
#include "views/merge.h"
#include "views/turned.h"

namespace robospool {

Path find_destination(const WriteOptions& options) {
  if (options.append && options.overwrite) throw Error(ErrorKind::Usage, "choose append or overwrite, not both");
  Path folder = folder_or_bucket(options.destination);
  if (options.append && !folder.is_local()) {
    throw Error(ErrorKind::Usage, "episodes cannot be appended in a bucket")
        .at({.file = folder.str()})
        .advise("Append to a local copy, and then upload what has changed: robospool push DIR " +
                shell_quoted(folder.str()));
  }
  if (!options.append || WorkFolder::exists_in(folder)) return folder;
  try {
    const Path root = root_of_dataset(folder);
    return root.is_folder() ? root : folder;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Missing) throw;
    return folder;
  }
}

DatasetPtr open_for_append(const LocalPath& folder, const std::string& target, const Resources& resources,
                           std::shared_ptr<Findings> findings) {
  const Path root = Path::parse(folder.string());
  if (const Format& format = format_at(root); format.targets.empty()) {
    throw Error(ErrorKind::Unsupported, "episodes cannot be added to {} files, which robospool only reads", format.name)
        .at({.file = folder})
        .advise("Give this folder as the first of several sources, to merge them into a new dataset.");
  }
  const auto pass_on = [findings = std::move(findings)](const Finding& finding) {
    if (finding.code != kUnfinishedRecordingCode) findings->add(finding);
  };
  DatasetPtr existing = open_dataset(root, {.findings = std::make_shared<Findings>(pass_on), .resources = resources});
  if (!target.empty() && target != existing->info().target) {
    throw Error(ErrorKind::Usage, "the format is given as {}, but the episodes already here have {}", target,
                existing->info().target)
        .at({.file = folder});
  }
  return existing;
}

DatasetPtr fit_for_append(const DatasetPtr& source, const Dataset& existing, bool is_recorded, Findings& findings) {
  if (!is_recorded) require_like_turns({&existing, source.get()});
  const DatasetPtr fitted = fit_to(source, existing.info(), findings);
  if (!is_recorded) require_like_actions({&existing, source.get()}, "appended");
  DatasetInfo info = fitted->info();
  // "train" is only what a lone split is called by default. Any other name keeps its episodes apart.
  const std::vector<Split>& old_splits = existing.info().splits;
  if (old_splits.size() == 1 && info.splits.size() == 1 && info.splits.front().name == "train") {
    info.splits.front().name = old_splits.front().name;
  }
  return with_info(fitted, std::move(info));
}

}  // namespace robospool
