#include "views/merged_schema.h"

#include <algorithm>
#include <set>

#include <arrow/type.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "model/feature_roles.h"
#include "model/segments.h"

namespace robospool {
namespace {

/// The type that holds every value of both, if there is one.
std::optional<DType> wider_of(DType left, DType right) {
  if (left == right) return left;
  if (byte_width(left) < byte_width(right)) std::swap(left, right);
  const auto is_unsigned = [](DType dtype) { return dtype >= DType::UInt8 && dtype <= DType::UInt64; };
  const bool are_alike = (is_float(left) && is_float(right)) ||
                         (is_integer(left) && is_integer(right) && (!is_unsigned(left) || is_unsigned(right)));
  return are_alike && byte_width(left) > byte_width(right) ? std::optional(left) : std::nullopt;
}

/// Sizes that vary in either, vary. A scalar passes for a list of one.
std::optional<Shape> shape_for_both(Shape left, const Shape& right) {
  if (left.size() != right.size()) {
    const bool is_one_value = (left.empty() && right == Shape{1}) || (left == Shape{1} && right.empty());
    return is_one_value ? std::optional(left) : std::nullopt;
  }
  for (size_t i = 0; i < left.size(); ++i) {
    if (right[i] < 0) left[i] = -1;
    if (left[i] >= 0 && left[i] != right[i]) return std::nullopt;
  }
  return left;
}

/// ["x", "y"] and {"motors": ["x", "y"]} both give "x, y".
std::string flat_names(const Json& names) {
  if (!names.is_structured()) return names.is_string() ? names.get<std::string>() : "";
  std::vector<std::string> parts;
  for (const auto& [key, item] : names.items()) parts.push_back(item.is_number() ? key : flat_names(item));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string type_of(const Feature& feature) {
  if (feature.dtype == DType::Other) return shortened(feature.type()->ToString(), 80);
  const std::string type = fmt::format("{} {}", to_string(feature.dtype), to_string(feature.shape));
  if (feature.camera) return fmt::format("a {} of {} {}", feature.kind(), type, feature.camera->depth_unit);
  if (!feature.label_table.empty()) return "a number in the table of " + feature.label_table;
  return feature.refers_to_tasks ? "a task's number" : type;
}

bool are_of_one_kind(const Feature& left, const Feature& right) {
  if (left.camera || right.camera) {
    if (!left.camera || !right.camera) return false;
    const std::set<std::string> units = {"", left.camera->depth_unit, right.camera->depth_unit};
    return left.dtype == right.dtype && left.camera->is_depth == right.camera->is_depth && units.size() <= 2 &&
           left.picture_shape().channels == right.picture_shape().channels;
  }
  if (left.dtype == DType::Other || right.dtype == DType::Other) return left.type()->Equals(*right.type());
  return left.refers_to_tasks == right.refers_to_tasks && left.label_table.empty() == right.label_table.empty() &&
         wider_of(left.dtype, right.dtype);
}

bool is_kind_of_command(Role role) { return role == Role::Target || role == Role::Delta || role == Role::Velocity; }

/// Whether an element is a delta in one and a target in the other, say, or part of two kinds of rotation.
bool have_contrary_roles(const Feature& left, const Feature& right) {
  if (left.roles.empty() || right.roles.empty()) return false;
  const std::vector<RoleRun> theirs = roles_of(right);
  return std::ranges::any_of(roles_of(left), [&](const RoleRun& ours) {
    return std::ranges::any_of(theirs, [&](const RoleRun& run) {
      if (run.first >= ours.end || ours.first >= run.end) return false;
      if (is_kind_of_command(run.role) && is_kind_of_command(ours.role) && run.role != ours.role) return true;
      return run.rotation != Rotation::None && ours.rotation != Rotation::None && run.rotation != ours.rotation;
    });
  });
}

/// "left[0:7], right[7:14]", whatever the order in which they were declared.
std::string ranges_of(const Feature& feature) {
  std::set<std::string> ranges;
  for (const NamedRange& range : feature.ranges) {
    ranges.insert(range.end == 0 ? range.name : fmt::format("{}[{}:{}]", range.name, range.first, range.end));
  }
  return fmt::to_string(fmt::join(ranges, ", "));
}

/// Whether it says only what the task or a step's position does, so that a writer can make it anew.
bool is_implied(const Feature& feature) {
  if (!is_bookkeeping(role_of(feature))) return feature.name == "task" && !feature.added_for.empty();
  return !feature.is_optional;
}

/// One feature as each source has it, or null.
class Versions {
 public:
  Versions(const Feature& first, const Infos& sources) : sources_(sources), merged_(first) {
    for (const DatasetInfo* source : sources) {
      const auto position = counterpart_of(first, source->schema);
      features_.push_back(position ? &source->schema.features[*position] : nullptr);
    }
  }

  const Feature& merged() const { return merged_; }
  bool is_everywhere() const { return std::ranges::count(features_, nullptr) == 0; }
  bool is_made_up() const {
    return std::ranges::all_of(features_, [](const Feature* one) { return one == nullptr || !one->added_for.empty(); });
  }

  /// Whether each source that has it has its values elsewhere too: in its task, or in the order of its steps.
  bool is_redundant(bool unites_tasks) const {
    for (size_t i = 0; i < features_.size(); ++i) {
      const Feature* one = features_[i];
      const bool is_task = one != nullptr && one->name == sources_[i]->schema.task;
      if (one != nullptr && !(is_task ? unites_tasks : is_implied(*one))) return false;
    }
    return true;
  }

  Conflict absence() const {
    return conflict([](const Feature&) { return "present"; }, drop() + ", or --rename if it has another name");
  }

  Conflict role_conflict() const { return conflict(describe_roles, drop() + ", or --role if they are in truth alike"); }

  bool differ_in_roles() const {
    std::vector<const Feature*> kinds;
    for (const Feature* one : features_) {
      if (one == nullptr || std::ranges::any_of(kinds, [&](const Feature* kind) { return kind->roles == one->roles; }))
        continue;
      if (std::ranges::any_of(kinds, [&](const Feature* kind) { return have_contrary_roles(*kind, *one); }))
        return true;
      kinds.push_back(one);
    }
    return false;
  }

  std::optional<Conflict> reconcile(std::string_view consumer) {
    for (const Feature* other : features_) merged_.is_optional |= other != nullptr && other->is_optional;
    if (!may_be_absent(merged_) && !is_everywhere()) return absence();
    for (const Feature* other : features_) {
      if (other == nullptr) continue;
      if (auto found = take_in(*other)) return found;
    }
    if (merged_.camera) settle_coding(consumer);
    return std::nullopt;
  }

  /// As reconcile(), where the first source's type cannot change.
  std::optional<Conflict> fit_to_first() {
    const Feature fixed = merged_;
    const Feature* given = features_.back();
    if (given != nullptr && given->is_optional && !fixed.added_for.empty() && role_of(fixed) == Role::Time) {
      return conflict([](const Feature& one) { return one.added_for.empty() ? "measured" : "made from the rate"; },
                      drop());
    }
    // Each value is checked as it is read, so the width of a label or a counter does not matter.
    const bool is_checked_by_value =
        fixed.scope == Scope::Episode || is_bookkeeping(role_of(fixed)) || !fixed.label_table.empty();
    if (given != nullptr && is_checked_by_value && is_number(fixed.dtype) && is_number(given->dtype) &&
        shape_for_both(fixed.shape, given->shape) == fixed.shape && fixed.refers_to_tasks == given->refers_to_tasks) {
      return std::nullopt;
    }
    if (auto found = reconcile({})) return found;
    if (merged_.dtype != fixed.dtype) return conflict(type_of, drop() + ", or a --recipe that casts it");
    if (merged_.shape != fixed.shape) return shape_conflict(fixed);
    merged_ = fixed;
    if (fixed.camera) {
      merged_.camera->is_edited = given->camera->is_edited;
      merged_.camera->is_recut = given->camera->is_recut || given->camera->coding != fixed.camera->coding;
      merged_.camera->is_exact |= given->camera->is_exact;
    }
    return std::nullopt;
  }

 private:
  std::string drop() const { return "--drop " + shell_quoted(merged_.name); }

  template <typename Describe>
  Conflict conflict(const Describe& describe, std::string remedy) const {
    std::vector<std::string> values;
    values.reserve(features_.size());
    for (const Feature* one : features_) values.emplace_back(one != nullptr ? trimmed(describe(*one)) : "absent");
    return {fmt::format("'{}' is {}", merged_.name, disagreement(sources_, values)), std::move(remedy)};
  }

  Conflict shape_conflict(const Feature& wanted) const {
    return conflict(type_of, wanted.camera ? fmt::format("--resize {}x{}", wanted.shape[0], wanted.shape[1])
                                           : drop() + ", or a --recipe that slices it");
  }

  std::optional<Conflict> take_in(const Feature& other) {
    const std::string by_recipe = drop() + ", or a --recipe that ";
    if (!are_of_one_kind(merged_, other)) return conflict(type_of, merged_.camera ? drop() : by_recipe + "casts it");
    const std::optional<Shape> shape = shape_for_both(merged_.shape, other.shape);
    if (!shape) return shape_conflict(merged_);
    const std::string our_names = flat_names(merged_.element_names);
    const std::string their_names = flat_names(other.element_names);
    if (our_names.empty()) merged_.element_names = other.element_names;
    if (!our_names.empty() && !their_names.empty() && our_names != their_names) {
      const auto named = [](const Feature& one) { return "named " + shortened(flat_names(one.element_names), 200); };
      return conflict(named, by_recipe + "gives it one list of `names`");
    }
    if (auto found = take_in_meaning(other)) return found;
    merged_.shape = *shape;
    merged_.dtype = wider_of(merged_.dtype, other.dtype).value();
    merged_.any_bytes |= other.any_bytes;
    if (merged_.added_for != other.added_for) merged_.added_for.clear();
    merged_.declarations.insert(other.declarations.begin(), other.declarations.end());
    return std::nullopt;
  }

  /// What one source says of the values holds for a source that says nothing.
  std::optional<Conflict> take_in_meaning(const Feature& other) {
    if (have_contrary_roles(merged_, other)) {
      return role_conflict();
    }
    const auto says_more = [](const RoleRun& run) { return run.role != Role::Action; };
    if (!other.roles.empty() && std::ranges::none_of(merged_.roles, says_more)) merged_.roles = other.roles;
    if (merged_.ranges.empty()) merged_.ranges = other.ranges;
    if (!other.ranges.empty() && ranges_of(merged_) != ranges_of(other)) {
      const auto divided = [](const Feature& one) { return "divided into " + shortened(ranges_of(one), 200); };
      return conflict(divided, drop() + ", or a --recipe that puts the elements in one order");
    }
    return std::nullopt;
  }

  /// The coding is that of a source whose pictures stand a chance of being copied. The rest are coded to match.
  void settle_coding(std::string_view consumer) {
    const auto rank = [&](size_t i) {
      return std::pair(features_[i]->camera->is_edited, sources_[i]->format != consumer);
    };
    size_t best = 0;
    for (size_t i = 1; i < features_.size(); ++i) best = rank(i) < rank(best) ? i : best;
    Camera& camera = merged_.camera.emplace(*features_[best]->camera);
    for (const auto& [format, declaration] : features_[best]->declarations) merged_.declarations[format] = declaration;
    for (const Feature* other : features_) {
      camera.is_exact |= other->camera->is_exact;
      camera.is_recut |= other->camera->is_recut || other->camera->is_edited || other->camera->coding != camera.coding;
    }
  }

  const Infos& sources_;
  std::vector<const Feature*> features_;
  Feature merged_;
};

bool keep_tasks_alike(const Infos& sources) {
  std::set<std::pair<std::string, Scope>> places;
  for (const DatasetInfo* source : sources) {
    const auto task = source->schema.task_position();
    places.emplace(source->schema.task, task ? source->schema.features[*task].scope : Scope::Step);
  }
  return places.size() == 1;
}

}  // namespace

void compare_roles(const Infos& sources, std::vector<Conflict>& conflicts) {
  for (const Feature& feature : sources.front()->schema.features) {
    const Versions versions(feature, sources);
    if (versions.differ_in_roles()) conflicts.push_back(versions.role_conflict());
  }
}

std::optional<size_t> counterpart_of(const Feature& like, const Schema& schema) {
  const auto found = schema.find(like.name, like.scope);
  return found && schema.features[*found].name == like.name ? found : std::nullopt;
}

std::string disagreement(const Infos& sources, const std::vector<std::string>& values) {
  std::set<std::string_view> seen;
  std::vector<std::string> parts;
  for (size_t i = 0; i < values.size(); ++i) {
    if (seen.insert(values[i]).second) parts.push_back(values[i] + " in " + sources[i]->root.str());
  }
  return parts.size() > 1 ? fmt::to_string(fmt::join(parts, "; ")) : "";
}

Schema merge_schemas(const Infos& sources, std::string_view consumer, std::vector<Conflict>& conflicts) {
  const bool unites_tasks = !keep_tasks_alike(sources);
  Schema merged{.task = unites_tasks ? "task" : sources.front()->schema.task};
  std::set<std::pair<std::string, Scope>> seen;
  for (const DatasetInfo* source : sources) {
    for (const Feature& feature : source->schema.features) {
      if (unites_tasks && feature.name == "task" && feature.scope == Scope::Step) {
        if (source->schema.task == "task" || is_implied(feature)) continue;
        conflicts.push_back({fmt::format("'task' is not the task in {}, and is in the way of it", source->root.str()),
                             "--task-from task, or --rename task=NEW"});
        continue;
      }
      if (!seen.emplace(feature.name, feature.scope).second) continue;
      Versions versions(feature, sources);
      const std::optional<Conflict> conflict = versions.reconcile(consumer);
      if (!conflict) {
        merged.features.push_back(versions.merged());
      } else if (!versions.is_redundant(unites_tasks) && !(versions.is_made_up() && !versions.is_everywhere())) {
        conflicts.push_back(*conflict);
      }
    }
  }
  if (!unites_tasks) return merged;
  const auto has_any_bytes = [](const DatasetInfo* source) {
    const auto task = source->schema.task_position();
    return task && source->schema.features[*task].any_bytes;
  };
  merged.features.push_back(
      {.name = "task", .dtype = DType::String, .any_bytes = std::ranges::any_of(sources, has_any_bytes)});
  return merged;
}

Schema fit_schema(const DatasetInfo& source, const DatasetInfo& existing, std::vector<Conflict>& conflicts) {
  const Infos both = {&existing, &source};
  Schema fitted{.task = existing.schema.task};
  for (const Feature& feature : existing.schema.features) {
    Versions versions(feature, both);
    if (feature.name == existing.schema.task) {
      fitted.features.push_back(feature);
    } else if (const std::optional<Conflict> conflict = versions.fit_to_first(); !conflict) {
      fitted.features.push_back(versions.merged());
    } else if (versions.is_everywhere() || !is_implied(feature)) {
      conflicts.push_back(*conflict);
      if (!versions.is_everywhere())
        conflicts.back().remedy = "--rename if it has another name, or a --recipe that makes it";
    }
  }
  for (const Feature& feature : source.schema.features) {
    const bool is_moved_task = feature.name == source.schema.task && !existing.schema.task.empty();
    if (counterpart_of(feature, existing.schema) || is_moved_task || !feature.added_for.empty()) continue;
    if (feature.scope == Scope::Episode) {
      fitted.features.push_back(feature);
    } else if (!is_implied(feature)) {
      conflicts.push_back(Versions(feature, both).absence());
    }
  }
  return fitted;
}

}  // namespace robospool
