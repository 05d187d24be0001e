#include "jobs/record/saved_episodes.h"

#include "base/interrupt.h"
#include "formats/registry.h"
#include "model/recording.h"
#include "model/segments.h"

namespace robospool {
namespace {

class SavedEpisode final : public Dataset {
 public:
  SavedEpisode(Path folder, ReadOptions options) : folder_(std::move(folder)), options_(std::move(options)) {
    const DatasetPtr opened = open();
    if (opened->size() != 1) throw Error(ErrorKind::Corrupt, "it holds {} episodes, not one", opened->size());
    info_ = opened->info();
    extent_ = {opened->length(0), opened->extent(0).bytes};
  }

  Episode read(int64_t /*episode*/, const ReadRequest& request) const override {
    return within({.file = folder_.str()}, [&] { return open()->read(0, request); });
  }
  Extent extent(int64_t /*episode*/) const override { return extent_; }

 private:
  DatasetPtr open() const { return open_dataset(folder_, options_); }

  const Path folder_;
  const ReadOptions options_;
  Extent extent_;
};

}  // namespace

SavedEpisodes open_saved_episodes(const Path& destination, std::string target, const std::string& split,
                                  const ReadOptions& options) {
  std::vector<DatasetPtr> episodes;
  Documents documents;
  for (const auto& [number, folder] : saved_episodes(destination)) {
    check_interrupt();
    try {
      const DatasetInfo& info = episodes.emplace_back(std::make_shared<SavedEpisode>(folder, options))->info();
      if (target.empty()) target = info.target;
      // What is left of one format's files may pass for another's.
      if (info.target != target || info.root != folder)
        throw Error(ErrorKind::Corrupt, "it is not a whole episode in the {} format", target);
      collect_documents(folder, info, documents, *options.findings);
    } catch (const Error& error) {
      if (!is_about_the_data(error)) throw;
      throw Error(error.kind(), "{}", error.cause())
          .at(error.place())
          .at({.file = folder.str()})
          .advise("To go on without this episode, move " + folder.str() + " away.");
    }
  }
  DatasetInfo info = episodes.front()->info();
  info.splits = {{.name = split.empty() ? info.splits.front().name : split, .episodes = std::ssize(episodes)}};
  info.bytes.reset();
  info.credits = episodes.back()->info().credits;
  for (const DatasetPtr& episode : episodes) {
    for (const Feature& feature : episode->schema().features) {
      if (may_be_absent(feature) && !info.schema.find(feature.name, feature.scope)) {
        info.schema.features.push_back(feature);
      }
    }
  }
  return {concatenate_datasets(std::move(info), std::move(episodes)), std::move(documents)};
}

}  // namespace robospool
