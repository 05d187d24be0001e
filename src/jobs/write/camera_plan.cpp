#include "jobs/write/camera_plan.h"

#include <algorithm>

#include "base/text.h"
#include "media/video_writer.h"
#include "views/features.h"

namespace robospool {
namespace {

bool contains(const std::vector<Coding>& codings, Coding coding) { return std::ranges::count(codings, coding) > 0; }

bool can_encode(Coding coding) { return coding != Coding::Mpeg4 && coding != Coding::OtherVideo; }

/// Whether pictures of this camera can be coded so at all.
bool suits(Coding coding, const Feature& camera) {
  if (is_video(coding)) return camera.is_colour_camera();
  if (coding == Coding::Raw) return camera.picture_shape().is_fixed();
  const int channels = camera.picture_shape().channels;
  if (coding == Coding::Jpeg) return camera.dtype == DType::UInt8 && (channels == 1 || channels == 3);
  return true;
}

struct CodecRule {
  Coding coding;
  /// For each feature, whether the rule names it. Empty for a rule without a glob.
  std::vector<bool> named;
};

CodecRule parse_rule(const std::string& text, const Schema& schema) {
  const size_t equals = text.rfind('=');
  const std::string name = text.substr(equals == std::string::npos ? 0 : equals + 1);
  const auto coding = parse_coding(name);
  if (!coding || !can_encode(*coding)) {
    throw Error(ErrorKind::Usage, "--codec does not know '{}'", name)
        .advise("Choose h264, av1, hevc, jpeg, png, tiff or raw.");
  }
  if (equals == std::string::npos) return {*coding};
  return {*coding, match_features(schema, {text.substr(0, equals)})};
}

/// A rule without a glob passes over the cameras that it would harm or does not suit, such as depth.
std::optional<Coding> asked_coding(const std::vector<CodecRule>& rules, const Feature& camera, size_t position) {
  for (auto rule = rules.rbegin(); rule != rules.rend(); ++rule) {
    const bool is_harmless = suits(rule->coding, camera) && !(is_lossy(rule->coding) && camera.camera->is_depth);
    if (rule->named.empty() ? is_harmless : rule->named[position]) return rule->coding;
  }
  return std::nullopt;
}

class Chooser {
 public:
  Chooser(const Feature& camera, const DatasetInfo& source, const Target& target, const CodingOptions& options)
      : camera_(camera),
        target_(target),
        options_(options),
        supported_(target.supported_codings(camera)),
        current_(camera.camera->coding),
        stays_in_format_(source.format == target.format) {
    const Declaration* earlier = camera.declaration(target.format);
    if (earlier != nullptr && earlier->coding && can_write(*earlier->coding)) original_ = earlier->coding;
  }

  void choose(CameraPlan& plan, std::optional<Coding> asked) const {
    if (asked) {
      follow_request(plan, *asked);
    } else if (options_.lossless) {
      keep_every_pixel(plan);
    } else {
      follow_custom(plan);
    }
  }

 private:
  bool can_write(Coding coding) const {
    return contains(supported_.possible, coding) && can_encode(coding) && suits(coding, camera_);
  }

  bool can_copy() const { return current_ && contains(supported_.possible, *current_) && !camera_.camera->is_edited; }

  /// Whether the user set how the current coding is to be made, and so wants it made again.
  bool is_retuned() const {
    if (current_ == Coding::Jpeg) return options_.jpeg_quality.has_value();
    const bool tunes_video = options_.crf || options_.gop || !options_.preset.empty();
    return tunes_video && is_video(*current_) && camera_.is_colour_camera();
  }

  /// Copies whatever can sit beside the current coding. The rest (a cut that is not clean, another source's stills) is
  /// coded like it.
  void copy(CameraPlan& plan) const {
    std::ranges::copy_if(supported_.possible, std::back_inserter(plan.copied), [&](Coding coding) {
      return is_video(coding) == is_video(*current_) && (coding == Coding::Raw) == (current_ == Coding::Raw);
    });
    plan.encoder.coding = can_encode(*current_) ? *current_ : Coding::H264;
    if (options_.lossless && current_ == Coding::Jpeg) plan.encoder.coding = Coding::Png;
  }

  void follow_request(CameraPlan& plan, Coding asked) const {
    if (!contains(supported_.possible, asked)) {
      throw Error(ErrorKind::Usage, "{} cannot hold its pictures as {}", target_.name, to_string(asked));
    }
    plan.encoder.coding = asked;
    if (can_copy() && current_ == asked && !is_retuned()) {
      plan.copied = {asked};
    } else if (!suits(asked, camera_)) {
      throw Error(ErrorKind::Usage, "{} cannot hold {} pictures of shape {}", to_string(asked),
                  to_string(camera_.dtype), to_string(camera_.shape));
    } else if (options_.lossless && is_lossy(asked)) {
      throw Error(ErrorKind::Usage, "coding it as {} would lose detail, which --lossless forbids", to_string(asked));
    }
  }

  void keep_every_pixel(CameraPlan& plan) const {
    if (original_ && !is_lossy(*original_) && original_ != current_) {
      plan.encoder.coding = *original_;
    } else if (can_copy() && !(is_video(*current_) && camera_.camera->is_recut && !camera_.camera->is_depth)) {
      copy(plan);
    } else {
      plan.encoder.coding = original_ && !is_lossy(*original_) ? *original_
                            : is_lossy(supported_.fallback)    ? Coding::Png
                                                               : supported_.fallback;
    }
  }

  void follow_custom(CameraPlan& plan) const {
    // Stills are not coded a second time merely to be what they once were.
    const bool returns = original_ && current_ && original_ != current_ &&
                         !(original_ == Coding::Jpeg && contains(supported_.usual, *current_));
    if (can_copy() && !returns && !is_retuned() &&
        (stays_in_format_ || original_ == current_ || contains(supported_.usual, *current_))) {
      copy(plan);
    } else if (original_) {
      plan.encoder.coding = *original_;
    } else if (current_ && can_write(*current_) && (stays_in_format_ || contains(supported_.usual, *current_))) {
      plan.encoder.coding = *current_;
    } else if (stays_in_format_ && current_ && !is_lossy(*current_) && can_write(Coding::Png)) {
      plan.encoder.coding = Coding::Png;
    } else {
      plan.encoder.coding = supported_.fallback;
    }
  }

  const Feature& camera_;
  const Target& target_;
  const CodingOptions& options_;
  const SupportedCodings supported_;
  const std::optional<Coding> current_;
  const bool stays_in_format_;
  /// How the target's format held it before, if it did.
  std::optional<Coding> original_;
};

void require_range(std::string_view flag, std::optional<int> value, int lowest, int highest) {
  if (value && (*value < lowest || *value > highest)) {
    throw Error(ErrorKind::Usage, "{} must be from {} to {}, not {}", flag, lowest, highest, *value);
  }
}

}  // namespace

bool CameraPlan::copies(const Clip& clip) const {
  return contains(copied, clip.coding()) && !clip.is_edited() && (!is_video(clip.coding()) || is_cleanly_cut(clip));
}

std::vector<CameraPlan> plan_cameras(const DatasetInfo& source, const Target& target, const CodingOptions& options) {
  require_range("--crf", options.crf, 0, 63);
  require_range("--gop", options.gop, 1, 10'000);
  require_range("--jpeg-quality", options.jpeg_quality, 1, 100);
  std::vector<CodecRule> rules;
  rules.reserve(options.codecs.size());
  for (const std::string& text : options.codecs) rules.push_back(parse_rule(text, source.schema));

  EncoderSettings encoder{.crf = options.crf, .preset = options.preset};
  encoder.fps = source.fps.value_or(encoder.fps);
  encoder.gop = options.gop.value_or(encoder.gop);
  encoder.jpeg_quality = options.jpeg_quality.value_or(encoder.jpeg_quality);

  std::vector<CameraPlan> plans;
  for (size_t i = 0; i < source.schema.features.size(); ++i) {
    const Feature& feature = source.schema.features[i];
    if (!feature.camera) continue;
    CameraPlan& plan =
        plans.emplace_back(CameraPlan{.feature = i, .encoder = encoder, .forbids_loss = options.lossless});
    within({.feature = feature.name},
           [&] { Chooser(feature, source, target, options).choose(plan, asked_coding(rules, feature, i)); });
  }
  return plans;
}

Coding written_coding(const CameraPlan& plan, const Feature& camera) {
  return plan.copied.empty() ? plan.encoder.coding : camera.camera->coding.value();
}

}  // namespace robospool
