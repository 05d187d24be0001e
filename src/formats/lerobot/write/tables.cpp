#include <numeric>

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include "formats/lerobot/write/split_files.h"
#include "model/columns.h"
#include "table/hf_features.h"
#include "table/table_writer.h"

namespace robospool::lerobot::write {
namespace {

/// The text must be the pandas index, or lerobot silently gives a number for each task.
constexpr const char* kTasksAsPandas =
    R"({"index_columns":["task"],"columns":[)"
    R"({"name":"task_index","field_name":"task_index","pandas_type":"int64","numpy_type":"int64","metadata":null},)"
    R"({"name":"task","field_name":"task","pandas_type":"unicode","numpy_type":"object","metadata":null}]})";

Json node_of(const Slot& slot) {
  const Feature& feature = slot.feature();
  if (feature.camera) return hf_image_node();
  if (slot.is_packed_as_json()) return hf_node(DType::String, {});
  if (feature.dtype == DType::Other) return hf_node(feature.type());
  return hf_node(feature.dtype, feature.shape == Shape{1} ? Shape() : feature.shape);
}

}  // namespace

void write_data_file(const SplitOutput& output, int64_t file) {
  const std::vector<Slot>& slots = output.layout.steps;
  std::vector<HfColumn> description;
  for (const Slot& slot : slots) {
    if (slot.has_column()) description.push_back({slot.key(), node_of(slot)});
  }
  const auto writer = TableWriter::parquet(output.root / output.files.names.data_path(file), hf_schema(description));
  PartReader reader(output.assembly);
  for (const NumberedEpisode& episode : output.files.data_files[file]) {
    reader.read_steps(episode, [&](const std::vector<ArrayPtr>& columns) {
      std::vector<ArrayPtr> stored;
      for (size_t i = 0; i < slots.size(); ++i) {
        if (slots[i].has_column()) stored.push_back(slots[i].packed(columns[i]));
      }
      writer->write(stored);
    });
  }
  writer->close();
}

void write_tasks(const SplitOutput& output) {
  const std::vector<std::string>& tasks = output.assembly.tasks;
  if (output.layout.version == Version::V21) {
    std::string lines;
    for (size_t i = 0; i < tasks.size(); ++i) lines += dump_json({{"task_index", i}, {"task", tasks[i]}}) + '\n';
    write_file(output.root / "meta/tasks.jsonl", lines);
    return;
  }
  std::vector<int64_t> numbers(tasks.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto writer = TableWriter::parquet(
      output.root / "meta/tasks.parquet",
      arrow::schema({arrow::field("task_index", arrow::int64()), arrow::field("task", arrow::utf8())},
                    arrow::key_value_metadata({"pandas"}, {kTasksAsPandas})));
  writer->write({integer_column(numbers), text_column(std::vector<std::string_view>(tasks.begin(), tasks.end()))});
  writer->close();
}

}  // namespace robospool::lerobot::write
