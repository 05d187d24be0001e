#include "formats/hf/check/examine.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "formats/hf/episodes.h"
#include "formats/hf/open_table.h"
#include "formats/hf/reader.h"
#include "model/columns.h"

namespace robospool::hf {
namespace {

constexpr int64_t kSampledEpisodes = 8;
/// With fewer values that use all of a float32's bits, it may be chance.
constexpr int64_t kTellingValues = 8;

/// Checks every list offset, and reads past wrong ones where the numbers under them are all there.
class MendedDataset final : public Dataset {
 public:
  MendedDataset(DatasetPtr stored, std::shared_ptr<Findings> findings)
      : stored_(std::move(stored)), findings_(std::move(findings)) {
    info_ = stored_->info();
  }

  Episode read(int64_t number, const ReadRequest& request) const override {
    const auto read_as = [&](Access access) { return stored_->read(number, {request.features, access}); };
    Episode episode = mended(*findings_, number, read_as);
    for (size_t i = 0; i < episode.columns.size(); ++i) {
      const Feature& feature = schema().features[i];
      if (!request.wants(i) || !feature.camera || feature.camera->coding != Coding::Raw) continue;
      const auto clip_as = [&](Access access) {
        return stored_->read(number, request_for(schema(), {i}, access)).columns[i].clip;
      };
      const auto frame_bytes = [number, findings = findings_, whole = clip_as(Access::Whole),
                                sparse = clip_as(Access::Sparse)](int64_t frame) {
        return mended(*findings, number,
                      [&](Access access) { return (access == Access::Whole ? whole : sparse).still(frame); });
      };
      Clip& clip = episode.columns[i].clip;
      clip = Clip::of_stills(Coding::Raw, clip.shape(), clip.size(), frame_bytes).found_at(clip.place());
    }
    return episode;
  }

  Extent extent(int64_t episode) const override { return stored_->extent(episode); }

 private:
  /// A sparse read differs from a whole one only in passing over offsets, so if it succeeds they were the fault.
  template <typename Read>
  static std::invoke_result_t<Read, Access> mended(Findings& findings, int64_t episode, const Read& read) {
    try {
      return read(Access::Whole);
    } catch (const Error& error) {
      if (error.code() != "arrow-stream-damaged") throw;
      auto result = read(Access::Sparse);
      Place place = error.place();
      place.episode = episode;
      findings.error("arrow-batch-oversized", place, "a batch's list offsets are wrong, but its numbers are all there");
      return result;
    }
  }

  const DatasetPtr stored_;
  const std::shared_ptr<Findings> findings_;
};

/// Whether measurements were rounded to float32, as opposed to being short numbers such as 3 or 0.25.
bool look_narrowed(const std::vector<double>& values) {
  int64_t telling = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    const auto narrow = static_cast<float>(value);
    if (narrow != value) return false;
    telling += static_cast<int64_t>(value != std::round(value) && std::bit_cast<uint32_t>(narrow) % 2 == 1);
  }
  return telling >= kTellingValues;
}

void check_precision(const Dataset& dataset, Findings& findings) {
  const int64_t count = std::min(dataset.size(), kSampledEpisodes);
  for (size_t i = 0; i < dataset.schema().features.size(); ++i) {
    const Feature& feature = dataset.schema().features[i];
    if (feature.dtype != DType::Float64) continue;
    std::vector<double> values;
    for (int64_t sample = 0; sample < count; ++sample) {
      try {
        const Episode episode =
            dataset.read(sample * dataset.size() / count, request_for(dataset.schema(), {i}, Access::Sparse));
        std::ranges::copy(numbers_as_doubles(episode.columns[i].values), std::back_inserter(values));
      } catch (const Error& error) {
        // The job reports it when it reads the episode.
        if (!is_damage(error)) throw;
      }
    }
    if (look_narrowed(values)) {
      findings.warn("float64-narrowed", {.feature = feature.name},
                    "it is float64, but each of {} values sampled fits float32 exactly", values.size());
    }
  }
}

std::vector<EpisodeTable> readable_episode_tables(const Layout& layout, const ReadOptions& options) try {
  return read_episode_tables(layout, options);
} catch (const Error& error) {
  if (!is_damage(error)) throw;
  options.findings->warn("hf-episode-table-unusable", error.place(), "{}, so episodes are found from the columns",
                         error.cause());
  return {};
}

}  // namespace

DatasetPtr examine(const Path& root, const Examination& examination) {
  return within({.file = root.str()}, [&] {
    const ReadOptions& options = examination.reading;
    const Layout layout = find_layout(root, *options.findings);
    const std::vector<EpisodeTable> stored = readable_episode_tables(layout, options);
    const auto table = open_table(layout, stored, options, OnLoss::Report);
    const DatasetPtr dataset = dataset_of(root, layout, stored, table, options);
    check_folders(root, layout, *options.findings);
    if (layout.version == "hub_parquet") check_hub_folder(root, layout, *options.findings);
    check_declarations(layout, *table, dataset->schema(), *options.findings);
    check_precision(*dataset, *options.findings);
    return std::make_shared<const MendedDataset>(dataset, options.findings);
  });
}

}  // namespace robospool::hf
