#include <gtest/gtest.h>

#include "formats/lerobot/format.h"
#include "media/frame_reader.h"
#include "model/columns.h"
#include "statistics/statistics.h"
#include "support/scratch.h"

namespace robospool::lerobot {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const std::map<char, std::string_view> kTasks = {
    {'A', "pick up the red cube"}, {'B', "open the drawer"}, {'C', "pose la tasse à côté du bol"}};

const Column& column(const Dataset& dataset, const Episode& episode, const std::string& name) {
  return episode.columns[dataset.schema().require(name)];
}

/// The reference pictures are grids of 4 by 8 cells. This is the first channel at the centre of one.
double cell(const Bytes& pixels, const PictureShape& shape, int row, int position) {
  const int64_t at = (((2 * row + 1) * shape.height / 8) * shape.width + (2 * position + 1) * shape.width / 16);
  return shape.dtype == DType::UInt16 ? pixels->data_as<uint16_t>()[at] : pixels->data()[at * shape.channels];
}

/// Rows 0 to 2 spell a byte each.
std::vector<int> identity(const Bytes& pixels, const PictureShape& shape) {
  std::vector<int> bytes(3);
  for (int i = 0; i < 24; ++i) {
    bytes[i / 8] = 2 * bytes[i / 8] + (cell(pixels, shape, i / 8, i % 8) > (shape.dtype == DType::UInt16 ? 1500 : 128));
  }
  return bytes;
}

void expect_reference(const Path& root, const std::vector<int64_t>& lengths, const std::string& tasks,
                      const std::vector<std::string>& cameras) {
  const ReadOptions options;
  const DatasetPtr dataset = format().open(root, options);
  ASSERT_EQ(dataset->size(), lengths.size());
  FrameReader reader;
  for (const Access access : {Access::Whole, Access::Sparse}) {
    for (int e = 0; e < dataset->size(); ++e) {
      const Episode episode = dataset->read(e, {.access = access});
      ASSERT_EQ(episode.length, lengths[e]);
      EXPECT_EQ(texts_of(column(*dataset, episode, "task").values).front(), kTasks.at(tasks[e]));
      const auto actions = numbers_as_doubles(column(*dataset, episode, "action").values);
      const size_t width = actions.size() / episode.length;
      for (size_t i = 0; i < actions.size(); ++i) {
        const size_t step = i / width;
        ASSERT_EQ(actions[i], 100.0 * e + step + static_cast<double>(i % width) / 64);
      }
      for (int camera = 0; camera < cameras.size(); ++camera) {
        const Column& pictures = column(*dataset, episode, "observation.images." + cameras[camera]);
        EXPECT_EQ(pictures.stored_statistics != nullptr, access == Access::Whole) << cameras[camera];
        ASSERT_EQ(pictures.clip.size(), episode.length);
        for (int f = 0; f < episode.length; ++f) {
          ASSERT_THAT(identity(reader.read(pictures.clip, f), pictures.clip.shape()),
                      ElementsAre(e, f, 16 * camera + (e + f + camera) % 16));
        }
      }
    }
  }
  EXPECT_THAT(options.findings->all(), IsEmpty());
}

TEST(LeRobotReference, SharedFilesOfV3) {
  const Path root = reference_path("lerobot/ur5e_v30");
  expect_reference(root, {23, 31, 12, 40, 17, 26}, "ABCABC", {"main", "secondary_0", "secondary_1", "secondary_2"});
}

TEST(LeRobotReference, FilesOfOneEpisodeInV21) {
  const Path root = reference_path("lerobot/so100_v21");
  expect_reference(root, {14, 21, 9}, "ABA", {"top", "wrist"});
}

TEST(LeRobotReference, EveryKindOfCamera) {
  const Path root = reference_path("lerobot/mixed_v30");
  expect_reference(root, {10, 15, 7}, "ABA", {"front", "still", "depth", "depth_still"});
}

TEST(LeRobotReference, EveryKindOfValue) {
  const Path root = reference_path("lerobot/mixed_v30");
  const DatasetPtr dataset = format().open(root, ReadOptions());
  const Episode episode = dataset->read(1, {});
  const auto step_3 = [&](const std::string& name) { return slice_rows(column(*dataset, episode, name).values, 3, 1); };
  EXPECT_EQ(dataset->schema().features[dataset->schema().require("observation.tensor")].shape, (Shape{2, 3, 4}));
  EXPECT_EQ(numbers_as_doubles(step_3("observation.tensor")).back(), 103 + 23.0 / 64);
  EXPECT_THAT(numbers_as_doubles(step_3("observation.precise")), ElementsAre(103 + 0x1p-40, 103 + 0x2p-40));
  EXPECT_THAT(numbers_as_integers(step_3("observation.counts")), ElementsAre(103'000, 103'001, 103'002));
  EXPECT_THAT(numbers_as_doubles(step_3("next.reward")), ElementsAre(103.0 / 4));
  EXPECT_THAT(texts_of(step_3("note")), ElementsAre("é1-f3"));
  const auto tasks = texts_of(column(*dataset, episode, "task").values);
  EXPECT_EQ(tasks[7], kTasks.at('B'));
  EXPECT_EQ(tasks[8], kTasks.at('C'));

  const Clip& depth = column(*dataset, episode, "observation.images.depth").clip;
  const Bytes millimetres = FrameReader().read(depth, 0);
  EXPECT_EQ(cell(millimetres, depth.shape(), 3, 3), 1000);
  EXPECT_EQ(cell(millimetres, depth.shape(), 3, 4), 1999);
}

struct Published {
  std::string name;
  int64_t episodes;
  int64_t steps;
  std::string first_task;
  /// A camera that has no files.
  std::string absent;
};

TEST(LeRobotPublished, EveryStepAndFrameIsFound) {
  const std::vector<Published> all = {
      {"v30-bridge", 1, 29, "Put the pot to the left"},
      {"v30-robomind-franka", 1, 90, "Close the trash can"},
      {"v30-umi", 1, 417, "cup arrangement"},
      {"v30-droid-one-camera", 1, 722, " |  | "},
      {"v30-fractal", 1, 37, "move orange near"},
      {"v30-studio-tiny", 2, 6, "pick cube"},
      {"v21-studio-video", 2, 6, "pick cube"},
      {"v21-studio-image", 2, 6, "pick cube"},
      {"v21-internvla-one-camera", 4, 1667, "Move the shoe"},
      {"v21-screwdriver-no-video", 5, 1217, "Move towards the silver screw", "observation.images."},
      {"v20-gr00t-picknplace", 5, 2096, "pick the pear", "observation.images.egoview"},
  };
  for (const Published& published : all) {
    SCOPED_TRACE(published.name);
    CORPUS_OR_SKIP(root, "public/lerobot/" + published.name);
    const DatasetPtr dataset = format().open(root, ReadOptions());
    EXPECT_EQ(dataset->size(), published.episodes);
    EXPECT_EQ(dataset->info().steps(), published.steps);
    ReadRequest request;
    for (const Feature& feature : dataset->schema().features) {
      request.features.push_back(published.absent.empty() || !feature.name.starts_with(published.absent));
    }
    if (!published.absent.empty()) {
      EXPECT_ERROR(dataset->read(0, {}), Missing, "--drop " + published.absent);
    }
    EXPECT_THAT(texts_of(column(*dataset, dataset->read(0, request), "task").values).front(),
                testing::StartsWith(published.first_task));
    for (int64_t e = 0; e < dataset->size(); ++e) {
      const Episode episode = dataset->read(e, request);
      for (size_t i = 0; i < episode.columns.size(); ++i) {
        const Feature& feature = dataset->schema().features[i];
        const Column& read = episode.columns[i];
        if (!request.wants(i)) continue;
        if (!feature.camera) {
          EXPECT_EQ(length_of(read.values), feature.scope == Scope::Step ? episode.length : 1) << feature.name;
          continue;
        }
        // Each of these videos holds one episode, frame for step.
        ASSERT_EQ(read.clip.size(), episode.length);
        EXPECT_EQ(read.clip.source_frame(0), 0);
        EXPECT_EQ(read.clip.source_frame(episode.length - 1), episode.length - 1);
        EXPECT_EQ(read.clip.shape(), feature.picture_shape());
      }
    }
  }
}

TEST(LeRobotPublished, MetadataAloneIsDescribed) {
  CORPUS_OR_SKIP(folder, "public/lerobot");
  int described = 0;
  for (const Entry& entry : folder.list()) {
    if (!entry.path.name().starts_with("meta-")) continue;
    const Json declared = read_json(entry.path / "meta/info.json");
    const DatasetInfo info = format().describe(entry.path, ReadOptions());
    EXPECT_EQ(info.episodes(), integer_member(declared, "total_episodes")) << entry.path.name();
    EXPECT_EQ(info.steps(), integer_member(declared, "total_frames")) << entry.path.name();
    EXPECT_EQ(info.schema.features.size(), declared["features"].size() + 1) << entry.path.name();
    ++described;
  }
  EXPECT_EQ(described, 17);
  const Schema schema = format().describe(folder / "meta-v30-chameleon", ReadOptions()).schema;
  EXPECT_EQ(schema.features[schema.require("observation.images.wrist")].shape, (Shape{224, 224, 3}));
}

}  // namespace
}  // namespace robospool::lerobot
