#include "arrays/episode_index.h"

#include <algorithm>
#include <map>
#include <set>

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
  for (; levels > 0; --levels) group.erase(group.find('/') == std::string::npos ? 0 : group.rfind('/'));
  return group;
}

/// The model's name for an array of steps: "obs/joint_pos" becomes "observation.joint_pos", and "actions" "action".
std::string step_feature_name(std::string_view path, bool is_camera) {
  static const std::map<std::string, std::string> kFirstParts = {
      {"obs", "observation"}, {"observations", "observation"},  {"actions", "action"},
      {"rewards", "reward"},  {"next_obs", "next_observation"}, {"next_observations", "next_observation"}};
  std::string name = dotted_name(path);
  const size_t dot = name.find('.');
  if (const auto usual = kFirstParts.find(name.substr(0, dot)); usual != kFirstParts.end()) {
    name.replace(0, dot, usual->second);
  }
  if (is_camera)
    return name.starts_with("next_observation.") ? "next_" + camera_name(name.substr(5)) : camera_name(name);
  if (name == "observation" || name == "state" || path == "observations/qpos") return "observation.state";
  return name == "next_observation" ? "next_observation.state" : name;
}

/// Widens a feature's type and shape to hold another episode's values too. Values that still do not fit are an error
/// when they are read.
void widen(Feature& feature, DType dtype, const Shape& shape) {
  if (feature.dtype != dtype && is_number(dtype) && is_number(feature.dtype)) {
    feature.dtype = is_float(dtype) || is_float(feature.dtype) ? DType::Float64 : DType::Int64;
  }
  if (shape.size() != feature.shape.size()) return;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (feature.shape[axis] != shape[axis]) feature.shape[axis] = -1;
  }
}

class IndexBuilder {
 public:
  IndexBuilder(const FileSet& files, const Convention& convention, Findings& findings)
      : files_(files), convention_(convention), layout_(convention.layout), findings_(findings) {}

  void add_file(size_t file) {
    file_ = file;
    tree_ = files_.tree(file);
    const std::string glob = layout_.episodes.value_or("");
    const std::vector<std::string> groups = find_groups(*tree_, glob);
    if (groups.empty()) throw Error(ErrorKind::Usage, "no group in this file matches '{}'", glob);
    const size_t first = index_.episodes.size();
    std::set<std::string> ancestors;
    for (const std::string& group : groups) {
      add_group(group);
      for (int up = 1; !ancestor_of(group, up - 1).empty(); ++up) {
        if (ancestors.insert(ancestor_of(group, up)).second) add_attributes(group, "", up);
      }
    }
    if (convention_.read_metadata != nullptr) {
      add_metadata(convention_.read_metadata(*tree_, groups), std::span(index_.episodes).subspan(first));
    }
  }

  EpisodeIndex finish() {
    if (layout_.end_flags.empty() && layout_.end_rows.empty()) {
      declare({Kind::EpisodeName}, "source_episode", DType::String, {});
    }
    if (rates_.size() == 1) index_.fps = *rates_.begin();
    declare_action_roles();
    return std::move(index_);
  }

 private:
  /// One array of steps in the current group.
  struct Steps {
    size_t feature;
    int64_t rows;
  };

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
    if (const auto& form = source.camera) {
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
      source.camera = find_camera({file_, {joined(group, path)}}, array, files_);
    }
    const std::string name = step_feature_name(without_buffer_group(path), source.camera.has_value());
    const size_t feature = declare(source, name, array.dtype, array.row_shape(), path);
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
          steps.push_back(add_steps(group, path, *array));
          bytes += static_cast<double>(array->rows()) * array->size_of_rows(1, std::max(1, byte_width(array->dtype)));
          return;
        }
        const bool has_rows = !array->shape.empty() && array->rows() == std::ssize(ends);
        declare({has_rows ? Kind::FieldRows : Kind::Field, {path}}, dotted_name(without_buffer_group(path)),
                array->dtype, has_rows ? array->row_shape() : array->shape, path);
      });
    });
    const int64_t rows = count_rows(steps, ends);
    if (ends.empty()) ends.push_back(rows);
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
    if (first_episode < std::ssize(index_.episodes)) report_uneven(group, steps, rows, ends.back());
  }

  /// The group's number of rows: where its last episode ends, or else the length that most of its arrays have.
  int64_t count_rows(const std::vector<Steps>& steps, const std::vector<int64_t>& ends) const {
    std::map<int64_t, int> votes;
    for (const Steps& one : steps) ++votes[one.rows];
    if (votes.empty()) return 0;
    const int64_t fewest = votes.begin()->first;
    if (layout_.uneven == Uneven::Cut) return ends.empty() ? fewest : std::min(fewest, ends.back());
    if (!ends.empty()) return ends.back();
    if (layout_.uneven == Uneven::Pad) return votes.rbegin()->first;
    return std::max_element(votes.rbegin(), votes.rend(), [](auto a, auto b) { return a.second < b.second; })->first;
  }

  void report_uneven(const std::string& group, const std::vector<Steps>& steps, int64_t rows, int64_t last_end) {
    for (const Steps& one : steps) {
      const int64_t wanted = one.rows == rows ? last_end : rows;
      if (one.rows == wanted) continue;
      const char* outcome = layout_.uneven == Uneven::Refuse ? "so it cannot be read"
                            : one.rows > rows                ? "and the recipe cuts off the rest"
                            : layout_.uneven == Uneven::Pad  ? "and the recipe repeats its last"
                                                             : "and the recipe ends the episodes there";
      findings_.warn("feature-length-mismatch", {.file = place().file, .feature = index_.features[one.feature].name},
                     "it has {} where '/{}' has {}, {}", counted(one.rows, "row"), group, counted(wanted, "step"),
                     outcome);
    }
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
    for (EpisodeLocation& episode : episodes) by_group[episode.group].push_back(&episode);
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
  std::set<double> rates_;
  /// One entry for each file.
  std::vector<std::vector<RoleRun>> action_roles_;
};

}  // namespace

Locator FeatureSource::locate(const EpisodeLocation& episode) const {
  return {episode.file, {joined(ancestor_of(episode.group, levels_up), address.path), address.attribute}};
}

EpisodeIndex index_episodes(const FileSet& files, const Convention& convention, Findings& findings) {
  IndexBuilder builder(files, convention, findings);
  Progress progress("Opening", std::ssize(files.paths()), "file");
  for (size_t file = 0; file < files.paths().size(); ++file) {
    within({.file = files.paths()[file].str()}, [&] { builder.add_file(file); });
    progress.advance();
  }
  return builder.finish();
}

}  // namespace robospool::arrays
