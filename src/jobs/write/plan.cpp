#include "jobs/write/plan.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "model/feature_json.h"

namespace robospool {
namespace {

constexpr int64_t kPlanVersion = 1;
/// Keeps a receipt, and the work that a kill can cost, small when episodes are.
constexpr int64_t kMostEpisodesInPart = 4096;

/// Typical of camera footage at the default settings.
double compression_of(Coding coding) {
  if (is_video(coding)) return 0.03;
  if (coding == Coding::Jpeg) return 0.12;
  return coding == Coding::Png ? 0.5 : 1;
}

}  // namespace

Json to_json(const Plan& plan) {
  Json parts = Json::array();
  for (const Part& part : plan.parts) parts.push_back({{"split", part.split}, {"episodes", part.episode_count}});
  return {{"version", kPlanVersion},
          {"target", plan.target},
          {"folder_name", plan.spec.folder_name},
          {"file_bytes", plan.spec.file_bytes},
          {"conditions", plan.conditions},
          {"keeps_destination", !plan.may_replace},
          {"documents", to_json(plan.spec.documents)},
          {"dataset", info_to_json(plan.spec.info)},
          {"parts", std::move(parts)}};
}

Plan plan_from_json(const Json& json) {
  if (integer_member(json, "version") != kPlanVersion) {
    throw Error(ErrorKind::Unsupported, "the plan was made by another version of robospool")
        .advise("Finish it with that version, or start again with --overwrite.");
  }
  Plan plan{.target = text_member(json, "target"),
            .spec = {.info = info_from_json(member(json, "dataset")),
                     .folder_name = text_member(json, "folder_name"),
                     .file_bytes = integer_member(json, "file_bytes").value_or(0),
                     .documents = documents_from_json(member(json, "documents"))},
            .conditions = member(json, "conditions"),
            .may_replace = !flag_member(json, "keeps_destination")};
  int64_t first_episode = 0;
  for (const Json& entry : as_array(member(json, "parts"), "parts")) {
    const auto split = static_cast<size_t>(as_integer(member(entry, "split"), "a part's split"));
    if (split >= plan.spec.info.splits.size()) throw Error(ErrorKind::Corrupt, "a part belongs to no split");
    const int64_t count = as_integer(member(entry, "episodes"), "a part's episodes");
    plan.parts.push_back({static_cast<int64_t>(plan.parts.size()), split, first_episode, count});
    first_episode += count;
  }
  return plan;
}

std::vector<std::string> differences(const Json& stored, const Json& fresh) {
  std::vector<std::string> names;
  const Json& before = member(stored, "conditions");
  const Json& after = member(fresh, "conditions");
  for (const Json* side : {&before, &after}) {
    for (const auto& [name, value] : side->items()) {
      if (member(before, name) != member(after, name) && std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  // As text, in which a NaN of the source's metadata equals itself.
  const auto differs = [&](const char* key) { return dump_json(member(stored, key)) != dump_json(member(fresh, key)); };
  if (names.empty() &&
      std::ranges::any_of(std::array{"version", "folder_name", "documents", "dataset", "parts"}, differs)) {
    names.emplace_back("the dataset's description");
  }
  return names;
}

EpisodeWeigher::EpisodeWeigher(const Dataset& dataset, const std::vector<CameraPlan>& cameras) : dataset_(dataset) {
  for (const CameraPlan& plan : cameras) {
    const Feature& camera = dataset.schema().features[plan.feature];
    if (!camera.picture_shape().is_fixed() || !camera.camera->coding) continue;
    const auto pixel_bytes = static_cast<double>(camera.picture_shape().byte_size());
    stored_step_bytes_ += pixel_bytes * compression_of(*camera.camera->coding);
    written_step_bytes_ += pixel_bytes * compression_of(written_coding(plan, camera));
  }
}

int64_t EpisodeWeigher::weigh(int64_t episode) const {
  const Extent extent = dataset_.extent(episode);
  const double steps = extent.steps ? *extent.steps : extent.bytes / std::max(1.0, stored_step_bytes_);
  constexpr double kHeaviest = 0x1p50;
  return static_cast<int64_t>(std::clamp(std::max<double>(extent.bytes, steps * written_step_bytes_), 1.0, kHeaviest));
}

std::vector<Part> cut_into_parts(const Dataset& dataset, const EpisodeWeigher& weigher, int64_t part_bytes,
                                 std::optional<int64_t> part_episodes) {
  std::vector<Part> parts;
  int64_t episode = 0;
  for (size_t split = 0; split < dataset.info().splits.size(); ++split) {
    std::vector<double> weights(dataset.info().splits[split].episodes.value());
    double total = 0;
    for (size_t i = 0; i < weights.size(); ++i) total += weights[i] = weigher.weigh(episode + i);
    const double share = total / std::ceil(total / part_bytes);
    double filled = 0;
    for (const double weight : weights) {
      if (filled == 0 || filled >= share || parts.back().episode_count == part_episodes.value_or(kMostEpisodesInPart)) {
        parts.push_back({static_cast<int64_t>(parts.size()), split, episode, 0});
        filled = 0;
      }
      filled += weight;
      ++parts.back().episode_count;
      ++episode;
    }
  }
  return parts;
}

}  // namespace robospool
