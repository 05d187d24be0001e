// Works out a batch's columns from the options and the sources' schemas: one field for each feature, in a dtype and
// shape that hold every source's values, and then its window, padding flags and mask.

#include "loader/batch_layout.h"

#include <algorithm>

#include "base/limits.h"
#include "loader/element_match.h"
#include "media/pixels.h"
#include "media/video.h"

namespace robospool {
namespace {

using Kind = Field::Kind;

constexpr int64_t kProbedEpisodes = 8;
constexpr int64_t kProbedPackets = 1000;
/// What a text or a value of no fixed shape is taken to cost.
constexpr int64_t kObjectBytes = 128;

Kind kind_of(const Feature& feature) {
  if (feature.camera) return Kind::Picture;
  if (feature.is_dense_numbers()) return Kind::Numbers;
  return feature.is_scalar_text() ? Kind::Text : Kind::Other;
}

Error mismatch(const std::string& name, const std::string& one, const std::string& other) {
  return Error(ErrorKind::Usage, "'{}' is {} in one source and {} in another", name, one, other)
      .advise("Leave it out with features=, or open a source with drop= or rename=.");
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

void check_scaling(const Feature& feature, const Scaling& scaling) {
  if (!feature.is_dense_numbers()) {
    throw Error(ErrorKind::Usage, "'{}' is {}, and only numbers of a fixed shape are normalised", feature.name,
                describe(feature));
  }
  const int64_t dimensions = feature.shape.empty() ? 1 : feature.shape.back();
  if (std::ssize(scaling.centre) != dimensions || std::ssize(scaling.spread) != dimensions ||
      std::ssize(scaling.limit) != dimensions) {
    throw Error(ErrorKind::Usage, "'{}' has {} dimensions, but its statistics have {}", feature.name, dimensions,
                scaling.centre.size());
  }
}

void check_size(const std::optional<PictureSize>& size, std::string_view option) {
  if (!size) return;
  if (size->height < 1 || size->width < 1) {
    throw Error(ErrorKind::Usage, "{} cannot be {}x{}", option, size->height, size->width);
  }
  check_picture_size(size->height, size->width);
}

int64_t key_spacing_of(const Video& video) {
  int64_t longest = 1;
  int64_t since_key = 0;
  for (int64_t i = 0; i < std::min(std::ssize(video.packets()), kProbedPackets); ++i) {
    since_key = video.packets()[i].is_key ? 1 : since_key + 1;
    longest = std::max(longest, since_key);
  }
  return longest;
}

struct FirstPicture {
  PictureShape shape;
  int64_t key_spacing = 1;
};

/// Damage is passed over if the schema can stand in: drawing those episodes will report it.
FirstPicture first_picture(const Dataset& dataset, size_t position, Access access) {
  const Feature& feature = dataset.schema().features[position];
  const PictureShape declared = feature.picture_shape();
  if (declared.is_fixed() && !is_video(feature.camera->coding.value_or(Coding::OtherVideo))) return {declared};
  std::optional<Error> damage;
  for (int64_t i = 0, count = std::min(dataset.size(), kProbedEpisodes); i < count; ++i) {
    try {
      const ReadRequest request = request_for(dataset.schema(), {position}, access);
      const Clip clip = dataset.read(i * dataset.size() / count, request).columns[position].clip;
      if (clip.size() > 0) return {shape_of_frame(clip, 0), clip.video() ? key_spacing_of(*clip.video()) : 1};
    } catch (const Error& error) {
      if (!is_about_the_data(error)) throw;
      if (!damage) damage = error;
    }
  }
  if (declared.is_fixed()) return {declared};
  throw damage.value_or(Error(ErrorKind::Usage, "'{}' has no declared size and no picture to tell it", feature.name));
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
  check_size(options_.pictures.resize, "resize");
  check_size(options_.pictures.crop, "crop");
  for (const std::string& name : chosen_names()) add_feature(name, access);
  fields_.push_back({.name = "task", .kind = Kind::Task, .dtype = DType::String});
  if (options_.positions) {
    fields_.push_back({.name = "episode_index", .kind = Kind::EpisodeNumber});
    fields_.push_back({.name = "frame_index", .kind = Kind::StepNumber});
  }
  if (options_.is_mixture) fields_.push_back({.name = "dataset_index", .kind = Kind::SourceNumber});
  add_windows();
  add_padding();
  add_columns();
}

bool BatchLayout::is_made_here(const std::string& name) const {
  return name == "task" || (options_.positions && (name == "episode_index" || name == "frame_index")) ||
         (options_.is_mixture && name == "dataset_index");
}

/// Options accept stored names too.
std::string BatchLayout::canonical(const std::string& name) const {
  if (is_made_here(name)) return name;
  const auto has_it = [&](const Source& source) { return source.dataset->schema().find(name).has_value(); };
  const auto found = std::ranges::find_if(sources_, has_it);
  const Schema& schema = (found == sources_.end() ? sources_.front() : *found).dataset->schema();
  return schema.features[schema.require(name)].name;
}

std::vector<std::string> BatchLayout::chosen_names() const {
  std::vector<std::string> names;
  const auto add = [&](const std::string& name) {
    if (!is_made_here(name) && std::ranges::find(names, name) == names.end()) names.push_back(name);
  };
  if (options_.features) {
    for (const std::string& name : *options_.features) add(canonical(name));
  } else {
    for (const Source& source : sources_) {
      for (const Feature& feature : source.dataset->schema().features) {
        if (feature.scope == Scope::Step) add(feature.name);
      }
    }
  }
  for (const auto& [name, offsets] : options_.windows) add(canonical(name));
  for (const auto& [name, width] : options_.pad_to) add(canonical(name));
  for (const Source& source : sources_) {
    for (const auto& [name, scaling] : source.scalings) add(canonical(name));
    for (const auto& [name, rule] : source.relative) add(canonical(name));
  }
  return names;
}

void BatchLayout::add_feature(const std::string& name, Access access) {
  Field field{.name = name};
  std::vector<const Feature*> features;
  for (const Source& source : sources_) {
    const Schema& schema = source.dataset->schema();
    Field::Origin& origin = field.origins.emplace_back(Field::Origin{schema.find(name)});
    if (!origin.feature) continue;
    const Feature& feature = *features.emplace_back(&schema.features[*origin.feature]);
    if (feature.is_dense_numbers()) origin.count = value_count(feature.shape);
    if (const auto found = source.scalings.find(name); found != source.scalings.end()) {
      check_scaling(feature, found->second);
      origin.scaling = found->second;
    }
    if (const auto found = source.relative.find(name); found != source.relative.end()) origin.relative = found->second;
    field.is_transformed |= origin.scaling || origin.relative;
  }
  const Feature& first = *features.front();
  field.kind = kind_of(first);

  if (features.size() < sources_.size() && field.kind != Kind::Picture) {
    const auto names_it = [&](const auto& entry) { return canonical(entry.first) == name; };
    if (options_.features || field.is_transformed || std::ranges::any_of(options_.windows, names_it) ||
        std::ranges::any_of(options_.pad_to, names_it)) {
      const size_t lacking =
          std::ranges::find(field.origins, std::optional<size_t>(), &Field::Origin::feature) - field.origins.begin();
      throw Error(ErrorKind::Usage, "source {} of the mixture has no '{}'", lacking, name)
          .at({.file = sources_[lacking].dataset->info().root.str()})
          .advise("Open it with rename= or recipe= to give it one.");
    }
    left_out_.push_back(name);
    return;
  }

  field.dtype = field.kind == Kind::Other ? DType::Other : first.dtype;
  if (field.kind == Kind::Numbers) field.shape = first.shape;
  for (const Feature* feature : features) {
    if (kind_of(*feature) != field.kind) throw mismatch(name, describe(first), describe(*feature));
    if (field.kind != Kind::Numbers) continue;
    const auto dtype = field.is_transformed ? DType::Float32 : common_dtype(field.dtype, feature->dtype);
    const auto shape = common_shape(field.shape, feature->shape);
    if (!dtype || !shape) throw mismatch(name, describe(first), describe(*feature));
    field.dtype = *dtype;
    field.shape = *shape;
  }
  if (field.kind == Kind::Numbers) place_elements(field, features);
  if (field.kind == Kind::Picture) {
    field.is_exact = std::ranges::any_of(
        features, [](const Feature* one) { return one->camera->is_exact || one->camera->is_depth; });
    shape_picture(field, access);
    cameras_.push_back(fields_.size());
  }
  field.has_mask = options_.is_mixture && (field.kind == Kind::Picture || field.shape.size() == 1);
  fields_.push_back(std::move(field));
}

void BatchLayout::place_elements(Field& field, const std::vector<const Feature*>& features) const {
  if (features.size() == 1 || options_.matches_by_position) return;
  ElementMatch match = match_elements(features);
  for (size_t source = 0; source < features.size(); ++source)
    field.origins[source].places = std::move(match.places[source]);
  if (std::ssize(match.names) > value_count(field.shape)) field.shape = {std::ssize(match.names)};
}

void BatchLayout::shape_picture(Field& field, Access access) {
  const PictureOptions& options = options_.pictures;
  std::optional<PictureShape> common;
  for (size_t i = 0; i < sources_.size(); ++i) {
    if (!field.origins[i].feature) continue;
    auto [shape, key_spacing] = first_picture(*sources_[i].dataset, *field.origins[i].feature, access);
    key_spacing_ = std::max(key_spacing_, key_spacing);
    if (options.resize) shape = {options.resize->height, options.resize->width, shape.channels, shape.dtype};
    if (common && *common != shape) {
      Error error = mismatch(field.name, robospool::describe(*common), robospool::describe(shape));
      if (common->channels != shape.channels || common->dtype != shape.dtype) throw error;
      throw Error(ErrorKind::Usage, "{}", error.cause()).advise("Give them one size with resize=(height, width).");
    }
    common = shape;
  }
  field.picture = *common;
  const auto [height, width] = options.crop.value_or(PictureSize{common->height, common->width});
  if (height > common->height || width > common->width) {
    throw Error(ErrorKind::Usage, "a crop of {}x{} does not fit '{}', which is {}x{}", height, width, field.name,
                common->height, common->width);
  }
  field.shape =
      options.channels_first ? Shape{common->channels, height, width} : Shape{height, width, common->channels};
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
  for (Field& field : fields_) {
    field.step_bytes = value_count(field.shape) * byte_width(field.dtype);
    for (Field::Origin& origin : field.origins) {
      origin.bytes = origin.places.empty() ? origin.count * byte_width(field.dtype) : field.step_bytes;
    }
    if (field.kind == Kind::Numbers) number_bytes_ += field.step_bytes;
    Shape shape = field.shape;
    if (field.is_window) shape.insert(shape.begin(), std::ssize(field.offsets));
    field.column = add_column(field.name, field.dtype, std::move(shape));
    if (field.is_window)
      field.pad_column = add_column(field.name + "_is_pad", DType::Bool, {std::ssize(field.offsets)});
    if (field.has_mask) {
      field.mask_column =
          add_column(field.name + "_mask", DType::Bool, field.kind == Kind::Picture ? Shape() : field.shape);
    }
  }
}

}  // namespace robospool
