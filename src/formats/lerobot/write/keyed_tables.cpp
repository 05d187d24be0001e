#include <algorithm>
#include <map>
#include <optional>

#include <arrow/array/array_base.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include "base/arrow_status.h"
#include "formats/lerobot/companions/keyed_table.h"
#include "formats/lerobot/companions/text_table.h"
#include "formats/lerobot/write/companion_files.h"
#include "formats/lerobot/write/extending.h"
#include "model/columns.h"
#include "model/conform.h"
#include "model/list_level.h"

// The reverse of companions/keyed_table.cpp: each episode's values become rows again, with the keys that it has now.
namespace robospool::lerobot::write {
namespace {

constexpr int64_t kRowsInGroup = 1 << 14;
constexpr const char* kScoredDataset = "lerobot.scores.dataset";

/// One file, and the slots that were read from it.
class KeyedTableWriter {
 public:
  KeyedTableWriter(const SplitOutput& output, TableLayout layout) : output_(output), layout_(std::move(layout)) {
    if (output.existing != nullptr && (output.existing->layout.root / layout_.file).is_file()) {
      old_file_ = output.existing->layout.root / layout_.file;
    }
  }

  /// `position` is among the step slots or the fields. Merged sources may have had different columns.
  void add_slot(const Slot& slot, size_t position, const TableLayout& layout) {
    const Feature& feature = slot.feature();
    const std::string& column = feature.declaration(kTableDeclaration)->name;
    const bool is_records = layout.is_records && feature.dtype == DType::Other && is_list_type(*feature.type()) &&
                            feature.type()->field(0)->type()->id() == arrow::Type::STRUCT;
    sources_.push_back({feature.scope, position, column, is_records});
    if (is_records) {
      std::ranges::copy(feature.type()->field(0)->type()->fields(), std::back_inserter(value_fields_));
    } else if (!column.empty()) {
      value_fields_.push_back(arrow::field(column, feature.type()));
    }
    for (const std::string& name : layout.columns) {
      if (std::ranges::count(layout_.columns, name) == 0) layout_.columns.push_back(name);
    }
    layout_.omits_nulls |= layout.omits_nulls || layout.columns != layout_.columns;
    std::ranges::copy(layout.json_columns, std::back_inserter(layout_.json_columns));
  }

  bool has(Scope scope) const { return std::ranges::count(sources_, scope, &Source::scope) > 0; }

  /// `columns` has those of all the slots of `scope`: one row, or the episode's steps from `first_step` on.
  void add_values(const NumberedEpisode& episode, Scope scope, int64_t first_step,
                  const std::vector<ArrayPtr>& columns) {
    std::vector<StoredColumn> plain;
    for (const Source& source : sources_) {
      if (source.scope != scope) continue;
      const ArrayPtr& values = columns[source.position];
      if (!source.is_records) {
        plain.push_back({source.column, values});
        continue;
      }
      std::vector<int64_t> steps;
      int64_t step = first_step;
      for (const int64_t count : list_lengths(values)) steps.insert(steps.end(), count, step++);
      add_rows(episode, scope, steps, fields_of_records(values));
    }
    std::vector<int64_t> rows = rows_with_values(plain);
    for (StoredColumn& column : plain) column.values = take_rows(column.values, rows);
    for (int64_t& row : rows) row += first_step;
    add_rows(episode, scope, rows, plain);
  }

  /// lerobot wants a row group for each episode of a score.
  void end_episode() {
    if (has(Scope::Step) || waiting_rows_ >= kRowsInGroup) flush();
  }

  /// Returns whether there were any rows, without which nothing is written.
  bool close() {
    flush();
    if (writer_) writer_->close();
    if (text_) write_file(companion_path(output_, layout_.file), format_text_table(layout_.file, std::move(*text_)));
    return writer_ || text_;
  }

 private:
  struct Source {
    Scope scope;
    size_t position;
    /// Empty for records, and for the flag of a table that has only keys.
    std::string column;
    bool is_records;
  };

  static std::vector<int64_t> rows_with_values(const std::vector<StoredColumn>& columns) {
    std::vector<int64_t> rows;
    for (int64_t row = 0; !columns.empty() && row < columns.front().values->length(); ++row) {
      const auto has_value = [&](const StoredColumn& column) {
        return column.name.empty() ? stored_value(column.values, row, false) == true : !column.values->IsNull(row);
      };
      if (std::ranges::any_of(columns, has_value)) rows.push_back(row);
    }
    return rows;
  }

  void add_rows(const NumberedEpisode& episode, Scope scope, const std::vector<int64_t>& steps,
                const std::vector<StoredColumn>& values) {
    if (steps.empty()) return;
    if (!schema_) start();
    NamedColumns rows;
    rows.add(layout_.episode_key, integer_column(std::vector(steps.size(), episode.number)));
    if (scope == Scope::Step) {
      std::vector<int64_t> indices;
      std::vector<double> times;
      for (const int64_t step : steps) {
        indices.push_back(episode.first_index + step);
        times.push_back(static_cast<float>(static_cast<double>(step) / output_.layout.fps));
      }
      rows.add("frame_index", integer_column(steps));
      rows.add("index", integer_column(indices));
      rows.add("timestamp", number_column(times));
    }
    for (const StoredColumn& column : values) rows.add(column.name, column.values);
    waiting_.push_back(rows.arranged_as(*schema_));
    waiting_rows_ += std::ssize(steps);
  }

  SchemaPtr own_schema() const {
    arrow::FieldVector fields;
    for (const std::string& name : layout_.columns) {
      const auto value = std::ranges::find(value_fields_, name, &arrow::Field::name);
      if (value != value_fields_.end()) {
        fields.push_back((*value)->WithNullable(true));
      } else if (name == layout_.episode_key || (has(Scope::Step) && is_built_in(name) && name != "task_index")) {
        fields.push_back(arrow::field(name, name == "timestamp" ? arrow::float32() : arrow::int64()));
      }
    }
    return with_columns_of(arrow::schema(fields), {arrow::field(layout_.episode_key, arrow::int64())});
  }

  /// lerobot refuses a score that was made for more episodes or steps than the dataset has.
  std::shared_ptr<arrow::KeyValueMetadata> footer(std::shared_ptr<arrow::KeyValueMetadata> metadata) const {
    for (const auto& [key, value] : layout_.footer.items()) {
      if (!metadata->Contains(key)) metadata->Append(key, as_text(value, key));
    }
    if (!metadata->Contains(kScoredDataset)) return metadata;
    Json scored = as_object(parse_json(*metadata->Get(kScoredDataset)), kScoredDataset);
    const NumberedEpisode& last = output_.split.episodes.back();
    scored["total_episodes"] = last.number + 1;
    scored["total_frames"] = last.first_index + last.length;
    ok(metadata->Set(kScoredDataset, dump_json(scored)));
    return metadata;
  }

  void start() {
    schema_ = own_schema();
    if (!layout_.file.ends_with(".parquet")) {
      text_ = old_file_ ? read_text_table(*old_file_)
                        : TextTable{.header = schema_->field_names(),
                                    .delimiter = layout_.delimiter,
                                    .object_form = layout_.object_form};
      return;
    }
    const LocalPath path = companion_path(output_, layout_.file);
    if (!old_file_) {
      schema_ = schema_->WithMetadata(footer(std::make_shared<arrow::KeyValueMetadata>()));
      writer_ = TableWriter::parquet(path, schema_);
      return;
    }
    const ParquetFile old(*old_file_);
    const auto& metadata = old.schema()->metadata();
    schema_ = with_columns_of(schema_to_extend(old), schema_->fields())
                  ->WithMetadata(footer(metadata ? metadata->Copy() : std::make_shared<arrow::KeyValueMetadata>()));
    writer_ = copy_of_table(old, path, schema_);
  }

  void flush() {
    if (waiting_.empty()) return;
    std::vector<ArrayPtr> columns;
    for (int i = 0; i < schema_->num_fields(); ++i) {
      const auto& field = schema_->field(i);
      std::vector<ArrayPtr> pieces;
      pieces.reserve(waiting_.size());
      for (const std::vector<ArrayPtr>& rows : waiting_) {
        pieces.push_back(
            within({.file = layout_.file, .feature = field->name()}, [&] { return conform(rows[i], field->type()); }));
      }
      columns.push_back(concatenate(pieces, field->type()));
    }
    writer_ ? writer_->write(columns) : add_text_rows(columns);
    waiting_.clear();
    waiting_rows_ = 0;
  }

  Json text_value(const std::string& column, const ArrayPtr& value) const {
    const Feature feature = feature_of_type(column, value->type());
    if (feature.dtype != DType::Other || !is_list_of_labels(feature, column)) {
      return stored_value(value, 0, std::ranges::count(layout_.json_columns, column) > 0);
    }
    std::vector<std::string> json_fields;
    for (const std::string& name : layout_.json_columns) {
      if (name.starts_with(column + '/')) json_fields.push_back(name.substr(column.size() + 1));
    }
    return stored_records(value, json_fields);
  }

  void add_text_rows(const std::vector<ArrayPtr>& columns) {
    for (int64_t row = 0; row < waiting_rows_; ++row) {
      Json& record = text_->rows.emplace_back(Json::object());
      for (int i = 0; i < schema_->num_fields(); ++i) {
        const std::string& name = schema_->field(i)->name();
        if (layout_.omits_nulls && columns[i]->IsNull(row)) continue;
        record[name] = text_value(name, slice_rows(columns[i], row, 1));
      }
      nest_labels(record);
    }
  }

  const SplitOutput& output_;
  TableLayout layout_;
  std::optional<Path> old_file_;
  std::vector<Source> sources_;
  arrow::FieldVector value_fields_;
  SchemaPtr schema_;
  /// Rows in the order of the schema that are not yet written.
  std::vector<std::vector<ArrayPtr>> waiting_;
  int64_t waiting_rows_ = 0;
  /// One of these, from the first row on.
  std::unique_ptr<TableWriter> writer_;
  std::optional<TextTable> text_;
};

}  // namespace

std::vector<std::string> write_keyed_tables(const SplitOutput& output) {
  std::map<std::string, KeyedTableWriter> tables;
  bool has_steps = false;
  for (const std::vector<Slot>* slots : {&output.layout.steps, &output.layout.fields}) {
    for (size_t i = 0; i < slots->size(); ++i) {
      const Slot& slot = (*slots)[i];
      if (slot.stored_in != StoredIn::KeyedTable) continue;
      const TableLayout layout = TableLayout::from_json(slot.feature().declaration(kTableDeclaration)->detail);
      tables.try_emplace(layout.file, output, layout).first->second.add_slot(slot, i, layout);
      has_steps |= slot.feature().scope == Scope::Step;
    }
  }
  if (tables.empty()) return {};
  PartReader reader(output.assembly);
  for (const NumberedEpisode& episode : output.split.episodes) {
    const std::vector<ArrayPtr> fields = reader.read_summary(episode).fields;
    for (auto& [file, table] : tables) table.add_values(episode, Scope::Episode, 0, fields);
    int64_t first_step = 0;
    const auto add_steps = [&](const std::vector<ArrayPtr>& columns) {
      for (auto& [file, table] : tables) table.add_values(episode, Scope::Step, first_step, columns);
      first_step += columns.back()->length();
    };
    if (has_steps) reader.read_steps(episode, add_steps);
    for (auto& [file, table] : tables) table.end_episode();
  }
  std::vector<std::string> written;
  for (auto& [file, table] : tables) {
    if (table.close()) written.push_back(file);
  }
  return written;
}

}  // namespace robospool::lerobot::write
