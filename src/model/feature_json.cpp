#include "model/feature_json.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/base64.h>

#include "base/arrow_status.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/limits.h"
#include "model/feature_roles.h"

namespace robospool {
namespace {

// Arrow has no text form of a type that it can read back, so this is an IPC schema of one field, in Base64.
std::string serialize_type(const TypePtr& type) {
  return arrow::util::base64_encode(view_of(ok(arrow::ipc::SerializeSchema(arrow::Schema({arrow::field("", type)})))));
}

TypePtr deserialize_type(const std::string& text) {
  arrow::io::BufferReader reader(bytes_of(ok(arrow::util::base64_decode(text))));
  arrow::ipc::DictionaryMemo dictionaries;
  const auto schema = ok(arrow::ipc::ReadSchema(&reader, &dictionaries));
  if (schema->num_fields() != 1) throw Error(ErrorKind::Corrupt, "arrow_type is not one type");
  return schema->field(0)->type();
}

void read_roles_and_ranges(const Json& json, Feature& feature) {
  const auto bound = [](const Json& entry, const char* key) {
    return member(entry, key).is_null() ? 0 : as_integer(member(entry, key), key);
  };
  for (const Json& entry : as_array(member(json, "roles"), "roles")) {
    try {
      RoleRun run = parse_role(text_member(entry, "role"));
      run.first = bound(entry, "first");
      run.end = bound(entry, "end");
      declare_role(feature, run);
    } catch (const Error& error) {
      throw Error(ErrorKind::Corrupt, "{}", error.cause()).at({.feature = feature.name});
    }
  }
  for (const Json& entry : as_array(member(json, "ranges"), "ranges")) {
    feature.ranges.push_back({text_member(entry, "group"), text_member(entry, "name"), bound(entry, "first"),
                              bound(entry, "end"), member(entry, "detail")});
  }
}

}  // namespace

void read_label_tables(const Json& json, DatasetInfo& info) {
  for (const auto& [name, texts] : as_object(member(json, "label_tables"), "label_tables").items()) {
    const auto [table, is_new] = info.label_tables.try_emplace(name);
    if (!is_new) continue;
    for (const Json& text : as_array(texts, "a table of labels")) table->second.push_back(as_text(text, "a label"));
  }
}

Json feature_to_json(const Feature& feature) {
  Json json = {{"name", feature.name}, {"dtype", to_string(feature.dtype)}, {"shape", feature.shape}};
  if (feature.scope == Scope::Episode) json["per_episode"] = true;
  if (feature.dtype == DType::Other) json["arrow_type"] = serialize_type(feature.other_type);
  if (feature.camera) json["camera"] = {{"is_depth", feature.camera->is_depth}, {"unit", feature.camera->depth_unit}};
  if (feature.camera && feature.camera->is_exact) json["camera"]["is_exact"] = true;
  if (!feature.element_names.is_null()) json["element_names"] = feature.element_names;
  if (feature.any_bytes) json["any_bytes"] = true;
  if (feature.refers_to_tasks) json["refers_to_tasks"] = true;
  if (feature.is_optional) json["optional"] = true;
  if (!feature.label_table.empty()) json["label_table"] = feature.label_table;
  for (const RoleRun& run : feature.roles) {
    // What was declared of a feature does not hold for a form of it that cannot have the role.
    if (Feature trial = feature; !try_declare_role(trial, run)) continue;
    json["roles"].push_back({{"role", to_string(run)}, {"first", run.first}, {"end", run.end}});
  }
  for (const NamedRange& range : feature.ranges) {
    Json entry = {{"group", range.group}, {"name", range.name}, {"first", range.first}, {"end", range.end}};
    if (!range.detail.is_null()) entry["detail"] = range.detail;
    json["ranges"].push_back(std::move(entry));
  }
  if (!feature.added_for.empty()) json["added_for"] = feature.added_for;
  for (const auto& [format, declaration] : feature.declarations) {
    Json& entry = json["declarations"][format] = {{"name", declaration.name}};
    if (declaration.coding) entry["coding"] = to_string(*declaration.coding);
    if (!declaration.detail.is_null()) entry["detail"] = declaration.detail;
  }
  return json;
}

Feature feature_from_json(const Json& json) {
  Feature feature;
  feature.name = as_text(member(json, "name"), "a feature's name");
  const auto dtype = parse_dtype(text_member(json, "dtype"));
  if (!dtype) throw Error(ErrorKind::Corrupt, "its dtype is unknown").at({.feature = feature.name});
  feature.dtype = *dtype;
  for (const Json& size : as_array(member(json, "shape"), "shape")) {
    const int64_t value = as_integer(size, "a size");
    feature.shape.push_back(value == -1 ? -1 : limits::check(value, limits::kValuesPerStep, "a size"));
  }
  feature.scope = flag_member(json, "per_episode") ? Scope::Episode : Scope::Step;
  if (feature.dtype == DType::Other) feature.other_type = deserialize_type(text_member(json, "arrow_type"));
  if (const Json& camera = member(json, "camera"); !camera.is_null()) {
    feature.camera = {.is_depth = flag_member(camera, "is_depth"),
                      .depth_unit = text_member(camera, "unit"),
                      .is_exact = flag_member(camera, "is_exact")};
  }
  feature.element_names = member(json, "element_names");
  feature.any_bytes = flag_member(json, "any_bytes");
  feature.refers_to_tasks = flag_member(json, "refers_to_tasks") && is_integer(feature.dtype) && feature.shape.empty();
  if (is_integer(feature.dtype)) feature.label_table = text_member(json, "label_table");
  feature.is_optional = flag_member(json, "optional");
  read_roles_and_ranges(json, feature);
  feature.added_for = text_member(json, "added_for");
  for (const auto& [format, entry] : as_object(member(json, "declarations"), "declarations").items()) {
    feature.declarations[format] = {text_member(entry, "name"), parse_coding(text_member(entry, "coding")),
                                    member(entry, "detail")};
  }
  return feature;
}

Json info_to_json(const DatasetInfo& info) {
  Json json = {{"format", info.format},
               {"format_version", info.version},
               {"name", info.name},
               {"description", info.description},
               {"license", info.credits.license},
               {"citation", info.credits.citation},
               {"homepage", info.credits.homepage},
               {"robot_type", info.robot_type},
               {"fps", or_null(info.fps)},
               {"task", info.schema.task},
               {"tasks", info.tasks},
               {"keep_unused_tasks", info.keep_unused_tasks}};
  for (const Feature& feature : info.schema.features) {
    Json entry = feature_to_json(feature);
    entry["stored_name"] = feature.stored_name;
    if (feature.camera && feature.camera->coding) entry["coding"] = to_string(*feature.camera->coding);
    json["features"].push_back(std::move(entry));
  }
  for (const auto& [name, texts] : info.label_tables) json["label_tables"][name] = texts;
  for (const Split& split : info.splits)
    json["splits"].push_back({{"name", split.name}, {"episodes", *split.episodes}});
  for (const Companion& one : info.companions) {
    json["attachments"].push_back({{"format", one.format}, {"name", one.name}, {"source", one.source.str()}});
  }
  for (const auto& [format, declaration] : info.declarations) json["declarations"][format] = declaration;
  return json;
}

DatasetInfo info_from_json(const Json& json) {
  DatasetInfo info{
      .format = text_member(json, "format"),
      .version = text_member(json, "format_version"),
      .name = text_member(json, "name"),
      .description = text_member(json, "description"),
      .credits = {text_member(json, "license"), text_member(json, "citation"), text_member(json, "homepage")},
      .robot_type = text_member(json, "robot_type"),
      .fps = number_member(json, "fps"),
      .schema = {.task = text_member(json, "task")},
      .keep_unused_tasks = flag_member(json, "keep_unused_tasks")};
  for (const Json& task : as_array(member(json, "tasks"), "tasks")) info.tasks.push_back(as_text(task, "a task"));
  read_label_tables(json, info);
  for (const Json& entry : as_array(member(json, "features"), "features")) {
    Feature& feature = info.schema.features.emplace_back(feature_from_json(entry));
    feature.stored_name = text_member(entry, "stored_name");
    if (feature.camera) feature.camera->coding = parse_coding(text_member(entry, "coding"));
  }
  for (const Json& entry : as_array(member(json, "splits"), "splits")) {
    info.splits.push_back({text_member(entry, "name"), as_integer(member(entry, "episodes"), "episodes")});
  }
  for (const Json& entry : as_array(member(json, "attachments"), "attachments")) {
    info.companions.push_back(
        {text_member(entry, "format"), text_member(entry, "name"), Path::parse(text_member(entry, "source"))});
  }
  for (const auto& [format, declaration] : as_object(member(json, "declarations"), "declarations").items()) {
    info.declarations[format] = declaration;
  }
  return info;
}

}  // namespace robospool
