// Parquet decodes a column only from the start of a row group, while episodes are read a few rows at a time. So each
// column is divided into runs (small groups joined) and runs into pieces (a large group cut up). Decoded pieces are
// cached for the whole process, and a reader that stopped inside a run is kept, so that reading on does not start over.

#include "table/parquet_file.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <list>
#include <tuple>

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>

#include "base/arrow_status.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/limits.h"
#include "base/lru_cache.h"
#include "base/resources.h"
#include "model/columns.h"
#include "table/reopened_file.h"

namespace robospool {
namespace {

constexpr int64_t kCacheBytes = 256 << 20;
/// Small row groups are decoded together up to this size, which spreads the cost of setting up a reader.
constexpr int64_t kMergedBytes = 1 << 20;
/// A read that is more row groups than this from the one before is taken for one at random.
constexpr int kNearGroups = 3;
/// A larger column of a row group is decoded in pieces of about this size.
constexpr int64_t kPieceBytes = 16 << 20;
constexpr int64_t kBatchBytes = 64 << 20;
constexpr int64_t kBytesPerValue = 8;
constexpr int64_t kMaxRows = int64_t{1} << 40;
constexpr int64_t kTailBytes = 4096;
constexpr int kHintedColumns = 32;

/// Consecutive row groups of one column. Parquet can only be decoded from the start of a group.
struct Run {
  int64_t first_row = 0;
  int64_t rows = 0;
  int64_t piece_rows = 0;
  int64_t bytes = 0;
  std::vector<int> groups;
};

struct ColumnPlan {
  std::vector<int> leaves;
  std::vector<Run> runs;
};

/// A file's identity, a column, and a row. For a row group decoded apart from its run the column is stored as ~column,
/// so that the two kinds of piece never share a key.
using Position = std::tuple<Digest, int, int64_t>;

/// A reader part of the way through a run.
struct Cursor {
  Position run;
  int64_t next_row = 0;
  /// Null where the ParquetFile's own reader serves.
  std::unique_ptr<parquet::arrow::FileReader> file;
  std::unique_ptr<arrow::RecordBatchReader> batches;
};

/// The cursors last left in the middle of a run, so that the next piece does not start from the top again.
class IdleCursors {
 public:
  /// The one that is furthest along without being past `row`, as a list of one or none.
  std::list<Cursor> take(const Position& run, int64_t row) {
    const std::lock_guard lock(mutex_);
    auto best = cursors_.end();
    for (auto cursor = cursors_.begin(); cursor != cursors_.end(); ++cursor) {
      if (cursor->run != run || cursor->next_row > row) continue;
      if (best == cursors_.end() || cursor->next_row > best->next_row) best = cursor;
    }
    std::list<Cursor> taken;
    if (best != cursors_.end()) taken.splice(taken.end(), cursors_, best);
    return taken;
  }

  void put(std::list<Cursor> cursor) {
    const std::lock_guard lock(mutex_);
    cursors_.splice(cursors_.begin(), cursor);
    if (cursors_.size() > most_) cursor.splice(cursor.end(), cursors_, std::prev(cursors_.end()));
  }

 private:
  const size_t most_ = std::max(16, 2 * Resources::available_threads());
  ForkSafeMutex mutex_;
  std::list<Cursor> cursors_;
};

/// Never destroyed, since what it holds belongs to Arrow's memory pool, which may go first.
struct Shared {
  IdleCursors cursors;
  LruCache<Position, ArrayPtr> pieces{kCacheBytes,
                                      [](const ArrayPtr& piece) { return arrow::util::TotalBufferSize(*piece) + 1024; },
                                      Resources::available_threads()};
};

Shared& shared() {
  static auto* const instance = new Shared;
  return *instance;
}

/// Parquet's own layer throws where Arrow's returns a status.
template <typename Work>
auto guarded(const Path& path, const Work& work) {
  return within({.file = path.str()}, [&] {
    try {
      return work();
    } catch (const parquet::ParquetStatusException& failure) {
      throw_status(failure.status());
    } catch (const parquet::ParquetException& failure) {
      throw Error(ErrorKind::Corrupt, "{}", failure.what());
    }
  });
}

std::unique_ptr<parquet::arrow::FileReader> open_reader(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                                        ParquetFooter footer, int64_t batch_rows) {
  parquet::ReaderProperties properties;
  properties.enable_buffered_stream();
  properties.set_buffer_size(kMergedBytes);
  properties.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties arrow_properties(/*use_threads=*/false);
  arrow_properties.set_pre_buffer(false);
  arrow_properties.set_batch_size(batch_rows);
  auto reader = parquet::ParquetFileReader::Open(std::move(file), properties, std::move(footer));
  return ok(parquet::arrow::FileReader::Make(arrow::default_memory_pool(), std::move(reader), arrow_properties));
}

void collect_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) collect_leaves(child, leaves);
}

/// An estimate of what a column of a row group decodes to.
int64_t decoded_size(const parquet::RowGroupMetaData& group, const std::vector<int>& leaves) {
  int64_t bytes = 0;
  for (const int leaf : leaves) {
    const auto chunk = group.ColumnChunk(leaf);
    const int64_t values = std::clamp(chunk->num_values(), group.num_rows(), kMaxRows);
    bytes += std::clamp(chunk->total_uncompressed_size(), values * kBytesPerValue, kMaxRows * kBytesPerValue);
  }
  return std::max<int64_t>(bytes, 1);
}

void add_group(std::vector<Run>& runs, int group, int64_t first_row, int64_t rows, int64_t bytes) {
  if (runs.empty() || runs.back().bytes + bytes > kMergedBytes) runs.push_back({.first_row = first_row});
  Run& run = runs.back();
  run.groups.push_back(group);
  run.rows += rows;
  run.bytes += bytes;
  const int64_t pieces = (run.bytes + kPieceBytes - 1) / kPieceBytes;
  run.piece_rows = (run.rows + pieces - 1) / pieces;
  // Powers of two, so that any smaller batch divides a piece.
  if (run.piece_rows < run.rows) run.piece_rows = static_cast<int64_t>(std::bit_floor<uint64_t>(run.piece_rows));
}

/// How many rows to decode between two looks at their size: in a dictionary of texts, each may stand for all its bytes.
/// It divides the rows of a piece, unless there is only one.
int64_t batch_rows(parquet::ParquetFileReader& file, const Run& run, const std::vector<int>& leaves) {
  int64_t rows = run.piece_rows;
  for (const int leaf : leaves) {
    if (file.metadata()->schema()->Column(leaf)->physical_type() != parquet::Type::BYTE_ARRAY) continue;
    for (const int group : run.groups) {
      const auto chunk = file.metadata()->RowGroup(group)->ColumnChunk(leaf);
      if (!chunk->has_dictionary_page() || chunk->total_uncompressed_size() <= kBatchBytes / rows) continue;
      const auto pages = file.RowGroup(group)->GetColumnPageReader(leaf);
      const auto dictionary = pages->NextPage();
      const int64_t most = kBatchBytes / std::clamp<int64_t>(dictionary ? dictionary->size() : 0, 1, kBatchBytes);
      rows = std::min(rows, static_cast<int64_t>(std::bit_floor<uint64_t>(most)));
    }
  }
  return rows;
}

}  // namespace

struct ParquetFile::State {
  Path path;
  int64_t size = 0;
  Digest identity;
  std::shared_ptr<parquet::FileMetaData> footer;
  std::shared_ptr<ReopenedFile> source;
  /// For the runs that are decoded in one batch. Making a reader takes time for every column of the file.
  std::unique_ptr<parquet::arrow::FileReader> reader;
  std::shared_ptr<arrow::Schema> schema;
  std::vector<int64_t> group_starts{0};
  std::vector<ColumnPlan> columns;
  /// By column: the row group that was read last.
  mutable std::vector<std::atomic<int>> last_groups;

  void read_footer();
  void plan_runs();
  ArrayPtr decode(int column, const Run& run, int64_t first_row) const;
  ArrayPtr from_piece(int column, int key, const Run& run, int64_t row, int64_t count) const;
  ArrayPtr read_some(int column, int64_t row, int64_t count) const;
};

void ParquetFile::State::read_footer() {
  source = std::make_shared<ReopenedFile>(path);
  const auto file = source->open();
  size = file->size();
  const Bytes tail = file->read(std::max<int64_t>(size - kTailBytes, 0), std::min(size, kTailBytes));
  if (!footer && !view_of(tail).ends_with("PAR1")) {
    throw Error(ErrorKind::Corrupt, "it has no Parquet footer: it is cut short, was never closed, or is not Parquet")
        .classify("parquet-footer-missing");
  }
  identity = Hasher().add(path.str()).add(file->identity().str()).add(view_of(tail)).digest();
  reader = open_reader(source, footer, kMaxRows);
  footer = reader->parquet_reader()->metadata();
  ok(reader->GetSchema(&schema));
  if (footer->key_value_metadata()) schema = schema->WithMetadata(footer->key_value_metadata());
  for (const auto& field : reader->manifest().schema_fields) collect_leaves(field, columns.emplace_back().leaves);
}

void ParquetFile::State::plan_runs() {
  last_groups = std::vector<std::atomic<int>>(columns.size());
  for (int number = 0; number < footer->num_row_groups(); ++number) {
    const auto group = footer->RowGroup(number);
    const int64_t first_row = group_starts.back();
    const int64_t rows = group->num_rows();
    if (rows < 0 || rows > kMaxRows - first_row) throw Error(ErrorKind::Corrupt, "a row group claims {} rows", rows);
    group_starts.push_back(first_row + rows);
    if (rows == 0) continue;
    for (ColumnPlan& plan : columns) add_group(plan.runs, number, first_row, rows, decoded_size(*group, plan.leaves));
  }
}

ArrayPtr ParquetFile::State::decode(int column, const Run& run, int64_t first_row) const {
  const Position start{identity, column, run.first_row};
  std::list<Cursor> held = first_row > run.first_row ? shared().cursors.take(start, first_row) : std::list<Cursor>();
  const auto file = held.empty() ? source->open() : nullptr;
  if (held.empty()) {
    const int64_t rows = batch_rows(*reader->parquet_reader(), run, columns[column].leaves);
    auto own = rows < run.rows ? open_reader(file->handle(), footer, rows) : nullptr;
    auto batches = ok((own ? own : reader)->GetRecordBatchReader(run.groups, columns[column].leaves));
    held.push_back({start, run.first_row, std::move(own), std::move(batches)});
  }
  Cursor& cursor = held.front();
  const int64_t run_end = run.first_row + run.rows;
  const int64_t end = std::min(first_row + run.piece_rows, run_end);
  std::vector<ArrayPtr> parts;
  for (int64_t bytes = 0; cursor.next_row < end;) {
    check_interrupt();
    const auto batch = ok(cursor.batches->Next());
    if (!batch) throw Error(ErrorKind::Corrupt, "a column has fewer rows than the footer says");
    if (cursor.next_row >= first_row) {
      bytes += arrow::util::TotalBufferSize(*parts.emplace_back(batch->column(0)));
      limits::check(bytes, limits::kInflatedBytes, "the inflated size of a piece of a column");
    }
    cursor.next_row += batch->num_rows();
  }
  ArrayPtr piece = concatenate(parts, schema->field(column)->type());
  if (piece->length() != end - first_row) throw Error(ErrorKind::Corrupt, "a column's rows do not match the footer");
  ok(piece->Validate());
  if (end < run_end) shared().cursors.put(std::move(held));
  return piece;
}

ArrayPtr ParquetFile::State::from_piece(int column, int key, const Run& run, int64_t row, int64_t count) const {
  const int64_t start = row - (row - run.first_row) % run.piece_rows;
  thread_local std::array<LruCache<Position, ArrayPtr>::Hint, kHintedColumns> hints;
  const auto load = [&] { return std::make_shared<const ArrayPtr>(decode(column, run, start)); };
  const auto piece = shared().pieces.get({identity, key, start}, load, hints[column % kHintedColumns]);
  return (*piece)->Slice(row - start, count);
}

/// At least one of the rows, from the first on. Reading at random would waste most of a run of small row groups, so it
/// decodes its own group alone. So does any read of a damaged run, whose outcome must not depend on the reads before.
ArrayPtr ParquetFile::State::read_some(int column, int64_t row, int64_t count) const {
  const Run& run = *std::prev(std::ranges::upper_bound(columns.at(column).runs, row, {}, &Run::first_row));
  if (run.groups.size() == 1) return from_piece(column, column, run, row, count);

  const int group = static_cast<int>(std::ranges::upper_bound(group_starts, row) - group_starts.begin()) - 1;
  const int distance = std::abs(group - last_groups[column].exchange(group, std::memory_order_relaxed));
  const bool is_in_order = (distance > 0 && distance <= kNearGroups) || count >= run.rows / 2;
  if (is_in_order || shared().pieces.contains({identity, column, run.first_row})) {
    try {
      return from_piece(column, column, run, row, count);
    } catch (const parquet::ParquetException&) {  // NOLINT(bugprone-empty-catch): the group alone may be sound.
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Interrupted) throw;
    }
  }
  const int64_t rows = group_starts[group + 1] - group_starts[group];
  return from_piece(column, ~column, {group_starts[group], rows, rows, 0, {group}}, row, count);
}

ParquetFile::ParquetFile(const Path& path, ParquetFooter rebuilt) : state_(std::make_unique<State>()) {
  state_->footer = std::move(rebuilt);
  state_->path = path;
  guarded(path, [&] {
    state_->read_footer();
    state_->plan_runs();
  });
}

ParquetFile::~ParquetFile() = default;

const Path& ParquetFile::path() const { return state_->path; }

int64_t ParquetFile::byte_size() const { return state_->size; }

int64_t ParquetFile::row_count() const { return state_->group_starts.back(); }

const std::shared_ptr<arrow::Schema>& ParquetFile::schema() const { return state_->schema; }

int ParquetFile::find_column(const std::string& name) const { return state_->schema->GetFieldIndex(name); }

const std::vector<int64_t>& ParquetFile::group_starts() const { return state_->group_starts; }

ArrayPtr ParquetFile::read(int column, int64_t first, int64_t count) const {
  return guarded(path(), [&] {
    if (first < 0 || count < 0 || count > row_count() - first) {
      throw Error(ErrorKind::Corrupt, "it has {} rows, but {} are needed from row {}", row_count(), count, first);
    }
    std::vector<ArrayPtr> parts;
    for (int64_t row = first; row < first + count; row += parts.back()->length()) {
      parts.push_back(state_->read_some(column, row, first + count - row));
    }
    return concatenate(parts, schema()->field(column)->type());
  });
}

}  // namespace robospool
