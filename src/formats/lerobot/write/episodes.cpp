#include <algorithm>
#include <set>

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/io/interfaces.h>
#include <arrow/type.h>

#include "base/arrow_status.h"
#include "base/parallel.h"
#include "formats/lerobot/own_files.h"
#include "formats/lerobot/write/extending.h"
#include "formats/lerobot/write/split_files.h"
#include "model/columns.h"
#include "model/conform.h"
#include "table/episode_table.h"
#include "table/table_writer.h"

namespace robospool::lerobot::write {
namespace {

constexpr int64_t kGroupBytes = int64_t{16} << 20;

struct EpisodeRow {
  const NumberedEpisode* episode;
  /// By first appearance.
  std::vector<std::string_view> tasks;
  std::vector<ArrayPtr> fields;
  SlotStatistics statistics;
};

EpisodeRow read_row(const SplitOutput& output, PartReader& reader, const NumberedEpisode& episode) {
  const std::vector<Slot>& slots = output.layout.steps;
  PartReader::Summary summary = reader.read_summary(episode);
  EpisodeRow row{.episode = &episode, .fields = std::move(summary.fields)};

  std::map<size_t, std::vector<ArrayPtr>> late;
  reader.read_steps(episode, [&](const std::vector<ArrayPtr>& columns) {
    for (size_t i = 0; i < slots.size(); ++i) {
      if (slots[i].is_numbered_late()) late[i].push_back(columns[i]);
    }
  });
  for (size_t i = 0; i < slots.size(); ++i) {
    if (!slots[i].has_statistics()) continue;
    row.statistics[i] = late.contains(i)
                            ? statistics_of(concatenate(late[i], late[i][0]->type()), slots[i].dimensions())
                            : std::move(summary.statistics.at(i));
    if (slots[i].feature().camera && !output.assembly.cameras.at(i).has_quantiles) row.statistics[i].quantiles = {};
  }
  std::set<int64_t> seen;
  for (const ArrayPtr& piece : late[output.layout.position_of(BuiltIn::TaskIndex)]) {
    for (const int64_t task : numbers_as_integers(piece)) {
      if (seen.insert(task).second) row.tasks.emplace_back(output.assembly.tasks[task]);
    }
  }
  for (size_t i = 0; i < row.fields.size(); ++i) {
    if (output.layout.fields[i].stored_in != StoredIn::TaskList) continue;
    for (const std::string_view text : texts_of(row.fields[i])) {
      if (std::ranges::count(row.tasks, text) == 0) row.tasks.push_back(text);
    }
  }
  return row;
}

/// The first of `episodes`, as many as make one row group.
std::span<const NumberedEpisode> next_group(const SplitOutput& output, std::span<const NumberedEpisode> episodes) {
  // The columns that are numbered late count too, or a dataset with few others would be held whole.
  const int64_t overhead = std::ranges::count_if(output.layout.steps, &Slot::has_statistics) * sizeof(Statistics);
  size_t count = 0;
  for (int64_t bytes = 0; count < episodes.size() && bytes < kGroupBytes; ++count) {
    bytes += output.assembly.record_of(episodes[count]).summary.bytes + overhead;
  }
  return episodes.first(count);
}

std::vector<EpisodeRow> read_episode_rows(const SplitOutput& output, std::span<const NumberedEpisode> episodes,
                                          int threads) {
  std::vector<EpisodeRow> rows(episodes.size());
  parallel_for(threads, threads, [&](int64_t share) {
    PartReader reader(output.assembly);
    for (size_t i = rows.size() * share / threads; i < rows.size() * (share + 1) / threads; ++i) {
      rows[i] = read_row(output, reader, episodes[i]);
    }
  });
  return rows;
}

/// A field as the episode table has it. Its lists vary in size, because Parquet mishandles empty or null fixed ones.
Feature stored_field(const Slot& slot) {
  const Feature& feature = slot.feature();
  Feature stored{.name = slot.key(), .scope = Scope::Episode, .dtype = DType::String};
  if (slot.is_packed_as_json()) return stored;
  stored.dtype = slot.placement.stored_dtype.value_or(feature.dtype);
  stored.shape = Shape(feature.shape.size(), -1);
  stored.other_type = feature.other_type;
  return stored;
}

ArrayPtr field_column(const Slot& slot, std::vector<ArrayPtr> rows) {
  const TypePtr type = stored_field(slot).type();
  for (ArrayPtr& row : rows) row = conform(row, type);
  return concatenate(rows, type);
}

/// Turns some rows into the columns of the v3.0 episode table.
class RowGroup {
 public:
  RowGroup(const SplitOutput& output, std::span<const EpisodeRow> rows) : output_(output), rows_(rows) {
    add_integers("episode_index", [](const NumberedEpisode& episode) { return episode.number; });
    add_tasks();
    add_integers("length", [](const NumberedEpisode& episode) { return episode.length; });
    add_file("data", [&](const NumberedEpisode& episode) { return output.files.data_file_of(episode).number; });
    if (output.existing != nullptr && output.existing->has_episode_column("data_chunk_index")) {
      add_file("data", [&](const NumberedEpisode& episode) { return output.files.data_file_of(episode).number; }, '_');
    }
    add_integers("dataset_from_index", [](const NumberedEpisode& episode) { return episode.first_index; });
    add_integers("dataset_to_index",
                 [](const NumberedEpisode& episode) { return episode.first_index + episode.length; });
    for (const auto& [slot, video] : output.files.videos) add_video(output.layout.steps[slot], video);
    for (size_t i = 0; i < output.layout.fields.size(); ++i) {
      if (output.layout.fields[i].has_column()) add_field(i);
    }
    for (const auto& [slot, statistics] : rows.front().statistics) add_statistics(slot);
  }

  void add_file(const std::string& group, const std::function<FileNumber(const NumberedEpisode&)>& file_of,
                char separator = '/') {
    add_integers(group + separator + "chunk_index",
                 [&](const NumberedEpisode& episode) { return file_of(episode).chunk; });
    add_integers(group + separator + "file_index",
                 [&](const NumberedEpisode& episode) { return file_of(episode).file; });
  }

  const NamedColumns& columns() const { return columns_; }

 private:
  void add(const std::string& name, ArrayPtr column) { columns_.add(name, std::move(column)); }

  /// Nested lists of this shape for each row, in the type that an existing table has for them.
  void add_lists(const std::string& name, const ArrayPtr& values, const Shape& shape) {
    const TypePtr type = column_type(describe_type(values->type()).dtype, Shape(shape.size(), -1));
    ArrayPtr column = conform(shaped(values, shape, std::ssize(rows_)), type);
    const auto stored = output_.existing != nullptr && output_.existing->episode_schema
                            ? output_.existing->episode_schema->GetFieldByName(name)
                            : nullptr;
    if (stored && !stored->type()->Equals(type)) {
      const TypeDescription wanted = describe_type(stored->type());
      if (!is_number(wanted.dtype)) return;
      const ArrayPtr rounded =
          is_float(wanted.dtype) ? number_column(numbers_as_doubles(values), wanted.dtype) : values;
      // Some writers nest the extremes otherwise than the mean.
      Shape nesting = shape.size() == wanted.shape.size() ? shape : Shape(wanted.shape.size(), 1);
      if (nesting != shape && !nesting.empty()) nesting.front() = value_count(shape);
      column = shaped(rounded, nesting, std::ssize(rows_));
    }
    add(name, std::move(column));
  }

  void add_integers(const std::string& name, const std::function<int64_t(const NumberedEpisode&)>& value_of) {
    std::vector<int64_t> values;
    for (const EpisodeRow& row : rows_) values.push_back(value_of(*row.episode));
    add(name, integer_column(values));
  }

  void add_tasks() {
    std::vector<std::string_view> texts;
    std::vector<int64_t> counts;
    for (const EpisodeRow& row : rows_) {
      texts.insert(texts.end(), row.tasks.begin(), row.tasks.end());
      counts.push_back(std::ssize(row.tasks));
    }
    add("tasks", listed(text_column(texts), counts));
  }

  void add_video(const Slot& slot, const VideoFiles& video) {
    const std::string group = "videos/" + slot.key();
    const auto place_of = [&](const NumberedEpisode& episode) { return video.places[output_.split.place_of(episode)]; };
    add_file(group, [&](const NumberedEpisode& episode) { return video.files[place_of(episode).file].name.number; });
    std::vector<double> from;
    std::vector<double> to;
    for (const EpisodeRow& row : rows_) {
      const int64_t first = place_of(*row.episode).first_frame;
      from.push_back(static_cast<double>(first) / output_.layout.fps);
      to.push_back(static_cast<double>(first + row.episode->length) / output_.layout.fps);
    }
    add(group + "/from_timestamp", number_column(from));
    add(group + "/to_timestamp", number_column(to));
  }

  void add_field(size_t field) {
    std::vector<ArrayPtr> values;
    for (const EpisodeRow& row : rows_) values.push_back(row.fields[field]);
    const Slot& slot = output_.layout.fields[field];
    add(slot.key(), field_column(slot, values));
  }

  void add_statistics(size_t position) {
    const Slot& slot = output_.layout.steps[position];
    const auto name_of = [&](std::string_view name) { return fmt::format("stats/{}/{}", slot.key(), name); };
    const auto add_one = [&](std::string_view name, const auto& list_of) {
      std::vector<double> values;
      for (const EpisodeRow& row : rows_) {
        const std::vector<double>& list = std::invoke(list_of, row.statistics.at(position));
        values.insert(values.end(), list.begin(), list.end());
      }
      if (!values.empty()) add_lists(name_of(name), number_column(values), slot.statistics_shape());
    };
    add_one("min", &Statistics::min);
    add_one("max", &Statistics::max);
    add_one("mean", &Statistics::mean);
    add_one("std", &Statistics::std);
    std::vector<int64_t> counts;
    for (const EpisodeRow& row : rows_) counts.push_back(row.statistics.at(position).count);
    add_lists(name_of("count"), integer_column(counts), {1});
    for (size_t i = 0; i < kQuantileNames.size(); ++i) {
      add_one(kQuantileNames[i], [&](const Statistics& all) -> const std::vector<double>& { return all.quantiles[i]; });
    }
  }

  const SplitOutput& output_;
  const std::span<const EpisodeRow> rows_;
  NamedColumns columns_;
};

using RowsVisit = std::function<void(std::span<const EpisodeRow>)>;
/// Calls its argument with all the rows, some at a time.
using ForEachGroup = std::function<void(const RowsVisit&)>;

/// Whether a column may be too narrow for a new episode. Writers that infer types store whole numbers as integers, and
/// float32 is too coarse for a time late in a video.
bool needs_widening(const arrow::Field& column, const OutputLayout& layout) {
  const std::string& name = column.name();
  const DType dtype = describe_type(column.type()).dtype;
  if (!is_number(dtype) || dtype == DType::Float64) return false;
  if (name.starts_with("videos/")) return name.ends_with("_timestamp");
  if (!name.starts_with("stats/") || name.ends_with("/count") || is_float(dtype)) return false;
  return std::ranges::none_of(layout.steps, [&](const Slot& slot) {
    const Feature& feature = slot.feature();
    const bool fits =
        !feature.camera && (feature.dtype == dtype || (!is_float(feature.dtype) && dtype == DType::Int64));
    return fits && (name == "stats/" + slot.key() + "/min" || name == "stats/" + slot.key() + "/max");
  });
}

/// The existing table's columns, wide enough, and the new fields. Its files are written again if that changes them,
/// because lerobot takes the columns of the first file for those of all.
SchemaPtr extend_existing_table(const SplitOutput& output) {
  arrow::FieldVector fields;
  for (const Slot& slot : output.layout.fields) {
    if (slot.has_column()) fields.push_back(arrow::field(slot.key(), stored_field(slot).type()));
  }
  const SchemaPtr& stored = output.existing->episode_schema;
  arrow::FieldVector columns = with_columns_of(stored, fields)->fields();
  for (auto& column : columns) {
    if (!needs_widening(*column, output.layout)) continue;
    column = column->WithType(column_type(DType::Float64, describe_type(column->type()).shape));
  }
  if (arrow::Schema(columns).Equals(*stored)) return stored;
  // `datasets` would believe its own description of the columns over the file.
  SchemaPtr schema = arrow::schema(columns);
  for (const Path& file : output.existing->episode_files) {
    copy_of_table(ParquetFile(file), output.root / file.relative_to(output.existing->layout.root), schema)->close();
  }
  return schema;
}

void write_table(const SplitOutput& output, const ForEachGroup& for_each_group) {
  FileNamer namer = episode_file_namer(output.layout, output.existing);
  SchemaPtr schema =
      output.existing != nullptr && output.existing->episode_schema ? extend_existing_table(output) : nullptr;
  std::unique_ptr<TableWriter> writer;
  FileName file;
  for_each_group([&](std::span<const EpisodeRow> rows) {
    const bool starts_file = !writer || writer->byte_count() >= output.layout.data_file_bytes;
    if (starts_file) file = namer.next(rows.front().episode->number);
    RowGroup group(output, rows);
    group.add_file("meta/episodes", [&](const NumberedEpisode&) { return file.number; });
    if (!schema) schema = arrow::schema(group.columns().fields());
    if (starts_file) {
      if (writer) writer->close();
      writer = TableWriter::parquet(output.root / file.path, schema);
    }
    writer->write(group.columns().arranged_as(*schema));
  });
  writer->close();
}

/// A field's value in the episode list of v2.1.
Json listed_value(const Slot& slot, const ArrayPtr& row) {
  const ArrayPtr value = field_column(slot, {row});
  const Declaration* declaration = slot.feature().declaration(kJsonDeclaration);
  if (!slot.is_json_list || slot.feature().dtype != DType::Other || value->IsNull(0)) {
    return stored_value(value, 0, declaration != nullptr && slot.placement.packing == Packing::Plain);
  }
  std::vector<std::string> json_fields;
  for (const Json& name : declaration != nullptr ? declaration->detail : Json()) {
    json_fields.push_back(as_text(name, "a field"));
  }
  return stored_records(value, json_fields);
}

/// An episode's statistics, less those that the first existing episode lacks: lerobot's tools want them all alike.
Json listed_statistics(const SplitOutput& output, const EpisodeRow& row) {
  Json all = statistics_json(output.layout, row.statistics);
  if (output.existing == nullptr || output.existing->layout.episodes.empty()) return all;
  Json kept = Json::object();
  for (auto& [key, entry] : all.items()) {
    const Json stored = output.existing->layout.records->statistics(0, key, /*complete=*/true);
    for (auto& [name, values] : entry.items()) {
      if (stored.contains(name)) kept[key][name] = std::move(values);
    }
  }
  return kept;
}

void write_lists(const SplitOutput& output, const ForEachGroup& for_each_group) {
  const Layout* old = output.existing != nullptr ? &output.existing->layout : nullptr;
  const auto start = [&](std::string_view name) {
    return old != nullptr ? copy_of_lines(old->root / name, output.root / name) : create_file(output.root / name);
  };
  const auto episodes = start(kEpisodeLinesFile);
  // v2.0 has none.
  const bool has_statistics = old == nullptr || old->episodes.empty() || (old->root / kEpisodeStatisticsFile).is_file();
  const auto statistics = has_statistics ? start(kEpisodeStatisticsFile) : nullptr;
  for_each_group([&](std::span<const EpisodeRow> rows) {
    for (const EpisodeRow& row : rows) {
      const int64_t number = row.episode->number;
      Json entry = {{"episode_index", number}, {"tasks", row.tasks}, {"length", row.episode->length}};
      for (size_t i = 0; i < row.fields.size(); ++i) {
        const Slot& slot = output.layout.fields[i];
        if (slot.has_column()) entry[slot.key()] = listed_value(slot, row.fields[i]);
      }
      nest_labels(entry);
      ok(episodes->Write(dump_json(entry) + '\n'));
      if (!statistics) continue;
      const Json measured = {{"episode_index", number}, {"stats", listed_statistics(output, row)}};
      ok(statistics->Write(dump_json(measured) + '\n'));
    }
  });
  ok(episodes->Close());
  if (statistics) ok(statistics->Close());
}

}  // namespace

SlotStatistics write_episodes(const SplitOutput& output, int threads) {
  SlotStatistics cameras;
  const auto for_each_group = [&](const RowsVisit& visit) {
    for (std::span<const NumberedEpisode> rest = output.split.episodes; !rest.empty();) {
      const std::vector<EpisodeRow> rows = read_episode_rows(output, next_group(output, rest), threads);
      for (const EpisodeRow& row : rows) {
        for (const auto& [slot, camera] : output.assembly.cameras) pool(cameras[slot], row.statistics.at(slot));
      }
      visit(rows);
      rest = rest.subspan(rows.size());
    }
  };
  within({.file = output.root / "meta"}, [&] {
    output.layout.version == Version::V30 ? write_table(output, for_each_group) : write_lists(output, for_each_group);
  });
  return cameras;
}

void write_empty_episodes(const SplitOutput& output) {
  if (output.split.empty_episodes.empty()) return;
  const std::vector<Slot>& fields = output.layout.fields;
  EpisodeTable table;
  std::vector<std::vector<ArrayPtr>> rows(fields.size());
  if (output.existing != nullptr && (output.existing->layout.root / kEmptyEpisodesFile).is_file()) {
    const EpisodeTable old = read_episode_table(output.existing->layout.root / kEmptyEpisodesFile);
    table = {old.positions, old.lengths};
    for (size_t i = 0; i < fields.size(); ++i) {
      const size_t column = std::ranges::find(old.features, fields[i].key(), &Feature::name) - old.features.begin();
      rows[i].push_back(column < old.columns.size()
                            ? old.columns[column]
                            : ok(arrow::MakeArrayOfNull(arrow::null(), std::ssize(old.lengths))));
    }
  }
  PartReader reader(output.assembly);
  for (const NumberedEpisode& episode : output.split.empty_episodes) {
    table.positions.push_back(episode.position);
    table.lengths.push_back(0);
    const PartReader::Summary summary = reader.read_summary(episode);
    for (size_t i = 0; i < fields.size(); ++i) rows[i].push_back(summary.fields[i]);
  }
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!fields[i].has_column()) continue;
    table.features.push_back(stored_field(fields[i]));
    table.columns.push_back(field_column(fields[i], rows[i]));
  }
  write_episode_table(output.root / kEmptyEpisodesFile, table);
  output.layout.spec.findings->warn("empty-episode", {},
                                    "lerobot cannot hold episodes without steps, so it will number the others without "
                                    "them; they are kept in meta/robospool-empty-episodes.parquet");
}

}  // namespace robospool::lerobot::write
