#include "arrays/dataset.h"

#include <algorithm>

#include <arrow/array/util.h>

#include "arrays/survey.h"
#include "arrays/unknown_layout.h"
#include "base/arrow_status.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/columns.h"
#include "model/conform.h"

namespace robospool::arrays {
namespace {

using Kind = Origin::Kind;
using Uneven = ArrayLayout::Uneven;

constexpr int kFolderDepth = 8;

Convention convention_of(const Container& container, const Tree& tree, const ArrayLayout* given) {
  std::optional<Convention> known = container.find_convention(tree);
  if (given != nullptr && given->episodes) return {"recipe", *given, known ? known->read_notes : nullptr};
  if (!known) throw unknown_layout(tree);
  if (given == nullptr) return *known;
  ArrayLayout& layout = known->layout;
  if (!given->end_flags.empty() || !given->end_rows.empty()) {
    layout.end_flags = given->end_flags;
    layout.end_rows = given->end_rows;
  }
  for (const auto globs : {&ArrayLayout::fields, &ArrayLayout::numbers, &ArrayLayout::skip}) {
    std::ranges::copy(given->*globs, std::back_inserter(layout.*globs));
  }
  layout.splits = given->splits;
  layout.uneven = given->uneven;
  return *known;
}

/// Puts the episodes in the order of their splits: the first of `masks` that each is in, else one for the rest.
std::vector<Split> sort_into_splits(std::vector<Stretch>& episodes, std::vector<std::string> masks) {
  const bool are_chosen = !masks.empty();
  if (!are_chosen) masks = {"train", "valid", "val", "validation", "test"};
  const auto rank_of = [&](const Stretch& episode) -> size_t {
    return std::ranges::find_first_of(masks, episode.masks) - masks.begin();
  };
  const bool has_train = std::ranges::any_of(
      episodes, [](const Stretch& episode) { return std::ranges::count(episode.masks, "train") > 0; });
  const bool rest_is_train = !are_chosen && !has_train;
  const auto split_of = [&](const Stretch& one) { return rest_is_train ? rank_of(one) % masks.size() : rank_of(one); };
  std::ranges::stable_sort(episodes, {}, split_of);
  std::vector<Split> splits;
  for (const Stretch& episode : episodes) {
    const std::string name = split_of(episode) < masks.size() ? masks[split_of(episode)] : "other";
    if (splits.empty() || splits.back().name != name) splits.push_back({name, 0, 0});
    ++*splits.back().episodes;
    *splits.back().steps += episode.length;
  }
  for (const std::string& mask : are_chosen ? masks : std::vector<std::string>()) {
    if (std::ranges::count(splits, mask, &Split::name) > 0) continue;
    throw Error(ErrorKind::Usage, "the recipe's split '{}' would be empty: no such mask has an episode for it", mask);
  }
  return splits;
}

/// A subfolder may hold other files of the same format, such as a calibration. They must not pass for episodes.
void require_one_layout(const Container& container, const Shelf& shelf, const Path& root, const std::string& layout) {
  for (size_t i = 1; i < shelf.files().size(); ++i) {
    const Path& file = shelf.files()[i];
    if (file.parent() == root) continue;
    within({.file = file.str()}, [&] {
      const std::optional<Convention> own = container.find_convention(*shelf.tree(i));
      if (own && own->name == layout) return;
      throw Error(ErrorKind::Unsupported, "this file in a subfolder does not have the {} layout of the others", layout)
          .advise("Move it out of the dataset, or name the files to read as sources.");
    });
  }
}

/// The attributes of a Zarr group are in files whose names start with a dot, which listing leaves out.
void add_folder_contents(const Path& folder, std::vector<Path>& files) {
  std::vector<Path> folders = {folder};
  for (const Entry& entry : folder.list(kFolderDepth)) {
    (entry.type == Entry::Type::Folder ? folders : files).push_back(entry.path);
  }
  for (const Path& one : folders) {
    for (const char* name : {".zgroup", ".zarray", ".zattrs"}) {
      if ((one / name).is_file()) files.push_back(one / name);
    }
  }
}

int64_t size_of(const Path& file) {
  int64_t bytes = file.stat().size;
  for (const Entry& entry : file.list(kFolderDepth)) bytes += entry.size;
  return bytes;
}

ArrayPtr one_text(std::string_view text) { return text_column(std::span(&text, 1)); }

class ArrayDataset : public Dataset {
 public:
  ArrayDataset(const Container& container, const Path& root, const ReadOptions& options)
      : shelf_(std::make_shared<Shelf>(container.list_files(root), container.open, options.resources)) {
    const Convention convention = within({.file = shelf_->files().front().str()}, [&] {
      return convention_of(container, *shelf_->tree(0), options.layout.get());
    });
    if (!options.layout || !options.layout->episodes) require_one_layout(container, *shelf_, root, convention.name);
    uneven_ = convention.layout.uneven;
    Survey survey = survey_files(*shelf_, convention, *options.findings);
    if (survey.episodes.empty()) throw Error(ErrorKind::Corrupt, "it has no steps").at({.file = root.str()});
    episodes_ = std::move(survey.episodes);
    origins_ = std::move(survey.origins);
    const std::string name = root.name();
    info_ = {.format = container.name,
             .version = convention.name,
             .root = root,
             .name = name.substr(0, name.find('.', 1)),
             .fps = survey.fps,
             .bytes = 0,
             .schema = {survey.features, guess_task_feature(survey.features)},
             .splits = sort_into_splits(episodes_, convention.layout.splits)};
    for (const Path& file : shelf_->files()) *info_.bytes += size_of(file);
  }

  Extent extent(int64_t episode) const override { return {episodes_.at(episode).length, episodes_.at(episode).bytes}; }

  Episode read(int64_t number, const ReadRequest& request) const override {
    const Stretch& stretch = episodes_.at(number);
    Episode episode{stretch.length, std::vector<Column>(origins_.size())};
    for (size_t i = 0; i < origins_.size(); ++i) {
      if (!request.wants(i)) continue;
      const Feature& feature = schema().features[i];
      const Place place{.file = shelf_->files()[stretch.file].str(), .episode = number, .feature = feature.name};
      Column& column = episode.columns[i];
      within(place, [&] {
        if (feature.camera) {
          column.clip = read_frames(stretch, origins_[i], request.access).found_at(place);
        } else {
          const ArrayPtr values = feature.scope == Scope::Step ? read_steps(stretch, origins_[i])
                                                               : read_field(stretch, origins_[i], feature);
          column.values = conform(values, feature.type());
        }
      });
    }
    return episode;
  }

 private:
  ArrayHandle require_array(const Locator& locator) const {
    ArrayHandle array = shelf_->array(locator);
    if (array && !array->shape.empty()) return array;
    throw Error(ErrorKind::Corrupt, "there is no array of steps at '/{}', as other episodes have", locator.address.path)
        .classify("column-type-drift")
        .advise("Leave the feature out with --drop, or the episode with --drop-episodes.");
  }

  /// How many of the episode's steps an array of so many rows has.
  int64_t steps_in(int64_t rows, const Stretch& stretch) const {
    const int64_t steps = std::min(rows - stretch.first, stretch.length);
    if (rows == stretch.group_rows || (uneven_ != Uneven::Refuse && steps > 0)) return steps;
    throw Error(ErrorKind::Corrupt, "it has {} where '/{}' has {}", counted(rows, "row"), stretch.group,
                counted(stretch.group_rows, "step"))
        .classify("feature-length-mismatch")
        .advise(
            "Leave it out with --drop, or give --recipe a file that says under [source] what to do:\n"
            "uneven = \"cut\" or \"pad\", or fields = [...] if it does not belong to steps.");
  }

  /// 0, 1, ... with the last of `steps` repeated.
  static std::vector<int64_t> padded(int64_t steps, int64_t length) {
    std::vector<int64_t> rows(length);
    for (int64_t i = 0; i < length; ++i) rows[i] = std::min(i, steps - 1);
    return rows;
  }

  Clip read_frames(const Stretch& stretch, const Origin& origin, Access access) const {
    const Locator locator = origin.locate(stretch);
    const Clip all = clip_of(*origin.camera, locator, *require_array(locator), shelf_, access == Access::Sparse);
    const Clip own = all.slice(stretch.first, steps_in(all.size(), stretch));
    return own.size() == stretch.length ? own : own.take(padded(own.size(), stretch.length));
  }

  ArrayPtr read_rows(const Locator& locator, const Array& array, int64_t first, int64_t count) const {
    if (!is_number(array.dtype)) return read_text_rows(array, first, count);
    return shaped(numbers_from_bytes(array.dtype, shelf_->rows(locator, array, first, count)), array.row_shape(),
                  count);
  }

  ArrayPtr read_steps(const Stretch& stretch, const Origin& origin) const {
    const Locator locator = origin.locate(stretch);
    const ArrayHandle array = require_array(locator);
    const int64_t steps = steps_in(array->rows(), stretch);
    array->size_of_rows(stretch.length, std::max(1, byte_width(array->dtype)));
    const ArrayPtr rows = read_rows(locator, *array, stretch.first, steps);
    return steps == stretch.length ? rows : take_rows(rows, padded(steps, stretch.length));
  }

  /// Null where this episode lacks it.
  ArrayPtr read_field(const Stretch& stretch, const Origin& origin, const Feature& feature) const {
    if (origin.kind == Kind::Task) return one_text(stretch.task);
    if (origin.kind == Kind::Mask) {
      const char is_in = std::ranges::count(stretch.masks, origin.address.path) > 0 ? 1 : 0;
      return numbers_from_bytes(DType::Bool, bytes_of({is_in}));
    }
    if (origin.kind == Kind::EpisodeName) {
      const Path& file = shelf_->files()[stretch.file];
      return one_text(joined(file == info_.root ? file.name() : file.relative_to(info_.root), stretch.group));
    }
    const Locator locator = origin.locate(stretch);
    ArrayHandle array;
    try {
      array = shelf_->array(locator);
    } catch (Error& error) {
      if (error.kind() != ErrorKind::Unsupported) throw;
      throw error.classify("attribute-left-out")
          .advise(fmt::format("Leave it out with --drop {}.", shell_quoted(feature.name)));
    }
    const int64_t row = origin.kind == Kind::FieldRows ? stretch.position : 0;
    if (!array || row >= array->rows()) return ok(arrow::MakeArrayOfNull(feature.type(), 1));
    if (origin.kind == Kind::FieldRows) return read_rows(locator, *array, row, 1);
    return shaped(leaf_values(read_whole(*array)), array->shape, 1);
  }

  const std::shared_ptr<const Shelf> shelf_;
  Uneven uneven_ = Uneven::Refuse;
  std::vector<Stretch> episodes_;
  std::vector<Origin> origins_;
};

}  // namespace

DatasetPtr open(const Container& container, const Path& root, const ReadOptions& options) {
  return std::make_shared<ArrayDataset>(container, root, options);
}

std::vector<Path> files(const Container& container, const Path& root) {
  std::vector<Path> all;
  for (const Path& file : container.list_files(root)) {
    if (file.is_folder()) {
      add_folder_contents(file, all);
    } else {
      all.push_back(file);
    }
  }
  return all;
}

}  // namespace robospool::arrays
