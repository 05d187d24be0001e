#include <robospool/dataset.h>

#include "media/frame_reader.h"
#include "model/columns.h"
#include "public/crossing.h"
#include "views/dataset_view.h"

namespace robospool::v1 {
namespace {

std::vector<std::string> copy_texts(const ArrayPtr& column) {
  const std::vector<std::string_view> texts = texts_of(column);
  return {texts.begin(), texts.end()};
}

}  // namespace

struct Episode::State {
  /// The position of a feature of the kind that `is_suitable` accepts, once its column has been read.
  template <typename Test>
  size_t load(std::string_view name, std::string_view kind, const Test& is_suitable) {
    const Schema& schema = dataset->schema();
    const size_t position = schema.require(name);
    if (!is_suitable(schema.features[position])) {
      throw robospool::Error(ErrorKind::Usage, "'{}' does not hold {}", name, kind);
    }
    Column& column = episode.columns[position];
    if (!column.values && column.clip.size() == 0) {
      const Access access = schema.features[position].camera ? Access::Whole : Access::Sparse;
      column = dataset->read(number, request_for(schema, {position}, access)).columns[position];
    }
    return position;
  }

  DatasetPtr dataset;
  int64_t number;
  robospool::Episode episode;
  FrameReader frames;
};

Episode::Episode(std::unique_ptr<State> state) : state_(std::move(state)) {}
Episode::Episode(Episode&&) noexcept = default;
Episode& Episode::operator=(Episode&&) noexcept = default;
Episode::~Episode() = default;

int64_t Episode::length() const { return state_->episode.length; }

Array Episode::numbers(std::string_view feature) {
  return guarded([&] {
    const size_t position =
        state_->load(feature, "numbers of a fixed shape", std::mem_fn(&robospool::Feature::is_dense_numbers));
    const robospool::Feature& declared = state_->dataset->schema().features[position];
    const ArrayPtr& column = state_->episode.columns[position].values;
    const Bytes bytes = numbers_as_bytes(column);
    const auto content = bytes->span_as<std::byte>();
    Array array{static_cast<DType>(declared.dtype), declared.shape, {content.begin(), content.end()}};
    array.shape.insert(array.shape.begin(), length_of(column));
    return array;
  });
}

std::vector<std::string> Episode::texts(std::string_view feature) {
  const auto is_text = [](const robospool::Feature& one) { return one.kind() == "text" || one.kind() == "bytes"; };
  return guarded([&] { return copy_texts(state_->episode.columns[state_->load(feature, "text", is_text)].values); });
}

std::vector<std::string> Episode::tasks() {
  const Schema& schema = state_->dataset->schema();
  return guarded([&] {
    if (schema.task_position()) state_->load(schema.task, "text", [](const robospool::Feature&) { return true; });
    return copy_texts(tasks_of(schema, state_->episode));
  });
}

Array Episode::picture(std::string_view camera, int64_t step) {
  return guarded([&] {
    const auto is_camera = [](const robospool::Feature& one) { return one.camera.has_value(); };
    const Clip& clip = state_->episode.columns[state_->load(camera, "pictures", is_camera)].clip;
    if (step < 0 || step >= length()) {
      throw robospool::Error(ErrorKind::Usage, "there is no step {}: the episode has {}", step, length());
    }
    const PictureShape shape = shape_of_frame(clip, step);
    Array array{static_cast<DType>(shape.dtype),
                {shape.height, shape.width, shape.channels},
                std::vector<std::byte>(shape.byte_size())};
    state_->frames.read(clip, step, {array.bytes.data(), shape.height, shape.width});
    return array;
  });
}

struct Dataset::State {
  DatasetPtr dataset;
  std::vector<Feature> features;
};

Dataset::Dataset(const std::string& path, const OpenOptions& options) {
  State state{guarded([&] {
    ReadOptions reading;
    reading.findings = findings_for(options.on_warning);
    return open_view({Path::parse(path)}, view_options_from_json(parse_json(options.view)), reading);
  })};
  for (const robospool::Feature& one : state.dataset->schema().features) {
    state.features.push_back({one.name, static_cast<DType>(one.dtype), one.shape, one.camera.has_value(),
                              one.camera && one.camera->is_depth, one.scope == Scope::Episode});
  }
  state_ = std::make_shared<const State>(std::move(state));
}

const std::string& Dataset::format() const { return state_->dataset->info().format; }
std::optional<double> Dataset::fps() const { return state_->dataset->info().fps; }
const std::vector<Feature>& Dataset::features() const { return state_->features; }
int64_t Dataset::size() const { return state_->dataset->size(); }

Episode Dataset::episode(int64_t number) const {
  return guarded([&] {
    if (number < 0 || number >= size()) {
      throw robospool::Error(ErrorKind::Usage, "there is no episode {}: the dataset has {}", number, size());
    }
    const DatasetPtr& dataset = state_->dataset;
    robospool::Episode unread{dataset->length(number), std::vector<Column>(features().size())};
    return Episode(std::make_unique<Episode::State>(Episode::State{dataset, number, std::move(unread), FrameReader()}));
  });
}

}  // namespace robospool::v1
