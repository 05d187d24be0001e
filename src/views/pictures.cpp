#include "views/pictures.h"

#include <algorithm>
#include <functional>
#include <map>

#include "base/limits.h"
#include "base/text.h"
#include "model/channel_order.h"
#include "model/customary_names.h"
#include "views/features.h"
#include "views/turned.h"
#include "views/view.h"

namespace robospool {
namespace {

/// By position in the schema.
using CameraEdits = std::map<size_t, PictureEdit>;

Crop parse_crop(std::string_view text) {
  const auto pieces = split(text, ',');
  const auto offset = [&](std::string_view digits) {
    const int64_t pixels = parse_integer(trimmed(digits)).value_or(-1);
    if (pieces.size() != 3 || pixels < 0 || pixels > limits::kPictureSide) {
      throw Error(ErrorKind::Usage, "'{}' is not a crop", text).advise("Write TOP,LEFT,HEIGHTxWIDTH: 0,80,480x480.");
    }
    return static_cast<int>(pixels);
  };
  return {offset(pieces.front()), offset(pieces[1]), parse_picture_size(pieces.back())};
}

std::vector<Transform> transforms_for(const PictureEdit& edit, const Feature& camera) {
  std::vector<Transform> transforms;
  if (edit.crop) transforms.emplace_back(*edit.crop);
  const Orientation flip{.flips_vertically = edit.flips_vertically, .flips_horizontally = edit.flips_horizontally};
  transforms.emplace_back(flip.then(Orientation::rotation(edit.rotation)));
  if (edit.swaps_channels) {
    if (camera.picture_shape().channels < 3) throw Error(ErrorKind::Usage, "it has no red and blue to swap");
    transforms.emplace_back(SwapChannels());
  }
  if (edit.size)
    transforms.emplace_back(Resize{*edit.size, edit.pads, camera.camera->is_exact || camera.camera->is_depth});
  return transforms;
}

Clip with_transforms(Clip clip, const std::vector<Transform>& transforms) {
  for (const Transform& transform : transforms) clip = clip.transformed(transform);
  return clip;
}

/// A view that passes the columns of some cameras through a function.
class MappedCameras : public View {
 public:
  using Change = std::function<void(Column&)>;

  MappedCameras(DatasetPtr source, DatasetInfo info, std::map<size_t, Change> changes)
      : View(std::move(source)), changes_(std::move(changes)) {
    info_ = std::move(info);
  }

  Episode read(int64_t episode, const ReadRequest& request) const override {
    return changed(source_->read(episode, request), request);
  }

  Episode read_span(int64_t episode, const StepRange& steps, const ReadRequest& request) const override {
    return changed(source_->read_span(episode, steps, request), request);
  }

 private:
  Episode changed(Episode episode, const ReadRequest& request) const {
    for (const auto& [position, change] : changes_) {
      if (request.wants(position)) change(episode.columns[position]);
    }
    return episode;
  }

  const std::map<size_t, Change> changes_;
};

DatasetPtr edit_cameras(DatasetPtr source, const CameraEdits& edits) {
  DatasetInfo info = source->info();
  std::map<size_t, MappedCameras::Change> changes;
  for (const auto& [position, edit] : edits) {
    Feature& feature = info.schema.features[position];
    const bool replaces_swap = edit.swaps_channels && is_swapped_by_reader(feature, info);
    try {
      const std::vector<Transform> transforms = transforms_for(edit, feature);
      const Clip outcome = with_transforms(Clip().declared_as(feature.picture_shape()), transforms);
      if (!outcome.is_edited()) continue;
      feature.shape = {outcome.shape().height, outcome.shape().width, outcome.shape().channels};
      changes[position] = [transforms, replaces_swap](Column& column) {
        const bool undoes = replaces_swap && column.clip.swaps_channels();
        column = {.clip = with_transforms(undoes ? column.clip.transformed(SwapChannels()) : column.clip, transforms)};
      };
    } catch (Error& error) {
      error.at({.feature = feature.name});
      throw;
    }
    feature.camera->is_edited = true;
    const std::string mark(kChannelsSwapped);
    if (replaces_swap || (edit.swaps_channels && feature.declarations.erase(mark) == 0))
      feature.declarations[mark] = {feature.name};
    if (edit.turns()) {
      feature.declarations[std::string(kTurned)] = {feature.name};
    }
  }
  if (changes.empty()) return source;
  return std::make_shared<MappedCameras>(std::move(source), std::move(info), std::move(changes));
}

/// The cameras that `glob` matches, or all of them without one.
std::vector<size_t> cameras_for(const Schema& schema, std::string_view option, const std::optional<std::string>& glob) {
  std::vector<size_t> matched;
  std::string names;
  for (size_t i = 0; i < schema.features.size(); ++i) {
    const Feature& feature = schema.features[i];
    if (!feature.camera) continue;
    if (!glob || matches_feature(*glob, feature)) matched.push_back(i);
    names += (names.empty() ? "" : ", ") + feature.name;
  }
  if (!matched.empty() || !glob) return matched;
  throw Error(ErrorKind::Usage, "--{}: '{}' matches no camera", option, *glob)
      .advise(names.empty() ? "The dataset has no cameras." : "The cameras are: " + shortened(names, 1000));
}

/// Most tools take the width first, so a size that turns landscape into portrait, or the reverse, is likely a slip.
void question_size(const Feature& camera, const PictureEdit& edit, Findings& findings) {
  if (!edit.size) return;
  int64_t height = edit.crop ? edit.crop->size.height : camera.shape[0];
  int64_t width = edit.crop ? edit.crop->size.width : camera.shape[1];
  if (edit.rotation % 180 != 0) std::swap(height, width);
  if (height <= 0 || width <= 0 || (width - height) * (edit.size->width - edit.size->height) >= 0) return;
  findings.warn(
      "resize-turns-shape", {.feature = camera.name},
      "--resize takes the height first, so {0}x{1} turns its {2} pictures of {3}x{4} into {5} ones. Did you mean "
      "{1}x{0}? If not, --resize-mode stretch or pad says so",
      edit.size->height, edit.size->width, width > height ? "landscape" : "portrait", height, width,
      width > height ? "portrait" : "landscape");
}

/// Raw frames are often a camera's, and a policy that is trained on the nearest pixels meets blended ones on the robot.
void tell_of_nearest_pixels(const Feature& camera, const PictureEdit& edit, Findings& findings) {
  if (!edit.size || !camera.is_colour_camera() || !camera.camera->is_exact || is_named_as_label_picture(camera.name))
    return;
  findings.warn(
      "resize-takes-nearest", {.feature = camera.name},
      "it counts as labels or a tensor, so --resize takes the nearest pixel. If it is a camera, give --role {}",
      shell_quoted(camera.name + "=picture"));
}

}  // namespace

PictureSize parse_picture_size(std::string_view text) {
  const auto sides = split(text, text.find('X') == std::string_view::npos ? 'x' : 'X');
  const auto side = [&](std::string_view digits) {
    const int64_t pixels = parse_integer(trimmed(digits)).value_or(0);
    if (sides.size() != 2 || pixels < 1 || pixels > limits::kPictureSide) {
      throw Error(ErrorKind::Usage, "'{}' is not a size of pictures", text)
          .advise(fmt::format("Write the height and then the width, each up to {}: 224x320.", limits::kPictureSide));
    }
    return static_cast<int>(pixels);
  };
  return {side(sides.front()), side(sides.back())};
}

void PictureEdit::set(std::string_view key, std::string_view value) {
  const auto refusal = [&](std::string_view choices) {
    return Error(ErrorKind::Usage, "{} takes {}, not '{}'", key, choices, value);
  };
  if (key == "crop") {
    crop = parse_crop(value);
  } else if (key == "flip") {
    if (value != "vertical" && value != "horizontal") throw refusal("vertical or horizontal");
    (value == "vertical" ? flips_vertically : flips_horizontally) = true;
  } else if (key == "rotate") {
    if (value != "90" && value != "180" && value != "270") throw refusal("90, 180 or 270 (degrees clockwise)");
    rotation = static_cast<int>(*parse_integer(value));
  } else if (key == "resize") {
    size = parse_picture_size(value);
  } else {
    if (value != "stretch" && value != "pad") throw refusal("stretch or pad");
    pads = value == "pad";
  }
}

bool PictureEdit::empty() const { return !crop && !turns() && !swaps_channels && !size; }

DatasetPtr edit_pictures(DatasetPtr source, const std::vector<size_t>& cameras, const PictureEdit& edit) {
  CameraEdits edits;
  for (const size_t position : cameras) edits[position] = edit;
  return edit_cameras(std::move(source), edits);
}

DatasetPtr apply_picture_rules(DatasetPtr source, const PictureRules& rules, Findings& findings) {
  const Schema& schema = source->schema();
  CameraEdits edits;
  const auto apply = [&](std::string_view key, const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const size_t equals = text.rfind('=');
      const auto glob = equals == std::string::npos ? std::nullopt : std::optional(text.substr(0, equals));
      const std::string value = glob ? text.substr(equals + 1) : text;
      PictureEdit().set(key, value);  // A bad value is an error even where there is no camera.
      for (const size_t position : cameras_for(schema, key, glob)) edits[position].set(key, value);
    }
  };
  apply("crop", rules.crop);
  apply("flip", rules.flip);
  apply("rotate", rules.rotate);
  apply("resize", rules.resize);
  for (const std::string& glob : rules.swap_channels) {
    std::vector<size_t> cameras = cameras_for(schema, "swap-channels", glob);
    // A glob such as '*' means those that have colours. One that matches none of those is refused below.
    const auto is_grey = [&](size_t i) { return schema.features[i].picture_shape().channels < 3; };
    if (!std::ranges::all_of(cameras, is_grey)) std::erase_if(cameras, is_grey);
    for (const size_t position : cameras) edits[position].swaps_channels = true;
  }
  if (!rules.resize_mode.empty()) {
    PictureEdit().set("resize_mode", rules.resize_mode);
    if (rules.resize.empty() && rules.resize_mode == "pad")
      throw Error(ErrorKind::Usage, "--resize-mode needs --resize");
    for (auto& [position, edit] : edits) edit.set("resize_mode", rules.resize_mode);
  }
  for (const auto& [position, edit] : edits) {
    if (rules.resize_mode.empty()) question_size(schema.features[position], edit, findings);
    tell_of_nearest_pixels(schema.features[position], edit, findings);
  }
  return edits.empty() ? source : edit_cameras(std::move(source), edits);
}

DatasetPtr drop_sound(DatasetPtr source) {
  std::map<size_t, MappedCameras::Change> changes;
  for (const size_t position : cameras_for(source->schema(), "drop", std::nullopt)) {
    changes[position] = [](Column& column) { column.clip = column.clip.without_sound(); };
  }
  DatasetInfo info = source->info();
  return std::make_shared<MappedCameras>(std::move(source), std::move(info), std::move(changes));
}

}  // namespace robospool
