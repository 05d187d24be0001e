// The loader's threads, for the thread sanitizer. What batches hold is tested from Python.

#include "loader/loader.h"

#include <algorithm>
#include <numeric>
#include <thread>

#include "formats/registry.h"
#include "jobs/sample/sample.h"
#include "support/scratch.h"

namespace robospool {
namespace {

constexpr int64_t kEpisodes = 5;
constexpr int64_t kSteps = 12;

/// Every byte of the batch's numbers and pictures.
std::string content_of(const Batch& batch) {
  std::string content;
  for (const BatchColumn& column : batch.columns) content += column.numbers ? view_of(column.numbers) : "";
  return content;
}

std::vector<std::string> epoch_of(const std::shared_ptr<const Loader>& loader) {
  std::vector<std::string> batches;
  Pass pass(loader, {});
  while (const auto step = pass.next()) batches.push_back(content_of(step->batch));
  return batches;
}

class LoaderThreads : public testing::TestWithParam<const char*> {
 protected:
  LoaderThreads() {
    WriteOptions writing;
    writing.destination = (scratch_ / "data").string();
    writing.part_episodes = 2;
    write_sample({.like = GetParam(), .episodes = kEpisodes, .steps = kSteps, .picture_size = "16x16"}, writing);
  }

  DatasetPtr open() const { return open_dataset(scratch_.path("data"), {.index = IndexStore(scratch_ / "index")}); }

  std::shared_ptr<const Loader> loader(Shuffle shuffle, int threads, int64_t memory,
                                       const CacheOptions& cache = {}) const {
    LoaderOptions options{
        {.windows = {{"action", {-1, 0, 1}}}}, {.batch_size = 4, .shuffle = shuffle}, {threads, memory}, cache};
    if (shuffle == Shuffle::Block || shuffle == Shuffle::Stream) options.order.shuffle_memory = 40'000;
    return std::make_shared<const Loader>(std::vector<Source>{{open()}}, options);
  }

  ScratchFolder scratch_;
};

TEST_P(LoaderThreads, PassesAtOnceEqualOneThreadAlone) {
  for (const Shuffle shuffle : {Shuffle::None, Shuffle::Uniform, Shuffle::Block, Shuffle::Stream}) {
    const auto crowded = loader(shuffle, 4, 100'000);
    std::vector<std::string> beside;
    std::thread other([&] { beside = epoch_of(crowded); });
    const std::vector<std::string> batches = epoch_of(crowded);
    other.join();
    EXPECT_EQ(batches.size(), kEpisodes * kSteps / 4);
    EXPECT_TRUE(batches == beside);
    EXPECT_TRUE(batches == epoch_of(loader(shuffle, 1, 1 << 30)));
  }
}

TEST_P(LoaderThreads, APassMayStopAtAnyBatchAndGoOn) {
  for (const Shuffle shuffle : {Shuffle::Block, Shuffle::Stream}) {
    const auto shared = loader(shuffle, 3, 1 << 30);
    Pass pass(shared, {});
    for (const std::string& expected : epoch_of(shared)) {
      EXPECT_TRUE(content_of(pass.next().value().batch) == expected);
      pass.stop();
    }
    EXPECT_FALSE(pass.next());
  }
}

TEST_P(LoaderThreads, PassesFillAndReadOneCacheAtOnce) {
  const std::vector<std::string> expected = epoch_of(loader(Shuffle::Uniform, 1, 1 << 30, {.is_on = false}));
  const std::string folder = (scratch_ / "cache").string();
  // The small ones fill up on the way.
  for (const CacheOptions& cache : {CacheOptions{.memory = 40'000}, CacheOptions{.memory = 10'000'000},
                                    CacheOptions{.folder = folder, .folder_limit = 100'000},
                                    CacheOptions{.folder = folder, .folder_limit = 10'000'000}}) {
    const auto shared = loader(Shuffle::Uniform, 4, 1 << 30, cache);
    {
      std::vector<std::jthread> consumers;
      consumers.reserve(3);
      for (const auto& one : {shared, shared, loader(Shuffle::Uniform, 4, 1 << 30, cache)})
        consumers.emplace_back([&expected, one] { EXPECT_TRUE(epoch_of(one) == expected); });
    }
    EXPECT_TRUE(epoch_of(shared) == expected);
    const PictureCache::Counts counts = shared->gatherer().pictures().counts();
    EXPECT_LE(counts.bytes, counts.limit);
    if (counts.limit > 1'000'000) {
      EXPECT_EQ(counts.hits > 0, std::string_view(GetParam()) != "frames");
    }
  }
}

TEST_P(LoaderThreads, OneGathererServesManyCallers) {
  const Gatherer gatherer({{open()}}, {.pictures = {.resize = {{"*", PictureSize{160, 160}}}}}, 4 << 20);
  const std::vector<Sample> samples{{4, 11}, {0, 0}, {2, 5}, {2, 6}};
  std::vector<std::string> contents(4);
  {
    std::vector<std::jthread> callers;
    callers.reserve(contents.size());
    for (std::string& content : contents)
      callers.emplace_back([&] { content = content_of(gatherer.gather(samples, 2)); });
  }
  EXPECT_EQ(std::ranges::count(contents, content_of(gatherer.gather(samples))), 4);
}

INSTANTIATE_TEST_SUITE_P(Families, LoaderThreads, testing::Values("droid", "ur5e", "frames"));

/// DROID's 92,233 episodes and 27 million steps, of which a stretch at the end is enough to look at.
TEST(StepOrder, NeedsNoTableAtFullSize) {
  std::vector<int64_t> lengths(92'233);
  for (size_t i = 0; i < lengths.size(); ++i) lengths[i] = static_cast<int64_t>(mixed(0, i) % 600);
  for (const int64_t block_steps : {1, 30}) {
    const StepOrder order = StepOrder::shuffled(lengths, block_steps);
    ASSERT_EQ(order.size(), std::reduce(lengths.begin(), lengths.end()));
    std::vector<std::pair<int64_t, int64_t>> steps;
    double mean_episode = 0;
    for (int64_t position = order.size() - 30'000; position < order.size(); ++position) {
      const Sample sample = order.at(position, 7);
      ASSERT_LT(sample.step, lengths.at(sample.episode));
      steps.emplace_back(sample.episode, sample.step);
      mean_episode += static_cast<double>(sample.episode) / 30'000;
    }
    std::ranges::sort(steps);
    EXPECT_EQ(std::ranges::adjacent_find(steps), steps.end());
    EXPECT_NEAR(mean_episode, 92'233 / 2.0, 3000);
  }
}

}  // namespace
}  // namespace robospool
