// Nothing says where the batches of an Arrow stream lie, so one pass over their headers makes an index; after that only
// the buffers that are wanted are read.

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <tuple>
#include <unordered_map>

#include <arrow/array/array_base.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include "base/arrow_status.h"
#include "base/file.h"
#include "base/fork_safe_mutex.h"
#include "base/interrupt.h"
#include "base/limits.h"
#include "base/lru_cache.h"
#include "formats/hf/plain_numbers.h"
#include "formats/hf/shard.h"

namespace robospool::hf {
namespace {

constexpr std::string_view kIndexKind = "hf-batches-1";
constexpr int64_t kMaxRows = int64_t{1} << 40;
/// Smaller buffers cost less to read than to map, and a process may hold only so many mappings.
constexpr int64_t kMappedBytes = 256 << 10;
/// A body up to this size is read at once, not buffer by buffer.
constexpr int64_t kSmallBodyBytes = 16 << 10;
/// Random steps come from every shard in turn.
constexpr int64_t kMostOpenFiles = 2048;
constexpr int64_t kMappedFiles = 1024;
constexpr int64_t kResidentBytes = int64_t{1} << 30;
constexpr int64_t kCacheBytes = 128 << 20;
constexpr int64_t kLeastCachedBytes = 32 << 10;

/// The index has one for each batch with rows, and a last one with the row count and the place where batches stop.
struct BatchPlace {
  int64_t first_row;
  int64_t offset;
};

/// The next batch's place, or none at the end marker.
std::optional<BatchPlace> place_after(const File& file, const BatchPlace& place) {
  const Message message = read_message(file, place.offset);
  if (!message.header) return std::nullopt;
  const int64_t rows = BatchHeader(message).rows;
  if (rows < 0 || rows > kMaxRows - place.first_row) throw Error(ErrorKind::Corrupt, "a batch claims {} rows", rows);
  return BatchPlace{place.first_row + rows, message.end};
}

std::string find_batches(const File& file) {
  std::vector<BatchPlace> places = {{0, read_schema_message(file).end}};
  try {
    while (const auto next = place_after(file, places.back())) {
      check_interrupt();
      if (next->first_row == places.back().first_row) places.pop_back();
      places.push_back(*next);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Corrupt) throw;
  }
  return {reinterpret_cast<const char*>(places.data()), places.size() * sizeof(BatchPlace)};
}

/// A file's share of kResidentBytes. Taking single frames from a mapping saves a copy, but every page touched counts as
/// this process's memory from then on, so only the files that get a share are read that way.
class ResidentShare {
 public:
  explicit ResidentShare(int64_t bytes) : bytes_(bytes) {
    if (taken.fetch_add(bytes_) + bytes_ > kResidentBytes) taken -= std::exchange(bytes_, 0);
  }
  ResidentShare(const ResidentShare&) = delete;
  ~ResidentShare() { taken -= bytes_; }

  bool is_granted() const { return bytes_ > 0; }

 private:
  static inline std::atomic<int64_t> taken;
  int64_t bytes_;
};

/// Where a column's numbers begin in each batch, by the batch's offset. Only resident files' frames are noted, each of
/// which is larger than kSmallBodyBytes, so this stays small.
class FrameStarts {
 public:
  std::optional<int64_t> find(const NumberColumn& column, int64_t batch) {
    const std::lock_guard lock(mutex_);
    const auto starts = columns_.find(std::tie(column.path, column.dtype, column.shape));
    if (starts == columns_.end()) return std::nullopt;
    const auto found = starts->second.find(batch);
    return found == starts->second.end() ? std::nullopt : std::optional(found->second);
  }

  void note(const NumberColumn& column, int64_t batch, int64_t start) {
    const std::lock_guard lock(mutex_);
    columns_[{column.path, column.dtype, column.shape}][batch] = start;
  }

 private:
  ForkSafeMutex mutex_;
  std::map<std::tuple<ColumnPath, DType, Shape>, std::unordered_map<int64_t, int64_t>, std::less<>> columns_;
};

/// A message's body as a file, from which Arrow reads the buffers of the columns that it was asked for.
class Body final : public arrow::io::RandomAccessFile {
 public:
  Body(const File& file, const Message& message)
      : file_(file), start_(message.body_offset), size_(message.end - message.body_offset) {
    if (size_ <= kSmallBodyBytes) whole_ = file.read(start_, size_);
  }

  arrow::Result<Bytes> Read(int64_t length) override {
    if (position_ < 0 || length < 0 || length > size_ - position_) {
      return arrow::Status::Invalid("a buffer lies outside its batch");
    }
    const int64_t offset = std::exchange(position_, position_ + length);
    if (whole_) return arrow::SliceBuffer(whole_, offset, length);
    return length < kMappedBytes ? file_.read(start_ + offset, length) : file_.map(start_ + offset, length);
  }
  arrow::Result<int64_t> Read(int64_t length, void* out) override {
    ARROW_ASSIGN_OR_RAISE(const Bytes bytes, Read(length));
    std::memcpy(out, bytes->data(), length);
    return length;
  }
  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return {};
  }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Result<int64_t> GetSize() override { return size_; }
  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }

 private:
  const File& file_;
  const int64_t start_;
  const int64_t size_;
  int64_t position_ = 0;
  Bytes whole_;
};

using Columns = std::vector<ArrayPtr>;

int64_t cost_of(const Columns& columns) {
  int64_t bytes = kLeastCachedBytes;
  for (const ArrayPtr& column : columns) bytes += arrow::util::TotalBufferSize(*column);
  return bytes;
}

class ArrowShard final : public Shard {
 public:
  ArrowShard(const Entry& file, const IndexStore& index, SchemaPtr schema)
      : Shard(file), numbers_(*schema), resident_share_(file.size) {
    schema_ = std::move(schema);
    const File stream(file.path);
    index_ = index.get(file, kIndexKind, [&] { return find_batches(stream); });
    batches_ = index_->span_as<BatchPlace>();
    row_count_ = batches_.back().first_row;
    examine_end(stream);
  }

  void read(std::span<const ColumnPath> columns, int64_t first, int64_t count, Checks checks,
            const Visitor& visit) const override {
    using Key = std::tuple<int64_t, int64_t, Checks, std::vector<ColumnPath>>;
    static auto* const cache = new LruCache<Key, Columns>(kCacheBytes, cost_of);
    opened()->require_unchanged();  // The cached columns may be mapped.
    const BatchPlace* batch = batch_with(first);
    for (int64_t row = first; row < first + count; row = (++batch)->first_row) {
      check_interrupt();
      within({.file = file_.path.str(), .offset = batch->offset}, [&] {
        const int64_t batch_rows = batch[1].first_row - batch->first_row;
        const int64_t rows = std::min(batch[1].first_row, first + count) - row;
        if (rows == batch_rows) return visit(load(*batch, columns, checks));
        // The rest of the batch will be wanted too, and is not to be checked or inflated again.
        Columns piece = *cache->get({serial_, batch->offset, checks, {columns.begin(), columns.end()}},
                                    [&] { return std::make_shared<const Columns>(load(*batch, columns, checks)); });
        for (ArrayPtr& column : piece) column = column->Slice(row - batch->first_row, rows);
        visit(piece);
      });
    }
  }

  std::vector<Bytes> read_numbers(std::span<const NumberColumn> columns, int64_t first, int64_t count) const override {
    const BatchPlace* batch = batch_with(first);
    const bool is_one_frame = columns.size() == 1 && count == 1;
    if (Bytes frame = is_one_frame ? known_frame(columns.front(), *batch, first) : nullptr) return {std::move(frame)};
    const auto file = opened();
    std::vector<Bytes> found(columns.size());
    for (int64_t row = first; row < first + count; row = (++batch)->first_row) {
      const Message message = message_at(*file, *batch);
      const BatchHeader header(message);
      const int64_t rows = std::min(batch[1].first_row, first + count) - row;
      for (size_t i = 0; i < columns.size(); ++i) {
        const int64_t row_bytes = value_count(columns[i].shape) * byte_width(columns[i].dtype);
        const bool is_possible = row == first ? row_bytes > 0 && count <= file->size() / row_bytes : !!found[i];
        const auto start = is_possible ? numbers_.find(columns[i], message, header) : std::nullopt;
        if (!start) {
          found[i] = nullptr;
          continue;
        }
        const int64_t offset = *start + (row - batch->first_row) * row_bytes;
        // Of a run of steps only a few may be used, so it is mapped rather than read.
        const bool may_map = file_.path.is_local() && (count > 1 || resident_share_.is_granted());
        if (may_map && rows == count && count * row_bytes > kSmallBodyBytes) {
          found[i] = arrow::SliceBuffer(mapped(), offset, count * row_bytes);
          if (is_one_frame) frame_starts_.note(columns[i], batch->offset, *start);
          continue;
        }
        if (row == first) found[i] = allocate_bytes(count * row_bytes);
        file->read_into(offset, rows * row_bytes, found[i]->mutable_data() + (row - first) * row_bytes);
      }
    }
    return found;
  }

 private:
  void examine_end(const File& file) try {
    const BatchPlace& end = batches_.back();
    has_end_ = false;
    if (end.offset == file.size()) return;
    if (place_after(file, end)) throw source_changed(file_.path);
    has_end_ = true;
    const int64_t unread = file.size() - end.offset - kMessagePrefixBytes;
    if (unread > 0 && !has_file_magic(file)) {
      throw Error(ErrorKind::Corrupt, "the stream ends here, but {} more bytes follow, which datasets ignores", unread)
          .advise("If files were joined, part them again. robospool repair keeps the episodes before this place.");
    }
  } catch (Error& error) {
    if (error.kind() != ErrorKind::Corrupt) throw;
    damage_ = error.at({.file = file_.path.str(), .offset = batches_.back().offset}).classify("arrow-stream-damaged");
  }

  const BatchPlace* batch_with(int64_t row) const {
    return &*std::prev(std::ranges::upper_bound(batches_, row, {}, &BatchPlace::first_row));
  }

  std::shared_ptr<const File> opened() const {
    static auto* const files = new LruCache<int64_t, File>(&Budget::open_files(), kMostOpenFiles);
    return files->get(serial_, [&] { return std::make_shared<const File>(file_.path); });
  }

  Bytes mapped() const {
    static auto* const mappings = new LruCache<int64_t, Bytes>(kMappedFiles);
    return *mappings->get(serial_, [&] {
      const auto file = opened();
      return std::make_shared<const Bytes>(file->map(0, file->size()));
    });
  }

  /// A row of a batch from which one was mapped before, without reading the batch's header again. Otherwise null.
  Bytes known_frame(const NumberColumn& column, const BatchPlace& batch, int64_t row) const {
    const std::optional<int64_t> start = frame_starts_.find(column, batch.offset);
    if (!start) return nullptr;
    const int64_t row_bytes = value_count(column.shape) * byte_width(column.dtype);
    const Bytes whole = mapped();
    require_unchanged(whole);
    if (whole->size() != file_.size) return nullptr;
    return arrow::SliceBuffer(whole, *start + (row - batch.first_row) * row_bytes, row_bytes);
  }

  /// `place` is an entry of the index other than the last.
  Message message_at(const File& file, const BatchPlace& place) const {
    Message message = read_message(file, place.offset);
    if (!message.header || BatchHeader(message).rows != (&place)[1].first_row - place.first_row)
      throw source_changed(file_.path);
    return message;
  }

  Columns load(const BatchPlace& place, std::span<const ColumnPath> columns, Checks checks) const try {
    const auto file = opened();
    const Message message = message_at(*file, place);
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.use_threads = false;
    for (const ColumnPath& path : columns) options.included_fields.push_back(position_of(path));
    Body body(*file, message);
    const arrow::ipc::DictionaryMemo no_dictionaries;
    const auto batch =
        ok(arrow::ipc::ReadRecordBatch(*message.header->metadata(), schema_, &no_dictionaries, options, &body));
    Columns found;
    for (const ColumnPath& path : columns) {
      within({.feature = feature_name(path)}, [&] {
        const ArrayPtr column = batch->GetColumnByName(path.front());
        if (column->length() != batch->num_rows()) throw stream_damage("a column has other rows than its batch");
        ok(column->Validate());
        found.push_back(descend(column, path));
        if (checks == Checks::Full) ok(found.back()->ValidateFull());
      });
    }
    return found;
  } catch (Error& error) {
    if (error.kind() == ErrorKind::Corrupt) error.classify("arrow-stream-damaged");
    throw;
  }

  const PlainNumbers numbers_;
  const ResidentShare resident_share_;
  mutable FrameStarts frame_starts_;
  Bytes index_;
  std::span<const BatchPlace> batches_;
};

}  // namespace

SchemaPtr read_arrow_schema(const Path& file) {
  return within({.file = file.str()}, [&] {
    arrow::ipc::DictionaryMemo dictionaries;
    return ok(arrow::ipc::ReadSchema(*read_schema_message(File(file)).header, &dictionaries));
  });
}

std::shared_ptr<const Shard> open_arrow_shard(const Entry& file, const IndexStore& index) {
  return within({.file = file.path.str()},
                [&] { return std::make_shared<ArrowShard>(file, index, read_arrow_schema(file.path)); });
}

}  // namespace robospool::hf
