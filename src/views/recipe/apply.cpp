#include "views/recipe/apply.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.h"
#include "formats/registry.h"
#include "model/published_name.h"
#include "views/derived.h"
#include "views/features.h"
#include "views/recipe/built_in.h"
#include "views/recipe/formula.h"
#include "views/recipe/inherit.h"
#include "views/tasks.h"

namespace robospool::recipe {
namespace {

/// Whether the format's policies need features under certain names, which is what the built-in recipes provide.
bool has_policies(std::string_view format) {
  const auto found = std::ranges::find(all_formats(), format, &Format::name);
  return found != all_formats().end() && !found->policy_features.empty();
}

/// Applies a recipe's entries, one after another.
class Application {
 public:
  /// With a format in `only_for`, the edits are made for that format alone, and other formats undo them.
  Application(DatasetPtr source, const Recipe& recipe, std::string_view only_for, Findings& findings)
      : dataset_(std::move(source)), recipe_(recipe), only_for_(only_for), findings_(findings) {
    for (const Entry& entry : recipe.entries) within(place_in(recipe.origin, entry.line), [&] { follow(entry); });
    if (recipe.task_from.empty()) return;
    dataset_ = within(place_in(recipe.origin, recipe.task_from_line),
                      [&] { return with_task_from(dataset_, recipe.task_from); });
  }

  const DatasetPtr& dataset() const { return dataset_; }
  /// "adds action", "moves a to b"
  const std::vector<std::string>& changes() const { return changes_; }

 private:
  const Schema& schema() const { return dataset_->schema(); }
  bool is_reversible() const { return !only_for_.empty(); }

  void follow(const Entry& entry) {
    const bool is_glob = !schema().find(entry.name) && entry.name.find_first_of("*?") != std::string::npos;
    if (!is_glob) return follow_for_one(entry);
    if (entry.from && entry.from->feature != entry.name) {
      throw Error(ErrorKind::Usage, "`from` makes one feature, so its `name` cannot be the glob '{}'", entry.name);
    }
    std::vector<std::string> names;
    for (const size_t position : features_named(schema(), entry.name)) {
      const Feature& feature = schema().features[position];
      if (feature.camera || entry.pictures.empty()) names.push_back(feature.name);
    }
    if (names.empty() && !entry.is_optional) schema().require(entry.name);
    if (names.size() > 1 && !entry.rename.empty()) {
      throw Error(ErrorKind::Usage, "`rename` gives one name, and '{}' matches {}", entry.name, fmt::join(names, ", "));
    }
    for (const std::string& name : names) {
      Entry one = entry;
      one.name = name;
      if (one.from) one.from->feature = name;
      follow_for_one(one);
    }
  }

  void follow_for_one(const Entry& entry) {
    const bool exists = schema().find(entry.name).has_value();
    if (entry.is_optional && !(entry.from ? has_inputs(*entry.from, schema()) : exists)) return;
    if (entry.from && exists && is_reversible()) return;
    const size_t position = entry.from ? derive(entry) : schema().require(entry.name);
    if (!entry.element_names.empty()) name_elements(position, entry.element_names);
    for (const std::string& role : entry.roles) {
      const std::string& name = schema().features[position].name;
      dataset_ = declare_roles(dataset_, {role.starts_with('[') ? name + role : fmt::format("{}={}", name, role)});
    }
    if (!entry.pictures.empty()) {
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
    inherit_meaning(feature, formula.origins(), schema(), findings_);
    if (is_reversible()) mark_as_derived(feature, only_for_, schema(), formula.inputs());
    const auto compute = [formula, dtype = feature.dtype](const Episode& episode) {
      return formula.compute(episode, dtype);
    };
    dataset_ = derive_feature(dataset_, std::move(feature), formula.inputs(), compute);
    changes_.push_back("adds " + name);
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
    changes_.push_back(fmt::format("moves {} to {}", old_name, name));
    if (!is_reversible()) {
      dataset_ = rename_features(dataset_, {old_name + "=" + name});
      return;
    }
    DatasetInfo info = dataset_->info();
    info.schema.features[position].declarations[only_for_].name = name;
    dataset_ = with_info(dataset_, std::move(info));
  }

  DatasetPtr dataset_;
  const Recipe& recipe_;
  const std::string only_for_;
  Findings& findings_;
  std::vector<std::string> changes_;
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
  const Application applied(std::move(source), recipe, recipe.is_built_in && has_policies(consumer) ? consumer : "",
                            findings);
  return with_facts(applied.dataset(), recipe, findings);
}

DatasetPtr apply_unasked(DatasetPtr source, std::string_view consumer, Findings& findings) {
  if (!has_policies(consumer) || source->info().format == consumer) return source;
  for (const Recipe& recipe : built_in_recipes()) {
    if (!knows(recipe, source->info())) continue;
    try {
      const Application applied(source, recipe, consumer, findings);
      DatasetPtr result = with_facts(applied.dataset(), recipe, findings);
      std::vector<std::string> changes = applied.changes();
      if (result->info().fps != source->info().fps) changes.push_back(fmt::format("gives the rate, {:g}", *recipe.fps));
      if (changes.empty()) changes.emplace_back("names the robot and the elements");
      findings.warn("recipe-applied", {}, "for {}'s policies, the built-in recipe '{}' {} (--recipe none turns it off)",
                    consumer, recipe.origin, fmt::join(changes, ", "));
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
