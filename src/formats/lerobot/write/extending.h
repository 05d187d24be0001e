#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include "table/parquet_file.h"
#include "table/table_writer.h"

/// Tables that continue another: the old rows are kept as they are, and the new ones take the old columns and types.
namespace robospool::lerobot::write {

using SchemaPtr = std::shared_ptr<arrow::Schema>;

/// Columns of one length, by name.
class NamedColumns {
 public:
  void add(const std::string& name, ArrayPtr column);

  const arrow::FieldVector& fields() const { return fields_; }
  /// In the order of `schema`, with nulls for a column that is not here. Those that it lacks are left out.
  std::vector<ArrayPtr> arranged_as(const arrow::Schema& schema) const;

 private:
  arrow::FieldVector fields_;
  std::vector<ArrayPtr> columns_;
};

/// A file's schema, with nulls allowed in every column.
SchemaPtr schema_to_extend(const ParquetFile& file);
/// With those of `fields` added that it lacks, or has only as a column of the null type.
SchemaPtr with_columns_of(SchemaPtr schema, const arrow::FieldVector& fields);

/// Starts a file with the rows of `old`.
std::unique_ptr<TableWriter> copy_of_table(const ParquetFile& old, const LocalPath& path, const SchemaPtr& schema);
/// Starts a file with the bytes of `old`, if that exists, and a line break if they end without one.
std::shared_ptr<arrow::io::OutputStream> copy_of_lines(const Path& old, const LocalPath& path);

}  // namespace robospool::lerobot::write
