#include "views/recipe/apply.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.h"
#include "model/published_name.h"
#include "views/derived.h"
#include "views/features.h"
#include "views/recipe/built_in.h"
#include "views/recipe/formula.h"
#include "views/tasks.h"

namespace robospool::recipe {
namespace {

constexpr const char* kLeRobot = "lerobot";

/// Applies one entry after another.
class Cook {
 public:
  Cook(DatasetPtr source, const Recipe& recipe, bool is_reversible)
      : dataset_(std::move(source)), recipe_(recipe), is_reversible_(is_reversible) {
    for (const Entry& entry : recipe.entries) within(place_in(recipe.origin, entry.line), [&] { follow(entry); });
    if (recipe.task_from.empty()) return;
    dataset_ = within(place_in(recipe.origin, recipe.task_from_line),
                      [&] { return with_task_from(dataset_, recipe.task_from); });
  }

  const DatasetPtr& dataset() const { return dataset_; }
  /// "adds action", "moves a to b"
  const std::vector<std::string>& deeds() const { return deeds_; }

 private:
  const Schema& schema() const { return dataset_->schema(); }

  void follow(const Entry& entry) {
    const bool exists = schema().find(entry.name).has_value();
    if (entry.is_optional && !(entry.from ? has_inputs(*entry.from, schema()) : exists)) return;
    if (entry.from && exists && is_reversible_) return;
    const size_t position = entry.from ? derive(entry) : schema().require(entry.name);
    if (!entry.element_names.empty()) name_elements(position, entry.element_names);
    if (entry.pictures.size || entry.pictures.swaps_channels) {
      if (!schema().features[position].camera) throw Error(ErrorKind::Usage, "'{}' is not a camera", entry.name);
      dataset_ = edit_pictures(dataset_, {position}, entry.pictures);
    }
    if (!entry.rename.empty()) rename(position, entry.rename);
  }

  size_t derive(const Entry& entry) {
    const Formula formula(*entry.from, schema(), recipe_.origin);
    const std::optional<size_t> replaced = schema().find(entry.name, Scope::Step);
    const std::string name = replaced ? schema().features[*replaced].name : dotted_name(entry.name);
    Feature feature{.name = name, .dtype = entry.dtype.value_or(formula.natural_dtype()), .shape = formula.shape()};
    // A whole feature's elements stay what they were.
    const auto whole = schema().find(entry.from->feature);
    if (whole) feature.element_names = schema().features[*whole].element_names;
    if (is_reversible_) mark_as_derived(feature, kLeRobot, schema(), formula.inputs());
    const auto compute = [formula, dtype = feature.dtype](const Episode& episode) {
      return formula.compute(episode, dtype);
    };
    dataset_ = derive_feature(dataset_, std::move(feature), formula.inputs(), compute);
    deeds_.push_back("adds " + name);
    return schema().find(name, Scope::Step).value();
  }

  void name_elements(size_t position, const std::vector<std::string>& names) {
    DatasetInfo info = dataset_->info();
    Feature& feature = info.schema.features[position];
    if (!feature.is_dense_numbers() || value_count(feature.shape) != std::ssize(names)) {
      throw Error(ErrorKind::Usage, "{} are given for '{}', which is {} {}", counted(std::ssize(names), "name"),
                  feature.name, to_string(feature.dtype), to_string(feature.shape));
    }
    feature.element_names = names;
    dataset_ = with_info(dataset_, std::move(info));
  }

  void rename(size_t position, const std::string& name) {
    const std::string old_name = schema().features[position].name;
    deeds_.push_back(fmt::format("moves {} to {}", old_name, name));
    if (!is_reversible_) {
      dataset_ = rename_features(dataset_, {old_name + "=" + name});
      return;
    }
    DatasetInfo info = dataset_->info();
    info.schema.features[position].declarations[kLeRobot].name = name;
    dataset_ = with_info(dataset_, std::move(info));
  }

  DatasetPtr dataset_;
  const Recipe& recipe_;
  const bool is_reversible_;
  std::vector<std::string> deeds_;
};

DatasetPtr with_facts(DatasetPtr source, const Recipe& recipe, Findings& findings) {
  DatasetInfo info = source->info();
  if (recipe.fps && (!info.fps || info.fps_is_inferred)) {
    info.fps = recipe.fps;
    info.fps_is_inferred = false;
  } else if (recipe.fps && recipe.fps != info.fps && !recipe.is_built_in) {
    findings.warn("recipe-rate-unused", {.file = recipe.origin},
                  "it says {:g} steps a second, but the dataset has {:g}, which stands; --resample changes a rate",
                  *recipe.fps, *info.fps);
  }
  if (!recipe.robot_type.empty() && (info.robot_type.empty() || !recipe.is_built_in))
    info.robot_type = recipe.robot_type;
  return with_info(std::move(source), std::move(info));
}

bool knows(const Recipe& recipe, const DatasetInfo& info) {
  const auto matches_name = [&](const std::string& glob) { return matches_glob(glob, published_name(info)); };
  const auto is_there = [&](const std::string& name) { return info.schema.find(name).has_value(); };
  return (recipe.name_globs.empty() || std::ranges::any_of(recipe.name_globs, matches_name)) &&
         std::ranges::all_of(recipe.telltale_features, is_there);
}

}  // namespace

DatasetPtr apply(DatasetPtr source, const Recipe& recipe, std::string_view consumer, Findings& findings) {
  const Cook cook(std::move(source), recipe, recipe.is_built_in && consumer == kLeRobot);
  return with_facts(cook.dataset(), recipe, findings);
}

DatasetPtr apply_unasked(DatasetPtr source, std::string_view consumer, Findings& findings) {
  if (consumer != kLeRobot || source->info().format == kLeRobot) return source;
  for (const Recipe& recipe : built_in_recipes()) {
    if (!knows(recipe, source->info())) continue;
    try {
      const Cook cook(source, recipe, /*is_reversible=*/true);
      DatasetPtr result = with_facts(cook.dataset(), recipe, findings);
      std::vector<std::string> deeds = cook.deeds();
      if (result->info().fps != source->info().fps) deeds.push_back(fmt::format("gives the rate, {:g}", *recipe.fps));
      if (deeds.empty()) deeds.emplace_back("names the robot and the elements");
      findings.warn("recipe-applied", {},
                    "for lerobot's policies, the built-in recipe '{}' {} (--recipe none turns it off)", recipe.origin,
                    fmt::join(deeds, ", "));
      return result;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Usage) throw;
      findings.warn("recipe-unfit", {}, "this looks like a dataset for the recipe '{}', which is not applied: {}",
                    recipe.origin, error.cause());
    }
  }
  return source;
}

}  // namespace robospool::recipe
