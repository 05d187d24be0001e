#include "formats/rlds/check/episodes.h"

#include <algorithm>

#include "base/text.h"
#include "formats/rlds/write/encode.h"
#include "model/columns.h"

namespace robospool::rlds {
namespace {

class CheckedDataset : public Dataset {
 public:
  CheckedDataset(DatasetPtr source, std::shared_ptr<Findings> findings)
      : source_(std::move(source)), findings_(std::move(findings)) {
    info_ = source_->info();
  }

  Episode read(int64_t number, const ReadRequest& request) const override {
    Episode episode = source_->read(number, request);
    try {
      for (const Column& column : episode.columns) check_pictures(column.clip, request.access);
    } catch (const Error&) {
      // A checksum that fails is the cause, and is thrown in its place.
      if (request.access == Access::Sparse) source_->read(number, request_for(schema(), {}, Access::Whole));
      throw;
    }
    check_flag(episode, number, "is_first", 0);
    check_flag(episode, number, "is_last", episode.length - 1);
    return episode;
  }

  Extent extent(int64_t episode) const override { return source_->extent(episode); }
  int64_t length(int64_t episode) const override { return source_->length(episode); }

 private:
  static void check_pictures(const Clip& clip, Access access) {
    if (clip.size() == 0 || clip.coding() == Coding::Raw) return;
    const PictureShape& declared = clip.stored_shape();
    for (int64_t step = 0; step < (access == Access::Whole ? clip.size() : 1); ++step) {
      try {
        require_readable_picture(view_of(clip.still(step)), declared.height, declared.width);
      } catch (Error& error) {
        error.at(clip.place()).at({.step = step});
        if (is_damage(error)) error.classify("picture-undecodable");
        throw;
      }
    }
  }

  void check_flag(const Episode& episode, int64_t number, const std::string& flag, int64_t step) const {
    const auto position = schema().find(flag, Scope::Step);
    if (!position || !episode.columns[*position].values || episode.length == 0) return;
    const Feature& feature = schema().features[*position];
    if (feature.dtype != DType::Bool || !feature.shape.empty()) return;
    const std::vector<double> values = numbers_as_doubles(episode.columns[*position].values);
    const auto raised = std::ranges::count(values, 1);
    if (raised == 1 && values[step] == 1) return;
    findings_->warn("episode-flags-wrong", {.episode = number, .feature = flag},
                    "it should be true at the {} step alone, but is true at {}", step == 0 ? "first" : "last",
                    raised == 1 ? "another" : counted(raised, "step"));
  }

  const DatasetPtr source_;
  const std::shared_ptr<Findings> findings_;
};

}  // namespace

DatasetPtr with_episode_checks(DatasetPtr source, std::shared_ptr<Findings> findings) {
  return std::make_shared<const CheckedDataset>(std::move(source), std::move(findings));
}

}  // namespace robospool::rlds
