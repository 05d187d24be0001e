#include "jobs/write/write_job.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/on_disk.h"
#include "base/text.h"
#include "base/version.h"
#include "formats/registry.h"
#include "jobs/write/destination.h"
#include "jobs/write/part_runner.h"
#include "model/feature_roles.h"
#include "views/features.h"

namespace robospool {
namespace {

Json conditions_of(const Provenance& provenance, const WriteOptions& options, const Target& target) {
  Json conditions = provenance.options;
  Json inputs = Json::array();
  for (const Path& source : provenance.sources) inputs.push_back(fingerprint(source));
  conditions.update(shaping_values(options));
  conditions.update({{"the source's files", inputs},
                     {"--to", target.name},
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

/// Shards take runs of neighbouring parts, so that each reads its own files of the source.
std::vector<Part> share_of(const std::vector<Part>& parts, const Shard& shard) {
  if (shard.index < 0 || shard.index >= shard.count || shard.count > (1 << 24)) {
    throw Error(ErrorKind::Usage, "there is no shard {} of {}", shard.index, shard.count)
        .advise("Shards count from 0.");
  }
  const auto start = [&](int64_t index) { return parts.begin() + index * std::ssize(parts) / shard.count; };
  return {start(shard.index), start(shard.index + 1)};
}

void adopt_plan(WorkFolder& folder, const Plan& plan, const WriteOptions& options) {
  const Json fresh = to_json(plan);
  Json stored = Json::object();
  try {
    stored = folder.plan();
  } catch (const Error& error) {
    if (!options.overwrite || !is_damage(error)) throw;
  }
  if (stored.is_null()) return folder.store_plan(fresh);
  const std::vector<std::string> changed = differences(stored, fresh);
  if (changed.empty()) return;
  if (!options.overwrite) {
    throw Error(ErrorKind::Usage, "an unfinished conversion is here, and this one differs from it in: {}",
                fmt::join(changed, ", "))
        .at({.file = options.destination})
        .advise("Run the first command again to complete it, or add --overwrite to start anew.");
  }
  folder.lock_all();
  if (folder.is_publishing()) {
    throw Error(ErrorKind::Io, "another conversion was stopped while moving its files into place")
        .at({.file = options.destination})
        .advise("Complete it first: robospool finish " + shell_quoted(options.destination.string()));
  }
  folder.start_again();
  folder.store_plan(fresh);
  if (options.shard) folder.unlock_parts();
}

Error missing_parts(const Plan& plan, const std::vector<int64_t>& missing, int64_t shard_count) {
  Error error(ErrorKind::Missing, "{} of {} are not written yet", missing.size(),
              counted(std::ssize(plan.parts), "part"));
  std::vector<std::string> shards;
  for (int64_t index = 0; index < shard_count; ++index) {
    const auto is_missing = [&](const Part& part) { return std::ranges::binary_search(missing, part.number); };
    if (std::ranges::any_of(share_of(plan.parts, {index, shard_count}), is_missing)) {
      shards.push_back(fmt::format("{}/{}", index, shard_count));
    }
  }
  if (shards.empty()) return error.advise("Run the convert command again.");
  return error.advise(fmt::format("Run the convert command again with --shard {}.", fmt::join(shards, ", ")));
}

std::vector<PartRecord> records_of(const Plan& plan, const std::vector<Part>& parts, const WorkFolder& folder) {
  std::vector<PartRecord> records;
  std::vector<int64_t> missing;
  for (const Part& part : parts) {
    if (auto record = folder.find(part)) {
      records.push_back(std::move(*record));
    } else {
      missing.push_back(part.number);
    }
  }
  if (!missing.empty()) throw missing_parts(plan, missing, folder.shard_count());
  return records;
}

WriteSummary summarise(const Plan& plan, const std::vector<PartRecord>& records) {
  WriteSummary summary{.target = plan.target};
  for (const Feature& feature : plan.spec.info.schema.features) {
    if (!feature.camera) continue;
    const Coding coding = feature.camera->coding.value();
    WriteSummary::CameraOutcome outcome{feature.name, coding};
    for (const PartRecord& record : records) outcome.recoded += record.recoded.at(summary.cameras.size());
    outcome.is_lossy = outcome.recoded > 0 && is_lossy(coding) && !(feature.camera->is_depth && is_video(coding));
    summary.cameras.push_back(std::move(outcome));
  }
  for (const PartRecord& record : records) {
    summary.episodes += record.receipt.part.episode_count;
    for (const int64_t length : record.receipt.lengths) summary.steps += length;
  }
  return summary;
}

WriteSummary outlook_of(const Plan& plan, const WorkFolder& folder) {
  WriteSummary summary{.target = plan.target};
  for (const Part& part : plan.parts) {
    summary.episodes += part.episode_count;
    if (folder.is_publishing() || folder.find(part)) summary.resumed_episodes += part.episode_count;
  }
  if (summary.resumed_episodes < summary.episodes) summary.parts_to_share = std::ssize(plan.parts);
  return summary;
}

WriteSummary finish_parts(const Plan& plan, const Writer& writer, WorkFolder& folder, const Resources& resources,
                          const std::vector<std::string>& spared = {}) {
  std::vector<PartRecord> records = records_of(plan, plan.parts, folder);
  WriteSummary summary = summarise(plan, records);
  std::vector<Receipt> receipts;
  receipts.reserve(records.size());
  for (PartRecord& record : records) receipts.push_back(std::move(record.receipt));
  try {
    folder.publish(writer.finish(receipts, folder.begin_staging(), resources), spared);
  } catch (const Error& error) {
    // The same job would be refused again, and no other could use its parts.
    if (error.code() == kEmptySplit) folder.start_again();
    throw;
  }
  summary.is_whole = true;
  return summary;
}

/// Completes a job that was killed while its files were being moved into place.
WriteSummary resume_publishing(WorkFolder& folder, const LocalPath& destination) {
  folder.lock_all();
  folder.resume_publishing();
  const DatasetInfo info = describe_dataset(Path::parse(destination.string()), ReadOptions());
  const int64_t episodes = info.episodes().value_or(0);
  return {info.target, episodes, info.steps().value_or(0), episodes, /*is_whole=*/true};
}

}  // namespace

DatasetPtr bound_for(DatasetPtr dataset, const Target& target) {
  std::vector<bool> kept;
  for (const Feature& feature : dataset->schema().features) {
    kept.push_back(feature.added_for.empty() || feature.added_for == target.format);
  }
  return select_features(std::move(dataset), kept);
}

WriteSummary write_dataset(DatasetPtr dataset, const Provenance& provenance, const WriteOptions& options) {
  return on_disk([&] {
    const Target& target = find_target(options.target.empty() ? dataset->info().target : options.target);
    const LocalPath destination =
        approve_destination(options.destination, provenance.sources, options.overwrite, options.spared);
    tell_of_undone_recipes(dataset->schema(), target, *options.findings);
    dataset = bound_for(dataset, target);
    require_writable(*dataset, target, options);

    const std::vector<CameraPlan> cameras = plan_cameras(dataset->info(), target, options.coding);
    const EpisodeWeigher weigher(*dataset, cameras);
    Plan plan{target.name,
              {dataset->info(), destination.filename(), options.file_bytes, options.findings},
              cut_into_parts(*dataset, weigher, options.part_bytes, options.part_episodes),
              conditions_of(provenance, options, target)};
    plan.spec.format = options.format;
    for (const CameraPlan& camera : cameras) {
      Feature& feature = plan.spec.info.schema.features[camera.feature];
      feature.camera->coding = written_coding(camera, feature);
    }
    const auto writer = target.make_writer(plan.spec);
    const std::vector<Part> share = share_of(plan.parts, options.shard.value_or(Shard()));

    WorkFolder folder(destination);
    folder.lock_plan();
    if (!options.shard) folder.lock_all();
    std::vector<Part> own_parts;
    try {
      adopt_plan(folder, plan, options);
      if (!share.empty()) folder.lock_parts(share.front().number, std::ssize(share));
      own_parts = share;
      folder.unlock_plan();
      if (options.only_plans) return outlook_of(plan, folder);
      if (folder.is_publishing()) return resume_publishing(folder, destination);
      if (options.shard) folder.note_shard_count(options.shard->count);

      std::vector<Part> to_do;
      std::ranges::copy_if(own_parts, std::back_inserter(to_do), [&](const Part& part) { return !folder.find(part); });
      int64_t episodes_to_do = 0;
      for (const Part& part : to_do) episodes_to_do += part.episode_count;
      {
        const EpisodeCoder coder(*dataset, cameras, target.wants_pixel_statistics);
        Progress progress("Writing", episodes_to_do);
        run_parts(to_do, {*dataset, weigher, coder, *writer, folder}, options.resources, progress);
      }
      WriteSummary summary = options.shard ? summarise(plan, records_of(plan, own_parts, folder))
                                           : finish_parts(plan, *writer, folder, options.resources, options.spared);
      summary.resumed_episodes = summary.episodes - episodes_to_do;
      return summary;
    } catch (Error& error) {
      if (folder.tidy(own_parts)) error.advise("The finished parts are kept: the same command goes on from them.");
      throw error.advise("No dataset was written.");
    } catch (...) {
      folder.tidy(own_parts);
      throw;
    }
  });
}

WriteSummary finish_job(const LocalPath& destination, const Resources& resources, std::shared_ptr<Findings> findings) {
  return on_disk([&] {
    const Path path = Path::parse(destination.string());
    return within({.file = path.str()}, [&] {
      if (!WorkFolder::exists_in(path.key())) {
        throw Error(ErrorKind::Missing, "{}",
                    is_dataset(path) ? "this dataset is already finished" : "there is no conversion to finish here");
      }
      WorkFolder folder(path.key());
      folder.lock_all();
      if (folder.is_publishing()) return resume_publishing(folder, path.key());
      Plan plan = plan_from_json(folder.plan());
      plan.spec.findings = std::move(findings);
      assign_known(format_options(FormatOption::Use::Writing, plan.spec.format), plan.conditions);
      return finish_parts(plan, *find_target(plan.target).make_writer(plan.spec), folder, resources);
    });
  });
}

}  // namespace robospool
