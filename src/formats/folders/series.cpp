#include "formats/folders/series.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include <arrow/array/array_base.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include "arrays/cameras.h"
#include "arrays/walk.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/folders/csv.h"
#include "formats/folders/table_columns.h"
#include "media/still.h"
#include "media/video.h"
#include "model/columns.h"
#include "model/conform.h"
#include "model/customary_names.h"
#include "table/csv_text.h"
#include "table/parquet_file.h"

namespace robospool::folders {
namespace {

/// A picture's number of so many digits is a time since 1970.
constexpr size_t kDigitsOfTime = 10;
constexpr int64_t kBytesPerSeries = 1024;
constexpr int64_t kBytesPerRow = 16;

/// Among recordings, an empty file is a recorder's doing, and no stand-in for a download.
void require_content(const Path& path) {
  if (!path.is_file() || path.stat().size > 0) return;
  throw Error(ErrorKind::Corrupt, "the file is empty, as when a recorder stops before it has written anything")
      .at({.file = path.str()});
}

Series held_series(const ArrayPtr& stored, Scope scope) {
  Series series{.feature = feature_of_type("", stored->type(), scope), .rows = length_of(stored)};
  Feature& feature = series.feature;
  // Parquet keeps a vector as a list, whose size its type does not tell.
  if (feature.shape == Shape{-1} && is_number(feature.dtype) && series.rows > 0 && scope == Scope::Step) {
    const int64_t size = length_of(leaf_values(slice_rows(stored, 0, 1)));
    bool is_even = size > 0;
    for (int64_t row = 1; is_even && row < series.rows; ++row) {
      is_even = length_of(leaf_values(slice_rows(stored, row, 1))) == size;
    }
    if (is_even) feature.shape = {size};
  }
  hold_rows(series, conform(stored, feature.type()));
  return series;
}

Feature camera_feature(Coding coding, const PictureShape& shape, bool is_depth, bool is_exact) {
  return {.dtype = shape.dtype,
          .shape = {shape.height, shape.width, shape.channels},
          .camera = Camera{.coding = coding, .is_depth = is_depth, .is_exact = is_exact}};
}

Series series_of_clip(const Source& source, const Clip& clip) {
  const bool is_depth = clip.shape().channels == 1 && lower_case(source.name).find("depth") != std::string::npos;
  return {.feature = camera_feature(clip.coding(), clip.shape(), is_depth, is_named_as_label_picture(source.stem())),
          .rows = clip.size(),
          .read = [clip](const StepRange& rows,
                         bool /*is_random_access*/) { return Column{.clip = clip.slice(rows.first, rows.count)}; },
          .video = clip.video()};
}

class ContentsReader {
 public:
  ContentsReader(const ArrayFiles& arrays, const SourceOptions& options) : arrays_(arrays), options_(options) {}

  void add(const Source& source) {
    source_ = &source;
    if (source.bytes == 0 && (source.kind == Source::Kind::Video || source.is_table())) require_content(source.path);
    switch (source.kind) {
      case Source::Kind::Video:
        add_video();
        break;
      case Source::Kind::Pictures:
        add_pictures();
        break;
      case Source::Kind::Csv:
        add_columns(read_csv_columns(source.path));
        break;
      case Source::Kind::Parquet:
        add_parquet();
        break;
      case Source::Kind::Json:
        add_json();
        break;
      case Source::Kind::Task:
        add_field(contents, source.path, "task", std::string(trimmed(decoded_text(read_text(source.path)))));
        break;
      case Source::Kind::Unread:
        contents.left_out.push_back(source.path);
        break;
      default:
        add_arrays();
    }
  }

  Contents contents;

 private:
  /// A glob may start at the episode's folder or inside the file.
  bool is_listed(const std::vector<std::string>& globs, const std::string& path) const {
    return arrays::matches_any(globs, path) || arrays::matches_any(globs, arrays::joined(source_->name, path)) ||
           arrays::matches_any(globs, source_->name);
  }

  void keep(Series series, const std::string& path) {
    series.stem = source_->stem();
    series.path = path;
    series.file = source_->path;
    const Feature& feature = series.feature;
    if (!series.is_field() && feature.is_dense_numbers() && value_count(feature.shape) == 1) {
      series.time_name = as_time_name(split(series.address(), '/').back());
    }
    contents.memory += kBytesPerSeries + series.rows * kBytesPerRow;
    limits::check(std::ssize(contents.series), limits::kFeatures, "the number of features");
    contents.series.push_back(std::move(series));
  }

  void keep_values(const ArrayPtr& values, const std::string& path, Json element_names = {}) {
    if (is_listed(options_.skip, path)) return;
    const bool is_field = is_listed(options_.fields, path);
    Series series = is_field ? held_series(listed(values, std::vector{length_of(values)}), Scope::Episode)
                             : held_series(values, Scope::Step);
    if (!is_field) series.feature.element_names = std::move(element_names);
    if (!is_field && holds_dates(values)) series.time_name = as_time_name(path).value_or(TimeName{});
    contents.memory += arrow::util::TotalBufferSize(*values);
    keep(std::move(series), path);
  }

  void add_video() {
    const auto video = Video::open(source_->path);
    std::vector<int64_t> frames(video->frame_count());
    std::iota(frames.begin(), frames.end(), 0);
    contents.memory += video->memory_size();
    keep(series_of_clip(*source_, Clip::of_video(video, {video->height(), video->width()}, std::move(frames))), "");
  }

  void add_pictures() {
    const std::vector<std::string>& numbers = source_->numbers;
    const auto picture = [folder = source_->path, pattern = std::string(split(source_->name, '/').back()),
                          numbers](int64_t frame) {
      const File file(folder / replaced(pattern, "*", numbers[frame]), /*may_be_empty=*/true);
      if (file.size() == 0) require_content(file.path());
      return file.read(0, limits::check(file.size(), limits::kInflatedBytes, "the size of a picture file"));
    };
    const StillHeader header = read_still_header(view_of(picture(0)));
    Series series =
        series_of_clip(*source_, Clip::of_stills(header.coding, header.shape, std::ssize(numbers), picture));
    std::vector<double> values;
    values.reserve(numbers.size());
    for (const std::string& number : numbers) values.push_back(parse_number(number).value_or(0));
    if (numbers.front().size() >= kDigitsOfTime && values.front() >= 1e9) {
      series.clock = std::make_shared<Clock>(
          make_clock("the names of " + source_->name, number_column(values), options_.time_unit));
    }
    for (size_t i = 1; !series.clock && !series.fault && i < values.size(); ++i) {
      if (values[i] > values[i - 1] && values[i] - values[i - 1] == values[1] - values[0]) continue;
      series.fault = Error(ErrorKind::Corrupt, "the numbers of its pictures do not rise evenly: {} follows {}",
                           numbers[i], numbers[i - 1])
                         .classify("video-frames-missing");
    }
    contents.memory += std::ssize(numbers) * static_cast<int64_t>(sizeof(std::string));
    keep(std::move(series), "");
  }

  /// For a column whose name does not say so.
  bool holds_times(const NamedColumn& column, bool is_first) const {
    const bool is_open = is_first && column.name.empty();
    if (is_open && options_.starts_with_time) return *options_.starts_with_time;
    if (!is_open || !counts_from_zero(column.values)) return counts_from_1970(column.values);
    throw Error(ErrorKind::Usage, "it has no header, and its first column rises evenly from zero, as times do")
        .advise(
            "Give it a header, or give --recipe a file with one of these under [source]:\n"
            "first_column = \"time\"  # if it holds times, or counts the rows\n"
            "first_column = \"values\"");
  }

  /// Numbers that belong together become one vector: q0, q1 and so on, or all in a file that is named as one.
  void add_columns(std::vector<NamedColumn> columns) {
    join_split_times(columns);
    for (const NamedColumn& column : columns) require_counted_order(column);
    const std::string name = lower_case(split(source_->stem(), '/').back());
    const auto is_plain_number = [&](const NamedColumn& column) {
      const auto [dtype, shape] = describe_type(column.values->type());
      return is_number(dtype) && shape.empty() && !as_time_name(column.name) && !is_bookkeeping(column.name) &&
             (column.name.empty() || !is_listed(options_.skip, column.name));
    };
    const bool is_one_vector =
        name == "action" || name == "actions" || name == "state" || name == "states" || columns.front().name.empty();
    std::map<std::string, std::map<int64_t, const NamedColumn*>> runs;
    std::map<const NamedColumn*, std::string> run_of;
    std::set<const NamedColumn*> times;
    for (const NamedColumn& column : columns) {
      if (!is_plain_number(column)) continue;
      if (is_one_vector && columns.size() > 1 && holds_times(column, &column == columns.data())) {
        times.insert(&column);
        continue;
      }
      const auto indexed =
          is_one_vector ? std::pair(std::string(), &column - columns.data()) : indexed_name(column.name);
      if (indexed && runs[indexed->first].emplace(indexed->second, &column).second) run_of[&column] = indexed->first;
    }
    for (const NamedColumn& column : columns) {
      const auto run = run_of.find(&column);
      if (times.contains(&column)) {
        const size_t kept = contents.series.size();
        keep_values(column.values, column.name.empty() ? "time" : column.name);
        if (contents.series.size() > kept && !contents.series.back().is_field())
          contents.series.back().time_name = TimeName{};
      } else if (run == run_of.end() || (runs[run->second].size() == 1 && (!is_one_vector || column.name.empty()))) {
        const bool is_named = !column.name.empty() || columns.size() == 1;
        keep_values(column.values, is_named ? column.name : fmt::format("column_{}", &column - columns.data()));
      } else if (runs[run->second].begin()->second == &column) {
        std::vector<const NamedColumn*> members;
        Json names;
        for (const auto& [index, member] : runs[run->second]) {
          members.push_back(member);
          if (!member->name.empty()) names.push_back(member->name);
        }
        keep_values(side_by_side(members), run->second, std::move(names));
      }
    }
  }

  void add_parquet() {
    const ParquetFile file(source_->path);
    std::vector<NamedColumn> columns;
    for (int i = 0; i < file.schema()->num_fields(); ++i) {
      const std::string& name = file.schema()->field(i)->name();
      if (is_listed(options_.skip, name)) continue;
      const ArrayPtr values = file.read(i);
      if (!name.starts_with("__index_level_")) {
        columns.push_back({name, values});
      } else if (holds_dates(values) && file.schema()->GetFieldIndex("time") < 0) {
        columns.push_back({"time", values});
      }
    }
    if (!columns.empty()) add_columns(std::move(columns));
  }

  void add_json() {
    const std::string name = lower_case(split(source_->stem(), '/').back());
    const bool describes_episode = name.starts_with("meta") || name == "info" || name.starts_with("episode");
    const Json json = describes_episode || as_time_name(name) ? read_json(source_->path) : Json();
    if (json.is_object() && describes_episode) {
      for (const auto& [key, value] : json.items()) {
        if (!is_listed(options_.skip, key)) add_field(contents, source_->path, key, value);
      }
    } else if (json.is_array() && !json.empty() && std::ranges::all_of(json, &Json::is_number_integer)) {
      keep_values(integer_column(json.get<std::vector<int64_t>>()), "");
    } else if (json.is_array() && !json.empty() && std::ranges::all_of(json, &Json::is_number)) {
      keep_values(number_column(json.get<std::vector<double>>()), "");
    } else {
      contents.left_out.push_back(source_->path);
    }
  }

  void keep_whole(const arrays::Array& array, const std::string& path) {
    const ArrayPtr values = shaped(leaf_values(arrays::read_whole(array)), array.shape, 1);
    Series series = held_series(values, Scope::Episode);
    series.feature.any_bytes = array.dtype == DType::String;
    contents.memory += arrow::util::TotalBufferSize(*values);
    keep(std::move(series), path);
  }

  void add_attributes(const arrays::Tree& tree, const std::string& path) {
    for (const std::string& attribute : tree.attributes(path)) {
      const std::string name = arrays::joined(path, attribute);
      if (is_listed(options_.skip, name)) continue;
      const arrays::ArrayHandle value = within({.feature = name}, [&] { return tree.open({path, attribute}); });
      if (value && std::ranges::count(value->shape, 0) == 0) keep_whole(*value, name);
    }
  }

  void add_steps(const arrays::Locator& locator, const arrays::Array& stored) {
    const std::shared_ptr<const arrays::FileSet>& files = arrays_.files;
    const std::string& path = locator.address.path;
    Series series{.feature = {.dtype = stored.dtype, .shape = stored.row_shape()}, .rows = stored.rows()};
    series.feature.any_bytes = stored.dtype == DType::String;
    const std::string name = path.empty() ? source_->stem() : path;
    std::optional<arrays::CameraForm> form;
    if (!is_listed(options_.numbers, path))
      form = arrays::find_camera(locator, stored, *files, name, arrays::Declared::Nothing);
    // Floats that would be rounded stay numbers.
    if (form && form->is_rounded) form.reset();
    if (form) {
      const bool is_exact = arrays::must_stay_exact(*form, name);
      series.feature = camera_feature(form->coding, form->shape, form->is_depth, is_exact);
      series.rows = arrays::count_frames(*form, stored);
    }
    series.read = [files, locator, form](const StepRange& rows, bool is_random_access) -> Column {
      const arrays::ArrayHandle array = files->array(locator);
      if (form) {
        return {.clip = arrays::clip_of(*form, locator, *array, files, is_random_access).slice(rows.first, rows.count)};
      }
      if (!is_number(array->dtype)) return {arrays::read_text_rows(*array, rows.first, rows.count)};
      const Bytes bytes = files->rows(locator, *array, rows.first, rows.count);
      return {shaped(numbers_from_bytes(array->dtype, bytes), array->row_shape(), rows.count)};
    };
    keep(std::move(series), path);
  }

  void add_arrays() {
    const size_t file = arrays_.positions.at(source_->path.str());
    const arrays::TreePtr tree = arrays_.files->tree(file);
    std::vector<std::string> skip = options_.skip;
    for (const std::string& glob : options_.skip) {
      if (glob.starts_with(source_->name + "/")) skip.push_back(glob.substr(source_->name.size() + 1));
    }
    arrays::walk(*tree, "", skip, [&](const std::string& path, const arrays::ArrayHandle& array) {
      add_attributes(*tree, path);
      // An array of nothing is a placeholder.
      if (!array || std::ranges::count(array->shape, 0) > 0) return;
      if (array->shape.empty() || is_listed(options_.fields, path)) {
        keep_whole(*array, path);
      } else {
        add_steps({file, {path}}, *array);
      }
    });
  }

  const ArrayFiles& arrays_;
  const SourceOptions& options_;
  const Source* source_ = nullptr;
};

}  // namespace

void hold_rows(Series& series, const ArrayPtr& values) {
  series.rows = length_of(values);
  series.read = [values](const StepRange& rows, bool /*is_random_access*/) {
    return Column{slice_rows(values, rows.first, rows.count)};
  };
}

Contents read_contents(const EpisodeFiles& episode, const ArrayFiles& arrays, const SourceOptions& options) {
  ContentsReader reader(arrays, options);
  for (const Source& source : episode.sources) {
    try {
      reader.add(source);
    } catch (Error& error) {
      error.at({.file = source.path.str()});
      if (!is_about_the_data(error)) throw;
      throw error.advise(fmt::format("To read the rest, give --recipe a file with:\n[source]\nskip = [{}]",
                                     arrays::glob_for(source.name)));
    }
  }
  return std::move(reader.contents);
}

void add_field(Contents& contents, const Path& file, const std::string& name, const Json& value) {
  const auto is_namesake = [&](const Series& other) { return other.is_field() && other.path == name; };
  if (value.is_null() || std::ranges::any_of(contents.series, is_namesake)) return;
  ArrayPtr values;
  if (value.is_boolean()) {
    values = numbers_from_bytes(DType::Bool, bytes_of({static_cast<char>(value.get<bool>())}));
  } else if (value.is_number_integer()) {
    values = integer_column(std::vector{value.get<int64_t>()});
  } else if (value.is_number()) {
    values = number_column(std::vector{value.get<double>()});
  } else {
    const std::string text = value.is_string() ? value.get<std::string>() : dump_json(value);
    values = text_column(std::vector<std::string_view>{text});
  }
  Series& series = contents.series.emplace_back(held_series(values, Scope::Episode));
  series.path = name;
  series.file = file;
}

}  // namespace robospool::folders
