#include "formats/folders/dataset.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "arrays/features.h"
#include "base/limits.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "formats/folders/columns.h"
#include "formats/folders/layouts.h"
#include "formats/folders/names.h"
#include "formats/folders/steps.h"
#include "model/columns.h"
#include "model/customary_names.h"
#include "statistics/quantile.h"

namespace robospool::folders {
namespace {

constexpr int64_t kMostCachedBytes = int64_t{1} << 30;
constexpr int64_t kEpisodesAtOnce = 64;
/// The first so many episodes that have a rate set the dataset's.
constexpr size_t kRatesSampled = 5;
constexpr int64_t kEpisodesSearchedForRate = 50;
constexpr double kMostRateDrift = 0.15;

ArrayFiles array_files_of(const Path& root, const Listing& listing, arrays::FileSet::Opener opener,
                          const Resources& resources) {
  ArrayFiles found;
  std::vector<Path> paths;
  const auto add = [&](const Path& path) {
    if (found.positions.emplace(path.str(), paths.size()).second) paths.push_back(path);
  };
  if (listing.layout == Layout::DiffusionPolicy) add(root / kReplayBuffer);
  for (const EpisodeFiles& episode : listing.episodes) {
    for (const Source& source : episode.sources) {
      if (source.is_arrays()) add(source.path);
    }
  }
  found.files = std::make_shared<arrays::FileSet>(std::move(paths), opener, resources);
  return found;
}

/// Whether the frames are other than the video's own from its first on, so that its packets cannot simply be copied.
bool is_recut(const Series& series) {
  for (int64_t step = 0; step < std::ssize(series.picks); ++step) {
    if (series.picks[step] != step) return true;
  }
  return false;
}

class FolderDataset final : public Dataset {
 public:
  FolderDataset(const Path& root, Listing listing, const SourceOptions& source, arrays::FileSet::Opener opener,
                const ReadOptions& options)
      : arrays_(array_files_of(root, listing, opener, options.resources)),
        rules_(rules_for(root, listing, arrays_, source)),
        episodes_(std::move(listing.episodes)),
        cache_(
            std::min(options.resources.memory / 2, kMostCachedBytes),
            [](const Contents& contents) { return contents.memory; }, options.resources.threads) {
    names_tables_ = std::ranges::any_of(episodes_, [](const EpisodeFiles& episode) {
      return std::ranges::count_if(episode.sources, &Source::is_data_table) > 1;
    });
    info_ = {.format = "folders", .version = rules_->name, .root = root, .name = root.name(), .bytes = 0};
    info_.fps = source.rate ? source.rate : rules_->fps ? rules_->fps : measure_rate();
    info_.fps_is_inferred = info_.fps && !source.rate;
    left_out_ = std::move(listing.left_out);
    index(options);
  }

  Extent extent(int64_t episode) const override { return extents_.at(episode); }

  Episode read(int64_t number, const ReadRequest& request) const override {
    return read_span(number, {0, length(number)}, request);
  }

  Episode read_span(int64_t number, const StepRange& wanted, const ReadRequest& request) const override {
    const int64_t first = std::clamp<int64_t>(wanted.first, 0, length(number));
    const StepRange steps{first, std::clamp(wanted.end(), first, length(number)) - first};
    const EpisodeFiles& files = episodes_.at(number);
    if (const auto fault = faults_.find(number); fault != faults_.end()) {
      const Error& error = fault->second;
      throw Error(error.kind(), "{}", error.cause())
          .at(error.place())
          .classify(error.code())
          .advise(fmt::format("--drop-episodes {} leaves it out.{}{}", number, error.advice().empty() ? "" : "\n",
                              error.advice()));
    }
    Episode episode{steps.count, std::vector<Column>(schema().features.size())};
    std::shared_ptr<const Contents> contents;
    for (size_t i = 0; i < episode.columns.size(); ++i) {
      if (!request.wants(i)) continue;
      if (i + 1 == episode.columns.size()) {
        episode.columns[i].values = text_column(std::vector<std::string_view>{files.name});
        continue;
      }
      Findings unheard;
      if (!contents) contents = cache_.get(number, [&] { return load(number, unheard); });
      const Feature& feature = stored_[i];
      within({.file = files.folder.str(), .episode = number, .feature = feature.name}, [&] {
        episode.columns[i] = read_column(*contents, feature, number, steps, request.access == Access::Sparse);
      });
    }
    return episode;
  }

 private:
  Contents load_unmatched(int64_t number) const {
    const EpisodeFiles& files = episodes_[number];
    Contents contents = read_contents(files, arrays_, rules_->options);
    rules_->amend(contents, files);
    name_features(contents, files, names_tables_);
    if (rules_->uses_clocks) find_clocks(contents, rules_->options);
    return contents;
  }

  std::shared_ptr<const Contents> load(int64_t number, Findings& findings) const {
    const Place place{.file = episodes_[number].folder.str(), .episode = number};
    return within(place, [&] {
      Contents contents = load_unmatched(number);
      const std::optional<double> own = rules_->uses_clocks ? natural_rate(contents) : std::nullopt;
      rules_->match(contents, info_.fps, place, findings);
      if (contents.length == 0) {
        const auto broken =
            std::ranges::find_if(contents.series, [](const Series& one) { return one.fault.has_value(); });
        throw broken != contents.series.end() ? *broken->fault : Error(ErrorKind::Corrupt, "it has no steps");
      }
      const bool is_row_for_row =
          std::ranges::all_of(contents.series, [](const Series& one) { return one.picks.empty(); });
      if (is_row_for_row && own && info_.fps && std::abs(*own / *info_.fps - 1) > kMostRateDrift) {
        findings.warn("episode-rate-differs", place, "it was recorded at {:g} steps a second, and the dataset has {:g}",
                      *own, *info_.fps);
      }
      return std::make_shared<const Contents>(std::move(contents));
    });
  }

  std::optional<double> measure_rate() const {
    std::vector<double> rates;
    const int64_t count = std::min(std::ssize(episodes_), kEpisodesSearchedForRate);
    for (int64_t number = 0; number < count && rates.size() < kRatesSampled; ++number) {
      try {
        Contents contents = load_unmatched(number);
        if (const auto rate = natural_rate(contents)) rates.push_back(*rate);
      } catch (const Error& error) {
        // Indexing reports it.
        if (!is_about_the_data(error)) throw;
      }
    }
    return rates.empty() ? std::nullopt : std::optional(median_of(std::move(rates)));
  }

  using EpisodesByShape = std::map<Shape, std::vector<int64_t>>;

  /// How the episodes have one feature.
  struct FeatureUsage {
    std::vector<int64_t> holders;
    EpisodesByShape shapes;
    bool is_listed = false;
  };

  struct Loaded {
    std::shared_ptr<const Contents> contents;
    std::optional<Error> fault;
    Findings findings;
  };

  void index(const ReadOptions& options) {
    Progress progress("Opening", std::ssize(episodes_));
    for (int64_t first = 0; first < std::ssize(episodes_); first += kEpisodesAtOnce) {
      std::vector<Loaded> batch(std::min(kEpisodesAtOnce, std::ssize(episodes_) - first));
      parallel_for(std::ssize(batch), options.resources.threads, [&](int64_t i) {
        try {
          batch[i].contents = cache_.get(first + i, [&] { return load(first + i, batch[i].findings); });
        } catch (const Error& error) {
          if (!is_about_the_data(error)) throw;
          batch[i].fault = error;
        }
        progress.advance();
      });
      for (const Loaded& loaded : batch) take_in(loaded, *options.findings);
    }
    if (info_.schema.features.empty())
      throw faults_.empty() ? Error(ErrorKind::Corrupt, "it has no episodes") : faults_.begin()->second;
    for (const auto& [number, fault] : faults_) {
      options.findings->warn(fault.code().empty() ? "file-unreadable" : fault.code(), fault.place(),
                             "{}; it counts as an episode without steps", fault.cause());
    }
    finish_schema(*options.findings);
    int64_t steps = 0;
    for (const Extent& one : extents_) steps += one.steps.value_or(0);
    info_.splits = {{"train", std::ssize(episodes_), steps}};
    report_left_out(*options.findings);
  }

  /// An episode that cannot be read keeps its number but has no steps, so the loader passes over it.
  void take_in(const Loaded& loaded, Findings& findings) {
    const int64_t number = std::ssize(extents_);
    Extent& extent = extents_.emplace_back(Extent{loaded.contents ? loaded.contents->length : 0});
    for (const Source& source : episodes_[number].sources) {
      if (source.kind != Source::Kind::Unread) extent.bytes += source.bytes;
    }
    *info_.bytes += extent.bytes;
    for (Finding& finding : loaded.findings.all()) findings.add(std::move(finding));
    if (loaded.fault) {
      faults_.emplace(number, *loaded.fault);
      return;
    }
    std::ranges::copy(loaded.contents->left_out, std::back_inserter(left_out_));
    sound_.push_back(number);
    for (const Series& series : loaded.contents->series) {
      declare(series, number);
      if (series.time_name && series.clock) compare_unit(series, number, findings);
      if (!series.fault) continue;
      findings.warn(series.fault->code(), {series.file.str(), {}, number, {}, series.feature.name},
                    "{}, so it cannot be read", series.fault->cause());
    }
  }

  void compare_unit(const Series& times, int64_t number, Findings& findings) {
    if (!times.clock->unit ||
        units_.try_emplace(times.feature.name, *times.clock->unit).first->second == *times.clock->unit)
      return;
    findings.warn("clock-irregular", {times.file.str(), {}, number, {}, times.feature.name},
                  "its unit is {:g} s here and {:g} s in earlier episodes, and the numbers stay as stored",
                  *times.clock->unit / 1e9, units_[times.feature.name] / 1e9);
  }

  void declare(const Series& series, int64_t number) {
    std::vector<Feature>& features = info_.schema.features;
    const auto [known, is_new] = positions_.try_emplace({series.feature.scope, series.feature.name}, features.size());
    if (is_new) {
      limits::check(std::ssize(features), limits::kFeatures, "the number of features");
      features.push_back(series.feature);
      usages_.emplace_back();
    }
    Feature& feature = features[known->second];
    FeatureUsage& usage = usages_[known->second];
    usage.holders.push_back(number);
    usage.is_listed |= !series.bounds.empty();
    if (!series.is_field() && !feature.camera) usage.shapes[series.feature.shape].push_back(number);
    if (feature.camera) {
      feature.camera->is_recut |= series.video && is_recut(series);
    } else {
      arrays::widen(feature, series.feature.dtype, series.feature.shape);
    }
  }

  /// The number of objects in a scene may differ between episodes, but a policy's inputs and outputs may not.
  void settle_shape(Feature& feature, const EpisodesByShape& shapes, Findings& findings) const {
    const auto usual = std::ranges::max_element(
        shapes, {}, [](const auto& one) { return std::pair(one.second.size(), -one.second.front()); });
    const bool must_agree = feature.name == kMainAction || feature.name == kMainState;
    if (must_agree) feature.shape = usual->first;
    for (const auto& [shape, numbers] : shapes) {
      if (shape == usual->first) continue;
      for (const int64_t number : numbers) {
        findings.warn(must_agree ? "feature-shape-mismatch" : "feature-shape-varies",
                      {episodes_[number].folder.str(), {}, number, {}, feature.name},
                      "its shape is {} here, and {} in {}", to_string(shape), to_string(usual->first),
                      counted(std::ssize(usual->second), "other episode"));
      }
    }
  }

  void finish_schema(Findings& findings) {
    Schema& own = info_.schema;
    for (size_t i = 0; i < own.features.size(); ++i) {
      Feature& feature = own.features[i];
      const auto& [holders, shapes, is_listed] = usages_[i];
      if (shapes.size() > 1) settle_shape(feature, shapes, findings);
      stored_.push_back(feature);
      if (is_listed) {
        feature.shape.insert(feature.shape.begin(), -1);
        feature.element_names = nullptr;
      }
      if (feature.scope == Scope::Episode || holders.size() == sound_.size()) continue;
      const int64_t lacking = *std::ranges::mismatch(sound_, holders).in1;
      findings.warn("file-missing", {episodes_[lacking].folder.str(), {}, lacking, {}, own.features[i].name},
                    "only {} of {} have it, and not this one", holders.size(), counted(std::ssize(sound_), "episode"));
    }
    usages_.clear();
    for (const auto& entry : rules_->options.policies) {
      const auto matches = [&](const Feature& one) { return matches_glob(entry.first, one.name); };
      if (std::ranges::any_of(own.features, matches)) continue;
      throw Error(ErrorKind::Usage, "the recipe's `align` names '{}', and there is no such feature", entry.first)
          .advise("`robospool inspect` lists the features.");
    }
    const auto task = own.find(rules_->task, Scope::Episode);
    own.task = !rules_->task.empty() && task && own.features[*task].is_scalar_text() ? rules_->task
                                                                                     : guess_task_feature(own.features);
    own.features.push_back({.name = "source_episode", .scope = Scope::Episode, .dtype = DType::String});
  }

  void report_left_out(Findings& findings) {
    if (left_out_.empty()) return;
    std::set<std::string> names;
    std::string list;
    for (const Path& path : left_out_) {
      if (names.insert(path.name()).second) list += (list.empty() ? "" : ", ") + path.relative_to(info_.root);
    }
    findings.warn("file-left-out", {.file = info_.root.str()}, "no feature comes from {}: {}",
                  counted(std::ssize(left_out_), "file"), shortened(list, 400));
    left_out_.clear();
  }

  const ArrayFiles arrays_;
  const std::unique_ptr<const LayoutRules> rules_;
  const std::vector<EpisodeFiles> episodes_;
  mutable LruCache<int64_t, Contents> cache_;
  bool names_tables_ = false;
  std::vector<Extent> extents_;
  std::map<int64_t, Error> faults_;
  /// The features as one row has them. They differ from the schema's where a step has a list of rows.
  std::vector<Feature> stored_;

  // Only while it opens: the episodes that can be read, and how they have each feature.
  std::vector<int64_t> sound_;
  std::vector<FeatureUsage> usages_;
  std::map<std::pair<Scope, std::string>, size_t> positions_;
  std::map<std::string, double> units_;
  std::vector<Path> left_out_;
};

}  // namespace

DatasetPtr open_episodes(const Path& root, Listing listing, const SourceOptions& source, arrays::FileSet::Opener opener,
                         const ReadOptions& options) {
  return std::make_shared<FolderDataset>(root, std::move(listing), source, opener, options);
}

}  // namespace robospool::folders
