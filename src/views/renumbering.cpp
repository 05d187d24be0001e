#include "views/renumbering.h"

#include <numeric>

#include "model/columns.h"
#include "model/conform.h"
#include "model/feature_roles.h"
#include "views/features.h"
#include "views/view.h"

namespace robospool {
namespace {

/// In another format, a column named `index` may mean anything.
bool counts_rows(const Feature& feature) {
  return role_of(feature) == Role::RowNumber &&
         (feature.declaration("lerobot") != nullptr || !feature.added_for.empty());
}

class Renumbered : public View {
 public:
  explicit Renumbered(DatasetPtr source) : View(std::move(source)) {
    for (const Split& split : info_.splits) {
      for (int64_t position = 0, row = 0; position < *split.episodes; ++position) {
        const int64_t steps = source_->extent(std::ssize(starts_)).steps.value_or(0);
        starts_.push_back({position, row});
        row += steps;
      }
    }
  }

  Episode read(int64_t episode, const ReadRequest& request) const override {
    Episode result = source_->read(episode, request);
    for (size_t i = 0; i < result.columns.size(); ++i) {
      const Feature& feature = schema().features[i];
      if (!request.wants(i) || !(counts_rows(feature) || role_of(feature) == Role::EpisodeNumber)) continue;
      std::vector<int64_t> numbers(result.length, starts_.at(episode).position);
      if (counts_rows(feature)) std::iota(numbers.begin(), numbers.end(), starts_[episode].row);
      result.columns[i].values = within({.episode = episode, .feature = feature.name},
                                        [&] { return conform(integer_column(numbers), feature.type()); });
    }
    return result;
  }

 private:
  /// Within an episode's split.
  struct Start {
    int64_t position;
    int64_t row;
  };

  std::vector<Start> starts_;
};

}  // namespace

DatasetPtr renumber_episodes(DatasetPtr source) {
  std::vector<bool> kept;
  for (const Feature& feature : source->schema().features)
    kept.push_back(!counts_rows(feature) || source->info().steps());
  return std::make_shared<Renumbered>(select_features(std::move(source), kept));
}

}  // namespace robospool
