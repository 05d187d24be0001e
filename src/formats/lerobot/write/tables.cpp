#include <numeric>

#include <arrow/array/array_nested.h>
#include <arrow/io/interfaces.h>
#include <arrow/type.h>

#include "base/arrow_status.h"
#include "formats/lerobot/own_files.h"
#include "formats/lerobot/write/extending.h"
#include "formats/lerobot/write/split_files.h"
#include "model/columns.h"
#include "table/hf_features.h"
#include "table/table_writer.h"

namespace robospool::lerobot::write {
namespace {

Json node_of(const Slot& slot) {
  const Feature& feature = slot.feature();
  if (feature.camera && !slot.is_pixel_array()) return hf_image_node();
  if (slot.is_packed_as_json()) return hf_node(DType::String, {});
  if (feature.dtype == DType::Other) return hf_node(feature.type());
  return hf_node(feature.dtype, feature.shape == Shape{1} ? Shape() : feature.shape);
}

/// Whether a column stored as `stored` holds any value of the type that it is read as.
bool holds_values_of(const TypePtr& stored, const arrow::Field& own) {
  if (own.type()->id() == arrow::Type::STRUCT)
    return stored->id() == arrow::Type::STRUCT || describe_type(stored).dtype == DType::Binary;
  const DType from = describe_type(own.type()).dtype;
  const DType to = describe_type(stored).dtype;
  return from == to || (is_integer(from) && (is_integer(to) || to == DType::Float64)) ||
         (is_float(to) && byte_width(to) > byte_width(from));
}

/// Appended rows have the columns and types of the existing ones, for tools that join the files as they are.
SchemaPtr data_schema(const SplitOutput& output) {
  std::vector<HfColumn> description;
  for (const Slot& slot : output.layout.steps) {
    if (slot.has_column()) description.push_back({slot.key(), node_of(slot)});
  }
  SchemaPtr own = hf_schema(description);
  if (output.existing == nullptr || !output.existing->data_schema) return own;
  SchemaPtr schema = output.existing->data_schema;
  for (const auto& field : own->fields()) {
    const int position = schema->GetFieldIndex(field->name());
    if (position < 0 || holds_values_of(schema->field(position)->type(), *field)) continue;
    schema = ok(schema->SetField(position, field));
  }
  return schema;
}

}  // namespace

void write_data_file(const SplitOutput& output, const DataFilePlan& file) {
  const std::vector<Slot>& slots = output.layout.steps;
  const SchemaPtr schema = data_schema(output);
  const auto writer = TableWriter::parquet(output.root / file.name.path, schema);
  PartReader reader(output.assembly, /*reads_pictures=*/true);
  for (const NumberedEpisode& episode : file.episodes) {
    reader.read_steps(episode, [&](const std::vector<ArrayPtr>& columns) {
      NamedColumns stored;
      for (size_t i = 0; i < slots.size(); ++i) {
        if (!slots[i].has_column()) continue;
        const auto field = schema->GetFieldByName(slots[i].key());
        // Some writers store pictures as bare bytes.
        const bool is_bare = slots[i].feature().camera && field && describe_type(field->type()).dtype == DType::Binary;
        stored.add(slots[i].key(), is_bare
                                       ? dynamic_cast<const arrow::StructArray&>(*columns[i]).GetFieldByName("bytes")
                                       : slots[i].packed(columns[i]));
      }
      writer->write(stored.arranged_as(*schema));
    });
  }
  writer->close();
}

void write_tasks(const SplitOutput& output) {
  const std::vector<std::string>& tasks = output.assembly.tasks;
  const TaskTable none;
  const TaskTable& old = output.existing != nullptr ? output.existing->layout.tasks : none;
  const size_t first = old.texts.size();
  if (first == tasks.size()) return;
  if (output.layout.version == Version::V21) {
    const LocalPath path = output.root / kTaskLinesFile;
    within({.file = path}, [&] {
      const auto file = first > 0 ? copy_of_lines(old.file, path) : create_file(path);
      for (size_t i = first; i < tasks.size(); ++i) {
        ok(file->Write(dump_json({{"task_index", i}, {"task", tasks[i]}}) + '\n'));
      }
      ok(file->Close());
    });
    return;
  }
  std::vector<int64_t> numbers(tasks.size() - first);
  std::iota(numbers.begin(), numbers.end(), first);
  NamedColumns rows;
  rows.add("task_index", integer_column(numbers));
  rows.add(first > 0 ? old.text_column : "task",
           text_column(std::vector<std::string_view>(tasks.begin() + first, tasks.end())));
  const LocalPath path = output.root / kTaskTableFile;
  const auto stored = first > 0 ? std::make_unique<ParquetFile>(old.file) : nullptr;
  // The text must be the pandas index, or lerobot silently gives a number for each task.
  const SchemaPtr schema = stored ? schema_to_extend(*stored) : with_pandas_index(rows.fields(), "task");
  const auto writer = stored ? copy_of_table(*stored, path, schema) : TableWriter::parquet(path, schema);
  writer->write(rows.arranged_as(*schema));
  writer->close();
}

}  // namespace robospool::lerobot::write
