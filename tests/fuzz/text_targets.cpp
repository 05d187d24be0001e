#include "base/file.h"
#include "formats/lerobot/file_set.h"
#include "formats/rlds/metadata.h"
#include "fuzz/target.h"
#include "fuzz/use.h"
#include "views/recipe/apply.h"
#include "views/splits.h"
#include "views/where.h"

namespace robospool::fuzz {
namespace {

class PathTemplates : public Target {
 public:
  std::vector<std::string> seeds() const override {
    return {"R" + std::string(rlds::kUsualTemplate), "R{SPLIT}/{SHARD_INDEX}-{NUM_SHARDS}",
            "Lvideos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
            "Lvideos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"};
  }

  /// The first letter chooses the format.
  void run(std::string_view input) override {
    if (input.empty()) return;
    const std::string pattern(input.substr(1));
    const Path root = scratch_.path("data");
    const Path path = input.front() == 'R' ? root / rlds::ShardNaming{pattern, "toy", "train", "tfrecord", 3}.name(1)
                                           : video_of(root, pattern);
    const LocalPath inside = LocalPath(path.str()).lexically_normal().lexically_relative(root.str());
    if (*inside.begin() == "..") throw std::logic_error("the path leaves the dataset");
  }

 private:
  static Path video_of(const Path& root, const std::string& pattern) {
    Findings findings;
    const char* version = pattern.find("episode") == pattern.npos ? "v3.0" : "v2.1";
    return lerobot::FileSet(root, {.version = version, .video_path = pattern}, "top", {{1, 2}}, findings).path(0);
  }
};

class Splits : public Target {
 public:
  Splits() {
    SampleOptions options = tiny("toto");
    options.episodes = 120;
    const DatasetPtr sample = make_sample(options);
    DatasetInfo info = sample->info();
    info.splits.front().shard_episodes = {50, 50, 8};
    dataset_ = with_info(sample, info);
  }

  std::vector<std::string> seeds() const override {
    return {"all", "train[2:5]", "train[:25%]+test[-3:]", "train[1:3shard]", "train[10.5%:-1_0%]"};
  }

  void run(std::string_view input) override { resolve_split(dataset_->info().splits, groups_of(*dataset_), input); }

 private:
  DatasetPtr dataset_;
};

class Where : public Target {
 public:
  std::vector<std::string> seeds() const override {
    return {R"(length > 50 and task ~ "draw(er)?")", R"(not (file_path ~ '/success/' or length <= -1.5e3))",
            R"(task not in ["a", "b\"c"] and length in [1, 4] or task != "")",
            "all(norm(clip(action, -1, 1)[1:] * 2) < mean(snap(reward)) + 1) or euler(action[:4]) is missing"};
  }

  void run(std::string_view input) override { compile_where(input, dataset_)(0); }

 private:
  const DatasetPtr dataset_ = make_sample(tiny("droid"));
};

class Recipes : public Target {
 public:
  std::vector<std::string> seeds() const override {
    return {read_text(Path::parse("recipes/droid.toml")), R"(
fps = 10
task_from = "language_instruction_2"
[[feature]]
name = "action"
from = ["action_dict.joint_velocity[0:2]", {from = "reward", scale = -1, offset = [1], threshold = 0.5}, 0]
dtype = "int16"
names = ["a", "b", "c", "d"]
[[feature]]
name = "change"
from = "[next(action[:3], 2) - action[:3] / 2, turn(action[1:4], previous(action[1:4]), 'rpy'), hold(-reward) > 0]"
[[feature]]
name = "observation.images.wrist_image_left"
rename = "observation.images.wrist"
swap_channels = true
resize = "8x12"
optional = true
)"};
  }

  void run(std::string_view input) override {
    const DatasetPtr dataset =
        recipe::apply(dataset_, recipe::parse(input, "recipe.toml"), {.findings = std::make_shared<Findings>()});
    dataset->read(0, {});
  }

 private:
  const DatasetPtr dataset_ = make_sample(tiny("droid"));
};

}  // namespace

std::vector<NamedTarget> text_targets() {
  return {named<PathTemplates>("templates"), named<Splits>("splits"), named<Where>("where"), named<Recipes>("recipes")};
}

}  // namespace robospool::fuzz
