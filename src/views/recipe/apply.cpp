#include "views/recipe/apply.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/hash.h"
#include "base/text.h"
#include "model/channel_order.h"
#include "views/derived.h"
#include "views/features.h"
#include "views/recipe/built_in.h"
#include "views/recipe/formula.h"
#include "views/recipe/inherit.h"
#include "views/recipe/variants.h"
#include "views/steps.h"
#include "views/tasks.h"
#include "views/turned.h"

namespace robospool::recipe {
namespace {

/// The tool that prepares Open X for Octo and OpenVLA. It puts red and blue right.
constexpr std::string_view kPreparingTool = "rlds_dataset_mod";

bool is_prepared_copy(const DatasetInfo& info) {
  return std::ranges::any_of(info.declarations, [](const auto& declaration) {
    const Json& builder = member(member(declaration.second, "info"), "moduleName");
    return builder.is_string() && builder.get<std::string>().find(kPreparingTool) != std::string::npos;
  });
}

/// Applies a recipe's entries, one after another.
class RecipeApplier {
 public:
  /// With a format in `only_for`, the edits are made for that format alone, and other formats undo them.
  RecipeApplier(DatasetPtr source, const Recipe& recipe, std::string_view only_for, const Setting& setting)
      : dataset_(std::move(source)),
        recipe_(recipe),
        only_for_(only_for),
        setting_(setting),
        findings_(*setting.findings) {
    for (const Entry& entry : recipe.entries) within(place_in(recipe.origin, entry.line), [&] { follow(entry); });
    if (!recipe.task_from.empty()) {
      dataset_ = within(place_in(recipe.origin, recipe.task_from_line),
                        [&] { return with_task_from(dataset_, recipe.task_from); });
    }
    if (!recipe.keep.empty()) {
      dataset_ = within(place_in(recipe.origin, recipe.keep_line), [&] { return keep_and_drop(dataset_, kept(), {}); });
    }
    if (!recipe.trim.empty()) {
      dataset_ = within(place_in(recipe.origin, recipe.trim_line),
                        [&] { return trim_steps(dataset_, recipe.trim, setting.findings); });
    }
  }

  const DatasetPtr& dataset() const { return dataset_; }
  /// "adds action", "moves a to b"
  const std::vector<std::string>& changes() const { return changes_; }

 private:
  const Schema& schema() const { return dataset_->schema(); }
  bool is_reversible() const { return !only_for_.empty(); }

  /// A recipe for several datasets may name features that only some of them have.
  std::vector<std::string> kept() const {
    std::vector<std::string> globs = recipe_.keep;
    if (recipe_.is_variant) {
      std::erase_if(globs, [&](const std::string& glob) { return features_named(schema(), glob).empty(); });
      if (globs.empty()) return recipe_.keep;
    }
    if (!setting_.task_from.empty() && schema().find(setting_.task_from)) globs.push_back(setting_.task_from);
    return globs;
  }

  void follow(const Entry& entry) {
    const bool is_glob = !schema().find(entry.name) && entry.name.find_first_of("*?") != std::string::npos;
    if (!is_glob) return follow_for_one(entry);
    if (entry.from && entry.from->text != entry.name) {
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
      if (one.from) one.from->text = name;
      follow_for_one(one);
    }
  }

  void follow_for_one(const Entry& entry) {
    const std::optional<size_t> found = schema().find(entry.name);
    const bool exists = found.has_value();
    if (entry.is_optional && !(entry.from ? has_inputs(*entry.from, schema()) : exists)) return;
    if (entry.from && exists && is_reversible() && !entry.is_permanent) {
      // What was derived for another format would be left behind, so it is derived anew.
      const std::string& added_for = schema().features[*found].added_for;
      if (added_for.empty() || added_for == only_for_) return;
    }
    const size_t position = entry.from ? derive(entry) : schema().require(entry.name);
    if (!entry.element_names.empty()) name_elements(position, entry.element_names);
    for (const std::string& role : entry.roles) {
      const std::string& name = schema().features[position].name;
      dataset_ = declare_roles(dataset_, {role.starts_with('[') ? name + role : fmt::format("{}={}", name, role)});
    }
    if (!entry.pictures.empty()) {
      if (!schema().features[position].camera) throw Error(ErrorKind::Usage, "'{}' is not a camera", entry.name);
      const PictureEdit edit = entry.is_once ? still_due(entry.pictures, schema().features[position]) : entry.pictures;
      if (edit.turns()) changes_.push_back("turns " + entry.name);
      dataset_ = edit_pictures(dataset_, {position}, edit);
      if (edit.turns() && entry.is_once) mark_as_upright(position);
    }
    if (!entry.rename.empty()) rename(position, entry.rename);
  }

  /// The edit without what this camera has had already, or gets from the user.
  PictureEdit still_due(PictureEdit edit, const Feature& camera) const {
    const auto leave = [&](std::string_view what, std::string_view reason) {
      findings_.warn("recipe-leaves-camera", {.feature = camera.name}, "the recipe does not {}, since {}", what,
                     reason);
    };
    if (edit.turns() && (setting_.user_turns_pictures || camera.declaration(kTurned) != nullptr)) {
      leave("turn it", setting_.user_turns_pictures ? "--flip or --rotate is given"
                                                    : "it has been flipped, rotated or replaced by a function");
      edit.flips_vertically = edit.flips_horizontally = false;
      edit.rotation = 0;
    }
    const bool is_swapped = camera.declaration(kChannelsSwapped) != nullptr;
    if (edit.swaps_channels && (is_swapped || is_prepared_copy(dataset_->info()))) {
      leave("swap red and blue",
            is_swapped ? "that has been done"
                       : fmt::format("{} made this copy; if it left them, give --swap-channels", kPreparingTool));
      edit.swaps_channels = false;
    }
    return edit;
  }

  void mark_as_upright(size_t camera) {
    DatasetInfo info = dataset_->info();
    info.schema.features[camera].declarations[std::string(kTurned)].detail = kTurnedUpright;
    dataset_ = with_info(dataset_, std::move(info));
  }

  size_t derive(const Entry& entry) {
    const Formula formula(*entry.from, dataset_->info(), recipe_.origin);
    if (entry.dtype && formula.natural_dtype() == DType::String)
      throw Error(ErrorKind::Usage, "a text takes no `dtype`");
    const std::optional<size_t> replaced = schema().find(entry.name, Scope::Step);
    const std::string name = replaced ? schema().features[*replaced].name : dotted_name(entry.name);
    Feature feature{.name = name, .dtype = entry.dtype.value_or(formula.natural_dtype()), .shape = formula.shape()};
    inherit_meaning(feature, formula.origins(), schema(), findings_);
    if (is_reversible() && !entry.is_permanent) mark_as_derived(feature, only_for_, schema(), formula.inputs());
    const auto compute = [formula, dtype = feature.dtype](const Episode& episode) {
      return formula.compute(episode, dtype);
    };
    dataset_ = derive_feature(dataset_, std::move(feature), formula.inputs(), compute);
    changes_.push_back((entry.is_permanent ? "extends " : "adds ") + name);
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
  const Setting& setting_;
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

void tell_notes(const Recipe& recipe, const DatasetInfo& info, Findings& findings) {
  if (recipe.notes.empty()) return;
  // Findings of one code are told once, and each source of a merge has notes of its own.
  const std::string text = fmt::to_string(fmt::join(recipe.notes, " "));
  findings.warn("recipe-note-" + digest_of(text).hex().substr(0, 8), {.file = info.root.str()},
                "the recipe '{}' notes: {}", recipe.origin, text);
}

bool is_automatic_for(const Recipe& recipe, std::string_view consumer) {
  return recipe.is_built_in && std::ranges::count(recipe.automatic_for, consumer) > 0;
}

bool follows_gripper(const Expression& expression) {
  const std::string text = replaced(expression.text, " ", "");
  return text.find("hold(") != std::string::npos || text.find("snap(") != std::string::npos ||
         std::ranges::any_of(expression.parts, follows_gripper);
}

}  // namespace

PartlyApplied apply_before_cuts(DatasetPtr source, const Recipe& recipe, const Setting& setting) {
  if (has_been_through(source->info(), recipe)) return {std::move(source), recipe};
  Recipe rest = variant_for(recipe, source->info());
  const auto end = std::find_if(rest.entries.rbegin(), rest.entries.rend(), [](const Entry& entry) {
                     return entry.from && follows_gripper(*entry.from);
                   }).base();
  const Recipe start{.origin = rest.origin, .entries = {rest.entries.begin(), end}};
  rest.entries.erase(rest.entries.begin(), end);
  if (start.entries.empty()) return {std::move(source), recipe};
  return {RecipeApplier(std::move(source), start, "", setting).dataset(), std::move(rest)};
}

DatasetPtr apply(DatasetPtr source, const Recipe& recipe, const Setting& setting) {
  if (has_been_through(source->info(), recipe)) return source;
  const Recipe own = variant_for(recipe, source->info());
  const RecipeApplier applied(source, own, is_automatic_for(own, setting.consumer) ? setting.consumer : "", setting);
  tell_notes(own, source->info(), *setting.findings);
  return with_record_of(with_facts(applied.dataset(), own, *setting.findings), recipe);
}

DatasetPtr apply_unasked(DatasetPtr source, const Setting& setting) {
  const DatasetInfo& info = source->info();
  if (setting.consumer.empty() || info.format == setting.consumer || has_record(info)) return source;
  Findings& findings = *setting.findings;
  for (const Recipe& built_in : built_in_recipes()) {
    const std::optional<Recipe> recipe = matching_variant(built_in, info);
    if (!recipe || !is_automatic_for(*recipe, setting.consumer)) continue;
    try {
      const RecipeApplier applied(source, *recipe, setting.consumer, setting);
      DatasetPtr result = with_facts(applied.dataset(), *recipe, findings);
      std::vector<std::string> changes = applied.changes();
      if (result->info().fps != info.fps) changes.push_back(fmt::format("gives the rate, {:g}", *recipe->fps));
      if (changes.empty()) changes.emplace_back("names the robot and the elements");
      findings.warn("recipe-applied", {}, "for {}'s policies, the built-in recipe '{}' {} (--recipe none turns it off)",
                    setting.consumer, recipe->origin, fmt::join(changes, ", "));
      return result;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Usage) throw;
      findings.warn("recipe-unfit", {}, "this looks like a dataset for the recipe '{}', which is not applied: {}",
                    recipe->origin, split(error.cause(), '\n').front());
    }
  }
  return source;
}

bool may_be_turned_unasked(const DatasetInfo& info) {
  const auto would_turn = [&](const Recipe& recipe) {
    return !recipe.automatic_for.empty() && std::ranges::count(recipe.matches, info.format, &Match::format) > 0 &&
           std::ranges::any_of(recipe.entries, &PictureEdit::turns, &Entry::pictures);
  };
  return std::ranges::any_of(built_in_recipes(), [&](const Recipe& recipe) {
    return would_turn(recipe) || std::ranges::any_of(recipe.variants, would_turn);
  });
}

}  // namespace robospool::recipe
