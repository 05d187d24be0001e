#include "table/table_writer.h"

#include <arrow/array/array_base.h>
#include <arrow/io/buffered.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>

#include "base/arrow_status.h"
#include "model/conform.h"

namespace robospool {
namespace {

constexpr int64_t kBufferBytes = 1 << 16;

using SchemaPtr = std::shared_ptr<arrow::Schema>;

/// What both formats share: the file, and columns made to fit the schema.
class FileOfRows : public TableWriter {
 public:
  FileOfRows(const LocalPath& path, SchemaPtr schema)
      : place_{.file = path.string()},
        schema_(std::move(schema)),
        sink_(ok(
            arrow::io::BufferedOutputStream::Create(kBufferBytes, arrow::default_memory_pool(), create_file(path)))) {}

  void write(const std::vector<ArrayPtr>& columns) final {
    std::vector<ArrayPtr> fitted;
    for (size_t i = 0; i < columns.size(); ++i) {
      const auto& field = schema_->field(static_cast<int>(i));
      fitted.push_back(within({.file = place_.file, .feature = field->name()}, [&] {
        return columns[i]->type()->Equals(field->type()) ? columns[i] : conform(columns[i], field->type());
      }));
    }
    const auto batch = arrow::RecordBatch::Make(schema_, fitted.empty() ? 0 : fitted[0]->length(), fitted);
    within(place_, [&] {
      ok(batch->Validate());
      if (batch->num_rows() > 0) write_batch(*batch);
    });
  }

  int64_t byte_count() const final { return sink_->closed() ? final_size_ : ok(sink_->Tell()); }

  void close() final {
    within(place_, [&] {
      write_end();
      final_size_ = byte_count();
      ok(sink_->Close());
    });
  }

 protected:
  virtual void write_batch(const arrow::RecordBatch& batch) = 0;
  virtual void write_end() = 0;

  const Place place_;
  const SchemaPtr schema_;
  const std::shared_ptr<arrow::io::OutputStream> sink_;

 private:
  int64_t final_size_ = 0;
};

std::shared_ptr<parquet::WriterProperties> parquet_properties(const arrow::Schema& schema) {
  parquet::WriterProperties::Builder builder;
  builder.compression(arrow::Compression::SNAPPY);
  // No reader of these datasets uses it, and it waits in memory for the end of the file.
  builder.disable_write_page_index();
  std::shared_ptr<parquet::SchemaDescriptor> leaves;
  ok(parquet::arrow::ToParquetSchema(&schema, *builder.build(), &leaves));
  for (int i = 0; i < leaves->num_columns(); ++i) {
    const parquet::ColumnDescriptor& leaf = *leaves->Column(i);
    // Measurements and row numbers seldom repeat, and a dictionary for each small row group is slow to make and read.
    const parquet::Type::type type = leaf.physical_type();
    if (type == parquet::Type::FLOAT || type == parquet::Type::DOUBLE || type == parquet::Type::INT64) {
      builder.disable_dictionary(leaf.path());
    }
    if (leaf.name() != "bytes" || leaf.physical_type() != parquet::Type::BYTE_ARRAY) continue;
    builder.compression(leaf.path(), arrow::Compression::UNCOMPRESSED);
    builder.disable_dictionary(leaf.path());
    builder.disable_statistics(leaf.path());
  }
  return builder.build();
}

class ParquetWriter final : public FileOfRows {
 public:
  ParquetWriter(const LocalPath& path, SchemaPtr schema) : FileOfRows(path, std::move(schema)) {
    const auto arrow_properties = parquet::ArrowWriterProperties::Builder().store_schema()->build();
    writer_ = ok(parquet::arrow::FileWriter::Open(*schema_, arrow::default_memory_pool(), sink_,
                                                  parquet_properties(*schema_), arrow_properties));
  }

 private:
  void write_batch(const arrow::RecordBatch& batch) override {
    ok(writer_->WriteTable(*arrow::Table::Make(schema_, batch.columns()), batch.num_rows()));
  }
  void write_end() override { ok(writer_->Close()); }

  std::unique_ptr<parquet::arrow::FileWriter> writer_;
};

class StreamWriter final : public FileOfRows {
 public:
  StreamWriter(const LocalPath& path, SchemaPtr schema) : FileOfRows(path, std::move(schema)) {
    auto options = arrow::ipc::IpcWriteOptions::Defaults();
    options.use_threads = false;
    writer_ = ok(arrow::ipc::MakeStreamWriter(sink_, schema_, options));
  }

 private:
  void write_batch(const arrow::RecordBatch& batch) override { ok(writer_->WriteRecordBatch(batch)); }
  void write_end() override { ok(writer_->Close()); }

  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

std::unique_ptr<TableWriter> TableWriter::parquet(const LocalPath& path, SchemaPtr schema) {
  return within({.file = path.string()}, [&] { return std::make_unique<ParquetWriter>(path, std::move(schema)); });
}

std::unique_ptr<TableWriter> TableWriter::arrow_stream(const LocalPath& path, SchemaPtr schema) {
  return within({.file = path.string()}, [&] { return std::make_unique<StreamWriter>(path, std::move(schema)); });
}

}  // namespace robospool
