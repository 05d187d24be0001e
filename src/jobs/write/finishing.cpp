#include "jobs/write/finishing.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/output.h"
#include "base/path.h"
#include "base/text.h"
#include "formats/registry.h"
#include "jobs/write/append.h"
#include "jobs/write/destination.h"
#include "model/rewriting_writer.h"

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

std::vector<PartRecord> records_of(const Plan& plan, const std::vector<Part>& parts, WorkFolder& folder) {
  std::vector<PartRecord> records;
  std::vector<int64_t> missing;
  std::vector<std::optional<PartRecord>> found = folder.find(parts);
  for (size_t i = 0; i < parts.size(); ++i) {
    if (std::optional<PartRecord>& record = found[i]) {
      records.push_back(std::move(*record));
    } else {
      missing.push_back(parts[i].number);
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

}  // namespace

void require_destination_as_planned(const Plan& plan, const Path& destination) {
  const std::string planned = text_member(plan.conditions, kExistingFiles);
  const bool is_as_planned = planned.empty() ? plan.may_replace || !is_dataset(destination)
                                             : planned == fingerprint_of_destination(destination.key());
  if (is_as_planned) return;
  throw Error(ErrorKind::Io, "the dataset here is not as it was when this job began")
      .at({.file = destination.str()})
      .advise(planned.empty() ? "Move it away, or run the convert command with --overwrite."
                              : "Run the convert command again.");
}

std::vector<Part> share_of(const std::vector<Part>& parts, const Shard& shard) {
  if (shard.index < 0 || shard.index >= shard.count || shard.count > (1 << 24)) {
    throw Error(ErrorKind::Usage, "there is no shard {} of {}", shard.index, shard.count)
        .advise("Shards count from 0.");
  }
  const auto start = [&](int64_t index) { return parts.begin() + index * std::ssize(parts) / shard.count; };
  return {start(shard.index), start(shard.index + 1)};
}

WriteSummary summarise_parts(const Plan& plan, const std::vector<Part>& parts, WorkFolder& folder) {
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
  const auto* rewriter = dynamic_cast<const RewritingWriter*>(&writer);
  const HandOver hand_over = [&](const LocalPath& file) { folder.hand_over(file); };
  Publication publication{.staged = rewriter != nullptr
                                        ? rewriter->finish_handing_over(receipts, staging, resources, hand_over)
                                        : writer.finish(receipts, staging, resources),
                          .appends = plan.spec.existing != nullptr,
                          .consume = provenance.consume};
  if (plan.spec.existing || !fs::exists(staging / kCardName)) write_card(plan.spec.info, plan.spec.documents, staging);
  const Path destination = Path::parse(folder.destination().string());
  if (!publication.appends) publication.old_files = sort_out(destination, plan.spec.documents).own;
  require_destination_as_planned(plan, destination);
  summary.bytes = folder.publish(publication);
  summary.is_whole = true;
  return summary;
} catch (const Error& error) {
  // The same job would be refused again, and no other could use its parts.
  if (error.code() == kEmptySplit) folder.start_again();
  throw;
}

WriteSummary resume_publishing(WorkFolder& folder) {
  folder.lock_all();
  const Json stored = folder.plan();
  // A push has no plan.
  Plan plan = stored.empty() ? Plan() : plan_from_json(stored);
  folder.resume_publishing();
  const DatasetInfo info = describe_dataset(Path::parse(folder.destination().string()), ReadOptions());
  if (stored.empty()) plan.spec.info = info;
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
    const Path path = folder_or_bucket(destination);
    return within({.file = path.str()}, [&] {
      if (!WorkFolder::exists_in(path)) {
        throw Error(ErrorKind::Missing, "{}",
                    is_dataset(path) ? "this dataset is already finished" : "there is no conversion to finish here");
      }
      const auto opened = WorkFolder::open(path.key(), resources.threads);
      WorkFolder& folder = *opened;
      folder.lock_all();
      if (folder.is_publishing()) return resume_publishing(folder);
      refuse_recording(path);
      Plan plan = plan_from_json(folder.plan());
      require_destination_as_planned(plan, path);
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
