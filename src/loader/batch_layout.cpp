// Works out a batch's columns from the options and the sources' schemas: one field for each feature or key of
// `choose`, in a dtype and shape that hold every source's values, and then its window, padding flags, mask and goal.
// The cameras' shapes and treatments are in batch_layout_pictures.cpp.

#include "loader/batch_layout.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/limits.h"
#include "loader/element_match.h"
#include "loader/field_mismatch.h"
#include "loader/sample_draws.h"
#include "model/feature_roles.h"

namespace robospool {
namespace {

using Kind = Field::Kind;

/// What a text or a value of no fixed shape is taken to cost.
constexpr int64_t kObjectBytes = 128;

Kind kind_of(const Feature& feature) {
  if (feature.camera) return Kind::Picture;
  if (feature.is_dense_numbers()) return Kind::Numbers;
  return feature.is_scalar_text() ? Kind::Text : Kind::Other;
}

bool is_among(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

std::string describe(const Feature& feature) {
  return fmt::format("a {} of {} {}", feature.kind(), to_string(feature.dtype), to_string(feature.shape));
}

/// The type that holds both without loss, among floats or among integers.
std::optional<DType> common_dtype(DType one, DType other) {
  if (one == other) return one;
  if (is_float(one) && is_float(other)) return std::max(one, other);
  if (is_integer(one) && is_integer(other) && std::max(one, other) != DType::UInt64) return DType::Int64;
  return std::nullopt;
}

/// The longer of two vectors. A scalar counts as a vector of one.
std::optional<Shape> common_shape(const Shape& one, const Shape& other) {
  if (one == other) return one;
  if (one.size() > 1 || other.size() > 1) return std::nullopt;
  return Shape{std::max(value_count(one), value_count(other))};
}

/// A relative feature may have a set of entries for each of its window's `positions`.
void check_scaling(const Feature& feature, const Scaling& scaling, int64_t positions) {
  if (!feature.is_dense_numbers()) {
    throw Error(ErrorKind::Usage, "'{}' is {}, and only numbers of a fixed shape are normalised", feature.name,
                describe(feature));
  }
  const int64_t dimensions = feature.shape.empty() ? 1 : feature.shape.back();
  const int64_t entries = std::ssize(scaling.centre);
  if ((entries != dimensions && entries != dimensions * positions) || std::ssize(scaling.spread) != entries ||
      std::ssize(scaling.limit) != entries) {
    throw Error(ErrorKind::Usage, "'{}' has {} dimensions, but its statistics have {}", feature.name, dimensions,
                scaling.centre.size());
  }
}

}  // namespace

void check_window(const std::string& name, const std::vector<int64_t>& offsets) {
  const auto is_far = [](int64_t offset) { return offset < -limits::kEpisodeSteps || offset > limits::kEpisodeSteps; };
  if (!offsets.empty() && std::ranges::none_of(offsets, is_far)) return;
  throw Error(ErrorKind::Usage, "the window of '{}' {}", name, offsets.empty() ? "is empty" : "outreaches any episode");
}

BatchLayout::BatchLayout(std::vector<Source> sources, BatchOptions options, Access access)
    : sources_(std::move(sources)), options_(std::move(options)) {
  if (sources_.empty()) throw Error(ErrorKind::Usage, "there is no dataset to draw from");
  check_choices();
  const std::vector<std::string> required = required_names();
  std::vector<std::string> names = default_names();
  names.insert(names.end(), required.begin(), required.end());
  std::vector<std::string> left_out;
  for (const std::string& name : names) {
    if (is_made_here(name) || is_among(left_out, name) || std::ranges::count(fields_, name, &Field::name) > 0) continue;
    if (!add_feature(name, is_among(required, name))) left_out.push_back(name);
  }
  if (!left_out.empty()) {
    warnings_.push_back(
        fmt::format("left out of the mixture, since not every source has them: {}", fmt::join(left_out, ", ")));
  }
  add_made_field("task", Kind::Task);
  if (options_.positions) {
    add_made_field("episode_index", Kind::EpisodeNumber);
    add_made_field("frame_index", Kind::StepNumber);
  }
  if (options_.is_mixture) add_made_field("dataset_index", Kind::SourceNumber);
  treat_pictures(access);
  add_goals();
  add_windows();
  add_padding();
  add_columns();
}

bool BatchLayout::is_made_here(const std::string& name) const {
  return name == "task" || (options_.positions && (name == "episode_index" || name == "frame_index")) ||
         (options_.is_mixture && name == "dataset_index");
}

const CandidateSet* BatchLayout::candidates_of(const std::string& key) const {
  const auto found = std::ranges::find(options_.choose, key, &CandidateSet::key);
  return found == options_.choose.end() ? nullptr : &*found;
}

/// Options accept stored names too.
std::string BatchLayout::feature_name(const std::string& name) const {
  const auto has_it = [&](const Source& source) { return source.dataset->schema().find(name).has_value(); };
  const auto found = std::ranges::find_if(sources_, has_it);
  const Schema& schema = (found == sources_.end() ? sources_.front() : *found).dataset->schema();
  return schema.features[schema.require(name)].name;
}

std::string BatchLayout::canonical(const std::string& name) const {
  return is_made_here(name) || candidates_of(name) != nullptr ? name : feature_name(name);
}

/// A key may take the name of a feature only by having it as a candidate, so that none is hidden by accident.
void BatchLayout::check_choices() const {
  for (const CandidateSet& set : options_.choose) {
    if (set.key == "task") continue;
    const auto is_key = [&](const std::string& name) { return name != "task" && feature_name(name) == set.key; };
    const auto has_key = [&](const Source& source) {
      return std::ranges::count(source.dataset->schema().features, set.key, &Feature::name) > 0;
    };
    if (is_made_here(set.key) ||
        (std::ranges::any_of(sources_, has_key) && std::ranges::none_of(set.candidates, is_key))) {
      throw Error(ErrorKind::Usage, "'{}' cannot be a key of choose, since the name is taken", set.key)
          .advise("Give the key another name, or list that feature among its candidates.");
    }
    for (const Source& source : sources_) {
      if (!source.scalings.contains(set.key) && !source.relative.contains(set.key)) continue;
      throw Error(ErrorKind::Usage, "'{}' is a key of choose, and cannot be normalised or relative", set.key);
    }
  }
}

/// Those that an option names.
std::vector<std::string> BatchLayout::required_names() const {
  std::vector<std::string> names = options_.features.value_or(std::vector<std::string>());
  for (const auto& [name, offsets] : options_.windows) names.push_back(name);
  for (const auto& [name, width] : options_.pad_to) names.push_back(name);
  for (const Source& source : sources_) {
    for (const auto& [name, scaling] : source.scalings) names.push_back(name);
    for (const auto& [name, rule] : source.relative) names.push_back(name);
  }
  for (const CandidateSet& set : options_.choose) names.push_back(set.key);
  if (options_.goal) names.insert(names.end(), options_.goal->features.begin(), options_.goal->features.end());
  for (std::string& name : names) name = canonical(name);
  return names;
}

std::vector<std::string> BatchLayout::default_names() const {
  if (options_.features) return {};
  std::vector<std::string> candidates;
  for (const CandidateSet& set : options_.choose) {
    for (const std::string& name : set.candidates) candidates.push_back(name == "task" ? name : feature_name(name));
  }
  std::vector<std::string> names;
  for (const Source& source : sources_) {
    for (const Feature& feature : source.dataset->schema().features) {
      if (feature.scope == Scope::Step && !is_among(candidates, feature.name)) names.push_back(feature.name);
    }
  }
  return names;
}

const Feature& BatchLayout::feature_at(size_t source, const Field::Origin& origin) const {
  return sources_[source].dataset->schema().features[*origin.feature];
}

Field BatchLayout::field_with_origins(const std::string& name) const {
  const CandidateSet* set = candidates_of(name);
  Field field{.name = name, .is_chosen = set != nullptr, .choice_key = draw_key(name)};
  std::vector<std::string> candidates;
  if (set == nullptr && !is_made_here(name)) candidates = {name};
  for (const std::string& one : set == nullptr ? std::vector<std::string>() : set->candidates) {
    candidates.push_back(one == "task" ? one : feature_name(one));
  }
  for (const Source& source : sources_) {
    const Schema& schema = source.dataset->schema();
    std::vector<Field::Origin>& origins = field.origins.emplace_back();
    for (int64_t choice = 0; choice < std::ssize(candidates); ++choice) {
      const auto position = candidates[choice] == "task" ? schema.task_position() : schema.find(candidates[choice]);
      if (!position) continue;
      const Feature& feature = schema.features[*position];
      Field::Origin& origin = origins.emplace_back(Field::Origin{position, choice});
      if (feature.is_dense_numbers()) origin.count = value_count(feature.shape);
      if (const auto found = source.scalings.find(name); found != source.scalings.end()) {
        int64_t positions = 1;
        for (const auto& [windowed, offsets] : options_.windows) {
          if (source.relative.contains(name) && canonical(windowed) == name) positions = std::ssize(offsets);
        }
        check_scaling(feature, found->second, positions);
        origin.scaling = found->second;
      }
      if (source.relative.contains(name)) origin.relative = source.relative.at(name);
      field.is_transformed |= origin.scaling || origin.relative;
    }
    if (origins.empty()) origins.emplace_back();
  }
  return field;
}

/// Returns false if it is left out, since a source lacks it.
bool BatchLayout::add_feature(const std::string& name, bool is_required) {
  Field field = field_with_origins(name);
  std::vector<const Feature*> features;
  std::optional<size_t> lacking;
  int64_t choices = 0;
  for (size_t source = 0; source < sources_.size(); ++source) {
    const std::vector<Field::Origin>& origins = field.origins[source];
    if (!origins.front().feature) {
      lacking = lacking.value_or(source);
      continue;
    }
    const Feature& leader = feature_at(source, origins.front());
    for (const Field::Origin& origin : origins) {
      const Feature& feature = *features.emplace_back(&feature_at(source, origin));
      if (!feature.camera && feature.shape != leader.shape) throw mismatch(field, describe(leader), describe(feature));
    }
    choices = std::max(choices, origins.back().choice + 1);
  }
  if (features.empty()) throw Error(ErrorKind::Usage, "no candidate for '{}' is in the data", name);
  const Feature& first = *features.front();
  field.kind = kind_of(first);

  if (lacking && field.kind != Kind::Picture) {
    if (!is_required) return false;
    throw Error(ErrorKind::Usage, "source {} of the mixture has no {}'{}'", *lacking,
                field.is_chosen ? "candidate for " : "", name)
        .at({.file = sources_[*lacking].dataset->info().root.str()})
        .advise("Open it with rename= or recipe= to give it one.");
  }

  field.dtype = field.kind == Kind::Other ? DType::Other : first.dtype;
  if (field.kind == Kind::Numbers) field.shape = first.shape;
  for (const Feature* feature : features) {
    if (kind_of(*feature) != field.kind) throw mismatch(field, describe(first), describe(*feature));
    if (field.kind != Kind::Numbers) continue;
    const auto dtype = field.is_transformed ? DType::Float32 : common_dtype(field.dtype, feature->dtype);
    const auto shape = common_shape(field.shape, feature->shape);
    if (!dtype || !shape) throw mismatch(field, describe(first), describe(*feature));
    field.dtype = *dtype;
    field.shape = *shape;
  }
  for (int64_t choice = 0; field.kind == Kind::Numbers && choice < choices; ++choice) place_elements(field, choice);
  if (field.kind == Kind::Numbers && !field.is_chosen && !options_.matches_by_position) compare_commands(field);
  if (field.kind == Kind::Picture) cameras_.push_back(fields_.size());
  field.has_mask = options_.is_mixture && (field.kind == Kind::Picture || field.shape.size() == 1);
  fields_.push_back(std::move(field));
  return true;
}

/// Of these only the task may have candidates. A source that has none of them gives its own.
void BatchLayout::add_made_field(const std::string& name, Kind kind) {
  Field& field = fields_.emplace_back(field_with_origins(name));
  field.kind = kind;
  field.dtype = kind == Kind::Task ? DType::String : DType::Int64;
  for (size_t source = 0; source < sources_.size(); ++source) {
    for (const Field::Origin& origin : field.origins[source]) {
      if (!origin.feature || feature_at(source, origin).is_scalar_text()) continue;
      throw Error(ErrorKind::Usage, "'{}' is {}, and a task is text", feature_at(source, origin).name,
                  describe(feature_at(source, origin)));
    }
  }
}

/// Each candidate is matched across the sources that have it. Different candidates meet by position.
void BatchLayout::place_elements(Field& field, int64_t choice) {
  std::vector<const Feature*> features;
  std::vector<Field::Origin*> origins;
  for (size_t source = 0; source < sources_.size(); ++source) {
    const auto found = std::ranges::find(field.origins[source], choice, &Field::Origin::choice);
    if (found == field.origins[source].end()) continue;
    features.push_back(&feature_at(source, *origins.emplace_back(&*found)));
  }
  if (features.size() <= 1 || options_.matches_by_position) return;
  ElementMatch match = match_elements(features);
  for (size_t i = 0; i < origins.size(); ++i) origins[i]->places = std::move(match.places[i]);
  if (std::ssize(match.names) > value_count(field.shape)) field.shape = {std::ssize(match.names)};
}

/// Models are trained across such sources on purpose, so it only warns. A source that is made relative gives neither.
void BatchLayout::compare_commands(const Field& field) {
  // By position in the batch, the first source that has a target there, and the first that has a change.
  std::map<int64_t, size_t> targets;
  std::map<int64_t, size_t> changes;
  for (size_t source = 0; source < sources_.size() && sources_.size() > 1; ++source) {
    const Field::Origin& origin = field.origins[source].front();
    if (origin.relative) continue;
    for (const RoleRun& run : roles_of(feature_at(source, origin))) {
      if (run.role != Role::Target && run.role != Role::Delta && run.role != Role::Velocity) continue;
      for (int64_t element = run.first; element < run.end; ++element) {
        const int64_t place = origin.places.empty() ? element : origin.places[element];
        (run.role == Role::Target ? targets : changes).try_emplace(place, source);
        if (!targets.contains(place) || !changes.contains(place)) continue;
        warnings_.push_back(fmt::format(
            "element {} of '{}' is an absolute target in source {} of the mixture, and a delta or velocity in source "
            "{}. Make them alike with recipe= or relative=, or pass match_elements=\"position\" if that is meant",
            place, field.name, targets[place], changes[place]));
        return;
      }
    }
  }
}

void BatchLayout::add_goals() {
  if (!options_.goal) return;
  for (const std::string& name : options_.goal->features) {
    Field& field = *std::ranges::find(fields_, canonical(name), &Field::name);
    field.has_goal = true;
    for (const std::vector<Field::Origin>& origins : field.origins) {
      const Field::Origin& origin = origins.front();
      if (!origin.scaling || std::ssize(origin.scaling->centre) <= origin.count) continue;
      throw Error(ErrorKind::Usage, "'{}' is normalised by position in its window, where a goal has none", name);
    }
  }
  for (Field& field : fields_) field.has_goal |= field.kind == Kind::StepNumber;
}

void BatchLayout::add_windows() {
  for (const auto& [name, offsets] : options_.windows) {
    check_window(name, offsets);
    Field& field = *std::ranges::find(fields_, canonical(name), &Field::name);
    field.offsets = offsets;
    field.is_window = true;
    const auto jumps = [](int64_t before, int64_t after) { return after != before + 1; };
    field.is_consecutive = std::ranges::adjacent_find(offsets, jumps) == offsets.end();
  }
}

void BatchLayout::add_padding() {
  for (const auto& [name, width] : options_.pad_to) {
    Field& field = *std::ranges::find(fields_, canonical(name), &Field::name);
    if (field.kind != Kind::Numbers || field.shape.size() > 1) {
      throw Error(ErrorKind::Usage, "pad_to is for vectors of numbers, and '{}' is not one", name);
    }
    if (width < value_count(field.shape)) {
      throw Error(ErrorKind::Usage, "'{}' has {} elements, and cannot be padded to {}", name, value_count(field.shape),
                  width);
    }
    field.shape = {width};
    field.has_mask = true;
  }
}

size_t BatchLayout::add_column(std::string name, DType dtype, Shape shape) {
  if (std::ranges::find(columns_, name, &Column::name) != columns_.end()) {
    throw Error(ErrorKind::Usage, "the batch would have '{}' twice", name)
        .advise("Open the dataset with drop= or rename= to part with its own.");
  }
  const int64_t count = within({.feature = name}, [&] { return value_count(shape); });
  sample_bytes_ += count * (is_number(dtype) ? byte_width(dtype) : kObjectBytes);
  columns_.push_back({std::move(name), dtype, std::move(shape), count});
  return columns_.size() - 1;
}

void BatchLayout::add_columns() {
  slots_.resize(sources_.size());
  for (Field& field : fields_) {
    field.step_bytes = value_count(field.shape) * byte_width(field.dtype);
    int64_t most_candidates = 0;
    for (size_t source = 0; source < sources_.size(); ++source) {
      for (Field::Origin& origin : field.origins[source]) {
        origin.bytes = origin.places.empty() ? origin.count * byte_width(field.dtype) : field.step_bytes;
        origin.slot = slots_[source]++;
      }
      most_candidates = std::max(most_candidates, std::ssize(field.origins[source]));
    }
    if (field.kind == Kind::Numbers) number_bytes_ += most_candidates * field.step_bytes;
    Shape shape = field.shape;
    if (field.is_window) shape.insert(shape.begin(), std::ssize(field.offsets));
    field.column = add_column(field.name, field.dtype, std::move(shape));
    if (field.is_window)
      field.pad_column = add_column(field.name + "_is_pad", DType::Bool, {std::ssize(field.offsets)});
    if (field.has_mask) {
      field.mask_column =
          add_column(field.name + "_mask", DType::Bool, field.kind == Kind::Picture ? Shape() : field.shape);
    }
    if (field.is_chosen) field.choice_column = add_column(field.name + "_choice", DType::Int64, {});
    if (field.has_goal) field.goal_column = add_column("goal." + field.name, field.dtype, field.shape);
  }
}

}  // namespace robospool
