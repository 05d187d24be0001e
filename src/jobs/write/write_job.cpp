#include "jobs/write/write_job.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/output.h"
#include "base/text.h"
#include "base/version.h"
#include "formats/registry.h"
#include "jobs/write/append.h"
#include "jobs/write/destination.h"
#include "jobs/write/finishing.h"
#include "jobs/write/part_runner.h"
#include "jobs/write/sources.h"
#include "model/feature_roles.h"
#include "model/writer.h"
#include "views/features.h"
#include "views/steps/action_roles.h"

namespace robospool {
namespace {

/// A job whose destination has been approved.
struct Job {
  const Provenance& provenance;
  const WriteOptions& options;
  /// A bucket is seen through it as it was when the job began.
  Path place;
  LocalPath destination;
  SourceFiles sources;
  Documents documents;
  bool has_dataset = false;
};

struct PlannedJob {
  /// As the writer takes it.
  DatasetPtr dataset;
  std::vector<CameraPlan> cameras;
  Plan plan;
  std::unique_ptr<Writer> writer;
};

Job approve(const DatasetInfo& info, const Provenance& provenance, const WriteOptions& options) {
  const Path destination = find_destination(options);
  Job job{provenance, options, destination, destination.key(), SourceFiles(provenance.sources)};
  job.has_dataset = is_dataset(destination);
  job.sources.require_apart_from(destination, /*replaces=*/!options.append);
  job.documents = provenance.documents;
  job.sources.add_documents(info, job.documents, *options.findings);
  if (!provenance.consume) {
    refuse_recording(destination);
  } else if (!job.has_dataset) {
    // Whoever recorded may have put a card or a licence there meanwhile.
    collect_documents(destination, info, job.documents, *options.findings);
  }
  approve_destination(destination, options, job.documents);
  return job;
}

Json conditions_of(const Job& job, const std::string& target) {
  Json conditions = job.provenance.options;
  conditions.update(shaping_values(job.options));
  conditions.update({{"the source's files", job.sources.fingerprints()},
                     {"the identity of the source's files", job.sources.identities()},
                     {"--to", target},
                     {"robospool's version", version()},
                     {"the codecs' versions", codec_versions()}});
  return conditions;
}

void require_writable(const Dataset& dataset, const Target& target, const WriteOptions& options) {
  if (dataset.size() == 0) throw Error(ErrorKind::Usage, "there is no episode to write");
  if (target.needs_fps && !dataset.info().fps) {
    throw Error(ErrorKind::Usage, "{} needs a rate, and the source does not state one", target.name)
        .advise("Give its steps per second with --fps.");
  }
  if (options.part_bytes <= 0 || options.part_episodes.value_or(1) <= 0) {
    throw Error(ErrorKind::Usage, "the size of a part must be above zero");
  }
}

/// They were derived, but somebody may have edited them since.
void tell_of_undone_recipes(const Schema& schema, const Target& target, Findings& findings) {
  for (const Feature& feature : schema.features) {
    if (feature.added_for.empty() || feature.added_for == target.format) continue;
    if (is_bookkeeping(role_of(feature)) || feature.name == "task") continue;
    findings.warn("recipe-undone", {.feature = feature.name},
                  "a recipe derived it for {}, so it is left out; --rename {} keeps it", feature.added_for,
                  shell_quoted(feature.name + "=" + feature.name));
  }
}

void refuse_options_of_other_formats(const FormatSettings& settings, const Target& target) {
  const Json given = settings.to_json();
  for (const auto& [flag, value] : given.items()) {
    if (std::ranges::count(format_of(target).options, flag, &FormatOption::flag) > 0) continue;
    throw Error(ErrorKind::Usage, "{} has no use for {}", target.name, flag).advise("Leave it out.");
  }
}

/// Declares the roles that the data tells. Elements that are always zero suit any, and take a neighbour's.
void declare_action_roles(const DatasetPtr& dataset, Schema& written) {
  const InferredActions inferred = infer_action_roles(dataset);
  for (size_t position = 0; position < written.features.size(); ++position) {
    Feature& feature = written.features[position];
    if (!has_role(feature, Role::Action)) continue;
    feature.roles = inferred.dataset->schema().features[position].roles;
    const std::vector<RoleRun> runs = roles_of(feature);
    for (size_t i = 0; i < runs.size(); ++i) {
      const bool is_unexplained = std::ranges::count(inferred.unexplained, std::pair(position, runs[i])) > 0;
      if (runs[i].role != Role::Action || is_unexplained) continue;
      const Role beside = runs.size() == 1 ? Role::Target : runs[i > 0 ? i - 1 : 1].role;
      try_declare_role(feature, {beside, runs[i].first, runs[i].end});
    }
  }
}

/// `spec` gets the roles of the actions, if the target needs them.
std::unique_ptr<Writer> make_writer_for(const Target& target, const DatasetPtr& dataset, WriteSpec& spec) try {
  return target.make_writer(spec);
} catch (const Error& error) {
  if (error.code() != kOpenAction) throw;
  declare_action_roles(dataset, spec.info.schema);
  return target.make_writer(spec);
}

PlannedJob make_plan(DatasetPtr dataset, const Job& job) {
  const WriteOptions& options = job.options;
  DatasetPtr existing;
  std::string existing_files;
  if (options.append && job.has_dataset) {
    existing_files = fingerprint_of_destination(job.destination);
    existing = open_for_append(job.destination, options.target, options.resources, options.findings);
  }
  const Target& target = find_target(existing                 ? existing->info().target
                                     : options.target.empty() ? dataset->info().target
                                                              : options.target);
  refuse_options_of_other_formats(options.format, target);
  tell_of_undone_recipes(dataset->schema(), target, *options.findings);
  dataset = bound_for(dataset, target);
  Plan plan{.target = target.name,
            .spec = {.folder_name = job.destination.filename(),
                     .file_bytes = options.file_bytes,
                     .findings = options.findings,
                     .documents = job.documents,
                     .existing = existing},
            .conditions = conditions_of(job, target.name),
            .may_replace = job.has_dataset && options.overwrite};
  plan.spec.format = options.format;
  if (existing) {
    plan.conditions[kExistingFiles] = existing_files;
    plan.spec.documents = documents_to_add(existing->info().root, existing->info(), dataset->info(), job.documents);
    const bool is_recorded = job.provenance.sources.empty();
    dataset = within({.file = job.destination},
                     [&] { return fit_for_append(dataset, *existing, is_recorded, *options.findings); });
  }
  require_writable(*dataset, target, options);

  std::vector<CameraPlan> cameras =
      plan_cameras(dataset->info(), target, options.coding, existing ? &existing->info() : nullptr);
  plan.spec.info = dataset->info();
  for (const CameraPlan& camera : cameras) {
    Feature& feature = plan.spec.info.schema.features[camera.feature];
    feature.camera = written_camera(camera, feature);
  }
  plan.parts = cut_into_parts(*dataset, EpisodeWeigher(*dataset, cameras), options.part_bytes, options.part_episodes);
  auto writer = make_writer_for(target, dataset, plan.spec);
  return {std::move(dataset), std::move(cameras), std::move(plan), std::move(writer)};
}

/// Stores the plan, or goes on with the one that an earlier run of the same job stored.
void adopt_plan(WorkFolder& folder, const Plan& plan, const Job& job) {
  const WriteOptions& options = job.options;
  const Json fresh = to_json(plan);
  const bool discards_others = options.overwrite || job.provenance.consume;
  Json stored = Json::object();
  try {
    stored = folder.plan();
  } catch (const Error& error) {
    if (!discards_others || !is_damage(error)) throw;
  }
  if (stored.is_null()) {
    // Another run may have ended while this one planned, or waited for its lock.
    require_destination_as_planned(plan, Path::parse(job.destination.string()));
    return folder.store_plan(fresh);
  }
  const std::vector<std::string> changed = differences(stored, fresh);
  if (changed.empty() && !job.provenance.consume) {
    if (plan.may_replace && !plan_from_json(stored).may_replace) folder.store_plan(fresh);
    return;
  }
  // An append that was given up has changed nothing, and its parts can be made again from its source.
  const bool is_stale_append =
      options.append && member(stored, "conditions").contains(kExistingFiles) && folder.shard_count() == 0;
  if (!discards_others && !is_stale_append) {
    throw Error(ErrorKind::Usage, "an unfinished conversion is here, and this one differs from it in: {}",
                fmt::join(changed, ", "))
        .at({.file = job.destination})
        .advise(options.append ? "Run the first command again to complete it, or give it up by deleting " +
                                     shell_quoted((job.destination / kWorkFolderName).string())
                               : "Run the first command again to complete it, or add --overwrite to start anew.");
  }
  folder.lock_all();
  folder.start_again();
  folder.store_plan(fresh);
  if (options.shard) folder.unlock_parts();
}

std::vector<Part> unwritten(const std::vector<Part>& parts, WorkFolder& folder) {
  const std::vector<std::optional<PartRecord>> records = folder.find(parts);
  std::vector<Part> missing;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!records[i]) missing.push_back(parts[i]);
  }
  return missing;
}

int64_t episodes_in(const std::vector<Part>& parts) {
  int64_t episodes = 0;
  for (const Part& part : parts) episodes += part.episode_count;
  return episodes;
}

WriteSummary outlook_of(const Plan& plan, WorkFolder& folder) {
  WriteSummary summary{.target = plan.target, .episodes = episodes_in(plan.parts)};
  summary.resumed_episodes = summary.episodes - episodes_in(unwritten(plan.parts, folder));
  if (summary.resumed_episodes < summary.episodes) summary.parts_to_share = std::ssize(plan.parts);
  return summary;
}

/// The destination is half published, and can only be completed: by `finish`, or by the job that began it.
WriteSummary complete_publishing(const Job& job, WorkFolder& folder) {
  const Json stored = folder.plan();
  // A push has no plan.
  Plan plan = stored.empty() ? Plan{.conditions = Json::object()} : plan_from_json(stored);
  plan.conditions.erase(kExistingFiles);
  const Json conditions = conditions_of(job, job.options.target.empty() ? plan.target : job.options.target);
  if (!differences({{"conditions", plan.conditions}}, {{"conditions", conditions}}).empty()) {
    throw Error(ErrorKind::Io, "another conversion was stopped while moving its files into place")
        .at({.file = job.destination})
        .advise("Complete it first: robospool finish " + shell_quoted(job.destination.string()));
  }
  if (!job.options.only_plans) return resume_publishing(folder);
  const int64_t episodes = plan.spec.info.episodes().value_or(0);
  return {.target = plan.target, .episodes = episodes, .resumed_episodes = episodes};
}

/// Writes those parts of `share` that no earlier run has, and returns their episodes.
int64_t write_missing_parts(const PlannedJob& planned, const std::vector<Part>& share, WorkFolder& folder,
                            const Resources& resources) {
  const std::vector<Part> parts = unwritten(share, folder);
  const int64_t episodes = episodes_in(parts);
  const Dataset& dataset = *planned.dataset;
  const EpisodeWeigher weigher(dataset, planned.cameras);
  const EpisodeCoder coder(dataset, planned.cameras, find_target(planned.plan.target), folder.scratch());
  Progress progress("Writing", episodes);
  run_parts(parts, {dataset, weigher, coder, *planned.writer, folder}, resources, progress);
  return episodes;
}

WriteSummary run(const Job& job, const PlannedJob& planned) {
  const WriteOptions& options = job.options;
  const Plan& plan = planned.plan;
  const std::vector<Part> share = share_of(plan.parts, options.shard.value_or(Shard()));
  const auto opened = WorkFolder::open(job.destination, options.resources.threads);
  WorkFolder& folder = *opened;
  folder.lock_plan(options.shard ? to_json(plan) : Json());
  if (!options.shard) folder.lock_all();
  if (folder.is_publishing()) return complete_publishing(job, folder);
  std::vector<Part> own_parts;
  try {
    adopt_plan(folder, plan, job);
    if (!share.empty()) folder.lock_parts(share.front().number, std::ssize(share));
    own_parts = share;
    if (options.shard) folder.note_shard_count(options.shard->count);
    folder.unlock_plan();
    if (options.only_plans) return outlook_of(plan, folder);

    const int64_t written = write_missing_parts(planned, own_parts, folder, options.resources);
    job.sources.require_unchanged();
    WriteSummary summary = options.shard
                               ? summarise_parts(plan, own_parts, folder)
                               : finish_parts(plan, *planned.writer, folder, options.resources, job.provenance);
    summary.resumed_episodes = summary.episodes - written;
    return summary;
  } catch (Error& error) {
    if (folder.is_publishing()) {
      throw error.advise("Its files are half in place. To complete it: robospool finish " +
                         shell_quoted(job.destination.string()));
    }
    if (error.code() == kSourceChanged || job.provenance.consume) folder.discard(own_parts);
    if (folder.tidy(own_parts)) error.advise("The finished parts are kept: the same command goes on from them.");
    throw error.advise(plan.spec.existing ? "The dataset is as it was." : "No dataset was written.");
  } catch (...) {
    folder.tidy(own_parts);
    throw;
  }
}

}  // namespace

DatasetPtr bound_for(DatasetPtr dataset, const Target& target) {
  std::vector<bool> kept;
  for (const Feature& feature : dataset->schema().features) {
    kept.push_back(feature.added_for.empty() || feature.added_for == target.format);
  }
  return select_features(std::move(dataset), kept);
}

void approve_job(const DatasetInfo& info, const Provenance& provenance, const WriteOptions& options) {
  on_disk([&] { approve(info, provenance, options); });
}

Plan plan_job(DatasetPtr dataset, const Provenance& provenance, const WriteOptions& options) {
  return on_disk([&] {
    const Job job = approve(dataset->info(), provenance, options);
    return make_plan(std::move(dataset), job).plan;
  });
}

WriteSummary write_dataset(DatasetPtr dataset, const Provenance& provenance, const WriteOptions& options) {
  return on_disk([&] {
    const Job job = approve(dataset->info(), provenance, options);
    if (WorkFolder::is_publishing_in(job.place)) {
      return complete_publishing(job, *WorkFolder::open(job.destination, options.resources.threads));
    }
    job.sources.tell_of_links(*options.findings);
    job.sources.tell_of_other_files(*options.findings);
    return run(job, make_plan(std::move(dataset), job));
  });
}

}  // namespace robospool
