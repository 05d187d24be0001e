// A part becomes one shard. Each episode is laid out as the plan's columns and gathered into batches of a bounded size,
// and its length and episode features go into the part's own table of episodes.

#include "formats/hf/write/part_writer.h"

#include <algorithm>
#include <map>
#include <numeric>

#include <arrow/array/array_nested.h>
#include <arrow/array/concatenate.h>
#include <arrow/util/byte_size.h>

#include "base/arrow_status.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "model/columns.h"
#include "model/conform.h"
#include "table/picture_column.h"

namespace robospool::hf {
namespace {

/// A batch or row group ends at whichever comes first. The row counts are the library's own.
constexpr int64_t kBatchBytes = 16 << 20;
constexpr int64_t kBatchRows = 1000;
constexpr int64_t kBatchRowsWithPictures = 100;
constexpr int64_t kDigestBlockBytes = 1 << 20;

Digest digest_of_file(const LocalPath& path) {
  const File file(Path::parse(path.string()));
  Hasher hasher;
  for (int64_t offset = 0; offset < file.size(); offset += kDigestBlockBytes) {
    hasher.add(view_of(file.read(offset, std::min(kDigestBlockBytes, file.size() - offset))));
  }
  return hasher.digest();
}

/// The column at `path`, made of `leaves` if it is a struct that the plan gathered.
ArrayPtr assembled(const arrow::Field& field, ColumnPath path, const std::map<ColumnPath, ArrayPtr>& leaves) {
  path.push_back(field.name());
  if (const auto leaf = leaves.find(path); leaf != leaves.end()) return leaf->second;
  std::vector<ArrayPtr> children;
  for (const auto& child : field.type()->fields()) children.push_back(assembled(*child, path, leaves));
  return ok(arrow::StructArray::Make(children, field.type()->fields()));
}

class TablePartWriter final : public PartWriter {
 public:
  TablePartWriter(const TablePlan& plan, Container container, int64_t first_position, LocalPath folder)
      : plan_(plan),
        container_(container),
        folder_(std::move(folder)),
        file_(create_shard(container, folder_ / kPartRows, plan.schema)),
        position_(first_position),
        pending_(plan.columns.size()) {
    for (const PlannedColumn& column : plan.columns) {
      if (feature_of(column).camera) batch_rows_ = kBatchRowsWithPictures;
    }
  }

  void add(const Episode& episode) override {
    std::vector<ArrayPtr> values;
    int64_t value_bytes = 0;
    for (const PlannedColumn& column : plan_.columns) {
      values.push_back(within({.feature = feature_of(column).name}, [&] { return values_of(column, episode); }));
      if (values.back()) value_bytes += size_of(*values.back());
    }
    for (int64_t first = 0; first < episode.length;) {
      check_interrupt();
      const int64_t row_bytes = 1 + value_bytes / episode.length + picture_bytes(episode, first);
      const int64_t count = std::min(
          {episode.length - first, batch_rows_ - pending_rows_, (kBatchBytes - pending_bytes_) / row_bytes + 1});
      add_rows(episode, values, first, count);
      if (pending_rows_ >= batch_rows_ || pending_bytes_ >= kBatchBytes) flush();
      first += count;
    }
    add_episode_row(episode);
  }

  Json close() override {
    flush();
    file_->close();
    write_episode_table(folder_ / kPartEpisodes, joined_tables(plan_, episode_rows_));
    Json detail = {{"bytes", file_->byte_count()}};
    if (container_ == Container::ArrowStream) detail["digest"] = digest_of_file(folder_ / kPartRows).hex();
    return detail;
  }

 private:
  const Feature& feature_of(const PlannedColumn& column) const { return plan_.placements[column.feature].feature; }

  static int64_t size_of(const arrow::Array& values) {
    return arrow::util::ReferencedBufferSize(values).ValueOr(arrow::util::TotalBufferSize(values));
  }

  /// A row for each step, or null for a camera.
  ArrayPtr values_of(const PlannedColumn& column, const Episode& episode) const {
    const Feature& feature = feature_of(column);
    if (feature.camera) return nullptr;
    if (column.source == Source::Feature) {
      const ArrayPtr values = pack(plan_.placements[column.feature], episode.columns[column.feature].values);
      return feature.scope == Scope::Step ? values : take_rows(values, std::vector<int64_t>(episode.length));
    }
    if (feature.dtype == DType::String) {
      const std::string id = std::to_string(position_);
      return text_column(std::vector<std::string_view>(episode.length, id));
    }
    std::vector<double> numbers(episode.length, static_cast<double>(position_));
    if (column.source != Source::EpisodeIndex) std::iota(numbers.begin(), numbers.end(), 0);
    if (column.source == Source::Timestamp) {
      for (double& number : numbers) number /= plan_.fps;
    }
    return number_column(numbers, feature.dtype);
  }

  int64_t picture_bytes(const Episode& episode, int64_t step) const {
    int64_t bytes = 0;
    for (const PlannedColumn& column : plan_.columns) {
      if (feature_of(column).camera) bytes += episode.columns[column.feature].clip.still(step)->size();
    }
    return bytes;
  }

  ArrayPtr pictures_of(const PlannedColumn& column, const Episode& episode, int64_t first, int64_t count) const {
    const Clip clip = episode.columns[column.feature].clip.slice(first, count);
    const Feature& feature = feature_of(column);
    if (feature.camera->coding == Coding::Raw) return pixel_column(clip, feature);
    const ArrayPtr files = picture_column(clip);
    // Some writers store an Image as its bytes alone.
    return column.type->id() == arrow::Type::STRUCT ? files : static_cast<const arrow::StructArray&>(*files).field(0);
  }

  void add_rows(const Episode& episode, const std::vector<ArrayPtr>& values, int64_t first, int64_t count) {
    for (size_t i = 0; i < values.size(); ++i) {
      const PlannedColumn& column = plan_.columns[i];
      within({.feature = feature_of(column).name}, [&] {
        const ArrayPtr rows = values[i] ? values[i]->Slice(first, count) : pictures_of(column, episode, first, count);
        pending_[i].push_back(conform(rows, column.type));
        pending_bytes_ += size_of(*pending_[i].back());
      });
    }
    pending_rows_ += count;
  }

  void add_episode_row(const Episode& episode) {
    EpisodeTable row{{position_++}, {episode.length}};
    for (size_t i = 0; i < episode.columns.size(); ++i) {
      if (plan_.placements[i].feature.scope != Scope::Episode) continue;
      // A copy, since the value may be a slice of something large.
      row.columns.push_back(ok(arrow::Concatenate({pack(plan_.placements[i], episode.columns[i].values)})));
    }
    episode_rows_.push_back(std::move(row));
  }

  void flush() {
    if (pending_rows_ == 0) return;
    std::map<ColumnPath, ArrayPtr> leaves;
    for (size_t i = 0; i < pending_.size(); ++i) {
      leaves[plan_.columns[i].path] = concatenate(std::exchange(pending_[i], {}), plan_.columns[i].type);
    }
    std::vector<ArrayPtr> columns;
    for (const auto& field : plan_.schema->fields()) columns.push_back(assembled(*field, {}, leaves));
    file_->write(columns);
    pending_rows_ = pending_bytes_ = 0;
  }

  const TablePlan& plan_;
  const Container container_;
  const LocalPath folder_;
  const std::unique_ptr<TableWriter> file_;
  int64_t batch_rows_ = kBatchRows;
  int64_t position_;
  /// For each planned column, the pieces of the next batch.
  std::vector<std::vector<ArrayPtr>> pending_;
  int64_t pending_rows_ = 0;
  int64_t pending_bytes_ = 0;
  std::vector<EpisodeTable> episode_rows_;
};

}  // namespace

std::unique_ptr<TableWriter> create_shard(Container container, const LocalPath& path, const SchemaPtr& schema) {
  return container == Container::Parquet ? TableWriter::parquet(path, schema) : TableWriter::arrow_stream(path, schema);
}

std::unique_ptr<PartWriter> make_part_writer(const TablePlan& plan, Container container, int64_t first_position,
                                             const LocalPath& folder) {
  return std::make_unique<TablePartWriter>(plan, container, first_position, folder);
}

EpisodeTable joined_tables(const TablePlan& plan, const std::vector<EpisodeTable>& tables) {
  EpisodeTable all;
  for (const EpisodeTable& table : tables) {
    all.positions.insert(all.positions.end(), table.positions.begin(), table.positions.end());
    all.lengths.insert(all.lengths.end(), table.lengths.begin(), table.lengths.end());
  }
  for (const Placement& placement : plan.placements) {
    if (placement.feature.scope != Scope::Episode) continue;
    const TypePtr type = placement.packing == Packing::JsonText ? column_type(DType::String) : placement.feature.type();
    std::vector<ArrayPtr> pieces;
    pieces.reserve(tables.size());
    for (const EpisodeTable& table : tables) pieces.push_back(conform(table.columns.at(all.columns.size()), type));
    all.features.push_back(feature_of_type(placement.stored_name, type, Scope::Episode));
    all.columns.push_back(concatenate(pieces, type));
  }
  return all;
}

}  // namespace robospool::hf
