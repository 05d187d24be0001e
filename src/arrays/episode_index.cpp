#include "arrays/episode_index.h"

#include <algorithm>
#include <map>
#include <set>

#include "arrays/features.h"
#include "arrays/lengths.h"
#include "arrays/unknown_layout.h"
#include "arrays/walk.h"
#include "base/limits.h"
#include "base/progress.h"
#include "base/text.h"
#include "model/feature_roles.h"

namespace robospool::arrays {
namespace {

using Kind = FeatureSource::Kind;
using Uneven = ArrayLayout::Uneven;

std::string ancestor_of(std::string group, int levels) {
  for (; levels > 0; --levels) group = parent_of(group);
  return group;
}

class IndexBuilder {
 public:
  IndexBuilder(const FileSet& files, const Convention& convention, Findings& findings)
      : files_(files), convention_(convention), layout_(convention.layout), findings_(findings) {}

  void add_file(size_t file) {
    file_ = file;
    unless_damaged("", [&] { add_groups(); });
  }

  EpisodeIndex finish() {
    require_sound_episode();
    require_declared_cameras();
    settle_row_counts();
    if (layout_.end_flags.empty() && layout_.end_rows.empty()) {
      declare({Kind::EpisodeName}, "source_episode", DType::String, {});
    }
    if (rates_.size() == 1) index_.fps = *rates_.begin();
    declare_action_roles();
    return std::move(index_);
  }

 private:
  /// One array of steps in a group.
  struct Steps {
    size_t feature;
    int64_t rows;
  };

  /// An array with more or fewer rows than its group has steps, which are `wanted`.
  struct Irregular {
    Steps steps;
    int64_t wanted;
    size_t episode;
  };

  /// In how many groups a feature's array has which length.
  struct RowVotes {
    int64_t groups = 0;
    int64_t with_one_row = 0;
    int64_t with_final_row = 0;
  };

  /// Puts one episode that cannot be read in place of those that `add` had found before it met damage.
  template <typename Add>
  bool unless_damaged(const std::string& group, const Add& add) {
    const size_t first = index_.episodes.size();
    try {
      within(place(), add);
      return true;
    } catch (const Error& error) {
      if (!is_damage(error)) throw;
      index_.episodes.resize(first);
      while (!irregular_.empty() && irregular_.back().episode >= first) irregular_.pop_back();
      // The whole episode is lost, so dropping the feature would not help.
      const std::string path = joined(group, error.place().feature);
      Error damage(error.kind(), "{}{}", path.empty() ? "" : fmt::format("at '/{}', ", path), error.cause());
      damage.at({.file = error.place().file, .offset = error.place().offset})
          .classify(error.code())
          .advise(error.advice());
      index_.episodes.push_back({.file = file_, .group = group, .damage = std::make_shared<Error>(std::move(damage))});
      return false;
    }
  }

  void add_groups() {
    tree_ = files_.tree(file_);
    const std::string glob = layout_.episodes.value_or("");
    const std::vector<std::string> found = find_groups(*tree_, glob);
    if (found.empty()) {
      if (holds_arrays(*tree_)) throw Error(ErrorKind::Usage, "no group in this file matches '{}'", glob);
      findings_.warn("episode-empty", place(), "{}", nothing_recorded().cause());
      return;
    }
    const size_t first = index_.episodes.size();
    std::vector<std::string> groups;
    std::set<std::string> ancestors;
    for (const std::string& group : found) {
      if (!unless_damaged(group, [&] { add_group(group); })) continue;
      groups.push_back(group);
      for (int up = 1; !ancestor_of(group, up - 1).empty(); ++up) {
        if (ancestors.insert(ancestor_of(group, up)).second) add_attributes(group, "", up);
      }
    }
    if (convention_.read_metadata != nullptr && !groups.empty()) {
      add_metadata(convention_.read_metadata(*tree_, files_.paths()[file_], groups),
                   std::span(index_.episodes).subspan(first));
    }
  }

  void require_sound_episode() const {
    if (std::ranges::any_of(index_.episodes, [](const EpisodeLocation& one) { return !one.damage; })) return;
    if (!index_.episodes.empty()) throw Error(*index_.episodes.front().damage);
    throw Error(ErrorKind::Corrupt, "no episode has an array with a row for each step");
  }

  void require_declared_cameras() const {
    for (const auto* globs : {&layout_.cameras, &layout_.depth}) {
      for (const std::string& glob : *globs) {
        const auto matches = [&](const FeatureSource& one) {
          return one.camera && matches_glob(glob, one.address.path);
        };
        if (std::ranges::any_of(index_.sources, matches)) continue;
        throw Error(ErrorKind::Usage, "the recipe's camera '{}' matches no array of steps", glob)
            .advise("Give its stored path, from the episode's group on.");
      }
    }
  }

  /// Whether an odd length is a custom or damage shows only across the episodes.
  void settle_row_counts() {
    std::set<size_t> odd;
    for (const Irregular& one : irregular_) odd.insert(one.steps.feature);
    for (const size_t position : odd) {
      const RowVotes& votes = votes_[position];
      FeatureSource source = index_.sources[position];
      if (has_row_for_each_action(source.address.path)) continue;
      if (votes.with_one_row == votes.groups && layout_.uneven != Uneven::Pad) {
        make_field_of_only_row(position);
      } else if (2 * votes.with_final_row > votes.groups && layout_.uneven == Uneven::Refuse) {
        index_.sources[position].has_final_row = true;
        source.kind = Kind::FinalRow;
        const Feature steps = index_.features[position];
        declare(source, "final." + steps.name, source.camera ? DType::Binary : steps.dtype,
                source.camera ? Shape() : steps.shape);
      }
    }
    for (const Irregular& one : irregular_) {
      const FeatureSource& source = index_.sources[one.steps.feature];
      if (source.kind == Kind::Steps && !(source.has_final_row && one.steps.rows == one.wanted + 1)) report(one);
    }
  }

  void make_field_of_only_row(size_t position) {
    FeatureSource& source = index_.sources[position];
    Feature& feature = index_.features[position];
    source.kind = Kind::OnlyRow;
    feature.scope = Scope::Episode;
    feature.name = dotted_name(source.address.path);
    while (!names_.emplace(Scope::Episode, feature.name).second) feature.name += "_";
    if (!feature.camera) return;
    feature.camera.reset();
    feature.dtype = DType::Binary;
    feature.shape.clear();
  }

  Place place() const { return {.file = files_.paths()[file_].str()}; }

  /// A replay buffer keeps steps under data/ and fields under meta/. Neither belongs in a feature's name.
  std::string without_buffer_group(const std::string& path) const {
    const bool is_sorted = !layout_.end_rows.empty() && (path.starts_with("data/") || path.starts_with("meta/"));
    return is_sorted ? path.substr(5) : path;
  }

  std::optional<size_t> find(const FeatureSource& source) const {
    const auto found = positions_.find({source.kind, source.address, source.levels_up});
    return found == positions_.end() ? std::nullopt : std::optional(found->second);
  }

  /// Adds a feature, or widens the one with this source, and returns its position. If `name` is taken, the stored name
  /// is used.
  size_t declare(const FeatureSource& source, std::string name, DType dtype, const Shape& shape,
                 const std::string& stored_name = {}) {
    value_count(shape);
    if (const auto known = find(source)) {
      if (!index_.features[*known].camera) widen(index_.features[*known], dtype, shape);
      return *known;
    }
    const Scope scope = source.kind == Kind::Steps ? Scope::Step : Scope::Episode;
    if (names_.contains({scope, name}) && !stored_name.empty()) name = dotted_name(stored_name);
    while (!names_.emplace(scope, name).second) name += "_";
    Feature feature{.name = name, .stored_name = stored_name, .scope = scope, .dtype = dtype, .shape = shape};
    feature.any_bytes = dtype == DType::String;
    if (const auto& form = source.camera; form && scope == Scope::Step) {
      feature.camera = {
          .coding = form->coding, .is_depth = form->is_depth, .is_exact = must_stay_exact(*form, stored_name)};
      feature.any_bytes = false;
      feature.dtype = form->shape.dtype;
      feature.shape = {form->shape.height, form->shape.width, form->shape.channels};
    }
    const int64_t position = limits::check(std::ssize(index_.features), limits::kFeatures, "the number of features");
    positions_[{source.kind, source.address, source.levels_up}] = position;
    index_.features.push_back(std::move(feature));
    index_.sources.push_back(source);
    return position;
  }

  void add_attributes(const std::string& group, const std::string& path, int levels_up) {
    const std::string owner = joined(ancestor_of(group, levels_up), path);
    for (const std::string& attribute : tree_->attributes(owner)) {
      const std::string name = joined(path, attribute);
      if (matches_any(layout_.skip, name)) continue;
      const auto declare_as = [&](DType dtype, const Shape& shape) {
        declare({Kind::Field, {path, attribute}, levels_up}, dotted_name(without_buffer_group(name)), dtype, shape,
                levels_up == 0 ? name : joined(owner, attribute));
      };
      try {
        const ArrayHandle value = tree_->open({owner, attribute});
        if (value && std::ranges::count(value->shape, 0) == 0) declare_as(value->dtype, value->shape);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::Unsupported) throw;
        // Reading this field throws the error again, so that it is left out only if the user drops it.
        declare_as(DType::Binary, {});
      }
    }
  }

  Steps add_steps(const std::string& group, const std::string& path, const Array& array) {
    FeatureSource source{Kind::Steps, {path}};
    if (!find(source) && !matches_any(layout_.numbers, path)) {
      const Declared declared = matches_any(layout_.depth, path)     ? Declared::Depth
                                : matches_any(layout_.cameras, path) ? Declared::Camera
                                                                     : Declared::Nothing;
      source.camera = find_camera({file_, {joined(group, path)}}, array, files_, path, declared);
    }
    const std::string name = step_feature_name(without_buffer_group(path), source.camera.has_value());
    const size_t feature = declare(source, name, array.dtype, array.row_shape(), path);
    if (source.camera && source.camera->is_rounded && !source.camera->is_declared) {
      findings_.warn("picture-rounded", {.file = place().file, .feature = index_.features[feature].name},
                     "its floats are rounded to 8 bits; `numbers = [{}]` under a recipe's [source] keeps them",
                     glob_for(path));
    }
    if (std::ranges::count(layout_.end_flags, path) > 0 && role_of(index_.features[feature]) != Role::LastFlag) {
      try_declare_role(index_.features[feature], {Role::Outcome});
    }
    const std::optional<CameraForm>& camera = index_.sources[feature].camera;
    return {feature, camera ? count_frames(*camera, array) : array.rows()};
  }

  void add_group(const std::string& group) {
    std::vector<int64_t> ends = find_episode_ends(*tree_, group, layout_);
    std::vector<Steps> steps;
    double bytes = 0;
    walk(*tree_, group, layout_.skip, [&](const std::string& path, const ArrayHandle& array) {
      within({.feature = path}, [&] {
        add_attributes(group, path, 0);
        if (!array || path == layout_.end_rows) return;
        // An array of nothing is a placeholder, such as the `states` of a real robot.
        if (std::ranges::count(array->shape, 0) > 0) return;
        if (!array->shape.empty() && !matches_any(layout_.fields, path)) {
          if (array->rows() == 1 && matches_any(convention_.initial, path)) {
            declare({Kind::OnlyRow, {path}}, dotted_name(path), array->dtype, array->row_shape(), path);
            return;
          }
          steps.push_back(add_steps(group, path, *array));
          bytes += static_cast<double>(array->rows()) * array->size_of_rows(1, std::max(1, byte_width(array->dtype)));
          return;
        }
        const bool has_rows = !array->shape.empty() && array->rows() == std::ssize(ends);
        declare({has_rows ? Kind::FieldRows : Kind::Field, {path}}, dotted_name(without_buffer_group(path)),
                array->dtype, has_rows ? array->row_shape() : array->shape, path);
      });
    });
    if (steps.empty() && !ends.empty()) {
      throw Error(ErrorKind::Missing, "it marks the ends of {}, but the arrays of their steps are missing",
                  counted(std::ssize(ends), "episode"))
          .advise("Copy or download it again, with everything in it.");
    }
    const bool is_one_episode = ends.empty();
    std::vector<RowCount> counts;
    counts.reserve(steps.size());
    for (const Steps& one : steps) counts.push_back({path_of(one), one.rows});
    const int64_t rows = count_rows(counts, ends, layout_.uneven);
    if (is_one_episode) ends.push_back(rows);
    const int64_t first_episode = std::ssize(index_.episodes);
    for (int64_t position = 0, first = 0; position < std::ssize(ends); first = ends[position++]) {
      const int64_t length = std::min(ends[position], rows) - first;
      if (length <= 0 || steps.empty()) {
        findings_.warn("episode-empty", place(), "an episode in '/{}' has no steps, and is left out", group);
        continue;
      }
      limits::check(length, limits::kEpisodeSteps, "the number of steps in an episode");
      const auto share = static_cast<int64_t>(std::min(bytes / rows * length, 0x1p50));
      index_.episodes.push_back({file_, group, first, length, rows, position, share});
    }
    if (first_episode == std::ssize(index_.episodes)) return;
    const bool has_actions =
        std::ranges::any_of(steps, [&](const Steps& one) { return one.rows == rows && holds_actions(path_of(one)); });
    for (const Steps& one : steps) {
      RowVotes& votes = votes_[one.feature];
      ++votes.groups;
      if (is_one_episode && one.rows == 1) ++votes.with_one_row;
      if (is_one_episode && has_actions && one.rows == rows + 1) ++votes.with_final_row;
      const int64_t wanted = one.rows == rows ? ends.back() : rows;
      if (one.rows != wanted) irregular_.push_back({one, wanted, static_cast<size_t>(first_episode)});
    }
  }

  const std::string& path_of(const Steps& steps) const { return index_.sources[steps.feature].address.path; }

  void report(const Irregular& one) {
    const EpisodeLocation& episode = index_.episodes[one.episode];
    const bool is_cut = layout_.uneven == Uneven::Cut;
    const bool is_refused = layout_.uneven == Uneven::Refuse || (is_cut && one.steps.rows < episode.group_rows);
    const char* outcome = is_refused                            ? "so it cannot be read"
                          : one.steps.rows > episode.group_rows ? "and the recipe cuts off the rest"
                          : is_cut                              ? "and the recipe ends the episodes there"
                                                                : "and the recipe repeats its last";
    findings_.warn("feature-length-mismatch",
                   {.file = files_.paths()[episode.file].str(), .feature = index_.features[one.steps.feature].name},
                   "it has {} where '/{}' has {}, {}", counted(one.steps.rows, "row"), episode.group,
                   counted(one.wanted, "step"), outcome);
  }

  /// Only what every file says, and only of an action as wide as they say.
  void declare_action_roles() {
    const auto action = find({Kind::Steps, {"actions"}});
    if (!action || action_roles_.empty() || action_roles_[0].empty()) return;
    Feature& feature = index_.features[*action];
    const bool all_agree = std::ranges::count(action_roles_, action_roles_[0]) == std::ssize(action_roles_);
    if (!all_agree || feature.shape != Shape{action_roles_[0].back().end}) return;
    for (const RoleRun& run : action_roles_[0]) try_declare_role(feature, run);
  }

  void add_metadata(const FileMetadata& metadata, std::span<EpisodeLocation> episodes) {
    if (metadata.fps) rates_.insert(*metadata.fps);
    action_roles_.push_back(metadata.action_roles);
    std::map<std::string_view, std::vector<EpisodeLocation*>> by_group;
    for (EpisodeLocation& episode : episodes) {
      by_group[episode.group].push_back(&episode);
      episode.has_bgr_stills = metadata.has_bgr_stills && layout_.true_colours;
    }
    for (const auto& [group, task] : metadata.tasks) {
      declare({Kind::Task}, "task", DType::String, {});
      if (!by_group.contains(group)) continue;
      for (EpisodeLocation* episode : by_group[group]) episode->task = task;
    }
    std::set<std::string_view> absent;
    for (const auto& [mask, groups] : metadata.masks) {
      if (matches_any(layout_.skip, "mask/" + mask)) continue;
      declare({Kind::Mask, {mask}}, "mask." + mask, DType::Bool, {}, "mask/" + mask);
      for (const std::string& group : groups) {
        if (by_group.contains(group)) {
          for (EpisodeLocation* episode : by_group[group]) episode->masks.push_back(mask);
        } else {
          absent.insert(group);
        }
      }
    }
    if (absent.empty()) return;
    findings_.warn("mask-episode-missing", place(), "its masks name {} that it does not have",
                   counted(std::ssize(absent), "episode"));
  }

  const FileSet& files_;
  const Convention& convention_;
  const ArrayLayout& layout_;
  Findings& findings_;
  size_t file_ = 0;
  TreePtr tree_;
  EpisodeIndex index_;
  std::map<std::tuple<Kind, Address, int>, size_t> positions_;
  std::set<std::pair<Scope, std::string>> names_;
  std::map<size_t, RowVotes> votes_;
  std::vector<Irregular> irregular_;
  std::set<double> rates_;
  /// One entry for each file.
  std::vector<std::vector<RoleRun>> action_roles_;
};

}  // namespace

Locator FeatureSource::locate(const EpisodeLocation& episode) const {
  return {episode.file, {joined(ancestor_of(episode.group, levels_up), address.path), address.attribute}};
}

bool FeatureSource::is_bgr(const EpisodeLocation& episode) const {
  return episode.has_bgr_stills && camera && camera->kind == CameraForm::Kind::Stills && camera->shape.channels >= 3;
}

EpisodeIndex index_episodes(const FileSet& files, const Convention& convention, Findings& findings) {
  IndexBuilder builder(files, convention, findings);
  Progress progress("Opening", std::ssize(files.paths()), "file");
  for (size_t file = 0; file < files.paths().size(); ++file) {
    builder.add_file(file);
    progress.advance();
  }
  return builder.finish();
}

}  // namespace robospool::arrays
