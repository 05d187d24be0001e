#include "formats/hf/shard.h"

#include <atomic>

#include <arrow/array/array_nested.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/arrow_status.h"
#include "base/error.h"
#include "base/lru_cache.h"
#include "base/resources.h"
#include "formats/hf/layout.h"
#include "model/schema.h"
#include "table/parquet_recovery.h"

namespace robospool::hf {
namespace {

constexpr int64_t kOpenFooters = 32;
constexpr int64_t kPieceRows = 1024;

int64_t next_serial() {
  static std::atomic<int64_t> serial;
  return ++serial;
}

Error absent_column(const ColumnPath& path) {
  return Error(ErrorKind::Corrupt, "the file has no column '{}', as other files do, or has it twice",
               fmt::join(path, "."))
      .at({.feature = feature_name(path)})
      .classify("column-type-drift")
      .advise("Leave the feature out with --drop, or choose a split with --split.");
}

class LostShard final : public Shard {
 public:
  explicit LostShard(const Entry& file) : Shard(file) { schema_ = arrow::schema(arrow::FieldVector()); }

  void read(std::span<const ColumnPath> /*columns*/, int64_t /*first*/, int64_t /*count*/, Checks /*checks*/,
            const Visitor& /*visit*/) const override {}
};

class ParquetShard final : public Shard {
 public:
  explicit ParquetShard(const Entry& file) : Shard(file) {
    const auto parquet = open();
    schema_ = parquet->schema();
    row_count_ = parquet->row_count();
  }

  ParquetShard(const Entry& file, const SchemaPtr& schema)
      : Shard(file), rebuilt_(rebuild_footer(file.path, *schema).footer) {
    schema_ = schema;
    row_count_ = open()->row_count();
    has_end_ = false;
  }

  void read(std::span<const ColumnPath> columns, int64_t first, int64_t count, Checks /*checks*/,
            const Visitor& visit) const override {
    within({.file = file_.path.str()}, [&] {
      const auto parquet = open();
      if (!rebuilt_ && !parquet->schema()->Equals(*schema_))
        throw Error(ErrorKind::Io, "the file changed while it was being read");
      for (int64_t row = first; row < first + count; row += kPieceRows) {
        const int64_t rows = std::min(kPieceRows, first + count - row);
        std::vector<ArrayPtr> piece;
        for (const ColumnPath& path : columns)
          piece.push_back(descend(parquet->read(position_of(path), row, rows), path));
        visit(piece);
      }
    });
  }

 private:
  /// The footers of all shards together can take gigabytes.
  std::shared_ptr<const ParquetFile> open() const {
    static auto* const footers = new LruCache<int64_t, ParquetFile>(kOpenFooters + Resources::available_threads());
    return footers->get(serial_, [&] { return std::make_shared<const ParquetFile>(file_.path, rebuilt_); });
  }

  const ParquetFooter rebuilt_;
};

}  // namespace

std::string feature_name(const ColumnPath& path) { return dotted_name(fmt::format("{}", fmt::join(path, "."))); }

Shard::Shard(Entry file) : file_(std::move(file)), serial_(next_serial()) {}

int Shard::position_of(const ColumnPath& path) const {
  const int position = schema_->GetFieldIndex(path.front());
  if (position < 0) throw absent_column(path);
  return position;
}

ArrayPtr Shard::descend(ArrayPtr column, const ColumnPath& path) {
  for (const std::string& name : std::span(path).subspan(1)) {
    const auto* parent = dynamic_cast<const arrow::StructArray*>(column.get());
    const int position = parent != nullptr ? parent->struct_type()->GetFieldIndex(name) : -1;
    if (position < 0) throw absent_column(path);
    column = ok(parent->GetFlattenedField(position));
  }
  return column;
}

Error stream_damage(std::string_view cause) {
  return Error(ErrorKind::Corrupt, "{}", cause)
      .classify("arrow-stream-damaged")
      .advise("Download it again, or keep the episodes that are whole with robospool repair.");
}

std::shared_ptr<const Shard> lost_shard(const Entry& file) { return std::make_shared<LostShard>(file); }

std::shared_ptr<const Shard> recover_parquet_shard(const Entry& file, const SchemaPtr& schema) {
  return std::make_shared<ParquetShard>(file, schema);
}

std::shared_ptr<const Shard> open_parquet_shard(const Entry& file) { return std::make_shared<ParquetShard>(file); }

SchemaPtr read_shard_schema(const Entry& file) {
  return is_parquet(file.path) ? open_parquet_shard(file)->schema() : read_arrow_schema(file.path);
}

}  // namespace robospool::hf
