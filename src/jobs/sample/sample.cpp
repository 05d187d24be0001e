#include "jobs/sample/sample.h"

#include "base/limits.h"
#include "base/text.h"
#include "jobs/sample/presets.h"
#include "media/pixels.h"
#include "media/video.h"
#include "model/columns.h"

namespace robospool {
namespace {

using sample::Demonstration;
using sample::Field;
using sample::StepContext;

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

class Sample : public Dataset {
 public:
  Sample(const SampleOptions& options, sample::Preset preset) : seed_(options.seed), fields_(preset.fields) {
    info_ = std::move(preset.info);
    info_.description = "Made up by `robospool sample`.";
    for (const std::string& file : options.footage) footage_.push_back(open_footage(file));
    for (Field& field : fields_) {
      Feature& feature = field.feature;
      if (feature.camera && !options.picture_size.empty()) feature.shape = parse_picture_size(options.picture_size);
      renderers_.push_back(feature.camera
                               ? std::make_shared<sample::Renderer>(field.viewpoint, feature.shape[0], feature.shape[1])
                               : nullptr);
      info_.schema.features.push_back(feature);
    }
    info_.schema.task = guess_task_feature(info_.schema.features);

    for (int64_t episode = 0; episode < options.episodes; ++episode) {
      const double spread = 0.75 + 0.5 * sample::uniform_random(seed_of(episode), 99);
      starts_.push_back(starts_.back() + options.steps.value_or(std::llround(spread * preset.typical_steps)));
    }
    const int64_t tests = preset.has_test_split && options.episodes > 1 ? (options.episodes + 9) / 10 : 0;
    const int64_t trains = options.episodes - tests;
    info_.splits.push_back({"train", trains, starts_[trains]});
    if (tests > 0) info_.splits.push_back({"test", tests, starts_.back() - starts_[trains]});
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
    const Demonstration demonstration(seed_of(number), length(number));
    std::vector<StepContext> contexts;
    contexts.reserve(demonstration.length());
    for (int64_t step = 0; step < demonstration.length(); ++step) {
      contexts.push_back(
          {demonstration, number, step, starts_[number] + step, demonstration.at(step), demonstration.at(step + 1)});
    }
    Episode episode{demonstration.length(), std::vector<Column>(fields_.size())};
    for (size_t i = 0; i < fields_.size(); ++i) {
      if (!request.wants(i)) continue;
      if (fields_[i].feature.camera) {
        episode.columns[i].clip = footage_.empty() ? rendered(i, demonstration) : from_footage(i, demonstration);
      } else {
        const size_t rows = fields_[i].feature.scope == Scope::Step ? contexts.size() : 1;
        episode.columns[i].values = values_of(fields_[i], std::span(contexts).first(rows));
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

  static ArrayPtr values_of(const Field& field, std::span<const StepContext> contexts) {
    if (field.text != nullptr) {
      std::vector<std::string> texts;
      for (const StepContext& context : contexts) texts.push_back(field.text(context));
      return text_column(std::vector<std::string_view>(texts.begin(), texts.end()));
    }
    const Feature& feature = field.feature;
    const int64_t elements = value_count(feature.shape);
    std::vector<double> numbers;
    for (const StepContext& context : contexts) {
      for (int64_t element = 0; element < elements; ++element) {
        const double number = field.number(context, element);
        numbers.push_back(is_float(feature.dtype) ? static_cast<float>(number) : number);
      }
    }
    return shaped(number_column(numbers, feature.dtype), feature.shape, std::ssize(contexts));
  }

  uint64_t seed_of(int64_t episode) const {
    return static_cast<uint64_t>(sample::uniform_random(seed_, episode) * 0x1p53);
  }

  Clip rendered(size_t field, const Demonstration& demonstration) const {
    return Clip::of_stills(
        Coding::Raw, fields_[field].feature.picture_shape(), demonstration.length(),
        [renderer = renderers_[field], demonstration](int64_t step) { return renderer->render(demonstration, step); });
  }

  /// Each clip starts at a frame of its own, and runs round to the start of the file.
  Clip from_footage(size_t field, const Demonstration& demonstration) const {
    const auto& video = footage_[field % footage_.size()];
    const auto first =
        static_cast<int64_t>(sample::uniform_random(demonstration.seed(), 100 + field) * video->frame_count());
    std::vector<int64_t> frames(demonstration.length());
    for (int64_t step = 0; step < demonstration.length(); ++step) frames[step] = (first + step) % video->frame_count();
    const PictureShape wanted = fields_[field].feature.picture_shape();
    return Clip::of_video(video, {video->height(), video->width()}, std::move(frames))
        .without_sound()
        .resized(wanted.height, wanted.width);
  }

  const uint64_t seed_;
  std::vector<Field> fields_;
  /// One for each field; null where it is no camera.
  std::vector<std::shared_ptr<const sample::Renderer>> renderers_;
  std::vector<std::shared_ptr<const Video>> footage_;
  /// The index of each episode's first step, and then the total.
  std::vector<int64_t> starts_ = {0};
};

}  // namespace

DatasetPtr make_sample(const SampleOptions& options) {
  require_count("--episodes", options.episodes, limits::kEpisodes);
  require_count("--steps", options.steps.value_or(1), 1'000'000);
  return std::make_shared<Sample>(options, sample::preset_named(options.like));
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
