#include <filesystem>
#include <fstream>

#include "formats/rlds/example.h"
#include "formats/rlds/reader.h"
#include "model/columns.h"
#include "support/scratch.h"

namespace robospool::rlds {
namespace {

constexpr int64_t kPictureBytes = 50'000;
const ReadRequest kSparse{.access = Access::Sparse};

/// Nothing here decodes, so a picture need only tell where it belongs.
std::string picture(int64_t episode, int64_t step) {
  return fmt::format("{:.<{}}", fmt::format("episode {} step {}", episode, step), kPictureBytes);
}

/// All that this process has read so far.
int64_t bytes_read() {
  std::string label;
  int64_t bytes = -1;
  std::ifstream("/proc/self/io") >> label >> bytes;
  return bytes;
}

class RldsIndex : public testing::Test {
 protected:
  RldsIndex() {
    write_file(scratch_ / "data/dataset_info.json",
               R"({"name": "toy", "version": "1.0.0", "splits": [{"name": "train", "shardLengths": ["2"]}]})");
    write_file(scratch_ / "data/features.json", R"({"featuresDict": {"features": {"steps": {"sequence": {"feature":
        {"featuresDict": {"features": {
          "step": {"tensor": {"dtype": "int64"}},
          "image": {"image": {"shape": {"dimensions": [8, 8, 3]}, "encodingFormat": "jpeg"}}}}}}}}}})");
    write_shard({30, 40});
  }

  void write_shard(const std::vector<int64_t>& lengths) const {
    RecordWriter out(shard_);
    for (int64_t episode = 0; episode < std::ssize(lengths); ++episode) {
      ExampleBuilder example;
      std::vector<int64_t> steps;
      std::vector<std::string_view> pictures;
      for (int64_t step = 0; step < lengths[episode]; ++step) {
        steps.push_back(step);
        pictures.push_back(example.keep(bytes_of(picture(episode, step))));
      }
      example.add("steps/image", ListKind::Strings, pictures);
      example.add("steps/step", ListKind::Integers, {example.keep(bytes_of(pack_integers(steps)))});
      example.write(out);
    }
    out.close();
  }

  DatasetPtr reopen() const { return open(scratch_.path("data"), {.index = IndexStore(scratch_ / "index")}); }
  LocalPath index_file() const { return *std::filesystem::directory_iterator(scratch_ / "index"); }

  ScratchFolder scratch_;
  const LocalPath shard_ = scratch_ / "data/toy-train.tfrecord-00000-of-00001";
};

TEST_F(RldsIndex, ReadsTheShardOnceAndThenOnlyThePicturesDrawn) {
  if (bytes_read() < 0) GTEST_SKIP() << "this system does not count a process's reads";
  DatasetPtr dataset = reopen();
  int64_t before = bytes_read();
  EXPECT_EQ(dataset->length(0), 30);
  EXPECT_LT(bytes_read() - before, 71 * kPictureBytes);

  dataset = reopen();
  before = bytes_read();
  const Episode episode = dataset->read(1, kSparse);
  EXPECT_EQ(numbers_as_integers(episode.columns[0].values).at(17), 17);
  EXPECT_EQ(view_of(episode.columns[1].clip.still(17)), picture(1, 17));
  EXPECT_LT(bytes_read() - before, kPictureBytes + 1000);
}

TEST_F(RldsIndex, IsMadeAgainForAShardThatChanged) {
  EXPECT_EQ(reopen()->length(0), 30);
  const auto written = std::filesystem::last_write_time(shard_);
  write_shard({40, 30});  // Of the same size.
  std::filesystem::last_write_time(shard_, written + std::chrono::seconds(1));
  EXPECT_EQ(reopen()->length(0), 40);
  EXPECT_EQ(view_of(reopen()->read(1, kSparse).columns[1].clip.still(29)), picture(1, 29));
}

TEST_F(RldsIndex, IsMadeAgainIfItIsDamaged) {
  reopen()->length(0);
  const std::string sound = read_text(Path::parse(index_file().string()));
  for (const std::string& damaged : {sound.substr(0, sound.size() / 2), sound.substr(0, sound.size() - 2) + "??"}) {
    write_file(index_file(), damaged);
    EXPECT_EQ(view_of(reopen()->read(1, kSparse).columns[1].clip.still(39)), picture(1, 39));
    EXPECT_EQ(read_text(Path::parse(index_file().string())), sound);
  }
}

TEST_F(RldsIndex, ServesTheEpisodesBeforeACut) {
  std::filesystem::resize_file(shard_, std::filesystem::file_size(shard_) - 1);
  const DatasetPtr dataset = reopen();
  EXPECT_EQ(dataset->length(0), 30);
  EXPECT_ERROR(dataset->length(1), Corrupt, "cut short");
}

}  // namespace
}  // namespace robospool::rlds
