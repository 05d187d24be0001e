#include "formats/lerobot/write/batch_file.h"

#include <cstring>

#include <arrow/array/array_base.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include "base/arrow_status.h"

namespace robospool::lerobot::write {
namespace {

/// Mapping spares reading the pictures for whoever wants only the numbers, but costs more than a small read.
constexpr int64_t kMapFromBytes = 1 << 18;

void add_buffers_of(const arrow::ArrayData& data, std::vector<Bytes>& buffers) {
  for (const Bytes& buffer : data.buffers) {
    if (buffer && buffer->size() > 0) buffers.push_back(buffer);
  }
  for (const auto& child : data.child_data) add_buffers_of(*child, buffers);
}

}  // namespace

Batch BatchFileWriter::write(std::vector<ArrayPtr> columns, int64_t rows) {
  arrow::FieldVector fields;
  for (ArrayPtr& column : columns) {
    if (!column) column = std::make_shared<arrow::NullArray>(rows);
    fields.push_back(arrow::field("", column->type()));
  }
  return within({.file = path_}, [&] {
    auto options = arrow::ipc::IpcWriteOptions::Defaults();
    options.use_threads = false;
    const Bytes bytes =
        ok(arrow::ipc::SerializeRecordBatch(*arrow::RecordBatch::Make(arrow::schema(fields), rows, columns), options));
    ok(file_->Write(bytes));
    size_ += bytes->size();
    return Batch{size_ - bytes->size(), bytes->size()};
  });
}

void BatchFileWriter::close() {
  within({.file = path_}, [&] { ok(file_->Close()); });
}

BatchFileReader::BatchFileReader(const LocalPath& path, const std::vector<TypePtr>& types, std::set<size_t> unwanted)
    : file_(Path::parse(path.string())), unwanted_(std::move(unwanted)) {
  arrow::FieldVector fields;
  for (const TypePtr& type : types) fields.push_back(arrow::field("", type ? type : arrow::null()));
  schema_ = arrow::schema(fields);
}

std::vector<ArrayPtr> BatchFileReader::read(const Batch& batch) const {
  std::vector<ArrayPtr> columns = batch.bytes < kMapFromBytes ? decode(file_.read(batch.offset, batch.bytes))
                                  : file_.path().is_local() || unwanted_.empty()
                                      ? decode(file_.map(batch.offset, batch.bytes))
                                      : fetch_wanted(batch);
  for (const size_t i : unwanted_) columns[i] = std::make_shared<arrow::NullArray>(columns[i]->length());
  return columns;
}

/// Decoding looks at the header alone, and gives slices of the bytes. Those tell which ranges are worth filling in.
std::vector<ArrayPtr> BatchFileReader::fetch_wanted(const Batch& batch) const {
  constexpr int64_t kPrefix = 8;  // A marker, and the header's length.
  const Bytes bytes = allocate_bytes(batch.bytes);
  const auto fill = [&](int64_t start, int64_t length) {
    if (start < 0 || length < 0 || length > batch.bytes - start) {
      throw Error(ErrorKind::Corrupt, "it is damaged").at({.file = file_.path().str(), .offset = batch.offset});
    }
    file_.read_into(batch.offset + start, length, bytes->mutable_data() + start);
  };
  fill(0, kPrefix);
  int32_t header = 0;
  std::memcpy(&header, bytes->data() + kPrefix - sizeof header, sizeof header);
  fill(kPrefix, header);
  std::vector<Bytes> buffers;
  const std::vector<ArrayPtr> outline = decode(bytes);
  for (size_t i = 0; i < outline.size(); ++i) {
    if (!unwanted_.contains(i)) add_buffers_of(*outline[i]->data(), buffers);
  }
  for (const Bytes& buffer : buffers) fill(buffer->data() - bytes->data(), buffer->size());
  return decode(bytes);
}

std::vector<ArrayPtr> BatchFileReader::decode(const Bytes& bytes) const {
  arrow::io::BufferReader input(bytes);
  return within({.file = file_.path().str()}, [&] {
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.use_threads = false;
    const arrow::ipc::DictionaryMemo no_dictionaries;
    return ok(arrow::ipc::ReadRecordBatch(schema_, &no_dictionaries, options, &input))->columns();
  });
}

}  // namespace robospool::lerobot::write
