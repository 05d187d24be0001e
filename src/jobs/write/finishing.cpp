#include "jobs/write/finishing.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/ranges.h>

#include "base/output.h"
#include "base/path.h"
#include "base/text.h"
#include "formats/registry.h"
#include "jobs/write/append.h"
#include "jobs/write/destination.h"

namespace robospool {
namespace fs = std::filesystem;
namespace {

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
  if (plan.spec.existing) {
    summary.earlier_episodes = plan.spec.existing->size();
    summary.earlier_steps = plan.spec.existing->info().steps();
  }
  for (const Feature& feature : plan.spec.info.schema.features) {
    if (!feature.camera) continue;
    const Coding coding = feature.camera->coding.value();
    WriteSummary::CameraOutcome outcome{feature.name, coding};
    for (const PartRecord& record : records) {
      outcome.recoded += record.recoded.at(summary.cameras.size());
      outcome.lead_in_frames += record.lead_in_frames.at(summary.cameras.size());
    }
    outcome.is_lossy = outcome.recoded > 0 && is_lossy(coding) && !(feature.camera->is_depth && is_video(coding));
    summary.cameras.push_back(std::move(outcome));
  }
  for (const PartRecord& record : records) {
    summary.episodes += record.receipt.part.episode_count;
    for (const int64_t length : record.receipt.lengths) summary.steps += length;
  }
  return summary;
}

/// Somebody may have written to the destination since the plan was made.
void require_destination_as_planned(const Plan& plan, const LocalPath& destination) {
  const std::string planned = text_member(plan.conditions, kExistingFiles);
  const bool is_as_planned = planned.empty() ? plan.may_replace || !is_dataset(Path::parse(destination.string()))
                                             : planned == fingerprint_of_destination(destination);
  if (is_as_planned) return;
  throw Error(ErrorKind::Io, "the dataset here is not as it was when this job began")
      .at({.file = destination})
      .advise(planned.empty() ? "Move it away, or run the convert command with --overwrite."
                              : "Run the convert command again.");
}

/// Two datasets may share a folder by a link. Libraries find video by its name, but tables by a pattern, so a new table
/// in that folder would become part of both.
void refuse_shared_folders(const LocalPath& staging, const StagedDataset& staged, const LocalPath& destination) {
  std::vector<LocalPath> files(fs::recursive_directory_iterator(staging), {});
  for (const StagedDataset::Move& move : staged.moves) files.push_back(move.to);
  for (const LocalPath& file : files) {
    const LocalPath link = destination / *file.lexically_relative(staging).begin();
    if (fs::is_directory(file) || file.extension() == ".mp4" || !fs::is_symlink(link) || !fs::is_directory(link))
      continue;
    const LocalPath other = fs::canonical(link).parent_path() / staged.last_entry;
    if (!fs::exists(other) || fs::equivalent(other, destination / staged.last_entry)) continue;
    throw Error(ErrorKind::Io, "this link leads into the dataset in {}, which new files would damage",
                fs::canonical(link).parent_path().string())
        .at({.file = link})
        .advise("Append to that dataset, or replace the link with a copy of its folder.");
  }
}

/// A file that is replaced keeps its mode, and a new one is no more open than the most private of those.
void keep_permissions(const LocalPath& staging, const StagedDataset& staged, const LocalPath& destination) {
  fs::perms withheld = fs::perms::none;
  std::map<LocalPath, fs::perms> kept;
  for (const std::string& name : staged.replaced) {
    const fs::file_status old = fs::status(destination / name);
    if (!fs::is_regular_file(old)) continue;
    kept[staging / name] = old.permissions();
    withheld |= ~old.permissions() & (fs::perms::group_all | fs::perms::others_all);
  }
  const auto set_mode = [&](const LocalPath& file, const LocalPath& staged_as) {
    // Some file systems have no modes.
    std::error_code ignored;
    const auto own = kept.find(staged_as);
    fs::permissions(file, own != kept.end() ? own->second : fs::status(file).permissions() & ~withheld, ignored);
  };
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(staging)) {
    if (entry.is_regular_file()) set_mode(entry, entry);
  }
  for (const StagedDataset::Move& move : staged.moves) set_mode(move.from, move.to);
}

/// An old dataset stops being one with the first move, and the new one starts with the last.
Journal list_moves(const Plan& plan, const StagedDataset& staged, const LocalPath& staging, const WorkFolder& folder) {
  const LocalPath& destination = folder.destination();
  const LocalPath last_entry = destination / staged.last_entry;
  Journal journal = folder.begin_journal();
  std::set<LocalPath> entries;
  for (const StagedDataset::Move& move : staged.moves) {
    fs::create_directories(move.to.parent_path());
    journal.move(move.from, move.to);
    if (move.to.parent_path() == staging) entries.insert(move.to);
  }
  entries.insert(fs::directory_iterator(staging), {});

  std::set<LocalPath> replaceable;
  if (plan.spec.existing) {
    refuse_shared_folders(staging, staged, destination);
    keep_permissions(staging, staged, destination);
    for (const std::string& name : staged.replaced) replaceable.insert(destination / name);
  } else {
    std::vector<LocalPath> old_files = sort_out(destination, plan.spec.documents).own;
    std::ranges::stable_partition(old_files, [&](const LocalPath& file) { return is_within(file, last_entry); });
    for (const LocalPath& file : old_files) journal.remove(file);
  }
  for (const LocalPath& entry : entries) journal.add(entry, destination / entry.filename(), replaceable);
  if (!staged.last_entry.empty()) journal.end_with(last_entry);
  return journal;
}

}  // namespace

std::vector<Part> share_of(const std::vector<Part>& parts, const Shard& shard) {
  if (shard.index < 0 || shard.index >= shard.count || shard.count > (1 << 24)) {
    throw Error(ErrorKind::Usage, "there is no shard {} of {}", shard.index, shard.count)
        .advise("Shards count from 0.");
  }
  const auto start = [&](int64_t index) { return parts.begin() + index * std::ssize(parts) / shard.count; };
  return {start(shard.index), start(shard.index + 1)};
}

WriteSummary summarise_parts(const Plan& plan, const std::vector<Part>& parts, const WorkFolder& folder) {
  return summarise(plan, records_of(plan, parts, folder));
}

WriteSummary finish_parts(const Plan& plan, const Writer& writer, WorkFolder& folder, const Resources& resources,
                          const Provenance& provenance) try {
  std::vector<PartRecord> records = records_of(plan, plan.parts, folder);
  WriteSummary summary = summarise(plan, records);
  std::vector<Receipt> receipts;
  receipts.reserve(records.size());
  for (PartRecord& record : records) receipts.push_back(std::move(record.receipt));

  const LocalPath staging = folder.begin_staging();
  const StagedDataset staged = writer.finish(receipts, staging, resources);
  if (plan.spec.existing || !fs::exists(staging / kCardName)) write_card(plan.spec.info, plan.spec.documents, staging);
  Journal journal = list_moves(plan, staged, staging, folder);
  if (provenance.consume) provenance.consume(journal);
  require_destination_as_planned(plan, folder.destination());
  folder.publish(journal);
  summary.is_whole = true;
  return summary;
} catch (const Error& error) {
  // The same job would be refused again, and no other could use its parts.
  if (error.code() == kEmptySplit) folder.start_again();
  throw;
}

WriteSummary resume_publishing(WorkFolder& folder) {
  folder.lock_all();
  const Plan plan = plan_from_json(folder.plan());
  folder.resume_publishing();
  const DatasetInfo info = describe_dataset(Path::parse(folder.destination().string()), ReadOptions());
  const int64_t episodes = plan.spec.info.episodes().value_or(0);
  const bool appended = plan.conditions.contains(kExistingFiles);
  WriteSummary summary{.target = info.target,
                       .episodes = episodes,
                       .steps = (appended ? plan.spec.info : info).steps().value_or(0),
                       .resumed_episodes = episodes,
                       .is_whole = true};
  if (appended) {
    summary.earlier_episodes = info.episodes().value_or(episodes) - episodes;
    summary.earlier_steps = info.steps() ? std::optional(*info.steps() - summary.steps) : std::nullopt;
  }
  return summary;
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
      if (folder.is_publishing()) return resume_publishing(folder);
      refuse_recording(path.key());
      Plan plan = plan_from_json(folder.plan());
      require_destination_as_planned(plan, path.key());
      if (plan.conditions.contains(kExistingFiles)) {
        plan.spec.existing = open_for_append(path.key(), plan.target, resources, findings);
      }
      plan.spec.findings = std::move(findings);
      assign_known(format_options(FormatOption::Use::Writing, plan.spec.format), plan.conditions);
      return finish_parts(plan, *find_target(plan.target).make_writer(plan.spec), folder, resources);
    });
  });
}

}  // namespace robospool
