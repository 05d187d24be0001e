#include "jobs/inspect.h"

#include "model/feature_roles.h"

namespace robospool {
namespace {

Json features_of(const Schema& schema, Scope scope) {
  if (schema.features.empty()) return {};
  Json features = Json::object();
  for (const Feature& feature : schema.features) {
    if (feature.scope != scope) continue;
    Json shape = Json::array();
    for (const int64_t size : feature.shape) shape.push_back(size < 0 ? Json() : Json(size));
    Json& entry = features[features.contains(feature.name) ? feature.stored_name : feature.name];
    entry = {{"dtype", to_string(feature.dtype)},
             {"shape", std::move(shape)},
             {"kind", feature.kind()},
             {"role", describe_roles(feature)},
             {"stored_as", feature.stored_name}};
    if (feature.camera) entry["coding"] = feature.camera->coding ? Json(to_string(*feature.camera->coding)) : Json();
    if (feature.is_optional) entry["is_optional"] = true;
    if (!feature.element_names.is_null()) entry["names"] = feature.element_names;
  }
  return features;
}

}  // namespace

Json inspection_of(const DatasetInfo& info) {
  Json splits = Json::object();
  for (const Split& split : info.splits) {
    splits[split.name] = {
        {"episodes", or_null(split.episodes)}, {"steps", or_null(split.steps)}, {"shards", or_null(split.shards)}};
  }
  Json inspection = {{"schema", 1},
                     {"format", info.format},
                     {"version", text_or_null(info.version)},
                     {"name", text_or_null(info.name)},
                     {"robot_type", text_or_null(info.robot_type)},
                     {"fps", info.fps ? plain_number(*info.fps) : Json()},
                     {"episodes", or_null(info.episodes())},
                     {"steps", or_null(info.steps())},
                     {"bytes", or_null(info.bytes)},
                     {"splits", std::move(splits)},
                     {"task_feature", text_or_null(info.schema.task)},
                     {"features", features_of(info.schema, Scope::Step)},
                     {"episode_features", features_of(info.schema, Scope::Episode)}};
  if (const auto own = info.declarations.find(info.format); own != info.declarations.end()) {
    for (const char* key : {"topics", "draft_recipe"}) {
      if (!member(own->second, key).is_null()) inspection[key] = member(own->second, key);
    }
  }
  return inspection;
}

}  // namespace robospool
