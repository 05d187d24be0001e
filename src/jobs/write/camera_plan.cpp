// Decides, for each camera, which codings are copied and what the rest is coded as. In order of precedence: the dataset
// that is appended to, a --codec rule, --lossless, and the target's defaults. Labels and depth are exempt from every
// lossy choice but a rule that names them.

#include "jobs/write/camera_plan.h"

#include <algorithm>

#include "base/text.h"
#include "media/sound.h"
#include "media/video_writer.h"
#include "model/customary_names.h"
#include "views/features.h"

namespace robospool {
namespace {

bool contains(const std::vector<Coding>& codings, Coding coding) { return std::ranges::count(codings, coding) > 0; }

/// MPEG-4 and VP9 are coded only to match a dataset that is appended to.
bool can_encode(Coding coding) {
  return coding != Coding::Mpeg4 && coding != Coding::Vp9 && coding != Coding::OtherVideo;
}

bool must_stay_exact(const Feature& feature) {
  return feature.camera && (feature.camera->is_exact || feature.camera->is_depth);
}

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
  /// Whether it matches nothing but labels and depth, and so must have been meant for them.
  bool names_exact_cameras = false;
};

/// Where every camera is exact, a lossy codec can only be meant for the colour frames that are stored as tensors.
CodecRule bare_rule(Coding coding, const Schema& schema) {
  const auto is_ordinary = [](const Feature& feature) { return feature.camera && !must_stay_exact(feature); };
  if (!is_lossy(coding) || std::ranges::any_of(schema.features, is_ordinary)) return {coding};
  CodecRule rule{coding, {}, true};
  for (const Feature& feature : schema.features) {
    rule.named.push_back(feature.is_colour_camera() && feature.camera->coding == Coding::Raw &&
                         !is_named_as_label_picture(feature.name));
  }
  return rule;
}

CodecRule parse_rule(const std::string& text, const Schema& schema) {
  const size_t equals = text.rfind('=');
  const std::string name = text.substr(equals == std::string::npos ? 0 : equals + 1);
  const auto coding = parse_coding(name);
  if (!coding || !can_encode(*coding)) {
    throw Error(ErrorKind::Usage, "--codec does not know '{}'", name)
        .advise("Choose h264, av1, hevc, jpeg, png, tiff or raw.");
  }
  if (equals == std::string::npos) return bare_rule(*coding, schema);
  CodecRule rule{*coding, match_features(schema, {text.substr(0, equals)}), true};
  for (size_t i = 0; i < rule.named.size(); ++i) {
    if (rule.named[i] && schema.features[i].camera) rule.names_exact_cameras &= must_stay_exact(schema.features[i]);
  }
  return rule;
}

/// A rule without a glob passes over the cameras that it does not suit, and those that the target holds only as arrays.
std::optional<Coding> asked_coding(const std::vector<CodecRule>& rules, const Feature& camera, size_t position,
                                   const Target& target) {
  const bool is_array = target.supported_codings(camera).possible == std::vector{Coding::Raw};
  for (auto rule = rules.rbegin(); rule != rules.rend(); ++rule) {
    if (rule->named.empty() && is_array) continue;
    if (is_lossy(rule->coding) && must_stay_exact(camera) && !rule->names_exact_cameras) continue;
    if (rule->named.empty() ? suits(rule->coding, camera) : rule->named[position]) return rule->coding;
  }
  return std::nullopt;
}

class CodingChooser {
 public:
  CodingChooser(const Feature& camera, const DatasetInfo& source, const Target& target, const CodingOptions& options)
      : camera_(camera),
        target_(target),
        options_(options),
        supported_(target.supported_codings(camera)),
        current_(camera.camera->coding),
        stays_in_format_(source.format == target.format) {
    const Declaration* earlier = camera.declaration(target.format);
    if (earlier != nullptr && earlier->coding && can_write(*earlier->coding)) original_ = earlier->coding;
  }

  void choose(CameraPlan& plan, std::optional<Coding> asked, const Feature* existing) const {
    plan.allows_padding = supported_.starts_inside_group;
    plan.forbids_loss = options_.lossless || (must_stay_exact(camera_) && !asked);
    if (existing != nullptr) return match_existing(plan, asked, *existing);
    if (asked) return follow_request(plan, *asked);
    if (!options_.lossless) follow_defaults(plan);
    if (options_.lossless || (plan.forbids_loss && is_lossy(plan.encoder.coding))) keep_every_pixel(plan);
  }

 private:
  bool can_write(Coding coding) const {
    return contains(supported_.possible, coding) && can_encode(coding) && suits(coding, camera_);
  }

  bool can_copy() const { return current_ && contains(supported_.possible, *current_) && !camera_.camera->is_edited; }

  /// Whether the user set how the current coding is to be made, and so wants it made again.
  bool is_retuned(const CameraPlan& plan) const {
    if (must_stay_exact(camera_) && plan.forbids_loss) return false;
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
    if (plan.forbids_loss && current_ == Coding::Jpeg) plan.encoder.coding = Coding::Png;
  }

  void match_existing(CameraPlan& plan, std::optional<Coding> asked, const Feature& existing) const {
    const Camera& stored = *existing.camera;
    const Coding coding = *stored.coding;
    if (asked && asked != coding) {
      throw Error(ErrorKind::Usage, "the dataset holds it as {}, so it cannot be appended as {}", to_string(coding),
                  to_string(*asked))
          .advise("Leave out --codec.");
    }
    plan.encoder.coding = coding;
    if (is_video(coding)) {
      plan.encoder.pixel_format = stored.pixel_format;
      plan.encoder.depth_scale = stored.depth_scale;
    }
    if (can_copy_as(coding) && !is_retuned(plan)) plan.copied = {coding};
    // A depth video is how this dataset's owner chose to keep depth.
    if (stored.depth_scale) plan.forbids_loss = options_.lossless;
  }

  bool can_copy_as(Coding coding) const { return current_ == coding && !camera_.camera->is_edited; }

  void follow_request(CameraPlan& plan, Coding asked) const {
    if (!contains(supported_.possible, asked)) {
      throw Error(ErrorKind::Usage, "{} cannot hold its pictures as {}", target_.name, to_string(asked));
    }
    plan.encoder.coding = asked;
    if (can_copy() && current_ == asked && !is_retuned(plan)) {
      plan.copied = {asked};
    } else if (!suits(asked, camera_)) {
      throw Error(ErrorKind::Usage, "{} cannot hold {} pictures of shape {}", to_string(asked),
                  to_string(camera_.dtype), to_string(camera_.shape));
    } else if (options_.lossless && is_lossy(asked)) {
      throw Error(ErrorKind::Usage, "encoding it as {} would lose detail, which --lossless forbids", to_string(asked));
    }
  }

  void keep_every_pixel(CameraPlan& plan) const {
    plan.copied.clear();
    if (original_ && !is_lossy(*original_) && original_ != current_) {
      plan.encoder.coding = *original_;
    } else if (can_copy() && !(is_video(*current_) && camera_.camera->is_recut && camera_.dtype == DType::UInt8)) {
      copy(plan);
    } else {
      plan.encoder.coding = original_ && !is_lossy(*original_) ? *original_
                            : is_lossy(supported_.fallback)    ? Coding::Png
                                                               : supported_.fallback;
    }
  }

  void follow_defaults(CameraPlan& plan) const {
    // Stills are not coded a second time merely to be what they once were.
    const bool returns = original_ && current_ && original_ != current_ &&
                         !(original_ == Coding::Jpeg && contains(supported_.usual, *current_));
    if (can_copy() && !returns && !is_retuned(plan) &&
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

/// Null unless `existing` has this camera and tells its coding.
const Feature* existing_camera(const DatasetInfo* existing, const Feature& camera) {
  const auto position = existing != nullptr ? existing->schema.find(camera.name, Scope::Step) : std::nullopt;
  const Feature* found = position ? &existing->schema.features[*position] : nullptr;
  return found != nullptr && found->camera && found->camera->coding ? found : nullptr;
}

}  // namespace

bool CameraPlan::copies(const Clip& clip) const {
  if (!contains(copied, clip.coding()) || clip.is_edited()) return false;
  if (!is_video(clip.coding())) return true;
  if (encoder.depth_scale && clip.depth_scale() != encoder.depth_scale) return false;
  if (!encoder.pixel_format.empty() && clip.video()->pixel_format() != encoder.pixel_format) return false;
  return allows_padding ? padding_of(clip).has_value() : is_cleanly_cut(clip);
}

void CameraPlan::require_nothing_lost(const Clip& clip, bool is_copied) const {
  require_sound_survives(clip, is_copied ? clip.coding() : encoder.coding, encoder.fps);
  const bool keeps_depth_codes = clip.depth_scale() && is_video(encoder.coding) &&
                                 (!encoder.depth_scale || encoder.depth_scale == clip.depth_scale());
  if (is_copied || !forbids_loss || !is_lossy(encoder.coding) || keeps_depth_codes) return;
  throw Error(ErrorKind::Unsupported, "its pictures must stay exact, but {} and would be encoded as {}",
              contains(copied, clip.coding()) ? "this episode does not start on a key frame" : "cannot be copied",
              to_string(encoder.coding))
      .at(clip.place())
      .advise(
          fmt::format("--codec png keeps every pixel. To accept the loss, use --codec CAMERA={} without --lossless.",
                      to_string(encoder.coding)));
}

std::vector<CameraPlan> plan_cameras(const DatasetInfo& source, const Target& target, const CodingOptions& options,
                                     const DatasetInfo* existing) {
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
    CameraPlan& plan = plans.emplace_back(CameraPlan{.feature = i, .encoder = encoder});
    within({.feature = feature.name}, [&] {
      CodingChooser(feature, source, target, options)
          .choose(plan, asked_coding(rules, feature, i, target), existing_camera(existing, feature));
    });
  }
  return plans;
}

Coding written_coding(const CameraPlan& plan, const Feature& camera) {
  return plan.copied.empty() ? plan.encoder.coding : camera.camera->coding.value();
}

Camera written_camera(const CameraPlan& plan, const Feature& camera) {
  Camera written = *camera.camera;
  written.coding = written_coding(plan, camera);
  if (is_lossy(*written.coding) && !plan.forbids_loss && !is_named_as_label_picture(camera.name))
    written.is_exact = false;
  return written;
}

}  // namespace robospool
