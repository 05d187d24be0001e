#include "jobs/record/take.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "media/pixels.h"
#include "media/still.h"
#include "model/columns.h"

namespace robospool {
namespace {

/// The shape of what a feature's first axis counts.
Shape inner_shape(const Shape& shape) { return {shape.begin() + 1, shape.end()}; }

Shape without_final_ones(Shape shape) {
  while (!shape.empty() && shape.back() == 1) shape.pop_back();
  return shape;
}

bool fits(const Shape& given, Shape declared) {
  if (!is_fixed(declared) && !given.empty()) declared.front() = given.front();
  return is_fixed(given) && without_final_ones(given) == without_final_ones(declared);
}

bool is_picture_file(const Feature& feature, const Value& value) {
  return feature.camera && value.dtype == DType::Binary;
}

void check_picture_file(const Feature& camera, std::string_view file) {
  PictureShape shape;
  try {
    shape = read_still_header(file).shape;
  } catch (const Error& error) {
    throw Error(ErrorKind::Usage, "{}", error.cause());
  }
  if (shape == camera.picture_shape()) return;
  throw Error(ErrorKind::Usage, "the picture is {}, not {}", describe(shape), describe(camera.picture_shape()));
}

void check_value(const Feature& feature, const Value& value) {
  if (is_picture_file(feature, value)) {
    check_picture_file(feature, value.bytes);
  } else if (value.dtype != feature.dtype) {
    throw Error(ErrorKind::Usage, "the value is {}, not {}", to_string(value.dtype), to_string(feature.dtype));
  } else if (!fits(value.shape, feature.shape)) {
    throw Error(ErrorKind::Usage, "the value's shape is {}, not {}", to_string(value.shape), to_string(feature.shape));
  } else if (is_number(value.dtype) && std::ssize(value.bytes) != value_count(value.shape) * byte_width(value.dtype)) {
    throw Error(ErrorKind::Usage, "{} do not make a value of its shape", counted(std::ssize(value.bytes), "byte"));
  }
}

/// From values laid end to end, with the size of each in bytes.
ArrayPtr column_of(const Feature& feature, std::string_view bytes, std::vector<int64_t> sizes) {
  if (!is_number(feature.dtype)) {
    std::vector<std::string_view> texts;
    for (const int64_t size : sizes) {
      texts.push_back(bytes.substr(0, size));
      bytes.remove_prefix(size);
    }
    return text_column(texts, feature.dtype);
  }
  const ArrayPtr numbers = numbers_from_bytes(feature.dtype, bytes_of(std::string(bytes)));
  if (is_fixed(feature.shape)) return shaped(numbers, feature.shape, std::ssize(sizes));
  const Shape inner = inner_shape(feature.shape);
  for (int64_t& size : sizes) size /= value_count(inner) * byte_width(feature.dtype);
  return listed(shaped(numbers, inner, length_of(numbers) / value_count(inner)), sizes);
}

}  // namespace

bool is_recordable(const Feature& feature) {
  const Shape& shape = feature.shape;
  const bool is_regular = is_fixed(shape) || (!feature.camera && is_fixed(inner_shape(shape)));
  const bool has_size = std::ranges::count(shape, 0) == 0;
  return is_number(feature.dtype) ? is_regular && has_size : feature.dtype != DType::Other && shape.empty();
}

void require_recordable(const Feature& feature) {
  if (is_recordable(feature)) return;
  throw Error(ErrorKind::Unsupported, "{} values of shape {} cannot be recorded", to_string(feature.dtype),
              to_string(feature.shape))
      .at({.feature = feature.name})
      .advise("A feature is text, bytes, pictures of one size, or numbers of which only the first size may vary.");
}

Take::Take(const Outline& outline, BackgroundCoder& coder) : outline_(outline), schema_(outline.info.schema) {
  for (const CameraPlan& plan : outline.cameras) {
    tracks_.try_emplace(plan.feature, schema_.features[plan.feature].picture_shape(), plan.encoder, coder);
  }
}

std::vector<const Value*> Take::arrange(const Values& values, Scope scope) const {
  const std::optional<size_t> task = schema_.task_position();
  const std::string_view noun = scope == Scope::Step ? "step" : "episode";
  std::vector<const Value*> arranged(schema_.features.size());
  for (const auto& [name, value] : values) {
    const std::optional<size_t> position = task && name == "task" ? task : schema_.find(name, scope);
    if (!position) throw Error(ErrorKind::Usage, "there is no such {} feature to record", noun).at({.feature = name});
    if (arranged[*position] != nullptr) throw Error(ErrorKind::Usage, "it is given twice").at({.feature = name});
    const Value& given = value;
    within({.feature = name}, [&] { check_value(schema_.features[*position], given); });
    arranged[*position] = &value;
  }
  return arranged;
}

std::vector<const Value*> Take::arrange_all(const Values& values, Scope scope) const {
  const std::optional<size_t> task = schema_.task_position();
  const std::string_view noun = scope == Scope::Step ? "step" : "episode";
  std::vector<const Value*> arranged = arrange(values, scope);
  for (size_t i = 0; i < arranged.size(); ++i) {
    if (arranged[i] != nullptr || schema_.features[i].scope != scope || i == task || clips_.contains(i)) continue;
    if (scope == Scope::Episode && outline_.optional_fields.contains(schema_.features[i].name)) continue;
    throw Error(ErrorKind::Usage, "the {} has no value for it", noun).at({.feature = schema_.features[i].name});
  }
  return arranged;
}

void Take::set_clip(const std::string& camera, const Clip& clip) {
  const auto plan = std::ranges::find(outline_.cameras, schema_.find(camera, Scope::Step),
                                      [](const CameraPlan& one) { return std::optional(one.feature); });
  if (plan == outline_.cameras.end()) throw Error(ErrorKind::Usage, "there is no such camera to record");
  if (const PictureShape shape = schema_.features[plan->feature].picture_shape(); clip.shape() != shape) {
    throw Error(ErrorKind::Usage, "the video is {}, not {}", describe(clip.shape()), describe(shape));
  }
  const bool is_copied = clip.coding() == plan->encoder.coding && plan->copies(clip);
  plan->require_nothing_lost(clip, is_copied);
  clips_[plan->feature] = is_copied ? clip : recode(clip, plan->encoder);
}

void Take::add_step(const Values& step) {
  limits::check(length_ + 1, limits::kEpisodeSteps, "an episode's number of steps");
  const std::vector<const Value*> values = within({.step = length_}, [&] { return arrange_all(step, Scope::Step); });
  const std::optional<size_t> task = schema_.task_position();
  tasks_.emplace_back();
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] == nullptr) continue;
    const std::string_view bytes = values[i]->bytes;
    if (i == task) {
      tasks_.back() = bytes;
    } else if (schema_.features[i].camera) {
      const bool is_file = is_picture_file(schema_.features[i], *values[i]);
      tracks_.at(i).add(is_file ? read_still_header(bytes).coding : Coding::Raw, bytes);
    } else {
      series_[i].bytes += bytes;
      series_[i].sizes.push_back(std::ssize(bytes));
    }
  }
  ++length_;
}

Overrides Take::given_fields(const Values& fields) const {
  const std::vector<const Value*> values = arrange(fields, Scope::Episode);
  Overrides rows;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] != nullptr)
      rows[i] = column_of(schema_.features[i], values[i]->bytes, {std::ssize(values[i]->bytes)});
  }
  return rows;
}

Episode Take::episode(const Values& fields) {
  const std::vector<const Value*> values = arrange_all(fields, Scope::Episode);
  for (auto& [position, track] : tracks_) track.flush();
  const std::optional<size_t> task = schema_.task_position();
  Episode episode = {length_, std::vector<Column>(values.size())};
  for (size_t i = 0; i < values.size(); ++i) {
    const Feature& feature = schema_.features[i];
    const std::string_view field = values[i] != nullptr ? values[i]->bytes : "";
    Column& column = episode.columns[i];
    if (i == task) {
      std::vector<std::string_view> texts(feature.scope == Scope::Step ? length_ : 1, field);
      for (size_t step = 0; step < texts.size(); ++step) {
        if (const std::optional<std::string>& own = tasks_[step]) texts[step] = *own;
      }
      column.values = text_column(texts);
    } else if (clips_.contains(i)) {
      column.clip = clips_.at(i);
    } else if (feature.camera) {
      column.clip = within({.feature = feature.name}, [&] { return tracks_.at(i).clip(); });
    } else if (feature.scope == Scope::Step) {
      column.values = column_of(feature, series_.at(i).bytes, series_.at(i).sizes);
    } else if (values[i] != nullptr) {
      column.values = column_of(feature, field, {std::ssize(field)});
    }
  }
  return episode;
}

}  // namespace robospool
