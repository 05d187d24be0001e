#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"
#include "base/index_store.h"
#include "base/path.h"
#include "model/column_type.h"

namespace arrow {
class Schema;
}

namespace robospool::hf {

using SchemaPtr = std::shared_ptr<arrow::Schema>;
/// A column's name, and the names of the struct fields that lead to one part of it.
using ColumnPath = std::vector<std::string>;

/// What a column that is not a camera is called in the model.
std::string feature_name(const ColumnPath& path);

/// How far values are checked before they are handed out.
enum class Checks {
  Full,
  /// Only that buffers are large enough. The caller must check the list offsets that it follows.
  Sizes,
};

/// A column of numbers of a fixed shape.
struct NumberColumn {
  const ColumnPath& path;
  DType dtype;
  const Shape& shape;
};

/// One file of rows. It holds no descriptor. Safe to use from many threads.
class Shard {
 public:
  /// Receives one array for each column asked for, all of the same rows.
  using Visitor = std::function<void(std::span<const ArrayPtr>)>;

  virtual ~Shard() = default;

  const Entry& file() const { return file_; }
  const SchemaPtr& schema() const { return schema_; }
  int64_t row_count() const { return row_count_; }
  /// False for a stream without its end marker or a file without its footer, which may have had more rows.
  bool has_end() const { return has_end_; }
  /// What makes the rest of the file unreadable, if anything does. Its rows are those before that.
  const std::optional<Error>& damage() const { return damage_; }

  /// Calls `visit` for rows first..first+count-1, piece by piece.
  virtual void read(std::span<const ColumnPath> columns, int64_t first, int64_t count, Checks checks,
                    const Visitor& visit) const = 0;
  /// The short way for Access::Sparse: each column's numbers in these rows, as NumPy lays them out, with no look at
  /// the lists around them. Null for a column that is not stored so plainly.
  virtual std::vector<Bytes> read_numbers(std::span<const NumberColumn> columns, int64_t /*first*/,
                                          int64_t /*count*/) const {
    return std::vector<Bytes>(columns.size());
  }

 protected:
  explicit Shard(Entry file);

  /// The position in the schema of the column at the top of `path`. Throws if this file lacks it.
  int position_of(const ColumnPath& path) const;
  /// What `path` leads to within its top column. It is null wherever a struct above it is.
  static ArrayPtr descend(ArrayPtr column, const ColumnPath& path);

  const Entry file_;
  /// Tells this object from any other in the process's caches.
  const int64_t serial_;
  SchemaPtr schema_;
  int64_t row_count_ = 0;
  bool has_end_ = true;
  std::optional<Error> damage_;
};

Error stream_damage(std::string_view cause);

/// Stands in for a file that cannot be read at all. It has no columns and no rows.
std::shared_ptr<const Shard> lost_shard(const Entry& file);
std::shared_ptr<const Shard> open_parquet_shard(const Entry& file);
/// The whole row groups of a Parquet file without a footer, which must have been written with `schema`.
std::shared_ptr<const Shard> recover_parquet_shard(const Entry& file, const SchemaPtr& schema);
/// An Arrow IPC stream or file. Where its batches lie is kept in `index`.
std::shared_ptr<const Shard> open_arrow_shard(const Entry& file, const IndexStore& index);
/// Without looking for its batches.
SchemaPtr read_arrow_schema(const Path& file);
/// The same for a file of either kind.
SchemaPtr read_shard_schema(const Entry& file);

}  // namespace robospool::hf
