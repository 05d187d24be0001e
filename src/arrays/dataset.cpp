#include "arrays/dataset.h"

#include <algorithm>

#include <arrow/array/util.h>

#include "arrays/episode_index.h"
#include "arrays/unknown_layout.h"
#include "arrays/walk.h"
#include "base/arrow_status.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/channel_order.h"
#include "model/columns.h"
#include "model/conform.h"
#include "model/examination.h"

namespace robospool::arrays {
namespace {

using Kind = FeatureSource::Kind;
using Uneven = ArrayLayout::Uneven;

constexpr int kFolderDepth = 8;
constexpr size_t kFilesTriedForLayout = 3;

Convention convention_of(const Container& container, const Tree& tree, const std::optional<ArrayLayout>& given) {
  std::optional<Convention> known = container.find_convention(tree);
  if (!known && !holds_arrays(tree)) throw nothing_recorded();
  if (given && given->episodes) return {"recipe", *given, known ? known->read_metadata : nullptr};
  if (!known) throw unknown_layout(tree);
  if (!given) return *known;
  ArrayLayout& layout = known->layout;
  if (!given->end_flags.empty() || !given->end_rows.empty()) {
    layout.end_flags = given->end_flags;
    layout.end_rows = given->end_rows;
  }
  for (const auto globs :
       {&ArrayLayout::fields, &ArrayLayout::numbers, &ArrayLayout::cameras, &ArrayLayout::depth, &ArrayLayout::skip}) {
    std::ranges::copy((*given).*globs, std::back_inserter(layout.*globs));
  }
  layout.splits = given->splits;
  layout.uneven = given->uneven;
  layout.true_colours = given->true_colours;
  return *known;
}

/// That of the first file which is neither damaged nor empty. A take that was broken off may lack the arrays by which
/// its layout is known, so a few such files are passed over too.
Convention convention_of(const Container& container, const FileSet& files, const std::optional<ArrayLayout>& given) {
  std::optional<Error> first_damage;
  std::vector<Error> unknown;
  for (size_t i = 0; i < files.paths().size(); ++i) {
    try {
      return within({.file = files.paths()[i].str()}, [&] { return convention_of(container, *files.tree(i), given); });
    } catch (const Error& error) {
      if (is_damage(error)) {
        if (!first_damage) first_damage = error;
        continue;
      }
      if (error.kind() != ErrorKind::Unsupported) throw;
      unknown.push_back(error);
      if (unknown.size() == kFilesTriedForLayout) break;
    }
  }
  throw Error(unknown.empty() ? first_damage.value() : unknown.front());
}

/// Puts the episodes in the order of their splits: the first of `masks` that each is in, else one for the rest.
std::vector<Split> sort_into_splits(std::vector<EpisodeLocation>& episodes, std::vector<std::string> masks) {
  const bool are_chosen = !masks.empty();
  if (!are_chosen) masks = {"train", "valid", "val", "validation", "test"};
  const auto rank_of = [&](const EpisodeLocation& episode) -> size_t {
    return std::ranges::find_first_of(masks, episode.masks) - masks.begin();
  };
  const bool has_train = std::ranges::any_of(
      episodes, [](const EpisodeLocation& episode) { return std::ranges::count(episode.masks, "train") > 0; });
  const bool rest_is_train = !are_chosen && !has_train;
  const auto split_of = [&](const EpisodeLocation& one) {
    return rest_is_train ? rank_of(one) % masks.size() : rank_of(one);
  };
  std::ranges::stable_sort(episodes, {}, split_of);
  std::vector<Split> splits;
  for (const EpisodeLocation& episode : episodes) {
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
void require_one_layout(const Container& container, const FileSet& files, const Path& root, const std::string& layout) {
  for (size_t i = 1; i < files.paths().size(); ++i) {
    const Path& file = files.paths()[i];
    if (file.parent() == root) continue;
    within({.file = file.str()}, [&] {
      try {
        const std::optional<Convention> own = container.find_convention(*files.tree(i));
        if (own ? own->name == layout : !holds_arrays(*files.tree(i))) return;
      } catch (const Error& error) {
        if (!is_damage(error)) throw;
        return;  // The index tells of it.
      }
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
      : files_(std::make_shared<FileSet>(container.list_files(root), container.open, options.resources)) {
    const std::optional<ArrayLayout> given = read_layout(options.recipe);
    const Convention convention = convention_of(container, *files_, given);
    if (!given || !given->episodes) require_one_layout(container, *files_, root, convention.name);
    uneven_ = convention.layout.uneven;
    EpisodeIndex index =
        within({.file = root.str()}, [&] { return index_episodes(*files_, convention, *options.findings); });
    episodes_ = std::move(index.episodes);
    sources_ = std::move(index.sources);
    const std::string name = root.name();
    info_ = {.format = container.name,
             .version = convention.name,
             .root = root,
             .name = name.substr(0, name.find('.', 1)),
             .fps = index.fps,
             .bytes = 0,
             .schema = {index.features, guess_task_feature(index.features)},
             .splits = sort_into_splits(episodes_, convention.layout.splits)};
    for (const Path& file : files_->paths()) *info_.bytes += size_of(file);
    for (size_t i = 0; i < sources_.size(); ++i) {
      Feature& feature = info_.schema.features[i];
      const auto is_bgr = [&](const EpisodeLocation& episode) { return sources_[i].is_bgr(episode); };
      if (!feature.camera || std::ranges::none_of(episodes_, is_bgr)) continue;
      feature.camera->is_edited = true;
      mark_swapped_by_reader(feature, info_);
    }
  }

  /// Whoever reads steps and not episodes, as the loader does, would never meet one that has none.
  void tell_of_damage(Findings& findings) const {
    std::vector<int64_t> numbers;
    for (int64_t number = 0; number < size(); ++number) {
      if (episodes_[number].damage) numbers.push_back(number);
    }
    if (numbers.empty()) return;
    const Error& first = *episodes_[numbers.front()].damage;
    const std::string others = numbers.size() == 1
                                   ? ""
                                   : fmt::format(" (the same goes for {}, which `robospool check` lists)",
                                                 counted(std::ssize(numbers) - 1, "other episode"));
    findings.warn("file-unreadable", {.file = first.place().file, .episode = numbers.front()},
                  "{}; it counts as an episode without steps{}", first.cause(), others);
  }

  Extent extent(int64_t episode) const override { return {episodes_.at(episode).length, episodes_.at(episode).bytes}; }

  Episode read(int64_t number, const ReadRequest& request) const override {
    return read_span(number, {0, episodes_.at(number).length}, request);
  }

  Episode read_span(int64_t number, const StepRange& wanted, const ReadRequest& request) const override {
    const EpisodeLocation& location = episodes_.at(number);
    if (const auto& damage = location.damage) {
      throw Error(damage->kind(), "{}", damage->cause())
          .at(damage->place())
          .at({.episode = number})
          .classify(damage->code())
          .advise(fmt::format("{}{}--drop-episodes {} leaves it out; 'robospool check' lists all that is wrong.",
                              damage->advice(), damage->advice().empty() ? "" : "\n", number));
    }
    const int64_t first = std::clamp<int64_t>(wanted.first, 0, location.length);
    const StepRange steps{first, std::clamp(wanted.end(), first, location.length) - first};
    Episode episode{steps.count, std::vector<Column>(sources_.size())};
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (!request.wants(i)) continue;
      const Feature& feature = schema().features[i];
      const Place place{.file = files_->paths()[location.file].str(), .episode = number, .feature = feature.name};
      Column& column = episode.columns[i];
      within(place, [&] {
        if (feature.camera) {
          column.clip = read_frames(location, steps, sources_[i], request.access).found_at(place);
        } else {
          const ArrayPtr values = feature.scope == Scope::Step ? read_steps(location, steps, sources_[i])
                                                               : read_field(location, sources_[i], feature);
          column.values = conform(values, feature.type());
        }
      });
    }
    return episode;
  }

 private:
  ArrayHandle require_array(const Locator& locator) const {
    ArrayHandle array = files_->array(locator);
    if (array && !array->shape.empty()) return array;
    throw Error(ErrorKind::Corrupt, "there is no array of steps at '/{}', as other episodes have", locator.address.path)
        .classify("column-type-drift")
        .advise("Leave the feature out with --drop, or the episode with --drop-episodes.");
  }

  /// The rows that hold `steps` in an array of so many rows: at least one, and fewer than the steps where the array is
  /// to be padded.
  StepRange stored_rows(int64_t rows, const EpisodeLocation& location, const StepRange& steps,
                        const FeatureSource& source) const {
    const int64_t stored = std::min(rows - location.first, location.length);
    const bool is_regular = rows == location.group_rows || (source.has_final_row && rows == location.group_rows + 1);
    if (is_regular || (uneven_ == Uneven::Pad && stored > 0) || (uneven_ == Uneven::Cut && stored == location.length)) {
      const int64_t first = std::min(steps.first, stored - 1);
      return {location.first + first, std::clamp<int64_t>(steps.count, 1, stored - first)};
    }
    throw Error(ErrorKind::Corrupt, "it has {} where '/{}' has {}", counted(rows, "row"), location.group,
                counted(location.group_rows, "step"))
        .classify("feature-length-mismatch")
        .advise(fmt::format(
            "Leave it out with --drop. Or give --recipe a file with one of these under [source]:\n"
            "uneven = \"cut\"  # if only its last rows are missing or surplus: episodes end with their shortest array\n"
            "fields = [{}]  # if it belongs to the episode, not to its steps",
            glob_for(source.address.path)));
  }

  /// 0, 1, ... with the last of `steps` repeated.
  static std::vector<int64_t> padded(int64_t steps, int64_t length) {
    std::vector<int64_t> rows(length);
    for (int64_t i = 0; i < length; ++i) rows[i] = std::min(i, steps - 1);
    return rows;
  }

  Clip all_frames(const EpisodeLocation& location, const FeatureSource& source, Access access) const {
    const Locator locator = source.locate(location);
    const Clip all = clip_of(source.camera.value(), locator, *require_array(locator), files_, access == Access::Sparse);
    return source.is_bgr(location) ? all.transformed(SwapChannels()) : all;
  }

  Clip read_frames(const EpisodeLocation& location, const StepRange& steps, const FeatureSource& source,
                   Access access) const {
    const Clip all = all_frames(location, source, access);
    const StepRange rows = stored_rows(all.size(), location, steps, source);
    const Clip own = all.slice(rows.first, rows.count);
    return rows.count == steps.count ? own : own.take(padded(rows.count, steps.count));
  }

  ArrayPtr read_rows(const Locator& locator, const Array& array, int64_t first, int64_t count) const {
    if (!is_number(array.dtype)) return read_text_rows(array, first, count);
    return shaped(numbers_from_bytes(array.dtype, files_->rows(locator, array, first, count)), array.row_shape(),
                  count);
  }

  ArrayPtr read_steps(const EpisodeLocation& location, const StepRange& steps, const FeatureSource& source) const {
    const Locator locator = source.locate(location);
    const ArrayHandle array = require_array(locator);
    const StepRange rows = stored_rows(array->rows(), location, steps, source);
    array->size_of_rows(steps.count, std::max(1, byte_width(array->dtype)));  // Throws past the limit.
    const ArrayPtr values = read_rows(locator, *array, rows.first, rows.count);
    return rows.count == steps.count ? values : take_rows(values, padded(rows.count, steps.count));
  }

  /// Null where this episode lacks it.
  ArrayPtr read_field(const EpisodeLocation& location, const FeatureSource& source, const Feature& feature) const {
    if (source.kind == Kind::Task) return one_text(location.task);
    if (source.kind == Kind::Mask) {
      const char is_in = std::ranges::count(location.masks, source.address.path) > 0 ? 1 : 0;
      return numbers_from_bytes(DType::Bool, bytes_of({is_in}));
    }
    if (source.kind == Kind::EpisodeName) {
      const Path& file = files_->paths()[location.file];
      return one_text(joined(file == info_.root ? file.name() : file.relative_to(info_.root), location.group));
    }
    const Locator locator = source.locate(location);
    ArrayHandle array;
    try {
      array = files_->array(locator);
    } catch (Error& error) {
      if (error.kind() != ErrorKind::Unsupported) throw;
      throw error.classify("attribute-left-out")
          .advise(fmt::format("Leave it out with --drop {}.", shell_quoted(feature.name)));
    }
    const int64_t row = source.kind == Kind::FieldRows  ? location.position
                        : source.kind == Kind::FinalRow ? location.length
                                                        : 0;
    if (array && source.camera) {
      const Clip all = all_frames(location, source, Access::Sparse);
      if (row < all.size()) return picture_file(all.slice(row, 1));
    } else if (array && row < array->rows()) {
      if (source.kind != Kind::Field) return read_rows(locator, *array, row, 1);
      return shaped(leaf_values(read_whole(*array)), array->shape, 1);
    }
    return ok(arrow::MakeArrayOfNull(feature.type(), 1));
  }

  const std::shared_ptr<const FileSet> files_;
  Uneven uneven_ = Uneven::Refuse;
  std::vector<EpisodeLocation> episodes_;
  std::vector<FeatureSource> sources_;
};

}  // namespace

DatasetPtr open(const Container& container, const Path& root, const ReadOptions& options) {
  auto dataset = std::make_shared<ArrayDataset>(container, root, options);
  dataset->tell_of_damage(*options.findings);
  return dataset;
}

DatasetPtr examine(const Container& container, const Path& root, const Examination& examination) {
  return std::make_shared<ArrayDataset>(container, root, examination.reading);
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
