// The cameras' part of BatchLayout: each one's treatment, and the one shape that its pictures have in a batch.

#include <algorithm>

#include "loader/batch_layout.h"
#include "loader/field_mismatch.h"
#include "loader/sample_draws.h"
#include "media/pixels.h"
#include "media/video.h"
#include "model/customary_names.h"

namespace robospool {
namespace {

constexpr int64_t kProbedEpisodes = 8;
constexpr int64_t kProbedPackets = 1000;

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

void BatchLayout::treat_pictures(Access access) {
  std::vector<std::vector<std::string>> names;
  for (const size_t camera : cameras_) {
    const Field& field = fields_[camera];
    std::vector<std::string>& spellings = names.emplace_back(1, field.name);
    for (size_t source = 0; source < sources_.size() && !field.is_chosen; ++source) {
      const Field::Origin& origin = field.origins[source].front();
      if (!origin.feature || feature_at(source, origin).stored_name.empty()) continue;
      spellings.push_back(feature_at(source, origin).stored_name);
    }
  }
  std::vector<PictureTreatment> treatments = treatments_of(options_.pictures, names);
  for (size_t i = 0; i < cameras_.size(); ++i) {
    Field& field = fields_[cameras_[i]];
    field.treatment = std::move(treatments[i]);
    const bool is_shared = field.treatment.augment.is_shared;
    field.augment_key = draw_key(is_shared ? field.treatment.augment_glob : field.name);
    field.crop_key = is_shared ? field.augment_key : cameras_[i];
    shape_picture(field, access);
  }
}

void BatchLayout::shape_picture(Field& field, Access access) {
  const PictureTreatment& treatment = field.treatment;
  std::optional<PictureShape> common;
  for (size_t source = 0; source < sources_.size(); ++source) {
    for (Field::Origin& origin : field.origins[source]) {
      if (!origin.feature) continue;
      auto [shape, key_spacing] = first_picture(*sources_[source].dataset, *origin.feature, access);
      key_spacing_ = std::max(key_spacing_, key_spacing);
      const bool is_resized =
          treatment.resize && (treatment.resize->height != shape.height || treatment.resize->width != shape.width);
      if (treatment.resize) shape = {treatment.resize->height, treatment.resize->width, shape.channels, shape.dtype};
      if (common && *common != shape) {
        Error error = mismatch(field, describe(*common), describe(shape));
        if (common->channels != shape.channels || common->dtype != shape.dtype) throw error;
        throw Error(ErrorKind::Usage, "{}", error.cause()).advise("Give them one size with resize=(height, width).");
      }
      common = shape;
      const Feature& feature = feature_at(source, origin);
      const bool is_exact = feature.camera->is_exact || feature.camera->is_depth;
      field.is_exact |= is_exact;
      origin.has_colours = !is_exact && has_colour_samples(shape);
      // Colour pictures that are declared as tensors count as labels, which their user may not expect.
      if (treatment.augment.jitters() && !origin.has_colours && shape.channels >= 3 && !feature.camera->is_depth) {
        warnings_.push_back(fmt::format(
            "augment leaves the colours of '{}' in {} as they are, since {}. An entry of its own in augment ends this "
            "warning",
            feature.name, sources_[source].dataset->info().root.str(),
            has_colour_samples(shape) ? "it holds labels or is declared as a tensor; the role 'picture' says otherwise"
                                      : "it is " + describe(shape)));
      }
      if (is_resized && is_exact && feature.is_colour_camera() && !is_named_as_label_picture(feature.name)) {
        warnings_.push_back(fmt::format(
            "resize takes the nearest pixel of '{0}' in {1}, since it counts as labels or a tensor. If it is a camera, "
            "open the dataset with role={{'{0}': 'picture'}}",
            feature.name, sources_[source].dataset->info().root.str()));
      }
    }
  }
  field.picture = *common;
  const auto [height, width] = treatment.crop.value_or(PictureSize{common->height, common->width});
  if (height > common->height || width > common->width) {
    throw Error(ErrorKind::Usage, "a crop of {}x{} does not fit '{}', which is {}x{}", height, width, field.name,
                common->height, common->width);
  }
  field.shape =
      treatment.channels_first ? Shape{common->channels, height, width} : Shape{height, width, common->channels};
}

}  // namespace robospool
