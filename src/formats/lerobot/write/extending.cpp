#include "formats/lerobot/write/extending.h"

#include <algorithm>

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/io/interfaces.h>
#include <arrow/type.h>

#include "base/arrow_status.h"
#include "base/file.h"

namespace robospool::lerobot::write {

void NamedColumns::add(const std::string& name, ArrayPtr column) {
  fields_.push_back(arrow::field(name, column->type()));
  columns_.push_back(std::move(column));
}

std::vector<ArrayPtr> NamedColumns::arranged_as(const arrow::Schema& schema) const {
  std::vector<ArrayPtr> arranged(schema.num_fields());
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (const int position = schema.GetFieldIndex(fields_[i]->name()); position >= 0) arranged[position] = columns_[i];
  }
  for (int i = 0; i < schema.num_fields(); ++i) {
    if (arranged[i] && arranged[i]->null_count() < arranged[i]->length()) continue;
    arranged[i] = ok(arrow::MakeArrayOfNull(schema.field(i)->type(), columns_.at(0)->length()));
  }
  return arranged;
}

SchemaPtr schema_to_extend(const ParquetFile& file) {
  arrow::FieldVector fields;
  for (const auto& field : file.schema()->fields()) fields.push_back(field->WithNullable(true));
  return arrow::schema(std::move(fields), file.schema()->metadata());
}

SchemaPtr with_columns_of(SchemaPtr schema, const arrow::FieldVector& fields) {
  for (const auto& field : fields) {
    const int position = schema->GetFieldIndex(field->name());
    if (position < 0) {
      schema = ok(schema->AddField(schema->num_fields(), field));
    } else if (schema->field(position)->type()->id() == arrow::Type::NA) {
      schema = ok(schema->SetField(position, field));
    }
  }
  return schema;
}

std::unique_ptr<TableWriter> copy_of_table(const ParquetFile& old, const LocalPath& path, const SchemaPtr& schema) {
  auto writer = TableWriter::parquet(path, schema);
  const std::vector<int64_t>& starts = old.group_starts();
  for (size_t group = 0; group + 1 < starts.size(); ++group) {
    const int64_t count = starts[group + 1] - starts[group];
    if (count == 0) continue;
    NamedColumns rows;
    for (int i = 0; i < old.schema()->num_fields(); ++i) {
      rows.add(old.schema()->field(i)->name(), old.read(i, starts[group], count));
    }
    writer->write(rows.arranged_as(*schema));
  }
  return writer;
}

std::shared_ptr<arrow::io::OutputStream> copy_of_lines(const Path& old, const LocalPath& path) {
  auto stream = create_file(path);
  if (!old.is_file()) return stream;
  const File file(old, /*may_be_empty=*/true);
  const Bytes bytes = file.map(0, file.size());
  ok(stream->Write(bytes));
  if (file.size() > 0 && !view_of(bytes).ends_with('\n')) ok(stream->Write(std::string_view("\n")));
  return stream;
}

}  // namespace robospool::lerobot::write
