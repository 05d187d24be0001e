// Every Parquet page starts with a header that gives its size, so the pages can be listed without the footer. They are
// then dealt out to the schema's columns in turn: a row group is a run of pages that gives each column as many rows.
// The groups found make a new footer.

#include "table/parquet_recovery.h"

#include <algorithm>
#include <limits>
#include <optional>

#include <arrow/io/memory.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/metadata.h>

#include "base/arrow_status.h"
#include "base/error.h"
#include "base/file.h"
#include "base/interrupt.h"

namespace robospool {
namespace {

using Codec = arrow::Compression::type;

constexpr std::string_view kMagic = "PAR1";
constexpr size_t kMostPagesInChunk = 4096;
constexpr uint32_t kLongestPageHeader = 1 << 20;

struct Page {
  int64_t offset;
  int64_t end;
  bool is_dictionary;
  bool needs_dictionary;
  int64_t values;
};

/// Pages first..end-1, which hold one column of one row group.
struct Chunk {
  size_t first;
  size_t end;
  int64_t rows = 0;
};

class Recovery {
 public:
  Recovery(Bytes content, std::shared_ptr<parquet::SchemaDescriptor> schema)
      : content_(std::move(content)), schema_(std::move(schema)), codecs_(schema_->num_columns()) {}

  RebuiltFooter run() {
    list_pages();
    size_t next = 0;
    while (auto group = group_at(next)) {
      next = group->back().end;
      groups_.push_back(std::move(*group));
    }
    return {footer(), content_->size() - (next == 0 ? std::ssize(kMagic) : pages_[next - 1].end)};
  }

 private:
  /// Calls `use` with the page at `offset` and where it ends. False if there is none, or not in this codec.
  template <typename Use>
  bool read_page(int64_t offset, Codec codec, const Use& use) const {
    check_interrupt();
    const auto stream = std::make_shared<arrow::io::BufferReader>(arrow::SliceBuffer(content_, offset));
    try {
      const auto reader = parquet::PageReader::Open(stream, std::numeric_limits<int64_t>::max(), codec,
                                                    parquet::default_reader_properties(), *schema_->Column(0));
      reader->set_max_page_header_size(kLongestPageHeader);
      const auto page = reader->NextPage();
      if (page) use(*page, offset + ok(stream->Tell()));
      return page != nullptr;
    } catch (const parquet::ParquetException&) {
      return false;
    }
  }

  void list_pages() {
    int64_t offset = std::ssize(kMagic);
    const auto add = [&](const parquet::Page& page, int64_t end) {
      const bool is_dictionary = page.type() == parquet::PageType::DICTIONARY_PAGE;
      const auto* data = is_dictionary ? nullptr : static_cast<const parquet::DataPage*>(&page);
      const bool needs_dictionary = data != nullptr && (data->encoding() == parquet::Encoding::RLE_DICTIONARY ||
                                                        data->encoding() == parquet::Encoding::PLAIN_DICTIONARY);
      pages_.push_back(
          {std::exchange(offset, end), end, is_dictionary, needs_dictionary, data ? data->num_values() : 0});
    };
    while (read_page(offset, Codec::UNCOMPRESSED, add)) {
    }
  }

  /// No page names its codec, but only the right one gives the size that the header states.
  Codec codec_of(const Page& page) const {
    for (const Codec codec : {Codec::SNAPPY, Codec::ZSTD, Codec::GZIP}) {
      if (read_page(page.offset, codec, [](const parquet::Page&, int64_t) {})) return codec;
    }
    return Codec::UNCOMPRESSED;
  }

  /// The rows that start in a data page, if it belongs to this column. -1 if it cannot.
  int64_t rows_in(const Page& page, int column, Codec codec) const {
    const int16_t depth = schema_->Column(column)->max_repetition_level();
    int64_t rows = -1;
    read_page(page.offset, codec, [&](const parquet::Page& read, int64_t) {
      if (depth == 0) {
        rows = page.values;
      } else if (read.type() == parquet::PageType::DATA_PAGE_V2) {
        rows = static_cast<const parquet::DataPageV2&>(read).num_rows();
      } else {
        const auto& data = static_cast<const parquet::DataPageV1&>(read);
        parquet::LevelDecoder levels;
        levels.SetData(data.repetition_level_encoding(), depth, data.num_values(), data.data(), data.size());
        const auto counted = levels.CountUpTo(0, data.num_values());
        if (counted.processed_count == data.num_values()) rows = counted.matching_count;
      }
    });
    return rows;
  }

  /// A chunk of no rows yet, with its dictionary if it has one.
  std::optional<Chunk> begin_chunk(size_t first, int column) {
    if (first >= pages_.size() || pages_[first].needs_dictionary) return std::nullopt;
    if (groups_.empty()) codecs_[column] = codec_of(pages_[first]);
    return Chunk{first, first + (pages_[first].is_dictionary ? 1 : 0)};
  }

  /// Adds the next page, if it can be the chunk's.
  bool extend(Chunk& chunk, int column) const {
    if (chunk.end == pages_.size() || chunk.end - chunk.first > kMostPagesInChunk) return false;
    const Page& page = pages_[chunk.end];
    const int64_t rows = page.is_dictionary ? -1 : rows_in(page, column, codecs_[column]);
    if (rows < 0) return false;
    chunk.rows += rows;
    ++chunk.end;
    return true;
  }

  /// The other columns' chunks, if they follow `lead` with as many rows each.
  std::optional<std::vector<Chunk>> group_led_by(const Chunk& lead) {
    std::vector<Chunk> group = {lead};
    for (int column = 1; column < schema_->num_columns(); ++column) {
      std::optional<Chunk> chunk = begin_chunk(group.back().end, column);
      while (chunk && chunk->rows < lead.rows && extend(*chunk, column)) {
      }
      if (!chunk || chunk->rows != lead.rows) return std::nullopt;
      group.push_back(*chunk);
    }
    const size_t next = group.back().end;
    return next < pages_.size() && pages_[next].needs_dictionary ? std::nullopt : std::optional(std::move(group));
  }

  /// Nothing marks where the first column ends, so each place is tried in turn.
  std::optional<std::vector<Chunk>> group_at(size_t first) {
    std::optional<Chunk> lead = begin_chunk(first, 0);
    while (lead && extend(*lead, 0)) {
      if (auto group = group_led_by(*lead); group && lead->rows > 0) return group;
    }
    return std::nullopt;
  }

  void describe(const Chunk& chunk, parquet::ColumnChunkMetaDataBuilder& column) const {
    const Page& first = pages_[chunk.first];
    const int64_t bytes = pages_[chunk.end - 1].end - first.offset;
    int64_t values = 0;
    for (size_t page = chunk.first; page < chunk.end; ++page) values += pages_[page].values;
    column.Finish(values, first.is_dictionary ? first.offset : 0, /*index_page_offset=*/-1,
                  first.is_dictionary ? first.end : first.offset, bytes, bytes, first.is_dictionary,
                  /*dictionary_fallback=*/false, {}, {});
  }

  ParquetFooter footer() const {
    parquet::WriterProperties::Builder properties;
    for (int column = 0; column < schema_->num_columns(); ++column) {
      properties.compression(schema_->Column(column)->path(), codecs_[column]);
    }
    const auto builder = parquet::FileMetaDataBuilder::Make(schema_.get(), properties.build());
    for (const std::vector<Chunk>& chunks : groups_) {
      parquet::RowGroupMetaDataBuilder& group = *builder->AppendRowGroup();
      for (const Chunk& chunk : chunks) describe(chunk, *group.NextColumnChunk());
      group.set_num_rows(chunks.front().rows);
      group.Finish(pages_[chunks.back().end - 1].end - pages_[chunks.front().first].offset);
    }
    return builder->Finish();
  }

  const Bytes content_;
  const std::shared_ptr<parquet::SchemaDescriptor> schema_;
  std::vector<Page> pages_;
  /// By column, as in the first row group.
  std::vector<Codec> codecs_;
  std::vector<std::vector<Chunk>> groups_;
};

}  // namespace

RebuiltFooter rebuild_footer(const Path& path, const arrow::Schema& schema) {
  return within({.file = path.str()}, [&] {
    const File file(path);
    Bytes content = file.map(0, file.size());
    if (!view_of(content).starts_with(kMagic)) throw Error(ErrorKind::Corrupt, "it is not a Parquet file");
    std::shared_ptr<parquet::SchemaDescriptor> leaves;
    ok(parquet::arrow::ToParquetSchema(&schema, *parquet::default_writer_properties(), &leaves));
    if (leaves->num_columns() == 0) throw Error(ErrorKind::Corrupt, "nothing tells what its columns are");
    return Recovery(std::move(content), std::move(leaves)).run();
  });
}

}  // namespace robospool
