#include "jobs/dry_run.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <set>

#include "base/text.h"
#include "formats/registry.h"
#include "jobs/write/plan.h"
#include "model/feature_roles.h"
#include "views/episodes.h"
#include "views/recipe/reading.h"

namespace robospool {
namespace {

/// Trials grow by this factor until one has taken this long or written this much.
constexpr int64_t kTrialGrowth = 4;
constexpr double kEnoughSeconds = 1;
constexpr int64_t kEnoughBytes = 50'000'000;
constexpr double kMostSeconds = 10;
constexpr int kFolderDepth = 8;

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::error_code unusable;
    const LocalPath parent = std::filesystem::temp_directory_path(unusable);
    path_ = parent / "robospool-trial-XXXXXX";
    if (unusable || mkdtemp(path_.data()) == nullptr) {
      throw system_error(unusable ? unusable.value() : errno, "cannot make a folder for the trial in $TMPDIR");
    }
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  LocalPath path() const { return path_; }

 private:
  std::string path_;
};

struct Trial {
  WriteSummary summary;
  /// As the target's reader finds it.
  Schema written;
  double bytes = 0;
  double seconds = 0;
  /// The share of the source's bytes that its episodes have.
  double share = 0;
};

/// A trial writes a new dataset. For an append, that is one in the format and the codings of the existing one.
WriteOptions options_for_trial(WriteOptions options, const Plan& plan, const Schema& source) {
  options.target = plan.target;
  options.append = false;
  if (!plan.spec.existing) return options;
  for (const Feature& feature : plan.spec.info.schema.features) {
    const auto position = source.find(feature.name, feature.scope);
    if (!feature.camera || !position || source.features[*position].camera->coding == feature.camera->coding) continue;
    options.coding.codecs.push_back(fmt::format("{}={}", feature.name, to_string(feature.camera->coding.value())));
  }
  return options;
}

/// Converts `count` episodes, spread evenly over the dataset.
Trial run_trial(const DatasetPtr& dataset, int64_t count, WriteOptions options, const ReadOptions& reading) {
  std::vector<EpisodeGroup> groups = groups_of(*dataset);
  if (count < dataset->size()) {
    groups = {{"train"}};
    for (int64_t i = 0; i < count; ++i) groups[0].episodes.push_back((2 * i + 1) * dataset->size() / (2 * count));
  }
  const DatasetPtr sample = select_episodes(dataset, groups);
  const TemporaryFolder folder;
  options.destination = folder.path() / "trial";
  options.shard.reset();
  // Otherwise a small trial of a job without pictures to code would be one part, on one thread.
  if (count < dataset->size()) options.part_episodes = std::max<int64_t>(1, count / options.resources.threads);

  const auto started = std::chrono::steady_clock::now();
  Trial trial{write_dataset(sample, {}, options)};
  trial.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
  const Path written = Path::parse(options.destination.string());
  for (const Entry& entry : written.list(kFolderDepth)) trial.bytes += static_cast<double>(entry.size);
  trial.written =
      describe_dataset(written, {.index = IndexStore(folder.path() / "index"), .resources = reading.resources}).schema;

  const double all_bytes = static_cast<double>(dataset->info().bytes.value_or(0));
  const double own_bytes = static_cast<double>(sample->info().bytes.value_or(0));
  trial.share = all_bytes > 0 && own_bytes > 0 ? own_bytes / all_bytes : static_cast<double>(count) / dataset->size();
  return trial;
}

/// A cost at `steps`, on the line through two trials. That keeps what any job costs from being multiplied.
double extrapolate(const Trial& small, const Trial& large, double Trial::* cost, int64_t steps) {
  const auto more_steps = static_cast<double>(large.summary.steps - small.summary.steps);
  const double average = large.*cost / static_cast<double>(std::max<int64_t>(1, large.summary.steps));
  const double slope = more_steps > 0 ? (large.*cost - small.*cost) / more_steps : 0;
  return large.*cost +
         (slope > 0 ? std::min(slope, average) : average) * static_cast<double>(steps - large.summary.steps);
}

std::string stored_name_of(const Feature& feature) {
  return feature.stored_name.empty() ? feature.name : feature.stored_name;
}

std::string fate_of_camera(const Feature& camera, const WriteSummary& summary) {
  const auto& outcome = *std::ranges::find(summary.cameras, camera.name, &WriteSummary::CameraOutcome::name);
  if (outcome.recoded == 0) return fmt::format("copied ({})", to_string(outcome.coding));
  const bool is_partly_copied =
      outcome.recoded < summary.episodes && outcome.coding == camera.camera->coding && !camera.camera->is_edited;
  const std::string from = camera.camera->coding ? fmt::format(" from {}", to_string(*camera.camera->coding)) : "";
  return fmt::format("{}{}encoded{} as {}, {} loss", is_partly_copied ? "in some episodes " : "",
                     camera.camera->is_edited ? "edited and " : "", from, to_string(outcome.coding),
                     outcome.is_lossy ? "with" : "without");
}

std::string fate_of_values(const Feature& feature, const Target& target) {
  const Role role = role_of(feature);
  const bool is_place = role == Role::RowNumber || role == Role::EpisodeNumber || role == Role::TaskNumber;
  const bool is_the_formats = std::ranges::count(format_of(target).made_up_features, feature.name) > 0;
  if (is_place && is_the_formats && feature.declaration(target.format) != nullptr) return "renumbered";
  if (!feature.added_for.empty() && is_bookkeeping(role)) return "added for " + target.format;
  return feature.stored_name.empty() ? "derived" : "copied";
}

/// One for each feature of `schema`, in its order, and then those that the writer adds.
std::vector<FeatureFate> fates_of(const Schema& schema, const Target& target, const Trial& trial) {
  std::vector<FeatureFate> fates;
  std::set<size_t> told;
  for (const Feature& feature : schema.features) {
    const bool is_written = feature.added_for.empty() || feature.added_for == target.format;
    if (!is_written) {
      fates.push_back({feature.stored_name, "", "left out: it was only made for " + feature.added_for});
      continue;
    }
    const auto position = trial.written.find(feature.name, feature.scope);
    if (position) told.insert(*position);
    fates.push_back({feature.stored_name, stored_name_of(position ? trial.written.features[*position] : feature),
                     feature.camera ? fate_of_camera(feature, trial.summary) : fate_of_values(feature, target)});
    if (feature.scope == Scope::Episode) fates.back().how += ", once an episode";
  }
  for (size_t i = 0; i < trial.written.features.size(); ++i) {
    if (!told.contains(i))
      fates.push_back({"", stored_name_of(trial.written.features[i]), "added for " + target.format});
  }
  return fates;
}

/// The sources' features that the view does not have.
void add_lost(const std::vector<Path>& sources, const Schema& schema, ReadOptions reading,
              std::vector<FeatureFate>& fates) {
  reading.findings = std::make_shared<Findings>();
  std::set<std::string> told;
  for (const FeatureFate& fate : fates) told.insert(fate.from);
  for (const Path& source : sources) {
    const DatasetPtr original = open_dataset(source, reading);
    for (const Feature& feature : original->schema().features) {
      if (schema.find(feature.name, feature.scope) || !told.insert(feature.stored_name).second) continue;
      fates.push_back({feature.stored_name, "", "left out"});
    }
  }
}

}  // namespace

Forecast forecast_conversion(const std::vector<Path>& sources, const ViewOptions& view, const ReadOptions& reading,
                             const WriteOptions& writing) {
  const Conversion conversion = open_conversion(sources, view, reading, writing);
  const DatasetPtr& dataset = conversion.dataset;
  const WriteOptions trying =
      options_for_trial(writing, plan_job(dataset, conversion.provenance, writing), dataset->schema());

  // Starting at a few episodes keeps a lone empty one from failing a trial that the whole job would pass.
  int64_t count = std::min(kTrialGrowth / 2, dataset->size());
  Trial large = run_trial(dataset, count, trying, reading);
  Trial small;
  while (count < dataset->size()) {
    count = std::min(count * kTrialGrowth, dataset->size());
    small = std::exchange(large, run_trial(dataset, count, trying, reading));
    // With fewer episodes than threads, more of them take no longer, and the line would be flat.
    const bool fills_threads = small.summary.episodes >= writing.resources.threads || large.seconds >= kMostSeconds;
    if (fills_threads && (large.seconds >= kEnoughSeconds || large.bytes >= kEnoughBytes)) break;
  }

  const Target& target = find_target(large.summary.target);
  const std::optional<int64_t> steps = count == dataset->size() ? large.summary.steps : dataset->info().steps();
  Forecast forecast{.target = target.name,
                    .splits = dataset->info().splits,
                    .episodes = dataset->size(),
                    .steps = steps ? *steps : std::llround(static_cast<double>(large.summary.steps) / large.share),
                    .are_steps_exact = steps.has_value(),
                    .features = fates_of(dataset->schema(), target, large),
                    .trial_episodes = count};
  forecast.bytes = std::llround(extrapolate(small, large, &Trial::bytes, forecast.steps));
  forecast.seconds = extrapolate(small, large, &Trial::seconds, forecast.steps);
  const auto task = dataset->schema().task_position();
  if (task && edits_tasks(view)) forecast.features[*task].how = "set or reworded";
  add_lost(sources, dataset->schema(), with_layout_of(view.recipe, reading), forecast.features);
  return forecast;
}

}  // namespace robospool
