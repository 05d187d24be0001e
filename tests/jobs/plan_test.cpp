#include "jobs/write/plan.h"

#include <gtest/gtest.h>

namespace robospool {
namespace {

using Names = std::vector<std::string>;

TEST(PlanDifferences, APlanOfTheFirstReleaseResumesUnderTheSameOptions) {
  const Json released = parse_json(R"({"version": 1,
    "conditions": {"--split": "val", "--to": "hf", "--codec": [], "--crf": null, "--gop": 4, "--preset": "",
                   "--jpeg-quality": null, "--lossless": false, "--part-size": 512000000, "--part-episodes": null,
                   "--file-size": 0},
    "dataset": {"name": "a", "features": [{"name": "top", "coding": "jpeg"}]}})");
  const Json fresh = parse_json(R"({"version": 1,
    "conditions": {"--split": "val", "--gop": 4, "--to": "hf"},
    "dataset": {"name": "a", "license": "MIT", "features": [{"name": "top", "roles": [], "coding": "jpeg"}]}})");
  EXPECT_EQ(differences(released, fresh), Names());

  Json other = fresh;
  other["conditions"]["--crf"] = 0;
  EXPECT_EQ(differences(released, other), Names{"--crf"});
  other = fresh;
  other["dataset"]["features"][0]["coding"] = "png";
  EXPECT_EQ(differences(released, other), Names{"the dataset's description"});
}

TEST(PlanDifferences, ALaterPlanMustMatchInFull) {
  const Json stored = parse_json(R"({"conditions": {"--to": "hf"}, "dataset": {"name": "a"}})");
  Json fresh = stored;
  fresh["dataset"]["license"] = "MIT";
  EXPECT_EQ(differences(stored, fresh), Names{"the dataset's description"});
}

}  // namespace
}  // namespace robospool
