#include "jobs/sample/sample.h"

#include "base/limits.h"
#include "base/text.h"
#include "formats/rlds/write/layout.h"
#include "jobs/sample/shapes.h"
#include "media/pixels.h"
#include "media/video.h"
#include "model/columns.h"

namespace robospool {
namespace {

using sample::Cue;
using sample::Field;
using sample::Take;

void require_count(std::string_view flag, int64_t count, int64_t most) {
  if (count < 1 || count > most) throw Error(ErrorKind::Usage, "{} must be from 1 to {}, not {}", flag, most, count);
}

Shape parse_picture_size(const std::string& text) {
  const auto sides = split(text, 'x');
  const int64_t height = parse_integer(sides.front()).value_or(0);
  const int64_t width = parse_integer(sides.back()).value_or(0);
  if (sides.size() != 2 || height < 1 || width < 1) {
    throw Error(ErrorKind::Usage, "--picture-size takes HEIGHTxWIDTH, not '{}'", text);
  }
  check_picture_size(height, width);
  return {height, width, 3};
}

/// The RLDS writer would keep float64 as bytes. DROID has it in lists of floats, as TFDS does by default.
void store_tensors_as_lists(Json& node) {
  if (node.contains("tensor")) node["tensor"]["encoding"] = "none";
  if (!node.is_object()) return;
  for (Json& child : node) store_tensors_as_lists(child);
}

class Sample : public Dataset {
 public:
  Sample(const SampleOptions& options, sample::DatasetShape shape) : seed_(options.seed), fields_(shape.fields) {
    info_ = std::move(shape.info);
    info_.description = "Made up by `robospool sample`.";
    for (const std::string& file : options.footage) footage_.push_back(open_footage(file));
    for (Field& field : fields_) {
      Feature& feature = field.feature;
      if (feature.camera && !options.picture_size.empty()) feature.shape = parse_picture_size(options.picture_size);
      studios_.push_back(feature.camera
                             ? std::make_shared<sample::Studio>(field.viewpoint, feature.shape[0], feature.shape[1])
                             : nullptr);
      info_.schema.features.push_back(feature);
    }
    info_.schema.task = guess_task_feature(info_.schema.features);

    for (int64_t episode = 0; episode < options.episodes; ++episode) {
      const double spread = 0.75 + 0.5 * sample::chance(seed_of(episode), 99);
      starts_.push_back(starts_.back() + options.steps.value_or(std::llround(spread * shape.typical_steps)));
    }
    const int64_t tests = shape.has_test_split && options.episodes > 1 ? (options.episodes + 9) / 10 : 0;
    const int64_t trains = options.episodes - tests;
    info_.splits.push_back({"train", trains, starts_[trains]});
    if (tests > 0) info_.splits.push_back({"test", tests, starts_.back() - starts_[trains]});
    if (info_.format == rlds::kFormatName) declare_rlds_tree();
  }

  Extent extent(int64_t episode) const override {
    const int64_t steps = starts_[episode + 1] - starts_[episode];
    int64_t step_bytes = 0;
    for (const Field& field : fields_) {
      if (field.number != nullptr) step_bytes += value_count(field.feature.shape) * byte_width(field.feature.dtype);
    }
    return {steps, steps * step_bytes};
  }

  Episode read(int64_t number, const ReadRequest& request) const override {
    const Take take(seed_of(number), length(number));
    std::vector<Cue> cues;
    cues.reserve(take.length());
    for (int64_t step = 0; step < take.length(); ++step) {
      cues.push_back({take, number, step, starts_[number] + step, take.at(step), take.at(step + 1)});
    }
    Episode episode{take.length(), std::vector<Column>(fields_.size())};
    for (size_t i = 0; i < fields_.size(); ++i) {
      if (!request.wants(i)) continue;
      if (fields_[i].feature.camera) {
        episode.columns[i].clip = footage_.empty() ? filmed(i, take) : from_footage(i, take);
      } else {
        const size_t rows = fields_[i].feature.scope == Scope::Step ? cues.size() : 1;
        episode.columns[i].values = values_of(fields_[i], std::span(cues).first(rows));
      }
    }
    return episode;
  }

 private:
  static std::shared_ptr<const Video> open_footage(const std::string& file) {
    auto video = Video::open(Path::parse(file));
    if (video->frame_count() == 0) throw Error(ErrorKind::Usage, "this footage has no frames").at({.file = file});
    return video;
  }

  static ArrayPtr values_of(const Field& field, std::span<const Cue> cues) {
    if (field.text != nullptr) {
      std::vector<std::string> texts;
      for (const Cue& cue : cues) texts.push_back(field.text(cue));
      return text_column(std::vector<std::string_view>(texts.begin(), texts.end()));
    }
    const Feature& feature = field.feature;
    const int64_t elements = value_count(feature.shape);
    std::vector<double> numbers;
    for (const Cue& cue : cues) {
      for (int64_t element = 0; element < elements; ++element) {
        const double number = field.number(cue, element);
        numbers.push_back(is_float(feature.dtype) ? static_cast<float>(number) : number);
      }
    }
    return shaped(number_column(numbers, feature.dtype), feature.shape, std::ssize(cues));
  }

  uint64_t seed_of(int64_t episode) const { return static_cast<uint64_t>(sample::chance(seed_, episode) * 0x1p53); }

  void declare_rlds_tree() {
    DatasetInfo as_written = info_;
    for (Feature& feature : as_written.schema.features) {
      if (feature.camera) feature.camera->coding = Coding::Jpeg;
    }
    Json tree = rlds::lay_out(as_written).tree;
    store_tensors_as_lists(tree);
    info_.declarations[info_.format]["features"] = std::move(tree);
  }

  Clip filmed(size_t field, const Take& take) const {
    return Clip::of_stills(Coding::Raw, fields_[field].feature.picture_shape(), take.length(),
                           [studio = studios_[field], take](int64_t step) { return studio->photograph(take, step); });
  }

  /// Each clip starts at a frame of its own, and runs round to the start of the file.
  Clip from_footage(size_t field, const Take& take) const {
    const auto& video = footage_[field % footage_.size()];
    const auto first = static_cast<int64_t>(sample::chance(take.seed(), 100 + field) * video->frame_count());
    std::vector<int64_t> frames(take.length());
    for (int64_t step = 0; step < take.length(); ++step) frames[step] = (first + step) % video->frame_count();
    const PictureShape wanted = fields_[field].feature.picture_shape();
    return Clip::of_video(video, {video->height(), video->width()}, std::move(frames))
        .resized(wanted.height, wanted.width);
  }

  const uint64_t seed_;
  std::vector<Field> fields_;
  /// One for each field; null where it is no camera.
  std::vector<std::shared_ptr<const sample::Studio>> studios_;
  std::vector<std::shared_ptr<const Video>> footage_;
  /// The index of each episode's first step, and then the total.
  std::vector<int64_t> starts_ = {0};
};

}  // namespace

DatasetPtr make_sample(const SampleOptions& options) {
  require_count("--episodes", options.episodes, limits::kEpisodes);
  require_count("--steps", options.steps.value_or(1), 1'000'000);
  return std::make_shared<Sample>(options, sample::shape_like(options.like));
}

WriteSummary write_sample(const SampleOptions& options, const WriteOptions& writing) {
  Provenance provenance{.options = {{"--like", options.like},
                                    {"--episodes", options.episodes},
                                    {"--steps", or_null(options.steps)},
                                    {"--seed", options.seed},
                                    {"--picture-size", options.picture_size}}};
  for (const std::string& file : options.footage) provenance.sources.push_back(Path::parse(file));
  return write_dataset(make_sample(options), provenance, writing);
}

}  // namespace robospool
