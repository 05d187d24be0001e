#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <vector>

#include "base/file.h"
#include "base/output.h"
#include "model/column_type.h"

namespace arrow {
class Schema;
}

/// A part's scratch files: Arrow record batches end to end. Whoever reads them knows their types and places.
namespace robospool::lerobot::write {

struct Batch {
  int64_t offset;
  int64_t bytes;
};

class BatchFileWriter {
 public:
  explicit BatchFileWriter(const LocalPath& path) : path_(path), file_(create_file(path)) {}

  /// A null column holds nothing, and keeps its place.
  Batch write(std::vector<ArrayPtr> columns, int64_t rows);
  void close();

 private:
  LocalPath path_;
  std::shared_ptr<arrow::io::OutputStream> file_;
  int64_t size_ = 0;
};

class BatchFileReader {
 public:
  /// A null type stands for a null column. The columns at the positions `unwanted` are read as such, and their bytes
  /// are not fetched from a bucket.
  BatchFileReader(const LocalPath& path, const std::vector<TypePtr>& types, std::set<size_t> unwanted = {});

  std::vector<ArrayPtr> read(const Batch& batch) const;

 private:
  std::vector<ArrayPtr> decode(const Bytes& bytes) const;
  std::vector<ArrayPtr> fetch_wanted(const Batch& batch) const;

  File file_;
  std::set<size_t> unwanted_;
  std::shared_ptr<arrow::Schema> schema_;
};

}  // namespace robospool::lerobot::write
